use std::io::{self, Read};
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};

use ark_ec::short_weierstrass::{Affine, SWCurveConfig};
use ark_ff::{Field, PrimeField};
use ark_groth16::ProvingKey;
use provium::Result;
use rayon::prelude::*;
use taceo_circom_types::CheckElement;
use taceo_circom_types::groth16::Zkey;

use super::container::{Container, Format, is_below};
use super::{Key, WitnessFile};
use crate::curve::is_on_curve;
use crate::{Curve, CurveKind};

/// Section 10 records the ceremony, which a prover does not need.
const FORMAT: Format = Format { magic: b"zkey", max_version: 1, sections: 9 };

/// The section of the matrices: a count, and for each term its matrix, row, column and coefficient.
const TERMS: u32 = 4;
const TERM_BYTES: usize = 44;

/// The work between two reports of progress.
const STEP_BYTES: usize = 1 << 20;

/// An open `.zkey` file whose structure has been checked.
#[derive(Debug)]
pub struct KeyFile {
    file: Container,
    curve: CurveKind,
    variables: u32,
    public_inputs: u32,
    domain: u32,
    terms: u32,
}

impl KeyFile {
    /// Opens a file, or reads a pipe.
    ///
    /// # Errors
    ///
    /// It cannot be read, is no Groth16 key, is cut short or damaged, is for another curve, or has a
    /// domain of more than 2^27 points on BN254. The kind is always
    /// [`InvalidInput`](provium::ErrorKind::InvalidInput).
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let mut file = Container::open(path.as_ref(), FORMAT)?;
        match file.fields(1)?.word()? {
            1 => {}
            2 => return Err(file.error("this is a key for PLONK, not for Groth16")),
            10 => return Err(file.error("this is a key for FFLONK, not for Groth16")),
            id => return Err(file.error(format!("this is a key for protocol {id}, not Groth16"))),
        }
        let mut header = file.fields(2)?;
        let (modulus, curve) = (header.modulus()?, header.curve()?);
        let (variables, public_inputs, domain) = (header.word()?, header.word()?, header.word()?);
        if modulus != curve.moduli().0 {
            return Err(file.damaged(format!("its coordinates are not those of {curve}")));
        }
        if public_inputs >= variables || !domain.is_power_of_two() {
            return Err(file.damaged(format!(
                "it claims {variables} variables, {public_inputs} public inputs and a domain of \
                 {domain}"
            )));
        }
        let max_log = curve.adicity() - 1;
        if domain.ilog2() > max_log {
            let cause =
                format!("its domain has {domain} points, and the limit on {curve} is 2^{max_log}");
            return Err(file.error(cause));
        }

        let g1 = 2 * modulus.len() as u64;
        file.check_size(2, 52 + g1 / 2 + 9 * g1, "the header")?;
        let (instance, witness) = (public_inputs + 1, variables - public_inputs - 1);
        for (id, count, bytes, what) in [
            (5, variables, g1, "variables"),
            (6, variables, g1, "variables"),
            (7, variables, 2 * g1, "variables"),
            (3, instance, g1, "instance variables"),
            (8, witness, g1, "witness variables"),
            (9, domain, g1, "points of the domain"),
        ] {
            file.check_size(id, u64::from(count) * bytes, format!("{count} {what}"))?;
        }
        let terms = file.fields(TERMS)?.word()?;
        file.check_size(TERMS, 4 + u64::from(terms) * TERM_BYTES as u64, format!("{terms} terms"))?;
        Ok(Self { file, curve, variables, public_inputs, domain, terms })
    }

    /// The curve of the key.
    pub fn curve(&self) -> CurveKind {
        self.curve
    }

    /// Checks that `witness` has this key's field and number of variables, before either is read.
    ///
    /// # Errors
    ///
    /// It does not.
    pub fn check_witness(&self, witness: &WitnessFile) -> Result<()> {
        let (key, Self { curve, variables, .. }) = (self.file.path().display(), self);
        let cause = if witness.curve != *curve {
            format!("it is a witness for {}, and {key} is a key for {curve}", witness.curve)
        } else if witness.values != *variables {
            let values = witness.values;
            format!(
                "it is a witness for another circuit: it has {values} values, and {key} has \
                 {variables} variables"
            )
        } else {
            return Ok(());
        };
        Err(witness.file.error(cause))
    }

    /// Reads the key on all cores.
    ///
    /// Every point is checked to be on its curve, but not to be in the group of prime order, which
    /// would take far longer than proving. A [`Prover`](crate::Prover) checks that of each proof.
    ///
    /// # Errors
    ///
    /// It is not for `E`, cannot be read, or has a damaged term or point.
    pub fn read<E: Curve>(self) -> Result<Key<E>> {
        self.read_with_progress(|_, _| {})
    }

    /// As [`read`](Self::read). `progress` gets the work done and the whole work, in one unit, and may
    /// be called from several threads at once.
    ///
    /// # Errors
    ///
    /// As for [`read`](Self::read).
    pub fn read_with_progress<E: Curve>(
        mut self,
        progress: impl Fn(u64, u64) + Sync,
    ) -> Result<Key<E>> {
        self.read_with(&progress)
    }

    fn read_with<E: Curve>(&mut self, report: &(dyn Fn(u64, u64) + Sync)) -> Result<Key<E>> {
        let _span = tracing::debug_span!("read_zkey", variables = self.variables).entered();
        self.file.check_curve::<E>(self.curve)?;
        // The work is counted in bytes: all are read, and then those of terms and points checked.
        let mut total = self.file.tidied()?.len() + u64::from(self.terms) * TERM_BYTES as u64;
        for id in 5..=9 {
            total += self.file.section(id).map(|range| range.end - range.start)?;
        }
        let done = AtomicU64::new(0);
        let advance = |bytes: usize| {
            report(done.fetch_add(bytes as u64, Ordering::Relaxed) + bytes as u64, total);
        };

        self.check_terms(&advance)?;
        let source = Reported { source: self.file.tidied()?, advance: &advance };
        let zkey = Zkey::<E>::from_reader(source, CheckElement::No);
        let (matrices, points): (_, ProvingKey<E>) =
            zkey.map_err(|error| self.file.error(error))?.into();
        let in_g1 = [
            (5, &points.a_query),
            (6, &points.b_g1_query),
            (8, &points.l_query),
            (9, &points.h_query),
        ];
        let check = |(id, points): (u32, &Vec<_>)| self.check_points(id, points, &advance);
        let (in_g1, in_g2) = rayon::join(
            || in_g1.into_par_iter().try_for_each(check),
            || self.check_points(7, &points.b_g2_query, &advance),
        );
        in_g1.and(in_g2)?;
        self.check_points(3, &points.vk.gamma_abc_g1, &|_| {})?;
        let ProvingKey { vk, beta_g1, delta_g1, .. } = &points;
        self.check_points(2, &[vk.alpha_g1, *beta_g1, *delta_g1], &|_| {})?;
        self.check_points(2, &[vk.beta_g2, vk.gamma_g2, vk.delta_g2], &|_| {})?;
        // snarkjs derives its roots from the least number that is no square, 5 in both fields.
        let top_root = E::ScalarField::from(5u64).pow(E::ScalarField::TRACE);
        Ok(Key { points, matrices: [matrices.a, matrices.b], top_root })
    }

    /// The reader indexes with the terms' numbers, and takes the last rows for the instance's.
    fn check_terms(&mut self, advance: &dyn Fn(usize)) -> Result<()> {
        const STEP: usize = STEP_BYTES / TERM_BYTES;
        let (start, count) = (self.file.section(TERMS)?.start + 4, self.terms as usize);
        let (mut buffer, mut rows) = (vec![[0; TERM_BYTES]; STEP.min(count)], 0);
        let order = self.curve.moduli().1;
        for first in (0..count).step_by(STEP) {
            let terms = &mut buffer[..STEP.min(count - first)];
            self.file.read_at(start + (first * TERM_BYTES) as u64, terms.as_flattened_mut())?;
            for (index, term) in (first..).zip(&*terms) {
                let [matrix, row, column] =
                    [0, 1, 2].map(|word| u32::from_le_bytes(term.as_chunks().0[word]));
                if matrix > 1 || row >= self.domain || column >= self.variables {
                    return Err(self.file.damaged(format!(
                        "term {index} claims matrix {matrix}, row {row} and column {column}, but \
                         there are 2 matrices, {} rows and {} columns",
                        self.domain, self.variables
                    )));
                }
                if !is_below(&term[12..], &order) {
                    return Err(self
                        .file
                        .damaged(format!("term {index} is not below the modulus")));
                }
                rows = rows.max(row + 1);
            }
            advance(size_of_val(terms));
        }
        if rows <= self.public_inputs {
            return Err(self.file.damaged("its matrices lack the rows of the public inputs"));
        }
        Ok(())
    }

    fn check_points<C: SWCurveConfig>(
        &self,
        id: u32,
        points: &[Affine<C>],
        advance: &(dyn Fn(usize) + Sync),
    ) -> Result<()> {
        let step = STEP_BYTES / size_of::<Affine<C>>();
        let stray = points.par_chunks(step).enumerate().find_map_first(|(index, points)| {
            let stray = points.iter().position(|point| !is_on_curve(point));
            advance(size_of_val(points));
            stray.map(|position| index * step + position)
        });
        stray.map_or(Ok(()), |index| {
            Err(self.file.damaged(format!("point {index} of section {id} is not on the curve")))
        })
    }
}

/// Reports what is read, a step at a time.
struct Reported<'a, R> {
    source: R,
    advance: &'a dyn Fn(usize),
}

impl<R: Read> Read for Reported<'_, R> {
    fn read(&mut self, target: &mut [u8]) -> io::Result<usize> {
        let len = target.len().min(STEP_BYTES);
        self.source.read(&mut target[..len]).inspect(|&count| (self.advance)(count))
    }
}

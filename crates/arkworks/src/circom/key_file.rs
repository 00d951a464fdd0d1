//! Opens a `.zkey`, and reads it into the host's memory.
//!
//! A point is two little-endian Montgomery coordinates, with zeros for infinity. That is how arkworks
//! and the kernels keep it, so the sections of points are read straight into their places.

use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use ark_ec::short_weierstrass::Affine;
use ark_ff::{Field, PrimeField};
use ark_groth16::{ProvingKey, VerifyingKey};
use provium::__private::{first_off_curve, is_on_curve};
use provium::{Error, MsmCurve, Result, SliceMut};
use rayon::prelude::*;

use super::container::{Container, Format};
use super::header::Header;
use super::source::Source;
use super::terms::{self, TERM_BYTES, TERMS};
use super::{Key, KeyMatrices, WitnessFile};
use crate::prover::FixedPoints;
use crate::queries::Query;
use crate::{Curve, CurveKind};

/// Section 10 records the ceremony, which a prover does not need.
const FORMAT: Format = Format { magic: b"zkey", max_version: 1, sections: 9 };

const PROTOCOL: u32 = 1;
const HEADER: u32 = 2;
const INSTANCE_BASES: u32 = 3;

/// The bytes of points that one worker reads at a time.
const STEP_BYTES: usize = 1 << 20;

/// An open `.zkey` file whose structure has been checked.
#[derive(Debug)]
pub struct KeyFile {
    pub(super) file: Container,
    pub(super) header: Header,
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
        Self::new(Source::open(path.as_ref(), &check_start)?)
    }

    /// Takes a file's bytes, which errors call `name`. They are not copied.
    ///
    /// # Errors
    ///
    /// As for [`open`](Self::open).
    pub fn from_bytes(name: &str, bytes: impl AsRef<[u8]> + Send + Sync + 'static) -> Result<Self> {
        Self::new(Source::in_memory(name, Box::new(bytes), &check_start)?)
    }

    fn new(source: Source) -> Result<Self> {
        let file = Container::new(source, FORMAT)?;
        match file.fields(PROTOCOL)?.word()? {
            1 => {}
            2 => return Err(file.error("this is a key for PLONK, not for Groth16")),
            10 => return Err(file.error("this is a key for FFLONK, not for Groth16")),
            id => return Err(file.error(format!("this is a key for protocol {id}, not Groth16"))),
        }
        let mut header = read_header(&file)?;
        let g1_bytes = header.g1_bytes();
        file.check_size(HEADER, (fields_bytes(&header) + 9 * g1_bytes) as u64, "the header")?;
        for query in Query::ALL {
            let what = match query {
                Query::A | Query::BInG1 | Query::BInG2 => "variables",
                Query::L => "witness variables",
                Query::H => "points of the domain",
            };
            let what = format!("{} {what}", header.len(query));
            file.check_size(section(query), header.bytes(query) as u64, what)?;
        }
        let instance = header.public_inputs + 1;
        let what = format!("{instance} instance variables");
        file.check_size(INSTANCE_BASES, (instance * g1_bytes) as u64, what)?;
        let terms = file.fields(TERMS)?.word()?;
        file.check_size(TERMS, 4 + u64::from(terms) * TERM_BYTES as u64, format!("{terms} terms"))?;
        header.terms = terms as usize;
        Ok(Self { file, header })
    }

    /// The curve of the key.
    pub fn curve(&self) -> CurveKind {
        self.header.curve
    }

    /// For the command and the C library.
    #[doc(hidden)]
    pub fn header(&self) -> Header {
        self.header
    }

    /// For the C library, which tells keys apart by their bytes.
    #[doc(hidden)]
    pub fn source(&self) -> &Source {
        &self.file.source
    }

    /// Checks that `witness` has this key's field and number of variables, before either is read.
    ///
    /// # Errors
    ///
    /// It does not.
    pub fn check_witness(&self, witness: &WitnessFile) -> Result<()> {
        self.header.check_witness(self.file.name(), witness)
    }

    /// Reads the key into the host's memory, on all cores. [`Prover::load`](crate::Prover::load) is
    /// faster, and keeps no copy there.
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
        self,
        progress: impl Fn(u64, u64) + Sync,
    ) -> Result<Key<E>> {
        self.read_with(&Progress::new(&self.header, &progress))
    }

    fn read_with<E: Curve>(&self, progress: &Progress<'_>) -> Result<Key<E>> {
        let _span = tracing::debug_span!("read_zkey", variables = self.header.variables).entered();
        let FixedPoints { vk, beta_g1, delta_g1 } = self.fixed_points::<E>()?;
        let matrices = terms::read(self, progress, &AtomicBool::new(false))?;
        let in_g1 = [Query::A, Query::BInG1, Query::L, Query::H];
        let (in_g1, b_g2_query) = rayon::join(
            || Vec::from_par_iter(in_g1.into_par_iter().map(|query| self.query(query, progress))),
            || self.query(Query::BInG2, progress),
        );
        let [a_query, b_g1_query, l_query, h_query]: [_; 4] =
            in_g1.try_into().expect("they are four");
        let points = ProvingKey {
            vk,
            beta_g1,
            delta_g1,
            a_query: a_query?,
            b_g1_query: b_g1_query?,
            b_g2_query: b_g2_query?,
            l_query: l_query?,
            h_query: h_query?,
        };
        let matrices = KeyMatrices::Encoded(matrices);
        Ok(Key { points, matrices, top_root: snarkjs_top_root() })
    }

    fn query<C: MsmCurve>(&self, query: Query, progress: &Progress<'_>) -> Result<Vec<Affine<C>>> {
        let step = STEP_BYTES / size_of::<Affine<C>>();
        let blank = rayon::iter::repeat_n(Affine::identity(), self.header.len(query));
        let mut points: Vec<_> = blank.with_min_len(step).collect();
        let read_step = |(index, points): (usize, &mut [Affine<C>])| {
            let first = index * step;
            self.read_points(section(query), first * size_of::<Affine<C>>(), points)?;
            if let Some(stray) = points.iter().position(|point| !is_on_curve(point)) {
                return Err(self.off_curve(section(query), first + stray));
            }
            progress.advance(size_of_val(points));
            Ok(())
        };
        let steps = points.par_chunks_mut(step).enumerate();
        steps.map(read_step).find_first(Result::is_err).unwrap_or(Ok(()))?;
        Ok(points)
    }

    /// Reads and checks the points that are in no query.
    pub(super) fn fixed_points<E: Curve>(&self) -> Result<FixedPoints<E>> {
        self.file.check_curve::<E>(self.header.curve)?;
        // The header has α and β in G1, β and γ in G2, and δ in both.
        let offset = |g1_points| fields_bytes(&self.header) + g1_points * self.header.g1_bytes();
        let mut in_g1 = [E::G1Affine::identity(); 3];
        self.read_points(HEADER, offset(0), &mut in_g1[..2])?;
        self.read_points(HEADER, offset(6), &mut in_g1[2..])?;
        let mut in_g2 = [E::G2Affine::identity(); 3];
        self.read_points(HEADER, offset(2), &mut in_g2[..2])?;
        self.read_points(HEADER, offset(7), &mut in_g2[2..])?;
        if let Some(index) = first_off_curve(&in_g1).or_else(|| first_off_curve(&in_g2)) {
            return Err(self.off_curve(HEADER, index));
        }
        let mut gamma_abc_g1 = vec![E::G1Affine::identity(); self.header.public_inputs + 1];
        self.read_points(INSTANCE_BASES, 0, &mut gamma_abc_g1)?;
        if let Some(index) = first_off_curve(&gamma_abc_g1) {
            return Err(self.off_curve(INSTANCE_BASES, index));
        }
        let [alpha_g1, beta_g1, delta_g1] = in_g1;
        let [beta_g2, gamma_g2, delta_g2] = in_g2;
        let vk = VerifyingKey { alpha_g1, beta_g2, gamma_g2, delta_g2, gamma_abc_g1 };
        Ok(FixedPoints { vk, beta_g1, delta_g1 })
    }

    fn read_points<C: MsmCurve>(
        &self,
        id: u32,
        offset: usize,
        points: &mut [Affine<C>],
    ) -> Result<()> {
        self.file.read(id, offset, SliceMut::from(points).into_bytes().into_host()?)
    }

    pub(super) fn off_curve(&self, id: u32, index: usize) -> Error {
        self.file.damaged(format!("point {index} of section {id} is not on the curve"))
    }
}

fn check_start(name: &str, start: &[u8]) -> Result<()> {
    FORMAT.check_start(name, start)
}

/// All but the number of terms, which is in their own section.
fn read_header(file: &Container) -> Result<Header> {
    let mut fields = file.fields(HEADER)?;
    let base_modulus = fields.modulus()?;
    let curve = fields.curve()?;
    let variables = fields.word()? as usize;
    let public_inputs = fields.word()? as usize;
    let domain = fields.word()? as usize;
    if base_modulus != curve.base_modulus() {
        return Err(file.damaged(format!("its coordinates are not those of {curve}")));
    }
    if public_inputs >= variables || !domain.is_power_of_two() {
        return Err(file.damaged(format!(
            "it claims {variables} variables, {public_inputs} public inputs and a domain of {domain}"
        )));
    }
    let max_log = curve.adicity() - 1;
    if domain.ilog2() > max_log {
        let cause =
            format!("its domain has {domain} points, and the limit on {curve} is 2^{max_log}");
        return Err(file.error(cause));
    }
    Ok(Header { curve, variables, public_inputs, domain, terms: 0 })
}

/// The size of what [`read_header`] reads: two moduli with their lengths, and three counts.
fn fields_bytes(header: &Header) -> usize {
    header.g1_bytes() / 2 + 32 + 5 * 4
}

pub(super) fn section(query: Query) -> u32 {
    match query {
        Query::A => 5,
        Query::BInG1 => 6,
        Query::BInG2 => 7,
        Query::L => 8,
        Query::H => 9,
    }
}

/// snarkjs derives its roots from the least number that is no square, 5 in both fields.
pub(super) fn snarkjs_top_root<F: PrimeField>() -> F {
    Field::pow(&F::from(5u64), F::TRACE)
}

/// Counts the bytes of terms and queries that have been read.
pub(super) struct Progress<'a> {
    done: AtomicU64,
    total: u64,
    report: &'a (dyn Fn(u64, u64) + Sync),
}

impl<'a> Progress<'a> {
    pub fn new(header: &Header, report: &'a (dyn Fn(u64, u64) + Sync)) -> Self {
        let total = (header.terms * TERM_BYTES + header.base_bytes()) as u64;
        Self { done: AtomicU64::new(0), total, report }
    }

    pub fn advance(&self, bytes: usize) {
        let done = self.done.fetch_add(bytes as u64, Ordering::Relaxed) + bytes as u64;
        // Queries are read again if their multiples do not fit.
        (self.report)(done.min(self.total), self.total);
    }
}

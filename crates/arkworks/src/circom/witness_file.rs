//! Reads a `.wtns`.

use std::io::Read;
use std::path::Path;

use ark_ff::AdditiveGroup;
use provium::Result;
use rayon::prelude::*;

use super::container::{Container, Format, SCALAR_BYTES, scalar};
use super::source::{Source, Wiped};
use crate::{Assignment, Curve, CurveKind};

const FORMAT: Format = Format { magic: b"wtns", max_version: 2, sections: 2 };

const HEADER: u32 = 1;
const VALUES: u32 = 2;

/// The values that one worker reads at a time.
const STEP: usize = 1 << 11;

/// An open `.wtns` file whose structure has been checked.
#[derive(Debug)]
pub struct WitnessFile {
    pub(super) file: Container,
    pub(super) curve: CurveKind,
    pub(super) values: u32,
}

impl WitnessFile {
    /// Opens a file, or reads a pipe.
    ///
    /// # Errors
    ///
    /// It cannot be read, is no witness, is cut short or damaged, or is for another field.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::new(Source::open(path.as_ref(), &check_start)?)
    }

    /// Takes a file's bytes, which errors call `name`. They are neither copied nor wiped.
    ///
    /// # Errors
    ///
    /// As for [`open`](Self::open).
    pub fn from_bytes(name: &str, bytes: impl AsRef<[u8]> + Send + Sync + 'static) -> Result<Self> {
        Self::new(Source::in_memory(name, Box::new(bytes), &check_start)?)
    }

    /// For the command's standard input, which may be a socket and so have no path that opens.
    #[doc(hidden)]
    pub fn from_reader(name: &str, reader: impl Read) -> Result<Self> {
        Self::new(Source::read_all(name, reader, &check_start)?)
    }

    fn new(source: Source) -> Result<Self> {
        let file = Container::new(source, FORMAT)?;
        let mut header = file.fields(HEADER)?;
        let curve = header.curve()?;
        let values = header.word()?;
        file.check_size(HEADER, 40, "the header")?;
        let bytes = SCALAR_BYTES as u64 * u64::from(values);
        file.check_size(VALUES, bytes, format!("{values} values"))?;
        Ok(Self { file, curve, values })
    }

    /// The curve whose scalars the values are.
    pub fn curve(&self) -> CurveKind {
        self.curve
    }

    /// Reads the values on all cores.
    ///
    /// # Errors
    ///
    /// It is not for `E`, cannot be read, or has a value that is not below the modulus.
    pub fn read<E: Curve>(self) -> Result<Assignment<E::ScalarField>> {
        self.values::<E>()
    }

    pub(super) fn values<E: Curve>(&self) -> Result<Assignment<E::ScalarField>> {
        let _span = tracing::debug_span!("read_wtns", values = self.values).entered();
        self.file.check_curve::<E>(self.curve)?;
        let zeros = rayon::iter::repeat_n(E::ScalarField::ZERO, self.values as usize);
        let mut assignment = Assignment(zeros.with_min_len(STEP).collect());
        let read_step = |(step, values): (usize, &mut [E::ScalarField])| {
            let mut bytes = Wiped(vec![0; values.len() * SCALAR_BYTES]);
            self.file.read(VALUES, step * STEP * SCALAR_BYTES, &mut bytes.0)?;
            for (index, (value, bytes)) in values.iter_mut().zip(bytes.0.as_chunks().0).enumerate()
            {
                // Reducing such a value would prove another witness.
                *value = scalar(bytes).ok_or_else(|| {
                    let index = step * STEP + index;
                    self.file.damaged(format!("value {index} is not below the modulus"))
                })?;
            }
            Ok(())
        };
        let steps = assignment.0.par_chunks_mut(STEP).enumerate();
        steps.map(read_step).find_first(Result::is_err).unwrap_or(Ok(()))?;
        Ok(assignment)
    }
}

fn check_start(name: &str, start: &[u8]) -> Result<()> {
    FORMAT.check_start(name, start)
}

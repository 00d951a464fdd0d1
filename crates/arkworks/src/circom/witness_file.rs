use std::io::Read;
use std::path::Path;

use provium::Result;
use taceo_circom_types::Witness;

use super::container::{Container, Format};
use crate::{Curve, CurveKind, Secret};

const FORMAT: Format = Format { magic: b"wtns", max_version: 2, sections: 2 };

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
        let mut file = Container::open(path.as_ref(), FORMAT)?;
        let mut header = file.fields(1)?;
        let (curve, values) = (header.curve()?, header.word()?);
        file.check_size(1, 40, "the header")?;
        file.check_size(2, 32 * u64::from(values), format!("{values} values"))?;
        Ok(Self { file, curve, values })
    }

    /// The assignment: the constant 1, the public inputs, and then the witness.
    ///
    /// # Errors
    ///
    /// It is not for `E`, or cannot be read.
    pub fn read<E: Curve>(mut self) -> Result<Secret<E::ScalarField>> {
        self.file.check_curve::<E>(self.curve)?;
        let mut source = self.file.tidied()?;
        let mut bytes = Secret(vec![0; source.len() as usize]);
        source.read_exact(&mut bytes.0).map_err(|error| self.file.error(error))?;
        let witness = Witness::from_reader(&bytes[..]).map_err(|error| self.file.error(error))?;
        Ok(Secret(witness.values))
    }
}

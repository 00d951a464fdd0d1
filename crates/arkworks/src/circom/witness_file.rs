use std::io::Read;
use std::path::Path;

use provium::Result;
use taceo_circom_types::Witness;

use super::container::{Container, Format, Wiped, is_below};
use crate::{Assignment, Curve, CurveKind};

const FORMAT: Format = Format { magic: b"wtns", max_version: 2, sections: 2 };

const VALUE_BYTES: usize = 32;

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
        file.check_size(2, VALUE_BYTES as u64 * u64::from(values), format!("{values} values"))?;
        Ok(Self { file, curve, values })
    }

    /// The curve whose scalars the values are.
    pub fn curve(&self) -> CurveKind {
        self.curve
    }

    /// Reads the values.
    ///
    /// # Errors
    ///
    /// It is not for `E`, cannot be read, or has a value that is not below the modulus.
    pub fn read<E: Curve>(mut self) -> Result<Assignment<E::ScalarField>> {
        self.file.check_curve::<E>(self.curve)?;
        let mut source = self.file.tidied()?;
        let Wiped(bytes) = &mut Wiped(vec![0; source.len() as usize]);
        source.read_exact(bytes).map_err(|error| self.file.error(error))?;
        // The reader would reduce such a value, and another witness would be proved.
        let values = &bytes[bytes.len() - VALUE_BYTES * self.values as usize..];
        let order = self.curve.moduli().1;
        if let Some(index) = values.chunks(VALUE_BYTES).position(|value| !is_below(value, &order)) {
            return Err(self.file.damaged(format!("value {index} is not below the modulus")));
        }
        let witness = Witness::from_reader(&bytes[..]).map_err(|error| self.file.error(error))?;
        Ok(Assignment(witness.values))
    }
}

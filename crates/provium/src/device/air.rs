//! Constraints and lookups, forwarded.

use super::{Device, DeviceStream};
use crate::__private::air::{Job, NAME};
use crate::{NttField, Result};

impl Device {
    /// For `provium-plonky3`: queues a program.
    ///
    /// # Errors
    ///
    /// The stream or an operand belongs to another backend, memory ran out, or the device failed.
    #[doc(hidden)]
    pub fn run_program<F: NttField>(&self, stream: &DeviceStream, job: Job<'_, F>) -> Result<()> {
        forward!(NAME, self, stream, backend => backend.run_program(stream, job))
    }
}

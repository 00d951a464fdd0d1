//! The steps of a FRI opening, forwarded.

use super::{AnyStream, DeviceStream};
use crate::__private::fri::Job;
use crate::{Error, Poseidon2Field, Result};

impl DeviceStream {
    /// For `provium-plonky3`, which leaves this work to Plonky3 on the CPU: queues a step on a device.
    #[doc(hidden)]
    #[cfg_attr(not(feature = "cuda"), allow(unused_variables))]
    pub fn run_fri<F: Poseidon2Field>(&self, job: Job<'_, F>) -> Result<()> {
        match &self.stream {
            #[cfg(feature = "cuda")]
            AnyStream::Cuda(stream) => stream.run_fri(job),
            AnyStream::Cpu(_) => Err(Error::invalid("fri: the stream is not a device's")),
        }
    }
}

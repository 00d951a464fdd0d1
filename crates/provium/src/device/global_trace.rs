//! SP1's Global trace, forwarded.

use super::{Device, DeviceStream};
use crate::__private::global_trace::{GlobalTraceBackend, GlobalTraceJob, NAME};
use crate::Result;

impl GlobalTraceBackend for Device {
    fn run_global_trace(&self, stream: &DeviceStream, job: GlobalTraceJob<'_>) -> Result<()> {
        forward!(NAME, self, stream, backend => backend.run_global_trace(stream, job))
    }
}

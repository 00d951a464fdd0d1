//! Multi-scalar multiplication, forwarded.

use super::{AnyStream, Device, DeviceStream};
use crate::ark_ec::short_weierstrass::Affine;
use crate::hal::{MsmJob, check_stream};
use crate::{Bases, MsmBackend, MsmCurve, MsmOptions, PendingMsm, Result, Slice, Stream};

pub mod prelude {
    pub use crate::MsmBackend as _;
}

impl<C: MsmCurve> MsmBackend<C> for Device {
    fn run_msm(&self, stream: &DeviceStream, job: MsmJob<'_, C>) -> Result<PendingMsm<C>> {
        check_stream("msm", self, stream)?;
        each!(AnyStream, &stream.stream, stream => stream.backend().run_msm(stream, job))
    }

    fn run_upload_bases(
        &self,
        stream: &DeviceStream,
        points: Slice<'_, Affine<C>>,
        options: &MsmOptions,
    ) -> Result<Bases<C>> {
        check_stream("upload_bases", self, stream)?;
        each!(AnyStream, &stream.stream, stream => {
            stream.backend().run_upload_bases(stream, points, options)
        })
    }
}

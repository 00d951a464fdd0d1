//! Multi-scalar multiplication, forwarded.

use super::{Device, DeviceStream};
use crate::ark_ec::short_weierstrass::Affine;
use crate::hal::MsmJob;
use crate::{Bases, MsmBackend, MsmCurve, MsmOptions, PendingMsm, Result, Slice};

impl<C: MsmCurve> MsmBackend<C> for Device {
    fn run_msm(&self, stream: &DeviceStream, job: MsmJob<'_, C>) -> Result<PendingMsm<C>> {
        forward!("msm", self, stream, backend => backend.run_msm(stream, job))
    }

    fn run_upload_bases(
        &self,
        stream: &DeviceStream,
        points: Slice<'_, Affine<C>>,
        options: &MsmOptions,
    ) -> Result<Bases<C>> {
        forward!("upload_bases", self, stream, backend => {
            backend.run_upload_bases(stream, points, options)
        })
    }
}

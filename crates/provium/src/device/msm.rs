//! Multi-scalar multiplication, forwarded.

use super::{Device, DeviceStream};
use crate::__private::WriteBases;
use crate::ark_ec::short_weierstrass::Affine;
use crate::hal::MsmJob;
use crate::{Bases, MsmBackend, MsmCurve, MsmOptions, PendingMsm, Result, Slice};

impl<C: MsmCurve> MsmBackend<C> for Device {
    fn run_msm(&self, stream: &DeviceStream, job: MsmJob<'_, C>) -> Result<PendingMsm<C>> {
        forward!("msm", self, stream, backend => backend.run_msm(stream, job))
    }

    fn make_bases(
        &self,
        stream: &DeviceStream,
        len: usize,
        write: &WriteBases<'_, C>,
        options: &MsmOptions,
    ) -> Result<Bases<C>> {
        forward!("upload_bases", self, stream, backend => {
            backend.make_bases(stream, len, write, options)
        })
    }

    fn find_off_curve(
        &self,
        stream: &DeviceStream,
        points: Slice<'_, Affine<C>>,
    ) -> Result<Option<usize>> {
        forward!("find_off_curve", self, stream, backend => backend.find_off_curve(stream, points))
    }
}

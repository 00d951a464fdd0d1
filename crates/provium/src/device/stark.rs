//! The capabilities of the STARK engine, forwarded.

use super::{Device, DeviceStream};
use crate::__private::air::{self, AirBackend, AirJob};
use crate::__private::fri::{self, FriBackend, FriJob};
use crate::__private::masks::{self, MaskBackend, MaskJob};
use crate::__private::matrices::{self, MatrixBackend, MatrixJob};
use crate::__private::strips::{self, StripBackend, StripJob};
use crate::__private::{ByteGrindBackend, ByteGrindJob, ExtensionField, StarkField};
use crate::{Element, Result};

impl<E: ExtensionField> AirBackend<E> for Device {
    fn run_air(&self, stream: &DeviceStream, job: AirJob<'_, E>) -> Result<()> {
        forward!(air::NAME, self, stream, backend => backend.run_air(stream, job))
    }
}

impl<E: ExtensionField> FriBackend<E> for Device {
    fn run_fri(&self, stream: &DeviceStream, job: FriJob<'_, E>) -> Result<()> {
        forward!(fri::NAME, self, stream, backend => backend.run_fri(stream, job))
    }
}

impl<F: StarkField> ByteGrindBackend<F> for Device {
    fn run_byte_grind(
        &self,
        stream: &DeviceStream,
        job: ByteGrindJob<'_, F>,
    ) -> Result<Option<u32>> {
        forward!("grind", self, stream, backend => backend.run_byte_grind(stream, job))
    }
}

impl<T: Element> StripBackend<T> for Device {
    fn run_strips(&self, stream: &DeviceStream, job: StripJob<'_, T>) -> Result<()> {
        forward!(strips::NAME, self, stream, backend => backend.run_strips(stream, job))
    }
}

impl<F: StarkField> MaskBackend<F> for Device {
    fn run_masks(&self, stream: &DeviceStream, job: MaskJob<'_, F>) -> Result<()> {
        forward!(masks::NAME, self, stream, backend => backend.run_masks(stream, job))
    }
}

impl<F: StarkField> MatrixBackend<F> for Device {
    fn run_matrices(&self, stream: &DeviceStream, job: MatrixJob<'_, F>) -> Result<()> {
        forward!(matrices::NAME, self, stream, backend => backend.run_matrices(stream, job))
    }
}

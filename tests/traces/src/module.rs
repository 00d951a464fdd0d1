//! Kernels that `cust` loads and launches on one of Provium's streams.

use std::ffi::c_void;
use std::ptr::null_mut;

use cust::sys::{CUresult, cuLaunchKernel};
use provium::cuda::{CudaStream, Lent};
use provium::{Device, DeviceStream, Error, ErrorKind, Result, Stream};

const THREADS: u32 = 128;

/// A fatbin on a GPU.
#[derive(Debug)]
pub struct Module {
    device: Device,
    stream: CudaStream,
    /// A dry run loads none.
    loaded: Option<cust::module::Module>,
}

impl Module {
    /// Loads `fatbin`, for launches on `stream`.
    pub fn load(stream: &DeviceStream, fatbin: &[u8]) -> Result<Self> {
        let no_gpu = || Error::new(ErrorKind::Unsupported, "these kernels need a GPU");
        let cuda = stream.as_cuda().ok_or_else(no_gpu)?;
        let mut loaded = None;
        // A module belongs to the context that is current, as Provium's is here.
        cuda.lend("loading kernels", [], |_, []| {
            loaded = Some(cust::module::Module::from_fatbin(fatbin, &[])?);
            Ok(())
        })?;
        Ok(Self { device: stream.backend().clone(), stream: cuda.clone(), loaded })
    }

    pub(crate) fn device(&self) -> &Device {
        &self.device
    }

    /// Launches `kernel` with at least `width` threads in each of `height` rows of blocks. Its one parameter is
    /// what `argument` makes of the operands' addresses.
    ///
    /// # Safety
    ///
    /// With that argument the kernel must use only `operands`, each as it is declared.
    pub unsafe fn launch<const N: usize, A>(
        &self,
        kernel: &str,
        [width, height]: [u32; 2],
        operands: [Lent<'_>; N],
        argument: impl FnOnce([u64; N]) -> A,
    ) -> Result<()> {
        self.stream.lend("making a trace", operands, |stream, addresses| {
            let function = self.loaded.as_ref().ok_or("it is not loaded")?.get_function(kernel)?;
            let mut argument = argument(addresses);
            let mut arguments = [(&raw mut argument).cast::<c_void>()];
            // SAFETY: the caller's promise.
            let status = unsafe {
                cuLaunchKernel(
                    function.to_raw(),
                    width.div_ceil(THREADS),
                    height,
                    1,
                    THREADS,
                    1,
                    1,
                    0,
                    stream.cast(),
                    arguments.as_mut_ptr(),
                    null_mut(),
                )
            };
            match status {
                CUresult::CUDA_SUCCESS => Ok(()),
                status => Err(format!("{kernel} was not launched: {status:?}").into()),
            }
        })
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        let unload = |_, []: [u64; 0]| {
            self.loaded = None;
            Ok(())
        };
        // On a lost device the module goes with the context.
        let _ = self.stream.synchronize().and_then(|()| self.stream.lend("unloading", [], unload));
        std::mem::forget(self.loaded.take());
    }
}

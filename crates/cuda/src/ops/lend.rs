//! Other people's kernels, as operations like any other.

use std::cell::Cell;
use std::ffi::c_void;
use std::fmt::Write;

use provium_core::{Element, Error, ErrorKind, Result, Slice, SliceMut, Stream};

use super::call::{Call, Use};
use crate::CudaStream;

/// Memory that a kernel of your own uses, and how: see [`CudaStream::lend`].
#[derive(Debug)]
pub struct Lent<'a>(Use<'a>);

impl<'a> Lent<'a> {
    /// Elements that the kernel only reads.
    pub fn read<T: Element>(elements: impl Into<Slice<'a, T>>) -> Self {
        Self(Use::read(elements.into()))
    }

    /// Elements that it may read and write. Those that it leaves alone keep their values.
    pub fn write<T: Element>(elements: impl Into<SliceMut<'a, T>>) -> Self {
        Self(Use::update(elements.into()))
    }
}

impl CudaStream {
    /// Has `work` queue kernels of your own. It is given this stream as a `CUstream`, which is also a
    /// `cudaStream_t`, and the address of each of `operands` on the GPU, or 0 for an empty one. It runs on
    /// this thread, with the GPU's primary context current.
    ///
    /// The kernels are ordered as Provium's own are: after all work that conflicts with them on any stream, and
    /// before the operands' next use, their wiping, or their memory's next owner. An operand on the host is
    /// uploaded first, and copied back if it is written. The call is a `tracing` span, `lend`, with `name`.
    /// A dry run allocates the same and does not call `work`.
    ///
    /// # The kernels' contract
    ///
    /// This function is safe, and a launch is not. Its `unsafe` block vouches for these:
    ///
    /// - Of Provium's memory, the work touches only the operands, and writes only those from [`Lent::write`].
    /// - All of it is on the stream when `work` returns, or the stream has been made to wait for it.
    /// - Neither the addresses nor the stream are used later, and the stream's settings stay as they are.
    ///
    /// A cell may be given any bits, but only a field's own representation gives right results.
    ///
    /// # Errors
    ///
    /// An operand belongs to another backend, memory ran out, or the device failed. An error of `work` comes
    /// back as [`Driver`](ErrorKind::Driver), unless it is one of Provium's. A kernel that faults loses the
    /// device, which the next wait reports.
    pub fn lend<const N: usize>(
        &self,
        name: &'static str,
        operands: [Lent<'_>; N],
        work: impl FnOnce(*mut c_void, [u64; N]) -> Result<(), Box<dyn std::error::Error + Send + Sync>>,
    ) -> Result<()> {
        let _span = tracing::debug_span!("lend", name).entered();
        let call = Call::new(name, self.backend(), self)?;
        let uses = operands.map(|operand| operand.0);
        uses.iter().try_for_each(|used| used.region().check_owner(name, call.owners()))?;
        let work = Cell::new(Some(work));
        call.submit(uses, |launcher, addresses| {
            let work = work.take().expect("a submission runs once");
            work(launcher.raw_stream(), addresses).map_err(|error| match error.downcast() {
                Ok(ours) => *ours,
                Err(error) => others_error(name, &*error),
            })
        })
    }
}

fn others_error(name: &str, error: &dyn std::error::Error) -> Error {
    let mut message = format!("{name}: ");
    // `cust`'s errors cannot be displayed if the driver has no text for them.
    if write!(message, "{error}").is_err() {
        message += &format!("{error:?}");
    }
    Error::new(ErrorKind::Driver, message)
}

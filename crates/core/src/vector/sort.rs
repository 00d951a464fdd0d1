use crate::__private::check_stream;
use crate::hal::BackendId;
use crate::{Backend, Error, Result, SliceMut};

/// A backend that sorts 32-bit keys, up to 2^32 − 1 of them at a time.
///
/// An operand may be a buffer of this backend, or host memory, which a device uploads and downloads
/// for the call.
///
/// ```
/// use provium_core::{Backend, Cpu, SortBackend};
///
/// let cpu = Cpu::new()?;
/// let mut keys = [7, 3, 7, 1];
/// let mut values = [0, 1, 2, 3];
/// cpu.sort_pairs(&cpu.stream(), &mut keys, &mut values)?;
/// assert_eq!((keys, values), ([1, 3, 7, 7], [3, 1, 0, 2]));
/// # Ok::<(), provium_core::Error>(())
/// ```
///
/// # Errors
///
/// Every method returns [`InvalidInput`](crate::ErrorKind::InvalidInput) if there are too many keys,
/// the lengths differ, or a buffer or the stream belongs to another backend. This, and running out of
/// memory, leaves the data as it was.
#[allow(clippy::missing_errors_doc)]
pub trait SortBackend: Backend {
    /// Queues a checked job. This is what a backend implements; call the other methods instead.
    fn run_sort(&self, stream: &Self::Stream, job: SortJob<'_>) -> Result<()>;

    /// Puts `keys` in ascending order.
    fn sort<'a>(&self, stream: &Self::Stream, keys: impl Into<SliceMut<'a, u32>>) -> Result<()> {
        run(self, stream, SortJob { keys: keys.into(), values: None })
    }

    /// Puts `keys` in ascending order, and moves each value with its key. The values of equal keys
    /// keep their order.
    fn sort_pairs<'a>(
        &self,
        stream: &Self::Stream,
        keys: impl Into<SliceMut<'a, u32>>,
        values: impl Into<SliceMut<'a, u32>>,
    ) -> Result<()> {
        run(self, stream, SortJob { keys: keys.into(), values: Some(values.into()) })
    }
}

fn run<B: SortBackend>(backend: &B, stream: &B::Stream, job: SortJob<'_>) -> Result<()> {
    let len = job.keys.len();
    let _span = tracing::debug_span!("sort", len).entered();
    check_stream("sort", backend, stream)?;
    match job.values.as_ref().map_or(len, SliceMut::len) {
        values if values != len => {
            Err(Error::invalid(format!("sort: there are {len} keys and {values} values")))
        }
        _ if u32::try_from(len).is_err() => {
            Err(Error::invalid(format!("sort: {len} keys are more than 2^32 - 1")))
        }
        0 => Ok(()),
        _ => backend.run_sort(stream, job),
    }
}

/// From 1 to 2^32 − 1 keys, with as many values or none.
#[derive(Debug)]
pub struct SortJob<'a> {
    keys: SliceMut<'a, u32>,
    values: Option<SliceMut<'a, u32>>,
}

impl<'a> SortJob<'a> {
    /// The keys and the values.
    ///
    /// # Errors
    ///
    /// An operand is neither the host's nor one of `backends`'.
    pub fn into_parts(
        self,
        backends: &[BackendId],
    ) -> Result<(SliceMut<'a, u32>, Option<SliceMut<'a, u32>>)> {
        for operand in self.values.iter().chain([&self.keys]) {
            operand.region().check_owner("sort", backends)?;
        }
        Ok((self.keys, self.values))
    }
}

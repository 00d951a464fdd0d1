//! Lists of jobs for one launch, which reach the GPU in one copy with all that they point to.

use provium_core::hal::Region;
use provium_core::{Buffer, Error, ErrorKind, Result, Slice, Stream};
use provium_kernels::{Jobs, air, fri, matrices};

use super::call::Call;

/// A type that kernels read from memory.
///
/// # Safety
///
/// It must have no padding.
pub(super) unsafe trait Record: Copy {}

macro_rules! records {
    ($($type:ty),*) => {$(
        // SAFETY: it is made of integers, whose narrower ones fill whole words together.
        unsafe impl Record for $type {}
    )*};
}
records!(u32, u64, air::Instruction, air::ProgramRun, matrices::Rectangle, matrices::Column);
records!(fri::InvertDifferences, fri::Barycentric, fri::DeepMatrix, fri::DeepQuotient);

/// Records on their way to the GPU, whose addresses there are known already.
pub(super) struct Parcel {
    buffer: Buffer<u8>,
    bytes: Vec<u8>,
}

impl Parcel {
    /// The bytes that [`add`](Self::add) takes for `count` records.
    pub fn room_for<T: Record>(count: usize) -> usize {
        (count * size_of::<T>()).next_multiple_of(16)
    }

    /// The same for [`jobs`](Self::jobs).
    pub fn room_for_jobs<J: Record>(count: usize) -> usize {
        Self::room_for::<J>(count) + Self::room_for::<u32>(count)
    }

    /// With room for `bytes`, which may tell of `operands`.
    pub fn new(call: Call<'_>, bytes: usize, operands: &[Region<'_>]) -> Result<Self> {
        // SAFETY: kernels read only the records that `send` has written.
        let buffer = unsafe { call.scratch(bytes, "jobs", operands) }?;
        Ok(Self { buffer, bytes: Vec::with_capacity(if call.is_dry_run() { 0 } else { bytes }) })
    }

    /// Gives the address of `records`.
    pub fn add<T: Record>(&mut self, records: &[T]) -> u64 {
        let address = Slice::from(&self.buffer).region().address() + self.bytes.len() as u64;
        // SAFETY: a record has no padding, so all of its bytes are initialised.
        let bytes =
            unsafe { std::slice::from_raw_parts(records.as_ptr().cast(), size_of_val(records)) };
        self.bytes.extend_from_slice(bytes);
        self.bytes.resize(self.bytes.len().next_multiple_of(16), 0);
        address
    }

    /// Adds one launch's jobs, each with its number of blocks.
    pub fn jobs<J: Record>(&mut self, jobs: impl IntoIterator<Item = (J, usize)>) -> Result<Jobs> {
        let mut blocks = 0usize;
        let place = |(job, count): (J, usize)| {
            let start = blocks as u32;
            blocks = blocks.saturating_add(count);
            (job, start)
        };
        let (jobs, starts): (Vec<J>, Vec<u32>) = jobs.into_iter().map(place).unzip();
        if blocks >= 1 << 31 {
            let message = format!("a launch of {blocks} blocks is past the limit of 2^31 - 1");
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        let (count, blocks) = (jobs.len() as u32, blocks as u32);
        Ok(Jobs { starts: self.add(&starts), jobs: self.add(&jobs), count, blocks })
    }

    /// Queues the copy, and gives the memory that the launches read.
    pub fn send(&mut self, call: Call<'_>) -> Result<Region<'_>> {
        call.stream.copy(&self.bytes, self.buffer.slice_mut(..self.bytes.len())?)?;
        Ok(Slice::from(&self.buffer).region())
    }
}

//! Where a proof keeps its LDEs, and how much it works on at a time.

use std::collections::VecDeque;
use std::ops::Range;

use parking_lot::Mutex;
use provium::__private::{Bytes, isolated};
use provium::allocator_api2::vec;
use provium::prelude::*;
use provium::{Device, Error, ErrorKind, HostBuffer, PinnedAllocator, Result, Slice, SliceMut};
use rayon::prelude::*;

use crate::StarkField;

/// Where a proof on a GPU keeps the LDEs of its large matrices. The proof is the same with each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Residence {
    /// They are on the GPU.
    Resident,
    /// One coset of each is, which is as large as its trace. The others are computed again when needed.
    Recomputed,
    /// They are in pinned memory on the host, and pass through the GPU in slices.
    Streamed,
}

/// Temporary buffers of this size keep the GPU busy.
const FULL_WAVE: usize = 64 << 20;

/// What a proof's operations go by.
#[derive(Debug)]
pub(crate) struct Keeping<F: StarkField> {
    pub residence: Residence,
    /// An LDE of more bytes is not resident, and is worked on in slices of this size.
    pub slice_bytes: usize,
    /// A tree of so many leaves loses its lowest levels.
    pub min_pruned_leaves: usize,
    host: Mutex<HostMemory<F>>,
}

#[derive(Debug)]
enum HostMemory<F: StarkField> {
    /// On a dry run: the lengths that have been asked for.
    Counted(Vec<usize>),
    Ready(VecDeque<HostCells<F>>),
}

impl<F: StarkField> Keeping<F> {
    /// For a commitment that may be used in any way.
    pub fn whole() -> Self {
        Self { min_pruned_leaves: usize::MAX, ..Self::new(Residence::Resident, usize::MAX) }
    }

    /// For one proof, or its dry run.
    pub fn new(residence: Residence, slice_bytes: usize) -> Self {
        // Making the lowest levels again takes a round trip, which a proof with such a tree does not feel.
        let min_pruned_leaves = if residence == Residence::Resident { 1 << 22 } else { 1 << 5 };
        let host = Mutex::new(HostMemory::Counted(Vec::new()));
        Self { residence, slice_bytes, min_pruned_leaves, host }
    }

    /// Takes the host's memory that a dry run has counted.
    pub fn with_host_memory(
        self,
        device: &Device,
        lengths: &[usize],
        is_secret: bool,
    ) -> Result<Self> {
        // The device's caches keep the default pool, and so its pinned memory, for the next proof.
        let cells = |&len: &usize| HostCells::new(&crate::kept_in(device.caches()), len, is_secret);
        let all = lengths.iter().map(cells).collect::<Option<_>>().ok_or_else(|| {
            let bytes = Bytes(lengths.iter().sum::<usize>() * size_of::<F>());
            let message = format!(
                "out of memory: the proof fits the GPU only with {bytes} on the host, which has less"
            );
            Error::new(ErrorKind::OutOfMemory, message)
        })?;
        Ok(Self { host: Mutex::new(HostMemory::Ready(all)), ..self })
    }

    /// The lengths that a dry run has asked of the host.
    pub fn host_lengths(&self) -> Vec<usize> {
        match &*self.host.lock() {
            HostMemory::Counted(lengths) => lengths.clone(),
            HostMemory::Ready(_) => Vec::new(),
        }
    }

    /// The next piece of the host's memory. Its contents are unspecified.
    pub fn host_cells(&self, len: usize) -> HostCells<F> {
        match &mut *self.host.lock() {
            HostMemory::Counted(lengths) => {
                lengths.push(len);
                HostCells { buffer: None, is_secret: false }
            }
            HostMemory::Ready(all) => all.pop_front().expect("the dry run counted it"),
        }
    }

    /// The size of the temporary buffers of work that can be cut anywhere.
    pub fn wave_bytes(&self) -> usize {
        self.slice_bytes.min(FULL_WAVE)
    }

    /// Whether a matrix of `cells` is too large to lie on the GPU whole.
    pub fn is_large(&self, cells: usize) -> bool {
        cells.saturating_mul(size_of::<F>()) > self.slice_bytes
    }
}

/// Pinned memory of one proof. That of a dry run does not exist.
#[derive(Debug)]
pub(crate) struct HostCells<F: StarkField> {
    buffer: Option<HostBuffer<F, PinnedAllocator>>,
    is_secret: bool,
}

impl<F: StarkField> HostCells<F> {
    fn new(
        allocator: &std::sync::Arc<PinnedAllocator>,
        len: usize,
        is_secret: bool,
    ) -> Option<Self> {
        let mut cells = vec::Vec::new_in(PinnedAllocator::clone(allocator));
        cells.try_reserve_exact(len).ok()?;
        // SAFETY: the room is there, and a copy from the GPU writes each cell before it is read.
        unsafe { cells.set_len(len) };
        Some(Self { buffer: Some(cells.into()), is_secret })
    }

    pub fn all(&self) -> Option<Slice<'_, F>> {
        self.buffer.as_ref().map(Slice::from)
    }

    pub fn part_mut(&mut self, range: Range<usize>) -> Result<Option<SliceMut<'_, F>>> {
        self.buffer.as_mut().map(|buffer| buffer.slice_mut(range)).transpose()
    }
}

impl<F: StarkField> Drop for HostCells<F> {
    fn drop(&mut self) {
        let Some(mut buffer) = self.buffer.take().filter(|_| self.is_secret) else { return };
        // The device is lost, and may yet write the cells. As in a pool, what cannot be wiped stays allocated.
        if buffer.write().is_err() {
            return std::mem::forget(buffer);
        }
        let Ok(mut cells) = buffer.into_vec() else { return };
        cells.clear();
        let cells = cells.spare_capacity_mut();
        let wipe = |part: &mut [std::mem::MaybeUninit<F>]| {
            part.fill(std::mem::MaybeUninit::new(F::zero()));
            std::hint::black_box(part);
        };
        if isolated(|| cells.par_chunks_mut(1 << 20).for_each(wipe)).is_err() {
            wipe(cells);
        }
    }
}

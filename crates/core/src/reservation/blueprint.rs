//! Records a job's allocations, and packs them into one block.

use std::alloc::Layout;
use std::any::Any;
use std::cmp::Reverse;
use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::hal::{Block, Release, SLAB_ALIGN, Space};
use crate::pool::DrySlabs;
use crate::{Error, Result};

/// Room for the few words that only a real run asks for, such as a proof of work's result.
const SPARE_BYTES: usize = 4 * SLAB_ALIGN;

/// No device has this much, and sums of such sizes do not overflow.
const MAX_BYTES: usize = usize::MAX >> 16;

/// How a job's operations behave.
#[derive(Clone, Copy, Debug)]
pub struct JobOptions {
    /// An operation that can work in chunks takes no more scratch memory than this, if it can.
    pub scratch_bytes: usize,
    /// Whether copies run far ahead of or behind kernels, so that each must wait for no more than it has to.
    pub is_pipelined: bool,
}

impl Default for JobOptions {
    fn default() -> Self {
        Self { scratch_bytes: usize::MAX, is_pipelined: false }
    }
}

/// One allocation of a job.
#[derive(Clone, Debug)]
pub(super) struct Slot {
    pub label: &'static str,
    pub bytes: usize,
    pub offset: usize,
    /// From its own number to that of the first allocation after it was freed.
    life: Range<usize>,
}

/// The memory of one job.
#[derive(Debug)]
pub struct Blueprint {
    /// In the order of their allocation.
    pub(super) slots: Vec<Slot>,
    arena_bytes: usize,
    /// Those that it was recorded with.
    pub options: JobOptions,
    /// The bytes of the tables that the job reads, which the backend keeps outside the arena.
    pub table_bytes: usize,
    /// The backend's list of those.
    pub tables: Box<dyn Any + Send + Sync>,
}

impl Blueprint {
    /// The size of the block.
    pub fn arena_bytes(&self) -> usize {
        self.arena_bytes
    }

    /// All that the job needs of a device that has done nothing yet.
    pub fn bytes(&self) -> usize {
        self.arena_bytes + self.table_bytes
    }
}

/// Gives blocks with nothing behind them, and notes when each lives.
#[derive(Debug)]
pub struct Recorder {
    /// Those of the job.
    pub options: JobOptions,
    space: Space,
    slots: Mutex<Vec<Slot>>,
}

impl Recorder {
    /// `space` must be a dry run's.
    pub fn new(space: Space, options: JobOptions) -> Arc<Self> {
        Arc::new(Self { options, space, slots: Mutex::default() })
    }

    /// A block of the job.
    ///
    /// # Errors
    ///
    /// It is larger than any device.
    pub fn allocate(self: &Arc<Self>, layout: Layout, label: &'static str) -> Result<Block> {
        let bytes = layout.size();
        assert!(matches!(self.space, Space::Device(_)), "a recorder has no memory");
        if bytes > MAX_BYTES {
            return Err(Error::out_of_memory(format!("allocating {label:?}"), bytes, 0));
        }
        let mut slots = self.slots.lock();
        let number = slots.len();
        slots.push(Slot { label, bytes, offset: 0, life: number..usize::MAX });
        let address = DrySlabs::addresses(bytes);
        // SAFETY: nothing touches the memory of a dry run.
        Ok(unsafe { Block::new(address, bytes, self.space, Some((self.clone(), number))) })
    }

    /// Gives each block so far, the largest first, the lowest place that is free for all of its life.
    pub fn blueprint(&self, table_bytes: usize, tables: Box<dyn Any + Send + Sync>) -> Blueprint {
        let mut slots = self.slots.lock().clone();
        let mut by_size: Vec<_> = slots.iter_mut().collect();
        by_size.sort_by_key(|slot| Reverse(slot.bytes));
        // Bytes and lives, by their offsets.
        let mut placed: Vec<(Range<usize>, Range<usize>)> = Vec::with_capacity(by_size.len());
        let mut top = 0;
        for Slot { bytes, offset, life, .. } in by_size {
            let bytes = bytes.next_multiple_of(SLAB_ALIGN);
            let meets = |other: &Range<usize>| other.start < life.end && life.start < other.end;
            for (taken, _) in placed.iter().filter(|(_, other)| meets(other)) {
                if taken.start >= *offset + bytes {
                    break;
                }
                *offset = taken.end.max(*offset);
            }
            let position = placed.partition_point(|(taken, _)| taken.start < *offset);
            placed.insert(position, (*offset..*offset + bytes, life.clone()));
            top = top.max(*offset + bytes);
        }
        let arena_bytes = top + SPARE_BYTES;
        Blueprint { slots, arena_bytes, options: self.options, table_bytes, tables }
    }
}

impl Release for Recorder {
    unsafe fn release(&self, _: &mut Block, number: usize) {
        let mut slots = self.slots.lock();
        slots[number].life.end = slots.len();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::hal::BackendId;

    #[test]
    fn blocks_that_live_together_lie_apart_and_others_share() {
        let recorder = Recorder::new(Space::Device(BackendId::unique()), JobOptions::default());
        let allocate = |kib: usize| {
            recorder.allocate(Layout::from_size_align(kib << 10, 4).unwrap(), "test").unwrap()
        };
        // First fit would leave the first block's place empty, and take 9 KiB.
        let first = allocate(2);
        let _kept = allocate(3);
        drop(first);
        let _last = allocate(4);
        let blueprint = recorder.blueprint(0, Box::new(()));
        let offsets: Vec<_> = blueprint.slots.iter().map(|slot| slot.offset >> 10).collect();
        assert_eq!(offsets, [0, 4, 0]);
        assert_eq!(blueprint.bytes(), (7 << 10) + SPARE_BYTES);
    }
}

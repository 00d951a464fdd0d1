//! A block's shared memory, and the detection of races in it.
//!
//! Time advances at every barrier. Two accesses by different threads are ordered if a barrier that
//! both took part in lies between their times.

use std::collections::VecDeque;
use std::ops::Range;

use super::row::{LANES, POISON, Row, each_lane};
use crate::fault::{Checked, Fault, FaultKind};
use crate::ptx::ir::Kernel;

type Time = u32;

/// The time of a write by `cp.async` that its thread has not waited for.
const IN_FLIGHT: Time = Time::MAX;

#[derive(Clone, Copy, Default)]
pub(super) struct Accessor {
    time: Time,
    thread: u16,
    strong: bool,
}

#[derive(Clone, Copy, Default)]
struct Cell {
    writer: Accessor,
    /// The latest reader, and an earlier one that was not ordered before it.
    readers: [Accessor; 2],
    exists: bool,
}

/// When threads last met.
struct Meetings {
    block: Time,
    warps: Vec<Time>,
    /// For each thread, when it met each lane of its warp under a partial mask.
    lanes: Vec<[Time; LANES]>,
}

impl Meetings {
    #[inline(always)]
    fn ordered(&self, earlier: Accessor, later: Accessor) -> bool {
        if earlier.time < self.block {
            return true;
        }
        let first = usize::from(earlier.thread);
        let second = usize::from(later.thread);
        first / LANES == second / LANES
            && (first == second && earlier.time != IN_FLIGHT
                || earlier.time < self.warps[second / LANES]
                || earlier.time < self.lanes[second][first % LANES])
    }

    #[inline(always)]
    fn race(&self, earlier: Accessor, later: Accessor) -> bool {
        !(self.ordered(earlier, later) || earlier.strong && later.strong)
    }
}

/// One thread's asynchronous copies that it has not waited for.
#[derive(Default)]
pub(super) struct PendingCopies {
    committed: u32,
    /// The group and the cells of each.
    copies: VecDeque<(u32, Range<usize>)>,
}

impl PendingCopies {
    pub fn commit(&mut self) {
        self.committed += 1;
    }

    pub fn clear(&mut self) {
        self.committed = 0;
        self.copies.clear();
    }
}

pub(super) struct Shared {
    words: Vec<u32>,
    cells: Vec<Cell>,
    /// A cell covers a word, or a byte if the kernel has narrow accesses.
    cell_shift: u32,
    now: Time,
    block_start: Time,
    met: Meetings,
    copies_in_flight: usize,
}

impl Shared {
    pub fn new(kernel: &Kernel, dynamic_bytes: u32, warps: usize) -> Self {
        let dynamic = kernel.dynamic_shared_start..kernel.dynamic_shared_start + dynamic_bytes;
        let cell_shift = if kernel.narrow_shared { 0 } else { 2 };
        let mut cells = vec![Cell::default(); (dynamic.end >> cell_shift) as usize];
        for range in kernel.shared.iter().chain([&dynamic]) {
            let range = (range.start >> cell_shift) as usize..(range.end >> cell_shift) as usize;
            cells[range].iter_mut().for_each(|cell| cell.exists = true);
        }
        let met =
            Meetings { block: 0, warps: vec![0; warps], lanes: vec![[0; LANES]; warps * LANES] };
        let words = vec![POISON; dynamic.end.div_ceil(4) as usize];
        Self { words, cells, cell_shift, now: 0, block_start: 0, met, copies_in_flight: 0 }
    }

    /// Older writes count as absent, so nothing needs clearing between blocks.
    pub fn start_block(&mut self) {
        if std::mem::take(&mut self.copies_in_flight) > 0 {
            self.cells.iter_mut().for_each(|cell| cell.writer.time = 0);
        }
        self.sync_block();
        self.block_start = self.now;
    }

    pub fn sync_block(&mut self) {
        self.now += 1;
        self.met.block = self.now;
    }

    pub fn sync_warp(&mut self, warp: usize, lanes: u32, masks: &Row) {
        self.now += 1;
        if masks.is_uniform(u32::MAX, lanes) {
            self.met.warps[warp] = self.now;
            return;
        }
        for lane in each_lane(lanes) {
            for other in each_lane(masks.0[lane]) {
                self.met.lanes[warp * LANES + lane][other] = self.now;
            }
        }
    }

    #[inline(always)]
    pub fn accessor(&self, thread: usize, strong: bool) -> Accessor {
        Accessor { time: self.now, thread: thread as u16, strong }
    }

    #[inline(always)]
    pub fn load(&mut self, by: Accessor, address: u32, bytes: usize, words: &mut [u32]) -> Checked {
        let range = self.cell_range(address, bytes)?;
        for cell in &mut self.cells[range] {
            if cell.writer.time < self.block_start {
                return Err(unreadable(cell, address));
            }
            if self.met.race(cell.writer, by) {
                return Err(race(address, cell.writer, "wrote"));
            }
            // A reader from another warp is the better witness, as no warp sync can excuse it.
            let [latest, witness] = cell.readers;
            let same_warp = latest.thread / LANES as u16 == by.thread / LANES as u16;
            if !self.met.ordered(latest, by) && (!same_warp || self.met.ordered(witness, by)) {
                cell.readers[1] = latest;
            }
            cell.readers[0] = by;
        }
        for (index, word) in words.iter_mut().enumerate() {
            *word = self.words[address as usize / 4 + index] >> (8 * (address % 4));
        }
        Ok(())
    }

    #[inline(always)]
    pub fn store(&mut self, by: Accessor, address: u32, bytes: usize, words: &[u32]) -> Checked {
        let range = self.cell_range(address, bytes)?;
        let mut changed = false;
        for (index, &word) in words.iter().enumerate() {
            let target = &mut self.words[address as usize / 4 + index];
            let word = super::access::merge(*target, word, address.into(), bytes);
            changed |= std::mem::replace(target, word) != word;
        }
        for cell in &mut self.cells[range] {
            if !cell.exists {
                return Err(out_of_bounds(address));
            }
            // Threads may store the same value together: every order gives the same result.
            if (changed || cell.writer.time == IN_FLIGHT) && self.met.race(cell.writer, by) {
                return Err(race(address, cell.writer, "wrote"));
            }
            for reader in cell.readers {
                if self.met.race(reader, by) {
                    return Err(race(address, reader, "read"));
                }
            }
            cell.writer = by;
        }
        Ok(())
    }

    /// Stores the words of a `cp.async`, which nobody may touch until it is waited for.
    pub fn start_copy(
        &mut self,
        thread: usize,
        pending: &mut PendingCopies,
        address: u32,
        words: &[u32],
    ) -> Checked {
        let by = Accessor { time: IN_FLIGHT, thread: thread as u16, strong: false };
        self.store(by, address, 4 * words.len(), words)?;
        pending.copies.push_back((pending.committed, self.cell_range(address, 4 * words.len())?));
        self.copies_in_flight += 1;
        Ok(())
    }

    /// Completes a thread's committed copies, except for the latest `spared` groups.
    pub fn complete_copies(&mut self, pending: &mut PendingCopies, spared: u32) {
        let groups = pending.committed.saturating_sub(spared);
        while let Some((_, range)) = pending.copies.pop_front_if(|(group, _)| *group < groups) {
            self.cells[range].iter_mut().for_each(|cell| cell.writer.time = self.now);
            self.copies_in_flight -= 1;
        }
    }

    #[inline(always)]
    fn cell_range(&self, address: u32, bytes: usize) -> Checked<Range<usize>> {
        let start = address as usize;
        let range = start >> self.cell_shift..(start + bytes) >> self.cell_shift;
        if range.end <= self.cells.len() { Ok(range) } else { Err(out_of_bounds(address)) }
    }
}

#[cold]
fn out_of_bounds(address: u32) -> Box<Fault> {
    Fault::new(FaultKind::OutOfBounds, Some(address.into()), "shared memory outside any variable")
}

#[cold]
fn unreadable(cell: &Cell, address: u32) -> Box<Fault> {
    if !cell.exists {
        return out_of_bounds(address);
    }
    let detail = "shared memory that no thread has written yet; a barrier may be missing";
    Fault::new(FaultKind::Uninitialised, Some(address.into()), detail)
}

#[cold]
fn race(address: u32, other: Accessor, verb: &str) -> Box<Fault> {
    let thread = other.thread;
    let detail = match other.time {
        IN_FLIGHT => format!("shared memory under a copy that thread {thread} has not waited for"),
        _ => format!("shared memory that thread {thread} {verb}, with no barrier between"),
    };
    Fault::new(FaultKind::SharedRace, Some(address.into()), detail)
}

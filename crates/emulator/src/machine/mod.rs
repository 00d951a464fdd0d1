//! Runs decoded kernels: one block after another, and within a block one warp at a time, each as
//! far as its next barrier. Both orders come from the seed.

mod access;
mod alu;
mod collective;
mod local;
mod row;
mod shared;
mod tensor;
mod warp;

use std::sync::Arc;

use crate::fault::{Checked, Fault, FaultKind, Site};
use crate::memory::View;
use crate::ptx::ir::{Fixed, Kernel, Op, Tally};
use crate::rng::Rng;
use row::{LANES, Row};
use shared::Shared;
use warp::{Progress, Warp};

pub(crate) struct Launch {
    pub kernel: Arc<Kernel>,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub dynamic_shared_bytes: u32,
    pub parameters: Vec<u8>,
    /// Where the module's variables are.
    pub module_base: u64,
}

/// What the warps of the running block have in common.
struct Block<'a, 'm> {
    launch: &'a Launch,
    global: &'a mut View<'m>,
    shared: Shared,
    backward_branches: u32,
}

/// A fault, and the thread of the block that met it.
struct Stop {
    fault: Box<Fault>,
    thread: usize,
    pc: usize,
}

impl Launch {
    /// Runs the whole grid.
    pub fn run(&self, global: &mut View, rng: &mut Rng) -> Checked {
        let threads = self.block.iter().product::<u32>() as usize;
        let mut warps: Vec<_> =
            (0..threads.div_ceil(LANES)).map(|index| self.warp(index)).collect();
        let shared = Shared::new(&self.kernel, self.dynamic_shared_bytes, warps.len());
        let mut block = Block { launch: self, global, shared, backward_branches: 0 };
        let block_rows: Vec<_> = (self.kernel.fixed.iter().enumerate())
            .filter_map(|(row, fixed)| match *fixed {
                Fixed::Block(axis) => Some((row, axis)),
                _ => None,
            })
            .collect();

        for index in rng.permutation(self.grid.iter().map(|&extent| u64::from(extent)).product()) {
            let position = coordinates(index, self.grid);
            for warp in &mut warps {
                warp.restart(threads);
                for &(row, axis) in &block_rows {
                    warp.rows[row] = Row::splat(position[axis]);
                }
            }
            block.run(&mut warps, rng).map_err(|Stop { mut fault, thread, pc }| {
                let thread = coordinates(thread as u64, self.block);
                fault.site =
                    Some(Site { block: position, thread, instruction: self.kernel.source(pc) });
                fault
            })?;
        }
        Ok(())
    }

    fn warp(&self, index: usize) -> Warp {
        let mut warp = Warp::new(index, &self.kernel);
        for (row, &fixed) in warp.rows.iter_mut().zip(&self.kernel.fixed) {
            *row = match fixed {
                Fixed::Literal(value) => Row::splat(value),
                Fixed::Thread(axis) => Row::from_fn(|lane| {
                    coordinates((index * LANES + lane) as u64, self.block)[axis]
                }),
                Fixed::BlockExtent(axis) => Row::splat(self.block[axis]),
                Fixed::Block(_) => continue,
                Fixed::GridExtent(axis) => Row::splat(self.grid[axis]),
                Fixed::Lane => Row::from_fn(|lane| lane as u32),
                Fixed::Warp => Row::splat(index as u32),
                Fixed::LaneMask([below, at, above]) => Row::from_fn(|lane| {
                    let own = 1u32 << lane;
                    u32::from(below) * (own - 1)
                        + u32::from(at) * own
                        + u32::from(above) * !(own | (own - 1))
                }),
                Fixed::DynamicSharedStart => Row::splat(self.kernel.dynamic_shared_start),
                Fixed::DynamicSharedBytes => Row::splat(self.dynamic_shared_bytes),
                Fixed::Variable { offset, word } => {
                    Row::splat(((self.module_base + offset) >> (32 * word)) as u32)
                }
            };
        }
        warp
    }
}

impl Block<'_, '_> {
    fn run(&mut self, warps: &mut [Warp], rng: &mut Rng) -> Result<(), Stop> {
        self.shared.start_block();
        self.backward_branches = 0;
        loop {
            rng.shuffle(warps);
            let mut polling = false;
            for warp in warps.iter_mut() {
                polling |= warp.run(self)? == Progress::Polling;
            }
            if !polling && !self.release_barrier(warps)? {
                return Ok(());
            }
        }
    }

    /// Every thread has exited or waits at a barrier. Returns whether any waited. As on a GPU,
    /// threads that have exited count as arrived.
    fn release_barrier(&mut self, warps: &mut [Warp]) -> Result<bool, Stop> {
        let kernel = &self.launch.kernel;
        let waiting = || warps.iter().flat_map(Warp::waiting);
        let Some((first, pc)) = waiting().next() else { return Ok(false) };
        if let Some((thread, other_pc)) = waiting().find(|&(_, other_pc)| other_pc != pc) {
            let detail = format!("thread {first} waits at another `{}`", kernel.source(pc));
            let fault = Fault::new(FaultKind::DivergentBarrier, None, detail);
            return Err(Stop { fault, thread, pc: other_pc });
        }
        let instruction = &kernel.code[pc];
        if let Op::Barrier(Some(tally)) = instruction.op {
            let [result, vote, ..] = instruction.rows.map(usize::from);
            let votes = warps.iter().map(|warp| warp.rows[vote].mask() & warp.alive);
            let count: u32 = votes.map(u32::count_ones).sum();
            let voters: u32 = warps.iter().map(|warp| warp.alive.count_ones()).sum();
            let value = match tally {
                Tally::Count => count,
                Tally::All => row::truth(count == voters),
                Tally::Any => row::truth(count > 0),
            };
            for warp in warps.iter_mut() {
                warp.rows[result] = Row::splat(value);
            }
        }
        self.shared.sync_block();
        warps.iter_mut().for_each(Warp::pass_barrier);
        Ok(true)
    }
}

fn coordinates(index: u64, extents: [u32; 3]) -> [u32; 3] {
    let [x, y, _] = extents.map(u64::from);
    [index % x, index / x % y, index / x / y].map(|coordinate| coordinate as u32)
}

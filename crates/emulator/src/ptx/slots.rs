//! Packs virtual registers into rows, so that a warp's registers stay in the processor's cache.
//!
//! Each register gets the span of instructions over which it may be live, and registers with
//! disjoint spans share a row. Lanes never write each other's words, so divergence changes nothing.

use super::Result;
use super::ir::{Instruction, MAX_OPERANDS, Op};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Register {
    /// An index into the kernel's fixed rows.
    Fixed(u32),
    Virtual(u32),
}

/// An instruction over virtual registers.
pub(super) struct Draft {
    pub op: Op,
    pub guard: Option<Register>,
    pub writes: Vec<Register>,
    pub reads: Vec<Register>,
}

/// Returns the code and the number of rows that it uses.
pub(super) fn assign(
    drafts: &[Draft],
    registers: usize,
    fixed: usize,
) -> Result<(Vec<Instruction>, usize)> {
    let spans = live_spans(drafts, registers);
    let mut by_start: Vec<_> = (0..registers).filter(|&id| spans[id].0 <= spans[id].1).collect();
    let mut by_end = by_start.clone();
    by_start.sort_by_key(|&id| spans[id].0);
    by_end.sort_by_key(|&id| spans[id].1);

    let mut row_of = vec![0; registers];
    let mut free = Vec::new();
    let mut rows = fixed;
    let mut ending = by_end.into_iter().peekable();
    for id in by_start {
        while let Some(dead) = ending.next_if(|&dead| spans[dead].1 < spans[id].0) {
            free.push(row_of[dead]);
        }
        row_of[id] = free.pop().unwrap_or(rows);
        rows = rows.max(row_of[id] + 1);
    }
    if rows > usize::from(u16::MAX) {
        return Err(format!("{rows} registers and literals are live at once"));
    }

    let row = |register: &Register| match *register {
        Register::Fixed(index) => index as u16,
        Register::Virtual(id) => row_of[id as usize] as u16,
    };
    let code = drafts.iter().map(|draft| {
        let mut rows = [0; MAX_OPERANDS];
        for (index, register) in draft.writes.iter().chain(&draft.reads).enumerate() {
            rows[index] = row(register);
        }
        Instruction { op: draft.op, guard: draft.guard.as_ref().map(row), rows }
    });
    Ok((code.collect(), rows))
}

/// The first and last instruction at which each register matters.
fn live_spans(drafts: &[Draft], registers: usize) -> Vec<(usize, usize)> {
    let blocks = basic_blocks(drafts);
    let mut spans = vec![(usize::MAX, 0); registers];
    let mut cover = |id: usize, pc: usize| spans[id] = (spans[id].0.min(pc), spans[id].1.max(pc));
    let id = |register: &Register| match *register {
        Register::Virtual(id) => Some(id as usize),
        Register::Fixed(_) => None,
    };

    // For each register, the blocks that overwrite it, and those that read it before they do.
    let mut overwritten = vec![Vec::new(); registers];
    let mut needed = vec![Vec::new(); registers];
    for (index, block) in blocks.iter().enumerate() {
        for (pc, draft) in (block.first..).zip(&drafts[block.first..=block.last]) {
            for id in draft.reads.iter().chain(&draft.guard).filter_map(id) {
                cover(id, pc);
                if overwritten[id].last() != Some(&index) {
                    needed[id].push(index);
                }
            }
            for id in draft.writes.iter().filter_map(id) {
                cover(id, pc);
                if draft.guard.is_none() {
                    overwritten[id].push(index);
                }
            }
        }
    }

    let mut visited_for = vec![usize::MAX; blocks.len()];
    for (id, mut pending) in needed.into_iter().enumerate() {
        while let Some(index) = pending.pop() {
            if std::mem::replace(&mut visited_for[index], id) == id {
                continue;
            }
            cover(id, blocks[index].first);
            for &predecessor in &blocks[index].predecessors {
                cover(id, blocks[predecessor].last);
                if overwritten[id].binary_search(&predecessor).is_err() {
                    pending.push(predecessor);
                }
            }
        }
    }
    spans
}

struct Block {
    first: usize,
    last: usize,
    predecessors: Vec<usize>,
}

/// The code ends with an unguarded exit, so every branch has an instruction after it.
fn basic_blocks(drafts: &[Draft]) -> Vec<Block> {
    let mut starts = vec![0, drafts.len()];
    for (pc, draft) in drafts.iter().enumerate() {
        match draft.op {
            Op::Branch(target) => starts.extend([target as usize, pc + 1]),
            Op::Exit => starts.push(pc + 1),
            _ => {}
        }
    }
    starts.sort_unstable();
    starts.dedup();
    let mut blocks: Vec<_> = starts
        .windows(2)
        .map(|pair| Block { first: pair[0], last: pair[1] - 1, predecessors: Vec::new() })
        .collect();
    for index in 0..blocks.len() {
        let last = &drafts[blocks[index].last];
        if let Op::Branch(target) = last.op {
            let target = starts.partition_point(|&start| start < target as usize);
            blocks[target].predecessors.push(index);
        }
        if last.guard.is_some() || !matches!(last.op, Op::Branch(_) | Op::Exit) {
            blocks[index + 1].predecessors.push(index);
        }
    }
    blocks
}

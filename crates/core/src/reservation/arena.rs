//! One job's block, cut as its blueprint says.

use std::alloc::Layout;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use parking_lot::Mutex;

use super::{Blueprint, Turn};
use crate::hal::{Block, Release, SLAB_ALIGN, SlabSource};
use crate::pool::Pending;

/// A run may leave out so many of its blueprint's allocations in a row.
const LOOKAHEAD: usize = 8;

/// It lives as long as any of its blocks, and is wiped as a whole if one of them asks to be.
pub struct Arena {
    /// Dropped before the turn, so that the next job finds the memory free.
    whole: Block,
    _turn: Turn,
    blueprint: Arc<Blueprint>,
    /// The source of the pool that `whole` is from, which may check accesses.
    checker: Option<Arc<dyn SlabSource>>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The slot that should be asked for next.
    next: usize,
    /// The ends of the live blocks, by their offsets.
    live: BTreeMap<usize, usize>,
    pending: Pending,
    has_secrets: bool,
}

impl Arena {
    /// `whole` must have the blueprint's size, and be aligned as a slab.
    pub fn new(
        mut whole: Block,
        turn: Turn,
        blueprint: Arc<Blueprint>,
        checker: Option<Arc<dyn SlabSource>>,
    ) -> Arc<Self> {
        let is_aligned = whole.address().is_multiple_of(SLAB_ALIGN as u64);
        assert!(is_aligned && whole.bytes() >= blueprint.arena_bytes(), "the block does not suit");
        let mut state = State::default();
        state.pending.insert(whole.range(), whole.pending());
        checker.iter().for_each(|checker| checker.freed(&whole));
        Arc::new(Self { whole, _turn: turn, blueprint, checker, state: Mutex::new(state) })
    }

    /// What it was made for.
    pub fn blueprint(&self) -> &Blueprint {
        &self.blueprint
    }

    /// The next block of the blueprint. One that the blueprint lacks gets the first gap, if there is one.
    pub fn allocate(self: &Arc<Self>, layout: Layout, label: &'static str) -> Option<Block> {
        let bytes = layout.size();
        let span = bytes.next_multiple_of(SLAB_ALIGN);
        let mut state = self.state.lock();
        let mut coming = self.blueprint.slots[state.next..].iter().take(LOOKAHEAD);
        let skipped = coming.position(|slot| (slot.bytes, slot.label) == (bytes, label));
        let planned = skipped.map(|skipped| {
            state.next += skipped + 1;
            self.blueprint.slots[state.next - 1].offset
        });
        let is_free = |&offset: &usize| {
            let before = state.live.range(..offset + span).next_back();
            offset + span <= self.whole.bytes() && before.is_none_or(|(_, &end)| end <= offset)
        };
        let mut offsets = planned.into_iter().chain([0]).chain(state.live.values().copied());
        let offset = offsets.find(is_free).filter(|_| bytes > 0 && layout.align() <= SLAB_ALIGN)?;
        state.live.insert(offset, offset + span);
        let address = self.whole.address() + offset as u64;
        let inherited = state.pending.take(address..address + span as u64);
        drop(state);

        // SAFETY: no live block has these bytes of `whole`, which the new one keeps alive.
        let mut block =
            unsafe { Block::new(address, bytes, self.whole.space(), Some((self.clone(), offset))) };
        block.wipe = self.whole.wipe;
        let range = block.range();
        block.fence.get_mut().inherit(inherited, range);
        self.checker.iter().for_each(|checker| checker.allocated(&block));
        Some(block)
    }
}

impl Release for Arena {
    unsafe fn release(&self, block: &mut Block, offset: usize) {
        self.checker.iter().for_each(|checker| checker.freed(block));
        let mut state = self.state.lock();
        let span = state.live.remove(&offset).map_or(0, |end| end - offset);
        state.has_secrets |= block.wipe;
        state.pending.insert(block.address()..block.address() + span as u64, block.pending());
    }
}

impl Drop for Arena {
    fn drop(&mut self) {
        let state = self.state.get_mut();
        let range = self.whole.range();
        self.whole.wipe |= state.has_secrets;
        self.whole.fence.get_mut().inherit(state.pending.take(range.clone()), range);
        self.checker.iter().for_each(|checker| checker.allocated(&self.whole));
    }
}

impl fmt::Debug for Arena {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Arena").field(&self.whole).finish()
    }
}

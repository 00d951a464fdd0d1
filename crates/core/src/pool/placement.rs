//! Which tier, slab and bits a request gets. Nothing here waits or calls the source.

use std::alloc::Layout;
use std::cmp::Reverse;
use std::collections::VecDeque;
use std::ops::Range;

use super::pending::Pending;
use super::source::SLAB_ALIGN;
use super::stats::{LiveBlock, MemoryStats};
use super::tier::{Span, Tier};
use crate::memory::Moments;

/// The aliases that are kept for the next block of the same pages.
const MAX_IDLE_ALIASES: usize = 16;

/// What a block is asked for with.
#[derive(Clone, Copy)]
pub(super) struct Request {
    pub layout: Layout,
    pub label: &'static str,
}

impl Request {
    /// Padding for alignment, instead of a search for it, keeps placement free of addresses.
    pub fn padded(self) -> usize {
        self.layout.size() + self.layout.align().saturating_sub(SLAB_ALIGN)
    }
}

/// A block's address, its token, and the work that the memory's earlier owners left behind.
pub(super) type Placed = (u64, usize, Moments);

/// Consecutive addresses for pages that lie apart.
#[derive(Clone, Debug)]
pub(super) struct Alias {
    pub address: u64,
    pub runs: Vec<Range<u64>>,
}

impl Alias {
    pub fn bytes(&self) -> usize {
        self.runs.iter().map(|run| (run.end - run.start) as usize).sum()
    }
}

#[derive(Clone, Debug)]
enum Home {
    Large(Span),
    Small(Span),
    Stitched(Box<(Vec<Span>, Alias)>),
}

#[derive(Clone, Debug)]
struct Entry {
    home: Home,
    address: u64,
    block: LiveBlock,
}

/// What has left the pool, and goes back to the source once the work on it has finished.
#[derive(Default)]
pub(super) struct Retired {
    pub aliases: Vec<Alias>,
    pub slabs: Vec<Range<u64>>,
    pub pending: Moments,
}

/// The state of a pool. A token is an index into `entries`.
pub(super) struct Placement {
    pub large: Tier,
    pub small: Tier,
    entries: Vec<Option<Entry>>,
    spare_tokens: Vec<usize>,
    pending: Pending,
    /// The latest first, each with the work that went through it.
    idle_aliases: VecDeque<(Alias, Moments)>,
    /// The counters. The other fields are filled in on request.
    stats: MemoryStats,
}

impl Placement {
    pub fn new(block_size: usize) -> Self {
        Self {
            large: Tier::new(block_size),
            small: Tier::new(SLAB_ALIGN),
            entries: Vec::new(),
            spare_tokens: Vec::new(),
            pending: Pending::default(),
            idle_aliases: VecDeque::new(),
            stats: MemoryStats::default(),
        }
    }

    /// The same placement, with the peaks starting again from here.
    pub fn dry_run(&self) -> Self {
        let MemoryStats { live, reserved, .. } = self.stats;
        Self {
            large: self.large.clone(),
            small: self.small.clone(),
            entries: self.entries.clone(),
            spare_tokens: self.spare_tokens.clone(),
            pending: Pending::default(),
            idle_aliases: VecDeque::new(),
            stats: MemoryStats { peak: live, peak_reserved: reserved, ..self.stats.clone() },
        }
    }

    pub fn live(&self) -> usize {
        self.stats.live
    }

    pub fn reserved(&self) -> usize {
        self.stats.reserved
    }

    pub fn token_at(&self, address: u64) -> Option<usize> {
        self.entries.iter().position(|entry| entry.as_ref().is_some_and(|e| e.address == address))
    }

    /// The first fit in the slabs that there are.
    #[inline]
    pub fn place(&mut self, request: Request) -> Option<Placed> {
        let padded = request.padded();
        let (range, home) = if padded < self.large.unit {
            let span = self.take_small(padded.div_ceil(SLAB_ALIGN))?;
            (self.small.addresses(&span), Home::Small(span))
        } else {
            let span = self.large.take(padded.div_ceil(self.large.unit))?;
            (self.large.addresses(&span), Home::Large(span))
        };
        let (address, token) = self.enter(request, range.clone(), home);
        Some((address, token, self.pending.take(range)))
    }

    /// Makes a block of `spans` of the large tier, which `alias` shows one after another.
    pub fn place_stitched(&mut self, request: Request, spans: Vec<Span>, alias: Alias) -> Placed {
        let mut inherited = Moments::default();
        alias.runs.iter().for_each(|run| inherited.join(&self.pending.take(run.clone())));
        let range = alias.address..alias.address + alias.bytes() as u64;
        let (address, token) = self.enter(request, range, Home::Stitched(Box::new((spans, alias))));
        (address, token, inherited)
    }

    #[inline]
    fn enter(&mut self, request: Request, range: Range<u64>, home: Home) -> (u64, usize) {
        let address = range.start.next_multiple_of(request.layout.align() as u64);
        self.stats.live += (range.end - range.start) as usize;
        self.stats.peak = self.stats.peak.max(self.stats.live);
        let token = self.spare_tokens.pop().unwrap_or_else(|| {
            self.entries.push(None);
            self.entries.len() - 1
        });
        let block = LiveBlock::new(request.label, request.layout.size());
        self.entries[token] = Some(Entry { home, address, block });
        (address, token)
    }

    pub fn free(&mut self, token: usize, pending: Moments) {
        let Some(Entry { home, .. }) = self.entries[token].take() else { return };
        self.spare_tokens.push(token);
        match home {
            Home::Large(span) => self.give(false, span, pending),
            Home::Small(span) => self.give(true, span, pending),
            Home::Stitched(stitched) => {
                let (spans, alias) = *stitched;
                spans.into_iter().for_each(|span| self.give(false, span, pending.clone()));
                self.idle_aliases.push_front((alias, pending));
            }
        }
    }

    #[inline]
    fn give(&mut self, is_small: bool, span: Span, pending: Moments) {
        let tier = if is_small { &mut self.small } else { &mut self.large };
        let range = tier.addresses(&span);
        tier.give(span);
        self.stats.live -= (range.end - range.start) as usize;
        self.pending.insert(range, pending);
    }

    pub fn stats(&self) -> MemoryStats {
        let mut blocks: Vec<_> = self.entries.iter().flatten().map(|entry| entry.block).collect();
        blocks.sort_by_key(|block| Reverse(block.bytes));
        let largest_free_run = self.large.largest_free_run().max(self.small.largest_free_run());
        MemoryStats { largest_free_run, blocks, ..self.stats }
    }

    fn take_small(&mut self, count: usize) -> Option<Span> {
        self.small.take(count).or_else(|| self.grow_small(false).then(|| self.small.take(count))?)
    }

    /// Gives the small tier a block of the large one, if there is one.
    pub fn grow_small(&mut self, permanent: bool) -> bool {
        let Some(span) = self.large.take(1) else { return false };
        self.small.add(self.large.addresses(&span).start, self.large.unit, permanent, Some(span));
        true
    }

    pub fn return_small_slabs(&mut self) {
        for span in self.small.remove_unused().into_iter().filter_map(|slab| slab.parent) {
            self.large.give(span);
        }
    }

    pub fn add_slab(&mut self, address: u64, bytes: usize, permanent: bool) {
        self.large.add(address, bytes, permanent, None);
        self.stats.reserved += bytes;
        self.stats.peak_reserved = self.stats.peak_reserved.max(self.stats.reserved);
    }

    /// An idle alias of just these runs.
    pub fn reuse_alias(&mut self, runs: &[Range<u64>]) -> Option<Alias> {
        let index = self.idle_aliases.iter().position(|(alias, _)| alias.runs == runs)?;
        self.idle_aliases.remove(index).map(|(alias, _)| alias)
    }

    /// Takes out the unused slabs, or every one, with their aliases and those that are too many.
    pub fn retire(&mut self, everything: bool) -> Retired {
        self.return_small_slabs();
        let mut retired = Retired::default();
        for slab in if everything { self.large.remove_all() } else { self.large.remove_unused() } {
            let bytes = slab.bitmap.len() * self.large.unit;
            let range = slab.address..slab.address + bytes as u64;
            retired.pending.join(&self.pending.take(range.clone()));
            retired.slabs.push(range);
            self.stats.reserved -= bytes;
        }
        for (alias, pending) in std::mem::take(&mut self.idle_aliases) {
            let is_gone = |run: &Range<u64>| retired.slabs.iter().any(|it| it.contains(&run.start));
            if self.idle_aliases.len() < MAX_IDLE_ALIASES && !alias.runs.iter().any(is_gone) {
                self.idle_aliases.push_back((alias, pending));
            } else {
                retired.pending.join(&pending);
                retired.aliases.push(alias);
            }
        }
        retired
    }
}

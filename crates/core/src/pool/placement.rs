//! Which tier, slab and bits a request gets, and when a pool grows and shrinks.

use std::alloc::Layout;
use std::cmp::Reverse;
use std::sync::Arc;

use super::PoolConfig;
use super::pending::Pending;
use super::source::{SLAB_ALIGN, SlabSource};
use super::stats::{LiveBlock, MemoryStats};
use super::tier::{Slab, Span, Tier};
use crate::memory::Moments;
use crate::{Error, Result};

#[derive(Clone, Debug)]
struct Entry {
    small: bool,
    span: Span,
    address: u64,
    block: LiveBlock,
}

/// The state of a pool. A token is an index into `entries`.
pub(super) struct Placement {
    source: Arc<dyn SlabSource>,
    config: PoolConfig,
    large: Tier,
    small: Tier,
    entries: Vec<Option<Entry>>,
    spare_tokens: Vec<usize>,
    pending: Pending,
    /// The counters. The other fields are filled in on request.
    stats: MemoryStats,
}

impl Placement {
    pub fn new(source: Arc<dyn SlabSource>, config: PoolConfig) -> Self {
        Self {
            source,
            config,
            large: Tier::new(config.block_size),
            small: Tier::new(SLAB_ALIGN),
            entries: Vec::new(),
            spare_tokens: Vec::new(),
            pending: Pending::default(),
            stats: MemoryStats::default(),
        }
    }

    /// The same placement over another source, with the peaks starting again from here.
    pub fn dry_run(&self, source: Arc<dyn SlabSource>) -> Self {
        let MemoryStats { live, reserved, .. } = self.stats;
        Self {
            source,
            config: self.config,
            large: self.large.clone(),
            small: self.small.clone(),
            entries: self.entries.clone(),
            spare_tokens: self.spare_tokens.clone(),
            pending: Pending::default(),
            stats: MemoryStats { peak: live, peak_reserved: reserved, ..self.stats.clone() },
        }
    }

    pub fn reserved(&self) -> usize {
        self.stats.reserved
    }

    pub fn token_at(&self, address: u64) -> Option<usize> {
        self.entries.iter().position(|entry| entry.as_ref().is_some_and(|e| e.address == address))
    }

    pub fn reserve(&mut self, bytes: usize, small_bytes: usize) -> Result<()> {
        let missing = bytes.max(small_bytes).saturating_sub(self.large.permanent_bytes());
        if missing > 0 && !self.grow(missing, 0, true)? {
            return Err(self.exhausted("the pool's minimum", missing));
        }
        while self.small.permanent_bytes() < small_bytes {
            if !self.grow_small(true)? {
                return Err(self.exhausted("the pool's minimum for small blocks", small_bytes));
            }
        }
        Ok(())
    }

    /// The address, the token, and the work that the memory's earlier owners left behind.
    pub fn allocate(
        &mut self,
        layout: Layout,
        label: &'static str,
    ) -> Result<(u64, usize, Moments)> {
        // Padding for alignment, instead of a search for it, keeps placement free of addresses.
        let padded = layout.size() + layout.align().saturating_sub(SLAB_ALIGN);
        let small = padded < self.large.unit;
        let span = if small { self.take_small(padded)? } else { self.take_large(padded)? };
        let span = span.ok_or_else(|| self.exhausted(label, layout.size()))?;

        let range = if small { &self.small } else { &self.large }.addresses(&span);
        let address = range.start.next_multiple_of(layout.align() as u64);
        self.stats.live += (range.end - range.start) as usize;
        self.stats.peak = self.stats.peak.max(self.stats.live);
        let token = self.spare_tokens.pop().unwrap_or_else(|| {
            self.entries.push(None);
            self.entries.len() - 1
        });
        let block = LiveBlock::new(label, layout.size());
        self.entries[token] = Some(Entry { small, span, address, block });
        Ok((address, token, self.pending.take(range)))
    }

    pub fn free(&mut self, token: usize, pending: Moments) {
        let Some(Entry { small, span, .. }) = self.entries[token].take() else { return };
        self.spare_tokens.push(token);
        let tier = if small { &mut self.small } else { &mut self.large };
        let range = tier.addresses(&span);
        tier.give(span);
        self.stats.live -= (range.end - range.start) as usize;
        self.pending.insert(range, pending);
    }

    pub fn trim(&mut self) -> Result<()> {
        self.return_small_slabs();
        let slabs = self.large.remove_unused();
        self.release(slabs)
    }

    pub fn stats(&self) -> MemoryStats {
        let mut blocks: Vec<_> = self.entries.iter().flatten().map(|entry| entry.block).collect();
        blocks.sort_by_key(|block| Reverse(block.bytes));
        let largest_free_run = self.large.largest_free_run().max(self.small.largest_free_run());
        MemoryStats { largest_free_run, blocks, ..self.stats }
    }

    fn take_small(&mut self, bytes: usize) -> Result<Option<Span>> {
        let count = bytes.div_ceil(SLAB_ALIGN);
        if let Some(span) = self.small.take(count) {
            return Ok(Some(span));
        }
        self.grow_small(false)?;
        Ok(self.small.take(count))
    }

    fn grow_small(&mut self, permanent: bool) -> Result<bool> {
        let Some(span) = self.take_large(self.large.unit)? else { return Ok(false) };
        self.small.add(self.large.addresses(&span).start, self.large.unit, permanent, Some(span));
        Ok(true)
    }

    fn take_large(&mut self, bytes: usize) -> Result<Option<Span>> {
        let count = bytes.div_ceil(self.large.unit);
        if let Some(span) = self.large.take(count) {
            return Ok(Some(span));
        }
        self.return_small_slabs();
        if let Some(span) = self.large.take(count) {
            return Ok(Some(span));
        }
        // Unused slabs are too small for this request. Releasing them first keeps a pool that sees
        // ever larger requests from holding all of their sizes, and makes growth the same under any
        // cap that is not reached.
        self.trim()?;
        self.grow(bytes, self.config.growth, false)?;
        Ok(self.large.take(count))
    }

    /// Adds a slab of at least `needed` bytes, and of `preferred` if there is room.
    fn grow(&mut self, needed: usize, preferred: usize, permanent: bool) -> Result<bool> {
        let unit = self.large.unit;
        let room = (self.config.maximum - self.stats.reserved) / unit * unit;
        let Some(needed) = needed.checked_next_multiple_of(unit).filter(|&bytes| bytes <= room)
        else {
            return Ok(false);
        };
        let mut bytes = (preferred / unit * unit).clamp(needed, room);
        let mut address = self.source.acquire(bytes)?;
        if address.is_none() && bytes > needed {
            bytes = needed;
            address = self.source.acquire(bytes)?;
        }
        let Some(address) = address else { return Ok(false) };
        self.large.add(address, bytes, permanent, None);
        self.stats.reserved += bytes;
        self.stats.peak_reserved = self.stats.peak_reserved.max(self.stats.reserved);
        Ok(true)
    }

    fn return_small_slabs(&mut self) {
        for span in self.small.remove_unused().into_iter().filter_map(|slab| slab.parent) {
            self.large.give(span);
        }
    }

    fn release(&mut self, slabs: Vec<Slab>) -> Result<()> {
        let mut outcome = Ok(());
        for Slab { address, bitmap, .. } in slabs {
            let bytes = bitmap.len() * self.large.unit;
            outcome = outcome.and(self.pending.take(address..address + bytes as u64).wait());
            // SAFETY: the slab came from this source, none of its blocks is live, and the work on
            // them has finished, or has died with the device.
            unsafe { self.source.release(address, bytes) };
            self.stats.reserved -= bytes;
        }
        outcome
    }

    fn exhausted(&self, what: &str, needed: usize) -> Error {
        let MemoryStats { live, reserved, largest_free_run, blocks, .. } = self.stats();
        let room = self.config.maximum - reserved;
        let available = self.source.available();
        let free = (reserved - live).saturating_add(room.min(available));
        let bytes = crate::__private::Bytes;
        let mut what = format!("allocating {what:?}");
        if room <= available {
            what += &format!(" under a cap of {}", bytes(self.config.maximum));
        }
        if let Some(LiveBlock { label, bytes: size }) = blocks.first() {
            let count = blocks.len();
            let run = bytes(largest_free_run);
            let live = bytes(live);
            let size = bytes(*size);
            what += &format!(
                " ({count} blocks hold {live}, the largest being {label:?} with {size}; the largest \
                 free run is {run})"
            );
        }
        Error::out_of_memory(what, needed, free)
    }
}

impl Drop for Placement {
    fn drop(&mut self) {
        let slabs = self.large.remove_all();
        // A failed wait has poisoned its backend, which reports it.
        let _ = self.release(slabs);
    }
}

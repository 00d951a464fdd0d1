//! What a pool does when no slab has room: it trims, it grows, and at last it stitches free pages
//! together. One thread does so at a time, and unlocks the placement for each wait and each call of the
//! source.

use parking_lot::MutexGuard;

use super::Shared;
use super::placement::{Alias, Placed, Placement, Request, Retired};
use super::stats::{LiveBlock, MemoryStats};
use super::tier::Span;
use crate::__private::Bytes;
use crate::{Error, Result};

/// The most that a slab gets beyond the request that has outgrown an earlier one.
const MAX_HEADROOM: usize = 1 << 30;

pub(super) struct Growth<'a> {
    pool: &'a Shared,
    placement: MutexGuard<'a, Placement>,
    _alone: MutexGuard<'a, ()>,
}

impl<'a> Growth<'a> {
    pub fn new(pool: &'a Shared) -> Self {
        let _alone = pool.growing.lock();
        Self { pool, placement: pool.placement.lock(), _alone }
    }

    pub fn reserve(&mut self, bytes: usize, small_bytes: usize) -> Result<()> {
        let missing = bytes.max(small_bytes).saturating_sub(self.placement.large.permanent_bytes());
        if missing > 0 && !self.grow(missing, 0, true)? {
            return Err(self.exhausted("the pool's minimum", missing));
        }
        while self.placement.small.permanent_bytes() < small_bytes {
            if !self.placement.grow_small(true) && !self.grow(1, self.pool.config.growth, false)? {
                return Err(self.exhausted("the pool's minimum for small blocks", small_bytes));
            }
        }
        Ok(())
    }

    pub fn allocate(&mut self, request: Request) -> Result<Placed> {
        self.try_all(request)?.ok_or_else(|| self.exhausted(request.label, request.layout.size()))
    }

    fn try_all(&mut self, request: Request) -> Result<Option<Placed>> {
        self.placement.return_small_slabs();
        let placed = self.placement.place(request);
        if placed.is_some() || request.padded() > self.pool.config.maximum - self.placement.live() {
            return Ok(placed);
        }
        // Unused slabs are too small for this request. Releasing them first keeps a pool that sees
        // ever larger requests from holding all of their sizes, and makes growth the same under any
        // cap that is not reached.
        let (needed, before) = (request.padded(), self.placement.reserved());
        self.trim(false)?;
        // A slab of pages is slow to replace, and the next request may be a little larger again.
        let is_outgrown = before.saturating_sub(self.placement.reserved()) > needed / 2;
        let has_headroom = is_outgrown && self.pool.source.page_size().is_some();
        let headroom = if has_headroom { (needed / 2).min(MAX_HEADROOM) } else { 0 };
        self.grow(needed, self.pool.config.growth.max(needed.saturating_add(headroom)), false)?;
        self.placement.place(request).map_or_else(|| self.stitch(request), |it| Ok(Some(it)))
    }

    pub fn trim(&mut self, everything: bool) -> Result<()> {
        let Retired { aliases, slabs, pending } = self.placement.retire(everything);
        let source = &self.pool.source;
        MutexGuard::unlocked(&mut self.placement, || {
            let outcome = pending.wait();
            // SAFETY: they came from this source, none of their blocks is live, and the work on them
            // has finished, or has died with the device. A slab's aliases go before it.
            unsafe {
                aliases.iter().for_each(|alias| source.release_alias(alias.address, alias.bytes()));
                slabs.iter().for_each(|it| source.release(it.start, (it.end - it.start) as usize));
            }
            outcome
        })
    }

    /// Adds a slab of at least `needed` bytes, and of `preferred` if there is room.
    fn grow(&mut self, needed: usize, preferred: usize, permanent: bool) -> Result<bool> {
        let unit = self.placement.large.unit;
        let room = (self.pool.config.maximum - self.placement.reserved()) / unit * unit;
        let Some(needed) = needed.checked_next_multiple_of(unit).filter(|&bytes| bytes <= room)
        else {
            return Ok(false);
        };
        let source = &self.pool.source;
        let mut bytes = (preferred / unit * unit).clamp(needed, room);
        let address =
            MutexGuard::unlocked(&mut self.placement, || match source.acquire(bytes)? {
                None if bytes > needed => {
                    bytes = needed;
                    source.acquire(bytes)
                }
                address => Ok(address),
            })?;
        Ok(address.inspect(|&address| self.placement.add_slab(address, bytes, permanent)).is_some())
    }

    /// A block of whole free pages from anywhere, and of new ones if those are too few.
    fn stitch(&mut self, request: Request) -> Result<Option<Placed>> {
        let Some(page) = self.pool.source.page_size() else { return Ok(None) };
        let page = page.max(self.placement.large.unit);
        let mut spans = Vec::new();
        match self.gather_pages(request.padded().div_ceil(page), page, &mut spans) {
            Ok(Some(alias)) => Ok(Some(self.placement.place_stitched(request, spans, alias))),
            failed => {
                spans.into_iter().for_each(|span| self.placement.large.give(span));
                failed.map(|_| None)
            }
        }
    }

    fn gather_pages(
        &mut self,
        count: usize,
        page: usize,
        spans: &mut Vec<Span>,
    ) -> Result<Option<Alias>> {
        let missing = self.placement.large.take_pages(page, count, spans);
        if missing > 0 && !self.grow(missing * page, 0, false)? {
            return Ok(None);
        }
        self.placement.large.take_pages(page, missing, spans);
        let runs: Vec<_> = spans.iter().map(|span| self.placement.large.addresses(span)).collect();
        if let Some(alias) = self.placement.reuse_alias(&runs) {
            return Ok(Some(alias));
        }
        let source = &self.pool.source;
        // SAFETY: the runs are whole pages of the source's slabs, and `retire` gives an alias up with
        // the first of those.
        let address = MutexGuard::unlocked(&mut self.placement, || unsafe { source.alias(&runs) })?;
        Ok(address.map(|address| Alias { address, runs }))
    }

    fn exhausted(&mut self, what: &str, needed: usize) -> Error {
        let MemoryStats { live, reserved, largest_free_run, blocks, .. } = self.placement.stats();
        let Shared { source, config, .. } = self.pool;
        let room = config.maximum - reserved;
        let available = MutexGuard::unlocked(&mut self.placement, || source.available());
        let free = (reserved - live).saturating_add(room.min(available));
        let mut what = format!("allocating {what:?}");
        if room <= available {
            what += &format!(" under a cap of {}", Bytes(config.maximum));
        }
        if let Some(LiveBlock { label, bytes }) = blocks.first() {
            let count = blocks.len();
            let [run, live, size] = [largest_free_run, live, *bytes].map(Bytes);
            what += &format!(
                " ({count} blocks hold {live}, the largest being {label:?} with {size}; the largest \
                 free run is {run})"
            );
        }
        Error::out_of_memory(what, needed, free)
    }
}

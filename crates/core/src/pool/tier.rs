//! Slabs that are cut into units of one size.

use std::ops::Range;

use super::bitmap::Bitmap;

#[derive(Clone, Debug)]
pub(super) struct Slab {
    pub address: u64,
    pub bitmap: Bitmap,
    /// Part of the pool's minimum, so never released.
    permanent: bool,
    /// For the small tier, the block that this slab is.
    pub parent: Option<Span>,
}

/// Consecutive units of one slab.
#[derive(Clone, Debug)]
pub(super) struct Span {
    slab: usize,
    units: Range<usize>,
}

/// A released slab leaves a gap, so that indices stay valid.
#[derive(Clone, Debug)]
pub(super) struct Tier {
    pub unit: usize,
    slabs: Vec<Option<Slab>>,
}

impl Tier {
    pub fn new(unit: usize) -> Self {
        Self { unit, slabs: Vec::new() }
    }

    pub fn take(&mut self, count: usize) -> Option<Span> {
        self.slabs.iter_mut().enumerate().find_map(|(slab, entry)| {
            let start = entry.as_mut()?.bitmap.take(count)?;
            Some(Span { slab, units: start..start + count })
        })
    }

    /// Adds up to `count` free pages of `page` bytes to `spans`. Gives the number that is missing.
    pub fn take_pages(&mut self, page: usize, mut count: usize, spans: &mut Vec<Span>) -> usize {
        let page = page / self.unit;
        for (slab, entry) in self.slabs.iter_mut().enumerate() {
            let Some(entry) = entry else { continue };
            for units in entry.bitmap.take_pages(page, count) {
                count -= units.len() / page;
                spans.push(Span { slab, units });
            }
        }
        count
    }

    pub fn give(&mut self, span: Span) {
        self.slabs[span.slab].as_mut().expect("a span's slab is kept").bitmap.give(span.units);
    }

    pub fn addresses(&self, span: &Span) -> Range<u64> {
        let base = self.slabs[span.slab].as_ref().expect("a span's slab is kept").address;
        base + (span.units.start * self.unit) as u64..base + (span.units.end * self.unit) as u64
    }

    pub fn add(&mut self, address: u64, bytes: usize, permanent: bool, parent: Option<Span>) {
        let slab =
            Some(Slab { address, bitmap: Bitmap::new(bytes / self.unit), permanent, parent });
        match self.slabs.iter_mut().find(|entry| entry.is_none()) {
            Some(gap) => *gap = slab,
            None => self.slabs.push(slab),
        }
    }

    pub fn remove_unused(&mut self) -> Vec<Slab> {
        let unused = |slab: &mut Slab| !slab.permanent && slab.bitmap.used() == 0;
        self.slabs.iter_mut().filter_map(|entry| entry.take_if(unused)).collect()
    }

    pub fn remove_all(&mut self) -> Vec<Slab> {
        self.slabs.drain(..).flatten().collect()
    }

    pub fn permanent_bytes(&self) -> usize {
        let permanent = self.slabs.iter().flatten().filter(|slab| slab.permanent);
        permanent.map(|slab| slab.bitmap.len() * self.unit).sum()
    }

    pub fn largest_free_run(&self) -> usize {
        let runs = self.slabs.iter().flatten().map(|slab| slab.bitmap.largest_free_run());
        runs.max().unwrap_or(0) * self.unit
    }
}

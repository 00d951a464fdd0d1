//! Backing for device memory, made a page at a time on first touch.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::shadow::Shadow;

pub(super) const PAGE_BYTES: usize = 16 << 10;
const RECENT_PAGES: usize = 1024;

/// What fresh memory holds.
const POISON: u8 = 0xcd;

#[derive(Default)]
pub(super) struct Page {
    pub bytes: Vec<u8>,
    /// One for each word, or a single one while all words have the same history.
    shadows: Vec<Shadow>,
}

impl Page {
    #[inline(always)]
    pub fn shadows(&mut self) -> &mut [Shadow] {
        if self.shadows.len() == 1 {
            self.shadows.resize(PAGE_BYTES / 4, self.shadows[0]);
        }
        &mut self.shadows
    }

    /// Calls `visit` with each shadow under `range`, the mask of its bytes in the range, and the
    /// part of the page that it stands for.
    pub fn visit<E>(
        &mut self,
        range: Range<usize>,
        mut visit: impl FnMut(&mut Shadow, u8, Range<usize>) -> Result<(), E>,
    ) -> Result<(), E> {
        if let ([shadow], PAGE_BYTES) = (&mut self.shadows[..], range.len()) {
            return visit(shadow, 0xf, range);
        }
        let words = range.start / 4..range.end.div_ceil(4);
        for (start, shadow) in (4 * words.start..).step_by(4).zip(&mut self.shadows()[words]) {
            let first = range.start.max(start) - start;
            let end = range.end.min(start + 4) - start;
            visit(shadow, (1 << end) - (1 << first), start..start + 4)?;
        }
        Ok(())
    }
}

pub(crate) struct Memory {
    /// The base addresses of the allocations that exist now.
    allocations: BTreeSet<u64>,
    /// By their starts, the ends of ranges that show other addresses, and the start of those.
    redirects: BTreeMap<u64, (u64, u64)>,
    /// From page numbers to positions in `pages`.
    table: BTreeMap<u64, usize>,
    /// A direct-mapped cache of `table`.
    recent: Box<[(u64, usize); RECENT_PAGES]>,
    pages: Vec<Page>,
    vacant: Vec<usize>,
}

impl Memory {
    pub fn new() -> Self {
        Self {
            allocations: BTreeSet::new(),
            redirects: BTreeMap::new(),
            table: BTreeMap::new(),
            recent: Box::new([(u64::MAX, 0); RECENT_PAGES]),
            pages: Vec::new(),
            vacant: Vec::new(),
        }
    }

    pub fn map(&mut self, base: u64) {
        self.allocations.insert(base);
    }

    pub fn unmap(&mut self, range: Range<u64>) {
        self.allocations.remove(&range.start);
        for number in self.touched(range) {
            let index = self.table.remove(&number).expect("the page was just listed");
            self.recent[recent_slot(number)].0 = u64::MAX;
            self.pages[index] = Page::default();
            self.vacant.push(index);
        }
    }

    /// Has `range` show the memory from `backing` on.
    pub fn redirect(&mut self, range: Range<u64>, backing: u64) {
        self.redirects.insert(range.start, (range.end, backing));
    }

    pub fn end_redirect(&mut self, start: u64) {
        self.redirects.remove(&start);
        self.recent.fill((u64::MAX, 0));
    }

    pub(super) fn is_mapped(&self, base: u64) -> bool {
        self.allocations.contains(&base)
    }

    /// The numbers of the pages under `range` that have backing.
    pub(super) fn touched(&self, range: Range<u64>) -> Vec<u64> {
        let numbers = range.start / PAGE_BYTES as u64..range.end.div_ceil(PAGE_BYTES as u64);
        self.table.range(numbers).map(|(&number, _)| number).collect()
    }

    #[inline(always)]
    pub(super) fn page(&mut self, address: u64) -> &mut Page {
        let number = address / PAGE_BYTES as u64;
        let (cached, index) = self.recent[recent_slot(number)];
        let index = if cached == number { index } else { self.find_page(number) };
        &mut self.pages[index]
    }

    #[cold]
    fn find_page(&mut self, number: u64) -> usize {
        let address = number * PAGE_BYTES as u64;
        let backing = match self.redirects.range(..=address).next_back() {
            Some((start, &(end, backing))) if address < end => backing + (address - start),
            _ => address,
        };
        let index = *self.table.entry(backing / PAGE_BYTES as u64).or_insert_with(|| {
            let index = self.vacant.pop().unwrap_or_else(|| {
                self.pages.push(Page::default());
                self.pages.len() - 1
            });
            self.pages[index] =
                Page { bytes: vec![POISON; PAGE_BYTES], shadows: vec![Shadow::default()] };
            index
        });
        self.recent[recent_slot(number)] = (number, index);
        index
    }
}

/// Hashed, because transforms stride by powers of two.
#[inline(always)]
fn recent_slot(number: u64) -> usize {
    (number.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - RECENT_PAGES.ilog2())) as usize
}

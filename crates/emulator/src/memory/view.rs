//! Checked access to device memory, on behalf of one operation.

use std::ops::Range;

use super::pages::{Memory, PAGE_BYTES};
use super::regions::{Reach, Region, Regions};
use crate::fault::{Checked, Fault, FaultKind};
use crate::order::{OpId, Order};

pub(crate) struct View<'a> {
    memory: &'a mut Memory,
    regions: &'a Regions,
    /// Copies reach every device, and have none.
    reach: Option<&'a Reach>,
    order: Order<'a>,
    /// The region of the last access, which has passed all checks.
    current: Region,
}

impl<'a> View<'a> {
    pub fn new(
        memory: &'a mut Memory,
        regions: &'a Regions,
        reach: Option<&'a Reach>,
        order: Order<'a>,
    ) -> Self {
        Self { memory, regions, reach, order, current: Region::default() }
    }

    /// A thread's load, aligned to its size. A narrow value lands in the low bits of a word.
    #[inline(always)]
    pub fn load(&mut self, address: u64, bytes: usize, words: &mut [u32]) -> Checked {
        self.enter(address, bytes)?;
        let page = self.memory.page(address);
        let offset = address as usize % PAGE_BYTES;
        let mask = byte_mask(offset, bytes);
        for (index, word) in words.iter_mut().enumerate() {
            let at = offset / 4 + index;
            match page.shadows()[at].read(mask, self.current.born, &self.order) {
                Ok(0) => {}
                Ok(_) => return Err(uninitialised(address + 4 * index as u64, &self.current)),
                Err(other) => return Err(race(address, other, &self.order)),
            }
            *word = u32::from_le_bytes(page.bytes.as_chunks().0[at]) >> (8 * (offset % 4));
        }
        Ok(())
    }

    /// A thread's store, aligned to its size.
    #[inline(always)]
    pub fn store(&mut self, address: u64, bytes: usize, words: &[u32]) -> Checked {
        self.enter(address, bytes)?;
        if self.current.constant {
            return Err(Fault::new(FaultKind::OutOfBounds, Some(address), "a write to a constant"));
        }
        let page = self.memory.page(address);
        let offset = address as usize % PAGE_BYTES;
        let mask = byte_mask(offset, bytes);
        for (index, word) in words.iter().enumerate() {
            let at = offset / 4 + index;
            if let Err(other) = page.shadows()[at].write(mask, self.current.born, &self.order) {
                return Err(race(address, other, &self.order));
            }
            if bytes < 4 {
                page.bytes[offset..][..bytes].copy_from_slice(&word.to_le_bytes()[..bytes]);
            } else {
                page.bytes.as_chunks_mut().0[at] = word.to_le_bytes();
            }
        }
        Ok(())
    }

    /// Reads any range, and returns the parts of it, as offsets, that are uninitialised.
    pub fn read(&mut self, address: u64, out: &mut [u8]) -> Checked<Vec<Range<usize>>> {
        self.enter(address, out.len())?;
        let born = self.current.born;
        let order = self.order;
        let mut holes: Vec<Range<usize>> = Vec::new();
        for (done, range) in pieces(address, out.len()) {
            let page = self.memory.page(address + done as u64);
            out[done..][..range.len()].copy_from_slice(&page.bytes[range.clone()]);
            page.visit(range.clone(), |shadow, mask, span| {
                let at = |position: usize| done + position.max(range.start) - range.start;
                let missing = shadow
                    .read(mask, born, &order)
                    .map_err(|other| race(address + at(span.start) as u64, other, &order))?;
                if missing != 0 {
                    for byte in span.filter(|byte| missing >> (byte % 4) & 1 != 0).map(at) {
                        match holes.last_mut() {
                            Some(hole) if hole.end == byte => hole.end += 1,
                            _ => holes.push(byte..byte + 1),
                        }
                    }
                }
                Checked::Ok(())
            })?;
        }
        Ok(holes)
    }

    /// Reads a range that must be wholly initialised.
    pub fn read_initialised(&mut self, address: u64, out: &mut [u8]) -> Checked {
        match self.read(address, out)?.first() {
            Some(hole) => Err(uninitialised(address + hole.start as u64, &self.current)),
            None => Ok(()),
        }
    }

    /// Writes any range. `fill` gets each piece and its offset in the range.
    pub fn write(
        &mut self,
        address: u64,
        bytes: usize,
        fill: impl Fn(usize, &mut [u8]),
    ) -> Checked {
        self.enter(address, bytes)?;
        let born = self.current.born;
        let order = self.order;
        for (done, range) in pieces(address, bytes) {
            let start = address + done as u64;
            let page = self.memory.page(start);
            page.visit(range.clone(), |shadow, mask, _| shadow.write(mask, born, &order))
                .map_err(|other| race(start, other, &order))?;
            fill(done, &mut page.bytes[range]);
        }
        Ok(())
    }

    pub fn write_slice(&mut self, address: u64, data: &[u8]) -> Checked {
        self.write(address, data.len(), |at, piece| {
            piece.copy_from_slice(&data[at..][..piece.len()]);
        })
    }

    /// Uninitialised bytes may be copied, and stay uninitialised.
    pub fn copy(&mut self, to: u64, from: u64, bytes: usize) -> Checked {
        let mut data = vec![0; bytes];
        let holes = self.read(from, &mut data)?;
        self.write_slice(to, &data)?;
        for hole in holes {
            let start = to + hole.start as u64;
            for (done, range) in pieces(start, hole.len()) {
                self.memory.page(start + done as u64).visit(range, |shadow, mask, _| {
                    shadow.forget(mask);
                    Checked::Ok(())
                })?;
            }
        }
        Ok(())
    }

    /// A stream-ordered free, which races with other streams as a write does.
    pub fn free(&mut self, range: Range<u64>) -> Checked {
        let order = self.order;
        for number in self.memory.touched(range.clone()) {
            let start = number * PAGE_BYTES as u64;
            let page = self.memory.page(start);
            page.visit(0..PAGE_BYTES, |shadow, mask, _| shadow.write(mask, 0, &order))
                .map_err(|other| race(start, other, &order))?;
        }
        self.memory.unmap(range);
        Ok(())
    }

    #[inline(always)]
    fn enter(&mut self, address: u64, bytes: usize) -> Checked {
        if address < self.current.start || address.saturating_add(bytes as u64) > self.current.end {
            self.current = self.admit(address, bytes)?;
        }
        Ok(())
    }

    #[inline(never)]
    fn admit(&self, address: u64, bytes: usize) -> Checked<Region> {
        let region = self.regions.find(address, bytes)?;
        if self.reach.is_some_and(|reach| !reach.includes(&region)) {
            let detail = format!("memory of device {} without peer access", region.device);
            return Err(Fault::new(FaultKind::OutOfBounds, Some(address), detail));
        }
        if !self.memory.is_mapped(region.allocation) {
            let detail = "global memory that was freed with no wait for this operation";
            return Err(Fault::new(FaultKind::StreamRace, Some(address), detail));
        }
        if !self.order.follows(region.ready) {
            return Err(race(address, region.ready, &self.order));
        }
        Ok(region)
    }
}

#[inline(always)]
fn byte_mask(offset: usize, bytes: usize) -> u8 {
    if bytes >= 4 { 0xf } else { ((1 << bytes) - 1) << (offset % 4) }
}

/// Cuts a range at page boundaries: each piece's offset in the range, and its place in its page.
fn pieces(address: u64, bytes: usize) -> impl Iterator<Item = (usize, Range<usize>)> {
    let mut done = 0;
    std::iter::from_fn(move || {
        let start = (address as usize + done) % PAGE_BYTES;
        let length = (bytes - done).min(PAGE_BYTES - start);
        done += length;
        (length > 0).then_some((done - length, start..start + length))
    })
}

#[cold]
fn race(address: u64, other: OpId, order: &Order) -> Box<Fault> {
    let name = &order.history[other as usize].name;
    let detail = format!("global memory that {name} uses on another stream, with no wait between");
    Fault::new(FaultKind::StreamRace, Some(address), detail)
}

#[cold]
fn uninitialised(address: u64, region: &Region) -> Box<Fault> {
    let offset = address - region.start;
    let bytes = region.end - region.start;
    let detail = format!("global memory at offset {offset} of a block of {bytes} bytes");
    Fault::new(FaultKind::Uninitialised, Some(address), detail)
}

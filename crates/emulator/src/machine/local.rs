//! A warp's local memory, interleaved so that the same word of every lane is one row.

use std::ops::Range;

use super::row::{POISON, Row};
use crate::fault::{Checked, Fault, FaultKind};

pub(super) struct Local {
    pub rows: Vec<Row>,
    /// For each byte, the lanes that have written it.
    written: Vec<u32>,
}

impl Local {
    pub fn new(bytes: u32) -> Self {
        let rows = vec![Row::splat(POISON); bytes.div_ceil(4) as usize];
        Self { rows, written: vec![0; bytes as usize] }
    }

    pub fn clear(&mut self) {
        self.written.fill(0);
    }

    /// Checks that `lanes` may read a range, and returns its first row. With no lanes it checks
    /// only the bounds. One written byte is enough, as nvcc copies structures with their padding.
    pub fn check_read(&self, address: u64, bytes: usize, lanes: u32) -> Checked<usize> {
        let range = self.range(address, bytes)?;
        if self.written[range.clone()].iter().fold(lanes, |rest, written| rest & !written) != 0 {
            return Err(Fault::new(FaultKind::Uninitialised, Some(address), "local memory"));
        }
        Ok(range.start / 4)
    }

    /// Records that `lanes` write a range, and returns its first row.
    pub fn mark_written(&mut self, address: u64, bytes: usize, lanes: u32) -> Checked<usize> {
        let range = self.range(address, bytes)?;
        self.written[range.clone()].iter_mut().for_each(|written| *written |= lanes);
        Ok(range.start / 4)
    }

    fn range(&self, address: u64, bytes: usize) -> Checked<Range<usize>> {
        if address.saturating_add(bytes as u64) > self.written.len() as u64 {
            let detail = format!("local memory, of which there are {} bytes", self.written.len());
            return Err(Fault::new(FaultKind::OutOfBounds, Some(address), detail));
        }
        Ok(address as usize..address as usize + bytes)
    }
}

//! What is remembered about each word of device memory.

use crate::order::{OpId, Order};

/// Masks have a bit for each byte of the word.
#[derive(Clone, Copy, Default)]
pub(super) struct Shadow {
    writer: OpId,
    /// The latest reader, and an earlier one that was not ordered before it.
    readers: [OpId; 2],
    written: u8,
    read: [u8; 2],
    initialised: u8,
}

impl Shadow {
    /// Records a read from a block handed out when `born` was the next operation. Returns which of
    /// the bytes hold nothing that the block's owner wrote, or else the operation that races.
    #[inline(always)]
    pub fn read(&mut self, bytes: u8, born: OpId, order: &Order) -> Result<u8, OpId> {
        if self.written & bytes != 0 && !order.follows(self.writer) {
            return Err(self.writer);
        }
        if self.readers[0] != order.id {
            if !order.follows(self.readers[0]) {
                (self.readers[1], self.read[1]) = (self.readers[0], self.read[0]);
            }
            (self.readers[0], self.read[0]) = (order.id, 0);
        }
        self.read[0] |= bytes;
        Ok(if self.writer < born { bytes } else { bytes & !self.initialised })
    }

    /// Records a write, or returns the operation that races with it.
    #[inline(always)]
    pub fn write(&mut self, bytes: u8, born: OpId, order: &Order) -> Result<(), OpId> {
        let conflicts = |other: OpId, touched: u8| touched & bytes != 0 && !order.follows(other);
        if conflicts(self.writer, self.written) {
            return Err(self.writer);
        }
        for index in [0, 1] {
            if conflicts(self.readers[index], self.read[index]) {
                return Err(self.readers[index]);
            }
        }
        if self.writer < born {
            self.initialised = 0;
        }
        if self.writer != order.id {
            self.writer = order.id;
            self.written = 0;
        }
        self.written |= bytes;
        self.initialised |= bytes;
        Ok(())
    }

    pub fn forget(&mut self, bytes: u8) {
        self.initialised &= !bytes;
    }
}

//! A warp's loads and stores: from rows of addresses to the memory of each state space.

use super::Block;
use super::row::{LANES, Row, each_lane, first_lane, join, split};
use super::warp::{LaneResult, Warp};
use crate::fault::{Checked, Fault, FaultKind};
use crate::ptx::ir::{Access, MAX_OPERANDS, Scalar, Space};

type OperandSlots = [u16; MAX_OPERANDS];

/// Calls a method with the number of words in an access as its constant parameter.
macro_rules! by_words {
    ($access:expr, $this:ident.$method:ident($($argument:expr),*)) => {
        match $access.bytes {
            ..=4 => $this.$method::<1>($($argument),*),
            8 => $this.$method::<2>($($argument),*),
            16 => $this.$method::<4>($($argument),*),
            _ => $this.$method::<8>($($argument),*),
        }
    };
}

/// Runs a block for each lane and the place that it accesses, in a loop compiled apart for each of
/// the busiest state spaces.
macro_rules! each_place {
    ($space:expr, $addresses:ident, $lanes:ident, |$lane:ident, $place:ident| $body:block) => {
        match $space {
            Space::Shared => each_place!(@ Space::Shared, $addresses, $lanes, $lane, $place, $body),
            Space::Global => each_place!(@ Space::Global, $addresses, $lanes, $lane, $place, $body),
            other => each_place!(@ other, $addresses, $lanes, $lane, $place, $body),
        }
    };
    (@ $space:expr, $addresses:ident, $lanes:ident, $lane:ident, $place:ident, $body:block) => {
        for $lane in each_lane($lanes) {
            let $place = locate($space, $addresses[$lane]);
            $body
        }
    };
}

impl Warp {
    pub(super) fn load(
        &mut self,
        block: &mut Block,
        access: Access,
        operands: &OperandSlots,
        lanes: u32,
    ) -> LaneResult {
        self.polls = self.polls.saturating_add(access.strong.into());
        by_words!(access, self.load_words(block, access, operands, lanes))
    }

    pub(super) fn store(
        &mut self,
        block: &mut Block,
        access: Access,
        operands: &OperandSlots,
        lanes: u32,
    ) -> LaneResult {
        by_words!(access, self.store_words(block, access, operands, lanes))
    }

    fn load_words<const N: usize>(
        &mut self,
        block: &mut Block,
        access: Access,
        operands: &OperandSlots,
        lanes: u32,
    ) -> LaneResult {
        let base = &operands[N..];
        let first = first_lane(lanes);
        let blame = |fault| (fault, first);
        let mut results = [Row::splat(0); N];
        match self.common_place(access, base, lanes).map_err(blame)? {
            Some((space @ (Space::Local | Space::Argument), address)) if access.bytes >= 4 => {
                let checked = if space == Space::Local { lanes } else { 0 };
                let row = self.local.check_read(address, 4 * N, checked).map_err(blame)?;
                results.copy_from_slice(&self.local.rows[row..][..N]);
            }
            Some(place @ (Space::Global | Space::Parameter, _)) => {
                results = self.read(block, access, place, first).map_err(blame)?.map(Row::splat);
            }
            _ => {
                let addresses = self.addresses(access, base, lanes)?;
                each_place!(access.space, addresses, lanes, |lane, place| {
                    let words: [u32; N] =
                        self.read(block, access, place, lane).map_err(|fault| (fault, lane))?;
                    for index in 0..N {
                        results[index].0[lane] = words[index];
                    }
                });
            }
        }
        for (result, &row) in results.iter().zip(operands) {
            if lanes == self.alive {
                self.rows[usize::from(row)] = *result;
            } else {
                self.rows[usize::from(row)].blend(result, lanes);
            }
        }
        Ok(())
    }

    fn store_words<const N: usize>(
        &mut self,
        block: &mut Block,
        access: Access,
        operands: &OperandSlots,
        lanes: u32,
    ) -> LaneResult {
        let blame = |fault| (fault, first_lane(lanes));
        let place = self.common_place(access, operands, lanes).map_err(blame)?;
        if let (Some((Space::Local | Space::Argument, address)), 4..) = (place, access.bytes) {
            let first = self.local.mark_written(address, 4 * N, lanes).map_err(blame)?;
            for (target, &row) in self.local.rows[first..][..N].iter_mut().zip(&operands[2..]) {
                target.blend(&self.rows[usize::from(row)], lanes);
            }
            return Ok(());
        }
        let addresses = self.addresses(access, operands, lanes)?;
        let values: [Row; N] =
            std::array::from_fn(|index| self.rows[usize::from(operands[2 + index])]);
        each_place!(access.space, addresses, lanes, |lane, place| {
            let words: [u32; N] = std::array::from_fn(|index| values[index].0[lane]);
            self.write(block, access, place, lane, words).map_err(|fault| (fault, lane))?;
        });
        Ok(())
    }

    pub(super) fn atomic(
        &mut self,
        block: &mut Block,
        access: Access,
        function: Scalar,
        operands: &OperandSlots,
        lanes: u32,
    ) -> LaneResult {
        self.polls = self.polls.saturating_add(1);
        for lane in each_lane(lanes) {
            let blame = |fault| (fault, lane);
            let place = self.place(access, &operands[2..], lane).map_err(blame)?;
            let b = self.long(&operands[4..], lane);
            let c = self.long(&operands[6..], lane);
            let old = if access.bytes == 8 {
                let [low, high] = self.read(block, access, place, lane).map_err(blame)?;
                let new = split(function(join(low, high), b, c));
                self.write(block, access, place, lane, new).map_err(blame)?;
                [low, high]
            } else {
                let [word] = self.read(block, access, place, lane).map_err(blame)?;
                let old = merge(0, word, 0, access.bytes.into());
                let new = [function(old.into(), b, c) as u32];
                self.write(block, access, place, lane, new).map_err(blame)?;
                [old, 0]
            };
            for (word, &row) in old.into_iter().zip(operands) {
                self.rows[usize::from(row)].0[lane] = word;
            }
        }
        Ok(())
    }

    pub(super) fn copy_async(
        &mut self,
        block: &mut Block,
        access: Access,
        operands: &OperandSlots,
        lanes: u32,
    ) -> LaneResult {
        let size = usize::from(access.bytes);
        for lane in each_lane(lanes) {
            let blame = |fault| (fault, lane);
            let to = self.word(operands[0], lane);
            check_alignment(to.into(), access.bytes).map_err(blame)?;
            let mut bytes = [0; 32];
            let wanted = size.min(self.word(operands[3], lane) as usize);
            if wanted > 0 {
                let (_, from) = self.place(access, &operands[1..], lane).map_err(blame)?;
                block.global.read_initialised(from, &mut bytes[..wanted]).map_err(blame)?;
            }
            let words: [u32; 8] =
                std::array::from_fn(|i| u32::from_le_bytes(bytes.as_chunks().0[i]));
            let thread = self.index * LANES + lane;
            let pending = &mut self.copies[lane];
            block.shared.start_copy(thread, pending, to, &words[..size / 4]).map_err(blame)?;
        }
        Ok(())
    }

    #[inline(always)]
    fn word(&self, row: u16, lane: usize) -> u32 {
        self.rows[usize::from(row)].0[lane]
    }

    #[inline(always)]
    fn long(&self, rows: &[u16], lane: usize) -> u64 {
        join(self.word(rows[0], lane), self.word(rows[1], lane))
    }

    /// The state space and the address in it that a lane accesses.
    #[inline(always)]
    fn place(&self, access: Access, base: &[u16], lane: usize) -> Checked<(Space, u64)> {
        let address = self.long(base, lane).wrapping_add_signed(access.offset.into());
        check_alignment(address, access.bytes)?;
        Ok(locate(access.space, address))
    }

    /// Every lane's address, with those of `lanes` checked for alignment.
    #[inline(always)]
    fn addresses(&self, access: Access, base: &[u16], lanes: u32) -> LaneResult<[u64; LANES]> {
        let [low, high] = [0, 1].map(|word| &self.rows[usize::from(base[word])].0);
        let mut addresses = [0; LANES];
        let mut bits = 0;
        for lane in 0..LANES {
            addresses[lane] = join(low[lane], high[lane]).wrapping_add_signed(access.offset.into());
            bits |= addresses[lane];
        }
        if bits & u64::from(access.bytes - 1) != 0 {
            for lane in each_lane(lanes) {
                check_alignment(addresses[lane], access.bytes).map_err(|fault| (fault, lane))?;
            }
        }
        Ok(addresses)
    }

    /// The place that all of `lanes` access, if they agree and it saves work to know.
    #[inline(always)]
    fn common_place(
        &self,
        access: Access,
        base: &[u16],
        lanes: u32,
    ) -> Checked<Option<(Space, u64)>> {
        let first = first_lane(lanes);
        let uniform =
            |&row: &u16| self.rows[usize::from(row)].is_uniform(self.word(row, first), lanes);
        let agree = access.space != Space::Shared && base[..2].iter().all(uniform);
        agree.then(|| self.place(access, base, first)).transpose()
    }

    #[inline(always)]
    fn read<const N: usize>(
        &self,
        block: &mut Block,
        access: Access,
        (space, address): (Space, u64),
        lane: usize,
    ) -> Checked<[u32; N]> {
        let bytes = size::<N>(access);
        let mut words = [0; N];
        match space {
            Space::Global | Space::Generic => block.global.load(address, bytes, &mut words)?,
            Space::Shared => {
                let by = block.shared.accessor(self.index * LANES + lane, access.strong);
                block.shared.load(by, address as u32, bytes, &mut words)?;
            }
            Space::Local | Space::Argument => {
                let checked = u32::from(space == Space::Local) << lane;
                let first = self.local.check_read(address, bytes, checked)?;
                for (word, row) in words.iter_mut().zip(&self.local.rows[first..]) {
                    *word = row.0[lane] >> (8 * (address % 4));
                }
            }
            Space::Parameter => {
                let rest = block.launch.parameters.get(address as usize..);
                let source = rest.and_then(|rest| rest.get(..bytes)).ok_or_else(|| {
                    Fault::new(FaultKind::OutOfBounds, Some(address), "the kernel's parameters")
                })?;
                for (word, chunk) in words.iter_mut().zip(source.chunks(4)) {
                    *word = chunk.iter().rfold(0, |word, &byte| word << 8 | u32::from(byte));
                }
            }
        }
        Ok(words)
    }

    #[inline(always)]
    fn write<const N: usize>(
        &mut self,
        block: &mut Block,
        access: Access,
        (space, address): (Space, u64),
        lane: usize,
        words: [u32; N],
    ) -> Checked {
        let bytes = size::<N>(access);
        match space {
            Space::Global | Space::Generic => block.global.store(address, bytes, &words),
            Space::Shared => {
                let by = block.shared.accessor(self.index * LANES + lane, access.strong);
                block.shared.store(by, address as u32, bytes, &words)
            }
            Space::Local | Space::Argument => {
                let first = self.local.mark_written(address, bytes, 1 << lane)?;
                for (word, row) in words.into_iter().zip(&mut self.local.rows[first..]) {
                    row.0[lane] = merge(row.0[lane], word, address, bytes);
                }
                Ok(())
            }
            Space::Parameter => {
                let detail = "a write to the kernel's parameters";
                Err(Fault::new(FaultKind::OutOfBounds, Some(address), detail))
            }
        }
    }
}

/// Resolves a generic address to a state space and an address in it.
#[inline(always)]
fn locate(space: Space, address: u64) -> (Space, u64) {
    if space != Space::Generic {
        return (space, address);
    }
    let [low, high] = split(address);
    let windows = [Space::Shared, Space::Local, Space::Parameter];
    match windows.into_iter().find(|space| space.window() == high) {
        Some(space) => (space, low.into()),
        None => (Space::Global, address),
    }
}

/// The size of an access of `N` words, which is a constant unless it may be narrow.
#[inline(always)]
fn size<const N: usize>(access: Access) -> usize {
    if N == 1 { access.bytes.into() } else { 4 * N }
}

/// A word after a store to it of `bytes` bytes of `value` at `address`.
#[inline(always)]
pub(super) fn merge(word: u32, value: u32, address: u64, bytes: usize) -> u32 {
    if bytes >= 4 {
        return value;
    }
    let mask = (1 << (8 * bytes)) - 1;
    let shift = 8 * (address % 4);
    word & !(mask << shift) | (value & mask) << shift
}

#[inline(always)]
fn check_alignment(address: u64, bytes: u8) -> Checked {
    #[cold]
    fn misaligned(address: u64, bytes: u8) -> Box<Fault> {
        Fault::new(FaultKind::Misaligned, Some(address), format!("an access of {bytes} bytes"))
    }
    if address & u64::from(bytes - 1) == 0 { Ok(()) } else { Err(misaligned(address, bytes)) }
}

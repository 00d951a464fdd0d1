//! What `provium-sp1` tells a backend about SP1's Global chip, and what it gets back. The kernels in
//! `kernels/cuda/sp1` read these layouts.

use crate::{Element, KoalaBear, SepticPoint};

/// The columns of a trace.
pub const WIDTH: usize = 241;

/// One side of an interaction between shards.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct Interaction {
    pub message: [u32; 8],
    pub is_receive: u8,
    pub kind: u8,
    padding: [u8; 2],
}

/// The coefficients of x and then y, or zeros for the point at infinity.
#[inline]
pub fn point_cells(point: SepticPoint) -> [KoalaBear; 14] {
    let (x, y) = point.coordinates().unwrap_or_default();
    std::array::from_fn(|i| if i < 7 { x.0[i] } else { y.0[i - 7] })
}

/// The round constants of the chip's Poseidon2.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct RoundConstants {
    /// Those of the four first and the four last rounds.
    pub full: [[KoalaBear; 16]; 8],
    /// Those of the rounds between.
    pub partial: [KoalaBear; 20],
}

/// The first column of each group.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Columns {
    /// The 8 words of the message.
    pub message: u32,
    /// The kind.
    pub kind: u32,
    /// The low 16 and the next 8 bits of the first word.
    pub limbs: u32,
    /// The 14 coefficients of the event's point.
    pub point: u32,
    /// The permutation's input, and the states before full rounds 1 to 7: 8 times 16.
    pub full_rounds: u32,
    /// The 16 elements before the partial rounds.
    pub partial_input: u32,
    /// Element 0 after each of the first 19 partial rounds.
    pub partial_rounds: u32,
    /// The permutation's 16 outputs.
    pub output: u32,
    /// The first offset that gives a point.
    pub offset: u32,
    /// The 4 bytes that show the sign of y.
    pub range_bytes: u32,
    /// 1 for an event, and 0 for padding.
    pub is_real: u32,
    /// 1 for a receive.
    pub is_receive: u32,
    /// 1 for a send.
    pub is_send: u32,
    /// The event's index.
    pub index: u32,
    /// The 14 coefficients of the running sum without the event.
    pub sum_before: u32,
    /// The 14 coefficients of the running sum with it.
    pub sum_after: u32,
}

impl Columns {
    /// Whether each column of a trace is in exactly one group.
    pub(super) fn fill_the_trace(&self) -> bool {
        let mut groups = [
            (self.message, 8),
            (self.kind, 1),
            (self.limbs, 2),
            (self.point, 14),
            (self.full_rounds, 8 * 16),
            (self.partial_input, 16),
            (self.partial_rounds, 19),
            (self.output, 16),
            (self.offset, 1),
            (self.range_bytes, 4),
            (self.is_real, 1),
            (self.is_receive, 1),
            (self.is_send, 1),
            (self.index, 1),
            (self.sum_before, 14),
            (self.sum_after, 14),
        ];
        groups.sort_unstable();
        let end =
            groups.iter().try_fold(0, |end, &(first, len)| (first == end).then_some(end + len));
        end == Some(WIDTH as u32)
    }
}

/// The constants of one version of the chip.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Chip {
    /// The hash's constants.
    pub constants: RoundConstants,
    /// Where each value goes.
    pub columns: Columns,
    /// Where the running sum starts.
    pub start: SepticPoint,
    /// The point of a padding row.
    pub padding_point: SepticPoint,
    /// The sum of those two.
    pub padding_sum: SepticPoint,
    /// Offsets below this, which is at most 256, are tried.
    pub offset_limit: u32,
    /// Kinds below this are accepted.
    pub kind_limit: u32,
}

/// The index of the first event with some fault, or none. Zero bytes are none.
#[derive(Clone, Copy, Debug, Default)]
#[repr(transparent)]
pub struct FirstFault(u32);

impl FirstFault {
    /// `index` must be below 2^32 − 1.
    pub fn new(index: Option<usize>) -> Self {
        Self(index.map_or(0, |index| !(index as u32)))
    }

    /// The event's index.
    pub fn index(self) -> Option<usize> {
        (self.0 != 0).then_some(!self.0 as usize)
    }
}

/// All that goes back to the host.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Summary {
    /// The last running sum.
    pub digest: SepticPoint,
    /// An event outside the accepted range.
    pub out_of_range: FirstFault,
    /// An event for which every offset failed.
    pub not_lifted: FirstFault,
    /// An event that takes the running sum to infinity.
    pub at_infinity: FirstFault,
    /// The counter from which a device's threads take events.
    pub taken: u32,
}

const _: () = assert!(size_of::<Summary>() == size_of::<SepticPoint>() + 16);

// SAFETY: a point and four words, without padding, as asserted above.
unsafe impl Element for Summary {}

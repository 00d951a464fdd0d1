//! The columns, fixed points and limits of the Global chip in SP1 6.2.1 to 6.10.0.

use std::sync::LazyLock;

use provium::__private::global_trace::{Chip, Columns, RoundConstants};
use provium::{KoalaBear, Septic, SepticPoint};

use crate::round_constants::{FULL, PARTIAL};

/// Kinds below this can be proved.
pub(crate) const KIND_LIMIT: u8 = 64;

const COLUMNS: Columns = Columns {
    message: 0,
    kind: 8,
    limbs: 9,
    point: 11,
    full_rounds: 25,
    partial_input: 153,
    partial_rounds: 169,
    output: 188,
    offset: 204,
    range_bytes: 205,
    is_real: 209,
    is_receive: 210,
    is_send: 211,
    index: 212,
    sum_before: 213,
    sum_after: 227,
};

/// SP1's "zero digest".
const START: [u32; 14] = [
    21053971, 90322736, 156256384, 23627556, 34171264, 126183783, 25645942, 2020310104, 1513506566,
    1843922297, 2003644209, 805967281, 1882435203, 1623804682,
];

/// SP1's "dummy point".
const PADDING_POINT: [u32; 14] = [
    57770625, 136856976, 72496438, 2651249, 55731748, 158816036, 118044313, 1250555984, 1592495468,
    656721246, 420301347, 2125819749, 819876460, 17687681,
];

pub(crate) static CHIP: LazyLock<Chip> = LazyLock::new(|| {
    let [start, padding_point] =
        [START, PADDING_POINT].map(|words| point(words).expect("SP1's points are on the curve"));
    Chip {
        constants: RoundConstants {
            full: FULL.map(|round| round.map(KoalaBear::new)),
            partial: PARTIAL.map(KoalaBear::new),
        },
        columns: COLUMNS,
        start,
        padding_point,
        padding_sum: start + padding_point,
        offset_limit: 256,
        kind_limit: KIND_LIMIT.into(),
    }
});

/// The rows of the trace of `events` events.
pub(crate) fn height(events: usize) -> usize {
    events.next_multiple_of(32).max(16)
}

/// The point with the coefficients of x and then y, if it is on the curve.
pub(crate) fn point(words: [u32; 14]) -> Option<SepticPoint> {
    let half = |first: usize| Septic(std::array::from_fn(|i| KoalaBear::new(words[first + i])));
    SepticPoint::new(half(0), half(7))
}

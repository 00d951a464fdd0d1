//! Shuffles, votes, matches and reductions among the lanes of a warp.

use super::row::{LANES, POISON, Row, each_lane, truth};
use crate::ptx::ir::{Collective, Shuffle};

/// Returns the two results of `operation` for `lanes`, from the member masks and three operands.
pub(super) fn exchange(operation: Collective, sources: [&Row; 4], lanes: u32) -> [Row; 2] {
    let [masks, a, b, c] = sources.map(|row| &row.0);
    let votes = sources[1].mask();
    let mut results = [Row::splat(0); 2];
    for lane in each_lane(lanes) {
        let members = masks[lane] & lanes;
        (results[0].0[lane], results[1].0[lane]) = match operation {
            Collective::Sync => (0, 0),
            Collective::Shuffle(mode) => {
                let source = shuffle_source(mode, lane, b[lane], c[lane]);
                let from = source.unwrap_or(lane);
                (if members >> from & 1 == 0 { POISON } else { a[from] }, truth(source.is_some()))
            }
            Collective::Ballot => (votes & members, members),
            Collective::MatchAny => {
                let same = each_lane(members).filter(|&i| (a[i], b[i]) == (a[lane], b[lane]));
                (same.fold(0, |set, other| set | 1 << other), members)
            }
            Collective::Reduce(combine) => {
                let values = each_lane(members).map(|other| u64::from(a[other]));
                (values.reduce(|x, y| combine(x, y, 0)).unwrap_or(0) as u32, members)
            }
        };
    }
    results
}

/// The lane to read from, if it lies within the segment and the clamp that `shape` encodes.
fn shuffle_source(mode: Shuffle, lane: usize, operand: u32, shape: u32) -> Option<usize> {
    let [operand, clamp, segment] =
        [operand, shape, shape >> 8].map(|field| field as usize % LANES);
    let bound = lane & segment | clamp & !segment;
    let source = match mode {
        Shuffle::Up => return lane.checked_sub(operand).filter(|&source| source >= bound),
        Shuffle::Down => lane + operand,
        Shuffle::Butterfly => lane ^ operand,
        Shuffle::Index => lane & segment | operand & !segment,
    };
    (source <= bound).then_some(source)
}

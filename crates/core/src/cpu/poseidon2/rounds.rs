//! The Poseidon2 permutation of a state in each lane.

use crate::cpu::lanes::{Features, Packed, pairwise, unrolled};
use crate::{Poseidon2, Poseidon2Field};

/// The elements of the widest permutation.
pub(super) const MAX_STATE: usize = 24;

/// A permutation's round constants, negated: lanes are quicker to take the S-box of a difference.
pub(super) struct Rounds<F> {
    pub width: usize,
    full: Vec<F>,
    partial: Vec<F>,
}

impl<F: Poseidon2Field> Rounds<F> {
    pub fn new(permutation: &Poseidon2<F>) -> Self {
        let negated = |constants: &[F]| constants.iter().map(|&constant| -constant).collect();
        Self {
            width: permutation.width(),
            full: negated(permutation.full_constants()),
            partial: negated(permutation.partial_constants()),
        }
    }

    /// Permutes the start of `state`. Only the field's own widths are compiled.
    #[inline(always)]
    pub fn permute<L: Packed<Field = F>>(&self, lanes: L, state: &mut [L::Vector; MAX_STATE]) {
        if const { !F::IS_MONTY31 } {
            if self.width == 8 {
                self.permute_width::<L, 8>(lanes, state);
            } else {
                self.permute_width::<L, 12>(lanes, state);
            }
        } else if self.width == 16 {
            self.permute_width::<L, 16>(lanes, state);
        } else {
            self.permute_width::<L, 24>(lanes, state);
        }
    }

    #[inline(never)]
    fn permute_width<L: Packed<Field = F>, const W: usize>(
        &self,
        lanes: L,
        vectors: &mut [L::Vector; MAX_STATE],
    ) {
        let vectors = vectors.first_chunk_mut::<W>().expect("no permutation is wider");
        let (full, _) = self.full.as_chunks::<W>();
        lanes.features().enter(
            #[inline(always)]
            || {
                let mut state = *vectors;
                // Each layer stands here once, which keeps the code within the instruction cache.
                for round in 0.. {
                    external_layer(lanes, &mut state);
                    let Some(constants) = full.get(round) else { break };
                    if round == full.len() / 2 {
                        partial_rounds(lanes, &mut state, &self.partial);
                    }
                    s_boxes(lanes, &mut state, constants);
                }
                *vectors = state;
            },
        );
    }
}

#[inline(always)]
fn s_boxes<L: Packed, const W: usize>(
    lanes: L,
    state: &mut [L::Vector; W],
    constants: &[L::Field; W],
) {
    let (groups, _) = state.as_chunks_mut::<4>();
    unrolled!(GROUP < W / 4 => {
        let mut negated = groups[GROUP];
        for (vector, &constant) in negated.iter_mut().zip(&constants[4 * GROUP..]) {
            *vector = lanes.splat(constant);
        }
        groups[GROUP] = lanes.s_boxes(groups[GROUP], negated);
    });
}

/// Multiplies each four elements by the MDS matrix, then adds all the results to each.
#[inline(always)]
fn external_layer<L: Packed, const W: usize>(lanes: L, state: &mut [L::Vector; W]) {
    let (groups, _) = state.as_chunks_mut::<4>();
    let mut totals = [lanes.zero(); 4];
    unrolled!(GROUP < W / 4 => {
        groups[GROUP] = mds(lanes, groups[GROUP]);
        totals = if GROUP == 0 { groups[0] } else { add_groups(lanes, totals, groups[GROUP]) };
    });
    unrolled!(GROUP < W / 4 => {
        groups[GROUP] = add_groups(lanes, groups[GROUP], totals);
    });
}

#[inline(always)]
fn add_groups<L: Packed>(lanes: L, a: [L::Vector; 4], b: [L::Vector; 4]) -> [L::Vector; 4] {
    pairwise!(a, b => lanes.sum(a, b))
}

/// The product with circ(2, 3, 1, 1).
#[inline(always)]
fn mds<L: Packed>(lanes: L, [a, b, c, d]: [L::Vector; 4]) -> [L::Vector; 4] {
    let ab = lanes.sum(a, b);
    let cd = lanes.sum(c, d);
    let all = lanes.sum(ab, cd);
    let all_and_b = lanes.sum(all, b);
    let all_and_d = lanes.sum(all, d);
    [
        lanes.sum(all_and_b, ab),
        lanes.sum(all_and_b, lanes.sum(c, c)),
        lanes.sum(all_and_d, cd),
        lanes.sum(all_and_d, lanes.sum(a, a)),
    ]
}

/// The S-box of the first element, then the internal layer, for each of `constants`.
///
/// The diagonal starts with −2, so the first element becomes the sum of the others less itself. It is kept
/// as those two terms, and so no subtraction stands between one S-box and the next.
#[inline(always)]
fn partial_rounds<L: Packed, const W: usize>(
    lanes: L,
    state: &mut [L::Vector; W],
    constants: &[L::Field],
) {
    let mut others = state[0];
    let mut first = lanes.zero();
    for &constant in constants {
        let shifted = lanes.difference(others, lanes.splat(constant));
        others = sum_after_first(lanes, state);
        [first] = lanes.s_boxes([shifted], [first]);
        let all = lanes.sum(others, first);
        unrolled!(I < W - 1 => {
            let factor = const { diagonal::<L::Field>(W, I + 1) };
            state[I + 1] = add_multiple(lanes, all, state[I + 1], factor);
        });
    }
    state[0] = lanes.difference(others, first);
}

/// Adds in a balanced tree: each sum of two terms joins the end of their queue.
#[inline(always)]
fn sum_after_first<L: Packed, const W: usize>(lanes: L, state: &[L::Vector; W]) -> L::Vector {
    let mut queue = [*state; 2];
    let queue = queue.as_flattened_mut();
    unrolled!(I < W - 2 => {
        queue[W + I] = lanes.sum(queue[2 * I + 1], queue[2 * I + 2]);
    });
    queue[2 * W - 3]
}

/// Entry `index` of the internal layer's diagonal at `width`, or 1 if there is no such entry.
const fn diagonal<F: Poseidon2Field>(width: usize, index: usize) -> (i64, u64) {
    let mut diagonals = F::INTERNAL_DIAGONALS;
    while let [diagonal, rest @ ..] = diagonals {
        if diagonal.len() == width && index < width {
            let (numerator, denominator) = diagonal[index];
            assert!(matches!(diagonal[0], (-2, 1)));
            assert!(matches!(numerator.abs(), 1..=4) && denominator.is_power_of_two());
            return diagonal[index];
        }
        diagonals = rest;
    }
    (1, 1)
}

/// `sum` + `x` · `numerator` / `denominator`, for an entry of a [`diagonal`].
#[inline(always)]
fn add_multiple<L: Packed>(
    lanes: L,
    sum: L::Vector,
    x: L::Vector,
    (numerator, denominator): (i64, u64),
) -> L::Vector {
    let x = if denominator == 1 { x } else { lanes.divide_by_power_of_two(x, denominator.ilog2()) };
    let twice = lanes.sum(x, x);
    let multiple = match numerator.abs() {
        1 => x,
        2 => twice,
        3 => lanes.sum(twice, x),
        _ => lanes.sum(twice, twice),
    };
    if numerator < 0 { lanes.difference(sum, multiple) } else { lanes.sum(sum, multiple) }
}

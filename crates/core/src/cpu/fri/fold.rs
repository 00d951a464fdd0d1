//! FRI's folding: f(x) and f(−x) give (f(x) + f(−x)) / 2 + beta · (f(x) − f(−x)) / 2x.

use super::planes::{MAX_DEGREE, Modulus};
use super::points::{BLOCK, Points};
use crate::__private::StarkField;
use crate::cpu::Simd;
use crate::cpu::lanes::{Kernel, Packable, Packed, Strided, write_rows};
use crate::cpu::tasks::for_each_chunk;

/// The operands of a [`Fold`](crate::__private::fri::Fold), as their coefficients.
pub(super) struct Folding<'a, F> {
    pub modulus: Modulus<F>,
    pub input: &'a [F],
    pub beta: &'a [F],
    /// A codeword and its factor.
    pub addend: Option<[&'a [F]; 2]>,
}

pub(super) fn run<F: Packable>(simd: Simd, folding: &Folding<'_, F>, output: &mut [F]) {
    let degree = folding.modulus.degree();
    let bits = (output.len() / degree).ilog2();
    let root = F::root_of_unity(bits + 1).expect("the job has checked the length");
    let half = F::from(F::order().div_ceil(2));
    let reciprocals = &Points::new(half, root.power((2 << bits) - 1), bits);
    for_each_chunk(output, BLOCK * degree, &|block, output| {
        F::run_kernel(simd, Block { folding, reciprocals, block, output });
    });
}

struct Block<'a, F> {
    folding: &'a Folding<'a, F>,
    /// 1 / 2x for each output.
    reciprocals: &'a Points<F>,
    block: usize,
    output: &'a mut [F],
}

impl<F: StarkField> Kernel<F> for Block<'_, F> {
    #[inline(always)]
    fn run<L: Packed<Field = F>>(self, lanes: L) {
        let Self { folding, reciprocals, block, output } = self;
        let Folding { modulus, input, beta, addend } = folding;
        let degree = modulus.degree();
        let first = lanes.splat(reciprocals.first_of(block));
        let beta = modulus.constant_multiplier(lanes, beta);
        let factor = modulus.constant_multiplier(lanes, addend.map_or(&[], |[_, factor]| factor));
        let pairs = Strided::row_major(input, 2 * degree);
        let mut pair = [lanes.zero(); 2 * MAX_DEGREE];
        let [mut folded, mut other] = [[lanes.zero(); MAX_DEGREE]; 2];
        for (index, rows) in output.chunks_mut(L::WIDTH * degree).enumerate() {
            let row = block * BLOCK + index * L::WIDTH;
            let reciprocal = lanes.product(first, lanes.load(&reciprocals.pattern[row % BLOCK..]));
            pairs.at(row, 0).read(lanes, &mut pair[..2 * degree]);
            for k in 0..degree {
                folded[k] = lanes.divide_by_power_of_two(lanes.sum(pair[k], pair[degree + k]), 1);
                other[k] = lanes.product(lanes.difference(pair[k], pair[degree + k]), reciprocal);
            }
            modulus.add_product(lanes, &mut folded, &other, &beta);
            if let Some([codeword, _]) = addend {
                modulus.read(lanes, codeword, row, &mut other);
                modulus.add_product(lanes, &mut folded, &other, &factor);
            }
            write_rows(lanes, &folded[..degree], rows);
        }
    }
}

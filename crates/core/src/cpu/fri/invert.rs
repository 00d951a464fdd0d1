//! 1 / (z − x) on a coset, with no product in the extension field.
//!
//! Let q(X) be the product of z′ − X over the other conjugates z′ of z. Then the norm
//! n(X) = (z − X) · q(X) has its coefficients in the base field, and 1 / (z − x) is q(x) / n(x). The
//! norms are inverted together, by Montgomery's trick.

use super::planes::MAX_DEGREE;
use super::points::{BLOCK, Points};
use crate::__private::{ExtensionField, StarkField};
use crate::cpu::Simd;
use crate::cpu::inversion::invert_all;
use crate::cpu::lanes::{Kernel, MAX_WIDTH, Packable, Packed, write_rows};
use crate::cpu::tasks::for_each_chunk;

pub(super) struct Inversion<F> {
    degree: usize,
    /// The coefficients of q, lowest first, and each as those of an element.
    cofactor: Vec<F>,
    /// The coefficients of n, lowest first.
    norm: Vec<F>,
}

impl<F: StarkField> Inversion<F> {
    pub fn new<E: ExtensionField<Base = F>>(point: E) -> Self {
        let times_difference = |polynomial: &[E], z: E| -> Vec<E> {
            let at = |i: usize| polynomial.get(i).copied().unwrap_or_default();
            (0..=polynomial.len()).map(|i| z * at(i) - at(i.wrapping_sub(1))).collect()
        };
        let mut conjugate = point;
        let mut cofactor = vec![E::one()];
        for _ in 1..E::DEGREE {
            conjugate = conjugate.frobenius();
            cofactor = times_difference(&cofactor, conjugate);
        }
        let norm = times_difference(&cofactor, point).iter().map(|c| c.coefficients()[0]).collect();
        Self { degree: E::DEGREE, cofactor: E::flatten(&cofactor).to_vec(), norm }
    }
}

pub(super) fn run<F: Packable>(simd: Simd, inversion: &Inversion<F>, output: &mut [F]) {
    let bits = (output.len() / inversion.degree).ilog2();
    let root = F::root_of_unity(bits).expect("the job has checked the length");
    let points = &Points::new(F::COSET_SHIFT, root, bits);
    for_each_chunk(output, BLOCK * inversion.degree, &|block, output| {
        F::run_kernel(simd, Block { inversion, points, block, output });
    });
}

struct Block<'a, F> {
    inversion: &'a Inversion<F>,
    points: &'a Points<F>,
    block: usize,
    output: &'a mut [F],
}

impl<F: StarkField> Kernel<F> for Block<'_, F> {
    #[inline(always)]
    fn run<L: Packed<Field = F>>(self, lanes: L) {
        let Self { inversion, points, block, output } = self;
        let Inversion { degree, cofactor, norm } = inversion;
        let first = lanes.splat(points.first_of(block));
        let scalars = &mut [F::zero(); MAX_WIDTH][..L::WIDTH];

        // For each vector: x, n(x), and the product of the norms before it.
        let mut pending = Vec::with_capacity(points.pattern.len().div_ceil(L::WIDTH));
        let mut product = lanes.splat(F::one());
        for pattern in points.pattern.chunks(L::WIDTH) {
            let x = lanes.product(first, lanes.load(pattern));
            let mut value = lanes.splat(norm[*degree]);
            for &coefficient in norm[..*degree].iter().rev() {
                value = lanes.sum(lanes.product(value, x), lanes.splat(coefficient));
            }
            // Where n(x) is zero, x is z and all its conjugates. So q(x) is zero, and any norm will do.
            lanes.store(value, scalars);
            for scalar in &mut *scalars {
                *scalar = if scalar.is_zero() { F::one() } else { *scalar };
            }
            let value = lanes.load(scalars);
            pending.push([x, value, product]);
            product = lanes.product(product, value);
        }

        lanes.store(product, scalars);
        invert_all(scalars);
        let mut inverse = lanes.load(scalars);

        let mut powers = [lanes.zero(); MAX_DEGREE];
        let mut planes = [lanes.zero(); MAX_DEGREE];
        let planes = &mut planes[..*degree];
        for (&[x, value, before], rows) in
            pending.iter().zip(output.chunks_mut(L::WIDTH * degree)).rev()
        {
            // The powers of x, over the norm.
            powers[0] = lanes.product(inverse, before);
            for i in 1..*degree {
                powers[i] = lanes.product(powers[i - 1], x);
            }
            inverse = lanes.product(inverse, value);
            for (k, plane) in planes.iter_mut().enumerate() {
                *plane = lanes.dot(
                    *degree,
                    #[inline(always)]
                    |i| [powers[i], lanes.splat(cofactor[i * degree + k])],
                );
            }
            write_rows(lanes, planes, rows);
        }
    }
}

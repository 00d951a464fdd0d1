//! Lanes of the fields of STARKs, with the arithmetic of hashes and openings: both operands vary, and
//! every vector is tight.

#[cfg(target_arch = "x86_64")]
mod goldilocks;
#[cfg(target_arch = "x86_64")]
mod monty31;
mod portable;
mod strided;

pub(in crate::cpu) use strided::{Strided, write_rows};

use super::portable::{Array, Baseline};
use super::{Features, Lanes};
#[cfg(target_arch = "x86_64")]
use super::{avx2::Avx2, avx512::Avx512, goldilocks::GoldilocksLanes, monty31::Monty31Lanes};
use crate::__private::StarkField;
use crate::{BabyBear, Goldilocks, KoalaBear, Simd};

/// Arithmetic on tight vectors.
pub(in crate::cpu) trait Packed: Lanes<Field: StarkField> {
    fn sum(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;

    fn difference(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;

    fn product(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;

    /// a / 2^`log`, for a `log` that is at most the field's two-adicity.
    fn divide_by_power_of_two(self, a: Self::Vector, log: u32) -> Self::Vector;

    /// The sum of the products of `len` pairs, at least one, with as few reductions as the field allows.
    #[inline(always)]
    fn dot(self, len: usize, pair: impl Fn(usize) -> [Self::Vector; 2]) -> Self::Vector {
        let [a, b] = pair(0);
        let mut total = self.product(a, b);
        for index in 1..len {
            let [a, b] = pair(index);
            total = self.sum(total, self.product(a, b));
        }
        total
    }

    /// Poseidon2's S-box of a − b.
    #[inline(always)]
    fn s_box_of_difference(self, a: Self::Vector, b: Self::Vector) -> Self::Vector {
        s_box::<Self::Field, _>(
            self.difference(a, b),
            #[inline(always)]
            |a, b| self.product(a, b),
        )
    }

    #[inline(always)]
    fn zero(self) -> Self::Vector {
        self.splat(Self::Field::default())
    }
}

/// `x` to the power of the field's S-box, by the shortest chain of products.
#[inline(always)]
pub(in crate::cpu) fn s_box<F: StarkField, T: Copy>(x: T, product: impl Fn(T, T) -> T) -> T {
    let square = product(x, x);
    let cube = product(square, x);
    if F::S_BOX_DEGREE == 3 { cube } else { product(cube, product(square, square)) }
}

/// One thread's work, on any lanes of `F`.
pub(in crate::cpu) trait Kernel<F> {
    /// Mark it `#[inline(always)]`, as for [`Features::enter`].
    fn run<L: Packed<Field = F>>(self, lanes: L);
}

/// A field that has [`Packed`] lanes.
pub(in crate::cpu) trait Packable: StarkField {
    /// Runs `kernel`, compiled for the best lanes that `simd` and the processor allow.
    fn run_kernel(simd: Simd, kernel: impl Kernel<Self>);
}

fn enter<L: Packed>(lanes: L, kernel: impl Kernel<L::Field>) {
    lanes.features().enter(
        #[inline(always)]
        || kernel.run(lanes),
    );
}

macro_rules! packable {
    ($($field:ty: $lanes:expr, $portable_width:literal;)+) => {$(
        impl Packable for $field {
            fn run_kernel(simd: Simd, kernel: impl Kernel<Self>) {
                #[cfg(target_arch = "x86_64")]
                if let Some(registers) = Avx512::new(simd) {
                    return enter($lanes(registers), kernel);
                } else if let Some(registers) = Avx2::new(simd) {
                    return enter($lanes(registers), kernel);
                }
                let _ = simd;
                enter(Array::<Self, _, $portable_width>::new(Baseline), kernel);
            }
        }
    )+};
}

packable! {
    BabyBear: Monty31Lanes::<_, { BabyBear::MODULUS }>, 4;
    KoalaBear: Monty31Lanes::<_, { KoalaBear::MODULUS }>, 4;
    Goldilocks: GoldilocksLanes, 1;
}

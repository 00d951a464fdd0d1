//! Vectors of field elements, for each [`Simd`] level.
//!
//! An algorithm is written once over [`Lanes`], and [`Vectorized::dispatch`] runs it at a level. A
//! value of a lanes type is proof that the processor has its instructions, so the methods are safe.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
#[cfg(target_arch = "x86_64")]
mod goldilocks;
#[cfg(target_arch = "x86_64")]
mod ifma;
#[cfg(target_arch = "x86_64")]
mod monty31;
mod packed;
mod portable;
#[cfg(target_arch = "x86_64")]
mod registers;
mod wide;

pub(super) use packed::{Kernel, Packable, Packed, Strided, pairwise, write_rows};
use portable::{Array, Baseline};

use super::Simd;
use crate::{Bls12_381Fr, Bn254Fr, Goldilocks, Monty31, NttField};

/// The largest [`Lanes::WIDTH`].
pub(super) const MAX_WIDTH: usize = 16;

/// Proof that the processor has a set of instructions.
pub(super) trait Features: Copy + Send + Sync {
    /// Calls `work` from a function that is compiled for these instructions. Only code that is
    /// inlined there benefits, so mark the closure and all that it calls `#[inline(always)]`.
    fn enter<R>(self, work: impl FnOnce() -> R) -> R;

    /// Asks for the cache line at `address`, which need not be valid, in the second-level cache.
    fn prefetch(self, address: *const u8);
}

/// Arithmetic on [`WIDTH`](Self::WIDTH) elements of a field at once.
///
/// To save reductions, a vector is *tight* or merely *loose*; each implementation says which ranges
/// those are. A tight vector is also loose. Values outside the ranges give wrong sums and nothing
/// worse.
///
/// # Safety
///
/// Every bit pattern must be a valid `Vector`, which has no padding and is aligned to at most 64.
pub(super) unsafe trait Lanes: Copy + Send + Sync {
    type Field: NttField;
    type Features: Features;
    type Vector: Copy;
    /// A vector in the form in which multiplying by it is cheapest.
    type Factor: Copy;

    /// The number of lanes: a power of two.
    const WIDTH: usize;

    fn features(self) -> Self::Features;

    /// The tight vector with `value` in every lane.
    fn splat(self, value: Self::Field) -> Self::Vector;

    /// The tight vector of the first elements of `from`, with zeros if there are too few.
    fn load(self, from: &[Self::Field]) -> Self::Vector;

    /// Writes the canonical values of as many lanes of a loose vector as fit.
    fn store(self, vector: Self::Vector, to: &mut [Self::Field]);

    /// Like [`store`](Self::store), but it may write past the caches, without fetching the old
    /// bytes.
    ///
    /// # Safety
    ///
    /// This thread must call [`finish_streams`] before anything else uses `to`.
    #[inline(always)]
    unsafe fn stream(self, vector: Self::Vector, to: &mut [Self::Field]) {
        self.store(vector, to);
    }

    /// Swaps lane i of vector j with lane j of vector i, among the first `WIDTH` vectors.
    fn transpose(self, square: &mut [Self::Vector; MAX_WIDTH]);

    /// Prepares a tight vector, in which no lane is zero.
    fn factor(self, vector: Self::Vector) -> Self::Factor;

    /// The tight product of a loose vector.
    fn mul(self, vector: Self::Vector, factor: &Self::Factor) -> Self::Vector;

    /// `factor` times `value`, which is not zero.
    #[inline(always)]
    fn scaled(self, factor: &Self::Factor, value: Self::Field) -> Self::Factor {
        self.factor(self.mul(self.splat(value), factor))
    }

    /// The tight form of a loose vector.
    fn tighten(self, vector: Self::Vector) -> Self::Vector;

    /// a + b and a − b, both loose, for a loose `a` and a tight `b`.
    fn split(self, a: Self::Vector, b: Self::Vector) -> [Self::Vector; 2];

    /// The tight a + b and the loose a − b, for tight vectors.
    fn merge(self, a: Self::Vector, b: Self::Vector) -> [Self::Vector; 2];
}

/// Orders this thread's earlier calls of [`Lanes::stream`] like any other stores.
#[inline(always)]
pub(super) fn finish_streams() {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has SSE.
    unsafe {
        std::arch::x86_64::_mm_sfence();
    }
}

/// Runs plain Rust with the instructions of `simd`, for the compiler to vectorise. As for
/// [`Features::enter`], `work` and all that it calls must be inlined.
#[inline(always)]
pub(super) fn vectorized(simd: Simd, work: impl FnOnce()) {
    #[cfg(target_arch = "x86_64")]
    if let Some(features) = avx512::Avx512::new(simd) {
        return features.enter(work);
    } else if let Some(features) = avx2::Avx2::new(simd) {
        return features.enter(work);
    }
    let _ = simd;
    work();
}

/// An algorithm that can run on any lanes of `F`.
pub(super) trait Work<F> {
    type Output;

    fn run<L: Lanes<Field = F>>(self, lanes: L) -> Self::Output;
}

/// A field that has lanes.
pub(super) trait Vectorized: NttField {
    /// Runs `work` on the best lanes that `simd` and the processor allow.
    fn dispatch<W: Work<Self>>(simd: Simd, work: W) -> W::Output;
}

impl<const P: u32> Vectorized for Monty31<P>
where
    Self: NttField,
{
    fn dispatch<W: Work<Self>>(simd: Simd, work: W) -> W::Output {
        #[cfg(target_arch = "x86_64")]
        if let Some(registers) = avx512::Avx512::new(simd) {
            return work.run(monty31::Monty31Lanes::<_, P>(registers));
        } else if let Some(registers) = avx2::Avx2::new(simd) {
            return work.run(monty31::Monty31Lanes::<_, P>(registers));
        }
        let _ = simd;
        work.run(Array::<Self, _, 4>::new(Baseline))
    }
}

impl Vectorized for Goldilocks {
    fn dispatch<W: Work<Self>>(simd: Simd, work: W) -> W::Output {
        #[cfg(target_arch = "x86_64")]
        if let Some(registers) = avx512::Avx512::new(simd) {
            return work.run(goldilocks::GoldilocksLanes(registers));
        } else if let Some(registers) = avx2::Avx2::new(simd) {
            return work.run(goldilocks::GoldilocksLanes(registers));
        }
        let _ = simd;
        work.run(Array::<Self, _, 1>::new(Baseline))
    }
}

macro_rules! wide_fields {
    ($($field:ty),*) => {$(
        impl Vectorized for $field {
            fn dispatch<W: Work<Self>>(simd: Simd, work: W) -> W::Output {
                #[cfg(target_arch = "x86_64")]
                if let Some(lanes) = ifma::IfmaLanes::new(simd) {
                    return work.run(lanes);
                } else if let Some(features) = avx2::Avx2::new(simd) {
                    // Without 52-bit multipliers, scalar `mulx` is faster than vectors.
                    return work.run(Array::<Self, _, 1>::new(features));
                }
                let _ = simd;
                work.run(Array::<Self, _, 1>::new(Baseline))
            }
        }
    )*};
}
wide_fields!(Bn254Fr, Bls12_381Fr);

/// Repeats `$body` with the constant `$index` at each value below the constant `$len`, which is at most
/// 24. Unlike a loop, this is sure to leave arrays in registers.
macro_rules! unrolled {
    ($index:ident < $len:expr => $body:block) => {
        const { assert!($len <= 24) };
        unrolled!($index, $len, $body, 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23)
    };
    ($index:ident, $len:expr, $body:block, $($value:literal)+) => {$(
        // The values that are out of bounds are never reached.
        #[allow(unconditional_panic, clippy::out_of_bounds_indexing)]
        if const { $value < $len } {
            const $index: usize = $value;
            $body
        }
    )+};
}
pub(super) use unrolled;

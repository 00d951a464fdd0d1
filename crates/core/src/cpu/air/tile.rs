//! One value on a tile of rows. The compiler turns the plain loops here into vector code.

use crate::__private::air::Sign;
use crate::NttField;
use crate::cpu::lanes::{Lanes, MAX_WIDTH};

/// The rows of a tile.
pub(super) const ROWS: usize = 64;

#[derive(Clone, Copy)]
#[repr(align(64))]
pub(super) struct Tile<F>(pub [F; ROWS]);

impl<F: NttField> Tile<F> {
    #[inline(always)]
    pub fn splat(value: F) -> Self {
        Self([value; ROWS])
    }

    #[inline(always)]
    fn vector<L: Lanes>(&self, index: usize) -> &[F] {
        &self.0[index * L::WIDTH..][..L::WIDTH]
    }

    #[inline(always)]
    fn vector_mut<L: Lanes>(&mut self, index: usize) -> &mut [F] {
        &mut self.0[index * L::WIDTH..][..L::WIDTH]
    }

    #[inline(always)]
    fn combine(&mut self, other: &Self, operation: impl Fn(F, F) -> F) {
        for (value, &other) in self.0.iter_mut().zip(&other.0) {
            *value = operation(*value, other);
        }
    }

    #[inline(always)]
    pub fn add(&mut self, sign: Sign, other: &Self) {
        match sign {
            Sign::Plus => self.combine(other, |a, b| a + b),
            Sign::Minus => self.combine(other, |a, b| a - b),
            Sign::From => self.combine(other, |a, b| b - a),
        }
    }

    #[inline(always)]
    pub fn multiply<L: Lanes<Field = F>>(&mut self, lanes: L, other: &Self) {
        // Lanes have no factor for zero.
        if other.0.iter().fold(false, |any, value| any | value.is_zero()) {
            return self.combine(other, |a, b| a * b);
        }
        for index in 0..ROWS / L::WIDTH {
            let (own, other) = (self.vector_mut::<L>(index), other.vector::<L>(index));
            lanes.store(lanes.mul(lanes.load(own), &lanes.factor(lanes.load(other))), own);
        }
    }

    /// Adds `other` times `uniform`.
    #[inline(always)]
    pub fn add_multiple<L: Lanes<Field = F>>(&mut self, lanes: L, other: &Self, uniform: F) {
        if uniform.is_zero() {
            return;
        }
        let factor = lanes.factor(lanes.splat(uniform));
        for index in 0..ROWS / L::WIDTH {
            let (own, other) = (self.vector_mut::<L>(index), other.vector::<L>(index));
            let product = lanes.mul(lanes.load(other), &factor);
            lanes.store(lanes.merge(lanes.load(own), product)[0], own);
        }
    }

    /// The exponents have this many bits.
    #[inline(always)]
    pub fn raise(&mut self, exponents: &[u32; ROWS], bits: u32) {
        let bases = std::mem::replace(self, Self::splat(F::one()));
        for bit in (0..bits).rev() {
            for ((power, base), exponent) in self.0.iter_mut().zip(bases.0).zip(exponents) {
                *power = *power * *power * if exponent >> bit & 1 == 1 { base } else { F::one() };
            }
        }
    }
}

/// Fills `columns`, a whole number of vectors of them, from the rows that begin at `starts`.
#[inline(always)]
pub(super) fn transpose<L: Lanes>(
    lanes: L,
    cells: &[L::Field],
    starts: &[usize; ROWS],
    columns: &mut [Tile<L::Field>],
) {
    let mut square = [lanes.splat(L::Field::default()); MAX_WIDTH];
    for (index, starts) in starts.chunks_exact(L::WIDTH).enumerate() {
        for (group, columns) in columns.chunks_exact_mut(L::WIDTH).enumerate() {
            for (vector, start) in square.iter_mut().zip(&starts[..L::WIDTH]) {
                *vector = lanes.load(&cells[start + group * L::WIDTH..][..L::WIDTH]);
            }
            lanes.transpose(&mut square);
            for (&vector, column) in square.iter().zip(columns) {
                lanes.store(vector, column.vector_mut::<L>(index));
            }
        }
    }
}

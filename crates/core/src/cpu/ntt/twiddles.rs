//! Twiddle factors, in tables whose size does not depend on the length of a transform.

use std::any::Any;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::NttField;

/// The bits of a block's index that one table covers.
pub(super) const TABLE_BITS: u32 = 11;

/// The most roots that are remembered, over all fields.
pub(super) const MAX_ROOTS: usize = 16;

/// The sequence T in which T(2^b) is the root of order 2^(b+2), and T(i + j) = T(i)·T(j) if i and j
/// share no bit. Block j of any stage of any transform uses T(j).
pub(super) struct Twiddles<F> {
    /// Table d holds T(j·2^(d·`TABLE_BITS`)).
    digits: [Vec<F>; 3],
}

impl<F: NttField> Twiddles<F> {
    fn new(top_root: F) -> Self {
        let mut roots: Vec<F> = squares(top_root).take(F::ADICITY as usize - 1).collect();
        roots.reverse();
        let mut digits = roots.chunks(TABLE_BITS as usize);
        Self { digits: [(); 3].map(|()| products(F::one(), digits.next().unwrap_or_default())) }
    }

    /// The first 2^[`TABLE_BITS`] terms.
    pub(super) fn head(&self) -> &[F] {
        &self.digits[0]
    }

    /// `value`·T(`index`).
    pub(super) fn times(&self, mut value: F, mut index: usize) -> F {
        for table in &self.digits {
            let digit = index % (1 << TABLE_BITS);
            if digit != 0 {
                value *= table[digit];
            }
            index >>= TABLE_BITS;
        }
        value
    }
}

/// `value`, its square, its fourth power, and so on.
pub(super) fn squares<F: NttField>(value: F) -> impl Iterator<Item = F> {
    std::iter::successors(Some(value), |&value| Some(value * value))
}

/// For each index, `first` times the `factors` that its bits select.
pub(super) fn products<F: NttField>(first: F, factors: &[F]) -> Vec<F> {
    let mut table = vec![first; 1 << factors.len()];
    for (bit, &factor) in factors.iter().enumerate() {
        let (known, rest) = table.split_at_mut(1 << bit);
        rest.iter_mut().zip(known).for_each(|(product, known)| *product = *known * factor);
    }
    table
}

/// What transforms need of one top root.
pub(super) struct Roots<F> {
    top_root: F,
    pub(super) forward: Twiddles<F>,
    pub(super) inverse: Twiddles<F>,
    /// The inverses of the powers of two.
    pub(super) halvings: Vec<F>,
}

/// The [`Roots`] that were used last, the latest at the end.
#[derive(Debug, Default)]
pub(super) struct RootCache(Mutex<Vec<Arc<dyn Any + Send + Sync>>>);

impl RootCache {
    pub(super) fn get<F: NttField>(&self, top_root: F) -> Arc<Roots<F>> {
        // Making the tables is serial, so no other work can re-enter while the lock is held.
        let mut entries = self.0.lock();
        let known = entries.iter().rposition(|entry| {
            entry.downcast_ref::<Roots<F>>().is_some_and(|roots| roots.top_root == top_root)
        });
        let entry = match known {
            Some(index) => entries.remove(index),
            None => {
                let half = invert(F::from(2));
                let halvings = std::iter::successors(Some(F::one()), |&value| Some(value * half));
                Arc::new(Roots {
                    top_root,
                    forward: Twiddles::new(top_root),
                    inverse: Twiddles::new(invert(top_root)),
                    halvings: halvings.take(F::ADICITY as usize + 1).collect(),
                })
            }
        };
        if entries.len() == MAX_ROOTS {
            entries.remove(0);
        }
        entries.push(entry.clone());
        entry.downcast().expect("the entry is of this field")
    }

    #[cfg(test)]
    pub(super) fn len(&self) -> usize {
        self.0.lock().len()
    }
}

/// The reciprocal of a root or a shift.
pub(super) fn invert<F: NttField>(value: F) -> F {
    if value == F::one() { value } else { value.reciprocal().expect("checked not to be zero") }
}

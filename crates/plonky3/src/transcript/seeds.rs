//! The elements with which the transcript of an opening begins.
//!
//! They are the hash of a description that has a line for each matrix and point. A GPU would wait while that is
//! made, and it does not depend on the heights. So the last few are kept.

use std::any::TypeId;
use std::num::NonZeroUsize;
use std::sync::Arc;

use lru::LruCache;
use p3_challenger::CanObserve;
use p3_fri::PcsShape;
use parking_lot::Mutex;

use crate::Plonky3Field;
use crate::extension::Fields;

const KEPT: NonZeroUsize = NonZeroUsize::new(64).unwrap();

/// The extension field, and the fields of a [`PcsShape`].
type Key = (TypeId, Vec<Vec<Vec<usize>>>, usize);

/// Clones share what they keep.
#[derive(Clone)]
pub(crate) struct Seeds<F>(Arc<Mutex<LruCache<Key, Arc<[F]>>>>);

impl<F> Default for Seeds<F> {
    fn default() -> Self {
        Self(Arc::new(Mutex::new(LruCache::new(KEPT))))
    }
}

impl<F: Plonky3Field> Seeds<F> {
    pub fn of<X: Fields<Val = F>>(&self, shape: &PcsShape) -> Arc<[F]> {
        let PcsShape { claimed_evaluation_counts, batch_pow_bits } = shape.clone();
        let key = (TypeId::of::<X::Challenge>(), claimed_evaluation_counts, batch_pow_bits);
        if let Some(seed) = self.0.lock().get(&key) {
            return seed.clone();
        }
        let mut observed = Observed(Vec::new());
        shape.domain_separator::<F, X::Challenge>().seed(&mut observed);
        self.0.lock().get_or_insert(key, || observed.0.into()).clone()
    }
}

struct Observed<F>(Vec<F>);

impl<F> CanObserve<F> for Observed<F> {
    fn observe(&mut self, value: F) {
        self.0.push(value);
    }
}

#[cfg(test)]
mod tests {
    use p3_field::extension::BinomialExtensionField;
    use p3_koala_bear::KoalaBear;

    use super::*;
    use crate::extension::{Pair, Usual};

    #[test]
    fn each_shape_and_extension_has_its_own_seed() {
        type Octic = Pair<KoalaBear, BinomialExtensionField<KoalaBear, 8>>;
        let shape = |claimed_evaluation_counts, batch_pow_bits| PcsShape {
            claimed_evaluation_counts,
            batch_pow_bits,
        };
        let shapes = [
            shape(vec![vec![vec![3, 3]]], 0),
            shape(vec![vec![vec![3, 3]]], 1),
            shape(vec![vec![vec![3], vec![3]]], 0),
            shape(vec![vec![vec![3]], vec![vec![3]]], 0),
        ];
        let seeds = Seeds::default();
        let all = |seeds: &dyn Fn() -> Seeds<KoalaBear>| {
            shapes.each_ref().map(|it| [seeds().of::<Usual<_>>(it), seeds().of::<Octic>(it)])
        };
        let fresh = all(&Seeds::default);
        assert_eq!([all(&|| seeds.clone()), all(&|| seeds.clone())], [fresh.clone(), fresh]);
    }
}

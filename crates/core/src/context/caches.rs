use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use parking_lot::Mutex;

type Stored = Arc<dyn Any + Send + Sync>;

/// What a prover keeps between proofs: set-up data by type, and strategies by type and key.
///
/// Asking for another type than was stored is a miss, so libraries that share a backend do not evict
/// each other's values. Values may hold buffers. They should not hold a backend or a stream, which
/// would keep the caches alive until they are reset.
///
/// No lock is held while a caller's code runs, so rayon workers may use the caches freely.
#[derive(Default)]
pub struct Caches {
    setup: Mutex<HashMap<TypeId, Stored>>,
    strategies: Mutex<HashMap<(TypeId, u64), Stored>>,
}

impl Caches {
    /// The set-up data of type `T`.
    pub fn setup<T: Send + Sync + 'static>(&self) -> Option<Arc<T>> {
        self.setup.lock().get(&TypeId::of::<T>())?.clone().downcast().ok()
    }

    /// Replaces the set-up data of type `T`.
    pub fn set_setup<T: Send + Sync + 'static>(&self, setup: T) {
        let old = self.setup.lock().insert(TypeId::of::<T>(), Arc::new(setup));
        drop(old);
    }

    /// Changes the set-up data in place and returns what `change` returns. The data is out of the
    /// cache meanwhile, so other threads miss it, and a value that one of them sets wins.
    ///
    /// Returns `None`, and calls nothing, if there is no `T` or a reader still holds it.
    pub fn update_setup<T: Send + Sync + 'static, R>(
        &self,
        change: impl FnOnce(&mut T) -> R,
    ) -> Option<R> {
        let key = TypeId::of::<T>();
        let mut stored = {
            let mut setup = self.setup.lock();
            Arc::get_mut(setup.get_mut(&key)?)?;
            setup.remove(&key)?
        };
        let result = Arc::get_mut(&mut stored).and_then(|data| data.downcast_mut()).map(change);
        self.setup.lock().entry(key).or_insert_with(|| stored.clone());
        result
    }

    /// Drops the set-up data of type `T`.
    pub fn reset_setup<T: Send + Sync + 'static>(&self) {
        let old = self.setup.lock().remove(&TypeId::of::<T>());
        drop(old);
    }

    /// The strategy of type `S` that was chosen for `key`.
    pub fn strategy<S: Clone + Send + Sync + 'static>(&self, key: u64) -> Option<S> {
        let stored = self.strategies.lock().get(&(TypeId::of::<S>(), key))?.clone();
        stored.downcast_ref().cloned()
    }

    /// Keeps `strategy` under `key`.
    pub fn set_strategy<S: Clone + Send + Sync + 'static>(&self, key: u64, strategy: S) {
        let old = self.strategies.lock().insert((TypeId::of::<S>(), key), Arc::new(strategy));
        drop(old);
    }

    /// Forgets the strategy of type `S` for `key`, so that it is chosen again.
    pub fn reset_strategy<S: Clone + Send + Sync + 'static>(&self, key: u64) {
        let old = self.strategies.lock().remove(&(TypeId::of::<S>(), key));
        drop(old);
    }

    /// Forgets every strategy.
    pub fn reset_strategies(&self) {
        let old = std::mem::take(&mut *self.strategies.lock());
        drop(old);
    }

    /// For a dry run: caches that start with the same values. Changing them leaves these alone.
    pub fn snapshot(&self) -> Self {
        let setup = self.setup.lock().clone();
        let strategies = self.strategies.lock().clone();
        Self { setup: Mutex::new(setup), strategies: Mutex::new(strategies) }
    }
}

impl fmt::Debug for Caches {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Caches").finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn setup_is_read_changed_and_reset_by_type() {
        let caches = Caches::default();
        caches.set_setup(vec![1u32]);
        assert_eq!(caches.setup::<String>(), None);
        assert_eq!(caches.update_setup(|text: &mut String| text.len()), None);
        assert_eq!(caches.update_setup(|list: &mut Vec<u32>| list.push(2)), Some(()));

        let held = caches.setup::<Vec<u32>>().unwrap();
        assert_eq!(caches.update_setup(|list: &mut Vec<u32>| list.clear()), None);
        caches.set_setup("another library's");
        assert_eq!(caches.setup::<Vec<u32>>().as_ref(), Some(&held));
        caches.reset_setup::<Vec<u32>>();
        assert!(caches.setup::<&str>().is_some());
        assert_eq!((&held[..], caches.setup::<Vec<u32>>()), (&[1, 2][..], None));
    }

    #[test]
    fn a_change_may_use_the_caches() {
        let caches = Caches::default();
        caches.set_setup(1u8);
        assert_eq!(caches.update_setup(|_: &mut u8| caches.set_setup(2u8)), Some(()));
        assert_eq!(caches.setup::<u8>().as_deref(), Some(&2));
    }

    #[test]
    fn strategies_go_by_key_and_type() {
        let caches = Caches::default();
        caches.set_strategy(7, "keep");
        assert_eq!(caches.strategy(7), Some("keep"));
        assert_eq!((caches.strategy::<&str>(8), caches.strategy::<u8>(7)), (None, None));
        caches.set_strategy(8, "drop");
        caches.set_strategy(8, 1u8);
        caches.reset_strategy::<&str>(8);
        assert_eq!((caches.strategy::<&str>(8), caches.strategy(8)), (None, Some(1u8)));
        assert_eq!(caches.strategy(7), Some("keep"));
        caches.reset_strategies();
        assert_eq!(caches.strategy::<&str>(7), None);
    }
}

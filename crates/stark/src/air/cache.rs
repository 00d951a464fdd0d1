//! Compiles a table's constraints and lookups, unless the device has compiled the same ones lately.
//!
//! Two values of one type can be different AIRs, so programs are found by a cache key that spells out
//! what the AIR has just said.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;
use provium::Result;

use super::Constraints;
use super::graph::CompiledGraph;
use super::logup::LogUp;
use super::quotient;
use crate::ExtensionField;

/// The most tables that are remembered, and the most words of their keys. The Keccak AIR has about 2^18.
const MAX_TABLES: usize = 256;
const MAX_WORDS: usize = 1 << 22;

/// All that one AIR runs, at any height.
#[derive(Debug)]
pub(super) struct Programs<E> {
    /// No other compilation has this number.
    pub id: usize,
    pub quotient: CompiledGraph<E>,
    pub logup: Option<LogUp<E>>,
}

impl<E: ExtensionField> Programs<E> {
    fn compile(constraints: &dyn Constraints<E>, most_parts: usize) -> Result<Self> {
        static COMPILED: AtomicUsize = AtomicUsize::new(0);
        let _span = tracing::info_span!("compile_constraints").entered();
        let has_lookups = constraints.lookups() > 0;
        let logup = has_lookups.then(|| LogUp::compile(constraints, most_parts));
        Ok(Self {
            id: COMPILED.fetch_add(1, Ordering::Relaxed),
            quotient: quotient::compile(constraints, most_parts)?,
            logup: logup.transpose()?,
        })
    }
}

struct Entry<E> {
    key: Vec<u64>,
    programs: Arc<Programs<E>>,
}

/// The latest to be used come first.
pub(super) struct ProgramCache<E>(Mutex<VecDeque<Entry<E>>>);

impl<E> Default for ProgramCache<E> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<E: ExtensionField> ProgramCache<E> {
    /// No lock is held while it compiles.
    pub fn find_or_compile(
        &self,
        constraints: &dyn Constraints<E>,
        most_parts: usize,
    ) -> Result<Arc<Programs<E>>> {
        let key = constraints.cache_key();
        if let Some(known) = Self::find(&mut self.0.lock(), &key) {
            return Ok(known);
        }
        let programs = Arc::new(Programs::compile(constraints, most_parts)?);
        Ok(self.keep(Entry { key, programs }))
    }

    /// Moves what it finds to the front.
    fn find(recent: &mut VecDeque<Entry<E>>, key: &[u64]) -> Option<Arc<Programs<E>>> {
        let entry = recent.remove(recent.iter().position(|entry| entry.key == key)?)?;
        recent.push_front(entry);
        Some(recent[0].programs.clone())
    }

    /// Gives the programs, or those that another thread has compiled meanwhile.
    fn keep(&self, entry: Entry<E>) -> Arc<Programs<E>> {
        let mut recent = self.0.lock();
        if let Some(known) = Self::find(&mut recent, &entry.key) {
            return known;
        }
        recent.push_front(entry);
        let mut words = 0;
        let fits = |entry: &&Entry<E>| {
            words += entry.key.len();
            words <= MAX_WORDS
        };
        let kept = recent.iter().take_while(fits).count();
        recent.truncate(kept.clamp(1, MAX_TABLES));
        recent[0].programs.clone()
    }
}

#[cfg(test)]
mod tests {
    use provium::KoalaBear;

    use super::super::{GraphBuilder, Operation, Row, Selectors};
    use super::*;

    type E = crate::Extension<KoalaBear, 4>;

    /// The one constraint that column 0 is this constant.
    struct Equals(u32);

    impl Constraints<E> for Equals {
        fn lookups(&self) -> usize {
            0
        }

        fn cache_key(&self) -> Vec<u64> {
            vec![self.0.into()]
        }

        fn lower_constraints(&self, builder: &mut GraphBuilder<E>, _: Selectors) {
            let cell = builder.main(Row::Local, 0);
            let constant = builder.constant(KoalaBear::new(self.0));
            let difference = builder.combine(Operation::Sub, cell, constant);
            let difference = builder.lift(difference);
            builder.fold(&difference, 0);
        }

        fn lower_lookups(&self, _: &mut GraphBuilder<E>, _: Selectors) {}
    }

    #[test]
    fn only_the_same_constraints_find_a_program_and_only_for_a_while() {
        let cache = ProgramCache::default();
        let compile = |constant| cache.find_or_compile(&Equals(constant), 1).unwrap();
        let first = compile(5);
        assert_ne!(first.id, compile(6).id);
        assert!(Arc::ptr_eq(&first, &compile(5)));
        (0..MAX_TABLES as u32).for_each(|other| drop(compile(10 + other)));
        assert_ne!(first.id, compile(5).id);
    }
}

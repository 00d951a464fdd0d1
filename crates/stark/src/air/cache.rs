//! Compiles a table's constraints and lookups, unless the device has compiled the same ones lately.
//!
//! Two values of one type can be different AIRs, so programs are found by a cache key that spells out
//! what the AIR has just said.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use provium::Result;

use super::Constraints;
use super::logup::LogUp;
use super::quotient::Quotient;
use crate::ExtensionField;
use crate::domain::QuotientDomain;

/// The most tables that are remembered, and the most words of their keys. The Keccak AIR has about 2^18.
const MAX_TABLES: usize = 256;
const MAX_WORDS: usize = 1 << 22;

/// All that one table runs.
#[derive(Debug)]
pub(super) struct Programs<E> {
    /// No other compilation has this number.
    pub id: u64,
    pub quotient: Quotient<E>,
    pub logup: Option<LogUp<E>>,
}

impl<E: ExtensionField> Programs<E> {
    fn compile(constraints: &dyn Constraints<E>, domain: QuotientDomain) -> Result<Self> {
        static COMPILED: AtomicU64 = AtomicU64::new(0);
        let _span = tracing::info_span!("compile_constraints").entered();
        let has_lookups = constraints.lookups() > 0;
        let logup = has_lookups.then(|| LogUp::compile(constraints, domain.log_trace_rows));
        Ok(Self {
            id: COMPILED.fetch_add(1, Ordering::Relaxed),
            quotient: Quotient::compile(constraints, domain)?,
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
        domain: QuotientDomain,
    ) -> Result<Arc<Programs<E>>> {
        let mut key = constraints.cache_key();
        key.extend([domain.log_trace_rows as u64, domain.log_chunks as u64]);
        let programs = match self.take(&key) {
            Some(known) => known,
            None => Arc::new(Programs::compile(constraints, domain)?),
        };
        self.keep(Entry { key, programs: programs.clone() });
        Ok(programs)
    }

    fn take(&self, key: &[u64]) -> Option<Arc<Programs<E>>> {
        let mut recent = self.0.lock();
        let index = recent.iter().position(|entry| entry.key == key)?;
        Some(recent.remove(index)?.programs)
    }

    fn keep(&self, entry: Entry<E>) {
        let mut recent = self.0.lock();
        recent.push_front(entry);
        let mut words = 0;
        let fits = |entry: &&Entry<E>| {
            words += entry.key.len();
            words <= MAX_WORDS
        };
        let kept = recent.iter().take_while(fits).count();
        recent.truncate(kept.clamp(1, MAX_TABLES));
    }
}

#[cfg(test)]
mod tests {
    use super::super::table::tests::Equals;
    use super::*;

    #[test]
    fn only_the_same_constraints_find_a_program_and_only_for_a_while() {
        let cache = ProgramCache::default();
        let compile = |constant, log_trace_rows| {
            let domain = QuotientDomain { log_trace_rows, log_chunks: 0 };
            cache.find_or_compile(&Equals(constant), domain).unwrap()
        };
        let first = compile(5, 3);
        for other in [compile(6, 3), compile(5, 4)] {
            assert!(!Arc::ptr_eq(&first, &other));
        }
        assert!(Arc::ptr_eq(&first, &compile(5, 3)));
        (0..MAX_TABLES as u32).for_each(|constant| drop(compile(constant, 2)));
        assert!(!Arc::ptr_eq(&first, &compile(5, 3)));
    }
}

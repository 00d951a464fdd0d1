//! Compiles a table's constraints and lookups, unless the device has compiled the same ones lately.
//!
//! Two values of one type can be different AIRs, so a program is found by what the AIR has just said,
//! word for word.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use p3_air::symbolic::{ConstraintLayout, SymbolicExpression, SymbolicExpressionExt};
use p3_lookup::Lookups;
use parking_lot::Mutex;
use provium::__private::air::Term;
use provium::{Caches, Result};

use super::circuit::{Builder, Compiled, Lowering, ONE, Selectors, Transcription, source};
use super::lookups::Permutation;
use crate::Plonky3Field;

/// The most tables that are remembered, and their most words. The Keccak AIR has about 2^18.
const MAX_TABLES: usize = 256;
const MAX_WORDS: usize = 1 << 22;

/// What evaluating an AIR symbolically gives.
pub struct Constraints<F: Plonky3Field> {
    pub base: Vec<SymbolicExpression<F>>,
    pub extension: Vec<SymbolicExpressionExt<F, F::Challenge>>,
    pub order: ConstraintLayout,
    pub lookups: Lookups<F>,
}

#[derive(Debug)]
pub struct Programs<F: Plonky3Field> {
    /// No other compilation has this number.
    pub id: u64,
    pub quotient: Compiled<F>,
    pub permutation: Option<Permutation<F>>,
}

/// Programs with the words that they were compiled from, the latest to be used first.
type Recent<F> = VecDeque<(Vec<u64>, Arc<Programs<F>>)>;

#[derive(Clone, Default)]
pub struct Compiler<F: Plonky3Field>(Arc<Mutex<Recent<F>>>);

impl<F: Plonky3Field> Compiler<F> {
    /// The one that a device keeps.
    pub fn of(caches: &Caches) -> Self {
        super::kept_in(caches)
    }

    pub fn compile(
        &self,
        constraints: &Constraints<F>,
        log_rows: usize,
        log_chunks: usize,
    ) -> Result<Arc<Programs<F>>> {
        let words = constraints.transcribe(log_rows, log_chunks);
        let known = {
            let mut recent = self.0.lock();
            recent.iter().position(|entry| entry.0 == words).and_then(|index| recent.remove(index))
        };
        let programs = match known {
            Some((_, programs)) => programs,
            None => Arc::new(constraints.compile(log_rows, log_chunks)?),
        };
        let (mut recent, mut total) = (self.0.lock(), 0);
        recent.push_front((words, programs.clone()));
        let fits = |entry: &&(Vec<u64>, _)| {
            total += entry.0.len();
            total <= MAX_WORDS
        };
        let kept = recent.iter().take_while(fits).count();
        recent.truncate(kept.clamp(1, MAX_TABLES));
        Ok(programs)
    }
}

impl<F: Plonky3Field> Constraints<F> {
    /// All that [`compile`](Self::compile) reads.
    fn transcribe(&self, log_rows: usize, log_chunks: usize) -> Vec<u64> {
        let mut text = Transcription::default();
        text.number(log_rows);
        text.number(log_chunks);
        text.base(&self.base);
        text.number(self.extension.len());
        for (constraint, &index) in self.extension.iter().zip(&self.order.ext_indices) {
            text.number(index);
            text.extension::<F>(constraint);
        }
        for lookup in self.lookups.iter() {
            text.base(&lookup.multiplicities);
            lookup.elements.iter().for_each(|tuple| text.base(tuple));
            text.number(lookup.flags.is_some().into());
            lookup.flags.iter().for_each(|flags| text.base(flags));
        }
        text.words
    }

    fn compile(&self, log_rows: usize, log_chunks: usize) -> Result<Programs<F>> {
        let _span = tracing::info_span!("compile_constraints").entered();
        let mut builder = Builder::new();
        let selectors = selectors(&mut builder, log_rows, log_chunks);
        let mut lowering = Lowering::new(&mut builder, selectors);
        let last = self.order.total_constraints().saturating_sub(1);
        for (constraint, index) in self.base.iter().zip(&self.order.base_indices) {
            let value = lowering.base(constraint);
            lowering.builder.fold(&value, last - index);
        }
        for (constraint, index) in self.extension.iter().zip(&self.order.ext_indices) {
            let value = lowering.extension(constraint);
            lowering.builder.fold(&value, last - index);
        }
        builder.circuit.scale = Some(builder.cell(source::VANISHING, 0, 1));
        let permutation =
            (!self.lookups.is_empty()).then(|| Permutation::compile(&self.lookups, log_rows));
        static COMPILED: AtomicU64 = AtomicU64::new(0);
        let id = COMPILED.fetch_add(1, Ordering::Relaxed);
        Ok(Programs { id, quotient: builder.compile()?, permutation: permutation.transpose()? })
    }
}

/// Plonky3's selectors on the quotient's coset, which are not normalised.
fn selectors<F: Plonky3Field>(
    builder: &mut Builder<F>,
    log_rows: usize,
    log_chunks: usize,
) -> Selectors {
    let (power, shift) = (
        builder.powers(F::two_adic_generator(log_rows + log_chunks)),
        builder.constant(F::GENERATOR),
    );
    let (point, end) = (builder.mul(power, shift), F::two_adic_generator(log_rows).inverse());
    let end = builder.constant(end);
    let (from_first, from_last) = (builder.sub(point, ONE), builder.sub(point, end));
    // One inversion serves both ends.
    let both = builder.mul(from_first, from_last);
    let (inverse, vanishing) =
        (builder.term(Term::Inverse(both)), builder.cell(source::VANISHING, 0, 0));
    let others = builder.mul(inverse, vanishing);
    Selectors {
        first: builder.mul(others, from_last),
        last: builder.mul(others, from_first),
        transition: from_last,
    }
}

#[cfg(test)]
pub(super) mod tests {
    use p3_air::symbolic::{BaseEntry, SymbolicVariable};
    use p3_koala_bear::KoalaBear;

    use super::*;

    pub fn constraint(offset: usize, constant: u32) -> Constraints<KoalaBear> {
        let cell = SymbolicVariable::<KoalaBear>::new(BaseEntry::Main { offset }, 0);
        let order = ConstraintLayout { base_indices: vec![0], ext_indices: Vec::new() };
        let base = vec![cell - KoalaBear::new(constant)];
        Constraints { base, extension: Vec::new(), order, lookups: Lookups::default() }
    }

    #[test]
    fn only_the_same_constraints_find_a_program_and_only_for_a_while() {
        let caches = Caches::default();
        let compile = |offset, constant, log_rows| {
            Compiler::of(&caches).compile(&constraint(offset, constant), log_rows, 0).unwrap()
        };
        let first = compile(0, 5, 3);
        for other in [compile(1, 5, 3), compile(0, 6, 3), compile(0, 5, 4)] {
            assert!(!Arc::ptr_eq(&first, &other));
        }
        assert!(Arc::ptr_eq(&first, &compile(0, 5, 3)));
        (0..MAX_TABLES as u32).for_each(|constant| drop(compile(1, constant, 2)));
        assert!(!Arc::ptr_eq(&first, &compile(0, 5, 3)));
    }
}

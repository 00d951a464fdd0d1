//! One AIR, compiled for every height, without its type.

use std::sync::Arc;
use std::thread;

use parking_lot::Mutex;
use provium::prelude::*;
use provium::{Device, Result};

use super::cache::{ProgramCache, Programs};
use super::quotient::PeriodicColumns;
use super::{GraphBuilder, Selectors, Shape};
use crate::ExtensionField;

/// The most threads that compile at once.
const COMPILERS: usize = 4;

/// An AIR's constraints and lookups, in an adapter's own form. They may be lowered on another thread.
pub trait Constraints<E: ExtensionField>: Send {
    /// The number of lookups.
    fn lookups(&self) -> usize;

    /// Words that are equal for two AIRs only if both lower to the same graphs. Finding them should take
    /// a fraction of the time that lowering does.
    fn cache_key(&self) -> Vec<u64>;

    /// [Folds](GraphBuilder::fold) every constraint, those of the lookups included.
    fn lower_constraints(&self, builder: &mut GraphBuilder<E>, selectors: Selectors);

    /// [Adds](GraphBuilder::add_lookup) each lookup in turn.
    fn lower_lookups(&self, builder: &mut GraphBuilder<E>, selectors: Selectors);
}

/// The highest degree of a constraint, by the base-2 logarithm of the trace's rows. It varies only with
/// periodic columns.
pub type Degrees = [usize; 33];

/// What a [`Chip`] is made from.
#[allow(missing_debug_implementations)]
pub struct Air<E: ExtensionField> {
    /// A name for people, such as its type's.
    pub name: &'static str,
    /// It is within its [limits](Shape::check_limits).
    pub shape: Shape,
    /// The degrees.
    pub degrees: Degrees,
    /// One period of each periodic column. Their lengths are powers of two.
    pub periodic_columns: Vec<Vec<E::Base>>,
    /// The constraints and lookups.
    pub constraints: Box<dyn Constraints<E>>,
}

/// An AIR that is ready to be proved at any height. Any number of threads may use it at once.
#[derive(Debug)]
pub struct Chip<E: ExtensionField> {
    pub(super) name: &'static str,
    pub(super) shape: Shape,
    pub(super) degrees: Degrees,
    pub(super) lookups: usize,
    pub(super) periodic: PeriodicColumns<E::Base>,
    pub(super) programs: Arc<Programs<E>>,
}

impl<E: ExtensionField> Chip<E> {
    /// Compiles each of `airs`, unless `device` has lately compiled the same.
    ///
    /// # Errors
    ///
    /// A graph is too large.
    pub fn compile_all(device: &Device, airs: Vec<Air<E>>) -> Result<Vec<Arc<Self>>> {
        let cache = crate::kept_in::<ProgramCache<E>>(device.caches());
        // Only a GPU runs a program's parts at once.
        let most_parts = if device.as_cpu().is_some() { 1 } else { usize::MAX };
        let (dispatch, span) =
            (tracing::dispatcher::get_default(Clone::clone), tracing::Span::current());
        let helpers = airs.len().min(COMPILERS).saturating_sub(1);
        let waiting = Mutex::new(airs.into_iter().enumerate());
        let compiled = Mutex::new(Vec::new());
        let compile = || {
            while let Some((index, air)) = { waiting.lock().next() } {
                let Air { name, shape, degrees, periodic_columns, constraints } = air;
                let chip = cache.find_or_compile(&*constraints, most_parts).map(|programs| {
                    let periodic = PeriodicColumns::new(&periodic_columns);
                    Arc::new(Self {
                        name,
                        shape,
                        degrees,
                        lookups: constraints.lookups(),
                        periodic,
                        programs,
                    })
                });
                compiled.lock().push((index, chip));
            }
        };
        thread::scope(|scope| {
            let help = || tracing::dispatcher::with_default(&dispatch, || span.in_scope(compile));
            // Where a thread cannot be started, the others do its share.
            (0..helpers).for_each(|_| drop(thread::Builder::new().spawn_scoped(scope, help)));
            compile();
        });
        let mut compiled = compiled.into_inner();
        compiled.sort_by_key(|&(index, _)| index);
        compiled.into_iter().map(|(_, chip)| chip).collect()
    }

    /// The AIR's sizes.
    pub fn shape(&self) -> &Shape {
        &self.shape
    }
}

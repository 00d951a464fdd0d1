//! One AIR at one height, without its type.

use std::fmt;
use std::hash::Hash;
use std::sync::{Arc, LazyLock};

use provium::prelude::*;
use provium::{Buffer, Device, DeviceStream, Error, Result};

use super::cache::{ProgramCache, Programs};
use super::logup::LogUp;
use super::quotient::PeriodicColumns;
use super::{GraphBuilder, ProofInputs, Selectors, Shape, TraceLdes};
use crate::domain::QuotientDomain;
use crate::{ExtensionField, Scheme};

/// The quotient has a chunk for each degree above one, and each costs launches of its own.
const MAX_DEGREE: usize = 1025;

/// The most threads that compile while the traces are uploaded.
const COMPILERS: usize = 4;

/// Their stacks. Dropping a symbolic expression recurses as deep as its longest sum is long.
const COMPILER_STACK: usize = 256 << 20;

/// An AIR's constraints and lookups, in an adapter's own form. They may be lowered on another thread.
pub trait Constraints<E: ExtensionField>: Send {
    /// The number of constraints.
    fn count(&self) -> usize;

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

/// What a [`Table`] is made from.
#[allow(missing_debug_implementations)]
pub struct Air<'a, E: ExtensionField> {
    /// A name that tells most AIRs apart before they are compiled, such as their type's.
    pub name: &'static str,
    /// It is within its [limits](Shape::check_limits).
    pub shape: Shape,
    /// The highest degree of a constraint.
    pub degree: usize,
    /// One period of each periodic column. Their lengths are powers of two, and at most the rows.
    pub periodic_columns: &'a [Vec<E::Base>],
    /// The constraints and lookups.
    pub constraints: Box<dyn Constraints<E>>,
}

type Compilation<E> = Box<dyn FnOnce() -> Result<Arc<Programs<E>>> + Send>;

/// An AIR that is ready to be proved at one height. Any number of threads may use it at once.
pub struct Table<E: ExtensionField> {
    name: &'static str,
    shape: Shape,
    pub(crate) domain: QuotientDomain,
    constraints: usize,
    lookups: usize,
    periodic: PeriodicColumns<E::Base>,
    /// Compiled on first use, which a proof arranges to be while it uploads the trace.
    programs: LazyLock<Result<Arc<Programs<E>>>, Compilation<E>>,
}

impl<E: ExtensionField> fmt::Debug for Table<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.shape.fmt(f)
    }
}

impl<E: ExtensionField> Table<E> {
    /// For proofs with `scheme`. Its programs will come from `device`'s cache.
    ///
    /// # Errors
    ///
    /// The degree is above 1025, or the quotient has too many rows for the field.
    pub fn new(device: &Device, scheme: &Scheme<E::Base>, air: Air<'_, E>) -> Result<Self> {
        let Air { name, shape, degree, periodic_columns, constraints } = air;
        if degree > MAX_DEGREE {
            let message =
                format!("prove: the AIR has degree {degree}, and the limit is {MAX_DEGREE}");
            return Err(Error::invalid(message));
        }
        // Masks double the traces' degree, and a chunk stays as long as an unmasked trace.
        let log_masking = scheme.log_masking();
        let quotient_degree = (degree + log_masking).max(2) - 1;
        let log_chunks = quotient_degree.next_power_of_two().ilog2() as usize + log_masking;
        let domain = QuotientDomain { log_trace_rows: shape.log_rows, log_chunks };
        if domain.log_rows() > E::Base::ADICITY.min(31) as usize {
            return Err(Error::invalid(format!(
                "prove: 2^{} rows of degree {degree} are too many for {}",
                shape.log_rows,
                E::Base::NAME
            )));
        }
        let cache = crate::kept_in::<ProgramCache<E>>(device.caches());
        Ok(Self {
            name,
            shape,
            domain,
            constraints: constraints.count(),
            lookups: constraints.lookups(),
            periodic: PeriodicColumns::new(periodic_columns),
            programs: LazyLock::new(Box::new(move || cache.find_or_compile(&*constraints, domain))),
        })
    }

    pub(crate) fn name(&self) -> &'static str {
        self.name
    }

    /// The AIR's sizes.
    pub fn shape(&self) -> &Shape {
        &self.shape
    }

    /// Whether it has a permutation trace.
    pub fn has_lookups(&self) -> bool {
        self.lookups > 0
    }

    /// The number of its quotient's chunks.
    pub fn quotient_chunks(&self) -> usize {
        1 << self.domain.log_chunks
    }

    /// Compiles its programs or finds them again, unless that has been done.
    ///
    /// # Errors
    ///
    /// A graph is too large.
    pub fn compile(&self) -> Result<()> {
        self.programs().map(drop)
    }

    fn is_compiled(&self) -> bool {
        LazyLock::get(&self.programs).is_some()
    }

    fn programs(&self) -> Result<&Programs<E>> {
        self.programs.as_deref().map_err(Error::clone)
    }

    pub(crate) fn logup(&self) -> Result<Option<&LogUp<E>>> {
        Ok(self.programs()?.logup.as_ref())
    }

    /// Queues the quotient, as a column-major matrix of coefficients for each chunk by position, with
    /// its rows bit-reversed.
    pub(crate) fn quotient(
        &self,
        stream: &DeviceStream,
        ldes: TraceLdes<'_, E::Base>,
        inputs: &ProofInputs<'_, E>,
    ) -> Result<Buffer<E::Base>> {
        self.programs()?.quotient.evaluate(stream, ldes, &self.periodic, inputs)
    }

    /// All that decides how much memory the table takes.
    pub(crate) fn memory_key(&self) -> impl Hash {
        #[derive(Hash)]
        struct Key<'a> {
            name: &'a str,
            shape: &'a Shape,
            log_chunks: usize,
            constraints: usize,
            lookups: usize,
            period: usize,
            /// Until they are compiled, the name and the counts stand for them.
            programs: Option<u64>,
        }
        let programs = LazyLock::get(&self.programs).and_then(|known| known.as_ref().ok());
        Key {
            name: self.name,
            shape: &self.shape,
            log_chunks: self.domain.log_chunks,
            constraints: self.constraints,
            lookups: self.lookups,
            period: self.periodic.period,
            programs: programs.map(|programs| programs.id),
        }
    }
}

/// Runs `work`, while other threads compile those of `tables` that need it.
pub(crate) fn compile_during<E: ExtensionField, T>(
    tables: &[Table<E>],
    work: impl FnOnce() -> T,
) -> T {
    let waiting: Vec<_> = tables.iter().filter(|table| !table.is_compiled()).collect();
    std::thread::scope(|scope| {
        for share in waiting.chunks(waiting.len().div_ceil(COMPILERS).max(1)) {
            // What a thread fails to do is done, or reported, where it is needed.
            let compile = move || share.iter().for_each(|table| drop(table.compile()));
            let thread = std::thread::Builder::new().stack_size(COMPILER_STACK);
            drop(thread.spawn_scoped(scope, compile));
        }
        work()
    })
}

#[cfg(test)]
pub(super) mod tests {
    use std::hash::{BuildHasher, RandomState};

    use provium::{ByteHash, ByteHashKind, Cpu, KoalaBear};

    use super::super::{Operation, Row};
    use super::*;
    use crate::{AnyHash, Extension, FriParameters, TreeParameters};

    type E = Extension<KoalaBear, 4>;

    /// The one constraint that column 0 is this constant.
    pub struct Equals(pub u32);

    impl Constraints<E> for Equals {
        fn count(&self) -> usize {
            1
        }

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
    fn airs_of_one_shape_have_other_memory_keys() {
        let device = Device::from(Cpu::new().unwrap());
        let hash = AnyHash::Bytes(ByteHash::new(ByteHashKind::Blake3));
        let tree = TreeParameters { hash, cap_height: 0, salts: 0 };
        let fri = FriParameters {
            log_blowup: 1,
            log_final_poly_len: 0,
            max_log_arity: 1,
            num_queries: 1,
        };
        let scheme = Scheme::new(tree.clone(), tree, fri, None, || unreachable!()).unwrap();
        let table = |name, period, constant| {
            let shape = Shape {
                log_rows: 3,
                width: 1,
                preprocessed_width: 0,
                public_values: 0,
                periodic_columns: 1,
                opens_next: false,
                opens_preprocessed_next: false,
            };
            let periodic_columns = &[vec![KoalaBear::new(1); period]];
            let constraints = Box::new(Equals(constant));
            Table::new(
                &device,
                &scheme,
                Air { name, shape, degree: 1, periodic_columns, constraints },
            )
            .unwrap()
        };
        let tables = [("a", 2, 5), ("a", 2, 5), ("b", 2, 5), ("a", 8, 5), ("a", 2, 6)]
            .map(|(name, period, constant)| table(name, period, constant));
        let hasher = RandomState::new();
        let is_as_first = || {
            let keys = tables.each_ref().map(|table| hasher.hash_one(table.memory_key()));
            keys.map(|key| key == keys[0])
        };
        assert_eq!(is_as_first()[..4], [true, true, false, false]);
        assert!(tables.iter().all(|table| table.compile().is_ok()));
        assert_eq!(is_as_first(), [true, true, false, false, false]);
    }
}

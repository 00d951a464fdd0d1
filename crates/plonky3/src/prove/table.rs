//! One AIR at one height, without its type.

use std::fmt;
use std::hash::Hash;
use std::sync::{Arc, LazyLock};

use p3_air::BaseAir;
use p3_air::symbolic::{SymLeaf, SymbolicExpr, constraint_degree_from_poly_degree};
use p3_commit::PeriodicColumns;
use p3_util::{log2_ceil_usize, reverse_bits_len};
use provium::__private::air::{Rows, Source};
use provium::prelude::*;
use provium::{Buffer, Device, DeviceStream, Error, Matrix, MatrixMut, NttOptions, Order, Result};

use super::circuit::Inputs;
use super::compiler::{Compiler, Constraints, Programs};
use super::shape::Shape;
use crate::Plonky3Field;

/// The quotient has a matrix for each degree above one, and each costs launches of its own.
const MAX_DEGREE: usize = 1025;

type Compilation<F> = Box<dyn FnOnce() -> Result<Arc<Programs<F>>> + Send>;

pub struct Table<F: Plonky3Field> {
    pub shape: Shape,
    /// The quotient has 2 to the power of this many chunks.
    pub log_chunks: usize,
    pub lookups: usize,
    /// The AIR's type and its numbers of constraints, which tell most AIRs apart before compiling.
    outline: (&'static str, [usize; 2]),
    /// The periodic columns one after another, each repeated to the longest period.
    periodic: Vec<F>,
    /// Compiled on first use, which a proof arranges to be while it uploads the trace.
    programs: LazyLock<Result<Arc<Programs<F>>>, Compilation<F>>,
}

impl<F: Plonky3Field> fmt::Debug for Table<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.shape.fmt(f)
    }
}

/// The degree of the highest of `constraints`, as Plonky3 counts it.
fn degree<L: SymLeaf>(constraints: &[SymbolicExpr<L>], rows: usize, periods: &[usize]) -> usize {
    let of = |constraint: &SymbolicExpr<L>| match periods {
        [] => constraint.degree_multiple(),
        _ => constraint_degree_from_poly_degree(constraint.poly_degree(rows, periods), rows),
    };
    constraints.iter().map(of).max().unwrap_or(0)
}

impl<F: Plonky3Field> Table<F> {
    /// `name` is that of the AIR's type.
    pub fn new(
        device: &Device,
        (air, name): (&dyn BaseAir<F>, &'static str),
        shape: Shape,
        constraints: Constraints<F>,
    ) -> Result<Self> {
        let (log_rows, columns) = (shape.log_rows, air.periodic_columns());
        let period = PeriodicColumns::new(&columns, 1 << log_rows)
            .map_err(|cause| Error::invalid(format!("prove: {cause}")))?
            .max_period();
        if columns.len() != shape.periodic_columns {
            let (stated, given) = (shape.periodic_columns, columns.len());
            return Err(Error::invalid(format!(
                "prove: the AIR states {stated} periodic columns, and gives {given}"
            )));
        }
        let periods: Vec<_> = columns.iter().map(Vec::len).collect();
        let degree = degree(&constraints.base, 1 << log_rows, &periods)
            .max(degree(&constraints.extension, 1 << log_rows, &periods))
            .max(air.max_constraint_degree().unwrap_or(0));
        if degree > MAX_DEGREE {
            let message =
                format!("prove: the AIR has degree {degree}, and the limit is {MAX_DEGREE}");
            return Err(Error::invalid(message));
        }
        let log_chunks = log2_ceil_usize(degree.max(2) - 1);
        if log_rows + log_chunks > F::TWO_ADICITY.min(31) {
            return Err(Error::invalid(format!(
                "prove: 2^{log_rows} rows of degree {degree} are too many for {}",
                F::Native::NAME
            )));
        }
        let repeated =
            columns.iter().flat_map(|column| column.iter().cycle().take(period.unwrap_or(0)));
        let compiler = Compiler::of(device.caches());
        Ok(Self {
            shape,
            log_chunks,
            outline: (name, [constraints.base.len(), constraints.extension.len()]),
            lookups: constraints.lookups.len(),
            periodic: repeated.copied().collect(),
            programs: LazyLock::new(Box::new(move || {
                compiler.compile(&constraints, log_rows, log_chunks)
            })),
        })
    }

    pub fn is_compiled(&self) -> bool {
        LazyLock::get(&self.programs).is_some()
    }

    /// Stands for all that decides how much memory the table takes. Its programs have a part in that,
    /// which is known only once they are compiled.
    pub fn footprint(&self) -> impl Hash {
        let programs = LazyLock::get(&self.programs).and_then(|known| known.as_ref().ok());
        let sizes = [self.log_chunks, self.lookups, self.periodic.len()];
        (&self.shape, self.outline, sizes, programs.map(|programs| programs.id))
    }

    pub fn programs(&self) -> Result<&Programs<F>> {
        self.programs.as_deref().map_err(Error::clone)
    }

    /// The shift of the coset of each chunk of the quotient, and the chunk's position among the
    /// matrices that [`quotient`](Self::quotient) gives.
    pub fn chunks(&self) -> impl Iterator<Item = (F, usize)> {
        let root = F::two_adic_generator(self.shape.log_rows + self.log_chunks);
        let positions = (0..1 << self.log_chunks).map(|i| reverse_bits_len(i, self.log_chunks));
        root.shifted_powers(F::GENERATOR).zip(positions)
    }

    /// Queues the quotient, as a column-major matrix of coordinates for each chunk, with its rows
    /// bit-reversed. `extensions` are those of the main, preprocessed and permutation traces.
    pub fn quotient(
        &self,
        stream: &DeviceStream,
        extensions: [Source<'_, F::Native>; 3],
        inputs: &Inputs<'_, F>,
    ) -> Result<Buffer<F::Native>> {
        let (log_rows, chunks) = (self.shape.log_rows, 1 << self.log_chunks);
        let mut vanishing = F::zero_vec(2 * chunks);
        for (shift, position) in self.chunks() {
            vanishing[position] = shift.exp_power_of_2(log_rows) - F::ONE;
            vanishing[chunks + position] = vanishing[position].inverse();
        }
        let vanishing = stream.upload(F::as_native(&vanishing))?;

        // A periodic column is a polynomial in a power of x, so its extension is periodic too.
        let width = self.shape.periodic_columns;
        let period = self.periodic.len().checked_div(width).unwrap_or(1);
        let log_repeats = log_rows as u32 - period.ilog2();
        let shift = F::GENERATOR.exp_power_of_2(log_repeats as usize).to_native();
        let mut periodic =
            stream.zeros_with_label(self.periodic.len() * chunks, "periodic columns")?;
        stream.backend().lde(
            stream,
            Matrix::column_major(F::as_native(&self.periodic), period, width)?,
            MatrixMut::column_major(&mut periodic, period * chunks, width)?,
            &NttOptions::new().shift(shift).output_order(Order::BitReversed),
        )?;

        let (log_cycle, log_cycles) = (log_rows as u32, self.log_chunks as u32);
        let [main, preprocessed, permutation] = extensions;
        let sources = [
            main,
            preprocessed,
            permutation,
            Source {
                matrix: Matrix::column_major(&periodic, period * chunks, width)?,
                log_repeats,
            },
            Source { matrix: Matrix::column_major(&vanishing, chunks, 2)?, log_repeats: log_cycle },
        ];
        let rows = Rows { log_cycle, log_cycles, order: Order::BitReversed };
        self.programs()?.quotient.run(stream, rows, &sources, inputs, "quotient")
    }
}

#[cfg(test)]
mod tests {
    use std::borrow::Cow;
    use std::hash::{BuildHasher, RandomState};

    use p3_koala_bear::KoalaBear;
    use provium::Cpu;

    use super::super::compiler::tests::constraint;
    use super::*;

    /// One column, and one periodic column.
    struct Periodic([Vec<KoalaBear>; 1]);

    impl BaseAir<KoalaBear> for Periodic {
        fn width(&self) -> usize {
            1
        }

        fn num_periodic_columns(&self) -> usize {
            1
        }

        fn periodic_columns(&self) -> Cow<'_, [Vec<KoalaBear>]> {
            Cow::Borrowed(&self.0)
        }
    }

    #[test]
    fn airs_of_one_shape_have_other_footprints() {
        let (device, hasher) = (Device::from(Cpu::new().unwrap()), RandomState::new());
        let table = |name, period, constant| {
            let air = Periodic([vec![KoalaBear::new(1); period]]);
            let shape = Shape::new(&air, 3, None).unwrap();
            Table::new(&device, (&air, name), shape, constraint(0, constant)).unwrap()
        };
        let tables = [("a", 2, 5), ("a", 2, 5), ("b", 2, 5), ("a", 8, 5), ("a", 2, 6)]
            .map(|(name, period, constant)| table(name, period, constant));
        let is_as_first = || {
            let footprints = tables.each_ref().map(|table| hasher.hash_one(table.footprint()));
            footprints.map(|footprint| footprint == footprints[0])
        };
        assert_eq!(is_as_first()[..4], [true, true, false, false]);
        assert!(tables.iter().all(|table| table.programs().is_ok()));
        assert_eq!(is_as_first(), [true, true, false, false, false]);
    }
}

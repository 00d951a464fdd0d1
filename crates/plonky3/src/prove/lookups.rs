//! LogUp's permutation traces.
//!
//! The first column, over the extension field, is the running sum of all the fractions of earlier
//! rows, and each lookup has a column of its own fractions. The trace itself is not kept: the columns
//! that the lookups read are recovered from their extensions.

use hashbrown::HashMap;
use p3_air::symbolic::{AirLayout, BaseEntry, BaseLeaf, SymbolicExpr, SymbolicExpression};
use p3_field::Field;
use p3_lookup::{Kind, Lookup, Lookups};
use provium::__private::air::{Cell, Node, Rows, Source, Term};
use provium::prelude::*;
use provium::{
    Buffer, DeviceStream, Error, ErrorKind, Matrix, MatrixMut, NttOptions, Order, Prefix, Result,
    SliceMut, Sum,
};

use super::circuit::{Builder, Combination, Compiled, Inputs, Lowering, ONE, Recipe, Selectors};
use crate::Plonky3Field;

/// Refuses tuples of different widths in one lookup or on one bus.
pub fn check_widths<F: Field>(all: &[Lookups<F>]) -> Result<()> {
    let mut buses = HashMap::new();
    for lookup in all.iter().flat_map(|lookups| lookups.iter()) {
        let first = lookup.elements.first().map_or(0, Vec::len);
        let wanted = match &lookup.kind {
            Kind::Global(name) => *buses.entry(name).or_insert(first),
            Kind::Local => first,
        };
        if first != wanted || lookup.elements.iter().any(|tuple| tuple.len() != wanted) {
            let kind = &lookup.kind;
            return Err(Error::invalid(format!("prove: the tuples of {kind:?} differ in width")));
        }
    }
    Ok(())
}

/// Refuses lookups that do not belong to an AIR with this layout.
pub fn check<F: Field>(lookups: &[Lookup<F>], layout: &AirLayout) -> Result<()> {
    let foreign = |index| Error::invalid(format!("prove: lookup {index} does not fit its AIR"));
    for (index, lookup) in lookups.iter().enumerate() {
        let (count, flags) = (lookup.elements.len(), lookup.flags.as_ref());
        if lookup.column != index
            || lookup.multiplicities.len() != count
            || flags.is_some_and(|flags| flags.len() != count)
        {
            return Err(foreign(index));
        }
        let lists = lookup.elements.iter().chain([&lookup.multiplicities]).chain(flags);
        let mut pending: Vec<&SymbolicExpression<F>> = lists.flatten().collect();
        while let Some(expression) = pending.pop() {
            match expression {
                SymbolicExpr::Add { x, y, .. }
                | SymbolicExpr::Sub { x, y, .. }
                | SymbolicExpr::Mul { x, y, .. } => pending.extend([&**x, y]),
                SymbolicExpr::Neg { x, .. } => pending.push(x),
                SymbolicExpr::Leaf(BaseLeaf::Variable(variable)) => {
                    let width = match variable.entry {
                        BaseEntry::Main { offset: 0 | 1 } => layout.main_width,
                        BaseEntry::Preprocessed { offset: 0 | 1 } => layout.preprocessed_width,
                        BaseEntry::Public => layout.num_public_values,
                        BaseEntry::Periodic => return Err(periodic(index)),
                        _ => 0,
                    };
                    if variable.index >= width {
                        return Err(foreign(index));
                    }
                }
                SymbolicExpr::Leaf(_) => {}
            }
        }
    }
    Ok(())
}

fn periodic(index: usize) -> Error {
    let message = format!(
        "prove: lookup {index} reads a periodic column, which Plonky3's prover cannot do either; \
         make it a preprocessed one"
    );
    Error::new(ErrorKind::Unsupported, message)
}

/// The programs that make one AIR's permutation trace.
#[derive(Debug)]
pub struct Permutation<F: Plonky3Field> {
    log_rows: u32,
    /// Copies the columns that the lookups read to one matrix.
    gather: Compiled<F>,
    /// From that matrix, each row's sum and its fractions.
    fractions: Compiled<F>,
}

impl<F: Plonky3Field> Permutation<F> {
    pub fn compile(lookups: &[Lookup<F>], log_rows: usize) -> Result<Self> {
        let mut builder = Builder::new();
        let selectors = indicators(&mut builder, log_rows);
        let mut lowering = Lowering::new(&mut builder, selectors);
        for lookup in lookups {
            let fraction = fraction(&mut lowering, lookup);
            let coordinates = lowering.builder.coordinates(&fraction);
            coordinates.iter().for_each(|&node| lowering.builder.store(node));
            let fraction = lowering.builder.assemble(&coordinates);
            lowering.builder.fold(&fraction, 0);
        }
        builder.circuit.scale = Some(ONE);

        let (mut gather, mut gathered) = (Builder::new(), HashMap::new());
        for term in &mut builder.circuit.terms {
            let Term::Cell(Cell { source, column, .. }) = term else { continue };
            let count = gathered.len() as u32;
            *column = *gathered.entry((*source, *column)).or_insert_with(|| {
                let cell = gather.cell(*source, 0, *column as usize);
                gather.store(cell);
                count
            });
            *source = 0;
        }
        Ok(Self {
            log_rows: log_rows as u32,
            gather: gather.compile()?,
            fractions: builder.compile()?,
        })
    }

    /// Queues the trace, which is column-major and in natural order. `extensions` are those of the
    /// main and preprocessed traces. `ends` gets the coordinates of the last row's running sum and
    /// then those of that row's own, which add up to the terminal.
    pub fn generate(
        &self,
        stream: &DeviceStream,
        extensions: &[Source<'_, F::Native>],
        inputs: &Inputs<'_, F>,
        mut ends: SliceMut<'_, F::Native>,
    ) -> Result<Buffer<F::Native>> {
        let (device, height) = (stream.backend(), 1 << self.log_rows);
        let rows = |order| Rows { log_cycle: self.log_rows, log_cycles: 0, order };
        let label = "columns of lookups";
        let on_coset =
            self.gather.run(stream, rows(Order::BitReversed), extensions, inputs, label)?;
        let width = on_coset.len() / height;
        let mut columns = stream.zeros_with_label(on_coset.len(), label)?;
        device.lde(
            stream,
            Matrix::column_major(&on_coset, height, width)?,
            MatrixMut::column_major(&mut columns, height, width)?,
            &NttOptions::new()
                .input_order(Order::BitReversed)
                .shift(F::GENERATOR.inverse().to_native()),
        )?;
        drop(on_coset);

        let source =
            Source { matrix: Matrix::column_major(&columns, height, width)?, log_repeats: 0 };
        let mut trace = self.fractions.run(
            stream,
            rows(Order::Natural),
            &[source],
            inputs,
            "permutation trace",
        )?;
        let degree = Builder::<F>::DEGREE;
        for index in 0..degree {
            let mut sums = trace.slice_mut(index * height..(index + 1) * height)?;
            let mut note_end = |sums: &SliceMut<'_, F::Native>, at: usize| {
                stream.copy(sums.as_slice().slice(height - 1..)?, ends.reborrow().slice(at..=at)?)
            };
            note_end(&sums, degree + index)?;
            device.scan(stream, sums.reborrow(), Sum, Prefix::Exclusive)?;
            note_end(&sums, index)?;
        }
        Ok(trace)
    }
}

/// The selectors on the trace's own rows, where they are 0 or 1.
fn indicators<F: Plonky3Field>(builder: &mut Builder<F>, log_rows: usize) -> Selectors {
    let root = F::two_adic_generator(log_rows);
    let point = builder.powers(root);
    let [not_first, transition] = [F::ONE, root.inverse()].map(|value| -> Node {
        let value = builder.constant(value);
        let distance = builder.sub(point, value);
        let inverse = builder.term(Term::Inverse(distance));
        builder.mul(distance, inverse)
    });
    Selectors { first: builder.sub(ONE, not_first), last: builder.sub(ONE, transition), transition }
}

/// The sum of each tuple's multiplicity over its fingerprint. With flags, that of the one tuple whose
/// flag is set.
fn fraction<'a, F: Plonky3Field>(
    lowering: &mut Lowering<'a, F>,
    lookup: &'a Lookup<F>,
) -> Combination {
    let [alpha, beta] =
        [0, 1].map(|i| lowering.builder.uniform(Recipe::Challenge(2 * lookup.column + i)));
    let one = lowering.builder.lift(ONE);
    let (mut numerator, mut denominator) = (Combination::default(), one.clone());
    for (index, (tuple, count)) in lookup.elements.iter().zip(&lookup.multiplicities).enumerate() {
        let combined = tuple.iter().fold(Combination::default(), |high, element| {
            let (element, high) = (lowering.base(element), lowering.builder.product(&high, &beta));
            lowering.builder.sum(high, &element)
        });
        let count = lowering.base(count);
        let flag = lookup.flags.as_ref().map(|flags| lowering.base(&flags[index]));
        let builder = &mut *lowering.builder;
        let fingerprint = builder.difference(alpha.clone(), &combined);
        if let Some(flag) = flag {
            let change = builder.difference(fingerprint, &one);
            let (count, change) = (builder.product(&flag, &count), builder.product(&flag, &change));
            numerator = builder.sum(numerator, &count);
            denominator = builder.sum(denominator, &change);
        } else {
            let earlier = builder.product(&numerator, &fingerprint);
            let own = builder.product(&count, &denominator);
            numerator = builder.sum(earlier, &own);
            denominator = builder.product(&denominator, &fingerprint);
        }
    }
    lowering.builder.quotient(numerator, &denominator)
}

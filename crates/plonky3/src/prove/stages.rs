//! The work of a proof, between the steps of its transcript.

use p3_batch_stark::proof::OpenedValuesWithLookups;
use p3_commit::OpeningRequest;
use p3_field::{BasedVectorSpace, TwoAdicField};
use p3_uni_stark::{OpenedValues, PreprocessedOpenedValues};
use provium::__private::air::Source;
use provium::prelude::*;
use provium::{Buffer, DeviceStream, Error, Matrix, Order, Result, Slice};
use tracing::info_span;

use super::circuit::{Builder, Inputs};
use super::table::Table;
use crate::commit::{Challenge, Challenger, Evaluations, Input, OpeningProof, check_bits};
use crate::{Pcs, PcsData, Plonky3Field, Poseidon2Mmcs};

/// The most threads that compile while the traces are uploaded.
const COMPILERS: usize = 4;

/// Their stacks. Dropping a symbolic expression recurses as deep as its longest sum is long.
const COMPILER_STACK: usize = 256 << 20;

type Native<M> = <<M as Poseidon2Mmcs>::Val as Plonky3Field>::Native;

/// A commitment, and what opens it.
pub type Committed<M> = (<M as p3_commit::Mmcs<<M as Poseidon2Mmcs>::Val>>::Commitment, PcsData<M>);

/// A table's trace and public values.
#[derive(Clone, Copy)]
pub struct Witness<'a, F: Plonky3Field> {
    /// In a dry run, `None` stands for a row-major trace on the host.
    pub trace: Option<Matrix<'a, F::Native>>,
    pub public_values: &'a [F],
}

/// The permutation traces of the tables that have lookups.
pub struct Permutations<M: Poseidon2Mmcs> {
    pub committed: Committed<M>,
    /// For each table.
    pub challenges: Vec<Vec<Challenge<M>>>,
    /// For each table.
    pub terminals: Vec<Option<Challenge<M>>>,
}

/// One proof, or one dry run of it.
pub struct Stages<'a, M: Poseidon2Mmcs> {
    pub pcs: &'a Pcs<M>,
    pub stream: DeviceStream,
    pub tables: &'a [Table<M::Val>],
    pub witnesses: &'a [Witness<'a, M::Val>],
    /// A matrix for each table that has preprocessed columns.
    pub preprocessed: Option<&'a PcsData<M>>,
}

/// Checks that the scheme, the tables, their preprocessed data and the bits of the prover's own proofs
/// of work fit each other.
pub fn check_setup<M: Poseidon2Mmcs>(
    pcs: &Pcs<M>,
    tables: &[Table<M::Val>],
    preprocessed: Option<&PcsData<M>>,
    bits: usize,
) -> Result<()> {
    check_bits::<M::Val>(bits)?;
    let shapes = || tables.iter().map(|table| &table.shape);
    shapes().try_for_each(|shape| pcs.check_height(shape.log_rows))?;
    let wanted =
        shapes().map(|shape| (1 << (shape.log_rows + pcs.log_blowup()), shape.preprocessed_width));
    let given = preprocessed.map_or_else(Vec::new, PcsData::shapes);
    let is_foreign = preprocessed.is_some_and(|data| pcs.check_data(data).is_err());
    if is_foreign || !wanted.filter(|&(_, width)| width > 0).eq(given) {
        return Err(Error::invalid(
            "prove: the preprocessed data was not committed for these AIRs with this scheme",
        ));
    }
    Ok(())
}

impl<'a, M: Poseidon2Mmcs> Stages<'a, M> {
    /// Checks the witnesses. The other parts have passed [`check_setup`].
    pub fn new(
        pcs: &'a Pcs<M>,
        tables: &'a [Table<M::Val>],
        witnesses: &'a [Witness<'a, M::Val>],
        preprocessed: Option<&'a PcsData<M>>,
    ) -> Result<Self> {
        for (table, witness) in tables.iter().zip(witnesses) {
            table.shape.check(witness.trace, witness.public_values.len())?;
        }
        Ok(Self { pcs, stream: pcs.device().stream(), tables, witnesses, preprocessed })
    }

    /// Commits to the traces, and meanwhile compiles the tables that need it.
    pub fn commit_traces(&self) -> Result<Committed<M>> {
        let _span = info_span!("commit_traces").entered();
        let input = |(table, witness): (&Table<M::Val>, &Witness<'a, M::Val>)| match witness.trace {
            Some(trace) => Input::new(trace),
            None => Input::absent(1 << table.shape.log_rows, table.shape.width),
        };
        let inputs: Vec<_> = self.tables.iter().zip(self.witnesses).map(input).collect();
        let waiting: Vec<_> = self.tables.iter().filter(|table| !table.is_compiled()).collect();
        std::thread::scope(|scope| {
            for share in waiting.chunks(waiting.len().div_ceil(COMPILERS).max(1)) {
                // What a thread fails to do is done, or reported, where it is needed.
                let compile = move || share.iter().for_each(|table| drop(table.programs()));
                let thread = std::thread::Builder::new().stack_size(COMPILER_STACK);
                drop(thread.spawn_scoped(scope, compile));
            }
            self.pcs.commit_on(&self.stream, &inputs)
        })
    }

    /// The position of a table among those that `have` something, if it is one of them.
    fn position(&self, index: usize, have: impl Fn(&Table<M::Val>) -> bool) -> Option<usize> {
        have(&self.tables[index]).then(|| self.tables[..index].iter().filter(|t| have(t)).count())
    }

    /// Calls `work` with a table's main, preprocessed and permutation traces on the first
    /// 2^`log_rows` points of the generator's coset. Those that it lacks have no columns.
    fn with_extensions<T>(
        &self,
        index: usize,
        log_rows: usize,
        main: &PcsData<M>,
        permutations: Option<&PcsData<M>>,
        work: impl FnOnce([Source<'_, Native<M>>; 3]) -> Result<T>,
    ) -> Result<T> {
        let [main, preprocessed, permutation] = [
            Some((main, index)),
            self.preprocessed.zip(self.position(index, |table| table.shape.preprocessed_width > 0)),
            permutations.zip(self.position(index, |table| table.lookups > 0)),
        ]
        .map(|matrix| {
            matrix.map(|(data, index)| self.pcs.evaluations(&self.stream, data, index, log_rows))
        });
        let all = [main.transpose()?, preprocessed.transpose()?, permutation.transpose()?];
        let empty = Matrix::column_major(Slice::from(&[]), 0, 0)?;
        work(all.each_ref().map(|evaluations| Source {
            matrix: evaluations.as_ref().map_or(empty, Evaluations::matrix),
            log_repeats: 0,
        }))
    }

    /// Makes the permutation traces and commits to them, if any table has lookups.
    pub fn commit_permutations(
        &self,
        main: &PcsData<M>,
        challenges: Vec<Vec<Challenge<M>>>,
    ) -> Result<Option<Permutations<M>>> {
        if self.tables.iter().all(|table| table.lookups == 0) {
            return Ok(None);
        }
        let _span = info_span!("commit_permutations").entered();
        let degree = Builder::<M::Val>::DEGREE;
        let mut ends = self.stream.zeros(2 * degree * self.tables.len())?;
        let mut traces = Vec::new();
        for (index, (table, witness)) in self.tables.iter().zip(self.witnesses).enumerate() {
            let Some(permutation) = &table.programs()?.permutation else { continue };
            let (public_values, challenges) = (witness.public_values, &challenges[index][..]);
            let inputs = Inputs { public_values, challenges, ..Inputs::default() };
            let (ends, log_rows) = (ends.slice_mut(2 * degree * index..)?, table.shape.log_rows);
            let trace = self.with_extensions(index, log_rows, main, None, |extensions| {
                permutation.generate(&self.stream, &extensions, &inputs, ends)
            })?;
            traces.push((trace, 1 << log_rows));
        }
        let inputs = traces.iter().map(|(trace, rows): &(Buffer<_>, usize)| {
            Matrix::column_major(trace, *rows, trace.len() / rows).map(Input::new)
        });
        let committed = self.pcs.commit_on(&self.stream, &inputs.collect::<Result<Vec<_>>>()?)?;
        let terminal = |(table, ends): (&Table<M::Val>, &[Native<M>])| {
            let coordinate = |i| M::Val::from_native(ends[i] + ends[degree + i]);
            (table.lookups > 0).then(|| Challenge::<M>::from_basis_coefficients_fn(coordinate))
        };
        let ends = self.stream.download(&ends)?;
        let terminals = self.tables.iter().zip(ends.chunks(2 * degree)).map(terminal).collect();
        Ok(Some(Permutations { committed, challenges, terminals }))
    }

    /// Evaluates every table's quotient, and commits to their chunks.
    pub fn commit_quotients(
        &self,
        main: &PcsData<M>,
        permutations: Option<&Permutations<M>>,
        alpha: Challenge<M>,
    ) -> Result<Committed<M>> {
        let _span = info_span!("commit_quotients").entered();
        let mut quotients = Vec::new();
        for (index, (table, witness)) in self.tables.iter().zip(self.witnesses).enumerate() {
            let inputs = Inputs {
                public_values: witness.public_values,
                challenges: permutations.map_or(&[], |all| &all.challenges[index]),
                terminals: permutations.map_or(&[], |all| all.terminals[index].as_slice()),
                alpha,
            };
            let log_rows = table.shape.log_rows + table.log_chunks;
            let permutations = permutations.map(|all| &all.committed.1);
            quotients.push(self.with_extensions(
                index,
                log_rows,
                main,
                permutations,
                |extensions| table.quotient(&self.stream, extensions, &inputs),
            )?);
        }
        let (degree, mut inputs) = (Builder::<M::Val>::DEGREE, Vec::new());
        for (table, quotient) in self.tables.iter().zip(&quotients) {
            for (shift, position) in table.chunks() {
                let rows = 1 << table.shape.log_rows;
                let chunk = Matrix::column_major(
                    quotient.slice(position * degree * rows..)?,
                    rows,
                    degree,
                )?;
                inputs.push(Input::new(chunk).shift(shift).order(Order::BitReversed));
            }
        }
        self.pcs.commit_on(&self.stream, &inputs)
    }

    /// Opens all that was committed at `zeta`, and at its successor where the next row is read.
    #[allow(clippy::type_complexity)]
    pub fn open(
        &self,
        main: &PcsData<M>,
        quotients: &PcsData<M>,
        permutations: Option<&PcsData<M>>,
        zeta: Challenge<M>,
        challenger: &mut Challenger<M>,
    ) -> Result<(Vec<OpenedValuesWithLookups<Challenge<M>>>, OpeningProof<M>)> {
        let _span = info_span!("open_commitments").entered();
        // In each round, a table's number of matrices and whether their next row is opened.
        let rounds = |table: &Table<M::Val>| {
            let shape = &table.shape;
            [
                (1, shape.opens_next),
                (1 << table.log_chunks, false),
                (shape.preprocessed_width.min(1), shape.opens_preprocessed_next),
                (table.lookups.min(1), true),
            ]
        };
        let data = [Some(main), Some(quotients), self.preprocessed, permutations];
        let mut requests = Vec::new();
        for (round, prover_data) in data.into_iter().enumerate() {
            let points = self.tables.iter().flat_map(|table| {
                let (count, opens_next) = rounds(table)[round];
                let points = [zeta, zeta * M::Val::two_adic_generator(table.shape.log_rows)];
                vec![points[..1 + usize::from(opens_next)].to_vec(); count]
            });
            let points = points.collect();
            requests.extend(prover_data.map(|prover_data| OpeningRequest { prover_data, points }));
        }
        let (opened, proof) = self.pcs.open_on(&self.stream, &requests, challenger)?;

        let mut opened = opened.into_iter();
        let mut opened =
            data.map(|data| data.and_then(|_| opened.next()).unwrap_or_default().into_iter());
        let values = |table: &Table<M::Val>| {
            let [mut main, chunks, mut preprocessed, mut permutation] =
                std::array::from_fn(|round| {
                    let matrices = opened[round].by_ref().take(rounds(table)[round].0);
                    matrices.flatten().collect::<Vec<_>>().into_iter()
                });
            OpenedValuesWithLookups {
                base_opened_values: OpenedValues {
                    trace_local: main.next().unwrap_or_default(),
                    trace_next: main.next(),
                    preprocessed: preprocessed
                        .next()
                        .map(|local| PreprocessedOpenedValues { local, next: preprocessed.next() }),
                    quotient_chunks: chunks.collect(),
                    random: None,
                },
                permutation_local: permutation.next().unwrap_or_default(),
                permutation_next: permutation.next().unwrap_or_default(),
            }
        };
        Ok((self.tables.iter().map(values).collect(), proof))
    }
}

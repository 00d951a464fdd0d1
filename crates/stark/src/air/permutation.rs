//! Makes the permutation traces of all a proof's tables, with a transform for each height and otherwise the
//! same launches however many they are.

use std::cmp::Reverse;

use provium::__private::air::{AirBackend, Cosets, SourceMatrix};
use provium::__private::matrices::{MatrixBackend, MatrixStep, RunningSums};
use provium::prelude::*;
use provium::{
    Buffer, DeviceStream, Matrix, MatrixMut, NttOptions, Order, Result, Slice, SliceMut,
};

use super::Instance;
use super::blocks::{Run, run_all};
use super::logup::LogUp;
use super::uniform::Points;
use crate::domain::QuotientDomain;
use crate::keeping::Keeping;
use crate::{ExtensionField, pieces, uninit, waves};

/// The columns that lookups read are recovered in so many times the usual wave.
const WAVES_AT_ONCE: usize = 4;

/// The traces of some tables that all have lookups.
pub(crate) struct PermutationTraces<E: ExtensionField> {
    /// Column-major and in natural order, the tallest first.
    cells: Buffer<E::Base>,
    /// The index, the first cell, the rows and the columns of each table, in that order.
    places: Vec<[usize; 4]>,
    /// The sum of each one's fractions.
    terminals: Buffer<E>,
}

fn logup<'a, E: ExtensionField>(instance: &Instance<'a, E>) -> &'a LogUp<E> {
    instance.table.chip.programs.logup.as_ref().expect("the table has lookups")
}

fn trace_len<E: ExtensionField>(instance: &Instance<'_, E>) -> usize {
    logup(instance).fractions.columns() << instance.table.log_rows()
}

impl<E: ExtensionField> PermutationTraces<E> {
    /// Queues them. The committed polynomials are 2^`log_masking` times as long as the traces.
    pub fn new(
        stream: &DeviceStream,
        mut instances: Vec<Instance<'_, E>>,
        log_masking: usize,
        keeping: &Keeping<E::Base>,
        is_traced: bool,
    ) -> Result<Self> {
        instances.sort_by_key(|instance| Reverse(instance.table.log_rows()));
        let mut len = 0;
        let place = |instance: &Instance<'_, E>| {
            let (start, rows) = (len, 1 << instance.table.log_rows());
            len += trace_len(instance);
            [instance.index, start, rows, logup(instance).fractions.columns()]
        };
        let places: Vec<_> = instances.iter().map(place).collect();
        let mut cells = stream.zeros_with_label(len, "permutation traces")?;

        let work = Fractions { stream, log_masking, keeping };
        let most = if is_traced { 0 } else { WAVES_AT_ONCE * keeping.wave_bytes() };
        let bytes =
            |instance: &Instance<'_, E>| (work.read_len(instance) + 1) * size_of::<E::Base>();
        let waves: Vec<_> = waves(&instances, most, bytes).collect();
        let lengths = waves.iter().map(|wave| wave.iter().map(trace_len).sum());
        for (wave, traces) in waves.iter().zip(pieces(&mut cells, lengths)?) {
            match is_traced {
                true => wave[0].traced(stream, || work.write(wave, traces))?,
                false => work.write(wave, traces)?,
            }
        }

        // The first columns hold each row's own sum, and become the running sum.
        let mut columns = Vec::new();
        for (instance, trace) in
            instances.iter().zip(pieces(&mut cells, instances.iter().map(trace_len))?)
        {
            columns.extend(pieces(trace, vec![1 << instance.table.log_rows(); E::DEGREE])?);
        }
        // SAFETY: the step writes every element.
        let mut terminals = unsafe { uninit::<E>(stream, instances.len(), "terminals") }?;
        let totals = terminals.slice_mut(..)?.into_coefficients();
        stream
            .backend()
            .matrix_step(stream, MatrixStep::RunningSums(RunningSums { columns, totals }))?;
        Ok(Self { cells, places, terminals })
    }

    /// In the order of the tables.
    pub fn matrices(&self) -> Result<Vec<Matrix<'_, E::Base>>> {
        let mut places = self.places.clone();
        places.sort_unstable();
        let matrix = |[_, start, rows, columns]: [usize; 4]| {
            Matrix::column_major(self.cells.slice(start..)?, rows, columns)
        };
        places.into_iter().map(matrix).collect()
    }

    /// Waits for the terminals of the proof's `tables`, where they have any.
    pub fn terminals(&self, stream: &DeviceStream, tables: usize) -> Result<Vec<Option<E>>> {
        let mut all = vec![None; tables];
        for ([index, ..], terminal) in self.places.iter().zip(stream.download(&self.terminals)?) {
            all[*index] = Some(terminal);
        }
        Ok(all)
    }
}

/// Makes all of a trace but its running sum.
struct Fractions<'a, E: ExtensionField> {
    stream: &'a DeviceStream,
    log_masking: usize,
    keeping: &'a Keeping<E::Base>,
}

impl<E: ExtensionField> Fractions<'_, E> {
    /// The cells of the columns that a table's lookups read.
    fn read_len(&self, instance: &Instance<'_, E>) -> usize {
        logup(instance).gather.columns() << (instance.table.log_rows() + self.log_masking)
    }

    /// A masked trace's own rows are the even ones, which bit reversal puts first.
    fn order(&self) -> Order {
        if self.log_masking == 0 { Order::Natural } else { Order::BitReversed }
    }

    /// Fills `traces`, which are zero, for `instances` in descending height.
    fn write(
        &self,
        instances: &[Instance<'_, E>],
        mut traces: SliceMut<'_, E::Base>,
    ) -> Result<()> {
        let (stream, device, order) = (self.stream, self.stream.backend(), self.order());
        let read = self.recover_columns(instances)?;
        let mut bound = Vec::new();
        for instance in instances {
            let log_rows = instance.table.log_rows();
            let points = Points::new(E::Base::one(), log_rows, log_rows);
            bound.push(logup(instance).fractions.bind(device, &instance.inputs, points)?);
        }
        let mut rest = Slice::from(&read);
        let mut runs = Vec::new();
        let outputs = pieces(traces.reborrow(), instances.iter().map(trace_len))?;
        for ((instance, graph), output) in instances.iter().zip(&bound).zip(outputs) {
            let log_rows = instance.table.log_rows();
            let columns = logup(instance).gather.columns();
            let matrix = Matrix::column_major(rest, 1 << (log_rows + self.log_masking), columns)?;
            rest = rest.slice(self.read_len(instance)..)?;
            let subgroup = Cosets { log_size: log_rows as u32, log_count: 0, order };
            runs.push(graph.on(subgroup, vec![SourceMatrix::new(matrix)], output));
        }
        device.run_programs(stream, runs)?;
        if order == Order::Natural {
            return Ok(());
        }
        by_height(instances, traces, 0, trace_len)?
            .into_iter()
            .try_for_each(|all| device.bit_reverse(stream, all))
    }

    /// The columns that the lookups read, column-major, on the subgroups of their polynomials' lengths.
    fn recover_columns(&self, instances: &[Instance<'_, E>]) -> Result<Buffer<E::Base>> {
        let (stream, device) = (self.stream, self.stream.backend());
        let lengths = || instances.iter().map(|instance| self.read_len(instance));
        // SAFETY: the programs write every cell, or the buffer is dropped.
        let mut read = unsafe { uninit(stream, lengths().sum(), "columns of lookups") }?;
        let mut runs = Vec::new();
        for (instance, output) in instances.iter().zip(pieces(&mut read, lengths())?) {
            let log_trace_rows = instance.table.log_rows() + self.log_masking;
            runs.push(Run {
                graph: &logup(instance).gather,
                domain: QuotientDomain { log_trace_rows, log_chunks: 0 },
                sources: instance.ldes.map(|lde| (lde, 0)).to_vec(),
                inputs: instance.inputs,
                output,
            });
        }
        run_all(stream, runs, self.keeping)?;
        let to_coefficients =
            NttOptions::new().input_order(Order::BitReversed).shift(E::Base::COSET_SHIFT);
        let len = |instance: &Instance<'_, E>| self.read_len(instance);
        for mut columns in by_height(instances, (&mut read).into(), self.log_masking, len)? {
            device.intt(stream, columns.reborrow(), &to_coefficients)?;
            device.ntt(stream, columns, &NttOptions::new().output_order(self.order()))?;
        }
        Ok(read)
    }
}

/// `cells` has `len` for each instance, in columns that are 2^`log_growth` times as long as its trace. Gives a
/// matrix for each run of one height.
fn by_height<'a, E: ExtensionField>(
    instances: &[Instance<'_, E>],
    cells: SliceMut<'a, E::Base>,
    log_growth: usize,
    len: impl Fn(&Instance<'_, E>) -> usize,
) -> Result<Vec<MatrixMut<'a, E::Base>>> {
    let runs = || instances.chunk_by(|a, b| a.table.log_rows() == b.table.log_rows());
    let matrix = |(run, cells): (&[Instance<'_, E>], SliceMut<'a, E::Base>)| {
        let rows = 1 << (run[0].table.log_rows() + log_growth);
        let columns = cells.len() / rows;
        MatrixMut::column_major(cells, rows, columns)
    };
    runs().zip(pieces(cells, runs().map(|run| run.iter().map(&len).sum()))?).map(matrix).collect()
}

//! The interpreter, which takes one tile of rows at a time.

use std::array;

use rayon::prelude::*;

use super::tile::{ROWS, Tile, transpose};
use crate::__private::air::{
    Cell, Compute, Operand, Operands, Place, Program, Row, Rows, SUM_BYTES, Step,
};
use crate::__private::cell_strides;
use crate::cpu::inversion::invert_all;
use crate::cpu::lanes::{Features, Lanes, MAX_WIDTH, Work};
use crate::{NttField, Order, Result};

struct Source<'a, F> {
    cells: &'a [F],
    row_stride: usize,
    column_stride: usize,
    log_repeats: u32,
    /// The first columns of a row-major source, which are transposed once for each tile.
    transposed: usize,
}

/// A program with all that it reads.
pub(super) struct Machine<'a, F> {
    program: &'a Program,
    rows: Rows,
    sources: Vec<Source<'a, F>>,
    scalars: &'a [F],
    weights: &'a [F],
}

/// Some rows of each column of the output.
pub(super) struct Task<'a, F> {
    pub first_row: usize,
    pub columns: Vec<&'a mut [F]>,
}

/// A worker's tiles.
struct Scratch<F> {
    slots: Vec<Tile<F>>,
    spills: Vec<Tile<F>>,
    sums: Vec<Tile<F>>,
    /// The transposed columns of each source.
    columns: Vec<Vec<Tile<F>>>,
}

impl<F: NttField> Work<F> for (&Machine<'_, F>, Vec<Task<'_, F>>) {
    type Output = ();

    fn run<L: Lanes<Field = F>>(self, lanes: L) {
        let (machine, tasks) = self;
        let tiles = |count| vec![Tile::splat(F::zero()); count];
        let scratch = || Scratch {
            slots: tiles(machine.program.slots()),
            spills: tiles(machine.program.spills()),
            sums: tiles(SUM_BYTES / size_of::<F>()),
            columns: machine.sources.iter().map(|source| tiles(source.transposed)).collect(),
        };
        let least = tasks.len().div_ceil(8 * rayon::current_num_threads());
        tasks.into_par_iter().with_min_len(least).for_each_init(scratch, |scratch, mut task| {
            for offset in (0..task.columns.first().map_or(0, |column| column.len())).step_by(ROWS) {
                lanes.features().enter(
                    #[inline(always)]
                    || machine.run_tile(lanes, &mut task, offset, scratch),
                );
            }
        });
    }
}

impl<'a, F: NttField> Machine<'a, F> {
    pub fn new(program: &'a Program, operands: &Operands<'a, F>) -> Result<Self> {
        let &Operands { rows, scalars, weights, .. } = operands;
        let mut sources = Vec::new();
        for (index, source) in operands.sources.iter().enumerate() {
            // The job has not checked the shape of a source that is never read.
            let (width, log_repeats) = (program.width(index), source.log_repeats);
            let (row_stride, column_stride) =
                if width == 0 { (0, 0) } else { cell_strides(source.matrix) };
            let transposed = if column_stride == 1 { width / MAX_WIDTH * MAX_WIDTH } else { 0 };
            let cells = source.matrix.into_slice().into_host()?;
            sources.push(Source { cells, row_stride, column_stride, log_repeats, transposed });
        }
        Ok(Self { program, rows, sources, scalars, weights })
    }

    /// Converts between a position among 2^`bits` rows and an index in natural order.
    fn reorder(&self, row: u32, bits: u32) -> u32 {
        match self.rows.order {
            Order::Natural => row,
            Order::BitReversed => row.reverse_bits().unbounded_shr(32 - bits),
        }
    }

    fn next(&self, row: u32) -> u32 {
        let (bits, mask) = (self.rows.log_cycle, (1 << self.rows.log_cycle) - 1);
        row & !mask | self.reorder((self.reorder(row & mask, bits) + 1) & mask, bits)
    }

    #[inline(always)]
    fn run_tile<L: Lanes<Field = F>>(
        &self,
        lanes: L,
        task: &mut Task<'_, F>,
        offset: usize,
        Scratch { slots, spills, sums, columns }: &mut Scratch<F>,
    ) {
        let len = task.columns[0].len().min(ROWS);
        let log_rows = self.rows.log_cycle + self.rows.log_cycles;
        let local: [u32; ROWS] = array::from_fn(|i| (task.first_row + offset + i % len) as u32);
        let (rows, mut starts) = ([local, local.map(|row| self.next(row))], Vec::new());
        for (source, columns) in self.sources.iter().zip(&mut *columns) {
            let start =
                |row: u32| row.unbounded_shr(source.log_repeats) as usize * source.row_stride;
            let [local, next] = rows.map(|rows| rows.map(start));
            transpose(lanes, source.cells, &local, columns);
            starts.push([local, next]);
        }
        let (totals, stores) = task.columns.split_at_mut(self.program.sum_columns::<F>());
        totals.iter_mut().for_each(|total| total[offset..][..len].fill(F::zero()));

        for part in self.program.parts() {
            let mut held = Tile::splat(F::zero());
            sums.fill(held);
            for step in part {
                match *step {
                    Step::Compute(ref step) => self.compute(lanes, step, &mut held, slots, sums),
                    Step::Load(slot, Place::Cell(Cell { source, row, column })) => {
                        let (index, column) = (usize::from(source), column as usize);
                        let (source, slot) = (&self.sources[index], &mut slots[usize::from(slot)]);
                        if row == Row::Local && column < source.transposed {
                            *slot = columns[index][column];
                            continue;
                        }
                        let cells = &source.cells[column * source.column_stride..];
                        let starts = &starts[index][usize::from(row == Row::Next)];
                        slot.0.iter_mut().zip(starts).for_each(|(value, &at)| *value = cells[at]);
                    }
                    Step::Load(slot, Place::Spill(spill)) => {
                        slots[usize::from(slot)] = spills[spill as usize];
                    }
                    Step::Spill(slot, spill) => spills[spill as usize] = slots[usize::from(slot)],
                    Step::Invert => invert_all(&mut held.0),
                    Step::Raise => {
                        held.raise(&local.map(|row| self.reorder(row, log_rows)), log_rows)
                    }
                    Step::Store(column) => {
                        stores[column as usize][offset..][..len].copy_from_slice(&held.0[..len]);
                    }
                }
            }
            for (total, sum) in totals.iter_mut().zip(&mut *sums) {
                sum.multiply(lanes, &held);
                total[offset..][..len].iter_mut().zip(sum.0).for_each(|(total, sum)| *total += sum);
            }
        }
    }

    #[inline(always)]
    fn compute<L: Lanes<Field = F>>(
        &self,
        lanes: L,
        step: &Compute,
        held: &mut Tile<F>,
        slots: &mut [Tile<F>],
        sums: &mut [Tile<F>],
    ) {
        let scalar =
            Tile::splat(step.scalar.map_or(F::zero(), |index| self.scalars[index as usize]));
        let value = |operand| match operand {
            Operand::Slot(slot) => &slots[usize::from(slot)],
            Operand::Scalar => &scalar,
        };
        if let Some(operand) = step.get {
            *held = *value(operand);
        }
        if let Some((sign, operand)) = step.before {
            held.add(sign, value(operand));
        }
        if let Some(operand) = step.factor {
            held.multiply(lanes, value(operand));
        }
        if let Some((sign, operand)) = step.after {
            held.add(sign, value(operand));
        }
        if let Some(slot) = step.keep {
            slots[usize::from(slot)] = *held;
        }
        if let Some(index) = step.weight {
            let weight = &self.weights[index as usize * sums.len()..];
            for (sum, &coordinate) in sums.iter_mut().zip(weight) {
                sum.add_multiple(lanes, held, coordinate);
            }
        }
    }
}

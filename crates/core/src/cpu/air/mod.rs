//! Interprets programs on the CPU. A worker takes a tile of rows through the whole program, and each
//! instruction is a loop over the tile that the compiler turns into vector code.

use std::array;

use rayon::prelude::*;

use super::lanes::{Features, Lanes, Vectorized, Work};
use super::{Cpu, CpuStream};
use crate::hal::FieldKind;
use crate::hal::air::{
    Compute, Job, MAX_SLOTS, Operand, Operands, Place, Program, Row, Rows, SUM_BYTES, Sign, Step,
};
use crate::{BabyBear, Goldilocks, KoalaBear, Layout, NttField, Order, Result};

/// The rows of a tile.
const TILE: usize = 64;

/// The rows of a worker's task.
const TASK: usize = 4 * TILE;

type Tile<F> = [F; TILE];

impl Cpu {
    /// For `provium-plonky3`: runs a program.
    ///
    /// # Errors
    ///
    /// An operand belongs to another backend.
    #[doc(hidden)]
    pub fn run_program<F: NttField>(&self, _stream: &CpuStream, job: Job<'_, F>) -> Result<()> {
        job.check_owner(&self.state().lineage)?;
        if self.state().is_dry {
            return Ok(());
        }
        // A function that is not generic is compiled here, and not again in each crate that calls it.
        macro_rules! as_field {
            ($field:ty) => {{
                #[inline(never)]
                fn concrete(cpu: &Cpu, job: Job<'_, $field>) -> Result<()> {
                    run(cpu, job)
                }
                // SAFETY: a kind names one type, so this is the same one. A job has no destructor.
                concrete(self, unsafe { std::mem::transmute_copy(&job) })
            }};
        }
        match F::KIND {
            FieldKind::BabyBear => as_field!(BabyBear),
            FieldKind::KoalaBear => as_field!(KoalaBear),
            FieldKind::Goldilocks => as_field!(Goldilocks),
            _ => unreachable!("a job has a small field"),
        }
    }
}

fn run<F: Vectorized>(cpu: &Cpu, job: Job<'_, F>) -> Result<()> {
    let (program, Operands { rows, sources, scalars, weights, output }) = job.into_parts();
    let mut machine = Machine { program, rows, sources: Vec::new(), scalars, weights };
    for source in sources {
        let (row_stride, column_stride) = match source.matrix.layout() {
            Layout::RowMajor => (source.matrix.columns(), 1),
            Layout::ColumnMajor => (1, source.matrix.rows()),
        };
        let (cells, log_repeats) = (source.matrix.into_slice().into_host()?, source.log_repeats);
        machine.sources.push(Source { cells, row_stride, column_stride, log_repeats });
    }
    // Each task gets its rows of every column.
    let (cycle, columns) = (1usize << rows.log_cycle, program.columns::<F>());
    let (len, count) = (cycle.min(TASK), cycle.div_ceil(TASK));
    let task = |index| Task { first_row: index * len, columns: Vec::with_capacity(columns) };
    let mut tasks: Vec<_> = (0..count << rows.log_cycles).map(task).collect();
    for (index, piece) in output.into_host()?.chunks_mut(len).enumerate() {
        tasks[index / (columns * count) * count + index % count].columns.push(piece);
    }
    F::dispatch(cpu.simd(), (&machine, tasks));
    Ok(())
}

struct Source<'a, F> {
    cells: &'a [F],
    row_stride: usize,
    column_stride: usize,
    log_repeats: u32,
}

struct Machine<'a, F> {
    program: &'a Program,
    rows: Rows,
    sources: Vec<Source<'a, F>>,
    scalars: &'a [F],
    weights: &'a [F],
}

struct Task<'a, F> {
    first_row: usize,
    columns: Vec<&'a mut [F]>,
}

impl<F: NttField> Work<F> for (&Machine<'_, F>, Vec<Task<'_, F>>) {
    type Output = ();

    fn run<L: Lanes<Field = F>>(self, lanes: L) {
        let (machine, tasks) = self;
        let values = || vec![[F::zero(); TILE]; MAX_SLOTS + machine.program.spills()];
        tasks.into_par_iter().for_each_init(values, |values, mut task| {
            for offset in (0..task.columns.first().map_or(0, |column| column.len())).step_by(TILE) {
                lanes.features().enter(
                    #[inline(always)]
                    || machine.run_tile(&mut task, offset, values),
                );
            }
        });
    }
}

#[inline(always)]
fn combine<F: Copy>(tile: &mut Tile<F>, other: &Tile<F>, operation: impl Fn(F, F) -> F) {
    for (value, &other) in tile.iter_mut().zip(other) {
        *value = operation(*value, other);
    }
}

#[inline(always)]
fn add<F: NttField>(tile: &mut Tile<F>, sign: Sign, other: &Tile<F>) {
    match sign {
        Sign::Plus => combine(tile, other, |a, b| a + b),
        Sign::Minus => combine(tile, other, |a, b| a - b),
        Sign::From => combine(tile, other, |a, b| b - a),
    }
}

/// Inverts all but the zeros, with one inversion.
fn invert<F: NttField>(tile: &mut Tile<F>) {
    let mut product = F::one();
    let earlier = tile.map(|value| {
        let with = if value.is_zero() { product } else { product * value };
        std::mem::replace(&mut product, with)
    });
    let mut inverse = product.reciprocal().unwrap_or_default();
    for (value, earlier) in tile.iter_mut().zip(earlier).rev().filter(|pair| !pair.0.is_zero()) {
        (*value, inverse) = (inverse * earlier, inverse * *value);
    }
}

#[inline(always)]
fn raise<F: NttField>(tile: &mut Tile<F>, exponents: &Tile<u32>, bits: u32) {
    let mut power = [F::one(); TILE];
    for bit in (0..bits).rev() {
        for ((power, &base), exponent) in power.iter_mut().zip(&*tile).zip(exponents) {
            *power = *power * *power * if exponent >> bit & 1 == 1 { base } else { F::one() };
        }
    }
    *tile = power;
}

impl<F: NttField> Machine<'_, F> {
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

    /// `values` are the slots, followed by the spills.
    #[inline(always)]
    fn run_tile(&self, task: &mut Task<'_, F>, offset: usize, values: &mut [Tile<F>]) {
        let (len, degree) = (task.columns[0].len().min(TILE), SUM_BYTES / size_of::<F>());
        let log_rows = self.rows.log_cycle + self.rows.log_cycles;
        let local: Tile<u32> = array::from_fn(|i| (task.first_row + offset + i % len) as u32);
        let rows = [local, local.map(|row| self.next(row))];
        let starts = |source: &Source<'_, F>| {
            let start =
                |row: u32| row.unbounded_shr(source.log_repeats) as usize * source.row_stride;
            rows.map(|rows| rows.map(start))
        };
        let starts: Vec<_> = self.sources.iter().map(starts).collect();
        let (totals, stores) = task.columns.split_at_mut(self.program.sum_columns::<F>());
        totals.iter_mut().for_each(|total| total[offset..][..len].fill(F::zero()));

        for part in self.program.parts() {
            let (mut held, mut sums) = ([F::zero(); TILE], vec![[F::zero(); TILE]; degree]);
            for step in part {
                match *step {
                    Step::Compute(ref step) => self.compute(step, &mut held, values, &mut sums),
                    Step::Load(slot, Place::Cell(cell)) => {
                        let source = &self.sources[usize::from(cell.source)];
                        let column = &source.cells[cell.column as usize * source.column_stride..];
                        let starts = &starts[usize::from(cell.source)];
                        let starts = &starts[usize::from(cell.row == Row::Next)];
                        for (value, &start) in values[usize::from(slot)].iter_mut().zip(starts) {
                            *value = column[start];
                        }
                    }
                    Step::Load(slot, Place::Spill(spill)) => {
                        values[usize::from(slot)] = values[MAX_SLOTS + spill as usize];
                    }
                    Step::Spill(slot, spill) => {
                        values[MAX_SLOTS + spill as usize] = values[usize::from(slot)];
                    }
                    Step::Invert => invert(&mut held),
                    Step::Raise => {
                        raise(&mut held, &local.map(|row| self.reorder(row, log_rows)), log_rows);
                    }
                    Step::Store(column) => {
                        stores[column as usize][offset..][..len].copy_from_slice(&held[..len]);
                    }
                }
            }
            for (total, sum) in totals.iter_mut().zip(&mut sums) {
                combine(sum, &held, |a, b| a * b);
                total[offset..][..len].iter_mut().zip(sum).for_each(|(total, sum)| *total += *sum);
            }
        }
    }

    #[inline(always)]
    fn compute(
        &self,
        step: &Compute,
        held: &mut Tile<F>,
        slots: &mut [Tile<F>],
        sums: &mut [Tile<F>],
    ) {
        let scalar = [step.scalar.map_or(F::zero(), |index| self.scalars[index as usize]); TILE];
        let value = |operand| match operand {
            Operand::Slot(slot) => &slots[usize::from(slot)],
            Operand::Scalar => &scalar,
        };
        if let Some(operand) = step.get {
            *held = *value(operand);
        }
        if let Some((sign, operand)) = step.before {
            add(held, sign, value(operand));
        }
        if let Some(operand) = step.factor {
            combine(held, value(operand), |a, b| a * b);
        }
        if let Some((sign, operand)) = step.after {
            add(held, sign, value(operand));
        }
        if let Some(slot) = step.keep {
            slots[usize::from(slot)] = *held;
        }
        if let Some(index) = step.weight {
            let weight = &self.weights[index as usize * sums.len()..];
            for (sum, &coordinate) in sums.iter_mut().zip(weight) {
                combine(sum, held, |sum, value| sum + value * coordinate);
            }
        }
    }
}

//! The interpreter, which takes one tile of rows at a time.

use std::array;

use rayon::prelude::*;

use super::BaseCall;
use super::tile::{ROWS, Tile, transpose};
use crate::__private::air::{Argument, Cell, Compute, Cosets, Instruction, Place, Program, Row};
use crate::__private::cell_strides;
use crate::cpu::inversion::invert_all;
use crate::cpu::lanes::{Features, Lanes, MAX_WIDTH, Work};
use crate::cpu::wiped::Wiped;
use crate::{NttField, Order, Result};

/// A source, in the processor's memory.
struct HostColumns<'a, F> {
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
    cosets: Cosets,
    sources: Vec<HostColumns<'a, F>>,
    uniforms: &'a [F],
    /// The `degree` coefficients of each in turn.
    alpha_powers: &'a [F],
    degree: usize,
    sum_columns: usize,
}

/// Some rows of each column of the output.
pub(super) struct Band<'a, F> {
    pub first_row: usize,
    pub columns: Vec<&'a mut [F]>,
}

/// A worker's tiles.
struct Scratch<F: Copy> {
    slots: Wiped<Tile<F>>,
    spills: Wiped<Tile<F>>,
    sums: Wiped<Tile<F>>,
    /// The transposed columns of each source.
    columns: Vec<Wiped<Tile<F>>>,
}

impl<F: NttField> Work<F> for (&Machine<'_, F>, Vec<Band<'_, F>>) {
    type Output = ();

    fn run<L: Lanes<Field = F>>(self, lanes: L) {
        let (machine, bands) = self;
        let tiles = |count| Wiped::new(Tile::splat(F::zero()), count);
        let scratch = || Scratch {
            slots: tiles(machine.program.slots()),
            spills: tiles(machine.program.spills()),
            sums: tiles(machine.degree),
            columns: machine.sources.iter().map(|source| tiles(source.transposed)).collect(),
        };
        let least = bands.len().div_ceil(8 * rayon::current_num_threads());
        bands.into_par_iter().with_min_len(least).for_each_init(scratch, |scratch, mut band| {
            for offset in (0..band.columns.first().map_or(0, |column| column.len())).step_by(ROWS) {
                lanes.features().enter(
                    #[inline(always)]
                    || machine.run_tile(lanes, &mut band, offset, scratch),
                );
            }
        });
    }
}

impl<'a, F: NttField> Machine<'a, F> {
    pub fn new(call: &BaseCall<'a, F>) -> Result<Self> {
        let &BaseCall { program, cosets, uniforms, alpha_powers, degree, sum_columns, .. } = call;
        let mut sources = Vec::new();
        for (index, source) in call.sources.iter().enumerate() {
            // The job has not checked the shape of a source that is never read.
            let width = program.width(index);
            let (row_stride, column_stride) =
                if width == 0 { (0, 0) } else { cell_strides(source.matrix) };
            let transposed = if column_stride == 1 { width / MAX_WIDTH * MAX_WIDTH } else { 0 };
            let cells = source.matrix.into_slice().into_host()?;
            sources.push(HostColumns {
                cells,
                row_stride,
                column_stride,
                log_repeats: source.log_repeats,
                transposed,
            });
        }
        Ok(Self { program, cosets, sources, uniforms, alpha_powers, degree, sum_columns })
    }

    /// Converts between a position among 2^`bits` rows and an index in natural order.
    fn reorder(&self, row: u32, bits: u32) -> u32 {
        match self.cosets.order {
            Order::Natural => row,
            Order::BitReversed => row.reverse_bits().unbounded_shr(32 - bits),
        }
    }

    fn next(&self, row: u32) -> u32 {
        let bits = self.cosets.log_size;
        let mask = (1 << bits) - 1;
        row & !mask | self.reorder((self.reorder(row & mask, bits) + 1) & mask, bits)
    }

    #[inline(always)]
    fn run_tile<L: Lanes<Field = F>>(
        &self,
        lanes: L,
        band: &mut Band<'_, F>,
        offset: usize,
        Scratch { slots, spills, sums, columns }: &mut Scratch<F>,
    ) {
        let len = band.columns[0].len().min(ROWS);
        let log_rows = self.cosets.log_rows();
        let local: [u32; ROWS] = array::from_fn(|i| (band.first_row + offset + i % len) as u32);
        let rows = [local, local.map(|row| self.next(row))];
        let mut starts = Vec::new();
        for (source, columns) in self.sources.iter().zip(&mut *columns) {
            let start =
                |row: u32| row.unbounded_shr(source.log_repeats) as usize * source.row_stride;
            let [local, next] = rows.map(|rows| rows.map(start));
            transpose(lanes, source.cells, &local, columns);
            starts.push([local, next]);
        }
        let (totals, stores) = band.columns.split_at_mut(self.sum_columns);
        totals.iter_mut().for_each(|total| total[offset..][..len].fill(F::zero()));

        for part in self.program.parts() {
            let mut held = Tile::splat(F::zero());
            sums.fill(held);
            for instruction in part {
                match *instruction {
                    Instruction::Compute(ref instruction) => {
                        self.compute(lanes, instruction, &mut held, slots, sums)
                    }
                    Instruction::Load(slot, Place::Cell(Cell { source, row, column })) => {
                        let index = usize::from(source);
                        let column = column as usize;
                        let source = &self.sources[index];
                        let slot = &mut slots[usize::from(slot)];
                        if row == Row::Local && column < source.transposed {
                            *slot = columns[index][column];
                            continue;
                        }
                        let cells = &source.cells[column * source.column_stride..];
                        let starts = &starts[index][usize::from(row == Row::Next)];
                        slot.0.iter_mut().zip(starts).for_each(|(value, &at)| *value = cells[at]);
                    }
                    Instruction::Load(slot, Place::Spill(spill)) => {
                        slots[usize::from(slot)] = spills[spill as usize];
                    }
                    Instruction::Spill(slot, spill) => {
                        spills[spill as usize] = slots[usize::from(slot)]
                    }
                    Instruction::Invert => invert_all(&mut held.0),
                    Instruction::Raise => {
                        held.raise(&local.map(|row| self.reorder(row, log_rows)), log_rows)
                    }
                    Instruction::Store(column) => {
                        stores[column as usize][offset..][..len].copy_from_slice(&held.0[..len]);
                    }
                }
            }
            for (total, sum) in totals.iter_mut().zip(sums.iter_mut()) {
                sum.multiply(lanes, &held);
                total[offset..][..len].iter_mut().zip(sum.0).for_each(|(total, sum)| *total += sum);
            }
        }
    }

    #[inline(always)]
    fn compute<L: Lanes<Field = F>>(
        &self,
        lanes: L,
        instruction: &Compute,
        held: &mut Tile<F>,
        slots: &mut [Tile<F>],
        sums: &mut [Tile<F>],
    ) {
        let uniform = Tile::splat(
            instruction.uniform.map_or(F::zero(), |index| self.uniforms[index as usize]),
        );
        let value = |operand| match operand {
            Argument::Slot(slot) => &slots[usize::from(slot)],
            Argument::Uniform => &uniform,
        };
        if let Some(operand) = instruction.get {
            *held = *value(operand);
        }
        if let Some((sign, operand)) = instruction.before {
            held.add(sign, value(operand));
        }
        if let Some(operand) = instruction.factor {
            held.multiply(lanes, value(operand));
        }
        if let Some((sign, operand)) = instruction.after {
            held.add(sign, value(operand));
        }
        if let Some(slot) = instruction.keep {
            slots[usize::from(slot)] = *held;
        }
        if let Some(index) = instruction.fold {
            let alpha_power = &self.alpha_powers[index as usize * sums.len()..];
            for (sum, &coefficient) in sums.iter_mut().zip(alpha_power) {
                sum.add_multiple(lanes, held, coefficient);
            }
        }
    }
}

//! The trace on rayon: write each event's row and keep its point, scan the points, and write the sums.

mod row;

use rayon::prelude::*;

use super::{Cpu, CpuStream};
use crate::global_trace::{
    Chip, FirstFault, GlobalTraceBackend, GlobalTraceJob, Interaction, Summary, WIDTH, point_cells,
};
use crate::{Backend, KoalaBear, Prefix, Result, ScanBackend, SepticPoint, Sum};
use row::Row;

/// The rows of one task.
const BAND: usize = 256;

/// The rows that are written together, so that each column gets a whole cache line.
const GROUP: usize = 16;

impl GlobalTraceBackend for Cpu {
    fn run_global_trace(&self, _stream: &CpuStream, job: GlobalTraceJob<'_>) -> Result<()> {
        let operands = job.into_parts(&self.state().lineage)?;
        if self.state().is_dry {
            return Ok(());
        }
        // SAFETY: any bytes are an `Interaction`. The job's events are whole and aligned, so none is lost.
        let (_, events, _) = unsafe { operands.events.into_host()?.align_to() };
        let cells = operands.trace.into_host()?;
        let points = operands.points.into_host()?;
        operands.summary.into_host()?[0] = trace(self, operands.chip, events, cells, points)?;
        Ok(())
    }
}

fn is_accepted(chip: &Chip, event: &Interaction) -> bool {
    let is_canonical = event.message.iter().all(|&word| word < KoalaBear::MODULUS);
    is_canonical && event.is_receive <= 1 && u32::from(event.kind) < chip.kind_limit
}

/// Fills the column-major `cells` unless the summary has a fault. `points` is scratch memory, one
/// longer than `events`.
fn trace(
    cpu: &Cpu,
    chip: &Chip,
    events: &[Interaction],
    cells: &mut [KoalaBear],
    points: &mut [SepticPoint],
) -> Result<Summary> {
    let mut summary = Summary::default();
    if let Some(index) = events.par_iter().position_first(|event| !is_accepted(chip, event)) {
        summary.out_of_range = FirstFault::new(Some(index));
        return Ok(summary);
    }
    let count = events.len();
    let height = cells.len() / WIDTH;
    let mut bands: Vec<_> = (0..count.div_ceil(BAND)).map(|_| Vec::with_capacity(WIDTH)).collect();
    for (column, padding) in cells.chunks_mut(height).zip(Row::padding(chip).0) {
        let (real, rest) = column.split_at_mut(count);
        rest.fill(padding);
        bands.iter_mut().zip(real.chunks_mut(BAND)).for_each(|(band, part)| band.push(part));
    }

    points[0] = chip.start;
    let tasks = bands.par_iter_mut().zip(points[1..].par_chunks_mut(BAND)).enumerate();
    summary.not_lifted = FirstFault::new(tasks.find_map_first(|(band, (columns, points))| {
        write_events(chip, band * BAND, &events[band * BAND..], columns, points).err()
    }));
    if summary.not_lifted.index().is_some() {
        return Ok(summary);
    }

    cpu.scan(&cpu.stream(), &mut *points, Sum, Prefix::Inclusive)?;
    let at_infinity = points[1..].par_iter().position_first(|&sum| sum == SepticPoint::INFINITY);
    summary.at_infinity = FirstFault::new(at_infinity);
    summary.digest = points[count];
    bands.par_iter_mut().enumerate().for_each(|(band, columns)| {
        let sums = points[band * BAND..].iter().take(BAND + 1);
        let sums: Vec<_> = sums.copied().map(point_cells).collect();
        scatter(&sums[..sums.len() - 1], &mut columns[chip.columns.sum_before as usize..], 0);
        scatter(&sums[1..], &mut columns[chip.columns.sum_after as usize..], 0);
    });
    Ok(summary)
}

/// Writes the rows, but for their sums, and the points of as many `events` as there are `points`.
/// The first has the index `first`. The error is the index of an event that has no point.
fn write_events(
    chip: &Chip,
    first: usize,
    events: &[Interaction],
    columns: &mut [&mut [KoalaBear]],
    points: &mut [SepticPoint],
) -> Result<(), usize> {
    let mut rows = Vec::with_capacity(GROUP);
    for (start, points) in (0..).step_by(GROUP).zip(points.chunks_mut(GROUP)) {
        rows.clear();
        for (at, point) in (start..).zip(points) {
            let mut row = Row::default();
            *point = row.set_event(chip, first + at, &events[at]).ok_or(first + at)?;
            rows.push(row.0);
        }
        scatter(&rows, columns, start);
    }
    Ok(())
}

/// Copies `rows` into the first `N` of `columns`, from row `start` on.
fn scatter<const N: usize>(
    rows: &[[KoalaBear; N]],
    columns: &mut [&mut [KoalaBear]],
    start: usize,
) {
    for (index, column) in columns[..N].iter_mut().enumerate() {
        column[start..].iter_mut().zip(rows).for_each(|(cell, row)| *cell = row[index]);
    }
}

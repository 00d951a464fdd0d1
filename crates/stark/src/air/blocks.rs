//! Runs programs on committed matrices, however those are kept.
//!
//! The rows of a domain are bit-reversed, so each run of them, a *block*, is a coset of its own. A program on
//! lean LDEs goes block by block. If a block is shorter than the trace, its next rows are another block's.

use provium::__private::air::{AirBackend, Cosets, Following, SourceMatrix};
use provium::__private::matrices::{MatrixBackend, RowCopy};
use provium::prelude::*;
use provium::{DeviceStream, MatrixLayout, MatrixMut, Order, Result, SliceMut};

use super::graph::CompiledGraph;
use super::uniform::{Points, ProofInputs};
use crate::commit::{Evaluations, LeanLde, OwnedMatrix, Stored};
use crate::domain::{self, QuotientDomain};
use crate::keeping::Keeping;
use crate::{ExtensionField, StarkField};

/// The base-2 logarithm of the rows below which blocks are not cut.
const MIN_LOG_BLOCK: usize = 4;

/// A matrix, and the base-2 logarithm of how many rows each of its own stands for.
pub(super) type Source<'a, F> = (Stored<'a, F>, usize);

/// A program on the generator's coset of the size of `domain`.
pub(super) struct Run<'a, E: ExtensionField> {
    pub graph: &'a CompiledGraph<E>,
    pub domain: QuotientDomain,
    /// A shorter LDE than the domain is extended again.
    pub sources: Vec<Source<'a, E::Base>>,
    pub inputs: ProofInputs<'a, E>,
    /// A column-major matrix for each of the domain's chunks. If the program has a sum, it must be zero.
    pub output: SliceMut<'a, E::Base>,
}

/// Queues `runs`: in one launch all whose sources lie ready.
pub(super) fn run_all<E: ExtensionField>(
    stream: &DeviceStream,
    runs: Vec<Run<'_, E>>,
    keeping: &Keeping<E::Base>,
) -> Result<()> {
    let (ready, others): (Vec<_>, Vec<_>) = runs.into_iter().partition(Run::is_ready);
    run_ready(stream, ready)?;
    others.into_iter().try_for_each(|run| run.extend_and_run(stream, keeping))
}

fn run_ready<E: ExtensionField>(stream: &DeviceStream, runs: Vec<Run<'_, E>>) -> Result<()> {
    let device = stream.backend();
    let mut bound = Vec::new();
    for Run { graph, domain, inputs, .. } in &runs {
        let points = Points::new(E::Base::COSET_SHIFT, domain.log_rows(), domain.log_trace_rows);
        bound.push(graph.bind(device, inputs, points)?);
    }
    let mut operands = Vec::new();
    for (Run { domain, sources, output, .. }, graph) in runs.into_iter().zip(&bound) {
        let sources = sources.into_iter().map(|(stored, log_repeats)| SourceMatrix {
            log_repeats: log_repeats as u32,
            ..SourceMatrix::new(stored.whole().expect("the sources are ready"))
        });
        operands.push(graph.on(cosets(domain, domain.log_rows()), sources.collect(), output));
    }
    device.run_programs(stream, operands)
}

/// The rows of a block of `domain`.
fn cosets(domain: QuotientDomain, log_block: usize) -> Cosets {
    let log_size = log_block.min(domain.log_trace_rows);
    Cosets {
        log_size: log_size as u32,
        log_count: (log_block - log_size) as u32,
        order: Order::BitReversed,
    }
}

/// A source on more points.
enum Larger<F: StarkField> {
    Whole(OwnedMatrix<F>),
    Lean(LeanLde<F>),
}

impl<E: ExtensionField> Run<'_, E> {
    fn is_short(&self, (stored, log_repeats): Source<'_, E::Base>) -> bool {
        stored.columns() > 0 && stored.rows() << log_repeats < 1 << self.domain.log_rows()
    }

    fn is_ready(&self) -> bool {
        self.sources.iter().all(|&source| source.0.whole().is_some() && !self.is_short(source))
    }

    fn extend_and_run(self, stream: &DeviceStream, keeping: &Keeping<E::Base>) -> Result<()> {
        let log_rows = self.domain.log_rows();
        let mut larger = Vec::new();
        for &source in &self.sources {
            larger.push(match source.0 {
                Stored::Lean(lde) => lde.larger(stream, log_rows, keeping)?.map(Larger::Lean),
                Stored::Whole(lde) if self.is_short(source) => {
                    // SAFETY: every cell is written below, or the matrix is dropped.
                    let mut matrix = unsafe {
                        OwnedMatrix::uninit(
                            stream,
                            1 << log_rows,
                            lde.columns(),
                            lde.layout(),
                            "larger LDE",
                        )
                    }?;
                    Evaluations::of_lde(lde).write_lde(stream, matrix.view_mut())?;
                    Some(Larger::Whole(matrix))
                }
                Stored::Whole(_) => None,
            });
        }
        let sources = self.sources.iter().zip(&larger).map(|(&source, larger)| match larger {
            Some(Larger::Whole(matrix)) => (Stored::Whole(matrix.view()), 0),
            Some(Larger::Lean(lde)) => (Stored::Lean(lde), 0),
            None => source,
        });
        let run = Run { sources: sources.collect(), ..self };
        if run.is_ready() {
            run_ready(stream, vec![run])
        } else {
            run.run_in_blocks(stream, keeping)
        }
    }

    /// The base-2 logarithm of a block's rows: a whole coset of one that is recomputed, and otherwise a slice.
    fn log_block(&self, keeping: &Keeping<E::Base>) -> usize {
        let row_bytes = self.sources.iter().map(|source| source.0.columns()).sum::<usize>()
            * size_of::<E::Base>();
        let log_slice =
            ((keeping.slice_bytes / row_bytes).max(1).ilog2() as usize).max(MIN_LOG_BLOCK);
        let of_source = |source: &Source<'_, E::Base>| match source.0 {
            Stored::Lean(lde) if lde.coset().is_some() => lde.coset_rows().ilog2() as usize,
            Stored::Lean(_) => log_slice.min(self.domain.log_trace_rows),
            Stored::Whole(_) => self.domain.log_rows(),
        };
        self.sources.iter().map(of_source).fold(usize::MAX, usize::min)
    }

    fn run_in_blocks(mut self, stream: &DeviceStream, keeping: &Keeping<E::Base>) -> Result<()> {
        let log_block = self.log_block(keeping);
        let log_parts = self.domain.log_trace_rows.saturating_sub(log_block);
        let parts = 1 << log_parts;
        // One block is loaded while the program reads another and, within a trace's coset, the one after that.
        let mut ring = Vec::new();
        for _ in 0..if parts == 1 { 1 } else { 3 } {
            ring.push(Block::new(stream, &self.sources, log_block)?);
        }
        let mut turn = 0;
        for first in (0..1 << (self.domain.log_rows() - log_block)).step_by(parts) {
            let block = |part: usize| first + domain::reversed(part % parts, log_parts);
            ring[turn].load(stream, &self.sources, block(0))?;
            for part in 0..parts {
                let next = (turn + 1) % ring.len();
                if parts > 1 {
                    ring[next].load(stream, &self.sources, block(part + 1))?;
                }
                let following = (parts > 1).then_some((&ring[next], part + 1 == parts));
                self.run_block(stream, block(part), &ring[turn], following)?;
                turn = next;
            }
            turn = (turn + 1) % ring.len();
        }
        Ok(())
    }

    /// `following` is the block of the next rows, and whether those wrap around.
    fn run_block(
        &mut self,
        stream: &DeviceStream,
        index: usize,
        block: &Block<E::Base>,
        following: Option<(&Block<E::Base>, bool)>,
    ) -> Result<()> {
        let (device, log_block) = (stream.backend(), block.log_rows);
        let (log_rows, log_trace_rows) = (self.domain.log_rows(), self.domain.log_trace_rows);
        let shift = domain::block_shift(log_rows, log_rows - log_block, index);
        let graph =
            self.graph.bind(device, &self.inputs, Points::new(shift, log_block, log_trace_rows))?;
        let mut moved: Vec<_> =
            self.sources.iter().map(|it| resident_coset(it.0).map(|it| it.lock())).collect();
        let mut sources = Vec::new();
        for (position, coset) in moved.iter_mut().enumerate() {
            let matrix = match coset {
                Some(coset) => coset.at(stream, shift)?,
                None => block.copies[position].view(),
            };
            let following = following
                .map(|(next, wraps)| Following { matrix: next.copies[position].view(), wraps });
            sources.push(SourceMatrix {
                matrix,
                log_repeats: self.sources[position].1.min(log_block) as u32,
                following,
            });
        }

        let (cosets, columns) = (cosets(self.domain, log_block), self.graph.columns());
        let (start, len) = (index << log_block, columns << log_block);
        if following.is_none() {
            let output = self.output.reborrow().slice(start * columns..start * columns + len)?;
            return device.run_programs(stream, vec![graph.on(cosets, sources, output)]);
        }
        let mut results = stream.zeros_with_label(len, "slice")?;
        device.run_programs(stream, vec![graph.on(cosets, sources, (&mut results).into())])?;
        let trace_rows = 1 << log_trace_rows;
        let chunk = self.output.reborrow().slice(start / trace_rows * trace_rows * columns..)?;
        let source = provium::Matrix::column_major(&results, 1 << log_block, columns)?;
        let copy = RowCopy::new(source, 0, MatrixMut::column_major(chunk, trace_rows, columns)?);
        let copy = RowCopy { rows: 1 << log_block, first_row: start % trace_rows, ..copy };
        device.copy_rows(stream, Vec::from_iter((columns > 0).then_some(copy)))
    }
}

fn resident_coset<F: StarkField>(
    stored: Stored<'_, F>,
) -> Option<&parking_lot::Mutex<crate::commit::Coset<F>>> {
    match stored {
        Stored::Lean(lde) => lde.coset(),
        Stored::Whole(_) => None,
    }
}

/// A copy of one block of each source. It has no columns for one whose coset is recomputed in place.
struct Block<F: StarkField> {
    log_rows: usize,
    copies: Vec<OwnedMatrix<F>>,
}

impl<F: StarkField> Block<F> {
    fn new(stream: &DeviceStream, sources: &[Source<'_, F>], log_rows: usize) -> Result<Self> {
        let copy = |&(stored, log_repeats): &Source<'_, F>| {
            let rows = 1 << log_rows.saturating_sub(log_repeats);
            let columns = if resident_coset(stored).is_some() { 0 } else { stored.columns() };
            // SAFETY: `load` writes every cell before a program reads it.
            unsafe {
                OwnedMatrix::uninit(stream, rows, columns, MatrixLayout::ColumnMajor, "slice")
            }
        };
        Ok(Self { log_rows, copies: sources.iter().map(copy).collect::<Result<_>>()? })
    }

    fn load(
        &mut self,
        stream: &DeviceStream,
        sources: &[Source<'_, F>],
        index: usize,
    ) -> Result<()> {
        let mut copies = Vec::new();
        for (&(stored, log_repeats), copy) in sources.iter().zip(&mut self.copies) {
            let (start, target) = (index << self.log_rows >> log_repeats, copy.view_mut());
            match stored {
                _ if target.columns() == 0 => {}
                Stored::Whole(source) => copies.push(RowCopy::new(source, start, target)),
                Stored::Lean(lde) => lde.upload(stream, 0..stored.columns(), start, target)?,
            }
        }
        stream.backend().copy_rows(stream, copies)
    }
}

//! Transforms on the CPU.
//!
//! A transform is a few *passes* through memory ([`route`], [`plan`]). A pass deals the matrix into
//! *tiles* ([`tiles`]); a worker copies a tile to its scratch ([`transfer`]), runs up to twelve
//! stages on it there ([`pass`], [`butterflies`]), and copies it back. In scratch every lane of a
//! vector is a transform of its own, so one kernel serves all layouts and widths.

mod butterflies;
mod pass;
mod permute;
mod plan;
mod route;
mod tiles;
mod tiny;
mod transfer;
mod twiddles;
mod view;
mod workers;

use plan::Limits;
use route::Route;
use twiddles::{RootCache, Roots};
use view::{Shape, View};
use workers::{IdleWorkers, Worker, share};

use super::concrete::with_concrete_field;
use super::lanes::{Lanes, Vectorized, Work};
use super::{Cpu, CpuStream, Simd};
use crate::hal::{CheckedTransform, NttJob, Operation, Transform};
use crate::{MatrixLayout, NttBackend, NttField, Result, Slice};

/// What one backend keeps between transforms: twiddle tables and scratch, both bounded in size.
#[derive(Debug)]
pub(super) struct Tables {
    limits: Limits,
    roots: RootCache,
    idle: IdleWorkers,
}

impl Tables {
    fn new(limits: Limits) -> Self {
        Self { limits, roots: RootCache::default(), idle: IdleWorkers::default() }
    }
}

impl Default for Tables {
    fn default() -> Self {
        Self::new(Limits::tuned())
    }
}

impl<F: NttField> NttBackend<F> for Cpu {
    fn run_ntt(&self, _stream: &CpuStream, job: NttJob<'_, F>) -> Result<()> {
        let state = self.state();
        let (transform, input, output) = job.into_parts(&state.lineage)?;
        if state.is_dry {
            return Ok(());
        }
        let is_secret =
            output.region().is_secret() || input.is_some_and(|input| input.region().is_secret());
        let input = input.map(Slice::into_host).transpose()?;
        // Their scratch goes back to the system afterwards, with what the last tiles left in it.
        let own_workers = is_secret.then(IdleWorkers::default);
        let idle = own_workers.as_ref().unwrap_or(&state.tables.idle);
        run(&state.tables, idle, self.simd, &transform, input, output.into_host()?)
    }

    fn run_prepare_ntt(&self, transform: &CheckedTransform<F>) -> Result<()> {
        let state = self.state();
        if !state.is_dry {
            state.tables.roots.get(transform.top_root);
        }
        Ok(())
    }
}

/// Runs `transform` from `input`, or in place, to `output`.
fn run<F: NttField>(
    tables: &Tables,
    idle: &IdleWorkers,
    simd: Simd,
    transform: &Transform<F>,
    input: Option<&[F]>,
    output: &mut [F],
) -> Result<()> {
    let call = Call { tables, idle, simd, transform, input, output };
    with_concrete_field!(Call::run, call: Call<F>)
}

/// The arguments of [`run`].
struct Call<'a, F> {
    tables: &'a Tables,
    idle: &'a IdleWorkers,
    simd: Simd,
    transform: &'a Transform<F>,
    input: Option<&'a [F]>,
    output: &'a mut [F],
}

impl<F: Vectorized> Call<'_, F> {
    fn run(self) -> Result<()> {
        let Self { tables, idle, simd, transform, input, output } = self;
        let &Transform { operation, log_rows, log_blowup, columns, .. } = transform;
        let shape = match transform.layout {
            MatrixLayout::RowMajor => Shape { groups: 1, log_rows, width: columns },
            MatrixLayout::ColumnMajor => Shape { groups: columns, log_rows, width: 1 },
        };
        let limits = &tables.limits;
        let bytes = size_of_val(output);
        let computes = operation != Operation::BitReverse && !transform.is_identity();
        let is_tiny = columns << log_rows <= limits.tiny && output.len() <= tiny::MAX_LEN;
        if computes && is_tiny && size_of::<F>() <= 8 {
            tiny::run(transform, &tables.roots.get(transform.top_root), input, output);
            return Ok(());
        }
        let target = View::exclusive(output, shape.group_len() << log_blowup);
        let source = input.map_or(target, |input| View::shared(input, shape.group_len()));

        // A byte of a 256-bit field is several times the work of any other.
        let work = if computes && size_of::<F>() > 8 { bytes.saturating_mul(4) } else { bytes };
        let count = match work / limits.grain {
            // Waking the first other worker costs more than the rest.
            ..4 => 1,
            _ if crate::threads::is_alone() => 1,
            most => most.min(rayon::current_num_threads()),
        };
        if computes {
            let roots = &*tables.roots.get(transform.top_root);
            return idle.lend(count, limits.scratch(), &mut |workers| {
                F::dispatch(
                    simd,
                    Batches { limits, workers, transform, roots, shape, source, target },
                );
            });
        }
        if log_rows <= 1 && input.is_none() {
            return Ok(());
        }
        let mut source = source.words();
        let mut target = target.words();
        let shape = Shape { width: shape.width * size_of::<F>() / 4, ..shape };
        if log_rows <= 1 {
            (source.stride, target.stride) = (bytes / 4, bytes / 4);
        }
        // SAFETY: the views come from this call's borrows.
        idle.lend(count, limits.scratch(), &mut |workers| unsafe {
            if log_rows <= 1 {
                permute::repeat(limits, workers, (source, target), 1, (bytes / 4, bytes / 4));
            } else {
                permute::reverse(limits, workers, (source, target), shape);
            }
        })
    }
}

/// A transform with all that it needs. Its views come from the borrows of a [`Call`].
struct Batches<'a, F> {
    limits: &'a Limits,
    workers: &'a mut [Worker],
    transform: &'a Transform<F>,
    roots: &'a Roots<F>,
    shape: Shape,
    source: View<'a, F>,
    target: View<'a, F>,
}

impl<F: NttField> Work<F> for Batches<'_, F> {
    type Output = ();

    /// Many short columns are dealt into batches, each of which stays in one core's cache through
    /// all its passes. Otherwise the workers share each pass.
    fn run<L: Lanes<Field = F>>(self, lanes: L) {
        let Self { limits, workers, transform, roots, shape, source, target } = self;
        let route = |workers: &mut [Worker], groups: std::ops::Range<usize>| {
            let shape = Shape { groups: groups.len(), ..shape };
            let views = (source.groups(groups.clone()), target.groups(groups));
            // SAFETY: the call has borrowed the data, and each route has groups of its own.
            unsafe { Route::new(lanes, limits, workers, shape, views) }.run(transform, roots);
        };
        let each = limits.batch / (target.stride * size_of::<F>());
        let each = each.min(shape.groups / (4 * workers.len()));
        // Columns that a single pass takes whole gain nothing from batches.
        let is_short = target.stride * size_of::<L::Vector>() <= limits.leaf;
        if each == 0 || is_short || shape.groups * target.stride * size_of::<F>() <= limits.batch {
            return route(workers, 0..shape.groups);
        }
        let each = 1 << each.ilog2();
        share(workers, shape.groups.div_ceil(each), &|worker, index| {
            route(std::slice::from_mut(worker), index * each..shape.groups.min((index + 1) * each));
        });
    }
}

#[cfg(test)]
mod tests;

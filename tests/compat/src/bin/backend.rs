//! A third backend: it computes in the host's memory, on the calling thread, and passes the suite.

use std::alloc::Layout;
use std::sync::Arc;
use std::time::Instant;

use provium::hal::{
    BackendId, Block, ClearJob, CopyJob, HostSlabs, NttJob, Operation, Pool, PoolConfig, Transform,
};
use provium::{
    Allocator, BabyBear, Backend, Caches, Event, Goldilocks, MatrixLayout, MemoryStats, NttBackend,
    NttField, Order, Result, Stream, StreamRole,
};
use provium_testkit::{Budget, Reference, Suite};

/// A `Pool` is an allocator by itself. The wrapper shows what any other must do.
#[derive(Debug)]
struct ToyAllocator(Pool);

impl Allocator for ToyAllocator {
    fn allocate(&self, layout: Layout, label: &'static str) -> Result<Block> {
        self.0.allocate(layout, label)
    }

    fn stats(&self) -> MemoryStats {
        self.0.stats()
    }

    fn trim(&self) -> Result<()> {
        self.0.trim()
    }
}

/// A handle. Its clones are the same backend.
#[derive(Clone, Debug)]
struct Toy {
    allocator: Arc<ToyAllocator>,
    caches: Arc<Caches>,
}

impl Toy {
    fn new() -> Result<Self> {
        let pool = Pool::new(Arc::new(HostSlabs::for_backend()), PoolConfig::default())?;
        Ok(Self { allocator: Arc::new(ToyAllocator(pool)), caches: Arc::default() })
    }
}

impl Backend for Toy {
    type Allocator = ToyAllocator;
    type Stream = ToyStream;

    fn name(&self) -> &'static str {
        "toy"
    }

    fn id(&self) -> BackendId {
        self.allocator.0.backend()
    }

    fn allocator(&self) -> &ToyAllocator {
        &self.allocator
    }

    fn caches(&self) -> &Caches {
        &self.caches
    }

    fn stream_for(&self, _: StreamRole) -> ToyStream {
        ToyStream(self.clone())
    }

    fn new_stream(&self) -> Result<ToyStream> {
        Ok(self.stream())
    }

    fn synchronize(&self) -> Result<()> {
        Ok(())
    }
}

/// Every operation has run when its call returns, so there is no queue to keep.
#[derive(Clone, Debug)]
struct ToyStream(Toy);

impl Stream for ToyStream {
    type Backend = Toy;

    fn backend(&self) -> &Toy {
        &self.0
    }

    fn run_copy(&self, job: CopyJob<'_>) -> Result<()> {
        let (source, target) = job.into_parts(&[self.0.id()])?;
        target.into_host()?.copy_from_slice(source.into_host()?);
        Ok(())
    }

    fn run_clear(&self, job: ClearJob<'_>) -> Result<()> {
        job.into_parts(&[self.0.id()])?.into_host()?.fill(0);
        Ok(())
    }

    fn record(&self) -> Result<Event> {
        Ok(Event::new(Instant::now()))
    }
}

impl<F: NttField> NttBackend<F> for Toy {
    fn run_ntt(&self, _: &ToyStream, job: NttJob<'_, F>) -> Result<()> {
        let (transform, input, output) = job.into_parts(&[self.id()])?;
        let output = output.into_host()?;
        let input = match input {
            Some(input) => input.into_host()?.to_vec(),
            None => output.to_vec(),
        };
        // One row is moved word for word, even if its elements are not reduced.
        if transform.is_identity() {
            output.copy_from_slice(&input);
            return Ok(());
        }

        let Transform { log_rows, columns, layout, input_order, output_order, .. } = transform;
        let index = |row: usize, column: usize, log_rows: u32, order: Order| {
            let row = if order == Order::BitReversed { reversed(row, log_rows) } else { row };
            match layout {
                MatrixLayout::RowMajor => row * columns + column,
                MatrixLayout::ColumnMajor => (column << log_rows) + row,
            }
        };
        for column in 0..columns {
            let cells = (0..1 << log_rows).map(|row| index(row, column, log_rows, input_order));
            let results = apply(&transform, cells.map(|i| input[i]).collect());
            for (row, result) in results.into_iter().enumerate() {
                output[index(row, column, log_rows + transform.log_blowup, output_order)] = result;
            }
        }
        Ok(())
    }
}

fn reversed(row: usize, log_rows: u32) -> usize {
    row.reverse_bits().unbounded_shr(usize::BITS - log_rows)
}

/// Transforms one column, from natural order to natural order.
fn apply<F: NttField>(transform: &Transform<F>, column: Vec<F>) -> Vec<F> {
    let Transform { log_rows, log_blowup, shift, .. } = *transform;
    match transform.operation {
        Operation::Forward => evaluate(&column, shift, transform.root(log_rows), log_rows),
        Operation::Inverse => interpolate(&column, shift, transform.root(log_rows)),
        Operation::Extend => {
            let coefficients = interpolate(&column, F::one(), transform.root(log_rows));
            let log_len = log_rows + log_blowup;
            evaluate(&coefficients, shift, transform.root(log_len), log_len)
        }
        Operation::BitReverse => (0..column.len()).map(|i| column[reversed(i, log_rows)]).collect(),
    }
}

fn powers<F: NttField>(first: F, ratio: F) -> impl Iterator<Item = F> {
    std::iter::successors(Some(first), move |&power| Some(power * ratio))
}

/// The polynomial's values at `shift`·`root`^k for each k below 2^`log_len`, by Horner's rule.
fn evaluate<F: NttField>(coefficients: &[F], shift: F, root: F, log_len: u32) -> Vec<F> {
    let value = |x: F| coefficients.iter().rev().fold(F::zero(), |sum, &a| sum * x + a);
    powers(shift, root).take(1 << log_len).map(value).collect()
}

/// The inverse of `evaluate`.
fn interpolate<F: NttField>(values: &[F], shift: F, root: F) -> Vec<F> {
    let inverse = |x: F| x.reciprocal().expect("no root, shift or length is zero");
    let sums = evaluate(values, F::one(), inverse(root), values.len().ilog2());
    let factors = powers(inverse(F::from(values.len() as u64)), inverse(shift));
    sums.into_iter().zip(factors).map(|(sum, factor)| sum * factor).collect()
}

fn main() -> anyhow::Result<()> {
    // The toy's time is quadratic, so it gets short columns.
    let mut budget = Budget::TINY;
    (budget.sweep_log_rows, budget.random_bytes) = (5, 1 << 10);
    let suite = Suite::new(Toy::new()?, Reference::Oracle, budget);
    suite.run(Suite::stream_checks())?;
    suite.run(Suite::ntt_checks::<BabyBear>())?;
    for check in Suite::ntt_checks::<Goldilocks>() {
        check.run(&suite)?;
        println!("{}: passed {}", suite.backend.name(), check.name);
    }
    Ok(())
}

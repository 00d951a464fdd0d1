//! The times of the prover's stages, read from its `tracing` spans.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use parking_lot::Mutex;
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Metadata, Subscriber};

/// The name of each span, and what the demo calls it.
const SPANS: [(&str, &str); 5] = [
    ("evaluate_air", "  read the constraints"),
    ("plan_memory", "  compile and plan"),
    ("commit_traces", "  commit to the trace"),
    ("commit_quotients", "  commit to the quotient"),
    ("open_commitments", "  open"),
];

/// The time during which at least one span of a kind was open.
#[derive(Clone, Copy, Default)]
struct Clock {
    depth: usize,
    since: Option<Instant>,
    total: Duration,
}

/// A subscriber with one clock for each of [`SPANS`], whose position is the span's id.
#[derive(Default)]
pub struct Stages(Mutex<[Clock; SPANS.len()]>);

/// Starts timing the stages of every thread.
pub fn watch() -> Result<Arc<Stages>> {
    let stages = Arc::new(Stages::default());
    tracing::subscriber::set_global_default(stages.clone())?;
    Ok(stages)
}

/// Runs `work`, and prints its time.
pub fn timed<T>(label: &str, work: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let result = work();
    print_time(label, start.elapsed());
    result
}

fn print_time(label: &str, time: Duration) {
    println!("{label:<30}{:>10.1} ms", time.as_secs_f64() * 1e3);
}

fn position(metadata: &Metadata<'_>) -> Option<usize> {
    SPANS.iter().position(|&(name, _)| metadata.is_span() && name == metadata.name())
}

impl Stages {
    pub fn print(&self) {
        for ((_, label), clock) in SPANS.into_iter().zip(*self.0.lock()) {
            print_time(label, clock.total);
        }
    }
}

impl Subscriber for Stages {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        position(metadata).is_some()
    }

    fn new_span(&self, span: &Attributes<'_>) -> Id {
        Id::from_u64(position(span.metadata()).expect("only known spans are enabled") as u64 + 1)
    }

    fn enter(&self, span: &Id) {
        let clock = &mut self.0.lock()[span.into_u64() as usize - 1];
        clock.depth += 1;
        clock.since.get_or_insert_with(Instant::now);
    }

    fn exit(&self, span: &Id) {
        let clock = &mut self.0.lock()[span.into_u64() as usize - 1];
        clock.depth -= 1;
        if clock.depth == 0 {
            clock.total += clock.since.take().map_or(Duration::ZERO, |since| since.elapsed());
        }
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}

    fn record_follows_from(&self, _: &Id, _: &Id) {}

    fn event(&self, _: &Event<'_>) {}
}

//! Totals of Provium's `tracing` spans.

use std::fmt::Debug;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tracing::field::{Field, Visit};
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Metadata, Subscriber};

/// What the spans of one name add up to.
#[derive(Clone, Copy, Debug, Default)]
pub struct SpanTotal {
    /// How many there were.
    pub count: usize,
    /// The sum of their fields `bytes`.
    pub bytes: usize,
    /// The time during which at least one was entered.
    pub time: Duration,
    depth: usize,
    since: Option<Instant>,
}

impl Visit for SpanTotal {
    fn record_u64(&mut self, field: &Field, value: u64) {
        if field.name() == "bytes" {
            self.bytes += value as usize;
        }
    }

    fn record_debug(&mut self, _: &Field, _: &dyn Debug) {}
}

/// Runs `work`, and gives the totals of the spans with `names` that it makes on this thread.
pub fn span_totals<T, const N: usize>(
    names: [&'static str; N],
    work: impl FnOnce() -> T,
) -> (T, [SpanTotal; N]) {
    let totals = Arc::new(Totals { names, totals: Mutex::new([SpanTotal::default(); N]) });
    let result = tracing::subscriber::with_default(totals.clone(), work);
    (result, *totals.totals.lock())
}

/// A span's id is one more than the position of its name.
struct Totals<const N: usize> {
    names: [&'static str; N],
    totals: Mutex<[SpanTotal; N]>,
}

impl<const N: usize> Totals<N> {
    fn position(&self, metadata: &Metadata<'_>) -> Option<usize> {
        self.names.iter().position(|&name| metadata.is_span() && name == metadata.name())
    }
}

impl<const N: usize> Subscriber for Totals<N> {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        // `span_enabled!` asks by the target alone.
        let is_asked = |name: &&str| {
            metadata.name().starts_with("enabled") && metadata.target().ends_with(name)
        };
        self.position(metadata).is_some() || self.names.iter().any(is_asked)
    }

    fn new_span(&self, span: &Attributes<'_>) -> Id {
        let position = self.position(span.metadata()).expect("only the named spans are enabled");
        let total = &mut self.totals.lock()[position];
        total.count += 1;
        span.record(total);
        Id::from_u64(position as u64 + 1)
    }

    fn enter(&self, span: &Id) {
        let total = &mut self.totals.lock()[span.into_u64() as usize - 1];
        total.depth += 1;
        total.since.get_or_insert_with(Instant::now);
    }

    fn exit(&self, span: &Id) {
        let total = &mut self.totals.lock()[span.into_u64() as usize - 1];
        total.depth -= 1;
        if total.depth == 0 {
            total.time += total.since.take().map_or(Duration::ZERO, |since| since.elapsed());
        }
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}

    fn record_follows_from(&self, _: &Id, _: &Id) {}

    fn event(&self, _: &Event<'_>) {}
}

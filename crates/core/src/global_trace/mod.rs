//! The trace of SP1's Global chip: the capability trait and its checks. Nothing here is a stable interface.

mod layout;
pub mod poseidon2;

use crate::__private::check_stream;
use crate::hal::BackendId;
use crate::{Backend, Buffer, Error, KoalaBear, Result, SepticPoint, Slice, SliceMut, Stream};

pub(crate) use layout::Interaction;
pub use layout::{Chip, Columns, FirstFault, RoundConstants, Summary, WIDTH, point_cells};

/// The name in messages.
pub const NAME: &str = "global trace";

/// The most rows of a trace, whose indices are field elements.
pub const MAX_ROWS: usize = 1 << 30;

/// An offset is one byte.
const MAX_OFFSETS: u32 = 256;

/// A backend that writes the Global chip's trace. Every backend gives the same bits.
pub trait GlobalTraceBackend: Backend {
    /// Queues a checked job. This is what a backend implements.
    ///
    /// # Errors
    ///
    /// As for [`global_trace`](Self::global_trace).
    fn run_global_trace(&self, stream: &Self::Stream, job: GlobalTraceJob<'_>) -> Result<()>;

    /// Queues the column-major trace of `events`, which are 36 bytes each and aligned to 4, and returns its
    /// one summary. Unless that has a fault, every cell of `trace` is written.
    ///
    /// # Errors
    ///
    /// `trace` is not [`WIDTH`] columns of 1 to [`MAX_ROWS`] rows, with a row for each event; the chip's
    /// columns do not fill it, or it has over 256 offsets; an operand or the stream belongs to another
    /// backend; memory ran out; or the device failed.
    fn global_trace(
        &self,
        stream: &Self::Stream,
        chip: &Chip,
        events: Slice<'_, u8>,
        trace: SliceMut<'_, KoalaBear>,
    ) -> Result<Buffer<Summary>> {
        let invalid = |cause: &str| Err(Error::invalid(format!("{NAME}: {cause}")));
        check_stream(NAME, self, stream)?;
        let is_aligned = events.region().address().is_multiple_of(align_of::<Interaction>() as u64);
        if !events.len().is_multiple_of(size_of::<Interaction>())
            || !(is_aligned || events.is_empty())
        {
            return invalid("the events are not whole and aligned");
        }
        let count = events.len() / size_of::<Interaction>();
        let height = trace.len() / WIDTH;
        if trace.len() != height * WIDTH || !(count.max(1)..=MAX_ROWS).contains(&height) {
            return invalid("the trace's size does not fit the events");
        }
        if !chip.columns.fill_the_trace() {
            return invalid("the chip's columns overlap, or lie outside the trace");
        }
        if chip.offset_limit > MAX_OFFSETS {
            return invalid("the chip has over 256 offsets");
        }
        // SAFETY: a backend writes every point before it reads any.
        let mut points =
            unsafe { Buffer::uninit(self.allocator(), count + 1, "global trace sums") }?;
        let mut summary = stream.zeros_with_label(1, "global trace summary")?;
        let operands = GlobalTraceOperands {
            chip,
            events,
            height,
            trace,
            points: (&mut points).into(),
            summary: (&mut summary).into(),
        };
        self.run_global_trace(stream, GlobalTraceJob(operands))?;
        Ok(summary)
    }
}

/// The operands of one trace.
#[derive(Debug)]
pub struct GlobalTraceOperands<'a> {
    /// The constants. Its groups of columns fill the trace.
    pub chip: &'a Chip,
    /// Whole events, aligned to 4 if there are any.
    pub events: Slice<'a, u8>,
    /// The rows: at least one, no fewer than the events, and at most [`MAX_ROWS`].
    pub height: usize,
    /// `height` cells for each column.
    pub trace: SliceMut<'a, KoalaBear>,
    /// Scratch: one point more than there are events.
    pub points: SliceMut<'a, SepticPoint>,
    /// One summary, of zeros.
    pub summary: SliceMut<'a, Summary>,
}

/// Operands that are as their documentation says.
#[derive(Debug)]
pub struct GlobalTraceJob<'a>(GlobalTraceOperands<'a>);

impl<'a> GlobalTraceJob<'a> {
    /// The operands.
    ///
    /// # Errors
    ///
    /// An operand is neither the host's nor one of `backends`'.
    pub fn into_parts(self, backends: &[BackendId]) -> Result<GlobalTraceOperands<'a>> {
        let GlobalTraceOperands { events, trace, points, summary, .. } = &self.0;
        [events.region(), trace.region(), points.region(), summary.region()]
            .iter()
            .try_for_each(|region| region.check_owner(NAME, backends))?;
        Ok(self.0)
    }
}

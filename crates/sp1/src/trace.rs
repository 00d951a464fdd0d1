use provium::__private::global_trace::{Chip, GlobalTraceBackend, MAX_ROWS, NAME, WIDTH};
use provium::{
    Backend, Buffer, DeviceStream, Error, KoalaBear, Matrix, MatrixLayout, MatrixMut, Result,
    Slice, SliceMut, Stream,
};

use crate::chip::{self, CHIP};
use crate::{Digest, GlobalEvent, PendingDigest, PendingTrace};

/// The Global chip's main trace in the backend's memory, and what a shard records about it.
#[derive(Debug)]
pub struct GlobalTrace {
    pub(crate) cells: Buffer<KoalaBear>,
    pub(crate) event_count: usize,
    pub(crate) digest: Digest,
}

impl GlobalTrace {
    /// The number of columns.
    pub const WIDTH: usize = WIDTH;

    /// Queues the trace of `events` on `stream`. They may lie in a buffer of its backend or on the
    /// host, and there may be none.
    ///
    /// # Errors
    ///
    /// Memory ran out, the events belong to another backend, or there are more than 2^30. Faults in
    /// the events themselves come from [`PendingTrace`], on every backend.
    pub fn generate<'a>(
        stream: &DeviceStream,
        events: impl Into<Slice<'a, GlobalEvent>>,
    ) -> Result<PendingTrace> {
        generate(stream, events.into(), &CHIP)
    }

    /// As [`generate`](Self::generate), into a column-major matrix of the caller's, such as one in another
    /// library's memory. All rows past the events are padding. The cells are worthless if the result has a fault.
    ///
    /// # Errors
    ///
    /// As for [`generate`](Self::generate), or `trace` is row-major, has not [`WIDTH`](Self::WIDTH) columns, or has
    /// no rows, fewer than there are events or more than 2^30.
    pub fn generate_into<'a>(
        stream: &DeviceStream,
        events: impl Into<Slice<'a, GlobalEvent>>,
        trace: MatrixMut<'_, KoalaBear>,
    ) -> Result<PendingDigest> {
        let events = events.into();
        let least = events.len().max(1);
        if trace.layout() != MatrixLayout::ColumnMajor
            || trace.columns() != WIDTH
            || !(least..=MAX_ROWS).contains(&trace.rows())
        {
            return Err(Error::invalid(format!(
                "{NAME}: the matrix is {:?} with {} columns and {} rows, and must be ColumnMajor \
                 with {WIDTH} columns and {least} to 2^30 rows",
                trace.layout(),
                trace.columns(),
                trace.rows(),
            )));
        }
        write(stream, events, &CHIP, trace.into_slice())
    }

    /// The trace as a column-major matrix: a row for each event, padded to a multiple of 32 rows, or
    /// to 16 if there is no event. Cells are in Montgomery form, as SP1 keeps them.
    pub fn matrix(&self) -> Matrix<'_, KoalaBear> {
        Matrix::column_major(&self.cells, chip::height(self.event_count), Self::WIDTH)
            .expect("the buffer was made for this shape")
    }

    /// The cells of the [`matrix`](Self::matrix).
    pub fn into_buffer(self) -> Buffer<KoalaBear> {
        self.cells
    }

    /// The running sum after the last event.
    pub fn digest(&self) -> Digest {
        self.digest
    }

    /// The number of events.
    pub fn event_count(&self) -> usize {
        self.event_count
    }
}

/// [`GlobalTrace::generate`] from another start and with fewer offsets, which brings into reach the
/// errors that real events cannot cause.
///
/// # Errors
///
/// As for [`GlobalTrace::generate`].
pub fn generate_with<'a>(
    stream: &DeviceStream,
    events: impl Into<Slice<'a, GlobalEvent>>,
    start: Digest,
    offset_limit: u32,
) -> Result<PendingTrace> {
    let start = start.point();
    let offset_limit = offset_limit.min(CHIP.offset_limit);
    let chip = Chip { start, padding_sum: start + CHIP.padding_point, offset_limit, ..*CHIP };
    generate(stream, events.into(), &chip)
}

fn generate(
    stream: &DeviceStream,
    events: Slice<'_, GlobalEvent>,
    chip: &Chip,
) -> Result<PendingTrace> {
    let device = stream.backend();
    let count = events.len();
    if count > MAX_ROWS {
        return Err(Error::invalid(format!("{NAME}: {count} events are more than 2^30")));
    }
    let len = chip::height(count).saturating_mul(WIDTH);
    // SAFETY: a backend writes every cell, and a trace with a fault is never handed out.
    let mut cells = unsafe { Buffer::uninit(device.allocator(), len, NAME) }?;
    let digest = write(stream, events, chip, (&mut cells).into())?;
    Ok(PendingTrace { cells, event_count: count, digest })
}

fn write(
    stream: &DeviceStream,
    events: Slice<'_, GlobalEvent>,
    chip: &Chip,
    cells: SliceMut<'_, KoalaBear>,
) -> Result<PendingDigest> {
    let _span = tracing::debug_span!("global_trace", events = events.len()).entered();
    let summary = stream.backend().global_trace(stream, chip, events.into_bytes(), cells)?;
    PendingDigest::new(stream, chip, summary)
}

use provium::__private::global_trace::{Chip, Job};
use provium::hal::Space;
use provium::{
    Backend, Buffer, DeviceStream, Error, KoalaBear, Matrix, Result, SepticPoint, Slice, Stream,
};

use crate::chip::{self, CHIP};
use crate::{Digest, GlobalEvent, PendingTrace, cpu};

/// The most events of one trace, whose indices are field elements.
const MAX_EVENTS: usize = 1 << 30;

/// The Global chip's main trace in the backend's memory, and what a shard records about it.
#[derive(Debug)]
pub struct GlobalTrace {
    pub(crate) cells: Buffer<KoalaBear>,
    pub(crate) event_count: usize,
    pub(crate) digest: Digest,
}

impl GlobalTrace {
    /// The number of columns.
    pub const WIDTH: usize = chip::WIDTH;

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
    let (start, offset_limit) = (start.point(), offset_limit.min(CHIP.offset_limit));
    let chip = Chip { start, padding_sum: start + CHIP.padding_point, offset_limit, ..*CHIP };
    generate(stream, events.into(), &chip)
}

fn generate(
    stream: &DeviceStream,
    events: Slice<'_, GlobalEvent>,
    chip: &Chip,
) -> Result<PendingTrace> {
    let (device, count) = (stream.backend(), events.len());
    let _span = tracing::debug_span!("global_trace", events = count).entered();
    if count > MAX_EVENTS {
        return Err(Error::invalid(format!("global trace: {count} events are more than 2^30")));
    }
    let height = chip::height(count);
    let len = height.saturating_mul(chip::WIDTH);
    // SAFETY: either backend writes every cell, and a trace with a fault is never handed out.
    let mut cells = unsafe { Buffer::uninit(device.allocator(), len, "global trace") }?;
    // SAFETY: either backend writes every point before it scans them.
    let mut points: Buffer<SepticPoint> =
        unsafe { Buffer::uninit(device.allocator(), count + 1, "global trace sums") }?;
    let mut summary = stream.zeros_with_label(1, "global trace summary")?;

    if let Some(cpu) = device.as_cpu() {
        // The memory of a dry run is not the processor's, and there is nothing to compute.
        if matches!(cells.slice(..)?.region().space(), Space::Cpu(_)) {
            events.region().check_owner("global trace", &[cpu.id()])?;
            let (cells, points) = (cells.slice_mut(..)?, points.slice_mut(..)?);
            let found =
                cpu::trace(cpu, chip, events.into_host()?, cells.into_host()?, points.into_host()?);
            stream.copy(&[found?], &mut summary)?;
        }
    } else {
        let is_on_host = events.region().space() == Space::Host;
        let uploaded = is_on_host.then(|| stream.upload(events)).transpose()?;
        let job = Job {
            chip,
            events: uploaded.as_ref().map_or(events, Slice::from).into_bytes(),
            height,
            trace: (&mut cells).into(),
            points: (&mut points).into(),
            summary: (&mut summary).into(),
        };
        // SAFETY: the operands were made above with the sizes that a job needs, and the chip's
        // columns are those below `WIDTH`.
        unsafe { stream.run_global_trace(job) }?;
    }
    PendingTrace::new(stream, chip, cells, count, summary)
}

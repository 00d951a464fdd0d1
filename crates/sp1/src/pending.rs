use std::pin::Pin;

use provium::__private::global_trace::{Chip, Summary};
use provium::{
    Backend, Buffer, Device, DeviceStream, Error, Event, KoalaBear, Result, SepticPoint, Stream,
};

use crate::chip::KIND_LIMIT;
use crate::{Digest, GlobalTrace};

/// A trace that has been queued. [`wait`](Self::wait) for it, or `.await` it on any executor.
/// Neither waits for work that was queued after it. Dropping it does not block.
#[derive(Debug)]
#[must_use = "faults in the events are reported only when the trace is waited for"]
pub struct PendingTrace {
    pub(crate) cells: Buffer<KoalaBear>,
    pub(crate) event_count: usize,
    pub(crate) digest: PendingDigest,
}

impl PendingTrace {
    /// Blocks until the trace is written, and fetches its digest.
    ///
    /// # Errors
    ///
    /// As for [`PendingDigest::wait`].
    pub fn wait(self) -> Result<GlobalTrace> {
        let Self { cells, event_count, digest } = self;
        Ok(GlobalTrace { cells, event_count, digest: digest.wait()? })
    }
}

impl IntoFuture for PendingTrace {
    type Output = Result<GlobalTrace>;
    type IntoFuture = Pin<Box<dyn Future<Output = Self::Output> + Send>>;

    fn into_future(self) -> Self::IntoFuture {
        let Self { cells, event_count, digest } = self;
        Box::pin(async move { Ok(GlobalTrace { cells, event_count, digest: digest.await? }) })
    }
}

/// The digest of a trace that has been queued into the caller's matrix. It is waited for as a
/// [`PendingTrace`] is.
#[derive(Debug)]
#[must_use = "faults in the events are reported only when the digest is waited for"]
pub struct PendingDigest {
    summary: Buffer<Summary>,
    offset_limit: u32,
    done: Event,
    device: Device,
}

impl PendingDigest {
    pub(crate) fn new(
        stream: &DeviceStream,
        chip: &Chip,
        summary: Buffer<Summary>,
    ) -> Result<Self> {
        let done = stream.record()?;
        let device = stream.backend().clone();
        Ok(Self { summary, offset_limit: chip.offset_limit, done, device })
    }

    /// Blocks until the trace is written, and fetches its digest. A dry run gives
    /// [`Digest::empty`].
    ///
    /// # Errors
    ///
    /// The device failed, or [`InvalidInput`](provium::ErrorKind::InvalidInput) with the index of
    /// the first event that is outside the accepted range; failing that, of the first that no offset
    /// lifts to the curve; failing that, of the first that takes the running sum to infinity.
    pub fn wait(self) -> Result<Digest> {
        let Self { summary, offset_limit, device, .. } = self;
        // On the caller's stream the copy would queue behind later work.
        let summary = device.new_stream()?.download(&summary)?[0];
        let refuse = |index: usize, cause: &str| {
            Err(Error::invalid(format!("global trace: event {index} {cause}")))
        };
        if let Some(index) = summary.out_of_range.index() {
            let cause = format!(
                "is outside the accepted range: its words must be below {}, its kind below \
                 {KIND_LIMIT}, and its direction 0 or 1",
                KoalaBear::MODULUS
            );
            return refuse(index, &cause);
        }
        if let Some(index) = summary.not_lifted.index() {
            return refuse(index, &format!("has no point at any of {offset_limit} offsets"));
        }
        if let Some(index) = summary.at_infinity.index() {
            return refuse(index, "takes the running sum to the point at infinity");
        }
        let is_dry = summary.digest == SepticPoint::INFINITY;
        Ok(if is_dry { Digest::empty() } else { Digest(summary.digest) })
    }
}

impl IntoFuture for PendingDigest {
    type Output = Result<Digest>;
    type IntoFuture = Pin<Box<dyn Future<Output = Self::Output> + Send>>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(async move {
            self.done.clone().await?;
            self.wait()
        })
    }
}

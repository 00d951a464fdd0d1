//! Commits to wide traces while an adapter is still evaluating and compiling their AIRs.
//!
//! What the whole proof needs is known only afterwards. So the commitment has a reservation of its own, for
//! which it does not wait. If the rest cannot be had at once, it is given up, and not tried again for such traces.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;
use std::{panic, thread};

use provium::prelude::*;
use provium::{Device, Matrix, Result};

use crate::keeping::{Keeping, Residence};
use crate::plan::Recorded;
use crate::{Commitment, Evaluations, Scheme, StarkField};

/// Smaller traces are committed to in less time than a thread takes to start.
const MIN_BYTES: usize = 1 << 20;

/// The commitment to a proof's traces.
#[derive(Debug)]
pub struct HeadStart<F: StarkField> {
    pub(crate) commitment: Commitment<F>,
    recorded: Arc<Recorded>,
}

impl<F: StarkField> HeadStart<F> {
    pub(crate) fn give_up(self) {
        self.recorded.was_wasted.store(true, Ordering::Relaxed);
    }
}

impl<F: StarkField> Scheme<F> {
    /// Calls `prepare`, and meanwhile commits to `traces` if that is likely to be of use. A scheme that draws
    /// never does, since giving up would move its generators.
    ///
    /// # Errors
    ///
    /// Those of `prepare`, and then those of the commitment.
    pub fn with_head_start<T>(
        &self,
        device: &Device,
        traces: &[Matrix<'_, F>],
        prepare: impl FnOnce() -> Result<T>,
    ) -> Result<(T, Option<HeadStart<F>>)> {
        let Some((job, recorded)) = self.reserve_head_start(device, traces) else {
            return Ok((prepare()?, None));
        };
        let dispatch = tracing::dispatcher::get_default(Clone::clone);
        let span = tracing::info_span!("commit_traces");
        let commit = move || {
            let _subscribed = tracing::dispatcher::set_default(&dispatch);
            let commitment = span.in_scope(|| self.commit_ahead(&job, traces))?;
            Ok(HeadStart { commitment, recorded })
        };
        thread::scope(|scope| {
            let committing = thread::Builder::new().spawn_scoped(scope, commit);
            let prepared = prepare()?;
            let joined = committing
                .ok()
                .map(|it| it.join().unwrap_or_else(|cause| panic::resume_unwind(cause)));
            Ok((prepared, joined.transpose()?))
        })
    }

    fn commit_ahead(&self, device: &Device, traces: &[Matrix<'_, F>]) -> Result<Commitment<F>> {
        let inputs: Vec<_> = traces.iter().copied().map(Evaluations::new).collect();
        self.commit_keeping(
            &device.stream(),
            &inputs,
            &Keeping::new(Residence::Resident, usize::MAX),
            &mut || (),
        )
    }

    /// Whatever goes wrong here is left for the proof itself to find.
    fn reserve_head_start(
        &self,
        device: &Device,
        traces: &[Matrix<'_, F>],
    ) -> Option<(Device, Arc<Recorded>)> {
        let bytes: usize = traces.iter().map(|trace| trace.into_slice().region().bytes()).sum();
        if self.draws() || bytes < MIN_BYTES || device.as_cpu().is_some() || device.is_dry_gpu() {
            return None;
        }
        // No proof's key starts with zero.
        let shapes = traces.iter().flat_map(|trace| [trace.rows(), trace.columns()]);
        let key = (
            [0].into_iter().chain(shapes).collect(),
            &Vec::from_iter(traces.iter().copied().map(Some))[..],
        );
        let work = |dry: &Device, scheme: &Self| scheme.commit_ahead(dry, traces).map(drop);
        let recorded = self.recorded(device, &Keeping::whole(), key, &work).ok()?;
        // The temporary memory stays reserved for the whole proof, so it must be little beside the LDEs.
        let is_wide =
            recorded.blueprint.arena_bytes() < (bytes << self.fri.log_blowup) * 5 / 4 + (80 << 20);
        if !is_wide || recorded.was_wasted.load(Ordering::Relaxed) {
            return None;
        }
        let job =
            device.clone().with_wait_limit(Duration::ZERO).reserve(&recorded.blueprint).ok()??;
        Some((job, recorded))
    }
}

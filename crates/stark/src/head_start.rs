//! Commits to a trace while an adapter is still evaluating its AIR.
//!
//! Whether a proof fits is known only once the AIR has been evaluated. So the commitment is a guess: it is
//! made only if an AIR of that name has passed a dry run with such a trace, and is dropped unless this very
//! table has.

use std::{panic, slice, thread};

use provium::prelude::*;
use provium::{Device, Matrix, Result};

use crate::air::{Table, compile_during};
use crate::plan::MemoryPlan;
use crate::{Commitment, Evaluations, ExtensionField, Scheme, StarkField};

/// The commitment to a proof's one trace. That proof is known to fit.
#[derive(Debug)]
pub struct HeadStart<F: StarkField>(pub(crate) Commitment<F>);

/// A table, and perhaps the commitment to its trace.
type Started<E> = (Table<E>, Option<HeadStart<<E as ExtensionField>::Base>>);

impl<F: StarkField> Scheme<F> {
    /// Calls `evaluate` for the table of the AIR `name`, and meanwhile commits to `trace` if that is likely
    /// to be of use. A scheme that draws never does, since a wrong guess would move its generators.
    ///
    /// # Errors
    ///
    /// Those of `evaluate`, and then those of the commitment.
    pub fn with_head_start<E: ExtensionField<Base = F>>(
        &self,
        device: &Device,
        name: &str,
        trace: Matrix<'_, F>,
        evaluate: &dyn Fn() -> Result<Table<E>>,
    ) -> Result<Started<E>> {
        let plan = MemoryPlan::new::<E>(device, self, &[Some(trace)]);
        if self.draws() || !plan.is_familiar(name, trace) {
            return Ok((evaluate()?, None));
        }
        let dispatch = tracing::dispatcher::get_default(Clone::clone);
        let span = tracing::info_span!("commit_traces");
        let commit = || {
            let _subscribed = tracing::dispatcher::set_default(&dispatch);
            span.in_scope(|| self.commit(&device.stream(), &[Evaluations::new(trace)]))
        };
        thread::scope(|scope| {
            let committing = thread::Builder::new().spawn_scoped(scope, commit);
            let table = evaluate()?;
            let Ok(committing) = committing else { return Ok((table, None)) };
            let fits = plan.has_passed(slice::from_ref(&table));
            let join = || committing.join().unwrap_or_else(|cause| panic::resume_unwind(cause));
            let commitment = match fits {
                true => compile_during(slice::from_ref(&table), join)?,
                false => join()?,
            };
            Ok((table, fits.then_some(HeadStart(commitment))))
        })
    }
}

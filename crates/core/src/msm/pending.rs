use std::fmt;
use std::pin::Pin;

use ark_ec::CurveGroup;
use ark_ec::short_weierstrass::Projective;

use crate::{Event, MsmCurve, Result};

/// An MSM that has been queued. [`wait`](Self::wait) for it, or `.await` it on any executor. Neither
/// waits for work that was queued after it. Dropping it does not block.
#[must_use = "the sum is given only when it is waited for"]
pub struct PendingMsm<C: MsmCurve> {
    done: Option<Event>,
    fetch: Box<dyn FnOnce() -> Result<Projective<C>> + Send + Sync>,
}

impl<C: MsmCurve> PendingMsm<C> {
    /// For backends: a sum that is known.
    pub fn ready(sum: Projective<C>) -> Self {
        Self { done: None, fetch: Box::new(move || Ok(sum)) }
    }

    /// For backends: a sum that `fetch` waits for, and can give at once after `done`.
    pub fn after(
        done: Event,
        fetch: impl FnOnce() -> Result<Projective<C>> + Send + Sync + 'static,
    ) -> Self {
        Self { done: Some(done), fetch: Box::new(fetch) }
    }

    /// Blocks until the sum is known. Its z is 1 unless it is the point at infinity, so every
    /// backend gives the same bits. A dry run gives that point.
    ///
    /// # Errors
    ///
    /// The device failed.
    pub fn wait(self) -> Result<Projective<C>> {
        Ok((self.fetch)()?.into_affine().into())
    }
}

impl<C: MsmCurve> IntoFuture for PendingMsm<C> {
    type Output = Result<Projective<C>>;
    type IntoFuture = Pin<Box<dyn Future<Output = Self::Output> + Send>>;

    fn into_future(mut self) -> Self::IntoFuture {
        Box::pin(async move {
            if let Some(done) = self.done.take() {
                done.await?;
            }
            self.wait()
        })
    }
}

impl<C: MsmCurve> fmt::Debug for PendingMsm<C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "PendingMsm({})", C::NAME)
    }
}

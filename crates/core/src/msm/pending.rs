use std::fmt;
use std::pin::Pin;

use ark_ec::CurveGroup;
use ark_ec::short_weierstrass::Projective;

use super::reduced_coordinate;
use crate::{Event, MsmCurve, Result};

/// An MSM that has been queued. [`wait`](Self::wait) for it, or `.await` it on any executor. Neither
/// waits for work that was queued after it. Dropping it does not block.
///
/// ```
/// use provium_core::ark_ec::short_weierstrass::SWCurveConfig;
/// use provium_core::{Backend, Bn254Fr, Bn254G1, Cpu, MsmBackend};
///
/// let (cpu, g) = (Cpu::new()?, Bn254G1::GENERATOR);
/// let stream = cpu.stream();
/// let first = cpu.start_msm(&stream, &[g], &[Bn254Fr::from(2)])?;
/// let second = cpu.start_msm(&stream, &[-g], &[Bn254Fr::from(1)])?;
/// assert_eq!(first.wait()? + second.wait()?, g);
/// # Ok::<(), provium_core::Error>(())
/// ```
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
        let mut sum = (self.fetch)()?;
        sum.z = reduced_coordinate(sum.z);
        Ok(sum.into_affine().into())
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

#[cfg(test)]
mod tests {
    use ark_bn254::Fq;
    use ark_ff::{Field, PrimeField, Zero};

    use super::*;
    use crate::Bn254G1;

    #[test]
    fn a_z_that_is_a_multiple_of_p_is_infinity() {
        let z = Fq::new_unchecked(Fq::MODULUS);
        let sum = Projective::<Bn254G1>::new_unchecked(Fq::ONE, Fq::ONE, z);
        assert!(PendingMsm::ready(sum).wait().unwrap().is_zero());
    }
}

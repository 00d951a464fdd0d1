//! Several MSMs of the same scalars, which a backend may sort once for all of them.

use std::any::Any;

use super::MsmJob;
use crate::{BaseSlice, Error, MsmBackend, MsmCurve, NttField, PendingMsm, Result, Slice};

/// Scalars for several MSMs, in any groups that they suit.
#[derive(Debug)]
pub struct SharedScalars<'a, F: NttField> {
    scalars: Slice<'a, F>,
    skipped: Slice<'a, u8>,
    digits: Option<Box<dyn Any + Send + Sync>>,
}

/// A backend's view of [`SharedScalars`].
#[derive(Debug)]
pub struct SharedSort<'a> {
    /// A byte for each term. One that is not zero says that its base is at infinity in every MSM.
    pub skipped: Slice<'a, u8>,
    /// What the backend left here during the last of the MSMs.
    pub digits: &'a mut Option<Box<dyn Any + Send + Sync>>,
}

impl<'a, F: NttField> SharedScalars<'a, F> {
    /// `skipped` is as in [`SharedSort`].
    ///
    /// # Errors
    ///
    /// The lengths differ.
    pub fn new(scalars: Slice<'a, F>, skipped: Slice<'a, u8>) -> Result<Self> {
        if scalars.len() != skipped.len() {
            let message = format!("msm: {} flags for {} scalars", skipped.len(), scalars.len());
            return Err(Error::invalid(message));
        }
        Ok(Self { scalars, skipped, digits: None })
    }

    /// # Errors
    ///
    /// As for [`MsmBackend::start_msm`].
    pub fn start_msm<C: MsmCurve<ScalarField = F>, B: MsmBackend<C>>(
        &mut self,
        backend: &B,
        stream: &B::Stream,
        bases: BaseSlice<'_, C>,
    ) -> Result<PendingMsm<C>> {
        let shared = SharedSort { skipped: self.skipped, digits: &mut self.digits };
        MsmJob { bases, scalars: self.scalars, shared: Some(shared) }.start(backend, stream)
    }
}

//! Multi-scalar multiplication: the capability trait and its checks.

mod bases;
mod curve;
mod pending;
mod shared;
mod windows;

use ark_ec::short_weierstrass::{Affine, Projective};

use crate::__private::check_stream;
use crate::hal::BackendId;
use crate::{Backend, Error, ErrorKind, Result, Slice, Stream};

pub use bases::{BaseSlice, Bases, Multiples, WriteBases};
pub(crate) use curve::reduced_coordinate;
pub use curve::{
    Bls12_381G1, Bls12_381G2, Bn254G1, Bn254G2, MsmCurve, first_off_curve, is_on_curve,
};
pub use pending::PendingMsm;
pub use shared::{SharedScalars, SharedSort};
pub use windows::Windows;

/// How [`MsmBackend::upload_bases`] prepares the bases. The default keeps them as they are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct MsmOptions {
    max_bytes: usize,
}

impl MsmOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Lets a device keep multiples of the bases, in up to `max_bytes` together with the bases
    /// themselves, which makes each MSM faster. It takes less where more would not help, or would
    /// leave no room for an MSM's scratch memory, so `usize::MAX` is allowed.
    #[must_use]
    pub fn precompute(self, max_bytes: usize) -> Self {
        Self { max_bytes }
    }

    /// The limit that [`precompute`](Self::precompute) set, or 0.
    pub fn max_bytes(&self) -> usize {
        self.max_bytes
    }
}

/// A backend that computes sums of multiples of points of the group `C`.
///
/// Bases may be equal, opposite or at infinity. They are not checked: with a point outside the
/// group of prime order, the sum is unspecified. An MSM whose scratch memory does not fit runs in
/// chunks. That memory is wiped if the scalars lie in a buffer that is.
///
/// ```
/// use provium_core::{Backend, Bn254Fr, Bn254G1, Cpu, MsmBackend, MsmOptions};
/// use ark_ec::short_weierstrass::SWCurveConfig;
///
/// let (cpu, g) = (Cpu::new()?, Bn254G1::GENERATOR);
/// let stream = cpu.stream();
/// let bases = cpu.upload_bases(&stream, &[g, g, -g], &MsmOptions::new())?;
/// let sum = cpu.msm(&stream, bases.slice(1..)?, &[7, 4].map(Bn254Fr::from))?;
/// assert_eq!(sum, g * Bn254Fr::from(3));
/// # Ok::<(), provium_core::Error>(())
/// ```
///
/// # Errors
///
/// Every method returns [`InvalidInput`](ErrorKind::InvalidInput) if the numbers of bases and
/// scalars differ, or an operand or the stream belongs to another backend, and
/// [`OutOfMemory`](ErrorKind::OutOfMemory) if the bases or the smallest chunk do not fit. A GPU
/// returns [`Unsupported`](ErrorKind::Unsupported) for more than 2^31 resident bases, and for a curve
/// whose Cargo feature is off.
#[allow(clippy::missing_errors_doc)]
pub trait MsmBackend<C: MsmCurve>: Backend {
    /// Queues a checked job. This is what a backend implements; call the other methods instead.
    fn run_msm(&self, stream: &Self::Stream, job: MsmJob<'_, C>) -> Result<PendingMsm<C>>;

    /// Makes `len` bases of what `write` gives. A backend implements this if it prepares bases.
    #[doc(hidden)]
    fn make_bases(
        &self,
        stream: &Self::Stream,
        len: usize,
        write: &WriteBases<'_, C>,
        _options: &MsmOptions,
    ) -> Result<Bases<C>> {
        Bases::written(stream, len, write)
    }

    /// The index of the first point that is off the curve, or has a coordinate that is not below the
    /// modulus. A dry run finds none.
    #[doc(hidden)]
    fn find_off_curve(
        &self,
        stream: &Self::Stream,
        points: Slice<'_, Affine<C>>,
    ) -> Result<Option<usize>> {
        Ok(first_off_curve(&stream.download(points)?))
    }

    /// Copies `points` to the backend, for any number of MSMs over any ranges of them.
    fn upload_bases<'a>(
        &self,
        stream: &Self::Stream,
        points: impl Into<Slice<'a, Affine<C>>>,
        options: &MsmOptions,
    ) -> Result<Bases<C>> {
        let points = points.into();
        let _span = tracing::debug_span!("upload_bases", len = points.len()).entered();
        check_stream("upload_bases", self, stream)?;
        self.make_bases(stream, points.len(), &|bases| stream.copy(points, bases), options)
    }

    /// Queues the sum of each scalar times its base. Operands on the host are uploaded in chunks
    /// while earlier chunks are summed.
    fn start_msm<'a>(
        &self,
        stream: &Self::Stream,
        bases: impl Into<BaseSlice<'a, C>>,
        scalars: impl Into<Slice<'a, C::ScalarField>>,
    ) -> Result<PendingMsm<C>> {
        MsmJob { bases: bases.into(), scalars: scalars.into(), shared: None }.start(self, stream)
    }

    /// As [`start_msm`](Self::start_msm), and waits for the sum.
    fn msm<'a>(
        &self,
        stream: &Self::Stream,
        bases: impl Into<BaseSlice<'a, C>>,
        scalars: impl Into<Slice<'a, C::ScalarField>>,
    ) -> Result<Projective<C>> {
        self.start_msm(stream, bases, scalars)?.wait()
    }
}

/// An MSM of at least one term, with as many scalars as bases.
#[derive(Debug)]
pub struct MsmJob<'a, C: MsmCurve> {
    bases: BaseSlice<'a, C>,
    scalars: Slice<'a, C::ScalarField>,
    shared: Option<SharedSort<'a>>,
}

impl<'a, C: MsmCurve> MsmJob<'a, C> {
    fn start<B: MsmBackend<C>>(self, backend: &B, stream: &B::Stream) -> Result<PendingMsm<C>> {
        let _span = tracing::debug_span!("msm", group = C::NAME, len = self.bases.len()).entered();
        check_stream("msm", backend, stream)?;
        match (self.bases.len(), self.scalars.len()) {
            (bases, scalars) if bases != scalars => Err(Error::invalid(format!(
                "msm: there are {bases} bases and {scalars} scalars; take a slice of the longer"
            ))),
            (0, _) => Ok(PendingMsm::ready(Projective::default())),
            _ => backend.run_msm(stream, self),
        }
    }

    /// What other MSMs of these scalars share, if there are any.
    ///
    /// # Errors
    ///
    /// As for [`into_parts`](Self::into_parts).
    #[doc(hidden)]
    pub fn take_shared_sort(&mut self, backends: &[BackendId]) -> Result<Option<SharedSort<'a>>> {
        self.shared.iter().try_for_each(|it| it.skipped.region().check_owner("msm", backends))?;
        Ok(self.shared.take())
    }

    /// The bases and the scalars.
    ///
    /// # Errors
    ///
    /// An operand is neither the host's nor one of `backends`'.
    pub fn into_parts(
        self,
        backends: &[BackendId],
    ) -> Result<(BaseSlice<'a, C>, Slice<'a, C::ScalarField>)> {
        let flags = self.bases.infinity_flags().map(|flags| flags.region());
        let mut regions =
            [self.bases.table().region(), self.scalars.region()].into_iter().chain(flags);
        regions.try_for_each(|region| region.check_owner("msm", backends))?;
        Ok((self.bases, self.scalars))
    }
}

/// What `allocate` gives for `len` terms or, while it runs out of memory, for half as many.
///
/// # Errors
///
/// Any other error of `allocate`, or memory is short even for a chunk of a few hundred terms.
pub fn fit_chunk<T>(mut len: usize, mut allocate: impl FnMut(usize) -> Result<T>) -> Result<T> {
    const SHORT_CHUNK: usize = 256;
    loop {
        match allocate(len) {
            Err(error) if error.kind() == ErrorKind::OutOfMemory && len > SHORT_CHUNK => {
                len = len.div_ceil(2);
            }
            outcome => return outcome,
        }
    }
}

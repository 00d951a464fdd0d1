//! Scans: the capability trait, the operations that come with it, and its checks.

use crate::__private::check_stream;
use crate::hal::BackendId;
use crate::{Backend, Element, Error, NttField, Result, SepticPoint, Slice, SliceMut};

/// An associative operation on `T`, with an identity. It need not commute.
///
/// The CPU scans with any. A device has kernels for [`Sum`] and [`Product`].
pub trait Monoid<T: Element>: 'static {
    /// The value that changes nothing.
    fn identity() -> T;

    /// `left`, followed by `right`.
    fn combine(left: T, right: T) -> T;
}

/// Addition of field elements, or of [`SepticPoint`]s.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sum;

/// Multiplication of field elements.
#[derive(Clone, Copy, Debug, Default)]
pub struct Product;

impl<F: NttField> Monoid<F> for Sum {
    fn identity() -> F {
        F::zero()
    }

    fn combine(left: F, right: F) -> F {
        left + right
    }
}

impl Monoid<SepticPoint> for Sum {
    fn identity() -> SepticPoint {
        SepticPoint::INFINITY
    }

    fn combine(left: SepticPoint, right: SepticPoint) -> SepticPoint {
        left + right
    }
}

impl<F: NttField> Monoid<F> for Product {
    fn identity() -> F {
        F::one()
    }

    fn combine(left: F, right: F) -> F {
        left * right
    }
}

/// Which inputs a scan combines into output i.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Prefix {
    /// Those up to and including i.
    Inclusive,
    /// Those before i, so that output 0 is the identity.
    Exclusive,
}

/// A backend that computes the running values of the operation `M` over elements `T`.
///
/// Any length is accepted, and every backend gives the same bits. An operand may be a buffer of this
/// backend, or host memory, which a device uploads and downloads for the call.
///
/// ```
/// use provium_core::{BabyBear, Backend, Cpu, Prefix, Product, ScanBackend};
///
/// let cpu = Cpu::new()?;
/// let mut values = [2, 3, 4, 5].map(BabyBear::new);
/// cpu.scan(&cpu.stream(), &mut values, Product, Prefix::Exclusive)?;
/// assert_eq!(values, [1, 2, 6, 24].map(BabyBear::new));
/// # Ok::<(), provium_core::Error>(())
/// ```
///
/// # Errors
///
/// Every method returns [`InvalidInput`](crate::ErrorKind::InvalidInput) if the lengths differ, or a
/// buffer or the stream belongs to another backend, and
/// [`Unsupported`](crate::ErrorKind::Unsupported) if a device has no kernel for `M`. These, and
/// running out of memory, leave the data as it was.
#[allow(clippy::missing_errors_doc, unused_variables)]
pub trait ScanBackend<T: Element, M: Monoid<T>>: Backend {
    /// Queues a checked job. This is what a backend implements; call the other methods instead.
    fn run_scan(&self, stream: &Self::Stream, job: ScanJob<'_, T>) -> Result<()>;

    /// Replaces each element by the combination of its `prefix`.
    fn scan<'a>(
        &self,
        stream: &Self::Stream,
        data: impl Into<SliceMut<'a, T>>,
        operation: M,
        prefix: Prefix,
    ) -> Result<()> {
        run::<T, M, Self>(self, stream, ScanJob { prefix, input: None, output: data.into() })
    }

    /// Writes the combination of each `prefix` of `input` to `output`, which is as long.
    fn scan_into<'a>(
        &self,
        stream: &Self::Stream,
        input: impl Into<Slice<'a, T>>,
        output: impl Into<SliceMut<'a, T>>,
        operation: M,
        prefix: Prefix,
    ) -> Result<()> {
        let job = ScanJob { prefix, input: Some(input.into()), output: output.into() };
        run::<T, M, Self>(self, stream, job)
    }
}

fn run<T: Element, M: Monoid<T>, B: ScanBackend<T, M>>(
    backend: &B,
    stream: &B::Stream,
    job: ScanJob<'_, T>,
) -> Result<()> {
    let len = job.output.len();
    let _span = tracing::debug_span!("scan", len).entered();
    check_stream("scan", backend, stream)?;
    match job.input.map_or(len, |input| input.len()) {
        from if from != len => Err(Error::invalid(format!(
            "scan: the input has {from} elements and the output has {len}"
        ))),
        0 => Ok(()),
        _ => backend.run_scan(stream, job),
    }
}

/// A scan of at least one element, with operands of equal length.
#[derive(Debug)]
pub struct ScanJob<'a, T: Element> {
    prefix: Prefix,
    input: Option<Slice<'a, T>>,
    output: SliceMut<'a, T>,
}

impl<'a, T: Element> ScanJob<'a, T> {
    /// The kind of prefix, the input unless the scan is in place, and the output.
    ///
    /// # Errors
    ///
    /// An operand is neither the host's nor one of `backends`'.
    pub fn into_parts(
        self,
        backends: &[BackendId],
    ) -> Result<(Prefix, Option<Slice<'a, T>>, SliceMut<'a, T>)> {
        self.input.map_or(Ok(()), |input| input.region().check_owner("scan", backends))?;
        self.output.region().check_owner("scan", backends)?;
        Ok((self.prefix, self.input, self.output))
    }
}

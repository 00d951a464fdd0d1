use super::job::{Formula, Join, Reduction, Term, VectorJob, VectorTask};
use crate::__private::check_stream;
use crate::{Backend, NttField, Operand, Result, Slice, SliceMut};

/// Defines an element-wise method that works in place, and its twin that writes to a further operand.
macro_rules! element_wise {
    ($name:ident, $into:ident, $text:literal, |$x:ident, $($other:ident),+| $formula:expr) => {
        #[doc = concat!("Replaces each element of `x` by ", $text, ".")]
        fn $name<'a>(
            &self,
            stream: &Self::Stream,
            $x: impl Into<SliceMut<'a, F>>,
            $($other: impl Into<Operand<'a, F>>,)+
        ) -> Result<()> {
            let (output, $x, $($other),+) = ($x.into(), Term::Output, $(Term::of($other)),+);
            run(self, stream, stringify!($name), VectorTask::Map { formula: $formula, output })
        }

        #[doc = concat!("Writes ", $text, " to each element of `output`.")]
        fn $into<'a>(
            &self,
            stream: &Self::Stream,
            $x: impl Into<Operand<'a, F>>,
            $($other: impl Into<Operand<'a, F>>,)+
            output: impl Into<SliceMut<'a, F>>,
        ) -> Result<()> {
            let (output, $x, $($other),+) = (output.into(), Term::of($x), $(Term::of($other)),+);
            run(self, stream, stringify!($name), VectorTask::Map { formula: $formula, output })
        }
    };
}

/// A backend that computes with vectors over `F`, and with the polynomials whose coefficients they
/// are, lowest first. Running sums and the grand product are in [`ScanBackend`](crate::ScanBackend).
///
/// Any length is accepted. Results are canonical, and every backend gives the same bits. A vector may
/// be a buffer of this backend, or host memory, which a device uploads and downloads for the call.
///
/// Methods that return an element wait for it, and return zero on a dry run. Their `_into` forms
/// write it to a slice of one element instead, and do not wait if that is a buffer.
///
/// ```
/// use provium_core::{BabyBear, Backend, Cpu, Stream, VectorBackend};
///
/// let cpu = Cpu::new()?;
/// let stream = cpu.stream();
/// let mut x = stream.upload(&[1, 2, 3].map(BabyBear::new))?;
/// let y = stream.upload(&[4, 5, 6].map(BabyBear::new))?;
/// cpu.mul_add(&stream, &mut x, BabyBear::new(10), &y)?;
/// assert_eq!(stream.download(&x)?, [14, 25, 36].map(BabyBear::new));
/// assert_eq!(cpu.evaluate(&stream, &y, BabyBear::new(10))?, BabyBear::new(654));
/// # Ok::<(), provium_core::Error>(())
/// ```
///
/// # Errors
///
/// Every method returns [`InvalidInput`](crate::ErrorKind::InvalidInput) if the lengths do not fit, or
/// a buffer or the stream belongs to another backend. This, and running out of memory, leaves the data
/// as it was. Vectors must be equally long unless a method says otherwise.
#[allow(clippy::missing_errors_doc)]
pub trait VectorBackend<F: NttField>: Backend {
    /// Queues a checked job. This is what a backend implements; call the other methods instead.
    fn run_vector(&self, stream: &Self::Stream, job: VectorJob<'_, F>) -> Result<()>;

    /// Writes `value` to each element of `output`.
    fn fill<'a>(
        &self,
        stream: &Self::Stream,
        value: F,
        output: impl Into<SliceMut<'a, F>>,
    ) -> Result<()> {
        let formula = Formula::of(Term::Scalar(value));
        run(self, stream, "fill", VectorTask::Map { formula, output: output.into() })
    }

    element_wise!(add, add_into, "x + y", |x, y| Formula::of(x).join(Join::Add, y));
    element_wise!(sub, sub_into, "x − y", |x, y| Formula::of(x).join(Join::Subtract, y));
    element_wise!(mul, mul_into, "x·y", |x, y| Formula::of(x).times(y));
    element_wise!(mul_add, mul_add_into, "a·x + y", |x, a, y| {
        Formula::of(x).times(a).join(Join::Add, y)
    });
    element_wise!(mul_sub, mul_sub_into, "a·x − y", |x, a, y| {
        Formula::of(x).times(a).join(Join::Subtract, y)
    });
    element_wise!(add_product, add_product_into, "x + a·y", |x, a, y| {
        Formula::of(y).times(a).join(Join::Add, x)
    });
    element_wise!(sub_product, sub_product_into, "x − a·y", |x, a, y| {
        Formula::of(y).times(a).join(Join::SubtractFrom, x)
    });

    /// Replaces each element by its inverse. Zero stays zero.
    fn invert<'a>(&self, stream: &Self::Stream, data: impl Into<SliceMut<'a, F>>) -> Result<()> {
        run(self, stream, "invert", VectorTask::Invert { input: None, output: data.into() })
    }

    /// Writes the inverse of each element of `input` to `output`, and zero for zero.
    fn invert_into<'a>(
        &self,
        stream: &Self::Stream,
        input: impl Into<Slice<'a, F>>,
        output: impl Into<SliceMut<'a, F>>,
    ) -> Result<()> {
        let input = Some(input.into());
        let output = output.into();
        run(self, stream, "invert", VectorTask::Invert { input, output })
    }

    /// Writes `first`·`ratio`ⁱ to element i of `output`. With a root of unity as the ratio, these
    /// are the points of the coset through `first`. 0⁰ is 1.
    fn powers<'a>(
        &self,
        stream: &Self::Stream,
        first: F,
        ratio: F,
        output: impl Into<SliceMut<'a, F>>,
    ) -> Result<()> {
        run(self, stream, "powers", VectorTask::Powers { first, ratio, output: output.into() })
    }

    /// Multiplies element i by `first`·`ratio`ⁱ, which turns p(X) into `first`·p(`ratio`·X).
    fn mul_powers<'a>(
        &self,
        stream: &Self::Stream,
        data: impl Into<SliceMut<'a, F>>,
        first: F,
        ratio: F,
    ) -> Result<()> {
        let task = VectorTask::MulPowers { first, ratio, input: None, output: data.into() };
        run(self, stream, "mul_powers", task)
    }

    /// Writes element i of `input`, times `first`·`ratio`ⁱ, to element i of `output`.
    fn mul_powers_into<'a>(
        &self,
        stream: &Self::Stream,
        input: impl Into<Slice<'a, F>>,
        first: F,
        ratio: F,
        output: impl Into<SliceMut<'a, F>>,
    ) -> Result<()> {
        let input = Some(input.into());
        let output = output.into();
        run(self, stream, "mul_powers", VectorTask::MulPowers { first, ratio, input, output })
    }

    /// The sum of the elements, which is zero if there are none.
    fn sum<'a>(&self, stream: &Self::Stream, input: impl Into<Slice<'a, F>>) -> Result<F> {
        on_host(|output| self.sum_into(stream, input.into(), output))
    }

    /// Writes the [`sum`](Self::sum) to the one element of `output`.
    fn sum_into<'a>(
        &self,
        stream: &Self::Stream,
        input: impl Into<Slice<'a, F>>,
        output: impl Into<SliceMut<'a, F>>,
    ) -> Result<()> {
        let reduction = Reduction::Sum;
        let input = input.into();
        let output = output.into();
        run(self, stream, "sum", VectorTask::Reduce { reduction, input, output })
    }

    /// The sum of xᵢ·yᵢ.
    fn inner_product<'a>(
        &self,
        stream: &Self::Stream,
        x: impl Into<Slice<'a, F>>,
        y: impl Into<Slice<'a, F>>,
    ) -> Result<F> {
        on_host(|output| self.inner_product_into(stream, x.into(), y.into(), output))
    }

    /// Writes the [`inner_product`](Self::inner_product) to the one element of `output`.
    fn inner_product_into<'a>(
        &self,
        stream: &Self::Stream,
        x: impl Into<Slice<'a, F>>,
        y: impl Into<Slice<'a, F>>,
        output: impl Into<SliceMut<'a, F>>,
    ) -> Result<()> {
        let reduction = Reduction::InnerProduct(y.into());
        let input = x.into();
        let output = output.into();
        run(self, stream, "inner_product", VectorTask::Reduce { reduction, input, output })
    }

    /// The value at `point` of the polynomial with these `coefficients`.
    fn evaluate<'a>(
        &self,
        stream: &Self::Stream,
        coefficients: impl Into<Slice<'a, F>>,
        point: F,
    ) -> Result<F> {
        on_host(|output| self.evaluate_into(stream, coefficients.into(), point, output))
    }

    /// Writes what [`evaluate`](Self::evaluate) gives to the one element of `output`.
    fn evaluate_into<'a>(
        &self,
        stream: &Self::Stream,
        coefficients: impl Into<Slice<'a, F>>,
        point: F,
        output: impl Into<SliceMut<'a, F>>,
    ) -> Result<()> {
        let reduction = Reduction::Evaluate(point);
        let input = coefficients.into();
        run(
            self,
            stream,
            "evaluate",
            VectorTask::Reduce { reduction, input, output: output.into() },
        )
    }

    /// Divides a polynomial p by X − `point`. Element 0 becomes the remainder, which is p(`point`),
    /// and the others become the quotient's coefficients.
    fn divide_by_linear<'a>(
        &self,
        stream: &Self::Stream,
        coefficients: impl Into<SliceMut<'a, F>>,
        point: F,
    ) -> Result<()> {
        let task = VectorTask::Divide { point, input: None, output: coefficients.into() };
        run(self, stream, "divide_by_linear", task)
    }

    /// Writes the remainder and the quotient of [`divide_by_linear`](Self::divide_by_linear) to
    /// `output`.
    fn divide_by_linear_into<'a>(
        &self,
        stream: &Self::Stream,
        coefficients: impl Into<Slice<'a, F>>,
        point: F,
        output: impl Into<SliceMut<'a, F>>,
    ) -> Result<()> {
        let input = Some(coefficients.into());
        let output = output.into();
        run(self, stream, "divide_by_linear", VectorTask::Divide { point, input, output })
    }

    /// Writes `input[indices[i]]` to element i of `output`. The input may have any length, and an
    /// index past its end gives zero.
    fn gather<'a>(
        &self,
        stream: &Self::Stream,
        input: impl Into<Slice<'a, F>>,
        indices: impl Into<Slice<'a, u32>>,
        output: impl Into<SliceMut<'a, F>>,
    ) -> Result<()> {
        let input = input.into();
        let indices = indices.into();
        let output = output.into();
        run(self, stream, "gather", VectorTask::Gather { input, indices, output })
    }

    /// Writes element i of `input` to element i·`stride` of `output`, and leaves the others as they
    /// are. The stride must not be zero, and the output must reach to the last of these places.
    fn scatter_strided<'a>(
        &self,
        stream: &Self::Stream,
        input: impl Into<Slice<'a, F>>,
        stride: usize,
        output: impl Into<SliceMut<'a, F>>,
    ) -> Result<()> {
        let input = input.into();
        let output = output.into();
        run(self, stream, "scatter_strided", VectorTask::Scatter { input, stride, output })
    }

    /// Writes bit i mod 8 of byte i / 8, as 0 or 1, to element i of `output`. There may be bits to
    /// spare. For wider words, see [`Slice::into_bytes`].
    fn unpack_bits<'a>(
        &self,
        stream: &Self::Stream,
        bits: impl Into<Slice<'a, u8>>,
        output: impl Into<SliceMut<'a, F>>,
    ) -> Result<()> {
        let bits = bits.into();
        let output = output.into();
        run(self, stream, "unpack_bits", VectorTask::UnpackBits { bits, output })
    }

    /// Writes the residue of each integer, which may be p or more, to `output`. For every field but
    /// Goldilocks, this converts to Montgomery form.
    fn convert_from_integers<'a>(
        &self,
        stream: &Self::Stream,
        input: impl Into<Slice<'a, F::Integer>>,
        output: impl Into<SliceMut<'a, F>>,
    ) -> Result<()> {
        let input = input.into();
        let output = output.into();
        run(self, stream, "convert_from_integers", VectorTask::FromIntegers { input, output })
    }

    /// Writes the value of each element, which is below p, to `output`. For every field but
    /// Goldilocks, this converts from Montgomery form.
    fn convert_to_integers<'a>(
        &self,
        stream: &Self::Stream,
        input: impl Into<Slice<'a, F>>,
        output: impl Into<SliceMut<'a, F::Integer>>,
    ) -> Result<()> {
        let input = input.into();
        let output = output.into();
        run(self, stream, "convert_to_integers", VectorTask::ToIntegers { input, output })
    }
}

fn run<F: NttField, B: VectorBackend<F>>(
    backend: &B,
    stream: &B::Stream,
    name: &'static str,
    task: VectorTask<'_, F>,
) -> Result<()> {
    let _span = tracing::debug_span!("vector", operation = name, field = F::NAME).entered();
    check_stream(name, backend, stream)?;
    VectorJob::check(name, task)?.map_or(Ok(()), |job| backend.run_vector(stream, job))
}

/// The element that `write` writes.
fn on_host<F: NttField>(write: impl FnOnce(&mut [F; 1]) -> Result<()>) -> Result<F> {
    let mut result = [F::zero()];
    write(&mut result).map(|()| result[0])
}

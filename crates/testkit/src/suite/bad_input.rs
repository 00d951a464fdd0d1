//! Checks that bad input gets an error that names its cause, and leaves the data alone.

use anyhow::{Context, Result, bail, ensure};
use provium_core::hal::Operation;
use provium_core::{
    Backend, Buffer, Config, Cpu, ErrorKind, Matrix, MatrixLayout, MatrixMut, NttBackend, NttField,
    NttOptions, Sharing, Stream,
};

use crate::strategies::{LAYOUTS, OPERATIONS};
use crate::{Suite, apply, ensure_same_words, random_elements};

const TRANSFORMS: [Operation; 3] = [Operation::Forward, Operation::Inverse, Operation::Extend];

/// The most host memory that is spent on showing a length to be too large for its field.
const MAX_OVERSIZED_BYTES: u64 = 128 << 20;

/// Checks that `result` is an [`ErrorKind::InvalidInput`] whose message contains `cause`.
///
/// # Errors
///
/// It is anything else.
pub fn ensure_invalid<T>(result: provium_core::Result<T>, cause: &str) -> Result<()> {
    let Err(error) = result else { bail!("the call succeeded, but should fail with {cause:?}") };
    ensure!(
        error.kind() == ErrorKind::InvalidInput && error.to_string().contains(cause),
        "the error should be InvalidInput with {cause:?}, but is {error:?}"
    );
    Ok(())
}

/// Rows, columns and layout.
type Shape = (usize, usize, MatrixLayout);

/// Two buffers that refused calls must not change.
struct Untouched<F: NttField, S> {
    stream: S,
    elements: Vec<F>,
    source: Buffer<F>,
    target: Buffer<F>,
}

impl<F: NttField, S: Stream<Backend: NttBackend<F>>> Untouched<F, S> {
    fn new(stream: S) -> Result<Self> {
        let elements = random_elements(1, 2048);
        let source = stream.upload(&elements)?;
        let target = stream.upload(&elements)?;
        Ok(Self { stream, elements, source, target })
    }

    fn call(
        &mut self,
        operation: Operation,
        from: Option<Shape>,
        (rows, columns, layout): Shape,
        options: &NttOptions<F>,
    ) -> provium_core::Result<()> {
        let view = |(rows, columns, layout)| Matrix::new(&self.source, rows, columns, layout);
        let output = MatrixMut::new(&mut self.target, rows, columns, layout)?;
        apply(&self.stream, operation, from.map(view).transpose()?, output, options)
    }

    /// Checks that `operation` refuses `shape`, in place and out of place.
    fn refuse(
        &mut self,
        operation: Operation,
        shape: Shape,
        options: &NttOptions<F>,
        cause: &str,
    ) -> Result<()> {
        let in_place = (operation != Operation::Extend).then_some(None);
        for from in in_place.into_iter().chain([Some(shape)]) {
            ensure_invalid(self.call(operation, from, shape, options), cause)
                .with_context(|| format!("{operation:?} from {from:?} to {shape:?}"))?;
        }
        Ok(())
    }

    fn ensure_untouched(&self) -> Result<()> {
        ensure_same_words("the input", &self.stream.download(&self.source)?, &self.elements)?;
        ensure_same_words("the output", &self.stream.download(&self.target)?, &self.elements)
    }
}

pub(super) fn lengths<F: NttField, B: NttBackend<F>>(suite: &Suite<B>) -> Result<()> {
    let mut operands = Untouched::<F, _>::new(suite.backend.stream())?;
    let options = NttOptions::new();
    for layout in LAYOUTS {
        for rows in [3, 6, 1000, 1023] {
            let cause = format!("{rows} is not a power of two");
            for operation in OPERATIONS {
                operands.refuse(operation, (rows, 2, layout), &options, &cause)?;
            }
            for (from, to) in [(2, rows), (rows, 1024)] {
                let from = Some((from, 2, layout));
                let to = (to, 2, layout);
                ensure_invalid(operands.call(Operation::Extend, from, to, &options), &cause)?;
            }
        }
    }
    if (size_of::<F>() as u64) << (F::ADICITY + 1) <= MAX_OVERSIZED_BYTES {
        let rows = 2 << F::ADICITY;
        let mut ones = vec![F::one(); rows];
        let cause = format!("2^{} is too large for {}", F::ADICITY + 1, F::NAME);
        for operation in TRANSFORMS {
            let short = Matrix::column_major(&operands.source, 1024, 1)?;
            let input = (operation == Operation::Extend).then_some(short);
            let output = MatrixMut::column_major(&mut ones, rows, 1)?;
            ensure_invalid(apply(&operands.stream, operation, input, output, &options), &cause)?;
        }
        ensure!(ones.iter().all(|&one| one == F::one()), "the oversized column was changed");
    }
    operands.ensure_untouched()
}

pub(super) fn shapes<F: NttField, B: NttBackend<F>>(suite: &Suite<B>) -> Result<()> {
    let mut operands = Untouched::<F, _>::new(suite.backend.stream())?;
    let options = NttOptions::new();
    for operation in OPERATIONS {
        for (layout, other) in LAYOUTS.into_iter().zip(LAYOUTS.into_iter().rev()) {
            operands.refuse(operation, (1024, 3, layout), &options, "too short")?;
            operands.refuse(operation, (1, 2049, layout), &options, "too short")?;
            operands.refuse(operation, (4, usize::MAX / 4 + 2, layout), &options, "overflows")?;
            for from in [(16, 2, layout), (8, 3, layout), (8, 2, other), (0, 2, layout)] {
                let result = operands.call(operation, Some(from), (8, 2, layout), &options);
                ensure_invalid(result, if from.0 == 0 { "0" } else { "does not match" })?;
            }
            if operation != Operation::Extend {
                let result =
                    operands.call(operation, Some((4, 2, layout)), (8, 2, layout), &options);
                ensure_invalid(result, "does not match")?;
            }
        }
    }
    ensure_invalid(MatrixMut::runs(&mut operands.target, 9, 5), "too short")?;
    ensure_invalid(MatrixMut::runs(&mut operands.target, 9, usize::MAX), "overflows")?;
    ensure_invalid(MatrixMut::runs(&mut operands.target, u32::MAX, 1), "overflows")?;
    operands.ensure_untouched()
}

pub(super) fn options<F: NttField, B: NttBackend<F>>(suite: &Suite<B>) -> Result<()> {
    let mut operands = Untouched::<F, _>::new(suite.backend.stream())?;
    let roots = [F::zero(), F::one(), -F::one(), F::TOP_ROOT.power(2), F::COSET_SHIFT];
    let bad_roots = roots.map(|root| (NttOptions::new().top_root(root), "does not have order"));
    let zeros = crate::edge_values::<F>().into_iter().filter(|edge| edge.is_zero());
    let bad_shifts = zeros.map(|zero| (NttOptions::new().shift(zero), "shift is zero"));
    for (options, cause) in bad_shifts.chain(bad_roots) {
        for operation in TRANSFORMS {
            for rows in [1, 8] {
                operands.refuse(
                    operation,
                    (rows, 2, MatrixLayout::ColumnMajor),
                    &options,
                    cause,
                )?;
            }
        }
        let matrix = Matrix::column_major(&operands.source, 8, 2)?;
        ensure_invalid(suite.backend.prepare_ntt(matrix, &options), cause)?;
    }
    operands.ensure_untouched()
}

/// A stream of a backend that no other shares.
pub(super) fn stranger() -> Result<impl Stream> {
    Ok(Cpu::open(&Config::new().sharing(Sharing::Private))?.stream())
}

pub(super) fn owners<F: NttField, B: NttBackend<F>>(suite: &Suite<B>) -> Result<()> {
    let mut own = Untouched::<F, _>::new(suite.backend.stream())?;
    let options = NttOptions::new();
    let stranger = stranger()?;
    let mut foreign = stranger.upload(&own.elements)?;
    for operation in OPERATIONS {
        // One row needs no work, and is refused all the same.
        for rows in [1, 8] {
            let refuse = |input: Option<&Buffer<F>>, output: &mut Buffer<F>| {
                let input = input.map(|input| Matrix::column_major(input, rows, 2)).transpose()?;
                let output = MatrixMut::column_major(output, rows, 2)?;
                let result = apply(&own.stream, operation, input, output, &options);
                ensure_invalid(result, "another backend").context(operation.name())
            };
            refuse(Some(&foreign), &mut own.target)?;
            refuse(Some(&own.source), &mut foreign)?;
            if operation != Operation::Extend {
                refuse(None, &mut foreign)?;
            }
        }
    }
    if let Ok(other) = suite.backend.dry_run() {
        let data = MatrixMut::column_major(&mut own.target, 8, 2)?;
        let result = suite.backend.ntt(&other.stream(), data, &options);
        ensure_invalid(result, "stream belongs to another backend")?;
    }
    ensure_same_words("the foreign buffer", &stranger.download(&foreign)?, &own.elements)?;
    own.ensure_untouched()
}

pub(super) fn copies<B: Backend>(suite: &Suite<B>) -> Result<()> {
    let stream = suite.backend.stream();
    let stranger = stranger()?;
    let mut own = stream.upload(&[1u32; 8])?;
    let mut foreign = stranger.upload(&[2u32; 8])?;
    let mut host = [3u32; 7];
    ensure_invalid(stream.copy(&host, &mut own), "7 elements")?;
    ensure_invalid(stream.copy(&own, &mut host), "8 elements")?;
    ensure_invalid(own.slice(..9), "not within")?;
    ensure_invalid(own.slice_mut(usize::MAX..=usize::MAX), "not within")?;
    ensure_invalid(stream.zeros::<u64>(usize::MAX / 4), "overflows")?;
    ensure_invalid(stream.copy(&foreign, &mut own), "another backend")?;
    ensure_invalid(stream.copy(&own, &mut foreign), "another backend")?;
    ensure_invalid(stream.clear(&mut foreign), "another backend")?;
    ensure_invalid(stream.download(&foreign), "another backend")?;
    ensure_invalid(stranger.download(&own), "another backend")?;
    ensure_same_words("the buffer", &stream.download(&own)?, &[1; 8])?;
    ensure_same_words("the foreign buffer", &stranger.download(&foreign)?, &[2; 8])?;
    ensure_same_words("the slice", &host, &[3; 7])
}

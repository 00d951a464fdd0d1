//! One transform, described apart from any field, and how it is run on a backend.

use anyhow::Result;
use provium_core::allocator_api2::alloc::Global;
use provium_core::hal::Operation;
use provium_core::{
    Buffer, HostBuffer, Matrix, MatrixLayout, MatrixMut, NttBackend, NttField, NttOptions, Order,
    SliceMut, Stream,
};

use crate::{Data, SplitMix64, ensure_same_words};

/// The elements after each operand, which a transform must leave alone.
const TAIL: usize = 5;

/// The coset shift of a [`Case`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Shift {
    /// No shift.
    One,
    /// The shift that provers use.
    Generator,
    /// A shift that lies in the subgroup.
    MinusOne,
    /// An element from this seed.
    Random(u64),
}

/// The kind of memory that holds an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Memory {
    /// A buffer of the backend.
    Buffer,
    /// A plain Rust slice.
    Slice,
    /// A [`HostBuffer`].
    HostBuffer,
}

/// Where an operand lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Placement {
    /// The kind of memory.
    pub memory: Memory,
    /// The elements of the allocation that come before it, which take its alignment away.
    pub offset: usize,
}

impl Placement {
    /// The start of a buffer of the backend.
    pub const RESIDENT: Self = Self { memory: Memory::Buffer, offset: 0 };
}

/// A valid transform and its input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Case {
    /// What to compute.
    pub operation: Operation,
    /// The input has 2^`log_rows` rows.
    pub log_rows: u32,
    /// The output has 2^`log_blowup` times as many. Only an LDE may have more.
    pub log_blowup: u32,
    /// The number of columns.
    pub columns: usize,
    /// The layout of input and output.
    pub layout: MatrixLayout,
    /// The order of the input's rows.
    pub input_order: Order,
    /// The order of the output's rows.
    pub output_order: Order,
    /// The coset shift.
    pub shift: Shift,
    /// The top root is the default one to this power, which is odd.
    pub root_exponent: u64,
    /// The input's elements.
    pub data: Data,
    /// Where the input lies, or `None` to work in place, which an LDE cannot.
    pub input: Option<Placement>,
    /// Where the output lies.
    pub output: Placement,
}

impl Case {
    /// A transform of random resident columns with the default options, in place. An LDE is
    /// out of place and doubles the rows.
    pub fn new(operation: Operation, log_rows: u32, columns: usize) -> Self {
        let is_lde = operation == Operation::Extend;
        Self {
            operation,
            log_rows,
            log_blowup: is_lde.into(),
            columns,
            layout: MatrixLayout::ColumnMajor,
            input_order: Order::Natural,
            output_order: Order::Natural,
            shift: Shift::One,
            root_exponent: 1,
            data: Data::Random(log_rows.into()),
            input: is_lde.then_some(Placement::RESIDENT),
            output: Placement::RESIDENT,
        }
    }

    /// The number of rows of the input.
    pub fn rows(&self) -> usize {
        1 << self.log_rows
    }

    /// The number of rows of the output.
    pub fn output_rows(&self) -> usize {
        self.rows() << self.log_blowup
    }

    /// The number of elements of the output.
    pub fn output_len(&self) -> usize {
        self.output_rows() * self.columns
    }

    /// The input's elements.
    pub fn elements<F: NttField>(&self) -> Vec<F> {
        self.data.elements(self.rows() * self.columns)
    }

    /// The coset shift in `F`.
    pub fn shift<F: NttField>(&self) -> F {
        match self.shift {
            Shift::One => F::one(),
            Shift::Generator => F::COSET_SHIFT,
            Shift::MinusOne => -F::one(),
            Shift::Random(seed) => match SplitMix64(seed).element::<F>() {
                zero if zero.is_zero() => F::one(),
                shift => shift,
            },
        }
    }

    /// The top root in `F`.
    pub fn top_root<F: NttField>(&self) -> F {
        F::TOP_ROOT.power(self.root_exponent)
    }

    /// The orders, shift and root.
    pub fn options<F: NttField>(&self) -> NttOptions<F> {
        NttOptions::new()
            .input_order(self.input_order)
            .output_order(self.output_order)
            .shift(self.shift())
            .top_root(self.top_root())
    }

    /// Transforms `elements` on `stream` and returns the output.
    ///
    /// # Errors
    ///
    /// The backend failed, or changed a separate input or an element beside an operand.
    pub fn run<F: NttField, S>(&self, stream: &S, elements: &[F]) -> Result<Vec<F>>
    where
        S: Stream<Backend: NttBackend<F>>,
    {
        let mut source = self.input.map(|at| Placed::new(stream, at, elements)).transpose()?;
        let mut target = match source {
            Some(_) => Placed::new(stream, self.output, &vec![filler(); self.output_len()])?,
            None => Placed::new(stream, self.output, elements)?,
        };
        let input = match &mut source {
            Some(source) => {
                Some(Matrix::new(source.view()?, self.rows(), self.columns, self.layout)?)
            }
            None => None,
        };
        let output = MatrixMut::new(target.view()?, self.output_rows(), self.columns, self.layout)?;
        apply(stream, self.operation, input, output, &self.options())?;
        if let Some(source) = source {
            ensure_same_words("the input", &source.finish(stream)?, elements)?;
        }
        target.finish(stream)
    }
}

/// Calls the method of [`NttBackend`] that `operation` names, in place if there is no `input`.
///
/// # Errors
///
/// The method's, or an LDE has no input.
pub fn apply<F: NttField, S: Stream<Backend: NttBackend<F>>>(
    stream: &S,
    operation: Operation,
    input: Option<Matrix<'_, F>>,
    output: MatrixMut<'_, F>,
    options: &NttOptions<F>,
) -> provium_core::Result<()> {
    let backend = stream.backend();
    match (operation, input) {
        (Operation::Forward, None) => backend.ntt(stream, output, options),
        (Operation::Forward, Some(input)) => backend.ntt_into(stream, input, output, options),
        (Operation::Inverse, None) => backend.intt(stream, output, options),
        (Operation::Inverse, Some(input)) => backend.intt_into(stream, input, output, options),
        (Operation::Extend, None) => Err(provium_core::Error::invalid("lde: there is no input")),
        (Operation::Extend, Some(input)) => backend.lde(stream, input, output, options),
        (Operation::BitReverse, None) => backend.bit_reverse(stream, output),
        (Operation::BitReverse, Some(input)) => backend.bit_reverse_into(stream, input, output),
    }
}

/// What surrounds an operand, and fills an output before the call.
fn filler<F: NttField>() -> F {
    F::from(0x5a5a_5a5a)
}

enum Storage<F: NttField> {
    Buffer(Buffer<F>),
    Slice(Vec<F>),
    HostBuffer(HostBuffer<F>),
}

/// An operand with filler on both sides.
struct Placed<F: NttField> {
    storage: Storage<F>,
    offset: usize,
}

impl<F: NttField> Placed<F> {
    fn new(
        stream: &impl Stream,
        Placement { memory, offset }: Placement,
        elements: &[F],
    ) -> Result<Self> {
        let padded = [&vec![filler(); offset], elements, &[filler(); TAIL]].concat();
        let storage = match memory {
            Memory::Buffer => Storage::Buffer(stream.upload(&padded)?),
            Memory::Slice => Storage::Slice(padded),
            Memory::HostBuffer => {
                let mut buffer = HostBuffer::zeros_in(padded.len(), Global)?;
                buffer.write()?.copy_from_slice(&padded);
                Storage::HostBuffer(buffer)
            }
        };
        Ok(Self { storage, offset })
    }

    /// The operand and its tail.
    fn view(&mut self) -> provium_core::Result<SliceMut<'_, F>> {
        let all: SliceMut<'_, F> = match &mut self.storage {
            Storage::Buffer(buffer) => buffer.into(),
            Storage::Slice(elements) => elements.into(),
            Storage::HostBuffer(buffer) => buffer.into(),
        };
        all.slice(self.offset..)
    }

    /// The operand, if the filler is intact.
    fn finish(self, stream: &impl Stream) -> Result<Vec<F>> {
        let mut all = match self.storage {
            Storage::Buffer(buffer) => stream.download(&buffer)?,
            Storage::Slice(elements) => elements,
            Storage::HostBuffer(buffer) => buffer.read()?.to_vec(),
        };
        let tail = all.split_off(all.len() - TAIL);
        ensure_same_words("what follows an operand", &tail, &[filler(); TAIL])?;
        let head: Vec<F> = all.drain(..self.offset).collect();
        ensure_same_words("what precedes an operand", &head, &vec![filler(); self.offset])?;
        Ok(all)
    }
}

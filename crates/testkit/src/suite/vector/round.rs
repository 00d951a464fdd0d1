//! Runs a check at many lengths, with its operands in every kind of memory.

use std::fmt::Debug;
use std::ops::Range;

use anyhow::{Context, Result};
use provium_core::allocator_api2::alloc::Global;
use provium_core::{Backend, Buffer, Element, HostBuffer, NttField, SliceMut, Stream};

use crate::{Data, SplitMix64, Suite, ensure_same_words};

/// One run of a check.
pub(super) struct Round<'a, B: Backend> {
    pub backend: &'a B,
    pub stream: &'a B::Stream,
    pub len: usize,
    /// Counts the rounds, so that a check can take its variants in turn.
    pub turn: usize,
    pub random: SplitMix64,
}

/// Runs `check` on both sides of the powers of two, which is where tiles end, and at lengths between
/// them. The longest depends on the size of `T`.
pub(super) fn rounds<T, B: Backend>(
    suite: &Suite<B>,
    check: fn(&mut Round<'_, B>) -> Result<()>,
) -> Result<()> {
    let mut random = SplitMix64(suite.seed);
    let longest = (suite.budget.sweep_bytes / 4 / size_of::<T>()).max(1).ilog2();
    let mut lengths = vec![0];
    for log in 0..=longest {
        let power = 1 << log;
        let extra = 1 + random.draw() as usize % (1 << log).min(1 << 14);
        lengths.extend([power - 1, power, power + 1].into_iter().filter(|_| log <= 12));
        lengths.push(power + extra);
    }
    let backend = &suite.backend;
    let stream = &suite.backend.stream();
    lengths.into_iter().enumerate().try_for_each(|(turn, len)| {
        check(&mut Round { backend, stream, len, turn, random: SplitMix64(random.draw()) })
            .with_context(|| format!("round {turn}, of length {len}"))
    })
}

impl<B: Backend> Round<'_, B> {
    pub fn below(&mut self, bound: usize) -> usize {
        self.random.draw() as usize % bound
    }

    pub fn elements<F: NttField>(&mut self, len: usize) -> Vec<F> {
        let seed = self.random.draw();
        let kinds = [Data::Constant(seed as usize), Data::Edges(seed), Data::Random(seed)];
        kinds[self.below(6).min(2)].elements(len)
    }

    pub fn scalar<F: NttField>(&mut self) -> F {
        self.elements(1)[0]
    }

    /// Keys with few or many different values, which may differ in any of their bytes.
    pub fn keys(&mut self, len: usize) -> Vec<u32> {
        let masks = [0, 3, 0x8001_0100, 0xff00_00ff, 0x0f0f_0f0f, len as u32, u32::MAX, u32::MAX];
        let mask = masks[self.below(masks.len())];
        let flipped = [0, 0, u32::MAX][self.below(3)];
        (0..len).map(|_| self.random.draw() as u32 & mask ^ flipped).collect()
    }

    /// Puts `elements` in some kind of memory, at some offset.
    pub fn hold<T: Element + Default>(&mut self, elements: &[T]) -> Result<Held<T, B::Stream>> {
        let start = self.below(4);
        let mut all = vec![T::default(); start + elements.len() + 3];
        SliceMut::from(&mut all).into_bytes().into_host()?.fill(0x21);
        let range = start..start + elements.len();
        all[range.clone()].copy_from_slice(elements);
        let memory = match self.below(5) {
            0 => Memory::Slice(all.clone()),
            1 => {
                let mut buffer = HostBuffer::zeros_in(all.len(), Global)?;
                buffer.write()?.copy_from_slice(&all);
                Memory::HostBuffer(buffer)
            }
            _ => Memory::Buffer(self.stream.upload(&all)?),
        };
        Ok(Held { memory, range, all, stream: self.stream.clone() })
    }

    /// An output of `len` elements that are not zero.
    pub fn output<F: NttField>(&mut self, len: usize) -> Result<Held<F, B::Stream>> {
        self.hold(&vec![F::COSET_SHIFT; len])
    }
}

enum Memory<T: Element> {
    Slice(Vec<T>),
    HostBuffer(HostBuffer<T, Global>),
    Buffer(Buffer<T>),
}

/// An operand, between elements that nothing may change.
pub(super) struct Held<T: Element, S> {
    memory: Memory<T>,
    range: Range<usize>,
    all: Vec<T>,
    stream: S,
}

impl<T: Element + Debug, S: Stream> Held<T, S> {
    /// The operand, which also converts into an input.
    pub fn view(&mut self) -> SliceMut<'_, T> {
        self.memory.whole().slice(self.range.clone()).expect("the range is within the memory")
    }

    /// Checks that the operand has become `wanted`. The message calls it `what`.
    pub fn expect(mut self, what: &str, wanted: &[T]) -> Result<()> {
        self.all[self.range.clone()].copy_from_slice(wanted);
        let found = self.stream.download(self.memory.whole())?;
        ensure_same_words(what, &found, &self.all)
            .with_context(|| format!("the operand is {:?} of its memory", self.range))
    }
}

impl<T: Element> Memory<T> {
    fn whole(&mut self) -> SliceMut<'_, T> {
        match self {
            Self::Slice(elements) => elements.into(),
            Self::HostBuffer(buffer) => buffer.into(),
            Self::Buffer(buffer) => buffer.into(),
        }
    }
}

/// The form in which backends give `element`.
pub(super) fn canonical<F: NttField>(element: F) -> F {
    element + F::zero()
}

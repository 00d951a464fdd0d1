//! Operands in every kind of memory, with any bits in them.

use std::fmt;

use provium::allocator_api2::alloc::Global;
use provium::prelude::*;
use provium::{
    Buffer, Element, HostBuffer, Matrix, MatrixLayout, MatrixMut, NttField, Slice, SliceMut,
};

use super::Case;

/// The most elements that an operand holds for real.
const MAX_LEN: usize = 1 << 12;

pub enum Storage<T: Element> {
    Plain(Vec<T>),
    Host(HostBuffer<T>),
    /// The elements after the first few, so that they are not aligned as a block is.
    Buffer(Buffer<T>, usize),
}

impl<T: Element> Storage<T> {
    pub fn len(&self) -> usize {
        self.read().len()
    }

    pub fn read(&self) -> Slice<'_, T> {
        match self {
            Self::Plain(elements) => elements.into(),
            Self::Host(buffer) => buffer.into(),
            Self::Buffer(buffer, start) => buffer.slice(*start..).expect("it is that long"),
        }
    }

    pub fn write(&mut self) -> SliceMut<'_, T> {
        match self {
            Self::Plain(elements) => elements.into(),
            Self::Host(buffer) => buffer.into(),
            Self::Buffer(buffer, start) => buffer.slice_mut(*start..).expect("it is that long"),
        }
    }
}

impl<T: Element> fmt::Debug for Storage<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let size = size_of::<T>();
        let len = self.len();
        let place = if let Self::Buffer(..) = self { "a buffer" } else { "host memory" };
        write!(f, "{len} elements of {size} bytes in {place}")
    }
}

/// [`Storage`] that is exactly a matrix.
#[derive(Debug)]
pub struct Cells<T: Element> {
    pub shape: (usize, usize),
    pub layout: MatrixLayout,
    operand: Storage<T>,
}

impl<T: Element> Cells<T> {
    pub fn is_empty(&self) -> bool {
        self.operand.len() == 0
    }

    pub fn read(&self) -> Matrix<'_, T> {
        Matrix::new(self.operand.read(), self.shape.0, self.shape.1, self.layout).expect("it fits")
    }

    pub fn write(&mut self) -> MatrixMut<'_, T> {
        let (rows, columns) = self.shape;
        MatrixMut::new(self.operand.write(), rows, columns, self.layout).expect("it fits")
    }
}

/// The order of `F`, in as many little-endian bytes as an element has.
pub fn modulus_of<F: NttField>() -> Vec<u8> {
    let mut limbs = (-F::one()).to_limbs();
    limbs[0] += 1;
    limbs.into_iter().flat_map(u64::to_le_bytes).take(size_of::<F>()).collect()
}

impl Case<'_> {
    /// Fills each word of `bytes` with zeros, ones, noise, or a neighbour of a multiple of `modulus`.
    fn scribble(&self, bytes: &mut [u8], modulus: &[u8]) {
        let common = self.below(12);
        for word in bytes.chunks_mut(modulus.len()) {
            match if self.once_in(2) { common } else { self.below(12) } {
                0..3 => word.fill(0),
                3 => word.fill(u8::MAX),
                4 | 5 => word.fill_with(|| self.word() as u8),
                kind => {
                    let factor = if kind < 9 { 1 } else { self.below(6) as i32 };
                    let mut carry = self.pick(&[-1, 0, 0, 1]);
                    for (byte, &digit) in word.iter_mut().zip(modulus) {
                        carry += factor * i32::from(digit);
                        (*byte, carry) = (carry as u8, carry >> 8);
                    }
                }
            }
        }
    }

    /// `len` elements whose words are extreme for the little-endian `modulus`.
    pub fn words<T: Element>(&self, len: usize, modulus: &[u8]) -> Vec<T> {
        let mut buffer = HostBuffer::<T>::zeros_in(len, Global).expect("it is short");
        let bytes = SliceMut::from(&mut buffer).into_bytes().into_host().expect("it is the host's");
        self.scribble(bytes, modulus);
        buffer.read().expect("nothing writes it").to_vec()
    }

    /// A field element, which need not be reduced.
    pub fn element<F: NttField>(&self) -> F {
        self.words(1, &modulus_of::<F>())[0]
    }

    /// Mostly `right`, and otherwise any element.
    pub fn element_like<F: NttField>(&self, right: F) -> F {
        if self.once_in(6) { self.element() } else { right }
    }

    /// An operand of [`words`](Self::words), if there is room for it.
    pub fn operand<T: Element>(&self, len: usize, modulus: &[u8]) -> Option<Storage<T>> {
        let start = self.pick(&[0, 0, 1, 3]);
        if len > MAX_LEN {
            let len = len.checked_add(start).filter(|_| self.target.is_dry())?;
            return Some(Storage::Buffer(self.stream.zeros(len).ok()?, start));
        }
        Some(match self.below(4) {
            0 => Storage::Plain(self.words(len, modulus)),
            1 => {
                let mut buffer = HostBuffer::zeros_in(len, Global).ok()?;
                buffer.write().ok()?.copy_from_slice(&self.words(len, modulus));
                Storage::Host(buffer)
            }
            _ => {
                let words = self.words::<T>(start + len, modulus);
                Storage::Buffer(self.stream.upload(&words).ok()?, start)
            }
        })
    }

    /// An operand of field elements.
    pub fn vector<F: NttField>(&self, len: usize) -> Option<Storage<F>> {
        self.operand(len, &modulus_of::<F>())
    }

    /// A matrix of [`words`](Self::words).
    pub fn cells<T: Element>(
        &self,
        shape: (usize, usize),
        layout: MatrixLayout,
        modulus: &[u8],
    ) -> Option<Cells<T>> {
        Some(Cells {
            shape,
            layout,
            operand: self.operand(shape.0.checked_mul(shape.1)?, modulus)?,
        })
    }

    /// A matrix of field elements.
    pub fn matrix<F: NttField>(
        &self,
        shape: (usize, usize),
        layout: MatrixLayout,
    ) -> Option<Cells<F>> {
        self.cells(shape, layout, &modulus_of::<F>())
    }
}

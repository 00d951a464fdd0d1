//! The traces of two of Plonky3's AIRs, made on the GPU from their inputs. They equal those of Plonky3's
//! generators cell for cell, and Provium's provers take them where they lie.

#![cfg(feature = "cuda")]

mod keccak;
mod module;
mod poseidon2;

use provium::{Buffer, Element, Error, Matrix, Result};

pub use keccak::KeccakTraces;
pub use module::Module;
pub use poseidon2::Poseidon2Traces;

/// The kernels count rows in 32 bits.
const MAX_ROWS: usize = 1 << 30;

/// A column-major trace on the GPU.
#[derive(Debug)]
pub struct Trace<F: Element> {
    cells: Buffer<F>,
    rows: usize,
}

impl<F: Element> Trace<F> {
    /// # Safety
    ///
    /// A kernel must write every cell before the trace is handed out.
    unsafe fn uninit(module: &Module, rows: usize, columns: usize) -> Result<Self> {
        if rows > MAX_ROWS {
            return Err(Error::invalid(format!("a trace of {rows} rows has more than 2^30")));
        }
        // SAFETY: the caller's promise.
        let cells = unsafe { Buffer::uninit(module.device(), rows * columns, "trace") }?;
        Ok(Self { cells, rows })
    }

    /// What a prover takes.
    pub fn matrix(&self) -> Matrix<'_, F> {
        let columns = self.cells.len() / self.rows;
        Matrix::column_major(&self.cells, self.rows, columns).expect("the buffer has this shape")
    }
}

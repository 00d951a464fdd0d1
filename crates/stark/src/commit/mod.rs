//! Commitments: the LDE of each matrix, and one Merkle tree over them all.

mod input;
mod kinds;
mod matrix;
mod tree;
mod upload;

use std::sync::atomic::{AtomicBool, Ordering};

use provium::prelude::*;
use provium::{Device, DeviceStream, Error, Matrix, MatrixLayout, Result};

pub use input::Evaluations;
pub use tree::{Tree, TreeParameters};

pub(crate) use input::OwnedEvaluations;
pub(crate) use matrix::OwnedMatrix;
pub(crate) use tree::{SaltedTree, TreeBuilder, open_trees};

use crate::{Masking, Scheme, StarkField};

/// Whether a hiding scheme must hide a commitment's matrices.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Secrecy {
    /// They are the prover's secret.
    Private,
    /// They are preprocessed, and the verifier may know them.
    Public,
}

/// Some LDEs and their tree, in a device's memory.
#[derive(Debug)]
pub struct Commitment<F: StarkField> {
    ldes: Vec<OwnedMatrix<F>>,
    pub(crate) tree: SaltedTree<F>,
    parameters: TreeParameters<F>,
    /// That of its scheme, with the blow-up that the masks were sized for.
    masking: Option<(Masking, usize)>,
    secrecy: Secrecy,
    was_opened: AtomicBool,
    /// The name of the backend that holds it.
    backend: &'static str,
}

/// A GPU's threads read down columns together. The CPU takes traces as they come, by rows.
pub(crate) fn lde_layout(device: &Device) -> MatrixLayout {
    match device.as_cpu() {
        Some(_) => MatrixLayout::RowMajor,
        None => MatrixLayout::ColumnMajor,
    }
}

impl<F: StarkField> Commitment<F> {
    fn new(
        stream: &DeviceStream,
        scheme: &Scheme<F>,
        inputs: &[Evaluations<'_, F>],
        log_blowup: usize,
        secrecy: Secrecy,
    ) -> Result<Self> {
        let _span = tracing::debug_span!("commit", matrices = inputs.len()).entered();
        if inputs.is_empty() {
            return Err(Error::invalid("commit: there is no matrix"));
        }
        let device = stream.backend();
        let mut shapes = Vec::new();
        for input in inputs {
            shapes.push((1 << input.log_lde_rows(log_blowup)?, input.columns()));
        }
        let mut ldes = Vec::new();
        for &(rows, columns) in &shapes {
            // SAFETY: each LDE is written below before it is read, or they are all dropped.
            ldes.push(unsafe {
                OwnedMatrix::uninit(stream, rows, columns, lde_layout(device), "LDE")
            }?);
        }

        let parameters = &scheme.input_tree;
        let mut builder =
            TreeBuilder::new(stream, parameters, &scheme.generators.input_salts, &shapes)?;
        // Neighbours on the host share one upload, so that the bus does not idle between them.
        let mut uploads = Vec::new();
        for (input, lde) in inputs.iter().zip(&mut ldes) {
            if device.as_cpu().is_none() && input.is_host_rows() {
                uploads.push((input, lde.view_mut()));
                continue;
            }
            upload::extend_and_absorb(stream, &mut builder, std::mem::take(&mut uploads))?;
            input.write_lde(stream, lde.view_mut())?;
            builder.absorb(lde.view())?;
        }
        upload::extend_and_absorb(stream, &mut builder, uploads)?;
        Ok(Self {
            ldes,
            tree: builder.finish()?,
            parameters: parameters.clone(),
            masking: scheme.masking.map(|masking| (masking, scheme.fri.log_blowup)),
            secrecy,
            was_opened: AtomicBool::new(false),
            backend: device.name(),
        })
    }

    /// Checks that this is a commitment of `scheme` on `device`, as far as that shows without using it.
    pub(crate) fn check_owner(&self, scheme: &Scheme<F>, device: &Device) -> Result<()> {
        if self.backend != device.name() {
            return Err(Error::invalid("open: a commitment belongs to another backend"));
        }
        if self.masking != scheme.masking.map(|masking| (masking, scheme.fri.log_blowup)) {
            return Err(Error::invalid("open: a commitment was masked for another scheme"));
        }
        scheme.input_tree.check_same(&self.parameters)
    }

    /// Notes that this is being opened. Masks hide from one opening only.
    pub(crate) fn spend_masks(&self) -> Result<()> {
        if self.random_columns() > 0 && self.was_opened.swap(true, Ordering::Relaxed) {
            return Err(Error::invalid(
                "open: a hiding commitment has been opened before; commit again, for fresh masks",
            ));
        }
        Ok(())
    }

    /// Whether a hiding scheme has masked it.
    pub fn secrecy(&self) -> Secrecy {
        self.secrecy
    }

    /// How many of each matrix's last columns are random.
    pub fn random_columns(&self) -> usize {
        match (self.masking, self.secrecy) {
            (Some((masking, _)), Secrecy::Private) => masking.random_codewords,
            _ => 0,
        }
    }

    /// The digests of the cap, one after another.
    pub fn cap(&self) -> &[F] {
        &self.tree.cap
    }

    /// The LDEs, in the order of the inputs: column-major on a GPU, and row-major on the CPU.
    pub fn ldes(&self) -> impl ExactSizeIterator<Item = Matrix<'_, F>> {
        self.ldes.iter().map(OwnedMatrix::view)
    }

    /// One of the [`ldes`](Self::ldes).
    ///
    /// # Errors
    ///
    /// There is none at `index`.
    pub fn lde(&self, index: usize) -> Result<Matrix<'_, F>> {
        let missing = || Error::invalid(format!("the commitment has no matrix {index}"));
        self.ldes.get(index).map(OwnedMatrix::view).ok_or_else(missing)
    }

    /// The first `rows` rows of one LDE, row-major.
    ///
    /// # Errors
    ///
    /// There is no such LDE, it has fewer rows, memory ran out, or the device failed.
    pub fn download(&self, stream: &DeviceStream, index: usize, rows: usize) -> Result<Vec<F>> {
        let lde = self.lde(index)?;
        let transposed = OwnedMatrix::unless_in(MatrixLayout::RowMajor, stream, lde)?;
        let row_major = transposed.as_ref().map_or(lde, OwnedMatrix::view);
        stream.download(row_major.into_slice().slice(..rows.saturating_mul(lde.columns()))?)
    }

    /// One matrix on the generator's coset of 2^`log_rows` points. That is a prefix of its LDE, unless
    /// the LDE is shorter and has to be extended again.
    pub(crate) fn on_coset(
        &self,
        stream: &DeviceStream,
        index: usize,
        log_rows: usize,
    ) -> Result<CosetValues<'_, F>> {
        let lde = self.lde(index)?;
        let log_blowup = log_rows.saturating_sub(lde.rows().ilog2() as usize);
        if log_blowup == 0 {
            return Ok(CosetValues::Committed(lde));
        }
        let input = Evaluations::of_lde(lde);
        let rows = 1 << input.log_lde_rows(log_blowup)?;
        // SAFETY: every cell is written below, or the matrix is dropped.
        let mut larger = unsafe {
            OwnedMatrix::uninit(stream, rows, lde.columns(), lde.layout(), "larger LDE")
        }?;
        input.write_lde(stream, larger.view_mut())?;
        Ok(CosetValues::Extended(larger))
    }
}

/// A committed matrix on a coset of the generator.
pub(crate) enum CosetValues<'a, F: StarkField> {
    Committed(Matrix<'a, F>),
    Extended(OwnedMatrix<F>),
}

impl<F: StarkField> CosetValues<'_, F> {
    /// At least the rows that were asked for. They are bit-reversed, so those come first.
    pub fn matrix(&self) -> Matrix<'_, F> {
        match self {
            Self::Committed(lde) => *lde,
            Self::Extended(lde) => lde.view(),
        }
    }
}

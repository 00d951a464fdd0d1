//! Commitments: the LDE of each matrix, and one Merkle tree over them all.

mod in_place;
mod input;
mod kinds;
mod lean;
mod matrix;
mod packs;
mod queries;
mod small;
mod tree;
mod upload;

use std::sync::atomic::{AtomicBool, Ordering};

use provium::prelude::*;
use provium::{Device, DeviceStream, Error, Matrix, MatrixLayout, Result};

pub use input::Evaluations;
pub use tree::{Tree, TreeParameters};

pub(crate) use input::{KeptEvaluations, OwnedEvaluations};
pub(crate) use lean::{Coset, LeanLde, Stored};
pub(crate) use matrix::OwnedMatrix;
pub(crate) use queries::{TreeQuery, open_trees};
pub(crate) use tree::{Meanwhile, SaltedTree, TreeBuilder};

use crate::keeping::Keeping;
use crate::{Masking, Scheme, StarkField};
use packs::Packs;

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
    ldes: Packs<F>,
    pub(crate) tree: SaltedTree<F>,
    parameters: TreeParameters<F>,
    /// That of its scheme, with the blow-up that the masks were sized for.
    masking: Option<(Masking, usize)>,
    secrecy: Secrecy,
    /// Whether the engine made the LDEs, so that their degree is known to be low.
    pub(crate) is_extended: bool,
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
        (scheme, keeping): (&Scheme<F>, &Keeping<F>),
        inputs: &[Evaluations<'_, F>],
        log_blowup: usize,
        secrecy: Secrecy,
        meanwhile: Meanwhile<'_>,
    ) -> Result<Self> {
        let device = stream.backend();
        let _span = crate::prove::unless_dry(device, || {
            tracing::debug_span!("commit", matrices = inputs.len())
        });
        if inputs.is_empty() {
            return Err(Error::invalid("commit: there is no matrix"));
        }
        let (ldes, tree) = Packs::commit(stream, (scheme, keeping), inputs, log_blowup, meanwhile)?;
        Ok(Self {
            ldes,
            tree,
            parameters: scheme.input_tree.clone(),
            masking: scheme.masking.map(|masking| (masking, scheme.fri.log_blowup)),
            secrecy,
            is_extended: log_blowup > 0,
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

    /// The rows and columns of the LDEs, in the order of the inputs.
    pub fn shapes(&self) -> impl ExactSizeIterator<Item = (usize, usize)> {
        self.all_stored().map(|lde| (lde.rows(), lde.columns()))
    }

    pub(crate) fn all_stored(&self) -> impl ExactSizeIterator<Item = Stored<'_, F>> {
        (0..self.ldes.len()).map(|index| self.stored(index))
    }

    pub(crate) fn stored(&self, index: usize) -> Stored<'_, F> {
        self.ldes.get(index)
    }

    /// One of the LDEs: column-major on a GPU, and row-major on the CPU.
    ///
    /// # Errors
    ///
    /// There is none at `index`.
    pub fn lde(&self, index: usize) -> Result<Matrix<'_, F>> {
        let whole = (index < self.ldes.len()).then(|| self.stored(index).whole()).flatten();
        whole.ok_or_else(|| Error::invalid(format!("the commitment has no matrix {index}")))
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
}

//! Commitments: the LDE of each matrix, and one Merkle tree over them all.

mod input;
mod matrix;
mod upload;

use provium::prelude::*;
use provium::{
    Device, DeviceStream, Error, Matrix, MatrixLayout, MerkleBuilder, MerkleTree, Result,
};

pub use input::Evaluations;
use matrix::OwnedMatrix;

use crate::{AnyHash, Scheme, StarkField};

/// A Merkle tree in a device's memory.
pub type Tree<F> = MerkleTree<AnyHash<F>>;

type TreeBuilder<'a, F> = MerkleBuilder<'a, Device, AnyHash<F>>;

/// How a tree is made.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TreeParameters<F> {
    /// The hash of its rows and nodes.
    pub hash: AnyHash<F>,
    /// The levels from the root down to the cap.
    pub cap_height: usize,
}

impl<F: StarkField> TreeParameters<F> {
    /// Checks that a tree that was made with `other` has the paths that these would give it.
    ///
    /// # Errors
    ///
    /// It does not.
    pub fn check_same(&self, other: &Self) -> Result<()> {
        if self == other {
            return Ok(());
        }
        Err(Error::invalid("open: a commitment was made with another hash or height of cap"))
    }
}

/// Some LDEs and their tree, in a device's memory.
#[derive(Debug)]
pub struct Commitment<F: StarkField> {
    ldes: Vec<OwnedMatrix<F>>,
    pub(crate) tree: Tree<F>,
    cap: Vec<F>,
    parameters: TreeParameters<F>,
    /// The name of the backend that holds it.
    backend: &'static str,
}

/// A GPU's threads read down columns together. The CPU takes traces as they come, by rows.
fn lde_layout(device: &Device) -> MatrixLayout {
    match device.as_cpu() {
        Some(_) => MatrixLayout::RowMajor,
        None => MatrixLayout::ColumnMajor,
    }
}

impl<F: StarkField> Scheme<F> {
    /// Commits to the LDEs of `inputs`, and waits for the cap.
    ///
    /// # Errors
    ///
    /// There is no matrix, one is empty, a height is no power of two or too large for the field, memory
    /// ran out, or the device failed.
    pub fn commit(
        &self,
        stream: &DeviceStream,
        inputs: &[Evaluations<'_, F>],
    ) -> Result<Commitment<F>> {
        Commitment::new(stream, &self.input_tree, inputs, self.fri.log_blowup)
    }

    /// Commits to matrices that are LDEs already.
    ///
    /// # Errors
    ///
    /// One is shorter than the blow-up, or as for [`commit`](Self::commit).
    pub fn commit_ldes(
        &self,
        stream: &DeviceStream,
        ldes: &[Matrix<'_, F>],
    ) -> Result<Commitment<F>> {
        let inputs: Vec<_> = ldes.iter().copied().map(Evaluations::of_lde).collect();
        for input in &inputs {
            if input.log_lde_rows(0)? < self.fri.log_blowup {
                return Err(Error::invalid("commit: an LDE is shorter than the blow-up"));
            }
        }
        Commitment::new(stream, &self.input_tree, &inputs, 0)
    }

    /// Checks that `commitment` is one of this scheme on `device`, as far as that shows without using it.
    pub(crate) fn check_commitment(
        &self,
        device: &Device,
        commitment: &Commitment<F>,
    ) -> Result<()> {
        if commitment.backend != device.name() {
            return Err(Error::invalid("open: a commitment belongs to another backend"));
        }
        self.input_tree.check_same(&commitment.parameters)
    }
}

impl<F: StarkField> Commitment<F> {
    fn new(
        stream: &DeviceStream,
        parameters: &TreeParameters<F>,
        inputs: &[Evaluations<'_, F>],
        log_blowup: usize,
    ) -> Result<Self> {
        let _span = tracing::debug_span!("commit", matrices = inputs.len()).entered();
        if inputs.is_empty() {
            return Err(Error::invalid("commit: there is no matrix"));
        }
        let device = stream.backend();
        let mut shapes = Vec::new();
        for input in inputs {
            shapes.push((1 << input.log_lde_rows(log_blowup)?, input.columns));
        }
        let mut ldes = Vec::new();
        for &(rows, columns) in &shapes {
            // SAFETY: each LDE is written below before it is read, or they are all dropped.
            ldes.push(unsafe {
                OwnedMatrix::uninit(stream, rows, columns, lde_layout(device), "LDE")
            }?);
        }

        let TreeParameters { hash, cap_height } = parameters;
        let mut builder = device.merkle_builder(stream, hash, &shapes, *cap_height)?;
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

        let tree = builder.finish()?;
        let cap = stream.download(tree.cap())?;
        Ok(Self { ldes, tree, cap, parameters: parameters.clone(), backend: device.name() })
    }

    /// The digests of the cap, one after another.
    pub fn cap(&self) -> &[F] {
        &self.cap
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

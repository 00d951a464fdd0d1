//! What a backend is asked to do. Only core makes jobs, so a step is as its documentation says.

use crate::hal::{BackendId, Region};
use crate::{Element, Matrix, MatrixLayout, MerkleHash, Result, Slice, SliceMut};

/// The elements from one row of `matrix` to the next, and from one column to the next.
pub fn cell_strides<T: Element>(matrix: Matrix<'_, T>) -> (usize, usize) {
    match matrix.layout() {
        MatrixLayout::RowMajor => (matrix.columns(), 1),
        MatrixLayout::ColumnMajor => (1, matrix.rows()),
    }
}

/// A checked step of a [`MerkleBackend`](crate::MerkleBackend).
#[derive(Debug)]
pub struct MerkleJob<'a, H: MerkleHash>(pub(super) MerkleStep<'a, H>);

/// A step in making or opening a tree. What it writes to is a buffer of the backend's, unless it says
/// otherwise.
#[derive(Debug)]
pub enum MerkleStep<'a, H: MerkleHash> {
    /// Feed columns to the hashes of their rows.
    Absorb(Absorb<'a, H>),
    /// Make the inner nodes.
    Compress(Compress<'a, H>),
    /// Fetch rows and digests, and wait for them.
    Gather(Gather<'a, H::Field>),
}

/// The next columns of some rows.
#[derive(Debug)]
#[non_exhaustive]
pub struct Absorb<'a, H: MerkleHash> {
    /// The hash.
    pub hash: &'a H,
    /// At least one row. It has no columns only if the hash is a [`ByteHash`](crate::ByteHash) and the
    /// whole rows have none.
    pub input: Matrix<'a, H::Field>,
    /// The number of columns that came before these.
    pub absorbed: usize,
    /// Room for a state for each row, in any layout. It is empty if these are all the columns.
    ///
    /// BLAKE3's rows of more than 1024 bytes always have this room, and also that of one digest for each
    /// bit of their last chunk's index.
    pub states: SliceMut<'a, H::Field>,
    /// If these are the last columns, room for each row's digest.
    pub digests: Option<SliceMut<'a, H::Field>>,
}

/// The levels above the leaves. Level l has ⌈`leaves` / 2^l⌉ nodes.
#[derive(Debug)]
#[non_exhaustive]
pub struct Compress<'a, H: MerkleHash> {
    /// The hash.
    pub hash: &'a H,
    /// 2^(`depth` + 1) digests. Node n has the children 2n and 2n + 1, so level l starts at
    /// 2^(`depth` − l). Nodes past the end of a level are zero, and stay so.
    pub nodes: SliceMut<'a, H::Field>,
    /// The number of leaves.
    pub leaves: usize,
    /// The level of the root.
    pub depth: u32,
    /// Levels 1 to this are made.
    pub top: u32,
    /// Bit l is set if each node of level l holds the digest of a row. That is then joined, on the
    /// right, with the digest of the node's children.
    pub injected: u64,
}

/// Evenly spaced elements of one source.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Run {
    /// The source's index.
    pub source: usize,
    /// The first element.
    pub start: usize,
    /// From one element to the next.
    pub stride: usize,
    /// The number of elements, which is not zero.
    pub len: usize,
}

/// Runs that are copied one after another.
#[derive(Debug)]
#[non_exhaustive]
pub struct Gather<'a, F: Element> {
    /// What is read.
    pub sources: &'a [Slice<'a, F>],
    /// Each lies within its source.
    pub runs: &'a [Run],
    /// Host memory that the runs fill exactly.
    pub output: &'a mut [F],
    /// The most runs and elements that other indices could give. Scratch memory of this size keeps a
    /// dry run exact.
    pub capacity: (usize, usize),
}

impl<'a, H: MerkleHash> MerkleJob<'a, H> {
    /// The step, whose operands are the host's or one of `backends`'.
    ///
    /// # Errors
    ///
    /// An operand belongs to another backend.
    pub fn into_parts(self, backends: &[BackendId]) -> Result<MerkleStep<'a, H>> {
        let check = |region: Region<'_>| region.check_owner("merkle tree", backends);
        match &self.0 {
            MerkleStep::Absorb(Absorb { input, states, digests, .. }) => {
                check(input.into_slice().region())?;
                digests.iter().chain([states]).try_for_each(|output| check(output.region()))
            }
            MerkleStep::Compress(step) => check(step.nodes.region()),
            MerkleStep::Gather(step) => step.sources.iter().try_for_each(|s| check(s.region())),
        }?;
        Ok(self.0)
    }

    /// The hash, if the step uses one.
    pub(super) fn hash(&self) -> Option<&'a H> {
        match &self.0 {
            MerkleStep::Absorb(step) => Some(step.hash),
            MerkleStep::Compress(step) => Some(step.hash),
            MerkleStep::Gather(_) => None,
        }
    }

    /// The same step for `hash`, which must be what the job's own hash stands for. It may be missing only
    /// if the step uses none.
    pub(super) fn with_hash<G>(self, hash: Option<&'a G>) -> MerkleJob<'a, G>
    where
        G: MerkleHash<Field = H::Field>,
    {
        let hash = || hash.expect("the step uses a hash");
        MerkleJob(match self.0 {
            MerkleStep::Absorb(Absorb { input, absorbed, states, digests, .. }) => {
                MerkleStep::Absorb(Absorb { hash: hash(), input, absorbed, states, digests })
            }
            MerkleStep::Compress(Compress { nodes, leaves, depth, top, injected, .. }) => {
                MerkleStep::Compress(Compress { hash: hash(), nodes, leaves, depth, top, injected })
            }
            MerkleStep::Gather(step) => MerkleStep::Gather(step),
        })
    }
}

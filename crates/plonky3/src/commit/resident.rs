//! Extensions and their tree on a GPU.

use std::ops::Range;

use provium::__private::fri::{Job, Strip};
use provium::prelude::*;
use provium::{
    Device, DeviceStream, Matrix, MatrixLayout, MatrixMut, MerkleBuilder, MerkleTree,
    Poseidon2Hash, Result, SliceMut, StreamRole,
};

use super::hashing::Hashing;
use super::input::Input;
use super::owned::{Owned, extend};
use crate::Plonky3Field;

/// The host gathers shorter pieces of a row than this too slowly for the bus.
const MIN_GROUP_BYTES: usize = 1024;

/// Each group costs the host another walk over the pages of the trace.
const MAX_GROUPS: usize = 4;

/// The host copies whole cache lines fastest.
const LINE_BYTES: usize = 64;

pub(super) type Tree<F> = MerkleTree<Poseidon2Hash<<F as Plonky3Field>::Native>>;

type Builder<'a, F> = MerkleBuilder<'a, Device, Poseidon2Hash<<F as Plonky3Field>::Native>>;

/// Column-major extensions with bit-reversed rows, and their tree.
#[derive(Debug)]
pub(super) struct Resident<F: Plonky3Field> {
    pub extensions: Vec<Owned<F>>,
    pub tree: Tree<F>,
}

impl<F: Plonky3Field> Resident<F> {
    /// Queues the commitment to `inputs`, whose shapes have been checked.
    pub fn commit(
        stream: &DeviceStream,
        hashing: &Hashing<F>,
        inputs: &[Input<'_, F>],
        log_blowup: usize,
    ) -> Result<Self> {
        let shapes: Vec<_> =
            inputs.iter().map(|one| (one.rows << log_blowup, one.columns)).collect();
        let allocate = |&(rows, columns)| {
            // SAFETY: each group of columns is written before it is read, and all of them on success.
            unsafe {
                Owned::uninit(stream, (rows, columns, MatrixLayout::ColumnMajor), "extension")
            }
        };
        let mut extensions = shapes.iter().map(allocate).collect::<Result<Vec<_>>>()?;
        let Hashing { hash, cap_height } = hashing;
        let mut builder = stream.backend().merkle_builder(stream, hash, &shapes, *cap_height)?;

        let mut pairs: Vec<_> =
            inputs.iter().zip(extensions.iter_mut().map(Owned::view_mut)).collect();
        for run in
            pairs.chunk_by_mut(|(one, _), (next, _)| one.is_host_rows() && next.is_host_rows())
        {
            let (input, output) = &mut run[0];
            match input.values.filter(|_| !input.is_host_rows()) {
                Some(values) => {
                    extend::<F>(stream, values, output.reborrow(), &input.options())?;
                    builder.absorb(output.as_matrix())?;
                }
                None => upload(stream, &mut builder, run)?,
            }
        }
        Ok(Self { extensions, tree: builder.finish()? })
    }
}

/// Uploads row-major matrices by groups of columns, and extends and hashes each group while the later
/// ones travel. A group lands where its extension will be, so the upload needs no memory.
fn upload<F: Plonky3Field>(
    stream: &DeviceStream,
    builder: &mut Builder<'_, F>,
    pairs: &mut [(&Input<'_, F>, MatrixMut<'_, F::Native>)],
) -> Result<()> {
    let (mut strips, mut groups) = (Vec::new(), Vec::new());
    let mut work = |(input, rows, columns): (&Input<'_, F>, _, _), cells: SliceMut<'_, _>| {
        let arrived = Matrix::row_major(cells.as_slice(), input.rows, columns)?;
        let values = Owned::<F>::transposed(stream, arrived)?;
        let mut output = MatrixMut::column_major(cells, rows, columns)?;
        stream.backend().lde(stream, values.view(), output.reborrow(), &input.options())?;
        builder.absorb(output.as_matrix())
    };
    for (input, output) in pairs {
        let (rows, mut rest) = (output.rows(), output.reborrow().into_slice());
        for columns in column_groups(input.columns, size_of::<F>()) {
            let (group, target) =
                ((*input, rows, columns.len()), rest.split_at(rows * columns.len())?);
            rest = target.1;
            match input.values {
                Some(source) => {
                    strips.push(Strip { source, columns, target: target.0 });
                    groups.push(group);
                }
                None => work(group, target.0)?,
            }
        }
    }
    let queued = &mut |index: usize, cells: SliceMut<'_, _>| work(groups[index], cells);
    stream.backend().stream_for(StreamRole::Upload).run_fri(Job::Upload { strips, queued })
}

/// Groups that shrink to half the size of the first, since the work on the last one is not hidden.
/// All but the first are whole cache lines wide.
fn column_groups(columns: usize, element_bytes: usize) -> impl Iterator<Item = Range<usize>> {
    let count = (columns * element_bytes / MIN_GROUP_BYTES).clamp(1, MAX_GROUPS);
    // The weights run from twice the count down.
    let weight_from = move |group: usize| (group..count).map(|i| 2 * count - i).sum::<usize>();
    let line = LINE_BYTES / element_bytes;
    let start = move |group: usize| match group {
        0 => 0,
        _ => columns - columns * weight_from(group) / weight_from(0) / line * line,
    };
    (0..count).map(move |group| start(group)..start(group + 1))
}

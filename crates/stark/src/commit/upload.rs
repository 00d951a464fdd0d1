//! Takes row-major matrices from the host to a GPU by groups of columns, and extends and hashes each
//! group while the later ones travel. A group lands where its LDE will be, so the upload needs no memory.

use std::ops::Range;

use provium::__private::strips::{Strip, StripBackend};
use provium::prelude::*;
use provium::{DeviceStream, Matrix, MatrixMut, Result, SliceMut, StreamRole};

use super::matrix::OwnedMatrix;
use super::{Evaluations, TreeBuilder};
use crate::StarkField;

/// The host gathers pieces of shorter rows than this too slowly for the bus.
const MIN_SPLIT_BYTES: usize = 2048;

/// A third group, or a fourth, pays for itself if each has this much of a row.
const GROUP_BYTES: usize = 1536;

/// Each group costs the host another walk over the pages of the trace.
const MAX_GROUPS: usize = 4;

/// The host copies whole cache lines fastest.
const LINE_BYTES: usize = 64;

/// Some columns of one input.
struct Group<'a, F: StarkField> {
    input: &'a Evaluations<'a, F>,
    columns: usize,
    lde_rows: usize,
}

impl<F: StarkField> Group<'_, F> {
    /// Replaces the columns, which have arrived row-major at the start of `cells`, by their LDE, and
    /// hashes that.
    fn extend_and_absorb(
        &self,
        stream: &DeviceStream,
        builder: &mut TreeBuilder<'_, F>,
        cells: SliceMut<'_, F>,
    ) -> Result<()> {
        let arrived = Matrix::row_major(cells.as_slice(), self.input.rows(), self.columns)?;
        let values = OwnedMatrix::transposed(stream, arrived)?;
        let mut lde = MatrixMut::column_major(cells, self.lde_rows, self.columns)?;
        stream.backend().lde(stream, values.view(), lde.reborrow(), &self.input.lde_options())?;
        builder.absorb(lde.as_matrix())
    }
}

/// Fills each input's column-major LDE, and gives it to `builder`.
pub(super) fn extend_and_absorb<F: StarkField>(
    stream: &DeviceStream,
    builder: &mut TreeBuilder<'_, F>,
    uploads: Vec<(&Evaluations<'_, F>, MatrixMut<'_, F>)>,
) -> Result<()> {
    let mut strips = Vec::new();
    let mut groups = Vec::new();
    for (input, lde) in uploads {
        let lde_rows = lde.rows();
        let mut rest = lde.into_slice();
        for columns in column_groups(input.columns(), size_of::<F>()) {
            let group = Group { input, columns: columns.len(), lde_rows };
            let target;
            (target, rest) = rest.split_at(lde_rows * columns.len())?;
            match input.values {
                Some(source) => {
                    strips.push(Strip { source, columns, target });
                    groups.push(group);
                }
                None => group.extend_and_absorb(stream, builder, target)?,
            }
        }
    }
    if strips.is_empty() {
        return Ok(());
    }
    let device = stream.backend();
    device.upload_strips(&device.stream_for(StreamRole::Upload), strips, &mut |index, cells| {
        groups[index].extend_and_absorb(stream, builder, cells)
    })
}

/// Groups that shrink to half the size of the first, since the work on the last one is not hidden.
/// All but the first are whole cache lines wide.
fn column_groups(columns: usize, element_bytes: usize) -> impl Iterator<Item = Range<usize>> {
    let count = match columns * element_bytes {
        ..MIN_SPLIT_BYTES => 1,
        row_bytes => (row_bytes / GROUP_BYTES).clamp(2, MAX_GROUPS),
    };
    // The groups' shares run from twice the count down.
    let shares_from = move |group: usize| (group..count).map(|i| 2 * count - i).sum::<usize>();
    let line = LINE_BYTES / element_bytes;
    let start = move |group: usize| match group {
        0 => 0,
        _ => columns - columns * shares_from(group) / shares_from(0) / line * line,
    };
    (0..count).map(move |group| start(group)..start(group + 1))
}

//! Takes row-major matrices from the host to a GPU by groups of columns, and extends and hashes each
//! group while the later ones travel. A group lands where its LDE will be, so the upload needs no memory.

use std::collections::BTreeMap;
use std::ops::Range;

use provium::__private::strips::{Strip, StripBackend};
use provium::prelude::*;
use provium::{DeviceStream, MatrixMut, Result, SliceMut, StreamRole};

use super::{Evaluations, TreeBuilder};
use crate::StarkField;
use crate::keeping::Keeping;

/// The host gathers pieces of shorter rows than this too slowly for the bus.
const MIN_SPLIT_BYTES: usize = 2048;

/// A third group, or a fourth, pays for itself if each has this much of a row.
const GROUP_BYTES: usize = 1536;

/// Each group costs the host another walk over the pages of the trace.
const MAX_GROUPS: usize = 4;

/// The host copies whole cache lines fastest.
const LINE_BYTES: usize = 64;

/// Some columns of one input.
#[derive(Clone, Copy)]
struct Group {
    input: usize,
    columns: usize,
    lde_rows: usize,
}

/// Fills column-major `ldes`, which go by the indices of their inputs, and gives them to `builder`. They share
/// one upload, so that the bus does not idle between them.
pub(super) fn extend_and_absorb<F: StarkField>(
    stream: &DeviceStream,
    builder: &mut TreeBuilder<'_, F>,
    inputs: &[Evaluations<'_, F>],
    ldes: BTreeMap<usize, MatrixMut<'_, F>>,
    keeping: &Keeping<F>,
) -> Result<()> {
    let mut finish = |Group { input, columns, lde_rows }, cells: SliceMut<'_, F>| {
        let mut lde = MatrixMut::column_major(cells, lde_rows, columns)?;
        inputs[input].extend_arrived(stream, lde.reborrow(), keeping)?;
        builder.absorb(input, lde.as_matrix())
    };
    let mut strips = Vec::new();
    let mut groups = Vec::new();
    for (input, lde) in ldes {
        let lde_rows = lde.rows();
        let mut rest = lde.into_slice();
        for columns in column_groups(inputs[input].columns(), size_of::<F>()) {
            let group = Group { input, columns: columns.len(), lde_rows };
            let target;
            (target, rest) = rest.split_at(lde_rows * columns.len())?;
            match inputs[input].values {
                Some(source) => {
                    strips.push(Strip { source, columns, target });
                    groups.push(group);
                }
                None => finish(group, target)?,
            }
        }
    }
    if strips.is_empty() {
        return Ok(());
    }
    let device = stream.backend();
    let arrived = &mut |index: usize, cells: SliceMut<'_, F>| finish(groups[index], cells);
    device.upload_strips(&device.stream_for(StreamRole::Upload), strips, arrived)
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

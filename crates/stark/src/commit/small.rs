//! Extends many small matrices on a GPU, with one transform for all that have the same domain.

use std::ops::Range;

use provium::__private::matrices::{MatrixBackend, RowCopy};
use provium::prelude::*;
use provium::{Buffer, DeviceStream, Matrix, MatrixLayout, MatrixMut, Order, Result, Slice};

use super::{Evaluations, OwnedMatrix};
use crate::keeping::Keeping;
use crate::{StarkField, pieces, uninit, waves};

/// An input, and the place of its LDE.
pub(super) struct Member<'a, F: StarkField> {
    pub input: &'a Evaluations<'a, F>,
    pub pack: usize,
    pub columns: Range<usize>,
}

impl<F: StarkField> Member<'_, F> {
    /// Equal for those that one transform can extend.
    fn domain(&self) -> (usize, u64, bool) {
        let input = self.input;
        (input.rows(), input.coset_shift().canonical_word(), input.order == Order::Natural)
    }

    fn cells(&self) -> usize {
        self.input.rows() * self.input.columns()
    }
}

/// Writes the members' LDEs to their places in `packs`.
pub(super) fn extend<F: StarkField>(
    stream: &DeviceStream,
    mut members: Vec<Member<'_, F>>,
    packs: &mut [OwnedMatrix<F>],
    keeping: &Keeping<F>,
) -> Result<()> {
    members.sort_by_key(Member::domain);
    waves(&members, keeping.wave_bytes(), |member| member.cells() * size_of::<F>())
        .try_for_each(|wave| extend_wave(stream, wave, packs))
}

fn extend_wave<F: StarkField>(
    stream: &DeviceStream,
    members: &[Member<'_, F>],
    packs: &mut [OwnedMatrix<F>],
) -> Result<()> {
    let groups: Vec<_> = members.chunk_by(|a, b| a.domain() == b.domain()).collect();
    let gathered = gather(stream, &groups)?;
    let mut rest = Slice::from(&gathered);
    // The LDEs of groups whose members do not lie side by side.
    let mut apart = Vec::new();
    for &group in &groups {
        let Member { input, pack, ref columns } = group[0];
        let width = group.iter().map(|member| member.columns.len()).sum();
        let values = match as_it_lies(group) {
            Some(values) => values,
            None => {
                let values = Matrix::column_major(rest, input.rows(), width)?;
                rest = rest.slice(input.rows() * width..)?;
                values
            }
        };
        let extend =
            |lde: MatrixMut<'_, F>| stream.backend().lde(stream, values, lde, &input.lde_options());
        let follows =
            |[a, b]: &[Member<'_, F>; 2]| (a.pack, a.columns.end) == (b.pack, b.columns.start);
        if group.array_windows().all(follows) {
            extend(packs[pack].columns_mut(columns.start..columns.start + width)?)?;
            continue;
        }
        let (rows, layout) = (packs[pack].view().rows(), MatrixLayout::ColumnMajor);
        // SAFETY: the transform writes every cell, or the matrix is dropped.
        let mut lde = unsafe { OwnedMatrix::uninit(stream, rows, width, layout, "small LDEs") }?;
        extend(lde.view_mut())?;
        apart.push((group, lde));
    }
    scatter(stream, &apart, packs)
}

/// The values of a group that need not be gathered.
fn as_it_lies<'a, F: StarkField>(group: &[Member<'a, F>]) -> Option<Matrix<'a, F>> {
    let [Member { input, .. }] = group else { return None };
    input
        .values
        .filter(|values| values.layout() == MatrixLayout::ColumnMajor && !input.is_on_host())
}

/// The values of the other groups, column-major and one after another. Those on the host go up in one copy.
fn gather<F: StarkField>(stream: &DeviceStream, groups: &[&[Member<'_, F>]]) -> Result<Buffer<F>> {
    let members = || groups.iter().filter(|group| as_it_lies(group).is_none()).copied().flatten();
    let on_host = || members().filter(|member| member.input.is_on_host());
    // SAFETY: the copies below write both, and a dry run reads nothing.
    let (mut uploaded, mut gathered) = unsafe {
        let uploaded = uninit::<F>(stream, on_host().map(Member::cells).sum(), "small traces")?;
        (uploaded, uninit(stream, members().map(Member::cells).sum(), "small traces")?)
    };
    let sources = on_host().filter_map(|member| member.input.values);
    let sources = sources.map(|values| values.into_slice().into_bytes().into_host());
    let sources = sources.collect::<Result<Vec<_>>>()?;
    let read = |mut offset: usize, mut piece: &mut [u8]| {
        for source in &sources {
            let part = source.get(offset..).unwrap_or_default();
            let target = piece.split_off_mut(..part.len().min(piece.len())).unwrap_or_default();
            target.copy_from_slice(&part[..target.len()]);
            offset = offset.saturating_sub(source.len());
        }
        Ok(())
    };
    stream.copy_pieces(&read, uploaded.slice_mut(..)?.into_bytes())?;

    let mut arrived = Slice::from(&uploaded);
    let mut copies = Vec::new();
    for (member, target) in members().zip(pieces(&mut gathered, members().map(Member::cells))?) {
        let input = member.input;
        let source = match input.values {
            Some(values) if !input.is_on_host() => values,
            _ => {
                let values = Matrix::new(arrived, input.rows(), input.columns(), input.layout())?;
                arrived = arrived.slice(member.cells()..)?;
                values
            }
        };
        let target = MatrixMut::column_major(target, input.rows(), input.columns())?;
        copies.push(RowCopy::new(source, 0, target));
    }
    stream.backend().copy_rows(stream, copies)?;
    Ok(gathered)
}

/// Copies each member's columns of its group's LDE to their place.
fn scatter<F: StarkField>(
    stream: &DeviceStream,
    groups: &[(&[Member<'_, F>], OwnedMatrix<F>)],
    packs: &mut [OwnedMatrix<F>],
) -> Result<()> {
    let mut sources = Vec::new();
    for (group, lde) in groups {
        let mut start = 0;
        for member in *group {
            sources.push((member, lde.columns(start..start + member.columns.len())));
            start += member.columns.len();
        }
    }
    // From the right, so that each target is split off what is left of its pack.
    sources.sort_by_key(|(member, _)| std::cmp::Reverse(member.columns.start));
    let mut left: Vec<_> =
        packs.iter_mut().map(|pack| Some(pack.view_mut().into_slice())).collect();
    let mut copies = Vec::new();
    for (member, source) in sources {
        let cells = left[member.pack].take().expect("it is put back");
        let (before, own) = cells.split_at(member.columns.start * source.rows())?;
        left[member.pack] = Some(before);
        let target = MatrixMut::column_major(own, source.rows(), source.columns())?;
        copies.push(RowCopy::new(source, 0, target));
    }
    stream.backend().copy_rows(stream, copies)
}

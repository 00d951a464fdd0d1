//! LDEs that do not lie on the GPU whole: one of their cosets does, or they lie on the host.

use std::ops::Range;

use parking_lot::Mutex;
use provium::__private::Wiped;
use provium::__private::matrices::{MatrixBackend, RowCopy};
use provium::__private::strips::{Strip, StripBackend};
use provium::prelude::*;
use provium::{
    DeviceStream, Matrix, MatrixLayout, MatrixMut, NttOptions, Order, Result, StreamRole,
};

use super::{Evaluations, OwnedMatrix};
use crate::StarkField;
use crate::keeping::{HostCells, Keeping, Residence};

/// A committed matrix, as its commitment keeps it.
#[derive(Clone, Copy)]
pub(crate) enum Stored<'a, F: StarkField> {
    Whole(Matrix<'a, F>),
    Lean(&'a LeanLde<F>),
}

impl<'a, F: StarkField> Stored<'a, F> {
    /// Those of the LDE.
    pub fn rows(self) -> usize {
        match self {
            Self::Whole(lde) => lde.rows(),
            Self::Lean(lde) => lde.rows,
        }
    }

    pub fn columns(self) -> usize {
        match self {
            Self::Whole(lde) => lde.columns(),
            Self::Lean(lde) => lde.columns,
        }
    }

    pub fn whole(self) -> Option<Matrix<'a, F>> {
        match self {
            Self::Whole(lde) => Some(lde),
            Self::Lean(_) => None,
        }
    }
}

/// Takes some consecutive columns, and the index of the first.
type Visit<'a, F> = &'a mut dyn FnMut(usize, Matrix<'_, F>) -> Result<()>;

#[derive(Debug)]
pub(crate) struct LeanLde<F: StarkField> {
    rows: usize,
    columns: usize,
    /// The rows of a coset, which determine the polynomials.
    coset_rows: usize,
    slice_bytes: usize,
    store: Store<F>,
}

#[derive(Debug)]
enum Store<F: StarkField> {
    Coset(Mutex<Coset<F>>),
    /// Column-major.
    Host(HostCells<F>),
}

/// The values on one coset, with bit-reversed rows.
#[derive(Debug)]
pub(crate) struct Coset<F: StarkField> {
    values: OwnedMatrix<F>,
    shift: F,
}

impl<F: StarkField> Coset<F> {
    /// The values on the coset with `shift`, which take the place of those that were there.
    pub fn at(&mut self, stream: &DeviceStream, shift: F) -> Result<Matrix<'_, F>> {
        let from = std::mem::replace(&mut self.shift, shift);
        if from != shift {
            let (device, options) = (stream.backend(), NttOptions::new());
            device.intt(
                stream,
                self.values.view_mut(),
                &options.shift(from).input_order(Order::BitReversed),
            )?;
            device.ntt(
                stream,
                self.values.view_mut(),
                &options.shift(shift).output_order(Order::BitReversed),
            )?;
        }
        Ok(self.values.view())
    }
}

impl<F: StarkField> LeanLde<F> {
    /// Extends `input` by groups of columns, which `absorb` sees whole.
    pub fn new(
        stream: &DeviceStream,
        input: &Evaluations<'_, F>,
        log_blowup: usize,
        keeping: &Keeping<F>,
        absorb: &mut dyn FnMut(Matrix<'_, F>) -> Result<()>,
    ) -> Result<Self> {
        let (coset_rows, columns) = (input.rows(), input.columns());
        let rows = coset_rows << log_blowup;
        let store = match keeping.residence {
            Residence::Streamed => Store::Host(keeping.host_cells(rows * columns)),
            _ => {
                // SAFETY: the groups below cover it, or it is dropped.
                let values = unsafe { column_major(stream, coset_rows, columns, "coset") }?;
                Store::Coset(Mutex::new(Coset { values, shift: F::COSET_SHIFT }))
            }
        };
        let mut lde = Self { rows, columns, coset_rows, slice_bytes: keeping.slice_bytes, store };
        in_turns(stream, rows, lde.groups(rows), &mut |group, mut slice| {
            extend_group(stream, input, group.clone(), slice.reborrow(), keeping)?;
            absorb(slice.as_matrix())?;
            lde.keep(stream, group, slice.as_matrix())
        })?;
        Ok(lde)
    }

    /// The same polynomials on the host at 2^`log_rows` points, unless any coset can be had of this.
    pub fn larger(
        &self,
        stream: &DeviceStream,
        log_rows: usize,
        keeping: &Keeping<F>,
    ) -> Result<Option<Self>> {
        let rows = 1 << log_rows;
        if rows <= self.rows || self.coset().is_some() {
            return Ok(None);
        }
        let mut larger =
            Self { rows, store: Store::Host(keeping.host_cells(rows * self.columns)), ..*self };
        let input = Evaluations::absent(self.coset_rows, self.columns)
            .shift(F::COSET_SHIFT)
            .order(Order::BitReversed);
        in_turns(stream, rows, larger.groups(rows), &mut |group, mut slice| {
            self.upload(stream, group.clone(), 0, input.tail(&mut slice)?)?;
            input.extend_tail(stream, slice.reborrow(), keeping)?;
            larger.keep(stream, group, slice.as_matrix())
        })?;
        Ok(Some(larger))
    }

    pub fn coset_rows(&self) -> usize {
        self.coset_rows
    }

    /// The coset that is on the GPU, if one is.
    pub fn coset(&self) -> Option<&Mutex<Coset<F>>> {
        match &self.store {
            Store::Coset(coset) => Some(coset),
            Store::Host(_) => None,
        }
    }

    /// Queues the upload of the rows from `start` on of some columns that lie on the host.
    pub fn upload(
        &self,
        stream: &DeviceStream,
        columns: Range<usize>,
        start: usize,
        target: MatrixMut<'_, F>,
    ) -> Result<()> {
        let Store::Host(cells) = &self.store else { unreachable!("a coset is on the GPU") };
        let Some(cells) = cells.all() else { return Ok(()) };
        let source = Matrix::column_major(cells, self.rows, self.columns)?;
        let device = stream.backend();
        let copy = RowCopy { columns, ..RowCopy::new(source, start, target) };
        device.copy_rows(&device.stream_for(StreamRole::Upload), vec![copy])
    }

    /// Shows `visit` the first coset, by groups of columns.
    pub fn visit_first_coset(&self, stream: &DeviceStream, visit: Visit<'_, F>) -> Result<()> {
        if let Some(coset) = self.coset() {
            return visit(0, coset.lock().at(stream, F::COSET_SHIFT)?);
        }
        in_turns(stream, self.coset_rows, self.groups(self.coset_rows), &mut |group, mut slice| {
            self.upload(stream, group.clone(), 0, slice.reborrow())?;
            visit(group.start, slice.as_matrix())
        })
    }

    /// Fills column-major `target` with runs of rows of equal length, which begin at `starts`.
    pub fn copy_runs(
        &self,
        stream: &DeviceStream,
        starts: &[usize],
        target: MatrixMut<'_, F>,
    ) -> Result<()> {
        let (height, rows) = (target.rows(), target.rows() / starts.len());
        let mut target = target.into_slice();
        let coset = match &self.store {
            Store::Coset(coset) => coset.lock(),
            Store::Host(cells) => {
                let Some(cells) = cells.all() else { return Ok(()) };
                let columns = cells.into_host()?.chunks(self.rows);
                let runs = columns
                    .flat_map(|column| starts.iter().flat_map(move |&at| &column[at..at + rows]));
                let mut gathered = Wiped::new(F::zero(), target.len());
                gathered.iter_mut().zip(runs).for_each(|(to, from)| *to = *from);
                return stream.copy(&*gathered, target);
            }
        };
        let groups = self.groups(self.rows);
        // SAFETY: each transform writes the columns that are then read.
        let mut slice = unsafe { column_major(stream, self.rows, groups[0].len(), "slice") }?;
        for group in groups {
            let values =
                Evaluations::of_lde(coset.values.columns(group.clone())).shift(coset.shift);
            values.write_lde(stream, slice.columns_mut(0..group.len())?)?;
            let cells = target.reborrow().slice(group.start * height..)?;
            let target = MatrixMut::column_major(cells, height, group.len())?;
            let copy = RowCopy::new(slice.columns(0..group.len()), 0, target);
            stream
                .backend()
                .copy_rows(stream, vec![RowCopy { starts: starts.to_vec(), rows, ..copy }])?;
        }
        Ok(())
    }

    /// Groups of columns of `rows` rows that fill a slice. The host gathers whole cache lines fastest.
    fn groups(&self, rows: usize) -> Vec<Range<usize>> {
        let most = (self.slice_bytes / size_of::<F>() / rows).max(1);
        let width = if most < 32 { most } else { most / 16 * 16 };
        (0..self.columns)
            .step_by(width)
            .map(|start| start..self.columns.min(start + width))
            .collect()
    }

    /// Keeps what is to be kept of the whole LDE of a `group` of the columns.
    fn keep(
        &mut self,
        stream: &DeviceStream,
        group: Range<usize>,
        lde: Matrix<'_, F>,
    ) -> Result<()> {
        let device = stream.backend();
        match &mut self.store {
            Store::Coset(coset) => {
                let target = coset.get_mut().values.columns_mut(group)?;
                device.copy_rows(stream, vec![RowCopy::new(lde, 0, target)])
            }
            Store::Host(cells) => {
                match cells.part_mut(group.start * self.rows..group.end * self.rows)? {
                    Some(target) => {
                        device.stream_for(StreamRole::Download).copy(lde.into_slice(), target)
                    }
                    None => Ok(()),
                }
            }
        }
    }
}

/// # Safety
///
/// No cell may be read before it is written.
unsafe fn column_major<F: StarkField>(
    stream: &DeviceStream,
    rows: usize,
    columns: usize,
    label: &'static str,
) -> Result<OwnedMatrix<F>> {
    // SAFETY: the caller's promise.
    unsafe { OwnedMatrix::uninit(stream, rows, columns, MatrixLayout::ColumnMajor, label) }
}

/// Lends `work` a slice of `rows` rows for each group, which it must fill. Two take turns, so that one's copies
/// overlap the other's kernels.
fn in_turns<F: StarkField>(
    stream: &DeviceStream,
    rows: usize,
    groups: Vec<Range<usize>>,
    work: &mut OnColumns<'_, F>,
) -> Result<()> {
    // SAFETY: `work` writes what it is lent before it reads that.
    let new = |group: &Range<usize>| unsafe { column_major(stream, rows, group.len(), "slice") };
    let mut slices = groups.iter().take(2).map(new).collect::<Result<Vec<_>>>()?;
    groups.into_iter().enumerate().try_for_each(|(turn, group)| {
        work(group.clone(), slices[turn % 2].columns_mut(0..group.len())?)
    })
}

/// Queues the LDE of a `group` of the input's columns.
fn extend_group<F: StarkField>(
    stream: &DeviceStream,
    input: &Evaluations<'_, F>,
    group: Range<usize>,
    mut lde: MatrixMut<'_, F>,
    keeping: &Keeping<F>,
) -> Result<()> {
    let device = stream.backend();
    let uploads = device.stream_for(StreamRole::Upload);
    if input.is_host_rows() {
        if let Some(source) = input.values {
            let strip = Strip { source, columns: group, target: lde.reborrow().into_slice() };
            device.upload_strips(&uploads, vec![strip], &mut |_, _| Ok(()))?;
        }
        return input.extend_arrived(stream, lde, keeping);
    }
    let source = input.values.expect("only rows on the host can be absent");
    if source.layout() == MatrixLayout::ColumnMajor && input.is_on_host() {
        let cells =
            source.into_slice().slice(group.start * input.rows()..group.end * input.rows())?;
        uploads.copy(cells, input.tail(&mut lde)?.into_slice())?;
    } else {
        let copy = RowCopy { columns: group, ..RowCopy::new(source, 0, input.tail(&mut lde)?) };
        device.copy_rows(stream, vec![copy])?;
    }
    input.extend_tail(stream, lde, keeping)
}

/// Works on these columns, with this memory for them.
type OnColumns<'a, F> = dyn FnMut(Range<usize>, MatrixMut<'_, F>) -> Result<()> + 'a;

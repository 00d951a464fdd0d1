//! A matrix that is to be committed to, and its LDE.

use provium::__private::masks::MaskBackend;
use provium::__private::matrices::{MatrixBackend, RowCopy};
use provium::hal::Space;
use provium::prelude::*;
use provium::{DeviceStream, Error, Matrix, MatrixLayout, MatrixMut, NttOptions, Order, Result};

use super::matrix::OwnedMatrix;
use crate::keeping::HostCells;
use crate::{StarkField, domain};

/// The values of polynomials on a coset, one in each column.
#[derive(Clone, Copy, Debug)]
pub struct Evaluations<'a, F: StarkField> {
    pub(super) values: Option<Matrix<'a, F>>,
    rows: usize,
    columns: usize,
    shift: F,
    pub(super) order: Order,
}

impl<'a, F: StarkField> Evaluations<'a, F> {
    /// Values on the subgroup in natural order, on the host or the device, in either layout.
    pub fn new(values: Matrix<'a, F>) -> Self {
        Self { values: Some(values), ..Self::absent(values.rows(), values.columns()) }
    }

    /// Stands for a row-major matrix on the host. Only a dry run may be given this, since a real GPU
    /// would commit to whatever its memory held.
    pub(crate) fn absent(rows: usize, columns: usize) -> Self {
        Self { values: None, rows, columns, shift: F::one(), order: Order::Natural }
    }

    /// Values that lie as those of a committed LDE do.
    pub(crate) fn of_lde(values: Matrix<'a, F>) -> Self {
        Self::new(values).shift(F::COSET_SHIFT).order(Order::BitReversed)
    }

    /// The values lie on this coset of the subgroup.
    pub fn shift(self, shift: F) -> Self {
        Self { shift, ..self }
    }

    /// The rows have this order.
    pub fn order(self, order: Order) -> Self {
        Self { order, ..self }
    }

    /// The number of values of each polynomial.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of polynomials.
    pub fn columns(&self) -> usize {
        self.columns
    }

    pub(crate) fn coset_shift(&self) -> F {
        self.shift
    }

    /// The base-2 logarithm of the rows of the LDE.
    pub(crate) fn log_lde_rows(&self, log_blowup: usize) -> Result<usize> {
        if self.columns == 0 {
            return Err(Error::invalid("commit: a matrix is empty"));
        }
        domain::log_lde_rows::<F>(self.rows, log_blowup)
    }

    /// Queues the LDE that fills `output`, which may have either layout.
    pub(crate) fn write_lde(&self, stream: &DeviceStream, output: MatrixMut<'_, F>) -> Result<()> {
        let values = self.values.ok_or_else(absent)?;
        let transposed = OwnedMatrix::unless_in(output.layout(), stream, values)?;
        let values = transposed.as_ref().map_or(values, OwnedMatrix::view);
        stream.backend().lde(stream, values, output, &self.lde_options())
    }

    /// Queues a copy to the first columns of `target`, in natural order. Its other columns may be
    /// cleared.
    pub(crate) fn copy_into(
        &self,
        stream: &DeviceStream,
        mut target: MatrixMut<'_, F>,
    ) -> Result<()> {
        let device = stream.backend();
        let mut uploaded = None;
        if device.as_cpu().is_none() && self.is_host_rows() {
            let layout = MatrixLayout::RowMajor;
            // SAFETY: the copy writes it, and a dry run reads nothing.
            let matrix =
                unsafe { OwnedMatrix::uninit(stream, self.rows, self.columns, layout, "trace") }?;
            let cells = uploaded.insert(matrix).view_mut().into_slice();
            self.values.map_or(Ok(()), |values| stream.copy(values.into_slice(), cells))?;
        }
        let values = uploaded.as_ref().map(OwnedMatrix::view).or(self.values).ok_or_else(absent)?;
        if self.order == Order::BitReversed {
            // The reversal reads whole rows.
            stream.clear(target.reborrow().into_slice())?;
        }
        device.copy_columns(stream, values, target.reborrow(), 0)?;
        match self.order {
            Order::Natural => Ok(()),
            Order::BitReversed => device.bit_reverse(stream, target),
        }
    }

    /// How the values get to the generator's coset, with bit-reversed rows.
    pub(super) fn lde_options(&self) -> NttOptions<F> {
        // A zero shift is refused by the transform.
        let shift = F::COSET_SHIFT * self.shift.reciprocal().unwrap_or_default();
        NttOptions::new().shift(shift).input_order(self.order).output_order(Order::BitReversed)
    }

    pub(super) fn layout(&self) -> MatrixLayout {
        self.values.map_or(MatrixLayout::RowMajor, |values| values.layout())
    }

    pub(super) fn is_on_host(&self) -> bool {
        self.values.is_none_or(|values| values.into_slice().region().space() == Space::Host)
    }

    /// Whether this is a row-major matrix on the host, which a GPU takes by groups of columns.
    pub(super) fn is_host_rows(&self) -> bool {
        self.layout() == MatrixLayout::RowMajor && self.is_on_host()
    }

    /// As [`copy_into`](Self::copy_into), for as many rows in natural order as `target` has, from `start` on.
    pub(crate) fn copy_rows_into(
        &self,
        stream: &DeviceStream,
        start: usize,
        target: MatrixMut<'_, F>,
    ) -> Result<()> {
        let (rows, columns) = (target.rows(), self.columns);
        let Some(values) = self.values else {
            return Self::absent(rows, columns).copy_into(stream, target);
        };
        if values.layout() == MatrixLayout::RowMajor {
            let part =
                Matrix::row_major(values.into_slice().slice(start * columns..)?, rows, columns)?;
            return Self::new(part).copy_into(stream, target);
        }
        // SAFETY: the copy writes every cell, or the matrix is dropped.
        let mut part =
            unsafe { OwnedMatrix::uninit(stream, rows, columns, values.layout(), "trace") }?;
        stream.backend().copy_rows(stream, vec![RowCopy::new(values, start, part.view_mut())])?;
        Evaluations::new(part.view()).copy_into(stream, target)
    }
}

fn absent() -> Error {
    Error::invalid("commit: only a GPU's dry run takes a matrix without values")
}

/// [`Evaluations`] in a buffer of their own.
pub(crate) struct OwnedEvaluations<F: StarkField> {
    pub matrix: OwnedMatrix<F>,
    pub shift: F,
    pub order: Order,
}

impl<F: StarkField> OwnedEvaluations<F> {
    pub fn view(&self) -> Evaluations<'_, F> {
        Evaluations::new(self.matrix.view()).shift(self.shift).order(self.order)
    }
}

/// [`Evaluations`] in memory of their own, which may be the host's.
pub(crate) enum KeptEvaluations<F: StarkField> {
    OnDevice(OwnedEvaluations<F>),
    /// Row-major, in natural order.
    OnHost {
        cells: HostCells<F>,
        rows: usize,
        columns: usize,
        shift: F,
    },
}

impl<F: StarkField> KeptEvaluations<F> {
    pub fn view(&self) -> Evaluations<'_, F> {
        match *self {
            Self::OnDevice(ref owned) => owned.view(),
            Self::OnHost { ref cells, rows, columns, shift } => {
                let values = cells.all().and_then(|all| Matrix::row_major(all, rows, columns).ok());
                Evaluations { values, ..Evaluations::absent(rows, columns).shift(shift) }
            }
        }
    }
}

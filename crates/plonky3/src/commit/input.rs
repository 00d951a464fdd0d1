//! A matrix that is to be committed to.

use p3_field::coset::TwoAdicMultiplicativeCoset;
use p3_matrix::dense::RowMajorMatrix;
use provium::hal::Space;
use provium::{DeviceStream, Error, Matrix, MatrixLayout, NttOptions, Order, Result};

use super::owned::extend;
use crate::{Plonky3Field, dense};

/// The values of polynomials on a coset, one in each column.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Input<'a, F: Plonky3Field> {
    pub(super) values: Option<Matrix<'a, F::Native>>,
    pub(super) rows: usize,
    pub(super) columns: usize,
    shift: F,
    order: Order,
}

impl<'a, F: Plonky3Field> Input<'a, F> {
    /// Values on the subgroup in natural order, on the host or the device, in either layout.
    pub fn new(values: Matrix<'a, F::Native>) -> Self {
        Self { values: Some(values), ..Self::absent(values.rows(), values.columns()) }
    }

    /// For a dry run: stands for a row-major matrix on the host.
    pub fn absent(rows: usize, columns: usize) -> Self {
        Self { values: None, rows, columns, shift: F::ONE, order: Order::Natural }
    }

    /// The values lie on this coset of the subgroup.
    pub fn shift(self, shift: F) -> Self {
        Self { shift, ..self }
    }

    /// The rows have this order.
    pub fn order(self, order: Order) -> Self {
        Self { order, ..self }
    }

    pub(super) fn on_domain(
        (domain, values): &'a (TwoAdicMultiplicativeCoset<F>, RowMajorMatrix<F>),
    ) -> Result<Self> {
        let values = dense::view(values)?;
        let (size, rows) = (domain.size(), values.rows());
        if size != rows {
            return Err(Error::invalid(format!(
                "commit: a domain of {size} points has {rows} rows"
            )));
        }
        Ok(Self::new(values).shift(domain.shift()))
    }

    /// Values that lie as those of a committed extension do.
    pub(super) fn extended(values: Matrix<'a, F::Native>) -> Self {
        Self::new(values).shift(F::GENERATOR).order(Order::BitReversed)
    }

    /// Whether a GPU takes this by groups of columns.
    pub(super) fn is_host_rows(&self) -> bool {
        self.values.is_none_or(|values| {
            values.layout() == MatrixLayout::RowMajor
                && values.into_slice().region().space() == Space::Host
        })
    }

    /// The base-2 logarithm of the rows of the extension.
    pub(super) fn log_extended(&self, log_blowup: usize) -> Result<usize> {
        if self.columns == 0 {
            return Err(Error::invalid("commit: a matrix is empty"));
        }
        dense::log_extended::<F>(self.rows, log_blowup)
    }

    /// How the values get to the generator's coset, with bit-reversed rows.
    pub(super) fn options(&self) -> NttOptions<F::Native> {
        // A zero shift is refused by the transform.
        let shift = F::GENERATOR * self.shift.try_inverse().unwrap_or_default();
        let options = NttOptions::new().shift(shift.to_native());
        options.input_order(self.order).output_order(Order::BitReversed)
    }

    /// The extension as Plonky3 keeps it.
    pub(super) fn extend_to_host(
        &self,
        stream: &DeviceStream,
        log_blowup: usize,
    ) -> Result<RowMajorMatrix<F>> {
        let mut extended = dense::zeros(self.log_extended(log_blowup)?, self.columns)?;
        let output = dense::view_mut(&mut extended)?;
        extend::<F>(stream, self.values.ok_or_else(absent)?, output, &self.options())?;
        Ok(extended)
    }
}

pub(super) fn absent() -> Error {
    Error::invalid("commit: only a dry run takes a matrix without values")
}

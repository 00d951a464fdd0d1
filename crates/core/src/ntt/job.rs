use super::options::{NttOptions, Order};
use crate::field::check_top_root;
use crate::field::reduced;
use crate::hal::{BackendId, Region};
use crate::{Error, Matrix, MatrixLayout, MatrixMut, NttField, Result, Slice, SliceMut};

/// What a [`Transform`] computes. See the methods of [`NttBackend`](crate::NttBackend).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    /// Coefficients to values.
    Forward,
    /// Values to coefficients.
    Inverse,
    /// Values on the subgroup to values on a coset that is at least as large.
    Extend,
    /// The bit-reversal permutation of the rows.
    BitReverse,
}

impl Operation {
    /// The name of the method that asks for it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Forward => "ntt",
            Self::Inverse => "intt",
            Self::Extend => "lde",
            Self::BitReverse => "bit_reverse",
        }
    }
}

/// A checked description of a transform with at least one column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Transform<F> {
    /// What to compute.
    pub operation: Operation,
    /// The input has 2^`log_rows` rows.
    pub log_rows: u32,
    /// The output has 2^`log_blowup` times as many. It is 0 except for [`Operation::Extend`].
    pub log_blowup: u32,
    /// The number of columns.
    pub columns: usize,
    /// The layout of both input and output.
    pub layout: MatrixLayout,
    /// The order of the input's rows.
    pub input_order: Order,
    /// The order of the output's rows.
    pub output_order: Order,
    /// The coset shift, which is reduced and not zero.
    pub shift: F,
    /// A reduced root of unity of order 2^[`NttField::ADICITY`].
    pub top_root: F,
}

impl<F: NttField> Transform<F> {
    /// The root of unity of order 2^`log_order`, which must not exceed the field's adicity.
    pub fn root(&self, log_order: u32) -> F {
        (log_order..F::ADICITY).fold(self.top_root, |root, _| root * root)
    }

    /// Whether the output is the input, word for word: there is one row, and it stays one row.
    pub fn is_identity(&self) -> bool {
        self.log_rows + self.log_blowup == 0
    }

    /// The transform from `input` to `output`, or `None` if they have no elements.
    pub(super) fn check(
        operation: Operation,
        input: Matrix<'_, F>,
        output: Matrix<'_, F>,
        options: &NttOptions<F>,
    ) -> Result<Option<Self>> {
        let invalid = |cause: String| Err(Error::invalid(format!("{}: {cause}", operation.name())));
        let NttOptions { input_order, output_order, shift, root } = *options;
        let shift = reduced(shift);
        let root = reduced(root);
        let field = F::NAME;
        let adicity = F::ADICITY;
        if shift.is_zero() {
            return invalid("the coset shift is zero".into());
        }
        if let Err(cause) = check_top_root(root) {
            return invalid(cause);
        }

        let from = input.shape;
        let to = output.shape;
        if input.into_slice().is_empty() && output.into_slice().is_empty() {
            return Ok(None);
        }
        let rows_fit =
            from.rows == to.rows || (operation == Operation::Extend && from.rows < to.rows);
        let layouts_agree = from.layout == to.layout || from.columns == 1;
        if !rows_fit || from.columns != to.columns || !layouts_agree {
            return invalid(format!("the input, a {from}, does not match the output, a {to}"));
        }
        for rows in [from.rows, to.rows] {
            if !rows.is_power_of_two() {
                return invalid(format!("the length {rows} is not a power of two"));
            }
        }
        let log_rows = from.rows.ilog2();
        let log_output = to.rows.ilog2();
        if log_output > adicity && operation != Operation::BitReverse {
            return invalid(format!(
                "the length 2^{log_output} is too large for {field}, whose roots of unity end at \
                 2^{adicity}"
            ));
        }
        Ok(Some(Self {
            operation,
            log_rows,
            log_blowup: log_output - log_rows,
            columns: to.columns,
            layout: to.layout,
            input_order,
            output_order,
            shift,
            top_root: root,
        }))
    }
}

/// A [`Transform`] that nobody has changed since it was checked.
#[derive(Clone, Copy, Debug)]
pub struct CheckedTransform<F>(pub(super) Transform<F>);

impl<F> std::ops::Deref for CheckedTransform<F> {
    type Target = Transform<F>;

    fn deref(&self) -> &Transform<F> {
        &self.0
    }
}

/// A [`Transform`] with operands of exactly its sizes.
#[derive(Debug)]
pub struct NttJob<'a, F: NttField> {
    transform: Transform<F>,
    input: Option<Slice<'a, F>>,
    output: SliceMut<'a, F>,
}

impl<'a, F: NttField> NttJob<'a, F> {
    pub(super) fn check(
        operation: Operation,
        input: Option<Matrix<'a, F>>,
        output: MatrixMut<'a, F>,
        options: &NttOptions<F>,
    ) -> Result<Option<Self>> {
        let target = output.as_matrix();
        let transform = Transform::check(operation, input.unwrap_or(target), target, options)?;
        let input = input.map(Matrix::into_slice);
        let output = output.into_slice();
        Ok(transform.map(|transform| Self { transform, input, output }))
    }

    /// The transform, the input unless it is in place, and the output.
    ///
    /// # Errors
    ///
    /// An operand is neither the host's nor one of `backends`'.
    #[allow(clippy::type_complexity)]
    pub fn into_parts(
        self,
        backends: &[BackendId],
    ) -> Result<(Transform<F>, Option<Slice<'a, F>>, SliceMut<'a, F>)> {
        let check =
            |region: Region<'_>| region.check_owner(self.transform.operation.name(), backends);
        self.input.map_or(Ok(()), |input| check(input.region()))?;
        check(self.output.region())?;
        Ok((self.transform, self.input, self.output))
    }
}

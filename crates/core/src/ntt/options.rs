use crate::NttField;

/// The order of a column's elements in memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Order {
    /// Element i is in row i.
    #[default]
    Natural,
    /// Element i is in the row whose index is i with its bits reversed.
    BitReversed,
}

/// The orders, coset and root of a transform. By default both orders are natural, there is no shift,
/// and the root is that of Plonky3 and arkworks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct NttOptions<F> {
    pub(super) input_order: Order,
    pub(super) output_order: Order,
    pub(super) shift: F,
    pub(super) root: F,
}

impl<F: NttField> NttOptions<F> {
    /// The defaults.
    pub fn new() -> Self {
        Self {
            input_order: Order::Natural,
            output_order: Order::Natural,
            shift: F::one(),
            root: F::TOP_ROOT,
        }
    }

    /// Sets the order in which the input lies.
    pub fn input_order(self, input_order: Order) -> Self {
        Self { input_order, ..self }
    }

    /// Sets the order in which the output is written.
    pub fn output_order(self, output_order: Order) -> Self {
        Self { output_order, ..self }
    }

    /// Evaluates on, or interpolates from, the coset `shift`·⟨ω⟩. It must not be zero.
    pub fn shift(self, shift: F) -> Self {
        Self { shift, ..self }
    }

    /// Sets the top root, whose order must be exactly 2^[`NttField::ADICITY`]. The root of each
    /// length follows from it by squaring.
    pub fn top_root(self, root: F) -> Self {
        Self { root, ..self }
    }
}

impl<F: NttField> Default for NttOptions<F> {
    fn default() -> Self {
        Self::new()
    }
}

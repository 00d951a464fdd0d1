//! What a plan is made for, and what it consists of.

use provium_core::Order;
use provium_core::hal::Operation;
use provium_kernels::ntt::{Pass, PassPair, TensorPass};

use crate::kernels::Grid;

/// A transform of `columns` consecutive matrices with `width` elements in a row. One of the two is 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Request {
    pub operation: Operation,
    pub log_rows: u32,
    pub log_blowup: u32,
    pub width: u32,
    pub columns: u32,
    pub input_order: Order,
    pub output_order: Order,
    pub shifted: bool,
    pub in_place: bool,
    /// Whether the plan may ask for scratch memory, of up to the input's size.
    pub allow_scratch: bool,
    /// Whether the input and the output start at multiples of 16 bytes.
    pub is_aligned: bool,
}

/// Which way a sequence of passes walks through the bits of a row's index.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Walk {
    /// Natural to bit-reversed: the high bits first, in place.
    Down,
    /// Bit-reversed to natural: the low bits first, in place.
    Up,
    /// Natural to natural: one pass also reverses the rows, out of place.
    Across,
}

impl Walk {
    /// As it is in the names of kernels.
    pub fn name(self) -> &'static str {
        match self {
            Self::Down => "down",
            Self::Up => "up",
            Self::Across => "across",
        }
    }
}

/// The matrices that a plan moves data between.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Storage {
    Input,
    Output,
    Scratch,
}

/// What a pass multiplies by. An inverse transform uses the inverse of each base.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Factor {
    /// The twiddles between passes, of order 2^`bits`, times 1/n if `scaled`.
    Twiddles { bits: u32, scaled: bool },
    /// The same for a kernel that keeps a running product, whatever the field.
    Twist { bits: u32, scaled: bool },
    /// Powers of the coset shift, times 1/n if `scaled`.
    Shift { scaled: bool },
    /// 1/n.
    Scale,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct PassStep {
    pub pass: Pass,
    pub grid: Grid,
    pub inverse: bool,
    pub before: Option<Factor>,
    pub after: Option<Factor>,
    /// For the middle of an LDE, the bytes between cosets.
    pub coset_stride: Option<u64>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct PairStep {
    /// Its addresses count from those of the step's matrices.
    pub pair: PassPair,
    pub grid: Grid,
    pub walk: Walk,
    pub nodes: Nodes,
}

/// What a pair computes.
#[derive(Clone, Copy, Debug)]
pub(super) struct Nodes {
    pub inverse: bool,
    /// The coset, unless it is the subgroup: the transform's own, or another of an LDE's by its place
    /// in bit-reversed order.
    pub coset: Option<u32>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct TensorStep {
    pub pass: TensorPass,
    pub grid: Grid,
    pub inverse: bool,
    pub walk: Walk,
    pub factor: Option<Factor>,
}

#[derive(Clone, Debug)]
pub(super) enum Work {
    Pass(Box<PassStep>),
    Pair(PairStep),
    Tensor(TensorStep),
    BitReverse { log_rows: u32 },
}

#[derive(Clone, Debug)]
pub(super) struct Step {
    /// Where the data comes from, where it waits between a pair's passes, and where it goes.
    pub route: [Storage; 3],
    pub work: Work,
}

//! Decoded kernels.
//!
//! Every operand is a *row*: one 32-bit word for each lane of a warp. A 64-bit value is two rows,
//! low then high. A predicate is a row of zeros and all-ones, and the carry flag a row of zeros and
//! ones. A narrower value sits in the low bits of a row, under bits that mean nothing. Literals and
//! special registers are rows that the machine fills before the kernel starts.

use std::ops::Range;
use std::sync::Arc;

/// The unusable bytes between neighbouring variables, so that an overrun is seen.
pub(crate) const RED_ZONE: u32 = 256;

/// The most rows that an instruction names: eight words and an address.
pub(crate) const MAX_OPERANDS: usize = 10;

pub(crate) struct Kernel {
    pub name: Arc<str>,
    pub code: Vec<Instruction>,
    /// The first rows of the register file, which no instruction writes.
    pub fixed: Vec<Fixed>,
    pub rows: usize,
    /// Where each parameter lies in the parameter space.
    pub parameters: Vec<Range<usize>>,
    pub max_threads: Option<u64>,
    pub required_block: Option<[u32; 3]>,
    /// Where each static variable lies in shared memory.
    pub shared: Vec<Range<u32>>,
    pub dynamic_shared_start: u32,
    /// Whether shared memory may be accessed in pieces smaller than a word.
    pub narrow_shared: bool,
    pub local_bytes: u32,
    pub(super) text: Arc<str>,
    /// For each instruction, the part of `text` that it came from.
    pub(super) sources: Vec<Range<usize>>,
}

impl Kernel {
    pub fn static_shared_bytes(&self) -> u32 {
        self.shared.iter().map(|range| range.end - range.start).sum()
    }

    /// The PTX behind an instruction.
    pub fn source(&self, pc: usize) -> String {
        one_line(&self.text[self.sources[pc].clone()])
    }
}

pub(super) fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[derive(Clone, Copy)]
pub(crate) struct Instruction {
    pub op: Op,
    /// The predicate that selects the lanes to act on.
    pub guard: Option<u16>,
    /// Destinations, then sources.
    pub rows: [u16; MAX_OPERANDS],
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Fixed {
    Literal(u32),
    Thread(usize),
    BlockExtent(usize),
    Block(usize),
    GridExtent(usize),
    Lane,
    Warp,
    /// A mask of the lanes below, at and above this one, as chosen by the three flags.
    LaneMask([bool; 3]),
    DynamicSharedStart,
    DynamicSharedBytes,
    /// One word of the address at an offset into the module.
    Variable {
        offset: u64,
        word: u32,
    },
}

#[derive(Clone, Copy)]
pub(crate) enum Op {
    Alu(Alu),
    /// Words from an address.
    Load(Access),
    /// An address, then words.
    Store(Access),
    /// The old value from an address and two operands, all 64 bits wide.
    Atomic(Access, Scalar),
    /// A shared address, a global address, and how many bytes to read rather than zero.
    CopyAsync(Access),
    CommitCopies,
    /// Completes all but this many of the latest groups of copies.
    AwaitCopies(u32),
    /// A value and a predicate from the member mask and three operands.
    Collective(Collective),
    ActiveMask,
    /// Four words from four or six.
    Tensor(Tensor),
    /// A result from a predicate.
    Barrier(Option<Tally>),
    Branch(u32),
    Exit,
    Trap,
    FailAssertion,
}

/// An operation too rare to deserve vector code.
pub(crate) type Scalar = fn(u64, u64, u64) -> u64;

#[derive(Clone, Copy)]
pub(crate) enum Alu {
    Move,
    Add,
    Sub,
    MadLow,
    /// Adds to the third word the products of the first one's halves with two bytes of the second, from
    /// this bit on.
    DotHalves(u8),
    MulHigh,
    MulHighSigned,
    MadWide,
    MadWideSigned,
    /// Sum and carry from two values and a carry.
    AddCarry,
    /// As `AddCarry`, with the second value complemented.
    SubCarry,
    MadLowCarry,
    MadHighCarry,
    /// The operands are compared as unsigned after an exclusive or with `bias`.
    Min {
        bias: u32,
    },
    Max {
        bias: u32,
    },
    Less {
        bias: u32,
        invert: u32,
    },
    Equal {
        invert: u32,
    },
    And,
    Or,
    Xor,
    Lookup(u8),
    Select,
    ShiftLeft,
    ShiftRight,
    ShiftRightSigned,
    /// Funnel shifts by at most 32.
    FunnelLeft,
    FunnelRight,
    /// Copies bit `31 - n` over the top `n` bits.
    SignExtend(u32),
    Add64,
    Sub64,
    MulLow64,
    MulHigh64,
    Less64 {
        bias: u32,
        invert: u32,
    },
    Equal64 {
        invert: u32,
    },
    ShiftLeft64,
    ShiftRight64,
    ShiftRightSigned64,
    Scalar(Scalar),
}

#[derive(Clone, Copy)]
pub(crate) struct Access {
    pub space: Space,
    pub bytes: u8,
    /// Volatile or atomic: such accesses do not race with each other.
    pub strong: bool,
    pub offset: i32,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Space {
    Generic,
    /// Constant memory too.
    Global,
    Shared,
    Local,
    /// The arguments and results of calls. They lie in local memory and may hold unset padding.
    Argument,
    Parameter,
}

impl Space {
    /// The high word of this space's generic addresses.
    pub const fn window(self) -> u32 {
        match self {
            Self::Generic | Self::Global => 0,
            Self::Shared => 0xf100_0000,
            Self::Local | Self::Argument => 0xf200_0000,
            Self::Parameter => 0xf300_0000,
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Collective {
    Sync,
    Shuffle(Shuffle),
    Ballot,
    MatchAny,
    Reduce(Scalar),
}

#[derive(Clone, Copy)]
pub(crate) enum Tensor {
    /// From a row of four words in each lane to four fragments of eight rows.
    ToFragments,
    ToRows,
    /// 16 x 32 unsigned bytes times 32 x 8.
    Multiply,
}

#[derive(Clone, Copy)]
pub(crate) enum Shuffle {
    Up,
    Down,
    Butterfly,
    Index,
}

#[derive(Clone, Copy)]
pub(crate) enum Tally {
    Count,
    All,
    Any,
}

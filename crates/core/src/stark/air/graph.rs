//! The expression graph: what a program computes.

/// The position of a [`Expression`] in its [`Graph`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Node(pub u32);

/// Which row is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Row {
    /// The one that the program runs on.
    Local,
    /// The one that follows it in its coset.
    Next,
}

/// A cell of one of a job's sources.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Cell {
    /// The position of the source.
    pub source: u8,
    /// The row.
    pub row: Row,
    /// The column.
    pub column: u32,
}

/// A value of the base field on each row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Expression {
    /// The job's uniform value at this position, which is the same on every row.
    Uniform(u32),
    /// A cell.
    Cell(Cell),
    /// A sum.
    Add(Node, Node),
    /// A difference.
    Sub(Node, Node),
    /// A product.
    Mul(Node, Node),
    /// The reciprocal, or zero for zero.
    Inverse(Node),
    /// The power whose exponent is the row's index in natural order.
    Power(Node),
}

/// What becomes of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sink {
    /// It is multiplied by the job's power of alpha at this position, and added to the row's sum.
    Fold(u32),
    /// It is the next column of the output.
    Column,
}

/// Expressions, and what to do with some of them.
#[derive(Clone, Debug, Default)]
pub struct Graph {
    /// Each may name only those before it. Those that no output needs cost nothing.
    pub expressions: Vec<Expression>,
    /// They are computed in this order, so neighbours should read the same columns.
    pub outputs: Vec<(Node, Sink)>,
    /// If there is one, the first columns of the output are the coefficients of the row's sum times
    /// this.
    pub scale: Option<Node>,
}

impl Graph {
    pub(super) fn expression(&self, node: Node) -> Expression {
        self.expressions[node.0 as usize]
    }
}

impl Expression {
    pub(super) fn operands(self) -> Option<(Node, Node)> {
        match self {
            Self::Uniform(_) | Self::Cell(_) => None,
            Self::Add(a, b) | Self::Sub(a, b) | Self::Mul(a, b) => Some((a, b)),
            Self::Inverse(a) | Self::Power(a) => Some((a, a)),
        }
    }
}

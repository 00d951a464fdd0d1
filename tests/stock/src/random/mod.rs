//! Seeded AIRs, with traces that satisfy them.
//!
//! An AIR is a list of expressions, each made of earlier ones. Some columns are free, and each of the
//! others is constrained to equal an expression of the columns before it.

pub mod claims;
mod generator;
pub mod settings;

use p3_air::{AirBuilder, ExtensionBuilder, WindowAccess};
use p3_field::{Field, PrimeCharacteristicRing};
use p3_lookup::{Count, InteractionBuilder};
use p3_matrix::dense::RowMajorMatrix;
use rand_xoshiro::SplitMix64;
use rand_xoshiro::rand_core::{Rng, SeedableRng};

/// Seeded random words.
pub struct Random(SplitMix64);

impl Random {
    pub fn new(seed: u64) -> Self {
        Self(SplitMix64::seed_from_u64(seed))
    }

    pub fn draw(&mut self) -> u64 {
        self.0.next_u64()
    }
}

/// What the AIR is to have.
#[derive(Clone, Copy, Debug)]
pub struct Plan {
    pub log_rows: usize,
    pub free: usize,
    pub derived: usize,
    /// The operations that are added for each derived column.
    pub operations: usize,
    pub degree: usize,
    pub preprocessed: usize,
    pub periodic: usize,
    pub public: usize,
    pub reads_next: bool,
    /// The pairs of lookups that balance within the AIR.
    pub lookups: usize,
    /// A lookup of the numbers below this period, with this count on each row.
    pub shared: Option<(usize, i64)>,
}

/// A number in `range`.
pub fn draw(random: &mut Random, range: std::ops::RangeInclusive<usize>) -> usize {
    range.start() + (random.draw() % (range.end() - range.start() + 1) as u64) as usize
}

impl Plan {
    /// A little of everything but lookups.
    pub const fn small(log_rows: usize) -> Self {
        Self {
            log_rows,
            free: 3,
            derived: 6,
            operations: 4,
            degree: 3,
            preprocessed: 2,
            periodic: 2,
            public: 2,
            reads_next: true,
            lookups: 0,
            shared: None,
        }
    }

    pub fn random(random: &mut Random, max_log_rows: usize) -> Self {
        let mut pick = |choices: &[usize]| choices[draw(random, 0..=choices.len() - 1)];
        let derived = pick(&[0, 1, 5, 5, 20, 60, 150]);
        let operations = pick(&[1, 3, 8, 40]);
        // Generating the trace takes a column for each operation.
        let log_rows = max_log_rows.min(20 - (derived * operations + 1).ilog2() as usize);
        Self {
            free: pick(&[1, 2, 7, 40]),
            derived,
            operations,
            degree: pick(&[1, 2, 3, 3, 4, 5, 6, 9]),
            preprocessed: pick(&[0, 0, 1, 5]),
            periodic: pick(&[0, 0, 1, 4]),
            public: pick(&[0, 1, 6]),
            reads_next: pick(&[0, 1, 1]) == 1,
            ..Self::small(draw(random, 0..=log_rows))
        }
    }
}

#[derive(Clone, Copy, Debug)]
enum Expression<F> {
    Main(usize, usize),
    Preprocessed(usize, usize),
    Periodic(usize),
    Public(usize),
    Constant(F),
    Add(usize, usize),
    Sub(usize, usize),
    Mul(usize, usize),
    Neg(usize),
}

/// The rows on which a constraint holds.
#[derive(Clone, Copy, Debug)]
enum Gate {
    All,
    First,
    Last,
    Transition,
}

/// The column is the expression. In the extension field, that is said with this seed's constants.
#[derive(Clone, Copy, Debug)]
struct Constraint {
    column: usize,
    expression: usize,
    gate: Gate,
    extension: Option<u64>,
}

/// A tuple of expressions with a count, each with the column that repeats it.
#[derive(Clone, Debug)]
struct Pair {
    tuple: Vec<(usize, usize)>,
    count: (usize, usize),
    kind: usize,
}

#[derive(Clone, Debug)]
pub struct RandomAir<F> {
    pub plan: Plan,
    pub width: usize,
    pub preprocessed: Option<RowMajorMatrix<F>>,
    pub periodic: Vec<Vec<F>>,
    /// Some AIRs state more than they need.
    pub stated_degree: Option<usize>,
    /// Adds a lookup that balances by itself, and reads no column.
    pub looks_up_constants: bool,
    /// Adds a lookup that reads the selectors. Plonky3 gives them other values when it makes the
    /// permutation trace than in the constraints, so no such proof verifies.
    pub selects_in_lookups: bool,
    expressions: Vec<Expression<F>>,
    constraints: Vec<Constraint>,
    pairs: Vec<Pair>,
}

impl<F: Field> RandomAir<F> {
    /// A column that some constraint fixes on every row.
    pub fn constrained_column(&self) -> usize {
        self.constraints[0].column
    }

    /// Asserts the constraints, and gives every expression.
    #[inline(never)]
    pub fn constrain<AB: ExtensionBuilder<F = F>>(&self, builder: &mut AB) -> Vec<AB::Expr> {
        let main = builder.main();
        let preprocessed = builder.preprocessed().clone();
        let mut values: Vec<AB::Expr> = Vec::with_capacity(self.expressions.len());
        for &expression in &self.expressions {
            let at = |index: usize| values[index].clone();
            values.push(match expression {
                Expression::Main(offset, column) => cell::<AB>(&main, offset, column),
                Expression::Preprocessed(offset, column) => {
                    cell::<AB>(&preprocessed, offset, column)
                }
                Expression::Periodic(index) => builder.periodic_values()[index].into(),
                Expression::Public(index) => builder.public_values()[index].into(),
                Expression::Constant(constant) => constant.into(),
                Expression::Add(a, b) => at(a) + at(b),
                Expression::Sub(a, b) => at(a) - at(b),
                Expression::Mul(a, b) => at(a) * at(b),
                Expression::Neg(a) => -at(a),
            });
        }
        for &Constraint { column, expression, gate, extension } in &self.constraints {
            let gate = match gate {
                Gate::All => AB::Expr::ONE,
                Gate::First => builder.is_first_row(),
                Gate::Last => builder.is_last_row(),
                Gate::Transition => builder.is_transition(),
            };
            let cell = cell::<AB>(&main, 0, column);
            let value = values[expression].clone();
            let Some(seed) = extension else {
                builder.when(gate).assert_eq(cell, value);
                continue;
            };
            let constant = AB::ExprEF::from(AB::EF::GENERATOR.exp_u64(seed % 7 + 2));
            let factor = constant.square() * cell.clone() + constant.clone();
            let difference = -(constant.clone() * cell) + constant * value;
            builder.when(gate).assert_zero_ext(difference * factor);
        }
        values
    }

    /// Each tuple is sent as expressions, and received from the columns that repeat them.
    #[inline(never)]
    pub fn look_up<AB: InteractionBuilder<F = F>>(&self, builder: &mut AB, values: &[AB::Expr]) {
        let main = builder.main();
        let offset = usize::from(self.plan.reads_next);
        let cell = |offset, column| cell::<AB>(&main, offset, column);
        for Pair { tuple, count, kind } in &self.pairs {
            let sent: Vec<_> = tuple.iter().map(|&(value, _)| values[value].clone()).collect();
            let received: Vec<_> = tuple.iter().map(|&(_, column)| cell(offset, column)).collect();
            let bus = format!("{} wide", tuple.len());
            let sends = Count::provided(values[count.0].clone());
            let receives = -cell(offset, count.1);
            match kind {
                0 => builder
                    .push_local_interaction([(sent, sends), (received, Count::provided(receives))]),
                1 => {
                    builder.push_interaction(&bus, sent, sends);
                    builder.push_interaction(&bus, received, Count::provided(receives));
                }
                _ => {
                    let negated =
                        |tuple: &[AB::Expr]| Vec::from_iter(tuple.iter().map(|e| -e.clone()));
                    let branches =
                        [(cell(0, 1), sends.clone(), negated(&sent)), (cell(0, 2), sends, sent)];
                    builder.push_exclusive_interaction(&bus, branches);
                    for (flag, tuple) in [(1, negated(&received)), (2, received)] {
                        let count = Count::provided(receives.clone() * cell(offset, flag));
                        builder.push_interaction(&bus, tuple, count);
                    }
                }
            }
        }
        if let Some((_, count)) = self.plan.shared {
            builder.push_interaction(
                "shared",
                [cell(0, 0)],
                Count::bounded(AB::Expr::from_i64(count), 1),
            );
        }
        if self.looks_up_constants {
            let side = |count| (vec![AB::Expr::TWO], Count::provided(count));
            builder.push_local_interaction([side(AB::Expr::ONE), side(AB::Expr::NEG_ONE)]);
        }
        if self.selects_in_lookups {
            let tuple = [builder.is_first_row(), builder.is_last_row() * cell(0, 0)];
            builder.push_interaction("selectors", tuple, Count::provided(builder.is_transition()));
        }
    }
}

fn cell<AB: AirBuilder>(
    window: &impl WindowAccess<AB::Var>,
    offset: usize,
    column: usize,
) -> AB::Expr {
    if offset == 0 { window.current_slice()[column] } else { window.next_slice()[column] }.into()
}

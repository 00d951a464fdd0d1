//! Seeded AIRs, with traces that satisfy them.
//!
//! An AIR is a list of expressions, each made of earlier ones. Some columns are free, and each of the
//! others is constrained to equal an expression of the columns before it.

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

/// An expression's values on each row, its degree, and the size that a lookup would give it.
struct Facts<F> {
    values: Vec<F>,
    degree: usize,
    size: usize,
}

struct Generator<F> {
    air: RandomAir<F>,
    random: Random,
    facts: Vec<Facts<F>>,
    columns: Vec<Vec<F>>,
}

fn rows_of<F: Field>(columns: &[Vec<F>]) -> RowMajorMatrix<F> {
    let rows = (0..columns[0].len()).flat_map(|row| columns.iter().map(move |column| column[row]));
    RowMajorMatrix::new(rows.collect(), columns.len())
}

impl<F: Field> Generator<F> {
    fn draw(&mut self, below: usize) -> usize {
        draw(&mut self.random, 0..=below - 1)
    }

    fn noise(&mut self, len: usize) -> Vec<F> {
        let mut element = |_| match self.draw(8) {
            0 => F::ZERO,
            1 => F::NEG_ONE,
            _ => F::from_u64(self.random.draw()),
        };
        (0..len).map(&mut element).collect()
    }

    /// Adds an expression whose values repeat `pattern`, from `offset` on.
    fn leaf(&mut self, expression: Expression<F>, pattern: &[F], offset: usize, degree: usize) {
        let values = pattern.iter().cycle().skip(offset).take(1 << self.air.plan.log_rows);
        let size = if matches!(expression, Expression::Periodic(_)) { usize::MAX } else { 1 };
        self.facts.push(Facts { values: values.copied().collect(), degree, size });
        self.air.expressions.push(expression);
    }

    fn column(&mut self, values: Vec<F>) -> usize {
        let index = self.columns.len();
        for offset in 0..=usize::from(self.air.plan.reads_next) {
            self.leaf(Expression::Main(offset, index), &values, offset, 1);
        }
        self.columns.push(values);
        index
    }

    /// One of the latest expressions, or any.
    fn operand(&mut self) -> usize {
        let count = self.facts.len();
        let reach = if self.draw(2) == 0 { count.min(3) } else { count };
        count - 1 - self.draw(reach)
    }

    fn operation(&mut self, kind: usize, a: usize, b: usize) -> usize {
        let (left, right) = (&self.facts[a], &self.facts[b]);
        let sum = left.degree + right.degree;
        let most = left.degree.max(right.degree);
        let (expression, degree, apply): (_, _, fn(F, F) -> F) = match kind {
            0..4 if sum <= self.air.plan.degree => (Expression::Mul(a, b), sum, |a, b| a * b),
            4 => (Expression::Neg(a), left.degree, |a, _| -a),
            _ if kind.is_multiple_of(2) => (Expression::Add(a, b), most, |a, b| a + b),
            _ => (Expression::Sub(a, b), most, |a, b| a - b),
        };
        let values = left.values.iter().zip(&right.values).map(|(&a, &b)| apply(a, b)).collect();
        self.facts.push(Facts { values, degree, size: left.size.saturating_add(right.size) });
        self.air.expressions.push(expression);
        self.facts.len() - 1
    }

    /// Adds a column that equals `expression` where the gate is open, and is noise elsewhere.
    fn derive(&mut self, expression: usize, gate: Gate) -> usize {
        let rows = 1 << self.air.plan.log_rows;
        let mut values = self.noise(1 << self.air.plan.log_rows);
        let open = match gate {
            Gate::All => 0..rows,
            Gate::First => 0..1,
            Gate::Last => rows - 1..rows,
            Gate::Transition => 0..rows - 1,
        };
        values[open.clone()].copy_from_slice(&self.facts[expression].values[open]);
        let has_room = self.facts[expression].degree + 1 < self.air.plan.degree;
        let extension = (has_room && self.draw(3) == 0).then(|| self.random.draw());
        let column = self.column(values);
        self.air.constraints.push(Constraint { column, expression, gate, extension });
        column
    }

    /// A small expression, and a column that repeats it.
    fn repeated(&mut self) -> (usize, usize) {
        loop {
            let expression = self.operand();
            if self.facts[expression].size <= 8 && self.facts[expression].degree <= 2 {
                return (expression, self.derive(expression, Gate::All));
            }
        }
    }
}

impl<F: Field> RandomAir<F> {
    /// The AIR, its trace and its public values. Column 0 counts the rows up to the shared period, and
    /// in an AIR with lookups the next two are flags of which one at most is set.
    #[inline(never)]
    pub fn generate(plan: Plan, seed: u64) -> (Self, RowMajorMatrix<F>, Vec<F>) {
        let air = Self {
            plan,
            width: 0,
            preprocessed: None,
            periodic: Vec::new(),
            stated_degree: (plan.free == 7).then_some(plan.degree + 1),
            looks_up_constants: false,
            selects_in_lookups: false,
            expressions: Vec::new(),
            constraints: Vec::new(),
            pairs: Vec::new(),
        };
        let mut g =
            Generator { air, random: Random::new(seed), facts: Vec::new(), columns: Vec::new() };
        let rows = 1 << plan.log_rows;
        let public_values = g.noise(plan.public);
        for constant in [F::ZERO, F::ONE, F::from_u64(g.random.draw())] {
            g.leaf(Expression::Constant(constant), &[constant], 0, 0);
        }
        for (index, &value) in public_values.iter().enumerate() {
            g.leaf(Expression::Public(index), &[value], 0, 0);
        }
        for index in 0..plan.periodic {
            let period = 1 << g.draw(plan.log_rows + 1);
            let pattern = g.noise(period);
            g.leaf(Expression::Periodic(index), &pattern, 0, 1);
            g.air.periodic.push(pattern);
        }
        let preprocessed: Vec<_> = (0..plan.preprocessed).map(|_| g.noise(rows)).collect();
        for (index, values) in preprocessed.iter().enumerate() {
            for offset in 0..=usize::from(plan.reads_next) {
                g.leaf(Expression::Preprocessed(offset, index), values, offset, 1);
            }
        }
        g.air.preprocessed = (plan.preprocessed > 0).then(|| rows_of(&preprocessed));

        let period = plan.shared.map_or(rows, |(period, _)| period);
        g.column((0..rows).map(|row| F::from_usize(row % period)).collect());
        if plan.lookups > 0 {
            let choices: Vec<_> = (0..rows).map(|_| g.draw(3)).collect();
            for flag in 0..2 {
                g.column(choices.iter().map(|&choice| F::from_bool(choice == flag)).collect());
            }
        }
        for _ in 1..plan.free {
            let values = g.noise(rows);
            g.column(values);
        }
        if plan.derived > 0 {
            let base = g.facts.len() - 1;
            let power = (1..plan.degree).fold(base, |power, _| g.operation(0, power, base));
            g.derive(power, Gate::All);
        }
        for _ in 1..plan.derived {
            let mut expression = g.operand();
            for _ in 0..plan.operations {
                let kind = g.draw(9);
                let other = g.operand();
                expression = g.operation(kind, expression, other);
            }
            let has_room = g.facts[expression].degree < plan.degree;
            let gates = [Gate::All, Gate::Transition, Gate::First, Gate::Last];
            let gate = gates[g.draw(if has_room { 4 } else { 2 })];
            g.derive(expression, gate);
        }
        for _ in 0..plan.lookups {
            let kind = g.draw(3);
            let width = [1, 2, 5, 40][g.draw(4)];
            let pair = Pair {
                tuple: (0..width).map(|_| g.repeated()).collect(),
                count: g.repeated(),
                kind,
            };
            g.air.pairs.push(pair);
        }
        g.air.width = g.columns.len();
        (g.air, rows_of(&g.columns), public_values)
    }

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

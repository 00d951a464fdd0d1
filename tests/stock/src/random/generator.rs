//! Draws an AIR and its trace together, a column at a time.

use p3_field::Field;
use p3_matrix::dense::RowMajorMatrix;

use super::{Constraint, Expression, Gate, Pair, Plan, Random, RandomAir, draw};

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
}

//! Orders the expressions that some of a graph's outputs need.

use super::graph::{Expression, Graph, Node, Sink};
use super::program::Sign;

/// What is done with the accumulator.
#[derive(Clone, Copy, Debug)]
pub(super) enum Action {
    Add(Sign, Node),
    Mul(Node),
    Invert,
    Raise,
    Output(Sink),
    /// Nothing: the part ends with its scale.
    Hold,
}

/// One operation of the accumulator machine, before its values have slots.
#[derive(Clone, Copy, Debug)]
pub(super) struct Task {
    /// The value to start from, unless the accumulator holds it.
    pub start: Option<Node>,
    pub action: Action,
    /// The expression that this computes.
    pub result: Option<Node>,
}

impl Task {
    /// The values that do not come through the accumulator.
    pub fn reads(&self) -> [Option<Node>; 2] {
        match self.action {
            Action::Add(_, other) | Action::Mul(other) => [self.start, Some(other)],
            _ => [self.start, None],
        }
    }
}

pub(super) struct Scheduler<'a> {
    graph: &'a Graph,
    /// The values that computing each expression keeps alive, if nothing is shared: Sethi and Ullman's
    /// number.
    pressure: Vec<u8>,
    is_computed: Vec<bool>,
    accumulator: Option<Node>,
    tasks: Vec<Task>,
}

impl<'a> Scheduler<'a> {
    pub fn new(graph: &'a Graph) -> Self {
        let mut pressure: Vec<u8> = Vec::with_capacity(graph.expressions.len());
        for expression in &graph.expressions {
            pressure.push(expression.operands().map_or(0, |(a, b)| {
                let (a, b) = (pressure[a.0 as usize], pressure[b.0 as usize]);
                a.max(b).saturating_add((a == b).into())
            }));
        }
        let is_computed = vec![false; pressure.len()];
        Self { graph, pressure, is_computed, accumulator: None, tasks: Vec::new() }
    }

    /// The tasks that give `outputs`, and end with the graph's scale.
    pub fn part(&mut self, outputs: &[(Node, Sink)]) -> Vec<Task> {
        self.accumulator = None;
        let outputs = outputs.iter().map(|&(node, sink)| (node, Action::Output(sink)));
        let mut pending = Vec::new();
        for (node, action) in outputs.chain(self.graph.scale.map(|scale| (scale, Action::Hold))) {
            self.compute(node, &mut pending);
            self.push(node, action, None);
        }
        for node in self.tasks.iter().filter_map(|task| task.result) {
            self.is_computed[node.0 as usize] = false;
        }
        std::mem::take(&mut self.tasks)
    }

    /// Goes depth first, the operand of higher pressure before the other.
    fn compute(&mut self, root: Node, pending: &mut Vec<Node>) {
        pending.extend(self.is_missing(root).then_some(root));
        while let Some(&node) = pending.last() {
            let expression = self.graph.expression(node);
            let (a, b) = expression.operands().expect("leaves are never missing");
            let pressure = |node: Node| self.pressure[node.0 as usize];
            let order = if pressure(b) > pressure(a) { [b, a] } else { [a, b] };
            if let Some(operand) = order.into_iter().find(|&operand| self.is_missing(operand)) {
                pending.push(operand);
                continue;
            }
            let is_swapped = self.accumulator != Some(a)
                && (self.accumulator == Some(b)
                    || matches!(self.graph.expression(a), Expression::Uniform(_)));
            let (start, other) = if is_swapped { (b, a) } else { (a, b) };
            let action = match expression {
                Expression::Add(..) => Action::Add(Sign::Plus, other),
                Expression::Sub(..) if is_swapped => Action::Add(Sign::From, other),
                Expression::Sub(..) => Action::Add(Sign::Minus, other),
                Expression::Mul(..) => Action::Mul(other),
                Expression::Inverse(_) => Action::Invert,
                _ => Action::Raise,
            };
            self.push(start, action, Some(node));
            self.is_computed[node.0 as usize] = true;
            pending.pop();
        }
    }

    fn is_missing(&self, node: Node) -> bool {
        !self.is_computed[node.0 as usize] && self.graph.expression(node).operands().is_some()
    }

    fn push(&mut self, start: Node, action: Action, result: Option<Node>) {
        let held = self.accumulator.replace(result.unwrap_or(start));
        self.tasks.push(Task { start: (held != Some(start)).then_some(start), action, result });
    }
}

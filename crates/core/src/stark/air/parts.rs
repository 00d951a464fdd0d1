//! Deals a graph's outputs into parts that can run at once.
//!
//! On a GPU, many short parts keep a short table from taking as long as its whole program. They also
//! keep few rows of a wide table in flight, so that a column which several constraints read is still in
//! the cache.

use super::graph::Graph;
use super::schedule::{Action, Scheduler, Task};

/// Shorter parts would spend too much on the expressions that each of them needs, such as selectors.
const MIN_PART_TASKS: usize = 512;

/// Parts compute what they share anew, which may add one in so many to the tasks.
const SPARE_SHARE: usize = 8;

/// The tasks of up to `most` runs of outputs that take about equally long.
pub(super) fn split(graph: &Graph, most: usize) -> Vec<Vec<Task>> {
    let mut scheduler = Scheduler::new(graph);
    let whole = scheduler.part(&graph.outputs);
    let mut count = 1 << (whole.len() / MIN_PART_TASKS).min(most).max(1).ilog2();
    let cuts = if count > 1 { possible_cuts(graph, &whole) } else { Vec::new() };
    while count > 1 && !cuts.is_empty() {
        let mut bounds = vec![0];
        bounds.extend((1..count).filter_map(|part| best_cut(&cuts, whole.len(), part, count)));
        bounds.push(graph.outputs.len());
        let mut spare = whole.len() + whole.len() / SPARE_SHARE;
        let within_spare = |pair: &[usize]| {
            let tasks = scheduler.part(&graph.outputs[pair[0]..pair[1]]);
            spare = spare.checked_sub(tasks.len())?;
            Some(tasks)
        };
        if let Some(parts) = bounds.windows(2).map(within_spare).collect() {
            return parts;
        }
        count /= 2;
    }
    vec![whole]
}

/// A place between two outputs.
struct Cut {
    /// The tasks before it.
    time: usize,
    /// The results from before it that are read after it.
    crossing: i32,
}

/// One after each output but the last.
fn possible_cuts(graph: &Graph, tasks: &[Task]) -> Vec<Cut> {
    let mut last_read = vec![0; graph.expressions.len()];
    for (time, task) in tasks.iter().enumerate() {
        task.reads().into_iter().flatten().for_each(|node| last_read[node.0 as usize] = time);
    }
    let mut expiring = vec![0; tasks.len()];
    let mut crossing = 0;
    let mut cuts = Vec::new();
    for (time, task) in tasks.iter().enumerate() {
        crossing -= expiring[time];
        if let Some(last) = task.result.map(|it| last_read[it.0 as usize]).filter(|&it| it > time) {
            crossing += 1;
            expiring[last] += 1;
        }
        if matches!(task.action, Action::Output(_)) {
            cuts.push(Cut { time: time + 1, crossing });
        }
    }
    cuts.pop();
    cuts
}

/// The number of outputs before `part` of `count`: of the cuts near its even share of `tasks`, the one
/// that the fewest results cross.
fn best_cut(cuts: &[Cut], tasks: usize, part: usize, count: usize) -> Option<usize> {
    let ideal = tasks * part / count;
    let reach = tasks / count / 3;
    let near = |time: usize| cuts.partition_point(|cut| cut.time < time);
    let badness = |&index: &usize| (cuts[index].crossing, cuts[index].time.abs_diff(ideal));
    (near(ideal - reach)..near(ideal + reach)).min_by_key(badness).map(|index| index + 1)
}

#[cfg(test)]
mod tests {
    use super::super::{Cell, Expression, Node, Row, Sink};
    use super::*;

    /// Chains of 100 doublings, each of which is an output.
    fn chains(count: u32, are_linked: bool) -> Graph {
        let expression = |index: u32| match index % 100 {
            0 if index == 0 || !are_linked => {
                Expression::Cell(Cell { source: 0, row: Row::Local, column: index })
            }
            _ => Expression::Add(Node(index - 1), Node(index - 1)),
        };
        let expressions = (0..100 * count).map(expression).collect();
        let outputs = (0..100 * count).map(|index| (Node(index), Sink::Column)).collect();
        Graph { expressions, outputs, scale: None }
    }

    #[test]
    fn parts_end_where_nothing_is_shared() {
        let tasks = |parts: &[Vec<Task>]| parts.iter().map(Vec::len).sum::<usize>();
        let graph = chains(50, false);
        let parts = split(&graph, 128);
        assert_eq!((parts.len(), tasks(&parts)), (16, tasks(&split(&graph, 1))));
        assert_eq!(split(&chains(50, true), 128).len(), 1);
    }
}

//! Gives a part's values their slots, and packs its tasks into instructions.
//!
//! The slots are a cache of columns and results. The value that leaves is the one that is read
//! again last, and a result that leaves is spilled. A miss also loads what is about to be missed.

use super::graph::{Expression, Graph, Node, Sink};
use super::program::{Argument, Compute, Instruction, MAX_BATCH, MAX_SLOTS, Place, Program};
use super::schedule::{Action, Task};

/// The time of a read that does not happen.
const NEVER: u32 = u32::MAX;

/// The tasks ahead whose values a miss may load.
const HORIZON: usize = 48;

/// The slots that loading ahead leaves for results.
const RESERVE: usize = 3;

#[derive(Clone, Copy)]
struct Value {
    next_read: u32,
    slot: Option<u8>,
    spill: Option<u32>,
}

/// The parts of a [`Compute`], in order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    Get,
    Before,
    Factor,
    After,
    Keep,
    Fold,
}

struct Allocator<'a> {
    graph: &'a Graph,
    program: &'a mut Program,
    values: &'a mut [Value],
    holders: [Option<Node>; MAX_SLOTS],
    /// When each slot's value is next read.
    due: [u32; MAX_SLOTS],
    spills: u32,
    free_spills: Vec<u32>,
    bytecode: Vec<Instruction>,
    /// The last stage that the last [`Instruction::Compute`] uses.
    stage: Stage,
}

/// Gives `program` its parts.
pub(super) fn allocate(graph: &Graph, parts: &[Vec<Task>], program: &mut Program) {
    // A part leaves each value as it found it.
    let unread = Value { next_read: NEVER, slot: None, spill: None };
    let mut values = vec![unread; graph.expressions.len()];
    parts.iter().for_each(|tasks| allocate_part(graph, tasks, &mut values, program));
}

fn allocate_part(graph: &Graph, tasks: &[Task], values: &mut [Value], program: &mut Program) {
    let mut following = vec![[NEVER; 2]; tasks.len()];
    for (time, task) in tasks.iter().enumerate().rev() {
        let value = |node: Node| node.0 as usize;
        following[time] =
            task.reads().map(|read| read.map_or(NEVER, |n| values[value(n)].next_read));
        task.reads().into_iter().flatten().for_each(|n| values[value(n)].next_read = time as u32);
    }
    let mut allocator = Allocator {
        graph,
        program,
        values,
        holders: [None; MAX_SLOTS],
        due: [NEVER; MAX_SLOTS],
        spills: 0,
        free_spills: Vec::new(),
        bytecode: Vec::with_capacity(tasks.len()),
        stage: Stage::Get,
    };
    for (time, task) in tasks.iter().enumerate() {
        if task.reads().into_iter().flatten().any(|node| allocator.missing(node).is_some()) {
            allocator.load(time, &tasks[time..tasks.len().min(time + HORIZON)]);
        }
        allocator.perform(task);
        for (node, next_read) in task.reads().into_iter().zip(following[time]) {
            node.inspect(|&node| allocator.advance(node, next_read));
        }
        task.result.inspect(|&node| allocator.keep(node));
    }
    let Allocator { spills, bytecode, .. } = allocator;
    program.spills = program.spills.max(spills as usize);
    program.parts.push(bytecode);
}

impl Allocator<'_> {
    fn value(&mut self, node: Node) -> &mut Value {
        &mut self.values[node.0 as usize]
    }

    /// Where a value that has no slot can be loaded from, if it exists yet.
    fn missing(&self, node: Node) -> Option<Place> {
        let value = Some(self.values[node.0 as usize]).filter(|value| value.slot.is_none())?;
        match self.graph.expression(node) {
            Expression::Cell(cell) => Some(Place::Cell(cell)),
            _ => value.spill.map(Place::Spill),
        }
    }

    /// Loads what the first of the `coming` tasks reads, and what fits for the others.
    fn load(&mut self, time: usize, coming: &[Task]) {
        let is_idle = |&&due: &&u32| due as usize >= time + HORIZON;
        let room = self.due.iter().filter(is_idle).count().saturating_sub(RESERVE).min(MAX_BATCH);
        // Their spills must not come between them.
        let mut loads = Vec::with_capacity(MAX_BATCH);
        let reads = coming.iter().flat_map(Task::reads).enumerate();
        for (position, node) in reads.filter_map(|(position, node)| Some((position, node?))) {
            if position >= 2 && loads.len() >= room {
                break;
            }
            if let Some(place) = self.missing(node) {
                loads.push(Instruction::Load(self.claim(node), place));
            }
        }
        self.bytecode.append(&mut loads);
    }

    fn claim(&mut self, node: Node) -> u8 {
        // The first of equals, so that a small program uses few slots.
        let latest = self.due.into_iter().fold(0, u32::max);
        let slot = self.due.iter().take_while(|&&due| due != latest).count();
        if let Some(evicted) = self.holders[slot].replace(node) {
            self.value(evicted).slot = None;
            if self.missing(evicted).is_none() {
                let spill = self.free_spills.pop().unwrap_or(self.spills);
                self.spills = self.spills.max(spill + 1);
                self.value(evicted).spill = Some(spill);
                self.bytecode.push(Instruction::Spill(slot as u8, spill));
            }
        }
        self.value(node).slot = Some(slot as u8);
        self.due[slot] = self.value(node).next_read;
        self.program.slots = self.program.slots.max(slot + 1);
        slot as u8
    }

    /// Notes that a value was read, and frees its places if that was the last time.
    fn advance(&mut self, node: Node, next_read: u32) {
        let value = &mut self.values[node.0 as usize];
        let Some(slot) = value.slot.map(usize::from) else { return };
        (value.next_read, self.due[slot]) = (next_read, next_read);
        if next_read == NEVER {
            (value.slot, self.holders[slot]) = (None, None);
            self.free_spills.extend(value.spill.take());
        }
    }

    fn keep(&mut self, node: Node) {
        if self.value(node).next_read != NEVER {
            let slot = self.claim(node);
            self.instruction(Stage::Keep, None).keep = Some(slot);
        }
    }

    fn perform(&mut self, task: &Task) {
        if let Some((operand, uniform)) = task.start.map(|node| self.operand(node)) {
            self.instruction(Stage::Get, uniform).get = Some(operand);
        }
        match task.action {
            Action::Add(sign, node) => {
                let (operand, uniform) = self.operand(node);
                if self.can_join(Stage::After, uniform) && self.stage > Stage::Get {
                    self.instruction(Stage::After, uniform).after = Some((sign, operand));
                } else {
                    self.instruction(Stage::Before, uniform).before = Some((sign, operand));
                }
            }
            Action::Mul(node) => {
                let (operand, uniform) = self.operand(node);
                self.instruction(Stage::Factor, uniform).factor = Some(operand);
            }
            Action::Invert => self.bytecode.push(Instruction::Invert),
            Action::Raise => self.bytecode.push(Instruction::Raise),
            Action::Output(Sink::Fold(alpha_power)) => {
                self.instruction(Stage::Fold, None).fold = Some(alpha_power);
            }
            Action::Output(Sink::Column) => {
                self.bytecode.push(Instruction::Store(self.program.stores as u32));
                self.program.stores += 1;
            }
            Action::Hold => {}
        }
    }

    fn operand(&mut self, node: Node) -> (Argument, Option<u32>) {
        match self.graph.expression(node) {
            Expression::Uniform(index) => (Argument::Uniform, Some(index)),
            _ => (Argument::Slot(self.value(node).slot.expect("it was kept or loaded")), None),
        }
    }

    fn can_join(&self, stage: Stage, uniform: Option<u32>) -> bool {
        let Some(Instruction::Compute(last)) = self.bytecode.last() else { return false };
        self.stage < stage && last.uniform.zip(uniform).is_none_or(|(one, other)| one == other)
    }

    /// The last instruction if it has room for `stage` and `uniform`, and otherwise a new one.
    fn instruction(&mut self, stage: Stage, uniform: Option<u32>) -> &mut Compute {
        if !self.can_join(stage, uniform) {
            self.bytecode.push(Instruction::Compute(Compute::default()));
        }
        self.stage = stage;
        let Some(Instruction::Compute(last)) = self.bytecode.last_mut() else {
            unreachable!("see above")
        };
        last.uniform = last.uniform.or(uniform);
        last
    }
}

//! Queued work, and the order in which it runs.
//!
//! Nothing runs until the host waits or polls, and then mostly just what the answer needs, the
//! newest first. Work that lacks a wait thus tends to overtake what it should have followed, and
//! work that the host never waited for tends not to have happened.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::Driver;
use super::copy::HostRange;
use super::status::{NOT_READY, Status, sticky_code};
use crate::fault::Checked;
use crate::machine::Launch;
use crate::memory::{Reach, Regions, View};
use crate::order::{Clock, OpId, Order, Record};

/// Like a real one, a queue that is this deep makes progress before it takes more.
const MAX_DEPTH: usize = 1024;

pub(super) enum Work {
    Kernel(Launch),
    Upload { to: u64, from: HostRange },
    UploadStaged { to: u64, data: Vec<u8> },
    Download { to: HostRange, from: u64 },
    Copy { to: u64, from: u64, bytes: usize },
    Fill { to: u64, value: u8, bytes: usize },
    Free(Range<u64>),
    Timestamp(Arc<OnceLock<u64>>),
    Nothing,
}

struct Operation {
    id: OpId,
    device: usize,
    /// What it must follow, and itself.
    clock: Clock,
    /// The memory that was live, and that a kernel could address, when it was queued.
    regions: Regions,
    reach: Option<Reach>,
    work: Work,
}

#[derive(Default)]
struct Queue {
    pending: VecDeque<Operation>,
    /// The device and the clock of the latest operation queued here.
    device: usize,
    clock: Clock,
    open: bool,
}

pub(super) struct Schedule {
    queues: Vec<Queue>,
    history: Vec<Record>,
    /// What the host has seen complete, and so precedes whatever is queued next.
    seen: Clock,
    /// Each operation takes one.
    microseconds: u64,
}

impl Schedule {
    pub fn new() -> Self {
        let history = vec![Record { queue: 0, name: "loading".into() }];
        Self { queues: Vec::new(), history, seen: Clock::default(), microseconds: 0 }
    }

    pub fn next_id(&self) -> OpId {
        self.history.len() as OpId
    }

    /// Reuses a queue only if all that it held precedes any new work anyway.
    pub fn open_queue(&mut self) -> usize {
        let spent = |(index, queue): (usize, &Queue)| {
            !queue.open && self.seen.get(index) >= queue.clock.get(index)
        };
        let index = self.queues.iter().enumerate().position(spent).unwrap_or_else(|| {
            self.queues.push(Queue::default());
            self.queues.len() - 1
        });
        self.queues[index].open = true;
        index
    }

    pub fn close_queue(&mut self, index: usize) {
        self.queues[index].open = false;
    }

    /// Everything queued on a device, and what that must follow.
    pub fn all_work(&self, device: usize) -> Clock {
        let mut clock = Clock::default();
        for queue in self.queues.iter().filter(|queue| queue.device == device) {
            clock.join(&queue.clock);
        }
        clock
    }

    /// The queues that still hold some of `target`.
    fn behind(&self, target: &Clock) -> impl Iterator<Item = usize> {
        (0..self.queues.len()).filter(move |&index| {
            self.queues[index].pending.front().is_some_and(|next| next.id <= target.get(index))
        })
    }

    /// The next operation of a queue, if all that it must follow is done.
    fn runnable(&self, index: usize) -> Option<OpId> {
        let next = self.queues[index].pending.front()?;
        self.behind(&next.clock).all(|other| other == index).then_some(next.id)
    }
}

impl Driver {
    /// Queues `work` after `clock`, and returns the clock that stands for its completion.
    pub(super) fn submit(
        &mut self,
        device: usize,
        index: usize,
        mut clock: Clock,
        work: Work,
    ) -> Clock {
        let (name, reach) = match &work {
            Work::Kernel(launch) => (launch.kernel.name.clone(), Some(self.reach(device))),
            _ => (self.calling.into(), None),
        };
        let id = self.schedule.next_id();
        self.schedule.history.push(Record { queue: index, name });
        clock.join(&self.schedule.seen);
        clock.advance(index, id);

        let queue = &mut self.schedule.queues[index];
        let regions = self.regions.clone();
        queue.device = device;
        queue.clock = clock.clone();
        queue.pending.push_back(Operation {
            id,
            device,
            clock: clock.clone(),
            regions,
            reach,
            work,
        });
        if queue.pending.len() > MAX_DEPTH {
            let oldest = queue.pending[0].clock.clone();
            self.complete(&oldest);
        }
        clock
    }

    /// Runs all of `target`, without the host learning that it did.
    pub(super) fn complete(&mut self, target: &Clock) {
        while self.step(target) {}
    }

    pub(super) fn wait(&mut self, device: usize, target: &Clock) -> Status {
        self.complete(target);
        self.schedule.seen.join(target);
        self.pools.values_mut().for_each(|pool| pool.release_excess());
        self.health(device)
    }

    pub(super) fn poll(&mut self, device: usize, target: &Clock) -> Status {
        for _ in 0..self.rng.below(4) {
            self.step(target);
        }
        self.health(device)?;
        if self.schedule.behind(target).next().is_some() {
            return Err(NOT_READY.into());
        }
        self.schedule.seen.join(target);
        Ok(())
    }

    /// Whether anything has failed, after which the program may have been unable to wait.
    pub(super) fn has_failed(&self) -> bool {
        self.injector.struck.is_some() || self.contexts.iter().any(|c| c.error.is_some())
    }

    /// A real driver may let the device finish before it frees memory or unloads a module, but does
    /// not promise to. So only a program that could not wait is helped.
    pub(super) fn finish_after_failure(&mut self, device: usize) {
        if self.has_failed() {
            self.complete(&self.schedule.all_work(device));
        }
    }

    /// Runs the queued copies that use some host memory, and says whether there were any.
    pub(super) fn complete_copies(&mut self, memory: Range<usize>) -> bool {
        let mut target = Clock::default();
        let mut found = false;
        for operation in self.schedule.queues.iter().flat_map(|queue| &queue.pending) {
            if let Work::Upload { from: host, .. } | Work::Download { to: host, .. } =
                &operation.work
                && host.overlaps(&memory)
            {
                target.join(&operation.clock);
                found = true;
            }
        }
        self.complete(&target);
        found
    }

    /// Drops a dying context's work unrun. None of it can race with what comes later.
    pub(super) fn discard_work(&mut self, device: usize) {
        for (index, queue) in self.schedule.queues.iter_mut().enumerate() {
            if queue.device == device {
                self.schedule.seen.advance(index, queue.clock.get(index));
                for operation in queue.pending.drain(..) {
                    if let Work::Free(range) = operation.work {
                        self.memory.unmap(range);
                    }
                }
            }
        }
    }

    /// Runs one operation unless `target` is complete, and says whether it did.
    fn step(&mut self, target: &Clock) -> bool {
        let schedule = &self.schedule;
        let mut candidates: Vec<_> = schedule.behind(target).collect();
        if candidates.is_empty() {
            return false;
        }
        if self.rng.below(8) == 0 {
            candidates = (0..schedule.queues.len()).collect();
        }
        // The oldest operation that the target needs is always runnable.
        candidates.retain(|&index| schedule.runnable(index).is_some());
        candidates.sort_by_key(|&index| schedule.runnable(index));
        let newest = self.rng.below(2) == 0;
        let choice = if newest { candidates.len() - 1 } else { self.rng.below(candidates.len()) };
        let operation = self.schedule.queues[candidates[choice]].pending.pop_front();
        self.run(operation.expect("the queue is runnable"));
        true
    }

    fn run(&mut self, operation: Operation) {
        let Operation { id, device, .. } = operation;
        if self.contexts[device].error.is_some() || self.injector.stuck.is_some() {
            if let Work::Free(range) = operation.work {
                self.memory.unmap(range);
            }
        } else if let Err(fault) = self.perform(operation) {
            self.contexts[device].error = Some(sticky_code(fault.kind));
            let name = self.schedule.history[id as usize].name.clone();
            self.report(*fault, &name);
        }
    }

    fn perform(&mut self, operation: Operation) -> Checked {
        let Operation { id, clock, regions, reach, work, .. } = operation;
        self.schedule.microseconds += 1;
        let order = Order { id, clock: &clock, history: &self.schedule.history };
        let mut view = View::new(&mut self.memory, &regions, reach.as_ref(), order);
        match work {
            Work::Kernel(launch) => {
                self.process.launched.insert(launch.kernel.name.clone());
                launch.run(&mut view, &mut self.rng)
            }
            Work::Upload { to, from } => view.write_slice(to, from.as_slice()),
            Work::UploadStaged { to, data } => view.write_slice(to, &data),
            Work::Download { mut to, from } => view.read_initialised(from, to.as_mut_slice()),
            Work::Copy { to, from, bytes } => view.copy(to, from, bytes),
            Work::Fill { to, value, bytes } => view.write(to, bytes, |_, piece| piece.fill(value)),
            Work::Free(range) => view.free(range),
            Work::Timestamp(time) => {
                time.get_or_init(|| self.schedule.microseconds);
                Ok(())
            }
            Work::Nothing => Ok(()),
        }
    }
}

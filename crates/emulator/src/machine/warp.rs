//! A warp and its control flow.
//!
//! Lanes that diverge become separate paths. The path that is furthest behind runs first and merges
//! with any that it catches up with, so lanes reconverge without any analysis of the code.

use super::local::Local;
use super::row::{LANES, POISON, Row, each_lane, first_lane};
use super::shared::PendingCopies;
use super::{Block, Stop, alu, collective, tensor};
use crate::fault::{Fault, FaultKind};
use crate::ptx::ir::{Collective, Instruction, Kernel, Op};

/// A block that loops this often is taken to hang.
const MAX_BACKWARD_BRANCHES: u32 = 1 << 24;

/// A loop that has made this many volatile or atomic reads may be waiting, and lets others run.
const POLLS_PER_TURN: u32 = 64;

pub(super) struct Warp {
    pub index: usize,
    pub rows: Vec<Row>,
    /// The lanes that have not exited.
    pub alive: u32,
    pub local: Local,
    pub copies: [PendingCopies; LANES],
    pub polls: u32,
    paths: Vec<Path>,
}

#[derive(Clone, Copy)]
struct Path {
    pc: usize,
    lanes: u32,
    state: State,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Ready,
    Polling,
    AtCollective,
    AtBarrier,
}

#[derive(PartialEq)]
pub(super) enum Progress {
    /// Every lane has exited or waits at a barrier.
    Settled,
    Polling,
}

/// A fault, and the lane that met it.
pub(super) type LaneResult<T = ()> = Result<T, (Box<Fault>, usize)>;

impl Warp {
    pub fn new(index: usize, kernel: &Kernel) -> Self {
        Self {
            index,
            rows: vec![Row::splat(POISON); kernel.rows],
            alive: 0,
            local: Local::new(kernel.local_bytes),
            copies: Default::default(),
            polls: 0,
            paths: Vec::new(),
        }
    }

    /// Prepares to run a new block of `threads` threads.
    pub fn restart(&mut self, threads: usize) {
        self.alive = u32::MAX >> (LANES - (threads - self.index * LANES).min(LANES));
        self.local.clear();
        self.copies.iter_mut().for_each(PendingCopies::clear);
        self.park(0, self.alive, State::Ready);
    }

    /// The first thread and the position of each path.
    pub fn waiting(&self) -> impl Iterator<Item = (usize, usize)> {
        self.paths.iter().map(|path| (self.index * LANES + first_lane(path.lanes), path.pc))
    }

    pub fn pass_barrier(&mut self) {
        for path in &mut self.paths {
            path.pc += 1;
            path.state = State::Ready;
        }
    }

    pub fn run(&mut self, block: &mut Block) -> Result<Progress, Stop> {
        self.wake(State::Polling);
        loop {
            while let Some(mut pc) = self.earliest_ready() {
                let lanes = self.take(pc, State::Ready);
                self.run_path(block, &mut pc, lanes).map_err(|(fault, lane)| Stop {
                    fault,
                    thread: self.index * LANES + lane,
                    pc,
                })?;
            }
            if self.paths.iter().any(|path| path.state == State::Polling) {
                return Ok(Progress::Polling);
            }
            if !self.join_warp_syncs(block)? {
                return Ok(Progress::Settled);
            }
        }
    }

    /// Runs `lanes` until they branch, wait, exit or catch up with another path.
    fn run_path(&mut self, block: &mut Block, pc: &mut usize, mut lanes: u32) -> LaneResult {
        let code = &block.launch.kernel.code[..];
        let limit = self.earliest_ready().unwrap_or(code.len());
        while *pc < limit {
            let instruction = &code[*pc];
            if let Op::Alu(_) = instruction.op {
                *pc += alu::run(&code[*pc..limit], &mut self.rows, lanes, self.alive);
                continue;
            }
            let guard = instruction.guard.map(|guard| self.rows[usize::from(guard)].mask());
            let active = lanes & guard.unwrap_or(u32::MAX);
            let stop = |kind, detail| Err((Fault::new(kind, None, detail), first_lane(active)));
            match instruction.op {
                _ if active == 0 => {}
                Op::Alu(_) => unreachable!("arithmetic runs above"),
                Op::Load(access) => self.load(block, access, &instruction.rows, active)?,
                Op::Store(access) => self.store(block, access, &instruction.rows, active)?,
                Op::Atomic(access, function) => {
                    self.atomic(block, access, function, &instruction.rows, active)?;
                }
                Op::CopyAsync(access) => {
                    self.copy_async(block, access, &instruction.rows, active)?
                }
                Op::CommitCopies => each_lane(active).for_each(|lane| self.copies[lane].commit()),
                Op::AwaitCopies(groups) => {
                    for lane in each_lane(active) {
                        block.shared.complete_copies(&mut self.copies[lane], groups);
                    }
                }
                Op::ActiveMask => {
                    self.rows[usize::from(instruction.rows[0])].blend(&Row::splat(lanes), active);
                }
                Op::Collective(operation) => {
                    lanes |= self.take(*pc, State::AtCollective);
                    if self.members(instruction, lanes)? & !lanes != 0 {
                        self.park(*pc, lanes, State::AtCollective);
                        return Ok(());
                    }
                    self.collective(block, operation, instruction, lanes);
                }
                Op::Tensor(_) if active != u32::MAX => {
                    return stop(FaultKind::DivergentBarrier, "the whole warp must take part");
                }
                Op::Tensor(operation) => tensor::run(operation, &mut self.rows, &instruction.rows),
                Op::Barrier(_) => {
                    self.park(*pc, lanes, State::AtBarrier);
                    return Ok(());
                }
                Op::Branch(target) => {
                    let mut state = State::Ready;
                    if target as usize <= *pc {
                        block.backward_branches += 1;
                        if block.backward_branches > MAX_BACKWARD_BRANCHES {
                            return stop(FaultKind::Hang, "the block loops without end");
                        }
                        if self.polls >= POLLS_PER_TURN {
                            self.polls = 0;
                            state = State::Polling;
                        }
                    }
                    self.park(target as usize, active, state);
                    self.park(*pc + 1, lanes & !active, State::Ready);
                    return Ok(());
                }
                Op::Exit => {
                    self.alive &= !active;
                    self.wake(State::AtCollective);
                    self.park(*pc + 1, lanes & !active, State::Ready);
                    return Ok(());
                }
                Op::Trap => return stop(FaultKind::Trap, "the kernel trapped"),
                Op::FailAssertion => return stop(FaultKind::Assertion, "an assertion failed"),
            }
            *pc += 1;
        }
        self.park(*pc, lanes, State::Ready);
        Ok(())
    }

    /// The living lanes that `lanes` name in their member masks.
    fn members(&self, instruction: &Instruction, lanes: u32) -> LaneResult<u32> {
        let masks = &self.rows[usize::from(instruction.rows[2])].0;
        each_lane(lanes).try_fold(0, |members, lane| {
            if masks[lane] >> lane & 1 == 0 {
                let detail = "the lane is not in its own member mask";
                return Err((Fault::new(FaultKind::DivergentBarrier, None, detail), lane));
            }
            Ok(members | masks[lane] & self.alive)
        })
    }

    fn collective(&mut self, block: &mut Block, op: Collective, at: &Instruction, lanes: u32) {
        let [value, flag, sources @ ..] = at.rows.map(usize::from);
        let sources = [0, 1, 2, 3].map(|index| &self.rows[sources[index]]);
        if let Collective::Sync = op {
            block.shared.sync_warp(self.index, lanes, sources[0]);
        } else {
            let results = collective::exchange(op, sources, lanes);
            self.rows[value].blend(&results[0], lanes);
            self.rows[flag].blend(&results[1], lanes);
        }
    }

    /// With no path ready, lanes at different `bar.warp.sync` instructions may still meet. Any
    /// other wait for lanes is a deadlock. Returns whether there was such a wait.
    fn join_warp_syncs(&mut self, block: &mut Block) -> Result<bool, Stop> {
        let code = &block.launch.kernel.code;
        let is_sync = |path: &Path| matches!(code[path.pc].op, Op::Collective(Collective::Sync));
        let Some(stuck) = self.paths.iter().find(|path| path.state == State::AtCollective) else {
            return Ok(false);
        };
        let mut masks = Row::splat(0);
        let mut arrived = 0;
        for path in self.paths.iter().filter(|path| is_sync(path)) {
            masks.blend(&self.rows[usize::from(code[path.pc].rows[2])], path.lanes);
            arrived |= path.lanes;
        }
        let complete = |&lane: &usize| masks.0[lane] & self.alive & !arrived == 0;
        let released = each_lane(arrived).filter(complete).fold(0, |set, lane| set | 1 << lane);
        if released == 0 {
            let detail = "lanes in the member mask wait elsewhere";
            let fault = Fault::new(FaultKind::DivergentBarrier, None, detail);
            let thread = self.index * LANES + first_lane(stuck.lanes);
            return Err(Stop { fault, thread, pc: stuck.pc });
        }
        block.shared.sync_warp(self.index, released, &masks);
        for path in std::mem::take(&mut self.paths) {
            self.park(path.pc + 1, path.lanes & released, State::Ready);
            self.park(path.pc, path.lanes & !released, path.state);
        }
        Ok(true)
    }

    fn earliest_ready(&self) -> Option<usize> {
        self.paths.iter().filter(|path| path.state == State::Ready).map(|path| path.pc).min()
    }

    /// Removes the paths in `state` at `pc`, and returns their lanes.
    fn take(&mut self, pc: usize, state: State) -> u32 {
        let taken = self.paths.extract_if(.., |path| path.pc == pc && path.state == state);
        taken.fold(0, |lanes, path| lanes | path.lanes)
    }

    fn park(&mut self, pc: usize, lanes: u32, state: State) {
        if lanes != 0 {
            self.paths.push(Path { pc, lanes, state });
        }
    }

    fn wake(&mut self, state: State) {
        for path in self.paths.iter_mut().filter(|path| path.state == state) {
            path.state = State::Ready;
        }
    }
}

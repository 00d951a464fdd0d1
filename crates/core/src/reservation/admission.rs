//! The queue in which jobs wait for a device's memory.
//!
//! Jobs start in the order of their arrival. A later one goes ahead only if that cannot delay any that
//! waits. Nothing can deadlock, since a job that has its turn waits for no other, and runs nothing on
//! the caller's rayon pool.

use std::sync::Arc;
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, MutexGuard};

use crate::{Error, ErrorKind, Result};

/// A job that asks for its turn.
#[derive(Clone, Copy)]
#[allow(missing_debug_implementations)]
pub struct Applicant<'a> {
    /// The bytes that it will hold.
    pub need: usize,
    /// How long it may wait.
    pub limit: Option<Duration>,
    /// The bytes that are free now.
    pub free: &'a dyn Fn() -> usize,
}

#[derive(Clone, Copy, Debug)]
struct Job {
    ticket: u64,
    need: usize,
    thread: ThreadId,
    /// Otherwise it waits, or is trying to get its memory.
    has_memory: bool,
}

#[derive(Debug, Default)]
struct State {
    tickets: u64,
    /// By their tickets.
    waiting: Vec<Job>,
    /// These have their memory, or are trying to get it.
    running: Vec<Job>,
    attempts: u64,
    /// The turns that have ended.
    ended: u64,
}

/// One device's queue.
#[derive(Debug, Default)]
pub struct Admission {
    state: Mutex<State>,
    changed: Condvar,
}

/// A job's place in an [`Admission`], until this is dropped.
#[derive(Debug)]
pub struct Turn {
    admission: Arc<Admission>,
    ticket: u64,
}

impl Admission {
    /// The bytes that a job would find free if no other ran.
    pub fn room(&self, free: &dyn Fn() -> usize) -> usize {
        self.state.lock().room(free())
    }

    /// Waits for the applicant's turn, and gives what `attempt` then allocates. That is called again
    /// whenever it has run out of memory because of other jobs. `None` means that it cannot fit.
    ///
    /// A thread that has a turn already never waits.
    ///
    /// # Errors
    ///
    /// The limit has passed, or `attempt` failed for another reason than memory.
    pub fn admit<T>(
        self: &Arc<Self>,
        Applicant { need, limit, free }: Applicant<'_>,
        attempt: &mut dyn FnMut() -> Result<T>,
    ) -> Result<Option<(T, Turn)>> {
        // Declared before the lock's guard, since dropping it takes the lock.
        let turn;
        let mut state = self.state.lock();
        state.tickets += 1;
        let job =
            Job { ticket: state.tickets, need, thread: thread::current().id(), has_memory: false };
        turn = Turn { admission: self.clone(), ticket: job.ticket };
        let is_nested = state.running.iter().any(|other| other.thread == job.thread);
        let mut deadline = None;
        let mut failed_at = None;
        loop {
            let has_news = failed_at != Some(state.ended) || state.running.is_empty();
            if is_nested || has_news && state.may_start(job, free) {
                let was_alone = state.running.is_empty();
                state.attempts += 1;
                let attempts = state.attempts;
                failed_at = Some(state.ended);
                state.running.push(job);
                match MutexGuard::unlocked(&mut state, &mut *attempt) {
                    Err(error) if error.kind() == ErrorKind::OutOfMemory => {}
                    outcome => {
                        let own = state.running.iter_mut().filter(|it| it.ticket == job.ticket);
                        own.for_each(|it| it.has_memory = true);
                        state.waiting.retain(|other| other.ticket != job.ticket);
                        self.changed.notify_all();
                        drop(state);
                        return outcome.map(|value| Some((value, turn)));
                    }
                }
                state.running.retain(|other| other.ticket != job.ticket);
                self.changed.notify_all();
                if is_nested || was_alone && state.attempts == attempts {
                    return Ok(None);
                }
                continue;
            }
            if need > state.room(free()) {
                return Ok(None);
            }
            if let Err(place) = state.waiting.binary_search_by_key(&job.ticket, |it| it.ticket) {
                state.waiting.insert(place, job);
                deadline = limit.and_then(|limit| Instant::now().checked_add(limit));
            }
            let _span = tracing::debug_span!("wait_for_memory", need).entered();
            match deadline {
                None => self.changed.wait(&mut state),
                Some(deadline) if Instant::now() < deadline => {
                    self.changed.wait_until(&mut state, deadline);
                }
                Some(_) => {
                    let others = state.holders().count() + state.waiting.len() - 1;
                    let waited = limit.unwrap_or_default();
                    let what = format!("waiting {waited:?}, the limit, behind {others} other jobs");
                    return Err(Error::out_of_memory(what, need, free()));
                }
            }
        }
    }
}

impl State {
    /// Never too little, since a job is refused by it: an attempt may hold its memory already.
    fn room(&self, free: usize) -> usize {
        self.running.iter().map(|job| job.need).fold(free, usize::saturating_add)
    }

    fn holders(&self) -> impl Iterator<Item = &Job> {
        self.running.iter().filter(|job| job.has_memory)
    }

    fn may_start(&self, job: Job, free: &dyn Fn() -> usize) -> bool {
        let ahead = &self.waiting[..self.waiting.partition_point(|it| it.ticket < job.ticket)];
        if ahead.is_empty() {
            return true;
        }
        let free = free();
        // What a job is only trying to get may still count as free.
        let room = self.holders().map(|job| job.need).fold(free, usize::saturating_add);
        // One that waits only for jobs that went ahead of it lets no more by.
        let lets_by = |waiting: &Job| {
            let is_later = |other: &&Job| other.ticket > waiting.ticket;
            let later = self.running.iter().filter(is_later).map(|other| other.need);
            self.running.iter().any(|other| other.ticket < waiting.ticket)
                && later.chain([waiting.need]).fold(job.need, usize::saturating_add) <= room
        };
        job.need <= free && ahead.iter().all(lets_by)
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        let mut state = self.admission.state.lock();
        let running = state.running.len();
        state.running.retain(|job| job.ticket != self.ticket);
        state.waiting.retain(|job| job.ticket != self.ticket);
        state.ended += u64::from(state.running.len() < running);
        self.admission.changed.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
    use std::sync::mpsc;

    use super::*;

    /// Ten bytes.
    #[derive(Default)]
    struct Device {
        admission: Arc<Admission>,
        taken: AtomicUsize,
    }

    impl Device {
        /// Runs `work` with `need` bytes, and says whether they could be had.
        fn run(&self, need: usize, limit: Option<Duration>, work: impl FnOnce()) -> Result<bool> {
            let free = &|| 10 - self.taken.load(SeqCst);
            let take = |taken| (taken + need <= 10).then_some(taken + need);
            let attempt = &mut || {
                let taken = self.taken.fetch_update(SeqCst, SeqCst, take);
                taken.map_err(|_| Error::out_of_memory("a test", need, 0))
            };
            let turn = self.admission.admit(Applicant { need, limit, free }, attempt)?;
            Ok(turn.inspect(|_| (work(), self.taken.fetch_sub(need, SeqCst)).0).is_some())
        }

        fn await_waiting(&self, count: usize) {
            while self.admission.state.lock().waiting.len() < count {
                thread::yield_now();
            }
        }
    }

    #[test]
    fn a_job_goes_ahead_only_if_that_delays_nobody() {
        let device = &Device::default();
        let (log, order) = mpsc::channel();
        let run = |need| assert!(device.run(need, None, || log.send(need).unwrap()).unwrap());
        thread::scope(|scope| {
            let others_arrive = || {
                scope.spawn(|| run(8));
                device.await_waiting(1);
                // These three bytes are free, but would be missed by the job that waits.
                scope.spawn(|| run(3));
                device.await_waiting(2);
                scope.spawn(|| run(2)).join().unwrap();
                assert!(!scope.spawn(|| device.run(11, None, || ()).unwrap()).join().unwrap());
                let impatient = scope.spawn(|| device.run(6, Some(Duration::ZERO), || ()));
                let message = impatient.join().unwrap().unwrap_err().to_string();
                assert!(message.contains("the limit, behind 3 other jobs"), "{message}");
                // This thread would wait for itself.
                assert!(!device.run(6, None, || ()).unwrap());
            };
            assert!(device.run(5, None, others_arrive).unwrap());
        });
        assert_eq!(order.try_iter().collect::<Vec<_>>(), [2, 8, 3]);
    }

    #[test]
    fn an_attempt_in_progress_makes_no_room_for_later_jobs() {
        let thread = thread::current().id();
        let job = |ticket, need, has_memory| Job { ticket, need, thread, has_memory };
        let [holder, trying] = [job(1, 5, true), job(2, 8, false)];
        let state =
            State { running: vec![holder, trying], waiting: vec![trying], ..State::default() };
        assert!(state.may_start(job(3, 2, false), &|| 5));
        assert!(!state.may_start(job(3, 3, false), &|| 5));
    }

    #[test]
    fn every_job_of_a_crowd_runs() {
        let device = &Device::default();
        thread::scope(|scope| {
            for first in 0..8 {
                let run = |turn: usize| device.run(1 + turn * 7 % 10, None, thread::yield_now);
                scope.spawn(move || assert!((first..300).all(|turn| run(turn).unwrap())));
            }
        });
        let state = device.admission.state.lock();
        assert!(state.running.is_empty() && state.waiting.is_empty());
    }
}

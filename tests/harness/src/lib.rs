//! Runs [`Trial`]s as `cargo test` would, and reports one that cannot run as ignored, with the reason.
//!
//! | Variable | Effect |
//! |---|---|
//! | `PROVIUM_REQUIRE_GPU=1` | A missing GPU is a failure |
//! | `PROVIUM_TEST_SEED=N` | Other random cases, and other schedules on the emulator |

mod errors;
mod memory;
mod panics;
mod rig;
mod target;

use std::ffi::OsString;
use std::process::{Command, ExitCode};
use std::sync::Arc;
use std::{env, fmt};

use anyhow::{Context, Result, anyhow, ensure};
use libtest_mimic::{Arguments, Completion};
use provium::Device;
use provium_testkit::Check;

pub use errors::ensure_error;
pub use memory::free_memory;
pub use panics::ensure_panics;
pub use rig::{Rig, private};
pub use target::Target;

use rig::Shared;

type Body = Arc<dyn Fn(&Rig) -> Result<()> + Send + Sync>;

/// A test that runs once on each of its targets, under the name `target/name`.
#[derive(Clone)]
pub struct Trial {
    name: String,
    targets: &'static [Target],
    body: Body,
    is_alone: bool,
    needs_predecessors: bool,
}

impl Trial {
    /// A trial that passes unless `body` fails, panics or returns [`skip`]. On the emulator it also
    /// fails if it leaves a fault or a leak behind.
    pub fn new(
        name: impl Into<String>,
        targets: &'static [Target],
        body: impl Fn(&Rig) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        let name = name.into();
        let body = Arc::new(body);
        Self { name, targets, body, is_alone: false, needs_predecessors: false }
    }

    /// One of the testkit's checks, under its own name.
    pub fn of_check(check: Check<Device>, targets: &'static [Target]) -> Self {
        Self::new(check.name.clone(), targets, move |rig| check.run(&rig.suite()?))
    }

    /// Runs after the others, with no other trial running and no backend open. On the emulator every
    /// trial runs that way.
    #[must_use]
    pub fn alone(self) -> Self {
        Self { is_alone: true, ..self }
    }

    /// Skips the trial if a filter leaves out one that comes before it.
    #[must_use]
    pub fn after_all_before(self) -> Self {
        Self { needs_predecessors: true, ..self }
    }

    /// The name, without a target.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Runs the body as a part of another trial.
    pub fn run(&self, rig: &Rig) -> Result<()> {
        (self.body)(rig)
    }
}

impl fmt::Debug for Trial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Trial").field("name", &self.name).finish_non_exhaustive()
    }
}

#[derive(Debug)]
struct Skipped(String);

impl fmt::Display for Skipped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// What a trial returns if it cannot run here.
pub fn skip<T>(reason: impl Into<String>) -> Result<T> {
    Err(anyhow!(Skipped(reason.into())))
}

/// Runs `trials` as the command line says: first on this machine's backends, then on the emulator.
///
/// A process has one driver, so the first half starts the program again for the second, with `--emulated`
/// as its first argument.
pub fn run(trials: fn() -> Vec<Trial>) -> ExitCode {
    let arguments: Vec<_> = env::args_os().skip(1).collect();
    let role = arguments.first().and_then(|first| first.to_str());
    // Each trial chooses its own backend, and some test what `Auto` takes.
    // SAFETY: `main` starts nothing before this, so there is no other thread.
    unsafe { env::remove_var("PROVIUM_BACKEND") };
    let has_passed = match role {
        Some("--emulated") => run_on(Target::EMULATED, trials(), &arguments[1..]),
        _ => run_on(Target::NATIVE, trials(), &arguments)
            .and_then(|has_passed| Ok(start_emulated(&arguments)? && has_passed)),
    };
    match has_passed.inspect_err(|error| eprintln!("error: {error:#}")) {
        Ok(true) => ExitCode::SUCCESS,
        _ => ExitCode::FAILURE,
    }
}

/// Runs the second half, and says whether it passed.
fn start_emulated(arguments: &[OsString]) -> Result<bool> {
    let status = Command::new(env::current_exe()?).arg("--emulated").args(arguments).status()?;
    ensure!(status.code().is_some(), "the emulated trials ended with {status}");
    Ok(status.success())
}

/// Runs `trials` on those of their targets that are among `targets`, and says whether all passed.
fn run_on(targets: &[Target], trials: Vec<Trial>, arguments: &[OsString]) -> Result<bool> {
    let mut arguments = Arguments::from_iter([&"suites".into()].into_iter().chain(arguments));
    let shared = Arc::new(Shared::new(seed()?, env::current_exe()?));
    let mut together = Vec::new();
    let mut alone = Vec::new();
    let mut skipped = Vec::new();
    let obstacles: Vec<_> =
        targets.iter().map(|target| target.obstacle()).collect::<Result<_>>()?;
    let mut is_complete = true;
    for trial in trials {
        for (&target, obstacle) in targets.iter().zip(&obstacles) {
            if !trial.targets.contains(&target) {
                continue;
            }
            let body = match trial.needs_predecessors && !is_complete {
                true => Arc::new(|_: &Rig| skip("a filter leaves out trials that it depends on")),
                false => trial.body.clone(),
            };
            let is_alone = trial.is_alone || target.is_emulated();
            let shared = shared.clone();
            let test = test(format!("{target}/{}", trial.name), move || {
                run_one(&body, target, is_alone, shared)
            });
            if arguments.is_filtered_out(&test) {
                is_complete = false;
            } else if obstacle.is_some() {
                skipped.push(target);
            } else if is_alone {
                alone.push(test);
            } else {
                together.push(test);
            }
        }
    }
    // One line stands for all the trials of a target that is missing.
    for (target, obstacle) in targets.iter().zip(obstacles) {
        let count = skipped.iter().filter(|&skipped| skipped == target).count();
        if let Some(obstacle) = obstacle.filter(|_| count > 0) {
            together.push(test(format!("{target}/*"), move || {
                skip(format!("{count} trials: {obstacle}"))
            }));
        }
    }

    arguments.filter = None;
    arguments.skip = Vec::new();
    let mut has_failed = false;
    for (tests, test_threads) in [(together, arguments.test_threads), (alone, Some(1))] {
        if !tests.is_empty() {
            let arguments = Arguments { test_threads, ..arguments.clone() };
            has_failed |= libtest_mimic::run(&arguments, tests).has_failed();
        }
        shared.close();
    }
    Ok(!has_failed)
}

fn test(name: String, body: impl FnOnce() -> Result<()> + Send + 'static) -> libtest_mimic::Trial {
    libtest_mimic::Trial::ignorable_test(name, move || match body() {
        Ok(()) => Ok(Completion::Completed),
        Err(error) => match error.downcast_ref::<Skipped>() {
            Some(reason) => Ok(Completion::ignored_with(reason)),
            None => Err(format!("{error:#}").into()),
        },
    })
}

fn run_one(body: &Body, target: Target, is_alone: bool, shared: Arc<Shared>) -> Result<()> {
    let rig = Rig {
        target,
        is_alone,
        #[cfg(feature = "cuda")]
        emulator: target.is_emulated().then(|| start_emulator(shared.seed)).transpose()?,
        shared,
    };
    let outcome = panics::as_error(|| body(&rig));
    #[cfg(feature = "cuda")]
    if let Some(emulator) = rig.emulator {
        return emulator.judge(outcome);
    }
    outcome
}

/// A fresh emulator, with `seed` ordering its streams, blocks and warps. From the first on, the process
/// never sees a real GPU.
#[cfg(feature = "cuda")]
fn start_emulator(seed: u64) -> Result<provium_emulator::Emulator> {
    use provium_emulator::{Config, Emulator, Gpu, resolve};
    static IS_INSTALLED: std::sync::LazyLock<bool> = std::sync::LazyLock::new(|| {
        // SAFETY: the emulator gives each symbol the driver's signature and behaviour.
        unsafe { provium::cuda::__private::install_driver(resolve) }
    });
    ensure!(*IS_INSTALLED, "this process has already looked for the real driver");
    // Emulating doubles is slow, so only the trials of that method ask for it.
    let gpu = Gpu::h100().with_slow_fp64();
    Ok(Emulator::new(Config::default().gpus([gpu.clone(), gpu]).seed(seed)))
}

fn seed() -> Result<u64> {
    match env::var("PROVIUM_TEST_SEED").unwrap_or_default().trim() {
        "" => Ok(0),
        seed => {
            seed.parse().with_context(|| format!("PROVIUM_TEST_SEED is {seed:?}, not a number"))
        }
    }
}

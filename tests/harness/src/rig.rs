use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;

use anyhow::{Context, Result};
use parking_lot::Mutex;
use provium::{BackendChoice, Config, Cpu, Device, Sharing};
use provium_testkit::{Budget, Reference, Suite};

use super::Target;

/// Settings for a context that no other trial sees.
pub fn private() -> Config {
    Config::new().sharing(Sharing::Private)
}

/// What the trials of one run have in common.
#[derive(Debug)]
pub(super) struct Shared {
    pub seed: u64,
    /// This program.
    program: PathBuf,
    /// Keeps the GPU open between trials, since opening it takes longer than most of them.
    gpu: Mutex<Option<Device>>,
}

impl Shared {
    pub fn new(seed: u64, program: PathBuf) -> Self {
        Self { seed, program, gpu: Mutex::new(None) }
    }

    pub fn close(&self) {
        *self.gpu.lock() = None;
    }
}

/// What a running trial gets.
#[derive(Debug)]
pub struct Rig {
    /// What it runs on.
    pub target: Target,
    pub(super) is_alone: bool,
    pub(super) shared: Arc<Shared>,
    #[cfg(feature = "cuda")]
    pub(super) emulator: Option<provium_emulator::Emulator>,
}

impl Rig {
    /// The seed for the trial's random choices.
    pub fn seed(&self) -> u64 {
        self.shared.seed
    }

    /// Opens the target with `config`. Other trials use its shared context meanwhile, so a trial with
    /// settings needs [`private`] or [`Trial::alone`](super::Trial::alone).
    pub fn open(&self, config: &Config) -> provium::Result<Device> {
        match self.target {
            Target::Host | Target::Cpu => Device::open(BackendChoice::Cpu, config),
            Target::CpuWith(simd) => Ok(Cpu::open(config)?.with_simd(simd)?.into()),
            Target::Cuda | Target::Emulated => Device::open(BackendChoice::Cuda, config),
            Target::CudaLowered | Target::EmulatedLowered | Target::EmulatedFullTiles => {
                Ok(with_limits(Device::open(BackendChoice::Cuda, config)?, self.target))
            }
        }
    }

    /// Opens the target with the default settings.
    pub fn device(&self) -> Result<Device> {
        let device = self.open(&Config::new())?;
        if device.as_cpu().is_none() && !self.is_alone {
            self.shared.gpu.lock().get_or_insert_with(|| device.clone());
        }
        Ok(device)
    }

    /// The testkit on the target. The CPU answers to the oracle, and every other backend to the CPU.
    pub fn suite(&self) -> Result<Suite<Device>> {
        let backend = self.device()?;
        let reference = match backend.as_cpu() {
            Some(_) => Reference::Oracle,
            None => Reference::Cpu(Cpu::new()?),
        };
        let budget = match self.target {
            Target::Host | Target::Cpu | Target::CpuWith(_) => Budget::MEDIUM,
            Target::Cuda => Budget::LARGE,
            Target::Emulated | Target::EmulatedFullTiles => Budget::SMALL,
            Target::CudaLowered | Target::EmulatedLowered => {
                let mut budget = Budget::SMALL;
                budget.sweep_log_rows = 12;
                budget.sweep_bytes = 128 << 10;
                budget
            }
        };
        let mut suite = Suite::new(backend, reference, budget);
        suite.seed = self.seed();
        Ok(suite)
    }

    /// The emulator's controls. It may be reset to other GPUs while no backend is open, which also
    /// forgets its faults and leaks.
    ///
    /// # Panics
    ///
    /// The target is not emulated.
    #[cfg(feature = "cuda")]
    pub fn emulator(&self) -> &provium_emulator::Emulator {
        self.emulator.as_ref().expect("the trial's target is emulated")
    }

    /// A command that runs `tool`'s `subcommand`, in a program that is the tool after `--tool`.
    pub fn tool(&self, subcommand: &str) -> Command {
        let mut command = Command::new(&self.shared.program);
        command.args(["--tool", subcommand]);
        command
    }

    /// Runs `command`, and gives whether it succeeded, and its output followed by its errors.
    pub fn output(&self, command: &mut Command) -> Result<(bool, String)> {
        let output = command.output().with_context(|| format!("{command:?} cannot be run"))?;
        let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        Ok((output.status.success(), text))
    }
}

/// `device` with the planner's thresholds for `target`.
#[cfg_attr(not(feature = "cuda"), allow(unused_variables))]
fn with_limits(device: Device, target: Target) -> Device {
    #[cfg(feature = "cuda")]
    if let Some(cuda) = device.as_cuda() {
        use provium::cuda::__private::{Limits, Methods};
        let limits = match target {
            Target::EmulatedFullTiles => Limits { min_blocks: 1, ..Limits::default() },
            _ => Limits {
                max_log_points: 3,
                group_bytes: 4096,
                leading_terms: 8,
                methods: Some(Methods::NONE),
                ..Limits::default()
            },
        };
        return cuda.with_limits(limits).into();
    }
    device
}

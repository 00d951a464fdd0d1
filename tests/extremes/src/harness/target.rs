//! The backends that the cases run on.

use provium::{BackendChoice, Config, Device, DeviceInfo, Sharing};

/// A backend, and whether it computes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(not(feature = "cuda"), allow(dead_code))]
pub enum Target {
    Cpu,
    CpuDryRun,
    /// On the emulator, or in the process that [`run_on_gpu`] starts, on a GPU.
    Cuda,
    CudaDryRun,
}

impl Target {
    /// The cap of a backend that computes, which no huge buffer fits under.
    pub const MEMORY: usize = 64 << 20;

    pub fn is_dry(self) -> bool {
        matches!(self, Self::CpuDryRun | Self::CudaDryRun)
    }

    pub fn choice(self) -> BackendChoice {
        match self {
            Self::Cpu | Self::CpuDryRun => BackendChoice::Cpu,
            Self::Cuda | Self::CudaDryRun => BackendChoice::Cuda,
        }
    }

    /// A dry run is of an H100, mostly with no limit on its memory.
    pub(super) fn open(self, random: u64) -> Device {
        let config = Config::new().sharing(Sharing::Private);
        let mut gpu = DeviceInfo::h100();
        if !random.is_multiple_of(4) {
            gpu.memory = usize::MAX;
        }
        let config =
            if self.is_dry() { config.dry_run_of(gpu) } else { config.max_memory(Self::MEMORY) };
        Device::open(self.choice(), &config).expect("the target opens")
    }
}

/// Runs `work`.
#[cfg(not(feature = "cuda"))]
pub(super) fn with_driver(_seed: u64, work: &mut dyn FnMut()) {
    work();
}

/// Runs `work` on the GPU, or on a fresh emulator that must then have found no fault and no leak.
#[cfg(feature = "cuda")]
pub(super) fn with_driver(seed: u64, work: &mut dyn FnMut()) {
    use provium_emulator::{Config, Emulator, resolve};

    if is_on_gpu() {
        return work();
    }
    // SAFETY: the emulator gives each symbol the driver's signature and behaviour.
    unsafe { provium::cuda::__private::install_driver(resolve) };
    let emulator = Emulator::new(Config::default().seed(seed));
    work();
    let faults = emulator.faults();
    let leaks = emulator.leaks();
    assert!(faults.is_empty() && leaks.is_empty(), "the emulator found {faults:?} and {leaks:?}");
}

/// Tells a process to use the machine's driver.
#[cfg(feature = "cuda")]
const ON_GPU: &str = "PROVIUM_EXTREMES_ON_GPU";

/// Whether this is the process that [`run_on_gpu`] started.
#[cfg(feature = "cuda")]
pub fn is_on_gpu() -> bool {
    std::env::var_os(ON_GPU).is_some()
}

/// Runs the tests that match `filter` in a process with the machine's driver, if that has a GPU.
#[cfg(feature = "cuda")]
pub fn run_on_gpu(filter: &str) {
    use std::io::{Write, stderr};

    let _alone = super::ALONE.lock();
    let start = |filter| {
        let mut command = std::process::Command::new(std::env::current_exe().expect("it exists"));
        let output = command.arg(filter).env(ON_GPU, "1").output().expect("it starts");
        let text = [output.stdout, output.stderr].concat();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&text));
        String::from_utf8_lossy(&text).into_owned()
    };
    let skipped = if !is_on_gpu() {
        start("on_a_gpu").lines().find_map(|line| Some(line[line.find("skipped: ")?..].to_owned()))
    } else if let Err(error) = provium::devices() {
        let is_required = std::env::var("PROVIUM_REQUIRE_GPU").is_ok_and(|value| value == "1");
        assert!(!is_required, "PROVIUM_REQUIRE_GPU is set: {error}");
        Some(format!("skipped: the extremes on a GPU: {error}"))
    } else {
        start(filter);
        None
    };
    // The test runner shows this even though the test passes.
    skipped.inspect(|line| writeln!(stderr(), "{line}").expect("standard error is open"));
}

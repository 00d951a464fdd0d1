//! Puts the emulator in the place of the CUDA driver.

use anyhow::Result;
#[cfg(feature = "cuda")]
use provium_emulator::{Config, Emulator};

/// Exclusive use of a fresh emulator. Once one has been started, the process never sees a real GPU.
#[derive(Debug)]
pub struct Emulation {
    /// The controls of the emulated driver.
    #[cfg(feature = "cuda")]
    pub emulator: Emulator,
}

#[cfg(feature = "cuda")]
impl Emulation {
    /// Starts the emulator, with `seed` ordering its streams, blocks and warps.
    pub fn start(seed: u64) -> Result<Self> {
        static IS_INSTALLED: std::sync::LazyLock<bool> = std::sync::LazyLock::new(|| {
            // SAFETY: the emulator gives each symbol the driver's signature and behaviour.
            unsafe { provium::cuda::__private::install_driver(provium_emulator::resolve) }
        });
        anyhow::ensure!(*IS_INSTALLED, "this process has already looked for the real driver");
        Ok(Self { emulator: Emulator::new(Config::default().seed(seed)) })
    }

    /// Adds the emulator's faults and leaks to the `outcome` of some work, whose backends are closed.
    pub fn judge<T>(self, outcome: Result<T>) -> Result<T> {
        let faults: Vec<_> = self.emulator.faults().iter().map(ToString::to_string).collect();
        if !faults.is_empty() {
            let found = format!("the emulator found:\n  {}\n", faults.join("\n  "));
            return Err(match outcome {
                Ok(_) => anyhow::Error::msg(found),
                Err(error) => error.context(found),
            });
        }
        let (value, leaks) = (outcome?, self.emulator.leaks());
        anyhow::ensure!(leaks.is_empty(), "the emulator found {leaks:?}");
        Ok(value)
    }
}

#[cfg(not(feature = "cuda"))]
impl Emulation {
    /// Fails, since there is no CUDA backend to run.
    pub fn start(_seed: u64) -> Result<Self> {
        anyhow::bail!("the emulator is not compiled in: build with the Cargo feature `cuda`")
    }

    /// The `outcome` as it is.
    pub fn judge<T>(self, outcome: Result<T>) -> Result<T> {
        outcome
    }
}

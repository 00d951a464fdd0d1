use std::fmt;

use anyhow::{Result, bail};
use provium::Simd;

/// What a trial runs on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    /// No particular backend: for tests of tools and of the build.
    Host,
    /// The CPU backend as a user gets it.
    Cpu,
    /// The CPU backend, held to one level of vector instructions.
    CpuWith(Simd),
    /// The GPU.
    Cuda,
    /// The GPU, with the planner's thresholds so low that small inputs take many passes and groups,
    /// and with the integer kernels alone.
    CudaLowered,
    /// The CUDA backend on the emulator.
    Emulated,
    /// The emulator, with the low thresholds.
    EmulatedLowered,
    /// The emulator, with the tiles that a GPU only gets for inputs that are large enough to fill it.
    EmulatedFullTiles,
}

use Target::{Cpu, CpuWith, Cuda, CudaLowered, Emulated, EmulatedFullTiles, EmulatedLowered, Host};

const PORTABLE: Target = CpuWith(Simd::Portable);
const AVX2: Target = CpuWith(Simd::Avx2);
const AVX512: Target = CpuWith(Simd::Avx512);
const IFMA: Target = CpuWith(Simd::Avx512Ifma);

impl Target {
    /// Each backend once.
    pub const BACKENDS: &[Self] = &[Cpu, Cuda, Emulated];

    /// The CUDA backend, real and emulated.
    pub const DRIVERS: &[Self] = &[Cuda, Emulated];

    /// Each level of the CPU backend.
    pub const SIMD_LEVELS: &[Self] = &[PORTABLE, AVX2, AVX512, IFMA];

    /// Each way in which a backend can compute.
    pub const VARIANTS: &[Self] = &[
        PORTABLE,
        AVX2,
        AVX512,
        IFMA,
        Cuda,
        CudaLowered,
        Emulated,
        EmulatedLowered,
        EmulatedFullTiles,
    ];

    /// What runs on this machine's own processor and driver.
    pub const NATIVE: &[Self] = &[Host, Cpu, PORTABLE, AVX2, AVX512, IFMA, Cuda, CudaLowered];

    /// What runs on the emulator.
    pub const EMULATED: &[Self] = &[Emulated, EmulatedLowered, EmulatedFullTiles];

    /// Whether the driver is the emulator.
    pub fn is_emulated(self) -> bool {
        Self::EMULATED.contains(&self)
    }

    /// Why this machine cannot run the target, if it cannot. It is an error if that is the lack of a
    /// GPU that the environment requires.
    pub(super) fn obstacle(self) -> Result<Option<String>> {
        Ok(match self {
            Host | Cpu => None,
            CpuWith(simd) => {
                (!simd.is_available()).then(|| format!("this processor lacks {simd:?}"))
            }
            Emulated | EmulatedLowered | EmulatedFullTiles => {
                (!cfg!(feature = "cuda")).then(|| "the feature `cuda` is off".into())
            }
            Cuda | CudaLowered => {
                let obstacle = match provium::devices() {
                    Ok(gpus) => gpus.is_empty().then(|| "there is no CUDA device".into()),
                    Err(error) => Some(error.to_string()),
                };
                let required = std::env::var("PROVIUM_REQUIRE_GPU").unwrap_or_default();
                match obstacle {
                    Some(obstacle) if !matches!(required.trim(), "" | "0") => {
                        bail!("PROVIUM_REQUIRE_GPU is set, but {obstacle}")
                    }
                    obstacle => obstacle,
                }
            }
        })
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Host => f.write_str("host"),
            Cpu => f.write_str("cpu"),
            CpuWith(simd) => write!(f, "cpu-{}", format!("{simd:?}").to_lowercase()),
            Cuda => f.write_str("cuda"),
            CudaLowered => f.write_str("cuda-lowered"),
            Emulated => f.write_str("emulated"),
            EmulatedLowered => f.write_str("emulated-lowered"),
            EmulatedFullTiles => f.write_str("emulated-full-tiles"),
        }
    }
}

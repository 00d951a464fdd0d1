//! The methods that are faster than the integer kernels only on some GPUs. Every GPU can run them
//! all, and they give the same bits.

use provium_core::DeviceInfo;

/// For tests and benchmarks: which of them the planners may use.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Methods {
    /// Poseidon2 takes its quotients from the FP64 pipe.
    pub fp64: bool,
    /// 256-bit reductions and products by twiddles run on the int8 tensor cores. So do batched affine
    /// additions, which need the bandwidth and the memory of such a GPU too.
    pub tensor: bool,
    /// Two passes of a 31-bit NTT meet in L2.
    pub pairs: bool,
}

impl Methods {
    /// The integer kernels alone, with a launch for each pass.
    pub const NONE: Self = Self { fp64: false, tensor: false, pairs: false };

    /// All of them.
    pub const ALL: Self = Self { fp64: true, tensor: true, pairs: true };

    /// They need an SM like Hopper's. Consumer GPUs have a sixty-fourth of its FP64, and less than half
    /// of its shared memory, so that one large block fills an SM.
    pub(crate) fn suiting(info: &DeviceInfo) -> Self {
        /// Two blocks of a transform take 176 KiB.
        const ROOMY: usize = 200 << 10;
        /// Two passes keep this much alive between them for each SM, and L2 must have as much again.
        const IN_FLIGHT: usize = 160 << 10;
        let (major, _) = info.compute_capability;
        let is_roomy = major >= 9 && info.shared_memory_per_block >= ROOMY;
        Self {
            fp64: major >= 9 && info.fp32_per_fp64 <= 2,
            tensor: is_roomy && major == 9,
            pairs: is_roomy && info.l2_cache / 2 / IN_FLIGHT >= info.multiprocessors as usize,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_gpu_with_the_hardware_takes_a_method() {
        let mut info = DeviceInfo::h100();
        assert_eq!(Methods::suiting(&info), Methods::ALL);
        // An H800 or H20.
        info.fp32_per_fp64 = 64;
        assert_eq!(Methods::suiting(&info), Methods { fp64: false, ..Methods::ALL });
        // An RTX 4090 and an RTX 5090.
        for (capability, l2_cache) in [((8, 9), 72 << 20), ((12, 0), 96 << 20)] {
            info.compute_capability = capability;
            info.shared_memory_per_block = 99 << 10;
            info.l2_cache = l2_cache;
            assert_eq!(Methods::suiting(&info), Methods::NONE);
        }
    }
}

//! Initialisation, and questions about devices.

use super::Driver;
use super::arguments::Out;
use super::launch::{DEFAULT_SHARED_BYTES, MAX_BLOCK, MAX_GRID, MAX_THREADS};
use super::status::{INVALID_DEVICE, NO_DEVICE, Status, invalid, require};

impl Driver {
    pub(super) fn init(&mut self, flags: u32) -> Status {
        require(flags == 0, "the flags must be 0")?;
        if self.config.gpus.is_empty() {
            return Err(NO_DEVICE.into());
        }
        self.process.initialised = true;
        Ok(())
    }

    pub(super) fn driver_version(&self, version: Out<u32>) -> Status {
        version.set(self.config.driver_version)
    }

    /// Checks a device's number.
    pub(super) fn device(&self, ordinal: i32) -> Status<usize> {
        let device = usize::try_from(ordinal).ok().filter(|&device| device < self.contexts.len());
        device.ok_or(INVALID_DEVICE.into())
    }

    pub(super) fn device_get(&self, device: Out<i32>, ordinal: i32) -> Status {
        self.device(ordinal)?;
        device.set(ordinal)
    }

    pub(super) fn device_count(&self, count: Out<u32>) -> Status {
        count.set(self.config.gpus.len() as u32)
    }

    pub(super) fn device_name(&self, name: Out<u8>, capacity: i32, device: i32) -> Status {
        let gpu = &self.config.gpus[self.device(device)?];
        require(capacity > 0, "no room for the name")?;
        let text: Vec<_> = gpu.name.bytes().take(capacity as usize - 1).chain([0]).collect();
        // SAFETY: the caller's buffer has `capacity` bytes, and the text is no longer.
        unsafe { name.set_all(&text) }
    }

    pub(super) fn device_memory(&self, bytes: Out<u64>, device: i32) -> Status {
        bytes.set(self.config.gpus[self.device(device)?].memory_bytes)
    }

    pub(super) fn can_access_peer(&self, can: Out<u32>, device: i32, peer: i32) -> Status {
        can.set((self.device(device)? != self.device(peer)? && self.config.peers).into())
    }

    pub(super) fn device_attribute(&self, value: Out<u32>, attribute: u32, device: i32) -> Status {
        let gpu = &self.config.gpus[self.device(device)?];
        // The comments are the names after `CU_DEVICE_ATTRIBUTE_`.
        value.set(match attribute {
            1 => MAX_THREADS,                           // MAX_THREADS_PER_BLOCK
            2..=4 => MAX_BLOCK[attribute as usize - 2], // MAX_BLOCK_DIM_*
            5..=7 => MAX_GRID[attribute as usize - 5],  // MAX_GRID_DIM_*
            8 => DEFAULT_SHARED_BYTES,                  // MAX_SHARED_MEMORY_PER_BLOCK
            9 => 64 << 10,                              // TOTAL_CONSTANT_MEMORY
            10 => 32,                                   // WARP_SIZE
            12 | 82 => 64 << 10,                        // MAX_REGISTERS_PER_*
            13 | 36 => 1_000_000,                       // CLOCK_RATE, MEMORY_CLOCK_RATE
            16 => gpu.sms,                              // MULTIPROCESSOR_COUNT
            17 | 18 | 20 => 0, // KERNEL_EXEC_TIMEOUT, INTEGRATED, COMPUTE_MODE
            31 | 41 => 1,      // CONCURRENT_KERNELS, UNIFIED_ADDRESSING
            33 => device as u32 + 1, // PCI_BUS_ID
            34 | 50 => 0,      // PCI_DEVICE_ID, PCI_DOMAIN_ID
            38 => gpu.l2_bytes, // L2_CACHE_SIZE
            39 => gpu.threads_per_sm, // MAX_THREADS_PER_MULTIPROCESSOR
            40 => 2,           // ASYNC_ENGINE_COUNT
            75 => gpu.capability.0, // COMPUTE_CAPABILITY_MAJOR
            76 => gpu.capability.1, // COMPUTE_CAPABILITY_MINOR
            81 => gpu.shared_bytes + 1024, // MAX_SHARED_MEMORY_PER_MULTIPROCESSOR
            87 => gpu.fp32_per_fp64, // SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO
            97 => gpu.shared_bytes, // MAX_SHARED_MEMORY_PER_BLOCK_OPTIN
            99 | 115 => 1,     // HOST_REGISTER_SUPPORTED, MEMORY_POOLS_SUPPORTED
            102 => gpu.maps_pages.into(), // VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED
            108 => gpu.persisting_l2_bytes, // MAX_PERSISTING_L2_CACHE_SIZE
            109 => gpu.max_window_bytes(), // MAX_ACCESS_POLICY_WINDOW_SIZE
            111 => 1024,       // RESERVED_SHARED_MEMORY_PER_BLOCK
            _ => return Err(invalid(format!("device attribute {attribute} is not emulated"))),
        })
    }
}

//! Kernel launches and their limits.

use super::arguments::{HostPointer, In};
use super::queue::Work;
use super::status::{Status, invalid, require};
use super::{Driver, Handle};
use crate::machine::Launch;
use crate::memory::Reach;
use crate::ptx::ir::Kernel;

pub(super) const MAX_THREADS: u32 = 1024;
pub(super) const MAX_BLOCK: [u32; 3] = [1024, 1024, 64];
pub(super) const MAX_GRID: [u32; 3] = [i32::MAX as u32, 65_535, 65_535];
/// What a block gets without opting in to more.
pub(super) const DEFAULT_SHARED_BYTES: u32 = 48 << 10;

/// `CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION`. It allows an overlap and promises none,
/// and here there is none.
const MAY_START_EARLY: u32 = 6;

/// `CUlaunchConfig`. An attribute is 72 bytes that start with its id.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct LaunchConfig {
    grid: [u32; 3],
    block: [u32; 3],
    shared_bytes: u32,
    stream: Handle,
    attributes: In<[u32; 18]>,
    attribute_count: u32,
}

impl Driver {
    pub(super) fn launch_with_config(
        &mut self,
        config: In<LaunchConfig>,
        function: Handle,
        arguments: In<In<u8>>,
        extra: HostPointer,
    ) -> Status {
        let config = config.get()?;
        // SAFETY: the configuration points to as many attributes as it says.
        let attributes = unsafe { config.attributes.get_all(config.attribute_count as usize) }?;
        let are_known = attributes.iter().all(|attribute| attribute[0] == MAY_START_EARLY);
        require(are_known, "a launch attribute is not emulated")?;
        let LaunchConfig { grid: [x, y, z], block: [u, v, w], shared_bytes, stream, .. } = config;
        self.launch(function, x, y, z, u, v, w, shared_bytes, stream, arguments, extra)
    }

    #[expect(clippy::too_many_arguments, reason = "these are the arguments of `cuLaunchKernel`")]
    pub(super) fn launch(
        &mut self,
        function: Handle,
        grid_x: u32,
        grid_y: u32,
        grid_z: u32,
        block_x: u32,
        block_y: u32,
        block_z: u32,
        dynamic_shared_bytes: u32,
        stream: Handle,
        arguments: In<In<u8>>,
        extra: HostPointer,
    ) -> Status {
        let (stream, _) = self.usable_stream(stream)?;
        let kernel = self.kernel(function)?;
        let function = &self.functions[&function];
        let grid = [grid_x, grid_y, grid_z];
        let block = [block_x, block_y, block_z];
        check_shape(&kernel, grid, block)?;
        let unasked = DEFAULT_SHARED_BYTES.saturating_sub(kernel.static_shared_bytes());
        let allowed = function.dynamic_shared_bytes.unwrap_or(unasked);
        if dynamic_shared_bytes > allowed {
            return Err(invalid(format!(
                "{} is given {dynamic_shared_bytes} bytes of dynamic shared memory, and its limit \
                 is {allowed}",
                kernel.name
            )));
        }
        require(extra.0.is_null(), "arguments in `extra` are not emulated")?;

        let mut parameters = vec![0; kernel.parameters.last().map_or(0, |range| range.end)];
        // SAFETY: the caller passes a pointer for each of the kernel's parameters.
        let arguments = unsafe { arguments.get_all(kernel.parameters.len()) }?;
        for (range, argument) in kernel.parameters.iter().zip(arguments) {
            // SAFETY: each points to a value of its parameter's size.
            parameters[range.clone()].copy_from_slice(&unsafe { argument.get_all(range.len()) }?);
        }
        let module_base = self.modules[&function.module].base;
        let launch = Launch { kernel, grid, block, dynamic_shared_bytes, parameters, module_base };
        self.counters.launches += 1;
        self.queued.push(launch.kernel.name.clone());
        self.counters.most_shared_bytes = self.counters.most_shared_bytes.max(dynamic_shared_bytes);
        self.enqueue(stream, Work::Kernel(launch));
        Ok(())
    }

    pub(super) fn reach(&self, device: usize) -> Reach {
        let pools = self.pools.iter().filter(|(_, pool)| pool.access.contains(&device));
        Reach {
            devices: self.contexts[device].peers.iter().copied().chain([device]).collect(),
            pools: pools.map(|(&handle, _)| handle).collect(),
        }
    }
}

fn check_shape(kernel: &Kernel, grid: [u32; 3], block: [u32; 3]) -> Status {
    let within = |extents: [u32; 3], most: [u32; 3]| {
        extents.into_iter().zip(most).all(|(extent, most)| (1..=most).contains(&extent))
    };
    let most_threads = kernel.max_threads.unwrap_or(u64::MAX).min(MAX_THREADS.into());
    let valid = within(grid, MAX_GRID)
        && within(block, MAX_BLOCK)
        && u64::from(block.iter().product::<u32>()) <= most_threads
        && kernel.required_block.is_none_or(|required| required == block);
    if valid {
        return Ok(());
    }
    Err(invalid(format!(
        "{} cannot run as a grid of {grid:?} blocks of {block:?} threads (at most {most_threads})",
        kernel.name
    )))
}

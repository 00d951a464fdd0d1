//! `provium devices`.

use std::io::Write;

use anyhow::{Context, Result};
use provium::__private::Bytes;
use provium::{Backend, Device, DeviceInfo, Simd};

/// Having no GPU is no failure. A default backend that cannot be opened is one.
pub fn run(output: &mut impl Write) -> Result<()> {
    writeln!(output, "CPU: {} threads, {:?}", rayon::current_num_threads(), Simd::detect())?;
    if let Ok((major, minor)) = provium::driver_version() {
        writeln!(output, "Driver: CUDA {major}.{minor}")?;
    }
    match provium::devices() {
        Ok(gpus) => gpus.iter().try_for_each(|gpu| writeln!(output, "{}", describe(gpu)))?,
        Err(error) => writeln!(output, "No cards: {error}")?,
    }
    let device = Device::new().context("the default backend cannot be opened")?;
    Ok(writeln!(output, "Default backend: {}", device.name())?)
}

fn describe(gpu: &DeviceInfo) -> String {
    let DeviceInfo { index, name, multiprocessors, compute_capability: (major, minor), .. } = gpu;
    let memory = Bytes(gpu.memory);
    let shared = Bytes(gpu.shared_memory_per_block);
    let l2 = Bytes(gpu.l2_cache);
    let persisting = Bytes(gpu.max_persisting_l2);
    format!(
        "Card {index}: {name}
  compute capability  {major}.{minor}
  memory              {memory}
  multiprocessors     {multiprocessors}
  shared memory       {shared} for a block
  L2 cache            {l2}, of which {persisting} can persist"
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gpu_is_described_in_readable_units() {
        let text = describe(&DeviceInfo::h100());
        for part in
            ["Card 0: NVIDIA H100", "9.0", "79.18 GiB", "227 KiB", "50 MiB, of which 31.25 MiB"]
        {
            assert!(text.contains(part), "{text}");
        }
    }
}

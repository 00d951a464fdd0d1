//! OpenVM's allocator and Provium in one program, on the same memory.

use std::error::Error;

use openvm_cuda_common::copy::{MemCopyD2H, MemCopyH2D};
use openvm_cuda_common::stream::GpuDeviceCtx;
use provium::cuda::Cuda;
use provium::prelude::*;
use provium::{BabyBear, Cpu, MatrixMut, NttOptions};

fn main() -> Result<(), Box<dyn Error>> {
    let theirs = GpuDeviceCtx::for_device(0)?;
    let cuda = Cuda::new()?;
    let stream = cuda.stream();
    let cpu = Cpu::new()?;
    // OpenVM takes small buffers from the driver's pool, and maps pages for large ones.
    for log_len in [10, 24] {
        let mut values: Vec<_> = (0..1 << log_len).map(|_| BabyBear::new(rand::random())).collect();
        let memory = values.to_device_on(&theirs)?;
        let address = memory.as_mut_ptr() as u64;
        // SAFETY: the memory outlives the buffer, and OpenVM uses it on this stream alone.
        let mut buffer =
            unsafe { stream.import::<BabyBear>(address, values.len(), theirs.stream.as_raw()) }?;
        cuda.ntt(&stream, MatrixMut::column(&mut buffer), &NttOptions::new())?;
        drop(buffer);
        let result = memory.to_host_on(&theirs)?;
        cpu.ntt(&cpu.stream(), MatrixMut::column(&mut values), &NttOptions::new())?;
        assert!(result == values, "OpenVM reads another transform of 2^{log_len} elements");

        // SAFETY: no buffer comes of it.
        let past = unsafe { stream.import::<BabyBear>(address, 1 << 34, theirs.stream.as_raw()) };
        let refusal = past.expect_err("64 GiB were not allocated");
        assert!(refusal.to_string().contains("too short"), "{refusal}");
    }
    println!("OpenVM and Provium share their buffers");
    Ok(())
}

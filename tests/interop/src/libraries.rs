//! Other libraries that link the driver, in one program with Provium.

use std::ffi::c_void;
use std::process::{Command, ExitCode};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use cudarc::driver::{CudaContext, DevicePtrMut, result};
use provium::cuda::Lent;
use provium::prelude::*;
use provium::{Cpu, KoalaBear, MatrixMut, NttOptions};
use provium_harness::{Rig, Target, Trial, skip};
use provium_testkit::random_elements;

use crate::lending::{FATBIN, Pair, squares};

pub fn trials() -> Vec<Trial> {
    vec![
        Trial::new("quick/cudarc", &[Target::Cuda], with_cudarc),
        Trial::new("quick/linked-with-nvcc", &[Target::Cuda], linked),
        Trial::new("link/calls-reach-the-driver", &[Target::Host], calls_reach_the_driver),
    ]
}

/// cudarc's memory goes through a transform of Provium's and a kernel that cudarc has loaded.
fn with_cudarc(rig: &Rig) -> Result<()> {
    let stream = rig.device()?.stream();
    let cuda = stream.as_cuda().context("no GPU")?;
    let values = random_elements::<KoalaBear>(rig.seed(), 1 << 16);
    let mut wanted = values.clone();
    let cpu = Cpu::new()?;
    cpu.ntt(&cpu.stream(), MatrixMut::column(&mut wanted), &NttOptions::new())?;

    let context = CudaContext::new(0)?;
    let theirs = context.new_stream()?;
    let as_bytes = |cells| provium::Slice::<KoalaBear>::into_bytes(cells).into_host();
    let mut memory = theirs.clone_htod(as_bytes((&values).into())?)?;
    let mut output = stream.zeros::<KoalaBear>(values.len())?;
    // SAFETY: the image is a whole fatbin.
    let module = unsafe { result::module::load_data(FATBIN.as_ptr().cast()) }?;
    // SAFETY: the module is loaded.
    let kernel = unsafe { result::module::get_function(module, c"add_squares".into()) }?;
    {
        let (address, _borrow) = memory.device_ptr_mut(&theirs);
        // SAFETY: the memory outlives the buffer, and cudarc uses it on this stream alone.
        let mut buffer =
            unsafe { cuda.import::<KoalaBear>(address, values.len(), theirs.cu_stream().cast()) }?;
        stream.backend().ntt(&stream, MatrixMut::column(&mut buffer), &NttOptions::new())?;
        let operands = [Lent::read(&buffer), Lent::write(&mut output)];
        cuda.lend("squares", operands, |stream, [input, output]| {
            let mut pair = Pair { input, output, len: 1 << 16 };
            let arguments = &mut [(&raw mut pair).cast()];
            // SAFETY: the kernel reads and updates so many elements.
            Ok(unsafe {
                result::launch_kernel(kernel, (256, 1, 1), (256, 1, 1), 0, stream.cast(), arguments)
            }?)
        })?;
    }
    ensure!(theirs.clone_dtoh(&memory)? == as_bytes((&wanted).into())?, "cudarc reads otherwise");
    ensure!(stream.download(&output)? == squares(&wanted), "the kernel computes otherwise");
    // SAFETY: its one launch has ended.
    Ok(unsafe { result::module::unload(module) }?)
}

#[link(name = "kernels")]
#[link(name = "cudart_static")]
#[link(name = "stdc++")]
unsafe extern "C" {
    fn launch_add_squares(stream: *mut c_void, input: u64, output: u64, len: u32) -> i32;
}

fn linked(rig: &Rig) -> Result<()> {
    let stream = rig.device()?.stream();
    let values = random_elements::<KoalaBear>(rig.seed(), 1000);
    let mut output = stream.zeros::<KoalaBear>(values.len())?;
    let operands = [Lent::read(&values), Lent::write(&mut output)];
    stream.as_cuda().context("no GPU")?.lend("squares", operands, |stream, [input, output]| {
        // SAFETY: the kernel reads and updates so many elements.
        match unsafe { launch_add_squares(stream, input, output, 1000) } {
            0 => Ok(()),
            code => Err(format!("CUDA error {code}").into()),
        }
    })?;
    ensure!(stream.download(&output)? == squares(&values));
    Ok(())
}

/// With this as its first argument, the program runs [`call_driver`].
pub const CALL_DRIVER: &str = "--call-driver";

// Provium calls the last too. Naming the library here puts it before Provium in the link.
#[link(name = "cuda")]
unsafe extern "C" {
    fn cuTexRefSetMipmapLevelClamp(texture: u64, least: f32, most: f32) -> u32;
    fn cuMemsetD2D32Async_ptsz(a: u64, b: u64, c: u32, d: u64, e: u64, f: u64) -> u32;
    fn cuIpcOpenEventHandle(event: u64, handle: Handle) -> u32;
    fn cuCtxGetExecAffinity(affinity: u64, kind: u32) -> u32;
    fn cuMemCreate(handle: u64, bytes: u64, properties: u64, flags: u64) -> u32;
}

/// It is passed on the stack.
#[repr(C)]
struct Handle([u8; 64]);

/// Each function answers with a digit for each of its arguments.
const MOCK_DRIVER: &str = "
    typedef unsigned long n;
    struct handle { char bytes[64]; };
    int cuTexRefSetMipmapLevelClamp(n a, float b, float c) { return a * 100 + b * 10 + c; }
    int cuMemsetD2D32Async_ptsz(n a, n b, int c, n d, n e, n f) {
        return ((((a * 10 + b) * 10 + c) * 10 + d) * 10 + e) * 10 + f;
    }
    int cuIpcOpenEventHandle(n a, struct handle b) { return a * 10 + b.bytes[63]; }
    int cuMemCreate(n a, n b, n c, n d) { return ((a * 10 + b) * 10 + c) * 10 + d; }
";

/// Prints the answers to each call, twice, since a first call takes another path.
pub fn call_driver() -> ExitCode {
    for _ in 0..2 {
        // SAFETY: the parent has put the mock in the driver's place, or knows that there is none.
        let answers = unsafe {
            [
                cuTexRefSetMipmapLevelClamp(1, 2.0, 3.0),
                cuMemsetD2D32Async_ptsz(1, 2, 3, 4, 5, 6),
                cuIpcOpenEventHandle(7, Handle([8; 64])),
                cuCtxGetExecAffinity(0, 0),
                cuMemCreate(4, 3, 2, 1),
            ]
        };
        println!("{answers:?}");
    }
    ExitCode::SUCCESS
}

fn calls_reach_the_driver(rig: &Rig) -> Result<()> {
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join("mock.c"), MOCK_DRIVER)?;
    let mut cc = Command::new("cc");
    cc.current_dir(&folder).args(["-shared", "-fPIC", "mock.c", "-o", "libcuda.so.1"]);
    let Ok((true, _)) = rig.output(&mut cc) else { return skip("it needs a C compiler") };
    let mut child = Command::new(env::current_exe()?);
    child.arg(CALL_DRIVER);
    if provium::driver_version().is_err() {
        let (_, output) = rig.output(&mut child)?;
        ensure!(output == "[100, 100, 100, 100, 100]\n".repeat(2), "with no driver: {output}");
    }
    let (_, output) = rig.output(child.env("LD_LIBRARY_PATH", folder.path()))?;
    ensure!(output == "[123, 123456, 78, 36, 4321]\n".repeat(2), "the mock answered: {output}");
    Ok(())
}

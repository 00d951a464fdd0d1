//! Memory and streams that the driver has given to another library.

use std::ffi::c_void;
use std::ptr::null_mut;

use anyhow::{Context, Result, ensure};
use cust::sys;
use provium::cuda::CudaStream;
use provium::prelude::*;
use provium::{
    Bn254Fr, Buffer, DeviceStream, Element, ErrorKind, HostBuffer, KoalaBear, MatrixMut,
    PinnedAllocator,
};
use provium_harness::{Rig, Target, Trial, ensure_error, ensure_panics, private};
use provium_sp1::{GlobalEvent, GlobalTrace};
use provium_testkit::random_elements;
use provium_traces::Module;

use crate::lending::{FATBIN, busy_len, launch, squares};

pub fn trials() -> Vec<Trial> {
    vec![
        Trial::new("quick/import/both-directions", Target::DRIVERS, both_directions),
        Trial::new("quick/import/global-trace", Target::DRIVERS, global_trace),
        Trial::new("import/refusals", Target::DRIVERS, refusals),
        Trial::new("import/another-gpu", &[Target::Emulated], another_gpu),
        Trial::new("sp1/events-of-another-type", Target::BACKENDS, events_in_bulk),
    ]
}

/// Calls the driver with the GPU's context current. Provium learns nothing of it.
macro_rules! driver {
    ($cuda:expr, $name:ident($($argument:expr),*)) => {
        $cuda.lend("the driver", [], |_, []| {
            // SAFETY: each use passes live handles, and ranges within its allocations.
            match unsafe { sys::$name($($argument),*) } {
                sys::CUresult::CUDA_SUCCESS => Ok(()),
                status => Err(format!("{status:?}").into()),
            }
        })
    };
}

/// Another library's allocation and stream.
struct Library {
    cuda: CudaStream,
    address: u64,
    bytes: usize,
    stream: sys::CUstream,
}

impl Library {
    fn new(stream: &DeviceStream, bytes: usize) -> Result<Self> {
        let cuda = stream.as_cuda().context("no GPU")?.clone();
        let (mut address, mut stream) = (0, null_mut());
        driver!(cuda, cuMemAlloc_v2(&raw mut address, bytes))?;
        let non_blocking = sys::CUstream_flags::CU_STREAM_NON_BLOCKING as u32;
        driver!(cuda, cuStreamCreate(&raw mut stream, non_blocking))?;
        Ok(Self { cuda, address, bytes, stream })
    }

    fn import<T: Element>(&self, offset: u64, len: usize) -> provium::Result<Buffer<T>> {
        import(&self.cuda, self.address + offset, len, self.stream.cast())
    }

    /// Queues a fill of all the memory.
    fn fill(&self, byte: u8) -> provium::Result<()> {
        driver!(self.cuda, cuMemsetD8Async(self.address, byte, self.bytes, self.stream))
    }

    /// Waits only for its own stream.
    fn read(&self) -> Result<Vec<KoalaBear>> {
        let mut cells = vec![KoalaBear::zero(); self.bytes / 4];
        let Self { cuda, address, bytes, stream } = self;
        driver!(cuda, cuMemcpyDtoHAsync_v2(cells.as_mut_ptr().cast(), *address, *bytes, *stream))?;
        driver!(cuda, cuStreamSynchronize(*stream))?;
        Ok(cells)
    }
}

impl Drop for Library {
    fn drop(&mut self) {
        let _ = driver!(self.cuda, cuStreamSynchronize(self.stream));
        let _ = driver!(self.cuda, cuMemFree_v2(self.address));
        let _ = driver!(self.cuda, cuStreamDestroy_v2(self.stream));
    }
}

fn import<T: Element>(
    cuda: &CudaStream,
    address: u64,
    len: usize,
    stream: *mut c_void,
) -> provium::Result<Buffer<T>> {
    // SAFETY: each test drops the buffer before its library, and uses the memory on that one's stream alone.
    unsafe { cuda.import(address, len, stream) }
}

fn both_directions(rig: &Rig) -> Result<()> {
    let device = rig.open(&private())?;
    let values = random_elements::<KoalaBear>(rig.seed(), busy_len(rig));
    let library = Library::new(&device.stream(), 4 * values.len())?;
    // The work is on another stream than the import.
    let other = device.new_stream()?;
    let module = Module::load(&other, FATBIN)?;
    let input = other.upload(&values)?;
    let live = device.stats().live;
    for _ in 0..4 {
        library.fill(0x55)?;
        library.fill(0)?;
        let mut imported = library.import(0, values.len())?;
        ensure!(device.stats().live == live, "imported memory is counted");
        launch(&module, "add_squares", &input, &mut imported)?;
        drop(imported);
        ensure!(library.read()? == squares(&values), "the streams were not ordered");
    }
    library.import::<KoalaBear>(0, values.len())?.wipe_on_drop();
    ensure!(library.read()?.iter().all(|cell| *cell == KoalaBear::zero()), "it was not wiped");
    Ok(())
}

fn events(count: u32) -> Vec<GlobalEvent> {
    (0..count).map(|i| GlobalEvent::new([i, 1, 2, 3, 4, 5, 6, i % 7], i % 3 == 0, 5)).collect()
}

fn global_trace(rig: &Rig) -> Result<()> {
    let stream = rig.device()?.stream();
    let events = events(40);
    let own = GlobalTrace::generate(&stream, &events)?.wait()?;
    let rows = own.matrix().rows();
    let len = rows * GlobalTrace::WIDTH;
    let library = Library::new(&stream, 4 * len)?;
    let mut cells = library.import(0, len)?;
    let wrong = [
        MatrixMut::row_major as fn(_, _, _) -> _,
        |cells, _, columns| MatrixMut::column_major(cells, 39, columns),
        |cells, rows, columns: usize| MatrixMut::column_major(cells, rows, columns - 1),
    ];
    let mut spare = stream.zeros::<KoalaBear>(3 * len)?;
    let mut rest = spare.slice_mut(..)?;
    for view in wrong {
        let part;
        (part, rest) = rest.split_at(len)?;
        let refusal = GlobalTrace::generate_into(&stream, &events, view(part, rows, 241)?);
        ensure_error(refusal, ErrorKind::InvalidInput, &["241 columns and 40 to"])?;
    }
    let matrix = MatrixMut::column_major(&mut cells, rows, GlobalTrace::WIDTH)?;
    let digest = GlobalTrace::generate_into(&stream, &events, matrix)?;
    drop(cells);
    ensure!(library.read()? == stream.download(own.matrix().into_slice())?, "the cells differ");
    ensure!(digest.wait()? == own.digest());
    Ok(())
}

/// They go through a staging area whose pieces end inside events.
fn events_in_bulk(rig: &Rig) -> Result<()> {
    /// As SP1's, with two bytes of padding.
    #[repr(C)]
    struct Theirs {
        message: [u32; 8],
        is_receive: bool,
        kind: u8,
    }

    let stream = rig.open(&private().staging_memory(4096))?.stream();
    for count in [0, 1, 1000] {
        let event = |i| Theirs { message: [i; 8], is_receive: i % 2 == 1, kind: i as u8 };
        let theirs: Vec<_> = (0..count).map(event).collect();
        let convert = |it: &Theirs| GlobalEvent::new(it.message, it.is_receive, it.kind);
        let buffer = GlobalEvent::upload(&stream, &theirs, convert)?;
        let bytes = |it: &Theirs| {
            let words = it.message.into_iter().flat_map(u32::to_le_bytes);
            words.chain([it.is_receive.into(), it.kind, 0, 0])
        };
        let uploaded = stream.download(buffer.slice(..)?.into_bytes())?;
        ensure!(theirs.iter().flat_map(bytes).eq(uploaded), "{count} events were changed");
    }

    // The pieces that were on their way at a panic must not reach the memory's next owner.
    let convert = |&index: &u32| {
        assert!(index < 900, "the user's code panics");
        GlobalEvent::send([u32::MAX; 8], 1)
    };
    ensure_panics("the user's", || {
        GlobalEvent::upload(&stream, &Vec::from_iter(0..1000), convert)
    })?;
    let other = stream.backend().new_stream()?;
    let zeros = other.zeros::<u8>(1000 * size_of::<GlobalEvent>())?;
    other.synchronize()?;
    stream.synchronize()?;
    ensure!(other.download(&zeros)?.iter().all(|&byte| byte == 0), "a stale piece arrived");
    Ok(())
}

fn refused<T: Element>(result: provium::Result<Buffer<T>>, words: &str) -> Result<()> {
    ensure_error(result, ErrorKind::InvalidInput, &[words]).map(drop)
}

fn refusals(rig: &Rig) -> Result<()> {
    let device = rig.device()?;
    let library = Library::new(&device.stream(), 4096)?;
    ensure!(library.import::<u32>(8, 1022)?.len() == 1022);
    ensure!(import::<u32>(&library.cuda, 0, 0, null_mut())?.is_empty());
    drop(import::<u32>(&library.cuda, library.address, 1, null_mut())?);
    refused(library.import::<u32>(8, 1023), "ends after 4088 bytes, and 4092 are needed")?;
    refused(library.import::<u32>(2, 1), "misaligned")?;
    refused(library.import::<Bn254Fr>(8, 1), "multiple of 32")?;
    refused(library.import::<u32>(0, usize::MAX / 2), "overflows")?;
    refused(library.import::<u8>(0, usize::MAX - 1), "overflows")?;

    let on_host = |address| import::<u32>(&library.cuda, address, 4, null_mut());
    let plain = [0u32; 4];
    refused(on_host(plain.as_ptr().addr() as u64), "it is the host's")?;
    refused(on_host(0), "on no GPU")?;
    let pinned = HostBuffer::<u32, _>::zeros_in(4, PinnedAllocator::default())?;
    refused(on_host(pinned.slice(..)?.region().address()), "pinned on the host")?;

    let dry = device.dry_run()?.stream();
    let imported = import::<u32>(dry.as_cuda().context("no GPU")?, 256, 4, null_mut())?;
    ensure!(dry.download(&imported)?.len() == 4);
    Ok(())
}

fn another_gpu(rig: &Rig) -> Result<()> {
    let here = Library::new(&rig.device()?.stream(), 64)?;
    let there = Library::new(&rig.open(&private().device(1))?.stream(), 64)?;
    refused(
        import::<u8>(&here.cuda, there.address, 64, null_mut()),
        "is on GPU 1, and this is GPU 0",
    )?;
    refused(
        import::<u8>(&here.cuda, here.address, 64, there.stream.cast()),
        "stream belongs to another GPU",
    )
}

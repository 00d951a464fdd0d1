//! What holds for every operation on a GPU: whose limits count, what is wiped, and what is trusted.

use anyhow::{Context, Result, ensure};
use provium::__private::SparseJob;
use provium::hal::{BackendId, ClearJob, CopyJob};
use provium::prelude::*;
use provium::{
    BabyBear, Backend, Bn254Fr, Buffer, Caches, Device, DeviceStream, Event, MatrixLayout,
    MatrixMut, NttOptions, Prefix, SparseBackend, Stream, StreamRole, Sum,
};
use provium_testkit::{SplitMix64, ensure_same_words, random_elements};

use crate::harness::{Rig, Target, Trial};
use crate::scans::with_long_runs;

pub fn trials() -> Vec<Trial> {
    let trial = |name, body: fn(&Rig) -> Result<()>| {
        Trial::new(format!("calls/{name}"), &[Target::Emulated], body)
    };
    vec![
        trial("the-called-handle-sets-the-limits", limits),
        trial("scratch-is-wiped-if-an-operand-is", wiping),
        trial("forged-sparse-matrices", forged_matrices),
    ]
}

fn limits(rig: &Rig) -> Result<()> {
    let large = rig.device()?;
    let small = with_long_runs(&large).context("no GPU")?;
    let launches = |device: &Device, stream: DeviceStream| -> Result<u64> {
        let before = rig.emulator().counters().launches;
        device.invert(&stream, &mut random_elements::<Bn254Fr>(1, 3000))?;
        Ok(rig.emulator().counters().launches - before)
    };
    let found = [launches(&large, small.stream())?, launches(&small, large.stream())?];
    ensure!(found == [1, 3], "the inversions took {found:?} launches");
    Ok(())
}

fn wiping(rig: &Rig) -> Result<()> {
    const LEN: usize = 1 << 15;
    let device = rig.device()?;
    let one = BabyBear::new(1);
    let stream = &device.stream();
    let matrix = device.upload_sparse(stream, &[vec![(one, 0); 100]], LEN)?;
    type Work<'a> = &'a dyn Fn(&mut Buffer<BabyBear>) -> provium::Result<()>;
    let cases: [(&str, Work<'_>); 5] = [
        ("ntt", &|data| {
            device.ntt(stream, MatrixMut::column_major(data, LEN, 1)?, &NttOptions::new())
        }),
        ("scan", &|data| device.scan(stream, data, Sum, Prefix::Inclusive)),
        ("transpose", &|data| {
            let output = &mut vec![one; LEN];
            let layout = MatrixLayout::RowMajor;
            device.transpose_batch(stream, &*data, output, 2, 2, layout)
        }),
        ("sparse product", &|data| device.multiply_sparse(stream, &matrix, &*data, &mut [one])),
        ("division", &|data| device.divide_by_linear(stream, data, one)),
    ];
    for ((name, work), is_secret) in cases.into_iter().flat_map(|it| [(it, false), (it, true)]) {
        let mut data = stream.upload(&random_elements(1, LEN))?;
        if is_secret {
            data.wipe_on_drop();
        }
        let before = rig.emulator().counters().bytes_filled;
        work(&mut data)?;
        let wiped = rig.emulator().counters().bytes_filled - before;
        ensure!((wiped > 0) == is_secret, "{name}, secret: {is_secret}, wiped {wiped} bytes");
    }
    Ok(())
}

/// A backend in safe code that uses a GPU's memory, and changes some words of all that it uploads.
#[derive(Clone, Debug)]
struct Forger {
    device: Device,
    seed: u64,
}

impl Backend for Forger {
    type Allocator = <Device as Backend>::Allocator;
    type Stream = Self;

    fn name(&self) -> &'static str {
        "forger"
    }

    fn id(&self) -> BackendId {
        self.device.id()
    }

    fn allocator(&self) -> &Self::Allocator {
        self.device.allocator()
    }

    fn caches(&self) -> &Caches {
        self.device.caches()
    }

    fn stream_for(&self, _: StreamRole) -> Self {
        self.clone()
    }

    fn new_stream(&self) -> provium::Result<Self> {
        Ok(self.clone())
    }

    fn synchronize(&self) -> provium::Result<()> {
        self.device.synchronize()
    }
}

impl Stream for Forger {
    type Backend = Self;

    fn backend(&self) -> &Self {
        self
    }

    fn run_copy(&self, job: CopyJob<'_>) -> provium::Result<()> {
        let (source, target) = job.into_parts(&[self.device.id()])?;
        let mut bytes = source.into_host()?.to_vec();
        let mut random = SplitMix64(self.seed);
        for (word, draw) in bytes.as_chunks_mut().0.iter_mut().map(|word| (word, random.draw())) {
            if draw.is_multiple_of(3) {
                *word = ((draw >> 32) as u32 >> ((draw >> 8) % 32)).to_le_bytes();
            }
        }
        self.device.stream().copy(&bytes, target)
    }

    fn run_clear(&self, job: ClearJob<'_>) -> provium::Result<()> {
        self.device.stream().run_clear(job)
    }

    fn record(&self) -> provium::Result<Event> {
        self.device.stream().record()
    }
}

impl SparseBackend<BabyBear> for Forger {
    fn run_sparse(&self, _: &Self, job: SparseJob<'_, BabyBear>) -> provium::Result<()> {
        self.device.run_sparse(&self.device.stream(), job)
    }
}

/// The products mean nothing, but the emulator must find no wild access and no hang.
fn forged_matrices(rig: &Rig) -> Result<()> {
    let device = rig.device()?;
    let [one, two] = [1, 2].map(BabyBear::new);
    let rows: Vec<_> = (0..300).map(|len| vec![(two, len % 3); len]).collect();
    let stream = device.stream();
    let mut product = vec![one; rows.len()];
    let wanted: Vec<_> = (0..300).map(|len| BabyBear::new(2 * len)).collect();
    for seed in (0..4).map(|turn| rig.seed() ^ turn) {
        let forger = Forger { device: device.clone(), seed };
        let matrix = forger.upload_sparse(&forger, &rows, 3)?;
        device.multiply_sparse(&stream, &matrix, &[one; 3], &mut product)?;
        ensure!(product != wanted, "the matrix was not forged");
    }
    device.multiply_sparse(
        &stream,
        &device.upload_sparse(&stream, &rows, 3)?,
        &[one; 3],
        &mut product,
    )?;
    ensure_same_words("the honest product", &product, &wanted)
}

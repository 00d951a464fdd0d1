//! Scans on the card. `kernels/cuda/scan/scan.cuh` describes the method.

use std::any::{TypeId, type_name};

use provium_core::hal::{Region, ScanJob, Space};
use provium_core::{
    BabyBear, Backend, Bls12_381Fr, Bn254Fr, Buffer, Element, Error, ErrorKind, Goldilocks,
    KoalaBear, Monoid, Prefix, Product, Result, ScanBackend, SepticPoint, SliceMut, Stream, Sum,
};
use provium_kernels::scan::{Level, THREADS, is_wide};

use super::operands::{check_stream, with_input, with_output};
use crate::context::Card;
use crate::driver::{Bound, RawStream};
use crate::kernels::{Grid, Kernel, KernelName};
use crate::{Cuda, CudaStream};

/// The values of a lane. Narrow ones are loaded in batches of eight.
const NARROW_RUN: usize = 32;
const MAX_WIDE_RUN: usize = 16;

/// The tiles that keep a multiprocessor busy. Wide values get shorter runs to make this many.
const TILES_PER_MULTIPROCESSOR: u32 = 16;

impl<T: Element, M: Monoid<T>> ScanBackend<T, M> for Cuda {
    fn run_scan(&self, stream: &CudaStream, job: ScanJob<'_, T>) -> Result<()> {
        check_stream("scan", self, stream)?;
        let (prefix, input, output) = job.into_parts(&self.context().lineage)?;
        let (plan, mut scratch) = Plan::new::<T, M>(self, output.len())?;
        let scratch = SliceMut::from(&mut scratch).region();
        let run = |source: Region<'_>, target: Region<'_>| {
            let Some((card, queue)) = stream.live() else { return Ok(()) };
            let (kernels, operands) = (plan.kernels(card)?, [source, target, scratch]);
            let [from, to, _] = operands.map(|operand| operand.address());
            queue
                .submit("scan", &operands, |bound| {
                    // SAFETY: both operands are on the device and have the plan's length, and
                    // `submit` orders them and the scratch memory.
                    unsafe { plan.launch(kernels, bound, &queue.stream, prefix, from, to) }
                })
                .map(drop)
        };
        match input {
            Some(input) => with_input(stream, input, |input| {
                // SAFETY: the scan writes every element of its target, and reads only its source.
                unsafe { with_output(stream, output, |to| run(input.region(), to.region())) }
            }),
            None if output.region().space() == Space::Host => {
                let mut data = stream.upload(output.as_slice())?;
                let region = SliceMut::from(&mut data).region();
                run(region, region)?;
                stream.copy(&data, output)
            }
            None => run(output.region(), output.region()),
        }
    }
}

/// The fatbin of the kernels for `M` over `T`, and the start of their names.
fn names<T: Element, M: Monoid<T>>() -> Result<(&'static str, &'static str)> {
    const FIELDS: &str = "scan_fields";
    let known = [
        (TypeId::of::<(BabyBear, Sum)>(), FIELDS, "babybear_sum_"),
        (TypeId::of::<(BabyBear, Product)>(), FIELDS, "babybear_product_"),
        (TypeId::of::<(KoalaBear, Sum)>(), FIELDS, "koalabear_sum_"),
        (TypeId::of::<(KoalaBear, Product)>(), FIELDS, "koalabear_product_"),
        (TypeId::of::<(Goldilocks, Sum)>(), FIELDS, "goldilocks_sum_"),
        (TypeId::of::<(Goldilocks, Product)>(), FIELDS, "goldilocks_product_"),
        (TypeId::of::<(Bn254Fr, Sum)>(), FIELDS, "bn254_sum_"),
        (TypeId::of::<(Bn254Fr, Product)>(), FIELDS, "bn254_product_"),
        (TypeId::of::<(Bls12_381Fr, Sum)>(), FIELDS, "bls12_381_sum_"),
        (TypeId::of::<(Bls12_381Fr, Product)>(), FIELDS, "bls12_381_product_"),
        (TypeId::of::<(SepticPoint, Sum)>(), "scan_septic", "septic_sum_"),
    ];
    let found = known.into_iter().find(|&(id, ..)| id == TypeId::of::<(T, M)>());
    found.map(|(_, fatbin, prefix)| (fatbin, prefix)).ok_or_else(|| {
        let (operation, element) = (type_name::<M>(), type_name::<T>());
        let message =
            format!("scan: CUDA has no kernel for {operation} over {element}; use the CPU");
        Error::new(ErrorKind::Unsupported, message)
    })
}

/// The levels of a scan of one length.
pub(super) struct Plan {
    names: (&'static str, &'static str),
    /// The data, then the totals of its tiles, and so on until one tile holds them. The first level's
    /// source and target are left for the launch.
    levels: Vec<Level>,
}

impl Plan {
    /// The plan, and the scratch memory that it points into.
    pub fn new<T: Element, M: Monoid<T>>(cuda: &Cuda, mut len: usize) -> Result<(Self, Buffer<T>)> {
        let names = names::<T, M>()?;
        let is_wide = is_wide(size_of::<T>());
        let busy_tiles = cuda.busy_blocks(TILES_PER_MULTIPROCESSOR) as usize;
        // Each level's length and run, and the indices of its tiles and lanes in the scratch memory.
        let (mut shapes, mut used) = (Vec::new(), 0);
        loop {
            let run = match is_wide {
                // A second step for each lane is cheaper than a further level.
                true => len.div_ceil(32 * busy_tiles).clamp(2, MAX_WIDE_RUN),
                false => NARROW_RUN,
            };
            let tiles = len.div_ceil(32 * run);
            shapes.push((len, run, used, used + tiles));
            used += if is_wide { 33 * tiles } else { tiles };
            if tiles <= 1 {
                break;
            }
            len = tiles;
        }
        // SAFETY: only the kernels touch it, and they read only what an earlier one wrote.
        let scratch = unsafe { Buffer::uninit(cuda.allocator(), used, "scan totals") }?;
        let base = scratch.slice(..)?.region().address();
        let at = |index: usize| base + (index * size_of::<T>()) as u64;
        let mut data = 0;
        let level = |(len, run, tiles, lanes): (usize, usize, usize, usize)| {
            let (source, tiles) = (std::mem::replace(&mut data, at(tiles)), at(tiles));
            let (len, run) = (len as u64, run as u32);
            Level { source, target: source, tiles, lanes: at(lanes), len, run, is_exclusive: 0 }
        };
        Ok((Self { names, levels: shapes.into_iter().map(level).collect() }, scratch))
    }

    pub fn kernels(&self, card: &Card) -> Result<[Kernel; 2]> {
        let (fatbin, prefix) = self.names;
        let get = |stem| card.kernels.get(KernelName { fatbin, prefix, stem, number: None });
        Ok([get("totals")?, get("prefixes")?])
    }

    /// # Safety
    ///
    /// `source` and `target` must be the same or apart, and hold the plan's length. Work on `stream`
    /// must have the right to read the one, and to write the other and the scratch memory.
    pub unsafe fn launch(
        &self,
        [totals, prefixes]: [Kernel; 2],
        bound: &Bound<'_>,
        stream: &RawStream,
        prefix: Prefix,
        source: u64,
        target: u64,
    ) -> Result<()> {
        let is_exclusive = (prefix == Prefix::Exclusive).into();
        let first = Level { source, target, is_exclusive, ..self.levels[0] };
        let levels = || std::iter::once(&first).chain(&self.levels[1..]);
        let upward = levels().map(|level| (totals, level));
        for (kernel, level) in upward.chain(levels().rev().map(|level| (prefixes, level))) {
            // More blocks than this need terabytes, and the driver would refuse them.
            let blocks = level.len.div_ceil(u64::from(THREADS * level.run));
            let blocks = (blocks.try_into().unwrap_or(u32::MAX), 1);
            let grid = Grid { blocks, threads: THREADS, shared_bytes: 0 };
            // SAFETY: the caller's promise, and `new` made room for each level's tiles and lanes.
            unsafe { kernel.launch(bound, stream, grid, level) }?;
        }
        Ok(())
    }
}

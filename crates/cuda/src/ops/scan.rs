//! Scans on the GPU. `kernels/cuda/scan/scan.cuh` describes the method.

use std::any::{TypeId, type_name};

use provium_core::hal::ScanJob;
use provium_core::{
    BabyBear, Bls12_381Fr, Bn254Fr, Element, Error, ErrorKind, Goldilocks, KoalaBear, Monoid,
    NttField, Prefix, Product, Result, ScanBackend, SepticPoint, Sum,
};
use provium_kernels::KernelName;
use provium_kernels::scan::{Level, PREFIXES, THREADS, TOTALS, is_wide};

use super::call::{Call, Use, source_of};
use super::fields;
use super::launcher::Launcher;
use crate::kernels::Grid;
use crate::{Cuda, CudaStream};

/// The values of a lane. Narrow ones are loaded in batches of eight.
const NARROW_RUN: usize = 32;
const MAX_WIDE_RUN: usize = 16;

/// The tiles that keep an SM busy. Wide values get shorter runs to make this many.
const TILES_PER_SM: u32 = 16;

impl<T: Element, M: Monoid<T>> ScanBackend<T, M> for Cuda {
    fn run_scan(&self, stream: &CudaStream, job: ScanJob<'_, T>) -> Result<()> {
        let call = Call::new("scan", self, stream)?;
        let (prefix, input, output) = job.into_parts(call.owners())?;
        Scanner::new::<T, M>(call, output.len())?.scan(call, prefix, Use::pair(input, output))
    }
}

/// The kernels that total the tiles and that write the prefixes, for `M` over `T`.
fn kernels<T: Element, M: Monoid<T>>() -> Result<[KernelName<Level>; 2]> {
    fn field<F: NttField>() -> (TypeId, &'static str) {
        (TypeId::of::<F>(), fields::name::<F>())
    }
    let elements = [
        field::<BabyBear>(),
        field::<KoalaBear>(),
        field::<Goldilocks>(),
        field::<Bn254Fr>(),
        field::<Bls12_381Fr>(),
        (TypeId::of::<SepticPoint>(), "septic"),
    ];
    // Points have no `Product`.
    let operations = [(TypeId::of::<Sum>(), "sum"), (TypeId::of::<Product>(), "product")];
    let element = elements.into_iter().find(|&(id, _)| id == TypeId::of::<T>());
    let operation = operations.into_iter().find(|&(id, _)| id == TypeId::of::<M>());
    let Some(((_, element), (_, operation))) = element.zip(operation) else {
        let operation = type_name::<M>();
        let element = type_name::<T>();
        let message =
            format!("scan: CUDA has no kernel for {operation} over {element}; use the CPU");
        return Err(Error::new(ErrorKind::Unsupported, message));
    };
    Ok([TOTALS, PREFIXES].map(|kernel| kernel.of(element).of(operation)))
}

/// The plan of a scan of one length.
pub(super) struct Scanner {
    kernels: [KernelName<Level>; 2],
    /// The data, then the totals of its tiles, and so on until one tile holds them. Addresses count
    /// from the start of the scratch memory, and those of the data are left for the launch.
    levels: Vec<Level>,
    scratch_bytes: usize,
}

impl Scanner {
    /// `len` must not be zero.
    pub fn new<T: Element, M: Monoid<T>>(call: Call<'_>, len: usize) -> Result<Self> {
        Ok(Self::with_kernels(call, kernels::<T, M>()?, size_of::<T>(), len))
    }

    fn with_kernels(
        call: Call<'_>,
        kernels: [KernelName<Level>; 2],
        bytes: usize,
        mut len: usize,
    ) -> Self {
        let is_wide = is_wide(bytes);
        let busy_tiles = call.busy_blocks(TILES_PER_SM);
        let mut levels = Vec::new();
        let mut used = 0;
        let mut data = 0;
        loop {
            let run = match is_wide {
                // A second step for each lane is cheaper than a further level.
                true => len.div_ceil(32 * busy_tiles).clamp(2, MAX_WIDE_RUN),
                false => NARROW_RUN,
            };
            let tiles = len.div_ceil(32 * run);
            levels.push(Level {
                source: data,
                target: data,
                tiles: used as u64,
                lanes: (used + tiles * bytes) as u64,
                len: len as u64,
                run: run as u32,
                is_exclusive: 0,
            });
            data = used as u64;
            used += bytes * if is_wide { 33 * tiles } else { tiles };
            if tiles <= 1 {
                return Self { kernels, levels, scratch_bytes: used };
            }
            len = tiles;
        }
    }

    pub fn scratch(&self) -> Use<'static> {
        Use::Scratch(self.scratch_bytes)
    }

    fn scan(&self, call: Call<'_>, prefix: Prefix, [input, output]: [Use<'_>; 2]) -> Result<()> {
        call.submit([input, output, self.scratch()], |launcher, [input, target, scratch]| {
            // SAFETY: both operands have the plan's length, and the scan writes all of its target.
            unsafe { self.launch(launcher, prefix, [source_of(input, target), target, scratch]) }
        })
    }

    /// # Safety
    ///
    /// The source and the target must be the same or apart, and have the plan's length. The call must
    /// read the one, and write the other and the [`scratch`](Self::scratch).
    pub unsafe fn launch(
        &self,
        launcher: &mut Launcher<'_>,
        prefix: Prefix,
        [source, target, scratch]: [u64; 3],
    ) -> Result<()> {
        let [totals, prefixes] = self.kernels;
        let totals = launcher.load(totals)?;
        let prefixes = launcher.load(prefixes)?;
        let indices = 0..self.levels.len();
        let upward = indices.clone().map(|index| (totals, index));
        for (kernel, index) in upward.chain(indices.rev().map(|index| (prefixes, index))) {
            let mut level = self.levels[index];
            for offset in [&mut level.source, &mut level.target, &mut level.tiles, &mut level.lanes]
            {
                *offset += scratch;
            }
            if index == 0 {
                let is_exclusive = (prefix == Prefix::Exclusive).into();
                level = Level { source, target, is_exclusive, ..level };
            }
            let grid = Grid::covering(level.len.div_ceil(level.run.into()) as usize, THREADS);
            // SAFETY: the caller's promise. The scratch has room for each level's tiles and lanes,
            // which the way up writes before they are read.
            unsafe { launcher.launch_loaded(kernel, grid, &level) }?;
        }
        Ok(())
    }
}

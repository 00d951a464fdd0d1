//! The launches that are the same for every hash. `kernels/cuda/merkle/tree.cuh` has their kernels.

use provium_core::__private::cell_strides;
use provium_core::hal::{Absorb, Compress, MerkleJob, MerkleStep};
use provium_core::{Element, Matrix, MerkleHash, Poseidon2Field, Result, SliceMut, Stream};
use provium_kernels::KernelName;
use provium_kernels::merkle::{Cells, Levels, MAX_JOBS, SPREAD_THREADS, THREADS};

use crate::kernels::Grid;
use crate::ops::call::{Call, Use, is_on_host};
use crate::ops::launcher::Launcher;

/// A level with no more blocks than this for each SM is limited by the latency of one node's hash.
/// Its launch goes on to make the levels above it.
const FUSED_BLOCKS: u32 = 2;

/// With no more rows than this, absorbing is limited by the latency of one row's hash. So such matrices
/// share a launch.
const SHORT_ROWS: usize = 1 << 15;

/// States are spread over lanes while that takes no more blocks than this for each SM.
const SPREAD_BLOCKS: u32 = 3;

/// A hash's second kernel, which spreads each state over some lanes and so ends sooner on few of them.
#[derive(Clone, Copy)]
pub(super) struct Spread<A> {
    pub name: KernelName<A>,
    pub lanes: usize,
}

impl<A> Spread<A> {
    pub fn suits(&self, call: Call<'_>, states: usize) -> bool {
        states <= call.busy_blocks(SPREAD_BLOCKS) * THREADS as usize / self.lanes
    }
}

/// The addresses on the GPU of an [`Absorb`] step's input, states and digests.
pub(super) type Addresses = [u64; 3];

/// Takes apart jobs of one hash, and gives those that absorb. `compress` makes nodes.
pub(super) fn absorbing<'a, H: MerkleHash<Field: Poseidon2Field>>(
    call: Call<'_>,
    jobs: Vec<MerkleJob<'a, H>>,
    compress: impl Fn(Compress<'a, H>) -> Result<()>,
) -> Result<Vec<Absorb<'a, H>>> {
    let mut steps = Vec::new();
    for job in jobs {
        match job.into_parts(call.owners())? {
            MerkleStep::Absorb(step) => steps.push(step),
            MerkleStep::Compress(step) => compress(step)?,
            MerkleStep::Gather(step) => super::gather::gather(call, step)?,
        }
    }
    Ok(steps)
}

/// Queues the steps. `describe` makes the kernel's job of one, `place` gives that its addresses, and
/// `argument` takes all the jobs of a launch, and whether that is of `spread`.
///
/// # Safety
///
/// With those, the kernel must touch only the steps' operands.
pub(super) unsafe fn absorb<H: MerkleHash, J: Copy + Default, A>(
    call: Call<'_>,
    steps: Vec<Absorb<'_, H>>,
    (name, spread): (KernelName<A>, Option<Spread<A>>),
    describe: impl Fn(&Absorb<'_, H>) -> J,
    place: impl Fn(J, Addresses) -> J,
    argument: impl Fn([J; MAX_JOBS], bool) -> A,
) -> Result<()> {
    let spread_for = |rows: usize| spread.as_ref().filter(|it| it.suits(call, rows));
    let launch = |launcher: &mut Launcher<'_>, jobs: &[J], heights: &[usize]| {
        let threads = heights.iter().map(|&rows| rows * spread_for(rows).map_or(1, |it| it.lanes));
        let mut grid = Grid::covering(threads.max().unwrap_or(0), THREADS);
        grid.blocks.1 = jobs.len() as u32;
        let jobs = std::array::from_fn(|index| jobs.get(index).copied().unwrap_or_default());
        let spread = heights.iter().find_map(|&rows| spread_for(rows));
        let name = spread.map_or(name, |it| it.name);
        // SAFETY: the caller's promise.
        unsafe { launcher.launch(name, grid, &argument(jobs, spread.is_some())) }
    };
    let (short, others): (Vec<_>, Vec<_>) = steps.into_iter().partition(|step| {
        step.input.rows() <= SHORT_ROWS && !is_on_host(step.input.into_slice().region())
    });
    for step in others {
        let (job, rows) = (describe(&step), step.input.rows());
        let digests = step.digests.map_or(Use::Nothing, Use::write);
        let uses = [Use::read(step.input.into_slice()), Use::update(step.states), digests];
        call.submit(uses, |launcher, addresses| {
            launch(launcher, &[place(job, addresses)], &[rows])
        })?;
    }
    for steps in short.chunks(MAX_JOBS) {
        let mut operands = Vec::new();
        let mut jobs = Vec::new();
        for step in steps {
            let digests = step.digests.as_ref().map(SliceMut::region);
            let all = [Some(step.input.into_slice().region()), Some(step.states.region()), digests];
            let all = all.map(|region| region.filter(|region| region.bytes() > 0));
            operands.extend(all.into_iter().flatten());
            jobs.push(place(describe(step), all.map(|it| it.map_or(0, |it| it.address()))));
        }
        let heights: Vec<_> = steps.iter().map(|step| step.input.rows()).collect();
        call.queue(&operands, &|launcher| launch(launcher, &jobs, &heights))?;
    }
    Ok(())
}

/// The strides of `matrix`. Its address on the GPU is left for the launch.
pub(super) fn strides<T: Element>(matrix: Matrix<'_, T>) -> Cells {
    let (row, column) = cell_strides(matrix);
    let bytes = |elements: usize| (elements * size_of::<T>()) as u64;
    Cells { address: 0, row_bytes: bytes(row), column_bytes: bytes(column) }
}

/// Makes the inner nodes.
///
/// # Safety
///
/// With `argument(levels, is_spread)`, the kernel must touch only those levels and their children.
pub(super) unsafe fn compress<H: MerkleHash, A>(
    call: Call<'_>,
    step: Compress<'_, H>,
    (name, spread): (KernelName<A>, Option<Spread<A>>),
    argument: impl Fn(Levels, bool) -> A,
) -> Result<()> {
    let Compress { nodes, leaves, depth, top, injected, .. } = step;
    let busy = call.busy_blocks(FUSED_BLOCKS);
    call.submit([Use::update(nodes)], |launcher, [nodes]| {
        let mut level = 1;
        while level <= top {
            let count = leaves.div_ceil(1 << level);
            let hand_over = spread.as_ref();
            let spread = hand_over.filter(|it| it.suits(call, count));
            let (lanes, threads) = spread.map_or((1, THREADS), |it| (it.lanes, SPREAD_THREADS));
            let mut most = (threads as usize / lanes).ilog2() + 1;
            if count > busy * THREADS as usize {
                most = 1;
            } else if let Some(later) = hand_over.filter(|_| spread.is_none()) {
                most = (1..most).find(|&len| later.suits(call, count >> len)).unwrap_or(most);
            }
            let levels = Levels {
                nodes,
                first: 1 << (depth - level),
                count: count as u64,
                len: most.min(top + 1 - level),
                injected: (injected >> level) as u32,
            };
            let mut grid = Grid::covering(count * lanes, threads);
            grid.shared_bytes = spread.map_or(0, |_| threads * size_of::<u32>() as u32);
            let name = spread.map_or(name, |it| it.name);
            // SAFETY: the levels and their children lie within the nodes, which are aligned for digests.
            unsafe { launcher.launch(name, grid, &argument(levels, spread.is_some())) }?;
            level += levels.len;
        }
        Ok(())
    })
}

/// Waits for the index of the first of `count` candidates that passes.
///
/// # Safety
///
/// With `argument(found)`, the kernel must touch only the `u32` at that address.
pub(super) unsafe fn grind<A>(
    call: Call<'_>,
    count: u32,
    name: KernelName<A>,
    argument: impl FnOnce(u64) -> A,
) -> Result<Option<u32>> {
    let mut result = call.stream.zeros_with_label::<u32>(1, "witness")?;
    // A hiding scheme leaves nothing behind, and the search cannot tell whether it serves one.
    result.wipe_on_drop();
    let region = SliceMut::from(&mut result).region();
    let argument = argument(region.address());
    let grid = Grid::covering(count as usize, THREADS);
    // SAFETY: the caller's promise.
    call.queue(&[region], &|launcher| unsafe { launcher.launch(name, grid, &argument) })?;
    // A dry run leaves this as it is, and so finds the first candidate.
    let mut complement = [u32::MAX];
    call.stream.copy(&result, &mut complement)?;
    Ok((complement[0] != 0).then_some(!complement[0]))
}

//! Turns a plan into launches, for one group of columns after another.

use std::sync::Arc;

use provium_core::hal::{Access, Region};
use provium_core::{Buffer, ErrorKind, Result, SliceMut, Stream};
use provium_kernels::KernelName;
use provium_kernels::bit_reverse::BitReverse;
use provium_kernels::ntt::{
    COUNTER_BYTES, EXTEND, EXTEND_ANY, Lde, PAIR, PAIR_TILE_BITS, PASS, PASS_ANY, Pass, PassPair,
    Powers, TENSOR_LOWEST, TENSOR_STRIDED, TensorPass,
};

use super::plan::Planner;
use super::step::{Factor, PairStep, PassStep, Request, Step, Storage, TensorStep, Work};
use super::twiddles::{Numbers, Twiddles};
use crate::kernels::{Grid, Kernel};
use crate::limits::Limits;
use crate::ops::bit_reverse;
use crate::ops::call::Call;
use crate::ops::launcher::Launcher;

/// A kernel, which a dry run lacks, and its argument.
#[derive(Clone, Copy)]
#[allow(clippy::large_enum_variant)]
enum Invocation {
    Pass(Option<Kernel<Pass>>, Pass),
    Lde(Option<Kernel<Lde>>, Lde),
    Pair(Option<Kernel<PassPair>>, PassPair),
    Tensor(Option<Kernel<TensorPass>>, TensorPass),
    BitReverse(Option<Kernel<BitReverse>>, BitReverse),
}

/// A step with its kernel and tables, lacking only the addresses of a group.
struct BoundStep {
    invocation: Invocation,
    grid: Grid,
    route: [Storage; 3],
}

impl BoundStep {
    /// A pair takes its counters from `counters` on, and advances that past them.
    ///
    /// # Safety
    ///
    /// The addresses of the route must be those of matrices of the plan's shape, among the operands.
    /// So must the counters be, and zeroed.
    unsafe fn launch(
        &self,
        launcher: &mut Launcher<'_>,
        [source, between, target]: [u64; 3],
        counters: &mut u64,
    ) -> Result<()> {
        let placed = |mut pass: Pass| {
            pass.source.address = source;
            pass.target.address = target;
            pass
        };
        // SAFETY: the planner made the argument for this kernel and grid, within that shape.
        unsafe {
            match self.invocation {
                Invocation::Pass(Some(kernel), pass) => {
                    launcher.launch_loaded(kernel, self.grid, &placed(pass))
                }
                Invocation::Lde(Some(kernel), lde) => {
                    let lde = Lde { inverse: placed(lde.inverse), ..lde };
                    launcher.launch_loaded(kernel, self.grid, &lde)
                }
                Invocation::Pair(Some(kernel), mut pair) => {
                    pair.source.address += source;
                    pair.between.address += between;
                    pair.target.address += target;
                    pair.counters = *counters;
                    *counters += self.counter_bytes() as u64;
                    launcher.launch_loaded(kernel, self.grid, &pair)
                }
                Invocation::Tensor(Some(kernel), pass) => launcher.launch_loaded(
                    kernel,
                    self.grid,
                    &TensorPass { source, target, ..pass },
                ),
                Invocation::BitReverse(Some(kernel), reversal) => {
                    let reversal = BitReverse { source, target, ..reversal };
                    launcher.launch_loaded(kernel, self.grid, &reversal)
                }
                _ => unreachable!("a dry run launches nothing"),
            }
        }
    }

    fn counter_bytes(&self) -> usize {
        let Invocation::Pair(_, pair) = &self.invocation else { return 0 };
        (1 + (pair.tiles >> (pair.log_rows - PAIR_TILE_BITS)) as usize) * COUNTER_BYTES
    }
}

/// A transform of `columns` matrices, each as `request` describes it.
pub(super) struct Schedule<'a> {
    pub call: Call<'a>,
    pub planner: Planner,
    pub request: Request,
    pub columns: u64,
}

/// The launches for a group of columns.
struct Group {
    columns: u64,
    steps: Vec<BoundStep>,
}

impl Group {
    fn uses_scratch(&self) -> bool {
        self.steps.iter().any(|step| step.route.contains(&Storage::Scratch))
    }

    fn counter_bytes(&self) -> usize {
        self.steps.iter().map(BoundStep::counter_bytes).sum()
    }
}

/// The groups of a transform, and their scratch memory.
struct Groups {
    full: Arc<Group>,
    tail: Option<Arc<Group>>,
    scratch: Option<Buffer<u8>>,
    counters: Option<Buffer<u8>>,
}

/// Everything that a [`Group`] depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct GroupKey {
    request: Request,
    columns: u64,
    /// The low bits of the addresses, which decide how wide an access can be.
    alignment: u64,
    limits: Limits,
    numbers: Numbers,
}

impl Schedule<'_> {
    fn input_bytes(&self) -> u64 {
        let element_bytes = self.planner.machine.tuning.element_bytes as u64;
        (u64::from(self.request.width) * element_bytes) << self.request.log_rows
    }

    /// Loads the kernels and makes the tables.
    pub fn prepare(&self, twiddles: &mut dyn Twiddles) -> Result<()> {
        self.group(self.request, self.columns, 0, twiddles).map(drop)
    }

    /// Queues the transform. All that can run out of memory happens before the first launch.
    pub fn run(
        &self,
        twiddles: &mut dyn Twiddles,
        input: Option<Region<'_>>,
        output: Region<'_>,
    ) -> Result<()> {
        let input_bytes = self.input_bytes();
        let input_address = input.unwrap_or(output).address();
        let ends = [input.unwrap_or(output), output];
        let Groups { full, tail, mut scratch, mut counters } =
            match self.groups(self.request, ends, twiddles) {
                // Without scratch it takes a pass or a launch more.
                Err(error) if error.kind() == ErrorKind::OutOfMemory => {
                    self.groups(Request { allow_scratch: false, ..self.request }, ends, twiddles)
                }
                outcome => outcome,
            }?;
        if let Some(counters) = &mut counters {
            self.call.stream.clear(counters)?;
        }

        let [scratch, counters] = [&mut scratch, &mut counters]
            .map(|buffer| buffer.as_mut().map(|buffer| SliceMut::from(buffer).region()));
        let tables = twiddles.blocks().iter().map(|table| table.region(Access::Read));
        let written = scratch.into_iter().chain(counters).chain([output]);
        let operands: Vec<_> = written.chain(input).chain(tables).collect();
        self.call.queue(&operands, &|launcher| {
            launcher.keep_in_l2(self.call.cuda.context().tables.window())?;
            let mut offset = 0;
            let mut counters = counters.map_or(0, |counters| counters.address());
            for group in
                std::iter::repeat_n(&full, (self.columns / full.columns) as usize).chain(&tail)
            {
                let address = |storage| match storage {
                    Storage::Input => input_address + offset,
                    Storage::Output => output.address() + (offset << self.request.log_blowup),
                    Storage::Scratch => scratch.map_or(0, |scratch| scratch.address()),
                };
                for step in &group.steps {
                    // SAFETY: the group lies within the operands, whose sizes core has checked. No
                    // group is larger than the scratch, and each pair has counters of its own.
                    unsafe { step.launch(launcher, step.route.map(address), &mut counters) }?;
                }
                offset += group.columns * input_bytes;
            }
            Ok(())
        })
    }

    /// `ends` are the input and the output.
    fn groups(
        &self,
        request: Request,
        ends: [Region<'_>; 2],
        twiddles: &mut dyn Twiddles,
    ) -> Result<Groups> {
        let alignment = ends[0].address() | ends[1].address();
        let full = self.group(request, self.columns, alignment, twiddles)?;
        let rest = self.columns % full.columns;
        let tail =
            (rest > 0).then(|| self.group(request, rest, alignment, twiddles)).transpose()?;
        let groups = || [&full].into_iter().chain(&tail);
        let scratch_columns = groups().filter(|group| group.uses_scratch()).map(|it| it.columns);
        let scratch_bytes = scratch_columns.max().unwrap_or(0) * self.input_bytes();
        let repeats = [(self.columns / full.columns) as usize, 1];
        let counter_bytes = groups().zip(repeats).map(|(it, repeats)| it.counter_bytes() * repeats);
        let allocate = |bytes: usize, secrets| {
            // SAFETY: a pass reads the scratch only after another has filled it, and `run` clears
            // the counters.
            (bytes > 0).then(|| unsafe { self.call.scratch(bytes, "ntt scratch", secrets) })
        };
        let scratch = allocate(scratch_bytes as usize, &ends[..]).transpose()?;
        let counters = allocate(counter_bytes.sum(), &[]).transpose()?;
        Ok(Groups { full, tail, scratch, counters })
    }

    /// The launches for as many of `columns` as a launch can number and the scratch should hold.
    fn group(
        &self,
        request: Request,
        columns: u64,
        alignment: u64,
        twiddles: &mut dyn Twiddles,
    ) -> Result<Arc<Group>> {
        let recent = &self.call.cuda.context().plans;
        let key = GroupKey {
            request,
            columns,
            alignment: alignment % 16,
            limits: self.call.cuda.limits,
            numbers: twiddles.numbers(),
        };
        if let Some((group, tables)) = recent.find(&key) {
            twiddles.blocks().extend(tables);
            return Ok(group);
        }
        let group = Arc::new(self.plan_group(&key, twiddles)?);
        recent.remember(key, &group, twiddles.blocks());
        Ok(group)
    }

    fn plan_group(&self, key: &GroupKey, twiddles: &mut dyn Twiddles) -> Result<Group> {
        let &GroupKey { request, columns, alignment, .. } = key;
        let request = Request { is_aligned: alignment == 0, ..request };
        // A line has at least two points, unless the columns have only one.
        let lines =
            u64::from(request.width) << (request.log_rows + request.log_blowup).saturating_sub(1);
        let mut columns = columns.min((1 << 30) / lines).max(1);
        let mut steps = self.planner.plan(&Request { columns: columns as u32, ..request })?;
        let by_scratch = (self.call.cuda.limits.group_bytes as u64 / self.input_bytes()).max(1);
        if columns > by_scratch && steps.iter().any(|step| step.route.contains(&Storage::Scratch)) {
            columns = columns.div_ceil(columns.div_ceil(by_scratch));
            steps = self.planner.plan(&Request { columns: columns as u32, ..request })?;
        }
        let bind = |Step { route, work }| {
            let (invocation, grid) = match work {
                Work::Pass(step) => (self.bind_pass(&step, twiddles)?, step.grid),
                Work::Pair(PairStep { pair, grid, walk, nodes }) => {
                    let pair = PassPair { table: twiddles.nodes(nodes)?, ..pair };
                    let name = PAIR.of(twiddles.field_name()).of(walk.name());
                    (Invocation::Pair(self.load(name)?, pair), grid)
                }
                Work::Tensor(step) => (self.bind_tensor_pass(&step, twiddles)?, step.grid),
                Work::BitReverse { log_rows } => {
                    let row_bytes = self.input_bytes() >> request.log_rows;
                    let (name, grid, reversal) =
                        bit_reverse::plan(log_rows, row_bytes, columns, alignment);
                    (Invocation::BitReverse(self.load(name)?, reversal), grid)
                }
            };
            Ok(BoundStep { invocation, grid, route })
        };
        Ok(Group { columns, steps: steps.into_iter().map(bind).collect::<Result<_>>()? })
    }

    fn load<A>(&self, name: KernelName<A>) -> Result<Option<Kernel<A>>> {
        let gpu = self.call.cuda.context().gpu.as_ref();
        gpu.map(|gpu| gpu.kernels.get(name)).transpose()
    }

    /// Gives a pass its kernel and tables.
    fn bind_pass(&self, step: &PassStep, twiddles: &mut dyn Twiddles) -> Result<Invocation> {
        let tuning = &self.planner.machine.tuning;
        let log_points = step.pass.log_points;
        let field = twiddles.field_name();
        let (pass_kernel, lde_kernel) = if tuning.wide && log_points >= tuning.log_radix {
            (PASS_ANY, EXTEND_ANY)
        } else {
            (PASS.numbered(log_points), EXTEND.numbered(log_points))
        };
        let pass = with_tables(step, twiddles)?;
        let Some(coset_stride) = step.coset_stride else {
            return Ok(Invocation::Pass(self.load(pass_kernel.of(field))?, pass));
        };
        let log_blowup = self.request.log_blowup;
        let cosets = twiddles
            .powers(Factor::Twiddles { bits: log_blowup + log_points, scaled: false }, false)?;
        let roots = twiddles.roots(false)?;
        let lde = Lde { inverse: pass, roots, cosets, coset_stride, log_blowup, unused: 0 };
        Ok(Invocation::Lde(self.load(lde_kernel.of(field))?, lde))
    }

    fn bind_tensor_pass(
        &self,
        step: &TensorStep,
        twiddles: &mut dyn Twiddles,
    ) -> Result<Invocation> {
        let pass = TensorPass {
            factors: powers(twiddles, step.factor, step.inverse)?,
            matrices: twiddles.matrices(step.inverse)?,
            ..step.pass
        };
        let kernel = if pass.window == 0 { TENSOR_LOWEST } else { TENSOR_STRIDED };
        let name = kernel.of(twiddles.field_name()).of(step.walk.name());
        Ok(Invocation::Tensor(self.load(name)?, pass))
    }
}

fn powers(twiddles: &mut dyn Twiddles, factor: Option<Factor>, inverse: bool) -> Result<Powers> {
    factor.map_or(Ok(Powers::default()), |factor| twiddles.powers(factor, inverse))
}

fn with_tables(step: &PassStep, twiddles: &mut dyn Twiddles) -> Result<Pass> {
    // The shift of an LDE belongs to its forward half.
    let after = powers(twiddles, step.after, step.coset_stride.is_none())?;
    let before = powers(twiddles, step.before, step.inverse)?;
    Ok(Pass { before, after, roots: twiddles.roots(step.inverse)?, ..step.pass })
}

//! Turns a plan into launches, for one group of columns after another.

use std::sync::Arc;

use provium_core::hal::{Access, Region};
use provium_core::{ErrorKind, Result, SliceMut};
use provium_kernels::KernelName;
use provium_kernels::bit_reverse::BitReverse;
use provium_kernels::ntt::{EXTEND, EXTEND_ANY, Lde, PASS, PASS_ANY, Pass, Powers};

use super::plan::{Factor, PassStep, Planner, Request, Step, Storage, Work};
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
    BitReverse(Option<Kernel<BitReverse>>, BitReverse),
}

/// A step with its kernel and tables, lacking only the addresses of a group.
struct BoundStep {
    invocation: Invocation,
    grid: Grid,
    source: Storage,
    target: Storage,
}

impl BoundStep {
    /// # Safety
    ///
    /// The addresses must be those of matrices of the plan's shape, among the operands.
    unsafe fn launch(&self, launcher: &mut Launcher<'_>, source: u64, target: u64) -> Result<()> {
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
                Invocation::BitReverse(Some(kernel), reversal) => {
                    let reversal = BitReverse { source, target, ..reversal };
                    launcher.launch_loaded(kernel, self.grid, &reversal)
                }
                _ => unreachable!("a dry run launches nothing"),
            }
        }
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
        let alignment = input_address | output.address();
        let mut request = self.request;
        let mut full = self.group(request, self.columns, alignment, twiddles)?;
        let mut scratch = None;
        if full.steps.iter().any(|step| step.target == Storage::Scratch) {
            let bytes = full.columns * input_bytes;
            let operands = [input.unwrap_or(output), output];
            // SAFETY: a pass reads the scratch only after another has filled it.
            match unsafe { self.call.scratch::<u8>(bytes as usize, "ntt scratch", &operands) } {
                // Without scratch it takes one more pass.
                Err(error) if error.kind() == ErrorKind::OutOfMemory => {
                    request.allow_scratch = false;
                    full = self.group(request, self.columns, alignment, twiddles)?;
                }
                buffer => scratch = Some(buffer?),
            }
        }
        let rest = self.columns % full.columns;
        let tail =
            (rest > 0).then(|| self.group(request, rest, alignment, twiddles)).transpose()?;

        let scratch = scratch.as_mut().map(|scratch| SliceMut::from(scratch).region());
        let tables = twiddles.blocks().iter().map(|table| table.region(Access::Read));
        let written = scratch.into_iter().chain([output]);
        let operands: Vec<_> = written.chain(input).chain(tables).collect();
        self.call.queue(&operands, &|launcher| {
            launcher.keep_in_l2(self.call.cuda.context().tables.window())?;
            let mut offset = 0;
            for group in
                std::iter::repeat_n(&full, (self.columns / full.columns) as usize).chain(&tail)
            {
                let address = |storage| match storage {
                    Storage::Input => input_address + offset,
                    Storage::Output => output.address() + (offset << request.log_blowup),
                    Storage::Scratch => scratch.map_or(0, |scratch| scratch.address()),
                };
                for step in &group.steps {
                    // SAFETY: the group lies within the operands, whose sizes core has checked. No
                    // group is larger than the scratch.
                    unsafe { step.launch(launcher, address(step.source), address(step.target)) }?;
                }
                offset += group.columns * input_bytes;
            }
            Ok(())
        })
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
        // A line has at least two points, unless the columns have only one.
        let lines =
            u64::from(request.width) << (request.log_rows + request.log_blowup).saturating_sub(1);
        let mut columns = columns.min((1 << 30) / lines).max(1);
        let mut steps = self.planner.plan(&Request { columns: columns as u32, ..request })?;
        let by_scratch = (self.call.cuda.limits.group_bytes as u64 / self.input_bytes()).max(1);
        if columns > by_scratch && steps.iter().any(|step| step.target == Storage::Scratch) {
            columns = columns.div_ceil(columns.div_ceil(by_scratch));
            steps = self.planner.plan(&Request { columns: columns as u32, ..request })?;
        }
        let bind = |Step { source, target, work }| {
            let (invocation, grid) = match work {
                Work::Pass(step) => (self.bind_pass(&step, twiddles)?, step.grid),
                Work::BitReverse { log_rows } => {
                    let row_bytes = self.input_bytes() >> request.log_rows;
                    let (name, grid, reversal) =
                        bit_reverse::plan(log_rows, row_bytes, columns, alignment);
                    (Invocation::BitReverse(self.load(name)?, reversal), grid)
                }
            };
            Ok(BoundStep { invocation, grid, source, target })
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
        let mut powers = |factor: Option<Factor>, inverse| {
            factor.map_or(Ok(Powers::default()), |factor| twiddles.powers(factor, inverse))
        };
        // The shift of an LDE belongs to its forward half.
        let after = powers(step.after, step.coset_stride.is_none())?;
        let before = powers(step.before, step.inverse)?;
        let pass = Pass { before, after, roots: twiddles.roots(step.inverse)?, ..step.pass };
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
}

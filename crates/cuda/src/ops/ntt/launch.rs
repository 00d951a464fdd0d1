//! Turns a plan into launches, for one group of columns after another.

use std::sync::Arc;

use provium_core::hal::{Access, Region};
use provium_core::{ErrorKind, Result, SliceMut};
use provium_kernels::bit_reverse::BitReverse;
use provium_kernels::ntt::{Extension, Pass, Powers};

use super::plan::{Factor, Operand, PassStep, Planner, Request, Step, Work};
use super::recent::Key;
use super::twiddles::Twiddles;
use crate::kernels::{Grid, Kernel, KernelName};
use crate::ops::bit_reverse;
use crate::ops::call::Call;
use crate::ops::launcher::Launcher;

#[derive(Clone, Copy)]
#[allow(clippy::large_enum_variant)]
enum Argument {
    Pass(Pass),
    Extension(Extension),
    BitReverse(BitReverse),
}

/// A step with its kernel and tables, lacking only the addresses of a group.
struct Launch {
    /// `None` on a dry run.
    kernel: Option<Kernel>,
    grid: Grid,
    argument: Argument,
    source: Operand,
    target: Operand,
}

impl Launch {
    /// # Safety
    ///
    /// The addresses must be those of matrices of the plan's shape, among the operands.
    unsafe fn start(&self, launcher: &mut Launcher<'_>, source: u64, target: u64) -> Result<()> {
        let Some(kernel) = self.kernel else { return Ok(()) };
        let placed = |mut pass: Pass| {
            (pass.source.address, pass.target.address) = (source, target);
            pass
        };
        // SAFETY: the planner made the argument for this kernel and grid, within that shape.
        unsafe {
            match self.argument {
                Argument::Pass(pass) => launcher.launch_loaded(kernel, self.grid, &placed(pass)),
                Argument::Extension(job) => launcher.launch_loaded(
                    kernel,
                    self.grid,
                    &Extension { inverse: placed(job.inverse), ..job },
                ),
                Argument::BitReverse(job) => {
                    launcher.launch_loaded(kernel, self.grid, &BitReverse { source, target, ..job })
                }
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
pub(super) struct Group {
    columns: u64,
    launches: Vec<Launch>,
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
        let (input_bytes, input_address) = (self.input_bytes(), input.unwrap_or(output).address());
        let alignment = input_address | output.address();
        let mut request = self.request;
        let mut full = self.group(request, self.columns, alignment, twiddles)?;
        let mut scratch = None;
        if full.launches.iter().any(|launch| launch.target == Operand::Scratch) {
            let (bytes, operands) = (full.columns * input_bytes, [input.unwrap_or(output), output]);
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
                let address = |operand| match operand {
                    Operand::Input => input_address + offset,
                    Operand::Output => output.address() + (offset << request.log_blowup),
                    Operand::Scratch => scratch.map_or(0, |scratch| scratch.address()),
                };
                for launch in &group.launches {
                    let (source, target) = (address(launch.source), address(launch.target));
                    // SAFETY: the group lies within the operands, whose sizes core has checked. No
                    // group is larger than the scratch.
                    unsafe { launch.start(launcher, source, target) }?;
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
        let key = Key {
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

    fn plan_group(&self, key: &Key, twiddles: &mut dyn Twiddles) -> Result<Group> {
        let &Key { request, columns, alignment, .. } = key;
        // A line has at least two points, unless the columns have only one.
        let lines =
            u64::from(request.width) << (request.log_rows + request.log_blowup).saturating_sub(1);
        let mut columns = columns.min((1 << 30) / lines).max(1);
        let mut steps = self.planner.plan(&Request { columns: columns as u32, ..request })?;
        let by_scratch = (self.call.cuda.limits.group_bytes as u64 / self.input_bytes()).max(1);
        if columns > by_scratch && steps.iter().any(|step| step.target == Operand::Scratch) {
            columns = columns.div_ceil(columns.div_ceil(by_scratch));
            steps = self.planner.plan(&Request { columns: columns as u32, ..request })?;
        }
        let launch = |Step { source, target, work }| {
            let (name, grid, argument) = match work {
                Work::Pass(step) => self.bind(&step, twiddles)?,
                Work::BitReverse { log_rows } => {
                    let row_bytes = self.input_bytes() >> request.log_rows;
                    let (name, grid, job) =
                        bit_reverse::plan(log_rows, row_bytes, columns, alignment);
                    (name, grid, Argument::BitReverse(job))
                }
            };
            let gpu = self.call.cuda.context().gpu.as_ref();
            let kernel = gpu.map(|gpu| gpu.kernels.get(name)).transpose()?;
            Ok(Launch { kernel, grid, argument, source, target })
        };
        Ok(Group { columns, launches: steps.into_iter().map(launch).collect::<Result<_>>()? })
    }

    /// Gives a pass its kernel and tables.
    fn bind(
        &self,
        step: &PassStep,
        twiddles: &mut dyn Twiddles,
    ) -> Result<(KernelName, Grid, Argument)> {
        let tuning = &self.planner.machine.tuning;
        let log_points = step.pass.log_points;
        let name = |twiddles: &dyn Twiddles, numbered, any| {
            if tuning.wide && log_points >= tuning.log_radix {
                twiddles.kernels().kernel(any)
            } else {
                twiddles.kernels().numbered(numbered, log_points)
            }
        };
        let mut powers = |factor: Option<Factor>, inverse| {
            factor.map_or(Ok(Powers::default()), |factor| twiddles.powers(factor, inverse))
        };
        // An extension's shift belongs to its forward half.
        let after = powers(step.after, step.coset_stride.is_none())?;
        let before = powers(step.before, step.inverse)?;
        let pass = Pass { before, after, roots: twiddles.roots(step.inverse)?, ..step.pass };
        let Some(coset_stride) = step.coset_stride else {
            return Ok((name(twiddles, "pass", "pass_any"), step.grid, Argument::Pass(pass)));
        };
        let log_blowup = self.request.log_blowup;
        let cosets = twiddles
            .powers(Factor::Twiddles { bits: log_blowup + log_points, scaled: false }, false)?;
        let roots = twiddles.roots(false)?;
        let extension =
            Extension { inverse: pass, roots, cosets, coset_stride, log_blowup, unused: 0 };
        Ok((name(twiddles, "extend", "extend_any"), step.grid, Argument::Extension(extension)))
    }
}

//! Turns a plan into launches, for one group of columns after another.

use provium_core::hal::{Access, Region};
use provium_core::{ErrorKind, Result};
use provium_kernels::ntt::{Extension, Pass, Powers};
use provium_kernels::permute::BitReverse;

use super::plan::{Factor, Operand, PassStep, Planner, Request, Step, Work};
use super::twiddles::Twiddles;
use crate::CudaStream;
use crate::driver::{Bound, RawStream};
use crate::kernels::{Grid, Kernel, KernelName};
use crate::ops::bit_reverse;

/// The number of streams over which groups of columns are spread, so that one group's last blocks
/// share the card with another's first.
const LANES: u64 = 2;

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
    /// The addresses must be those of matrices of the plan's shape, which the stream may use.
    unsafe fn start(
        &self,
        bound: &Bound<'_>,
        stream: &RawStream,
        source: u64,
        target: u64,
    ) -> Result<()> {
        let Some(kernel) = self.kernel else { return Ok(()) };
        let placed = |mut pass: Pass| {
            (pass.source.address, pass.target.address) = (source, target);
            pass
        };
        // SAFETY: the planner made the argument for this kernel and grid, within that shape.
        unsafe {
            match self.argument {
                Argument::Pass(pass) => kernel.launch(bound, stream, self.grid, &placed(pass)),
                Argument::Extension(job) => kernel.launch(
                    bound,
                    stream,
                    self.grid,
                    &Extension { inverse: placed(job.inverse), ..job },
                ),
                Argument::BitReverse(job) => {
                    kernel.launch(bound, stream, self.grid, &BitReverse { source, target, ..job })
                }
            }
        }
    }
}

/// A transform of `columns` matrices, each as `request` describes it.
pub(super) struct Schedule<'a> {
    pub stream: &'a CudaStream,
    pub planner: Planner,
    pub group_bytes: u64,
    pub request: Request,
    pub columns: u64,
}

/// How the columns are dealt out.
#[derive(Clone, Copy)]
struct Groups {
    columns: u64,
    lanes: u64,
    needs_scratch: bool,
}

impl Schedule<'_> {
    fn input_bytes(&self) -> u64 {
        let element_bytes = self.planner.machine.tuning.element_bytes as u64;
        (u64::from(self.request.width) * element_bytes) << self.request.log_rows
    }

    /// With several passes, a group is small enough that each pass finds the last one's output in
    /// L2. Otherwise it is as large as a launch allows, or one column if it needs scratch.
    fn groups(&self, request: Request) -> Result<Groups> {
        let steps = self.planner.plan(&Request { columns: 1, ..request })?;
        let needs_scratch = steps.iter().any(|step| step.target == Operand::Scratch);
        let footprint = self.input_bytes() << request.log_blowup;
        let is_cached = steps.len() > 1 && footprint <= 2 * self.group_bytes;
        let columns =
            if is_cached && footprint * self.columns > 3 * self.group_bytes || needs_scratch {
                self.group_bytes / footprint
            } else {
                // A column has no more lines than a pass leaves rows, and short ones have one.
                let lines = steps.iter().filter_map(|step| match &step.work {
                    Work::Pass(step) => Some(step.pass.lines),
                    Work::BitReverse { .. } => None,
                });
                (1 << 30) / u64::from(lines.max().unwrap_or(1))
            };
        let columns = columns.clamp(1, self.columns);
        let lanes = if is_cached {
            super::knob("LANES", LANES).min(self.columns.div_ceil(columns))
        } else {
            1
        };
        Ok(Groups { columns, lanes, needs_scratch })
    }

    /// Loads the kernels and makes the tables.
    pub fn prepare(&self, twiddles: &mut dyn Twiddles) -> Result<()> {
        let groups = self.groups(self.request)?;
        self.launches(self.request, groups.columns, 0, twiddles).map(drop)
    }

    /// Queues the transform. All that can run out of memory happens before the first launch.
    pub fn run(
        &self,
        twiddles: &mut dyn Twiddles,
        input: Option<Region<'_>>,
        output: Region<'_>,
    ) -> Result<()> {
        match self.run_as(self.request, twiddles, input, output) {
            // Without scratch it takes one more pass.
            Err(error)
                if error.kind() == ErrorKind::OutOfMemory && error.bytes_needed().is_some() =>
            {
                self.run_as(
                    Request { allow_scratch: false, ..self.request },
                    twiddles,
                    input,
                    output,
                )
            }
            outcome => outcome,
        }
    }

    fn run_as(
        &self,
        request: Request,
        twiddles: &mut dyn Twiddles,
        input: Option<Region<'_>>,
        output: Region<'_>,
    ) -> Result<()> {
        let context = self.stream.context();
        let groups = self.groups(request)?;
        let (input_bytes, input_address) = (self.input_bytes(), input.unwrap_or(output).address());
        let lane_bytes = if groups.needs_scratch { groups.columns * input_bytes } else { 0 };
        let scratch = context.memory.bytes((groups.lanes * lane_bytes) as usize, "ntt scratch")?;
        let alignment = input_address | output.address();
        let full = self.launches(request, groups.columns, alignment, twiddles)?;
        let tail = match self.columns % groups.columns {
            0 => Vec::new(),
            columns => self.launches(request, columns, alignment, twiddles)?,
        };
        let Some((card, queue)) = self.stream.live() else { return Ok(()) };

        let mut operands = vec![output, scratch.region(Access::Write)];
        operands.extend(input);
        operands.extend(twiddles.blocks().iter().map(|table| table.region(Access::Read)));
        let persistence = card.persistence.as_ref().zip(context.tables.window());
        let launch_all = |bound: &Bound<'_>, streams: &[&RawStream]| {
            if let Some((persistence, window)) = persistence {
                streams.iter().try_for_each(|stream| persistence.cover(bound, stream, window))?;
            }
            for group in 0..self.columns.div_ceil(groups.columns) {
                let (first, lane) = (group * groups.columns, group % groups.lanes);
                let address = |operand| match operand {
                    Operand::Input => input_address + first * input_bytes,
                    Operand::Output => {
                        output.address() + ((first * input_bytes) << request.log_blowup)
                    }
                    Operand::Scratch => scratch.address() + lane * lane_bytes,
                };
                for launch in if first + groups.columns <= self.columns { &full } else { &tail } {
                    let (source, target) = (address(launch.source), address(launch.target));
                    // SAFETY: the group lies within the operands, whose sizes core has checked and
                    // whose other uses `submit` has waited for. Each lane has its own scratch.
                    unsafe { launch.start(bound, streams[lane as usize], source, target) }?;
                }
            }
            Ok(())
        };
        let submitted = queue.submit(request.operation.name(), &operands, |bound| {
            queue.spread(bound, groups.lanes as usize, |streams| launch_all(bound, streams))
        });
        submitted.map(drop)
    }

    fn launches(
        &self,
        request: Request,
        columns: u64,
        alignment: u64,
        twiddles: &mut dyn Twiddles,
    ) -> Result<Vec<Launch>> {
        let steps = self.planner.plan(&Request { columns: columns as u32, ..request })?;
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
            let kernel = self.stream.live().map(|(card, _)| card.kernels.get(name)).transpose()?;
            Ok(Launch { kernel, grid, argument, source, target })
        };
        steps.into_iter().map(launch).collect()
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
                twiddles.kernel(any, None)
            } else {
                twiddles.kernel(numbered, Some(log_points))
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

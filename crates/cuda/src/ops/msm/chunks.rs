//! Cuts an MSM into chunks that fit, and queues them. Operands are bytes here, so that one copy of
//! this code serves every group.

use std::ops::Range;

use provium_core::__private::{Multiples, SharedSort, fit_chunk};
use provium_core::{Backend, Buffer, ErrorKind, Result, Slice, SliceMut, Stream, StreamRole};
use provium_kernels::msm::{Sum, Table};

use super::launch;
use super::plan::{Group, MAX_CHUNK, Plan};
use crate::ops::call::{Call, is_on_host};

const SCALAR_BYTES: usize = 32;

/// The operands of an MSM of at least one term.
#[derive(Clone, Copy)]
pub(super) struct Terms<'a> {
    pub group: Group,
    pub scalars: Slice<'a, u8>,
    pub points: Slice<'a, u8>,
    /// The copies of the points, each as long, if they are prepared.
    pub table: Slice<'a, u8>,
    pub multiples: Multiples,
    pub infinity_flags: Option<Slice<'a, u8>>,
}

/// The scalars or the points, and if they are on the host, the two buffers that their chunks take turns in.
struct ChunkedInput<'a> {
    whole: Slice<'a, u8>,
    term_bytes: usize,
    staging: Vec<Buffer<u8>>,
}

impl<'a> ChunkedInput<'a> {
    fn new(
        call: Call<'_>,
        whole: Slice<'a, u8>,
        term_bytes: usize,
        series: &[Series],
    ) -> Result<Self> {
        let stage = |turn| {
            let has_turn = |series: &&Series| series.numbers.clone().take(2).any(|n| n % 2 == turn);
            let longest = series.iter().filter(has_turn).map(Series::chunk_len).max();
            // SAFETY: it is read only where a copy wrote.
            unsafe {
                call.scratch(longest.unwrap_or(0) * term_bytes, "msm operands", &[whole.region()])
            }
        };
        let turns = if is_on_host(whole.region()) { 2 } else { 0 };
        Ok(Self { whole, term_bytes, staging: (0..turns).map(stage).collect::<Result<_>>()? })
    }

    /// The part of chunk `number` on the device.
    fn part(
        &mut self,
        call: Call<'_>,
        number: usize,
        terms: &Range<usize>,
    ) -> Result<Slice<'_, u8>> {
        let part = self.whole.slice(terms.start * self.term_bytes..terms.end * self.term_bytes)?;
        let Some(staging) = self.staging.get_mut(number % 2) else { return Ok(part) };
        call.cuda.stream_for(StreamRole::Upload).copy(part, staging.slice_mut(..part.len())?)?;
        staging.slice(..part.len())
    }
}

/// Consecutive chunks of one length. Under a tight cap on memory they can be millions.
struct Series {
    /// Their places among all the chunks.
    numbers: Range<usize>,
    first_term: usize,
    plan: Plan,
}

impl Series {
    fn chunk_len(&self) -> usize {
        self.plan.sum.len as usize
    }

    /// The number, the terms and the plan of each.
    fn chunks(&self) -> impl Iterator<Item = (usize, Range<usize>, &Plan)> {
        let starts = (self.first_term..).step_by(self.chunk_len());
        let chunk = |(number, start)| (number, start..start + self.chunk_len(), &self.plan);
        self.numbers.clone().zip(starts).map(chunk)
    }
}

/// The chunks of an MSM, and all the memory that they need.
struct Workspace<'a> {
    series: Vec<Series>,
    /// The result: a sum for each power of two.
    bits: Buffer<u8>,
    /// The area for digits, unless an earlier MSM has sorted them.
    digits: Option<Buffer<u8>>,
    sums: Buffer<u8>,
    scalars: ChunkedInput<'a>,
    points: ChunkedInput<'a>,
}

/// The digits of a whole MSM, which others of the same scalars can use.
struct SortedDigits {
    shape: Shape,
    area: Buffer<u8>,
}

/// All that sorted digits depend on, beside the scalars and the terms that are skipped.
#[derive(PartialEq)]
struct Shape {
    multiples: Multiples,
    copy_stride: usize,
    width: u32,
    is_padded: bool,
}

impl<'a> Terms<'a> {
    fn copy_stride(&self) -> usize {
        self.table.len() / self.group.affine_bytes / self.multiples.copies() as usize
    }

    /// The shape of the digits, if they are in one chunk and could be shared.
    fn shape(&self, series: &[Series]) -> Option<Shape> {
        let [Series { numbers, plan, .. }] = series else { return None };
        let shape = Shape {
            multiples: self.multiples,
            copy_stride: self.copy_stride(),
            width: plan.sum.width,
            is_padded: plan.sum.padding > 0,
        };
        (numbers.len() == 1 && self.infinity_flags.is_some()).then_some(shape)
    }

    /// Chunks of up to `max_len` terms. An upload is three times as fast as the sum, so host operands
    /// start with a sixteenth and a quarter, behind which the rest arrives.
    fn cut(&self, call: Call<'_>, max_len: usize, is_padded: Option<bool>) -> Vec<Series> {
        let len = self.scalars.len() / SCALAR_BYTES;
        let is_uploaded = is_on_host(self.scalars.region()) || is_on_host(self.points.region());
        let leading = [len / 16, len / 4]
            .into_iter()
            .filter(|&end| is_uploaded && end >= call.cuda.limits.leading_terms);
        let mut series = Vec::new();
        let mut first_term = 0;
        let mut number = 0;
        for end in leading.chain([len]) {
            while first_term < end {
                let len = max_len.min(end - first_term);
                let count = (end - first_term) / len;
                let plan =
                    Plan::new(self.group, len, self.multiples, call.cuda.busy_blocks(1), is_padded);
                series.push(Series { numbers: number..number + count, first_term, plan });
                first_term += count * len;
                number += count;
            }
        }
        series
    }

    /// Drops `sorted` unless it serves.
    fn allocate(
        &self,
        call: Call<'_>,
        max_len: usize,
        sorted: &mut Option<Box<SortedDigits>>,
    ) -> Result<Workspace<'a>> {
        let series = self.cut(call, max_len, sorted.as_ref().map(|sorted| sorted.shape.is_padded));
        sorted.take_if(|sorted| self.shape(&series).as_ref() != Some(&sorted.shape));
        let most = |size: fn(&Plan) -> usize| {
            series.iter().map(|series| size(&series.plan)).fold(0, usize::max)
        };
        let inputs = [self.scalars.region(), self.points.region()];
        // SAFETY: the kernels read only what `queue` zeroes, or what an earlier one wrote.
        let allocate = |bytes, label| unsafe { call.scratch::<u8>(bytes, label, &inputs) };
        Ok(Workspace {
            bits: allocate(most(Plan::bits) * self.group.sum_bytes(), "msm sums")?,
            digits: (sorted.is_none())
                .then(|| allocate(most(|plan| plan.digits.bytes), "msm scratch"))
                .transpose()?,
            sums: allocate(most(|plan| plan.sums.bytes), "msm scratch")?,
            scalars: ChunkedInput::new(call, self.scalars, SCALAR_BYTES, &series)?,
            points: ChunkedInput::new(call, self.points, self.group.affine_bytes, &series)?,
            series,
        })
    }

    /// Queues the MSM. Its value is the sum of 2^i times point i of the result, in four coordinates.
    pub fn queue(&self, call: Call<'_>, mut shared: Option<SharedSort<'_>>) -> Result<Buffer<u8>> {
        let kept = shared.as_mut().and_then(|shared| shared.digits.take());
        let mut sorted = kept.and_then(|digits| digits.downcast().ok());
        let max_len = (self.scalars.len() / SCALAR_BYTES).min(MAX_CHUNK);
        // Affine additions take several times the memory, and gain less than whole chunks do.
        let frugal = Self { group: self.group.without_halving(), ..*self };
        let mut workspace = match self.allocate(call, max_len, &mut sorted) {
            Err(error) if error.kind() == ErrorKind::OutOfMemory => {
                fit_chunk(max_len, |len| frugal.allocate(call, len, &mut sorted))
            }
            outcome => outcome,
        }?;
        let shared = shared.zip(self.shape(&workspace.series));
        if !call.is_dry_run() {
            let skipped = shared.as_ref().map(|(shared, _)| shared.skipped).or(self.infinity_flags);
            let earlier = sorted.as_ref().map(|sorted| Slice::from(&sorted.area));
            self.queue_chunks(call, &mut workspace, skipped, earlier)?;
        }
        if let Some((shared, shape)) = shared {
            let made = workspace.digits.map(|area| Box::new(SortedDigits { shape, area }));
            *shared.digits = made.or(sorted).map(|sorted| sorted as _);
        }
        Ok(workspace.bits)
    }

    /// `skipped` has a byte for each term, unless the bases are not prepared. `sorted` stands in for
    /// the workspace's area for digits.
    fn queue_chunks(
        &self,
        call: Call<'_>,
        Workspace { series, bits, digits, sums, scalars, points }: &mut Workspace<'_>,
        skipped: Option<Slice<'_, u8>>,
        sorted: Option<Slice<'_, u8>>,
    ) -> Result<()> {
        let stream = call.stream;
        let group = self.group;
        stream.clear(&mut *bits)?;
        for (number, terms, plan) in series.iter().flat_map(Series::chunks) {
            stream.clear(sums.slice_mut(..plan.sums.zeroed_bytes)?)?;
            let digits = match (digits.as_mut(), sorted) {
                (Some(area), _) => {
                    stream.clear(area.slice_mut(..plan.digits.zeroed_bytes)?)?;
                    SliceMut::from(area).region()
                }
                (None, sorted) => sorted.expect("a workspace lacks only what is shared").region(),
            };
            let scalars = scalars.part(call, number, &terms)?.region();
            let points = points.part(call, number, &terms)?.region();
            let sums = SliceMut::from(&mut *sums).region();
            let bits = SliceMut::from(&mut *bits).region();
            let mut sum = Sum {
                scalars: scalars.address(),
                table: points.address(),
                bits: bits.address(),
                copy_stride: self.copy_stride() as u32,
                ..plan.at(digits.address(), sums.address())
            };
            let mut operands = vec![scalars, points, digits, sums, bits];
            if let Some(flags) = skipped {
                operands.extend([flags.region(), self.table.region()]);
                sum.infinity_flags = flags.region().address() + terms.start as u64;
            }
            call.queue(&operands, &|launcher| {
                let points = sum.table;
                let infinity_flags = sum.infinity_flags;
                let len = sum.len;
                let sm_count = call.cuda.busy_blocks(1);
                let table = Table { points, infinity_flags, len, copies: 1, shift: 0 };
                // SAFETY: the operands are on the device and have the plan's sizes, with each copy of
                // the points within the table. Digits are shared only if their shape is the same.
                unsafe {
                    if skipped.is_none() {
                        launch::prepare(launcher, group, &table)?;
                    }
                    if sorted.is_none() {
                        launch::sort_digits(launcher, group, &sum, sm_count)?;
                    }
                    let mut sum = sum;
                    for &halved in plan.halved.iter().flatten() {
                        sum = launch::halve(
                            launcher,
                            group,
                            sum,
                            (sums.address(), halved),
                            sm_count,
                        )?;
                    }
                    launch::sum(launcher, group, sum)
                }
            })?;
            // The upload of the chunk after the next waits for this one.
            call.mark()?;
        }
        Ok(())
    }
}

//! Cuts an MSM into chunks that fit, and queues them. Operands are bytes here, so that one copy of
//! this code serves every group.

use std::ops::Range;

use provium_core::__private::{Multiples, fit_chunk};
use provium_core::{Backend, Buffer, Result, Slice, SliceMut, Stream, StreamRole};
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
    scratch: Buffer<u8>,
    scalars: ChunkedInput<'a>,
    points: ChunkedInput<'a>,
}

impl<'a> Terms<'a> {
    /// Chunks of up to `max_len` terms. An upload is three times as fast as the sum, so host operands
    /// start with a sixteenth and a quarter, behind which the rest arrives.
    fn cut(&self, call: Call<'_>, max_len: usize) -> Vec<Series> {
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
                let plan = Plan::new(self.group, len, self.multiples, call.cuda.busy_blocks(1));
                series.push(Series { numbers: number..number + count, first_term, plan });
                first_term += count * len;
                number += count;
            }
        }
        series
    }

    fn allocate(&self, call: Call<'_>, max_len: usize) -> Result<Workspace<'a>> {
        let series = self.cut(call, max_len);
        let most = |size: fn(&Plan) -> usize| {
            series.iter().map(|series| size(&series.plan)).fold(0, usize::max)
        };
        let inputs = [self.scalars.region(), self.points.region()];
        // SAFETY: the kernels read only what `queue` zeroes, or what an earlier one wrote.
        let allocate = |bytes, label| unsafe { call.scratch::<u8>(bytes, label, &inputs) };
        Ok(Workspace {
            bits: allocate(most(Plan::bits) * self.group.sum_bytes(), "msm sums")?,
            scratch: allocate(most(|plan| plan.scratch_bytes), "msm scratch")?,
            scalars: ChunkedInput::new(call, self.scalars, SCALAR_BYTES, &series)?,
            points: ChunkedInput::new(call, self.points, self.group.affine_bytes, &series)?,
            series,
        })
    }

    /// Queues the MSM. Its value is the sum of 2^i times point i of the result, in four coordinates.
    pub fn queue(&self, call: Call<'_>) -> Result<Buffer<u8>> {
        let stream = call.stream;
        let group = self.group;
        let max_len = (self.scalars.len() / SCALAR_BYTES).min(MAX_CHUNK);
        let Workspace { series, mut bits, mut scratch, mut scalars, mut points } =
            fit_chunk(max_len, |max_len| self.allocate(call, max_len))?;
        if call.is_dry_run() {
            return Ok(bits);
        }
        stream.clear(&mut bits)?;
        let copy_stride = self.table.len() / group.affine_bytes / self.multiples.copies() as usize;

        for (number, terms, plan) in series.iter().flat_map(Series::chunks) {
            stream.clear(scratch.slice_mut(..plan.zeroed_bytes)?)?;
            let scalars = scalars.part(call, number, &terms)?.region();
            let points = points.part(call, number, &terms)?.region();
            let scratch = SliceMut::from(&mut scratch).region();
            let bits = SliceMut::from(&mut bits).region();
            let mut sum = Sum {
                scalars: scalars.address(),
                table: points.address(),
                bits: bits.address(),
                copy_stride: copy_stride as u32,
                ..plan.at(scratch.address())
            };
            let mut operands = vec![scalars, points, scratch, bits];
            if let Some(flags) = self.infinity_flags {
                operands.extend([flags.region(), self.table.region()]);
                sum.infinity_flags = flags.region().address() + terms.start as u64;
            }
            call.queue(&operands, &|launcher| {
                let points = sum.table;
                let infinity_flags = sum.infinity_flags;
                let len = sum.len;
                let table = Table { points, infinity_flags, len, copies: 1, shift: 0 };
                // SAFETY: the operands are on the device and have the plan's sizes, with each copy of
                // the points within the table.
                unsafe {
                    if self.infinity_flags.is_none() {
                        launch::prepare(launcher, group, &table)?;
                    }
                    launch::sum(launcher, group, sum, call.cuda.busy_blocks(1))
                }
            })?;
            // The upload of the chunk after the next waits for this one.
            call.mark()?;
        }
        Ok(bits)
    }
}

//! Cuts an MSM into chunks that fit, and queues them. Operands are bytes here, so that one copy of
//! this code serves every group.

use std::ops::Range;

use provium_core::__private::reservation::Turn;
use provium_core::__private::{Multiples, SharedSort};
use provium_core::{Backend, Buffer, Error, Result, Slice, SliceMut, Stream, StreamRole};
use provium_kernels::msm::{Sum, Table};

use super::launch;
use super::plan::{Group, MAX_CHUNK, Plan};
use crate::ops::call::{Call, is_on_host};

const SCALAR_BYTES: usize = 32;

/// A chunk is not halved below this many terms.
const SHORT_CHUNK: usize = 256;

/// An MSM that lacks memory looks for more after so many chunks, but no more than `MAX_LOOKS` times.
const CHUNKS_PER_LOOK: usize = 8;
const MAX_LOOKS: usize = 64;

/// The most powers of two that any plan has a sum for.
const MAX_BITS: usize = 280;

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
    /// The sizes of the buffers.
    fn staging_bytes(whole: Slice<'_, u8>, term_bytes: usize, series: &[Series]) -> Vec<usize> {
        let of_turn = |turn| {
            let has_turn = |series: &&Series| series.numbers.clone().take(2).any(|n| n % 2 == turn);
            series.iter().filter(has_turn).map(Series::chunk_len).max().unwrap_or(0) * term_bytes
        };
        (0..if is_on_host(whole.region()) { 2 } else { 0 }).map(of_turn).collect()
    }

    fn new(
        call: Call<'_>,
        whole: Slice<'a, u8>,
        term_bytes: usize,
        series: &[Series],
    ) -> Result<Self> {
        // SAFETY: it is read only where a copy wrote.
        let stage = |bytes| unsafe { call.scratch(bytes, "msm operands", &[whole.region()]) };
        let staging = Self::staging_bytes(whole, term_bytes, series).into_iter().map(stage);
        Ok(Self { whole, term_bytes, staging: staging.collect::<Result<_>>()? })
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

/// The memory that some chunks need.
struct Workspace<'a> {
    /// The result, unless earlier chunks have made it: a sum for each power of two.
    bits: Option<Buffer<u8>>,
    /// The area for digits, unless an earlier MSM has sorted them.
    digits: Option<Buffer<u8>>,
    sums: Buffer<u8>,
    scalars: ChunkedInput<'a>,
    points: ChunkedInput<'a>,
}

/// The first terms that are left of an MSM, with their chunks and memory.
struct Portion<'a> {
    terms: Terms<'a>,
    series: Vec<Series>,
    workspace: Workspace<'a>,
    /// Its place among the device's jobs, unless the MSM is part of one.
    _turn: Option<Turn>,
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
    fn len(&self) -> usize {
        self.scalars.len() / SCALAR_BYTES
    }

    fn slice(&self, terms: Range<usize>) -> Result<Self> {
        let part = |all: Slice<'a, u8>, each| all.slice(terms.start * each..terms.end * each);
        Ok(Self {
            scalars: part(self.scalars, SCALAR_BYTES)?,
            points: part(self.points, self.group.affine_bytes)?,
            infinity_flags: self.infinity_flags.map(|flags| part(flags, 1)).transpose()?,
            ..*self
        })
    }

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
        let len = self.len();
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

    /// The fastest portion of the terms from `done` on that fits. It waits for the device's other jobs
    /// rather than take shorter chunks. `sorted` is dropped unless it serves.
    fn fit(
        &self,
        call: Call<'_>,
        done: usize,
        sorted: &mut Option<Box<SortedDigits>>,
    ) -> Result<Portion<'a>> {
        let longest = (self.len() - done).min(MAX_CHUNK);
        let halves = |&len: &usize| (len > SHORT_CHUNK).then(|| len.div_ceil(2));
        // Affine additions take several times the memory, and gain less than whole chunks do.
        let frugal = std::iter::successors(Some(longest), halves)
            .map(|len| (self.group.without_halving(), len));
        let mut choices = [(self.group, longest)].into_iter().chain(frugal).peekable();
        let budget = call.cuda.scope.scratch_bytes();
        let mut room = budget.unwrap_or(usize::MAX);
        let mut need = 0;
        while let Some((group, max_len)) = choices.next() {
            let most = (CHUNKS_PER_LOOK * max_len).max(self.len() / MAX_LOOKS);
            let end = if max_len < longest { self.len().min(done + most) } else { self.len() };
            let terms = Self { group, ..self.slice(done..end)? };
            let series = terms.cut(call, max_len, sorted.as_ref().map(|it| it.shape.is_padded));
            let is_whole = terms.len() == self.len();
            sorted.take_if(|it| !is_whole || terms.shape(&series).as_ref() != Some(&it.shape));
            let most = |size: fn(&Plan) -> usize| {
                series.iter().map(|series| size(&series.plan)).fold(0, usize::max)
            };
            let bits = if is_whole { most(Plan::bits) } else { MAX_BITS } * group.sum_bytes();
            let digits = sorted.is_none().then(|| most(|plan| plan.digits.bytes));
            let sizes = ((done == 0).then_some(bits), digits, most(|plan| plan.sums.bytes));
            let inputs = [(terms.scalars, SCALAR_BYTES), (terms.points, group.affine_bytes)];
            let staging = inputs.map(|(all, each)| ChunkedInput::staging_bytes(all, each, &series));
            need = staging.iter().flatten().chain(&sizes.0).chain(&digits).sum::<usize>() + sizes.2;
            if need > room && choices.peek().is_some() {
                continue;
            }
            let allocate = &mut || terms.allocate(call, &series, sizes);
            let admitted = match budget {
                Some(_) => Some((allocate()?, None)),
                None => call.cuda.admit(need, allocate)?.map(|(all, turn)| (all, Some(turn))),
            };
            if let Some((workspace, _turn)) = admitted {
                return Ok(Portion { terms, series, workspace, _turn });
            }
            room = call.cuda.room();
        }
        Err(Error::out_of_memory("allocating \"msm scratch\" for the shortest chunks", need, room))
    }

    /// Takes the bytes of the result and of the two areas.
    fn allocate(
        &self,
        call: Call<'_>,
        series: &[Series],
        (bits, digits, sums): (Option<usize>, Option<usize>, usize),
    ) -> Result<Workspace<'a>> {
        let inputs = [self.scalars.region(), self.points.region()];
        // SAFETY: the kernels read only what `queue` zeroes, or what an earlier one wrote.
        let allocate = |bytes, label| unsafe { call.scratch::<u8>(bytes, label, &inputs) };
        Ok(Workspace {
            bits: bits.map(|bytes| allocate(bytes, "msm sums")).transpose()?,
            digits: digits.map(|bytes| allocate(bytes, "msm scratch")).transpose()?,
            sums: allocate(sums, "msm scratch")?,
            scalars: ChunkedInput::new(call, self.scalars, SCALAR_BYTES, series)?,
            points: ChunkedInput::new(call, self.points, self.group.affine_bytes, series)?,
        })
    }

    /// Queues the MSM. Its value is the sum of 2^i times point i of the result, in four coordinates.
    pub fn queue(&self, call: Call<'_>, mut shared: Option<SharedSort<'_>>) -> Result<Buffer<u8>> {
        let kept = shared.as_mut().and_then(|shared| shared.digits.take());
        let mut sorted = kept.and_then(|digits| digits.downcast().ok());
        let mut portion = self.fit(call, 0, &mut sorted)?;
        let mut bits = portion.workspace.bits.take().expect("the first portion has the result");

        let mut done = portion.terms.len();
        let shared = shared.zip(self.shape(&portion.series)).filter(|_| done == self.len());
        let skipped = shared.as_ref().map(|(shared, _)| shared.skipped);
        let earlier = sorted.as_ref().map(|sorted| Slice::from(&sorted.area));
        portion.queue(call, (&mut bits, true), skipped, earlier)?;
        if let Some((shared, shape)) = shared {
            let made = portion.workspace.digits.take();
            let made = made.map(|area| Box::new(SortedDigits { shape, area }));
            *shared.digits = made.or(sorted).map(|sorted| sorted as _);
        }
        drop(portion);
        while done < self.len() {
            let mut portion = self.fit(call, done, &mut None)?;
            portion.queue(call, (&mut bits, false), None, None)?;
            done += portion.terms.len();
        }
        Ok(bits)
    }
}

impl Portion<'_> {
    /// Adds its terms to `bits`, which the first portion zeroes. `skipped` stands in for the bases' own flags, and `sorted` for the area
    /// for digits.
    fn queue(
        &mut self,
        call: Call<'_>,
        (bits, is_first): (&mut Buffer<u8>, bool),
        skipped: Option<Slice<'_, u8>>,
        sorted: Option<Slice<'_, u8>>,
    ) -> Result<()> {
        if call.is_dry_run() {
            return Ok(());
        }
        let Self { terms: all, series, workspace, .. } = self;
        let Workspace { digits, sums, scalars, points, .. } = workspace;
        let (stream, group) = (call.stream, all.group);
        let skipped = skipped.or(all.infinity_flags);
        for (number, terms, plan) in series.iter().flat_map(Series::chunks) {
            let digits = match (digits.as_mut(), sorted) {
                (Some(area), _) => {
                    stream.clear(area.slice_mut(..plan.digits.zeroed_bytes)?)?;
                    SliceMut::from(area).region()
                }
                (None, sorted) => sorted.expect("a workspace lacks only what is shared").region(),
            };
            let scalars = scalars.part(call, number, &terms)?.region();
            let points = points.part(call, number, &terms)?.region();
            let areas = [Slice::from(&*sums), Slice::from(&*bits)].map(|it| it.region().address());
            let mut sum = Sum {
                scalars: scalars.address(),
                table: points.address(),
                bits: areas[1],
                copy_stride: all.copy_stride() as u32,
                ..plan.at(digits.address(), areas[0])
            };
            let mut operands = vec![scalars, points, digits];
            if let Some(flags) = skipped {
                operands.extend([flags.region(), all.table.region()]);
                sum.infinity_flags = flags.region().address() + terms.start as u64;
            }
            let sm_count = call.cuda.busy_blocks(1);
            call.queue(&operands, &|launcher| {
                let Sum { table: points, infinity_flags, len, .. } = sum;
                let table = Table { points, infinity_flags, len, copies: 1, shift: 0 };
                // SAFETY: the operands are on the device and have the plan's sizes. These kernels touch
                // neither the sums nor the bits.
                unsafe {
                    if skipped.is_none() {
                        launch::prepare(launcher, group, &table)?;
                    }
                    if sorted.is_none() {
                        launch::sort_digits(launcher, group, &sum, sm_count)?;
                    }
                }
                Ok(())
            })?;

            // The GPU sorts while these are queued.
            stream.clear(sums.slice_mut(..plan.sums.zeroed_bytes)?)?;
            if is_first && number == 0 {
                stream.clear(&mut *bits)?;
            }
            operands.extend(
                [SliceMut::from(&mut *sums), SliceMut::from(&mut *bits)].map(|it| it.region()),
            );
            call.queue(&operands, &|launcher| {
                let mut sum = sum;
                // SAFETY: as above, and each copy of the points lies within the table. Digits are shared only
                // if their shape is the same.
                unsafe {
                    for &halved in plan.halved.iter().flatten() {
                        sum = launch::halve(launcher, group, sum, (areas[0], halved), sm_count)?;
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

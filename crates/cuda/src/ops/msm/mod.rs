//! Multi-scalar multiplication on the GPU: Pippenger's method with signed digits. The GPU reduces
//! an MSM to a point for each power of two, at most 280, and the host combines those.

mod chunks;
mod launch;
mod plan;

use ark_ec::short_weierstrass::{Affine, Bucket, Projective};
use ark_ff::AdditiveGroup;
use provium_core::__private::{Multiples, WriteBases, fit_chunk};
use provium_core::hal::{MsmJob, Space};
use provium_core::{
    Backend, Bases, Buffer, Error, ErrorKind, MsmBackend, MsmCurve, MsmOptions, PendingMsm, Result,
    Slice, SliceMut, Stream,
};
use provium_kernels::curve;
use provium_kernels::msm::{MAX_POINTS, Table};

use super::call::{Call, Use};
use crate::kernels::Grid;
use crate::{Cuda, CudaStream};
use chunks::Terms;
use plan::{Group, MAX_CHUNK, Plan};

impl<C: MsmCurve> MsmBackend<C> for Cuda {
    fn run_msm(&self, stream: &CudaStream, mut job: MsmJob<'_, C>) -> Result<PendingMsm<C>> {
        let call = Call::new("msm", self, stream)?;
        let shared = job.take_shared_sort(call.owners())?;
        let (mut bases, scalars) = job.into_parts(call.owners())?;
        match bases.infinity_flags().map(|flags| [flags.region(), bases.table().region()]) {
            Some(parts) if parts.iter().all(|part| part.space() != Space::Host) => {
                check_table(call.name, bases.table().len())?;
            }
            _ => bases = bases.points().into(),
        }
        let terms = Terms {
            group: Group::of::<C>(self.limits, self.methods()),
            scalars: scalars.into_bytes(),
            points: bases.points().into_bytes(),
            table: bases.table().into_bytes(),
            multiples: bases.multiples(),
            infinity_flags: bases.infinity_flags(),
        };
        let bits = terms.queue(call, shared)?;
        let cuda = self.clone();
        Ok(PendingMsm::after(stream.record()?, move || {
            let mut sums = vec![[Affine::identity(); 2]; bits.len() / size_of::<[Affine<C>; 2]>()];
            // On the caller's stream the copy would queue behind later work.
            cuda.new_stream()?.copy(&bits, SliceMut::from(&mut sums).into_bytes())?;
            Ok(combine(&sums))
        }))
    }

    fn make_bases(
        &self,
        stream: &CudaStream,
        len: usize,
        write: &WriteBases<'_, C>,
        options: &MsmOptions,
    ) -> Result<Bases<C>> {
        let call = Call::new("upload_bases", self, stream)?;
        check_table(call.name, len)?;
        let group = Group::of::<C>(self.limits, self.methods());
        // SAFETY: `write` and the kernel below write every element, or the buffers are dropped.
        let mut flags = unsafe { Buffer::<u8>::uninit(self.allocator(), len, "msm bases") }?;
        let (multiples, mut table) = fit_table(self, group, len, options, |points| {
            // SAFETY: as above.
            unsafe { Buffer::<Affine<C>>::uninit(self.allocator(), points, "msm bases") }
        })?;
        write(table.slice_mut(..len)?)?;
        let uses = [Use::update((&mut table).into()), Use::write((&mut flags).into())];
        call.submit(uses, |launcher, [points, infinity_flags]| {
            let copies = multiples.copies();
            let shift = multiples.shift();
            let table = Table { points, infinity_flags, len: len as u32, copies, shift };
            // SAFETY: the buffers have room for the copies and the flags.
            unsafe { launch::prepare(launcher, group, &table) }
        })?;
        Bases::from_table(table, multiples, flags)
    }

    fn find_off_curve(
        &self,
        stream: &CudaStream,
        points: Slice<'_, Affine<C>>,
    ) -> Result<Option<usize>> {
        let call = Call::new("find_off_curve", self, stream)?;
        points.region().check_owner(call.name, call.owners())?;
        check_table(call.name, points.len())?;
        if points.is_empty() {
            return Ok(None);
        }
        let b = coordinate_words::<C>(C::COEFF_B)?;
        let name = curve::FIND_OFF_CURVE.of(Group::of::<C>(self.limits, self.methods()).name);
        // Points on the host go up in as long pieces as fit.
        fit_chunk(points.len(), |most| {
            for start in (0..points.len()).step_by(most) {
                let len = most.min(points.len() - start);
                let mut found = [0u32];
                let uses = [
                    Use::read(points.slice(start..start + len)?),
                    Use::update((&mut found).into()),
                ];
                call.submit(uses, |launcher, [points, found]| {
                    let check = curve::Check { points, found, len: len as u64, b };
                    // SAFETY: the kernel reads so many points, and writes one word.
                    unsafe { launcher.launch(name, Grid::covering(len, curve::THREADS), &check) }
                })?;
                if found[0] != 0 {
                    return Ok(Some(start + !found[0] as usize));
                }
            }
            Ok(None)
        })
    }
}

/// The words of a coordinate as it lies in memory, and then zeros.
fn coordinate_words<C: MsmCurve>(value: C::BaseField) -> Result<[u32; 24]> {
    let point = [Affine::<C>::new_unchecked(value, value)];
    let bytes = Slice::from(&point).into_bytes().into_host()?;
    let mut words = [0; 24];
    for (word, &bytes) in words.iter_mut().zip(bytes[..size_of_val(&value)].as_chunks().0) {
        *word = u32::from_ne_bytes(bytes);
    }
    Ok(words)
}

fn check_table(operation: &str, points: usize) -> Result<()> {
    if points <= MAX_POINTS {
        return Ok(());
    }
    let message = format!("{operation}: {points} resident bases are over the limit of 2^31");
    Err(Error::new(ErrorKind::Unsupported, message))
}

/// The fastest table of `len` bases that `options` allows, and that leaves room for an MSM of them.
fn fit_table<T>(
    cuda: &Cuda,
    group: Group,
    len: usize,
    options: &MsmOptions,
    allocate: impl Fn(usize) -> Result<T>,
) -> Result<(Multiples, T)> {
    let mut max_copies = options.max_bytes().checked_div(len * group.affine_bytes).unwrap_or(1);
    loop {
        let multiples = group.best_multiples(len, max_copies);
        let copies = multiples.copies() as usize;
        if copies == 1 {
            return Ok((multiples, allocate(len)?));
        }
        let plan =
            Plan::new(group, len.min(MAX_CHUNK), multiples, cuda.busy_blocks(1), Some(false));
        let with_room = allocate(copies * len).and_then(|table| {
            // SAFETY: they are dropped unread.
            let take =
                |bytes| unsafe { Buffer::<u8>::uninit(cuda.allocator(), bytes, "msm scratch") };
            drop((take(plan.digits.bytes)?, take(plan.sums.bytes)?));
            Ok((multiples, table))
        });
        match with_room {
            Err(error) if error.kind() == ErrorKind::OutOfMemory => max_copies = copies - 1,
            outcome => return outcome,
        }
    }
}

/// The sum of 2^i times point i, given as (x, y) and (zz, zzz).
fn combine<C: MsmCurve>(sums: &[[Affine<C>; 2]]) -> Projective<C> {
    sums.iter().rfold(Projective::ZERO, |higher, [point, scale]| {
        higher.double()
            + Projective::from(Bucket::new_unchecked(point.x, point.y, scale.x, scale.y))
    })
}

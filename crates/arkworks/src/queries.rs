//! The bases of a proving key: on a device or, if they do not fit a GPU, on the host.

use ark_ec::short_weierstrass::Affine;
use ark_groth16::ProvingKey;
use provium::__private::Multiples;
use provium::prelude::*;
use provium::{
    BaseSlice, Bases, Buffer, DeviceStream, ErrorKind, HostBuffer, MsmCurve, MsmOptions,
    PinnedAllocator, Result, Slice, SliceMut,
};

use crate::{Curve, ProverOptions};

/// One of a key's lists of bases.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Query {
    A,
    BInG1,
    BInG2,
    L,
    H,
}

impl Query {
    pub const ALL: [Self; 5] = [Self::A, Self::BInG1, Self::BInG2, Self::L, Self::H];
}

/// Where a key's bases come from.
pub trait QuerySource {
    fn len(&self, query: Query) -> usize;

    /// Writes all of `bases`, which are of the query's length and group.
    fn write<C: MsmCurve>(
        &self,
        stream: &DeviceStream,
        query: Query,
        bases: SliceMut<'_, Affine<C>>,
    ) -> Result<()>;
}

impl<E: Curve> QuerySource for ProvingKey<E> {
    fn len(&self, query: Query) -> usize {
        match query {
            Query::A => self.a_query.len(),
            Query::BInG1 => self.b_g1_query.len(),
            Query::BInG2 => self.b_g2_query.len(),
            Query::L => self.l_query.len(),
            Query::H => self.h_query.len(),
        }
    }

    fn write<C: MsmCurve>(
        &self,
        stream: &DeviceStream,
        query: Query,
        bases: SliceMut<'_, Affine<C>>,
    ) -> Result<()> {
        let bytes = match query {
            Query::A => Slice::from(&self.a_query).into_bytes(),
            Query::BInG1 => Slice::from(&self.b_g1_query).into_bytes(),
            Query::BInG2 => Slice::from(&self.b_g2_query).into_bytes(),
            Query::L => Slice::from(&self.l_query).into_bytes(),
            Query::H => Slice::from(&self.h_query).into_bytes(),
        };
        stream.copy(bytes, bases.into_bytes())
    }
}

/// Some queries' bases.
#[derive(Debug)]
pub enum Kept<C: MsmCurve> {
    Resident(Bases<C>),
    /// Each MSM uploads them in chunks, while it sums the chunks before.
    Streamed(HostBuffer<Affine<C>, PinnedAllocator>),
}

impl<C: MsmCurve> Kept<C> {
    pub fn bases(&self) -> BaseSlice<'_, C> {
        match self {
            Self::Resident(bases) => bases.into(),
            Self::Streamed(points) => Slice::from(points).into(),
        }
    }
}

#[derive(Debug)]
pub struct Queries<E: Curve> {
    pub a: Kept<E::G1Config>,
    pub b_g1: Kept<E::G1Config>,
    pub b_g2: Kept<E::G2Config>,
    /// L and then H. Only their total is needed, and one MSM is faster than two.
    pub l_and_h: Kept<E::G1Config>,
    /// Nothing, on a backend that does not prepare bases.
    pub sharing: Option<Sharing>,
}

/// How the MSMs of the assignment share one sort of its digits. The two of B always do.
#[derive(Debug)]
pub struct Sharing {
    /// A byte for each variable, which is not zero if it is in none of the queries that share.
    pub skipped: Buffer<u8>,
    pub includes_a: bool,
}

impl Sharing {
    /// An MSM spends as long on a base at infinity as on any other, unless the sort leaves it out. So A
    /// shares only if it has nearly the same variables as B.
    fn plan(stream: &DeviceStream, flags: [Option<Slice<'_, u8>>; 3]) -> Result<Option<Self>> {
        // The time of a variable in each step, in sorts.
        const IN_G1: usize = 6;
        const IN_G2: usize = 18;
        let [Some(a), Some(b_g1), Some(b_g2)] = flags else { return Ok(None) };
        let a = stream.download(a)?;
        let mut skipped = stream.download(b_g1)?;
        skipped.iter_mut().zip(stream.download(b_g2)?).for_each(|(flag, other)| *flag &= other);
        let count = |flags| a.iter().zip(&skipped).filter(|&(&a, &b)| [a, b] == flags).count();
        let wasted = count([1, 0]) * IN_G1 + count([0, 1]) * (IN_G1 + IN_G2);
        let includes_a = wasted < count([0, 0]);
        if includes_a {
            skipped.iter_mut().zip(a).for_each(|(flag, other)| *flag &= other);
        }
        Ok(Some(Self { skipped: stream.upload(&skipped)?, includes_a }))
    }
}

impl<E: Curve> Queries<E> {
    /// The queries share the memory for precomputation by their sizes. While that leaves no room for
    /// all of them and for `working_bytes`, they get half as much, and at last a GPU leaves them on the host.
    pub fn upload(
        stream: &DeviceStream,
        source: &impl QuerySource,
        options: &ProverOptions,
        working_bytes: usize,
    ) -> Result<Self> {
        let with_copies = |copies| {
            let b_g2 = upload(stream, source, &[Query::BInG2], copies)?;
            let l_and_h = upload(stream, source, &[Query::L, Query::H], copies)?;
            let a = upload(stream, source, &[Query::A], copies)?;
            let b_g1 = upload(stream, source, &[Query::BInG1], copies)?;
            let flags = [
                a.bases().infinity_flags(),
                b_g1.bases().infinity_flags(),
                b_g2.bases().infinity_flags(),
            ];
            let sharing = Sharing::plan(stream, flags)?;
            Ok(Self { a, b_g1, b_g2, l_and_h, sharing })
        };
        let bytes_of = |query| match query {
            Query::BInG2 => source.len(query) * size_of::<E::G2Affine>(),
            _ => source.len(query) * size_of::<E::G1Affine>(),
        };
        let bytes: usize = Query::ALL.into_iter().map(bytes_of).sum();
        let is_gpu = stream.backend().as_cpu().is_none();
        let mut copies = (options.max_key_bytes / bytes).clamp(1, Multiples::MAX_COPIES as usize);
        while copies > usize::from(!is_gpu) {
            // SAFETY: it is dropped unread.
            let room =
                unsafe { Buffer::<u8>::uninit(stream.backend(), working_bytes, "groth16 reserve") };
            match room.and_then(|_held| with_copies(copies)) {
                Err(error) if error.kind() == ErrorKind::OutOfMemory => copies /= 2,
                outcome => return outcome,
            }
        }
        with_copies(copies)
    }
}

/// The bases of `queries`, one after another. With no copy they stay on the host.
fn upload<C: MsmCurve>(
    stream: &DeviceStream,
    source: &impl QuerySource,
    queries: &[Query],
    copies: usize,
) -> Result<Kept<C>> {
    let len: usize = queries.iter().map(|&query| source.len(query)).sum();
    let _span = tracing::debug_span!("upload_bases", len).entered();
    let write = |mut rest: SliceMut<'_, Affine<C>>| {
        for &query in queries {
            let (bases, after) = rest.split_at(source.len(query))?;
            source.write(stream, query, bases)?;
            rest = after;
        }
        Ok(())
    };
    let bytes = len * size_of::<Affine<C>>();
    if copies == 0 {
        let mut points = HostBuffer::zeros_in(len, PinnedAllocator::with_capacity(bytes)?)?;
        write((&mut points).into())?;
        return Ok(Kept::Streamed(points));
    }
    let options = MsmOptions::new().precompute(copies * bytes);
    stream.backend().make_bases(stream, len, &write, &options).map(Kept::Resident)
}

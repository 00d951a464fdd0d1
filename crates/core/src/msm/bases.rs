//! Resident bases, and ranges of them.

use std::fmt;
use std::ops::RangeBounds;

use ark_ec::short_weierstrass::Affine;

use crate::{Backend, Buffer, Error, MsmCurve, Result, Slice, SliceMut, Stream};

/// Writes all of some bases, in their place in a backend's memory.
pub type WriteBases<'a, C> = dyn Fn(SliceMut<'_, Affine<C>>) -> Result<()> + 'a;

/// Which multiples a table of bases holds: copy j has each base times 2^(j · `shift`).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Multiples {
    copies: u32,
    shift: u32,
}

impl Multiples {
    /// The bases alone.
    pub const NONE: Self = Self { copies: 1, shift: 256 };

    /// The most copies that a table has.
    pub const MAX_COPIES: u32 = 16;

    /// As many copies, `shift` bits apart, as cover a scalar of `bits` bits, if that is allowed.
    pub fn new(shift: u32, bits: u32) -> Option<Self> {
        let copies = bits.div_ceil(shift.max(1));
        match copies {
            1 => Some(Self::NONE),
            2..=Self::MAX_COPIES => Some(Self { copies, shift }),
            _ => None,
        }
    }

    /// The number of copies, the bases themselves included.
    pub fn copies(self) -> u32 {
        self.copies
    }

    /// The doublings from one copy to the next.
    pub fn shift(self) -> u32 {
        self.shift
    }
}

/// Points in one backend's memory, from [`MsmBackend::upload_bases`](crate::MsmBackend::upload_bases).
/// Any number of streams and threads can use them at once.
pub struct Bases<C: MsmCurve> {
    table: Buffer<Affine<C>>,
    multiples: Multiples,
    infinity_flags: Option<Buffer<u8>>,
}

impl<C: MsmCurve> Bases<C> {
    /// For backends: the copies that `multiples` describes, one after another in `table`, with a
    /// byte for each base that is not zero if it is at infinity.
    ///
    /// # Errors
    ///
    /// The lengths disagree, or the copies do not cover a scalar.
    #[doc(hidden)]
    pub fn from_table(
        table: Buffer<Affine<C>>,
        multiples: Multiples,
        infinity_flags: Buffer<u8>,
    ) -> Result<Self> {
        let bits = <C::ScalarField as ark_ff::PrimeField>::MODULUS_BIT_SIZE;
        if infinity_flags.len().checked_mul(multiples.copies as usize) != Some(table.len())
            || multiples.copies.saturating_mul(multiples.shift) < bits
        {
            let (points, bases) = (table.len(), infinity_flags.len());
            return Err(Error::invalid(format!(
                "{points} points are not a table of {bases} bases of {} with {multiples:?}",
                C::NAME
            )));
        }
        Ok(Self { table, multiples, infinity_flags: Some(infinity_flags) })
    }

    /// Bases without multiples.
    pub(super) fn written(
        stream: &impl Stream,
        len: usize,
        write: &WriteBases<'_, C>,
    ) -> Result<Self> {
        // SAFETY: `write` writes every element, or the buffer is dropped.
        let mut table = unsafe { Buffer::uninit(stream.backend().allocator(), len, "msm bases") }?;
        write((&mut table).into())?;
        Ok(Self { table, multiples: Multiples::NONE, infinity_flags: None })
    }

    /// The number of bases.
    pub fn len(&self) -> usize {
        self.table.len() / self.multiples.copies as usize
    }

    /// Whether there are no bases.
    pub fn is_empty(&self) -> bool {
        self.table.is_empty()
    }

    /// The memory that the bases and their precomputed multiples take.
    pub fn bytes(&self) -> usize {
        self.table.len() * size_of::<Affine<C>>()
    }

    /// The bases in `range`.
    ///
    /// # Errors
    ///
    /// [`InvalidInput`](crate::ErrorKind::InvalidInput) if the range is not within the bases.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<BaseSlice<'_, C>> {
        BaseSlice::from(self).slice(range)
    }
}

impl<C: MsmCurve> fmt::Debug for Bases<C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Bases({} of {}, {:?})", self.len(), C::NAME, self.multiples)
    }
}

/// The bases of one MSM: part of a [`Bases`], or points in a buffer or a plain Rust slice. A
/// reference to any of them converts into one.
pub struct BaseSlice<'a, C: MsmCurve> {
    /// The bases within the first copy.
    points: Slice<'a, Affine<C>>,
    /// Every copy, whole.
    table: Slice<'a, Affine<C>>,
    multiples: Multiples,
    infinity_flags: Option<Slice<'a, u8>>,
}

impl<'a, C: MsmCurve> BaseSlice<'a, C> {
    /// The number of bases.
    pub fn len(&self) -> usize {
        self.points.len()
    }

    /// Whether there are no bases.
    pub fn is_empty(&self) -> bool {
        self.points.is_empty()
    }

    /// The bases in `range`.
    ///
    /// # Errors
    ///
    /// [`InvalidInput`](crate::ErrorKind::InvalidInput) if the range is not within the bases.
    pub fn slice(self, range: impl RangeBounds<usize>) -> Result<Self> {
        let range = (range.start_bound().cloned(), range.end_bound().cloned());
        let points = self.points.slice(range)?;
        let infinity_flags = self.infinity_flags.map(|flags| flags.slice(range)).transpose()?;
        Ok(Self { points, infinity_flags, ..self })
    }

    /// The bases themselves.
    pub fn points(&self) -> Slice<'a, Affine<C>> {
        self.points
    }

    /// For backends: the whole table, in whose first copy the [`points`](Self::points) lie.
    #[doc(hidden)]
    pub fn table(&self) -> Slice<'a, Affine<C>> {
        self.table
    }

    /// For backends: what the table holds.
    #[doc(hidden)]
    pub fn multiples(&self) -> Multiples {
        self.multiples
    }

    /// For backends: the flags of these bases, if they came from [`Bases::from_table`].
    #[doc(hidden)]
    pub fn infinity_flags(&self) -> Option<Slice<'a, u8>> {
        self.infinity_flags
    }
}

impl<C: MsmCurve> Clone for BaseSlice<'_, C> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<C: MsmCurve> Copy for BaseSlice<'_, C> {}

impl<C: MsmCurve> fmt::Debug for BaseSlice<'_, C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "BaseSlice({} of {}, {:?})", self.len(), C::NAME, self.multiples)
    }
}

impl<'a, C: MsmCurve> From<&'a Bases<C>> for BaseSlice<'a, C> {
    fn from(bases: &'a Bases<C>) -> Self {
        let table = Slice::from(&bases.table);
        Self {
            points: table.slice(..bases.len()).expect("a table holds its first copy"),
            table,
            multiples: bases.multiples,
            infinity_flags: bases.infinity_flags.as_ref().map(Slice::from),
        }
    }
}

impl<'a, C: MsmCurve> From<Slice<'a, Affine<C>>> for BaseSlice<'a, C> {
    fn from(points: Slice<'a, Affine<C>>) -> Self {
        Self { points, table: points, multiples: Multiples::NONE, infinity_flags: None }
    }
}

macro_rules! from_points {
    ([$($generics:tt)*] $container:ty) => {
        impl<'a, C: MsmCurve, $($generics)*> From<&'a $container> for BaseSlice<'a, C> {
            fn from(points: &'a $container) -> Self {
                Slice::from(points).into()
            }
        }
    };
}
from_points!([][Affine<C>]);
from_points!([] Vec<Affine<C>>);
from_points!([] Buffer<Affine<C>>);
from_points!([const N: usize] [Affine<C>; N]);

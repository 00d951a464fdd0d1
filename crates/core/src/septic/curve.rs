use std::ops::{Add, Neg, Sub};

use num_traits::{One, Zero};

use super::Septic;
use crate::{Element, KoalaBear};

const A: KoalaBear = KoalaBear::new(45);
const B: KoalaBear = KoalaBear::new(41);

/// A point of the curve y² = x³ + 45x + 41z³ over [`Septic`]. Any two points can be added.
///
/// It is stored as x and then y. No point has y = 0, so zeros stand for the point at infinity.
///
/// ```
/// use provium_core::{KoalaBear, Septic, SepticPoint};
///
/// let x = |first| Septic([first, 1, 0, 0, 0, 0, 0].map(KoalaBear::new));
/// let point = (0..).find_map(|first| SepticPoint::from_x(x(first))).unwrap();
/// assert_eq!(point + point - point, point);
/// assert_eq!(point - point, SepticPoint::INFINITY);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(C, align(8))]
pub struct SepticPoint {
    x: Septic,
    y: Septic,
}

const _: () = assert!(size_of::<SepticPoint>() == 2 * size_of::<Septic>());

// SAFETY: two elements and no padding, as asserted above. Coordinates off the curve give wrong sums,
// but nothing indexes with them.
unsafe impl Element for SepticPoint {}

impl SepticPoint {
    /// The point at infinity: the identity of addition.
    pub const INFINITY: Self = {
        let zero = Septic([KoalaBear::new(0); 7]);
        Self { x: zero, y: zero }
    };

    /// The point (`x`, `y`), or `None` if it is not on the curve.
    pub fn new(x: Septic, y: Septic) -> Option<Self> {
        (y * y == cubic(x)).then_some(Self { x, y })
    }

    /// One of the two points with this `x`, or `None` if there is none.
    pub fn from_x(x: Septic) -> Option<Self> {
        Some(Self { x, y: cubic(x).sqrt()? })
    }

    /// x and y, or `None` for the point at infinity.
    pub fn coordinates(self) -> Option<(Septic, Septic)> {
        (!self.y.is_zero()).then_some((self.x, self.y))
    }
}

fn cubic(x: Septic) -> Septic {
    let mut value = (x * x + Septic::one() * A) * x;
    value.0[3] += B;
    value
}

impl Add for SepticPoint {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let Some((x1, y1)) = self.coordinates() else { return other };
        let Some((x2, y2)) = other.coordinates() else { return self };
        let (rise, run) = match self == other {
            true => (x1 * x1 * KoalaBear::new(3) + Septic::one() * A, y1 + y1),
            false => (y2 - y1, x2 - x1),
        };
        run.reciprocal().map_or(Self::INFINITY, |reciprocal| {
            let slope = rise * reciprocal;
            let x = slope * slope - x1 - x2;
            Self { x, y: slope * (x1 - x) - y1 }
        })
    }
}

impl Neg for SepticPoint {
    type Output = Self;

    fn neg(self) -> Self {
        Self { y: -self.y, ..self }
    }
}

impl Sub for SepticPoint {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

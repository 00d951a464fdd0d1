use provium::__private::global_trace::point_cells;
use provium::{Error, KoalaBear, Result, SepticPoint};

use crate::chip::{self, CHIP};

/// The sum of a fixed start point and the points of some events, in any order. It is never the point
/// at infinity.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Digest(pub(crate) SepticPoint);

impl Digest {
    /// The digest of no events, and of events that all cancel: SP1's "zero digest".
    pub fn empty() -> Self {
        Self(CHIP.start)
    }

    /// The digest with these canonical coefficients of x and then y.
    ///
    /// # Errors
    ///
    /// A word is not below KoalaBear's modulus, or the point is not on the curve.
    pub fn from_words(words: [u32; 14]) -> Result<Self> {
        if let Some(index) = words.iter().position(|&word| word >= KoalaBear::MODULUS) {
            return Err(Error::invalid(format!("digest: word {index} is not below the modulus")));
        }
        let point = chip::point(words);
        point.map(Self).ok_or_else(|| Error::invalid("digest: the point is not on the curve"))
    }

    /// The canonical coefficients of x and then y, as SP1 records them.
    pub fn to_words(self) -> [u32; 14] {
        point_cells(self.0).map(KoalaBear::value)
    }

    /// The digest as a point.
    pub fn point(self) -> SepticPoint {
        self.0
    }

    /// The digest of the events of both.
    ///
    /// # Errors
    ///
    /// The result is the point at infinity. Finding events that do this is a discrete logarithm.
    pub fn merge(self, other: Self) -> Result<Self> {
        match self.0 + other.0 - CHIP.start {
            SepticPoint::INFINITY => {
                Err(Error::invalid("digest: the two merge to the point at infinity"))
            }
            sum => Ok(Self(sum)),
        }
    }
}

//! The degree-7 extension of KoalaBear, and the elliptic curve over it that SP1 hashes to.

mod curve;
mod extension;

pub use curve::SepticPoint;
pub use extension::Septic;

#[cfg(test)]
mod tests;

//! What differs between the versions of Plonky3. The packages for 0.8 and for 0.9 share these sources.

const IS_0_9: bool = matches!(env!("CARGO_PKG_NAME").as_bytes(), b"provium-plonky3-09");

/// Whether the hiding scheme seeds a new generator for the masks of each commitment and quotient.
pub const SPLITS_GENERATOR: bool = IS_0_9;

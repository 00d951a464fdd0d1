/// A set of vector instructions that the CPU backend can compute with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Simd {
    /// Plain Rust, for any processor.
    Portable,
    /// AVX2, with BMI2 and ADX.
    Avx2,
    /// AVX-512 F, DQ, BW and VL.
    Avx512,
    /// AVX-512 with the 52-bit multiply-adds, which the 256-bit fields use.
    Avx512Ifma,
}

impl Simd {
    /// Every level, slowest first.
    pub const ALL: &'static [Self] = &[Self::Portable, Self::Avx2, Self::Avx512, Self::Avx512Ifma];

    /// The best level that this processor has.
    pub fn detect() -> Self {
        Self::ALL.iter().copied().rfind(|level| level.is_available()).unwrap_or(Self::Portable)
    }

    /// Whether this processor has the level.
    pub fn is_available(self) -> bool {
        #[cfg(target_arch = "x86_64")]
        {
            use std::arch::is_x86_feature_detected as has;
            match self {
                Self::Portable => true,
                Self::Avx2 => has!("avx2") && has!("bmi2") && has!("adx"),
                Self::Avx512 => {
                    let base = has!("avx512f") && has!("avx512dq") && has!("avx512bw");
                    Self::Avx2.is_available() && base && has!("avx512vl")
                }
                Self::Avx512Ifma => Self::Avx512.is_available() && has!("avx512ifma"),
            }
        }
        #[cfg(not(target_arch = "x86_64"))]
        {
            self == Self::Portable
        }
    }
}

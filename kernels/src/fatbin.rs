//! The compiled kernels, as the build script lists them.

use std::fmt;

use crate::Symbol;

/// The compiled kernels of one source file.
#[derive(Clone, Copy)]
pub struct Fatbin {
    /// The source's path below `cuda/`, such as `ntt/babybear.cu`.
    pub name: &'static str,
    /// The symbols of its kernels.
    pub kernels: &'static [&'static str],
    /// What nvcc wrote.
    pub bytes: &'static [u8],
}

impl fmt::Debug for Fatbin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Fatbin({}, {} bytes)", self.name, self.bytes.len())
    }
}

include!(concat!(env!("OUT_DIR"), "/fatbins.rs"));

impl Symbol {
    /// The fatbin that has this kernel, if it was compiled.
    pub fn fatbin(&self) -> Option<&'static Fatbin> {
        let symbol = self.to_string();
        let mut of_family = ALL.iter().filter(|fatbin| fatbin.name.starts_with(self.sources));
        of_family.find(|fatbin| fatbin.kernels.contains(&symbol.as_str()))
    }

    /// The feature of this kernel's curve, if it has a curve and that feature is off.
    pub fn missing_feature(&self) -> Option<&'static str> {
        let symbol = self.to_string();
        let curve = OMITTED_CURVES.iter().find(|(prefix, _)| symbol.starts_with(prefix));
        curve.map(|&(_, feature)| feature)
    }
}

#[cfg(test)]
mod tests {
    use crate::ntt;

    #[test]
    fn only_a_curve_that_is_off_asks_for_its_feature() {
        let is_on = [cfg!(feature = "bn254"), cfg!(feature = "bls12-381")];
        let curves = [("bn254", "bn254"), ("bls12_381", "bls12-381")];
        for ((prefix, feature), is_on) in curves.into_iter().zip(is_on) {
            let name = ntt::STEP_TABLE.of(prefix);
            assert_eq!(name.symbol().fatbin().is_some(), is_on);
            assert_eq!(name.symbol().missing_feature(), (!is_on).then_some(feature));
        }
        let unknown = ntt::STEP_TABLE.of("mersenne31");
        assert!(unknown.symbol().fatbin().is_none());
        assert_eq!(unknown.symbol().missing_feature(), None);
    }
}

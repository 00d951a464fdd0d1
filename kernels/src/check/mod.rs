//! Tests that the CUDA sources agree with what `family!` and `mirror!` state.
//!
//! For each source, nvcc's front end reads the source and then a `static_assert` for each statement.
//! That takes under a second for most sources. No fatbin depends on the statements, so changing one
//! recompiles no kernel.

mod layout;

use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::process::Command;

pub(crate) use layout::{Layout, Mirrored, Parts, layout_of_field, parts};

use crate::declare::mirror;
use crate::{ALL, Fatbin, air, bit_reverse, bytes, fri, merkle, msm, ntt, scan, sort, sp1};
use crate::{copy_rows, curve, masks, matrices, sparse, transpose, vector};

const FAMILIES: &[Family] = &[
    air::FAMILY,
    air::flag::FAMILY,
    bit_reverse::FAMILY,
    bytes::FAMILY,
    copy_rows::FAMILY,
    curve::FAMILY,
    fri::FAMILY,
    masks::FAMILY,
    matrices::FAMILY,
    merkle::FAMILY,
    msm::FAMILY,
    ntt::FAMILY,
    scan::FAMILY,
    sort::FAMILY,
    sp1::FAMILY,
    sparse::FAMILY,
    transpose::FAMILY,
    vector::FAMILY,
];

/// What one `family!` states.
pub struct Family {
    pub sources: &'static str,
    pub namespace: &'static str,
    /// Each stem, and its argument.
    pub kernels: &'static [(&'static str, &'static Layout)],
    pub values: &'static [(&'static str, u64)],
    pub types: &'static [(&'static str, &'static Layout)],
}

impl Family {
    fn fatbins(&self) -> impl Iterator<Item = &'static Fatbin> {
        ALL.iter().filter(|fatbin| fatbin.name.starts_with(self.sources))
    }

    /// The C++ that compiles after the source of `fatbin` only if that agrees with this family.
    fn assertions(&self, fatbin: &Fatbin) -> String {
        let mut conditions = Vec::new();
        for (stem, argument) in self.kernels {
            for kernel in fatbin.kernels.iter().filter(|kernel| has_stem(kernel, stem)) {
                conditions.extend(argument.conditions(&format!("ARGUMENT_OF({kernel})")));
            }
        }
        conditions.extend(self.types.iter().flat_map(|(name, layout)| layout.conditions(name)));
        conditions.extend(self.values.iter().map(|(name, value)| format!("({name}) == {value}")));

        let mut code = format!("namespace {} {{\n", self.namespace);
        for condition in conditions {
            writeln!(code, "static_assert({condition}, {condition:?});").unwrap();
        }
        code + "}\n"
    }

    /// What nvcc objects to in the source of `fatbin`, if anything.
    fn check(&self, fatbin: &Fatbin) -> Result<(), String> {
        let code = format!(
            "#include <cstddef>\n\
             #include \"{}\"\n\
             template <class Argument> Argument argument_of(void (*kernel)(Argument));\n\
             #define ARGUMENT_OF(kernel) decltype(argument_of(kernel))\n{}",
            fatbin.name,
            self.assertions(fatbin)
        );
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("check.cu");
        fs::write(&file, code).unwrap();
        let output = Command::new(env!("PROVIUM_NVCC"))
            .args(["-ptx", "--fdevice-syntax-only", "-std=c++17", "-arch=compute_90", "-I"])
            .arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("cuda"))
            .arg(&file)
            .arg("-o")
            .arg(file.with_extension("ptx"))
            .output()
            .unwrap();
        if output.status.success() {
            return Ok(());
        }
        // Each instance of a kernel repeats the same errors.
        let report = String::from_utf8_lossy(&output.stderr);
        Err(report.lines().take(40).collect::<Vec<_>>().join("\n"))
    }
}

/// Whether `symbol` is `stem` with any prefixes and any number.
fn has_stem(symbol: &str, stem: &str) -> bool {
    let unnumbered = symbol.rsplit_once('_').filter(|(_, last)| last.parse::<u32>().is_ok());
    let ends_in_stem = |name: &str| {
        name.strip_suffix(stem).is_some_and(|rest| rest.is_empty() || rest.ends_with('_'))
    };
    ends_in_stem(symbol) || unnumbered.is_some_and(|(name, _)| ends_in_stem(name))
}

#[test]
fn cuda_agrees_with_every_family() {
    for family in FAMILIES {
        assert!(family.fatbins().next().is_some(), "no source starts with {}", family.sources);
        for fatbin in family.fatbins() {
            if let Err(errors) = family.check(fatbin) {
                panic!("{} differs from what Rust states:\n{errors}", fatbin.name);
            }
        }
    }
}

#[test]
fn every_kernel_is_declared() {
    for fatbin in ALL {
        let families = FAMILIES.iter().filter(|family| fatbin.name.starts_with(family.sources));
        let declared: Vec<_> = families.flat_map(|family| family.kernels).collect();
        for kernel in fatbin.kernels {
            let is_declared = declared.iter().any(|(stem, _)| has_stem(kernel, stem));
            assert!(is_declared, "no family declares {kernel} of {}", fatbin.name);
        }
    }
}

#[test]
#[cfg_attr(not(all(feature = "bn254", feature = "bls12-381")), ignore = "needs both curves")]
fn every_declared_kernel_exists() {
    for family in FAMILIES {
        for (stem, _) in family.kernels {
            let mut kernels = family.fatbins().flat_map(|fatbin| fatbin.kernels);
            assert!(
                kernels.any(|kernel| has_stem(kernel, stem)),
                "{} lacks {stem}",
                family.sources
            );
        }
    }
}

/// Asserts that nvcc refuses `family`, and quotes `condition`.
fn assert_refused(family: &Family, condition: &str) {
    let errors = family.check(family.fatbins().next().unwrap()).unwrap_err();
    assert!(errors.contains(condition), "{errors}");
}

#[test]
fn swapped_fields_of_one_size_are_refused() {
    #[repr(C)]
    struct Swapped {
        target: u64,
        source: u64,
        tiles: u64,
        lanes: u64,
        len: u64,
        run: u32,
        is_exclusive: u32,
    }
    mirror! { struct Swapped { target, source, tiles, lanes, len, run, is_exclusive } }
    const FAULTY: Family = Family { kernels: &[("totals", Swapped::LAYOUT)], ..scan::FAMILY };
    assert_refused(&FAULTY, "target) == 0");
}

#[test]
fn another_struct_of_the_same_size_is_refused() {
    #[repr(C)]
    struct Other {
        point: [u64; 6],
    }
    mirror! { struct Other { point } }
    assert_eq!(size_of::<Other>(), size_of::<scan::Level>());
    const FAULTY: Family = Family { kernels: &[("totals", Other::LAYOUT)], ..scan::FAMILY };
    assert_refused(&FAULTY, "has no member \"point\"");
}

#[test]
fn another_value_is_refused() {
    assert_refused(&Family { values: &[("THREADS", 96)], ..scan::FAMILY }, "(THREADS) == 96");
}

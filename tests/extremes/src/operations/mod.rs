//! The families of cases. Each draws its operands, says whether they are valid, and makes its calls.

/// Calls a function of a case with one of the fields.
macro_rules! with_field {
    ($case:expr, $function:ident, [$($field:ident),*]) => {{
        let functions: &[crate::harness::Family] = &[$($function::<provium::$field>),*];
        $case.pick(functions)($case)
    }};
    // One for each size of element. A further field takes long to compile.
    ($case:expr, $function:ident) => {
        with_field!($case, $function, [KoalaBear, Goldilocks, Bn254Fr])
    };
}

pub mod context;
pub mod fields;
pub mod groth16;
pub mod hashes;
#[cfg(feature = "cuda")]
pub mod lending;
pub mod memory;
pub mod msm;
pub mod plonky3;
pub mod shards;
pub mod sp1;
pub mod sparse;
pub mod transforms;
pub mod vectors;

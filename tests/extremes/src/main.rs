//! Throws extreme shapes, counts, indices and words at every public operation.
//!
//! Each call must give a result or an error of the right kind, with no panic, no huge allocation and
//! no endless loop. Buffers are tiny where they are real, and up to terabytes on a dry run.
//! `PROVIUM_TEST_SEED=N` gives other cases.

mod harness;
mod operations;
mod secrets;

use harness::{Target, run};

/// Makes a test for each target of each family, which says how many cases it has on the emulator and
/// how many on the CPU and on dry runs.
macro_rules! tests {
    ($($module:ident::$family:ident: $emulated:literal, $others:literal;)*) => {$(
        mod $family {
            use super::*;

            #[test]
            fn cpu() {
                run(Target::Cpu, $others, operations::$module::$family);
            }

            #[test]
            fn cpu_dry_run() {
                run(Target::CpuDryRun, $others, operations::$module::$family);
            }

            #[test]
            #[cfg(feature = "cuda")]
            fn cuda_live() {
                let factor = if harness::is_on_gpu() { 4 } else { 1 };
                run(Target::Cuda, factor * $emulated, operations::$module::$family);
            }

            #[test]
            #[cfg(feature = "cuda")]
            fn cuda_dry_run() {
                run(Target::CudaDryRun, $others, operations::$module::$family);
            }
        }
    )*};
}

tests! {
    memory::buffers: 500, 1000;
    memory::views: 500, 1000;
    memory::host_memory: 30, 30;
    context::streams: 100, 100;
    context::settings: 60, 1000;
    fields::elements: 20, 2000;
    transforms::transforms: 400, 4000;
    transforms::transposes: 500, 2000;
    vectors::scans: 200, 1000;
    vectors::arithmetic: 100, 400;
    vectors::moves: 300, 1000;
    vectors::sorts: 12, 500;
    vectors::permutations: 80, 2000;
    sparse::sparse_products: 150, 300;
    msm::msms: 40, 300;
    hashes::permutes: 200, 1000;
    hashes::trees: 450, 3000;
    sp1::global_traces: 40, 300;
    groth16::keys: 16, 200;
    groth16::files: 30, 300;
    plonky3::dfts: 100, 300;
    plonky3::commitments: 100, 500;
    plonky3::proofs: 60, 300;
    shards::shards: 40, 200;
    shards::hiding: 30, 200;
}

/// The CPU lends nothing.
#[cfg(feature = "cuda")]
mod loans {
    use super::*;

    #[test]
    fn cuda_live() {
        run(Target::Cuda, 200, operations::lending::loans);
    }

    #[test]
    fn cuda_dry_run() {
        run(Target::CudaDryRun, 500, operations::lending::loans);
    }
}

/// A process that has the emulator never sees a GPU, so another one runs the same tests there.
#[test]
#[cfg(feature = "cuda")]
fn on_a_gpu() {
    harness::run_on_gpu("cuda_live");
}

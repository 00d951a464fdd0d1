//! Provium's proofs against those of Plonky3's serial provers, for each hash, extension field and kind of
//! hiding.

#[macro_use]
mod provers;

mod cases;
mod examples;
mod hiding;
mod matrix;
mod parts;
#[allow(dead_code, unused_imports, reason = "the suites use the rest")]
#[path = "../../stock/src/random/mod.rs"]
mod random;

fn main() -> std::process::ExitCode {
    provium_harness::run(|| [matrix::trials(), examples::trials(), hiding::trials()].concat())
}

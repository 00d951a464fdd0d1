//! Provium proves Plonky3's Keccak AIR, and Plonky3's verifier judges the proof.

use std::fs::File;
use std::ops::RangeInclusive;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use clap::ValueEnum;
use p3_keccak_air::{KeccakAir, NUM_KECCAK_COLS, NUM_ROUNDS};
use p3_uni_stark::verify;
use provium::__private::Bytes;
use provium::Device;
use provium_plonky3::{ProverConfig, prove};

use crate::{schemes, span_totals};

/// From room for one permutation to the longest trace that KoalaBear can extend.
pub const LOG_ROWS: RangeInclusive<i64> = 5..=23;

/// The prover's `tracing` spans, and what the demo calls them.
const STAGES: [(&str, &str); 4] = [
    ("evaluate_air", "  read the constraints"),
    ("commit_traces", "  commit to the trace"),
    ("commit_quotients", "  commit to the quotient"),
    ("open_commitments", "  open"),
];

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Scheme {
    /// KoalaBear with degree 4, and Poseidon2
    Poseidon2,
    /// KoalaBear with degree 4, and Keccak
    Keccak,
    /// KoalaBear with degree 5, and BLAKE3
    Blake3,
    /// Goldilocks with degree 3, and SHA-256
    Sha256,
    /// BabyBear with degree 4, Keccak and zero knowledge; needs 2^8 rows at least
    Hiding,
}

impl Scheme {
    /// The base-2 logarithm of the rows of a proof that is quick even on the emulator.
    pub fn small_log_rows(self) -> u32 {
        if self == Self::Hiding { 8 } else { 6 }
    }

    /// The host's memory for each cell of the trace. The CPU also keeps the LDE and any masked trace there.
    fn host_bytes(self, device: &Device) -> usize {
        let copies = match (device.as_cpu(), self) {
            (None, _) => 1,
            (Some(_), Self::Hiding) => 1 + 2 + 8,
            (Some(_), _) => 1 + 2,
        };
        copies * if self == Self::Sha256 { 8 } else { 4 }
    }
}

/// Proves and verifies a trace of 2^`log_rows` rows, and prints the time of each stage.
pub fn run(device: Device, scheme: Scheme, log_rows: u32, out: Option<&Path>) -> Result<()> {
    let bytes = (scheme.host_bytes(&device) * NUM_KECCAK_COLS) << log_rows;
    let fits = Vec::<u8>::new().try_reserve_exact(bytes).is_ok();
    ensure!(fits, "2^{log_rows} rows need {}, more than this machine has", Bytes(bytes));
    let unwritable = |path: &Path| format!("{} cannot be written", path.display());
    // An earlier proof stays until the new one is made.
    let create = |path| {
        File::options().append(true).create(true).open(path).with_context(|| unwritable(path))
    };
    let file = out.map(create).transpose()?;

    let bytes = match scheme {
        Scheme::Poseidon2 => prove_and_verify(&schemes::poseidon2::config(device)?, log_rows),
        Scheme::Keccak => prove_and_verify(&schemes::keccak::config(device)?, log_rows),
        Scheme::Blake3 => prove_and_verify(&schemes::blake3::config(device)?, log_rows),
        Scheme::Sha256 => prove_and_verify(&schemes::sha256::config(device)?, log_rows),
        Scheme::Hiding => {
            println!("seeds: fixed, so that the proof repeats; such a proof hides nothing");
            prove_and_verify(&schemes::hiding::config(device)?, log_rows)
        }
    }?;
    if let Some((_held_open, path)) = file.zip(out) {
        std::fs::write(path, &bytes).with_context(|| unwritable(path))?;
    }
    println!("proof: {} bytes", bytes.len());
    Ok(())
}

/// Gives the proof as `postcard`'s bytes.
fn prove_and_verify<SC: ProverConfig>(config: &SC, log_rows: u32) -> Result<Vec<u8>> {
    let air = KeccakAir {};
    let permutations = (1 << log_rows) / NUM_ROUNDS;
    println!("trace: {permutations} Keccak permutations in 2^{log_rows} x {NUM_KECCAK_COLS} cells");
    let trace =
        timed("generate the trace", || air.generate_random_trace_rows::<SC::Val>(permutations, 0));
    let (proof, totals) = span_totals(STAGES.map(|(span, _)| span), || {
        timed("prove", || prove(config, &air, &trace, &[]))
    });
    let proof = proof?;
    for ((span, label), total) in STAGES.into_iter().zip(totals) {
        ensure!(total.count > 0, "the prover made no span {span:?}");
        print_time(label, total.time);
    }
    timed("verify", || verify(config, &air, &proof, &[]))
        .map_err(|error| anyhow!("Plonky3's verifier refused the proof: {error:?}"))?;
    postcard::to_allocvec(&proof).map_err(|error| anyhow!("postcard: {error}"))
}

/// Runs `work`, and prints its time.
fn timed<T>(label: &str, work: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let result = work();
    print_time(label, start.elapsed());
    result
}

fn print_time(label: &str, time: Duration) {
    println!("{label:<30}{:>10.1} ms", time.as_secs_f64() * 1e3);
}

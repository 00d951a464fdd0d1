//! Provium proves Plonky3's Keccak AIR over KoalaBear, and Plonky3's verifier judges the proof.

use std::fs::File;
use std::ops::RangeInclusive;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use p3_challenger::DuplexChallenger;
use p3_commit::ExtensionMmcs;
use p3_field::Field;
use p3_field::extension::BinomialExtensionField;
use p3_fri::FriParameters;
use p3_keccak_air::{KeccakAir, NUM_KECCAK_COLS, NUM_ROUNDS};
use p3_koala_bear::{KoalaBear, Poseidon2KoalaBear, default_koalabear_poseidon2_16};
use p3_merkle_tree::MerkleTreeMmcs;
use p3_symmetric::{PaddingFreeSponge, TruncatedPermutation};
use p3_uni_stark::{StarkConfig, verify};
use provium::__private::Bytes;
use provium::Device;
use provium_plonky3::{Pcs, prove};

use crate::span_totals;

/// From room for one permutation to the longest trace that KoalaBear can extend.
pub const LOG_ROWS: RangeInclusive<i64> = 5..=23;

/// The prover's `tracing` spans, and what the demo calls them.
const STAGES: [(&str, &str); 5] = [
    ("evaluate_air", "  read the constraints"),
    ("plan_memory", "  compile and plan"),
    ("commit_traces", "  commit to the trace"),
    ("commit_quotients", "  commit to the quotient"),
    ("open_commitments", "  open"),
];

type Challenge = BinomialExtensionField<KoalaBear, 4>;
type Permutation = Poseidon2KoalaBear<16>;
type Sponge = PaddingFreeSponge<Permutation, 16, 8, 8>;
type Compression = TruncatedPermutation<Permutation, 2, 8, 16>;
type Packing = <KoalaBear as Field>::Packing;
type Tree = MerkleTreeMmcs<Packing, Packing, Sponge, Compression, 2, 8>;
type ChallengeTree = ExtensionMmcs<KoalaBear, Challenge, Tree>;
type Challenger = DuplexChallenger<KoalaBear, Permutation, 16, 8>;
type Config = StarkConfig<Pcs<Tree>, Challenge, Challenger>;

fn config(device: Device) -> Result<Config> {
    let permutation = default_koalabear_poseidon2_16();
    let tree =
        Tree::new(Sponge::new(permutation.clone()), Compression::new(permutation.clone()), 0);
    let fri = FriParameters::new_benchmark(ChallengeTree::new(tree.clone()));
    Ok(Config::new(Pcs::new(device, tree, fri)?, Challenger::new(permutation)))
}

/// Proves and verifies a trace of 2^`log_rows` rows, and prints the time of each stage.
pub fn run(device: Device, log_rows: u32, out: Option<&Path>) -> Result<()> {
    // The trace, and on the CPU its LDE of twice the rows.
    let copies = if device.as_cpu().is_some() { 3 } else { 1 };
    let bytes = (copies * NUM_KECCAK_COLS * size_of::<KoalaBear>()) << log_rows;
    let fits = Vec::<u8>::new().try_reserve_exact(bytes).is_ok();
    ensure!(fits, "2^{log_rows} rows need {}, more than this machine has", Bytes(bytes));
    let unwritable = |path: &Path| format!("{} cannot be written", path.display());
    // An earlier proof stays until the new one is made.
    let create = |path| {
        File::options().append(true).create(true).open(path).with_context(|| unwritable(path))
    };
    let file = out.map(create).transpose()?;

    let config = config(device)?;
    let air = KeccakAir {};
    let permutations = (1 << log_rows) / NUM_ROUNDS;
    println!("trace: {permutations} Keccak permutations in 2^{log_rows} x {NUM_KECCAK_COLS} cells");
    let trace = timed("generate the trace", || air.generate_random_trace_rows(permutations, 0));
    let (proof, totals) = span_totals(STAGES.map(|(span, _)| span), || {
        timed("prove", || prove(&config, &air, &trace, &[]))
    });
    let proof = proof?;
    for ((span, label), total) in STAGES.into_iter().zip(totals) {
        ensure!(total.count > 0, "the prover made no span {span:?}");
        print_time(label, total.time);
    }
    timed("verify", || verify(&config, &air, &proof, &[]))
        .map_err(|error| anyhow!("Plonky3's verifier refused the proof: {error:?}"))?;

    let bytes = postcard::to_allocvec(&proof).map_err(|error| anyhow!("postcard: {error}"))?;
    if let Some((_held_open, path)) = file.zip(out) {
        std::fs::write(path, &bytes).with_context(|| unwritable(path))?;
    }
    println!("proof: {} bytes", bytes.len());
    Ok(())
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

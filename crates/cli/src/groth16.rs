//! `provium groth16`.

use std::path::PathBuf;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use ark_std::rand::SeedableRng;
use ark_std::rand::rngs::StdRng;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use provium::{Backend, Device};
use provium_arkworks::circom::{self, KeyFile, WitnessFile};
use provium_arkworks::{Curve, CurveKind, Prover, ProverOptions};

use crate::outputs::Outputs;

#[derive(clap::Args)]
#[command(after_help = "The proof is verified before it is written. An output may be - for \
    standard output. PROVIUM_BACKEND chooses auto, cpu or cuda.")]
pub struct Arguments {
    /// The proving key, from snarkjs
    #[arg(value_name = "circuit.zkey")]
    key: PathBuf,
    /// The witness, from circom's generator
    #[arg(value_name = "witness.wtns")]
    witness: PathBuf,
    /// Where to write the proof
    #[arg(value_name = "proof.json")]
    proof: PathBuf,
    /// Where to write the public inputs
    #[arg(value_name = "public.json")]
    public: PathBuf,
    /// Reports the backend and the time of each stage on standard error
    #[arg(short, long)]
    verbose: bool,
}

/// Everything that is quick to check is checked before the key is read.
pub fn run(arguments: &Arguments) -> Result<()> {
    let (key, witness) = (KeyFile::open(&arguments.key)?, WitnessFile::open(&arguments.witness)?);
    key.check_witness(&witness)?;
    let inputs = [&*arguments.key, &arguments.witness];
    let outputs = Outputs::plan([&arguments.proof, &arguments.public], &inputs)?;
    let prove = match key.curve() {
        CurveKind::Bn254 => prove::<ark_bn254::Bn254>,
        CurveKind::Bls12_381 => prove::<ark_bls12_381::Bls12_381>,
        curve => bail!("{}: the command cannot prove on {curve}", arguments.key.display()),
    };
    outputs.write(prove(arguments, key, witness)?.map(|json| json + "\n"))
}

/// The texts of the two outputs.
fn prove<E: Curve>(
    arguments: &Arguments,
    key: KeyFile,
    witness: WitnessFile,
) -> Result<[String; 2]> {
    let (bar, mut start) = (progress_bar()?, Instant::now());
    let mut report = |stage: &str| {
        let time = std::mem::replace(&mut start, Instant::now()).elapsed();
        if arguments.verbose {
            bar.suspend(|| eprintln!("{stage} in {:.3} s", time.as_secs_f64()));
        }
    };
    // Nothing waits for the key if the backend or the witness fails. The bar is then cleared here.
    let shown = bar.downgrade();
    let progress =
        move |done, total| shown.upgrade().map_or((), |bar| bar.set_position(100 * done / total));
    let key = thread::spawn(|| key.read_with_progress::<E>(progress));
    let witness = thread::spawn(|| witness.read::<E>());
    let (device, witness, key) = (Device::new()?, joined(witness)?, joined(key)?);
    report(&format!("Read the files and opened {} ({})", device.name(), device.reason()));

    bar.set_message("Uploading");
    // Precomputation takes longer than it saves in one proof.
    let prover = Prover::for_circom(device, &key, &ProverOptions::new());
    let prover = prover.with_context(|| arguments.key.display().to_string())?;
    report("Uploaded the key");

    bar.set_message("Proving");
    // Freeing a large key's rows takes longer than the proof, and nothing need wait for it.
    thread::spawn(|| drop(key));
    let mut seed = [0; 32];
    getrandom::fill(&mut seed).context("the system gives no randomness")?;
    let proof =
        prover.prove_assignment(&witness, &mut StdRng::from_seed(seed)).with_context(|| {
            let (witness, key) = (arguments.witness.display(), arguments.key.display());
            format!("{witness} cannot be proved with {key}")
        })?;
    report("Proved and verified");
    Ok([circom::proof_json(&proof), circom::public_json(prover.public_inputs(&witness)?)])
}

/// It draws only if standard error is a terminal, and clears itself when it is dropped.
fn progress_bar() -> Result<ProgressBar> {
    let style = ProgressStyle::with_template("{spinner} {msg:15} {wide_bar} {pos:>3}% {elapsed}")?;
    let bar = ProgressBar::new(100).with_style(style).with_finish(ProgressFinish::AndClear);
    bar.set_message("Loading the key");
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(100));
    }
    Ok(bar)
}

fn joined<T>(thread: JoinHandle<T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

//! `provium groth16 prove`. The backend opens, the key loads and the witness arrives all at once.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Sender};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use provium::{Backend, Device};
use provium_arkworks::__private::{AnyAssignment, AnyProver, JsonProof, JsonStyle, cpu_warning};
use provium_arkworks::ProverOptions;
use provium_arkworks::circom::{KeyFile, WitnessFile};

use crate::outputs::Outputs;
use crate::tell;

#[derive(clap::Args)]
#[command(after_help = "The proof is verified before it is written. The witness may be - for \
    standard input, and an output - for standard output. PROVIUM_BACKEND chooses auto, cpu or cuda.")]
pub struct Arguments {
    /// The proving key, from snarkjs
    #[arg(value_name = "circuit.zkey", default_value = "circuit_final.zkey")]
    key: PathBuf,
    /// The witness, from circom's generator
    #[arg(value_name = "witness.wtns", default_value = "witness.wtns")]
    witness: PathBuf,
    /// Where to write the proof
    #[arg(value_name = "proof.json", default_value = "proof.json")]
    proof: PathBuf,
    /// Where to write the public inputs
    #[arg(value_name = "public.json", default_value = "public.json")]
    public: PathBuf,
    /// Reports the backend and the time of each stage on standard error
    #[arg(short, long)]
    verbose: bool,
}

/// What the threads report.
enum Event {
    Opened(Device),
    Loaded(AnyProver),
    Witness(WitnessFile, AnyAssignment),
}

type Events = Sender<provium::Result<Event>>;

/// Everything that is quick to check is checked before the key is read.
pub fn run(arguments: &Arguments) -> Result<()> {
    let start = Instant::now();
    let (sender, events) = mpsc::channel();
    let witness_path = arguments.witness.clone();
    let may_block = witness_path == Path::new("-")
        || witness_path.metadata().is_ok_and(|found| !found.is_file() && !found.is_dir());
    if may_block {
        read_witness(sender.clone(), move || open_pipe(&witness_path));
    }
    let key = KeyFile::open(&arguments.key)?;
    if !may_block {
        let witness = WitnessFile::open(&arguments.witness)?;
        key.check_witness(&witness)?;
        read_witness(sender.clone(), || Ok(witness));
    }
    let inputs = [&*arguments.key, &arguments.witness];
    let outputs = Outputs::plan([&arguments.proof, &arguments.public], &inputs)?;

    let bar = progress_bar()?;
    let report = |stage: &str, since: Instant| {
        if arguments.verbose {
            bar.suspend(|| tell(format!("{stage} in {:.3} s", since.elapsed().as_secs_f64())));
        }
    };
    let key_name = arguments.key.display().to_string();
    let header = key.header();
    load_key(sender, key, &bar);
    let mut opened = None;
    let mut prover = None;
    let mut assignment = None;
    // The first failure ends the command, and nothing waits for the other thread.
    for event in events {
        match event? {
            Event::Opened(device) => {
                cpu_warning(&device).inspect(|it| bar.suspend(|| tell(format!("warning: {it}"))));
                opened = Some((device, Instant::now()));
            }
            Event::Loaded(loaded) => {
                opened.as_ref().inspect(|(_, since)| report("Uploaded the key", *since));
                bar.set_message("Reading the witness");
                prover = Some(loaded);
            }
            Event::Witness(file, values) => {
                header.check_witness(&key_name, &file)?;
                assignment = Some(values);
            }
        }
    }
    let (((device, _), prover), assignment) =
        opened.zip(prover).zip(assignment).context("a thread failed")?;
    report(&format!("Read the files and opened {} ({})", device.name(), device.reason()), start);

    bar.set_message("Proving");
    let proving = Instant::now();
    let JsonProof { proof, public } =
        prover.prove(&assignment, JsonStyle::Indented).with_context(|| {
            format!("{} cannot be proved with {key_name}", arguments.witness.display())
        })?;
    report("Proved and verified", proving);
    drop(bar);
    outputs.write([proof + "\n", public + "\n"])?;
    // The witness's buffers are wiped behind the proof. The system frees the key faster than we can.
    device.synchronize()?;
    std::mem::forget(prover);
    Ok(())
}

fn open_pipe(path: &Path) -> provium::Result<WitnessFile> {
    match path == Path::new("-") || path == Path::new("/dev/stdin") {
        true => WitnessFile::from_reader("standard input", io::stdin()),
        false => WitnessFile::open(path),
    }
}

fn read_witness(
    events: Events,
    open: impl FnOnce() -> provium::Result<WitnessFile> + Send + 'static,
) {
    thread::spawn(move || {
        let read = |file| AnyAssignment::read(&file).map(|values| Event::Witness(file, values));
        let _ = events.send(open().and_then(read));
    });
}

fn load_key(events: Events, key: KeyFile, bar: &ProgressBar) {
    // A failure drops the bar, which clears it.
    let bar = bar.downgrade();
    let progress =
        move |done, total| bar.upgrade().map_or((), |bar| bar.set_position(100 * done / total));
    thread::spawn(move || {
        let open = || {
            let device = Device::new()?;
            let _ = events.send(Ok(Event::Opened(device.clone())));
            Ok(device)
        };
        // Precomputation takes longer than it saves in one proof.
        let prover = AnyProver::load(&key, Box::new(open), &ProverOptions::new(), &progress);
        let _ = events.send(prover.map(Event::Loaded));
    });
}

/// It draws only if standard error is a terminal, and clears itself when it is dropped.
fn progress_bar() -> Result<ProgressBar> {
    let style = ProgressStyle::with_template("{spinner} {msg:19} {wide_bar} {pos:>3}% {elapsed}")?;
    let bar = ProgressBar::new(100).with_style(style).with_finish(ProgressFinish::AndClear);
    bar.set_message("Loading the key");
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(100));
    }
    Ok(bar)
}

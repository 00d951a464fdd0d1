//! The `provium` command and its server as processes, with a large key in the page cache.

mod large_key;

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use ark_bn254::{Bn254, Fr};
use ark_groth16::{Groth16, PreparedVerifyingKey, prepare_verifying_key};
use provium::__private::Bytes;
use provium::BackendChoice;
use serde_json::Value;
use taceo_circom_types::groth16::{Proof, PublicInput};
use tempfile::TempDir;

use crate::cases::{Case, Needs};
use crate::results::Record;
use crate::runner::Runner;

pub fn cases() -> Vec<Case> {
    let on_cpu = |runner: &mut Runner| command(runner, 20, BackendChoice::Cpu);
    vec![
        Case::on_gpu("command/groth16/20", |runner| command(runner, 20, BackendChoice::Cuda)),
        Case::on_gpu("command/groth16/22", |runner| command(runner, 22, BackendChoice::Cuda)),
        Case {
            name: "command/groth16/20/cpu".into(),
            needs: Needs::Nothing,
            run: Box::new(on_cpu),
        },
        Case::on_gpu("serve/groth16/20", |runner| serve(runner, 20)),
    ]
}

/// Cargo and the bundle put the command beside this program, or above it if this is a test.
fn program() -> Result<PathBuf> {
    let this = std::env::current_exe()?;
    let mut candidates = this.ancestors().skip(1).take(2).map(|folder| folder.join("provium"));
    let found = candidates.find(|path| path.is_file());
    found.with_context(|| format!("the command `provium` is not beside {}", this.display()))
}

/// A folder with the files `key` and `witness`.
struct Circuit {
    folder: TempDir,
    key: PreparedVerifyingKey<Bn254>,
    backend: BackendChoice,
}

impl Circuit {
    fn new(runner: &Runner, log_len: u32, backend: BackendChoice) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        let [key, witness] = ["key", "witness"].map(|name| folder.path().join(name));
        let key = large_key::write(runner.sized_len(log_len), &key, &witness)?;
        let has_to_do_without = runner.is_smoke() && provium::devices().is_err();
        let backend = if has_to_do_without { BackendChoice::Cpu } else { backend };
        Ok(Self { folder, key: prepare_verifying_key(&key), backend })
    }

    fn provium(&self, arguments: &[&str]) -> Result<Command> {
        let mut command = Command::new(program()?);
        command.current_dir(&self.folder).env("PROVIUM_BACKEND", self.backend.to_string());
        command.args(arguments);
        Ok(command)
    }

    fn read(&self, name: &str) -> Result<Vec<u8>> {
        Ok(fs::read(self.folder.path().join(name))?)
    }

    fn verify(&self, proof: Value, public: Value) -> Result<()> {
        let proof: Proof<Bn254> = serde_json::from_str(&proof.to_string())?;
        let PublicInput::<Fr>(public) = serde_json::from_str(&public.to_string())?;
        let is_valid = Groth16::<Bn254>::verify_proof(&self.key, &proof.into(), &public)?;
        ensure!(is_valid, "ark-groth16 refuses the proof");
        Ok(())
    }
}

/// From the start of the process to its end. A first run, which is not timed, gives the peak memory.
fn command(runner: &mut Runner, log_len: u32, backend: BackendChoice) -> Result<Record> {
    let circuit = Circuit::new(runner, log_len, backend)?;
    let mut command = circuit.provium(&["key", "witness", "proof", "public"])?;
    let peak = peak_memory(command.spawn()?)?;
    let us = runner.measure("provium", &mut || {
        let start = Instant::now();
        ensure!(command.status()?.success(), "the command failed");
        Ok(start.elapsed())
    })?;
    let json = |name| anyhow::Ok(serde_json::from_slice(&circuit.read(name)?)?);
    circuit.verify(json("proof")?, json("public")?)?;
    let key_bytes = Bytes(fs::metadata(circuit.folder.path().join("key"))?.len() as usize);
    let note = format!("a key of {key_bytes}; the host's memory peaks at {}", Bytes(peak));
    Ok(Record { us, note: Some(note), ..Record::default() })
}

/// Watches `child` to its end. The system's own figure for a child includes its parent's memory.
fn peak_memory(mut child: Child) -> Result<usize> {
    let mut peak = 0;
    while child.try_wait()?.is_none() {
        let status = fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap_or_default();
        let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
        let kib = line.and_then(|line| line.split_whitespace().next()?.parse::<usize>().ok());
        peak = peak.max(kib.unwrap_or(0) << 10);
        std::thread::sleep(Duration::from_millis(1));
    }
    Ok(peak)
}

struct Server(Child);

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// From connecting over loopback to the last byte of the reply.
fn serve(runner: &mut Runner, log_len: u32) -> Result<Record> {
    let circuit = Circuit::new(runner, log_len, BackendChoice::Cuda)?;
    let mut command = circuit.provium(&["serve", "--listen", "127.0.0.1:0", "large=key"])?;
    let start = Instant::now();
    let mut server = Server(command.stderr(Stdio::piped()).spawn()?);
    let mut log = BufReader::new(server.0.stderr.take().context("the server has no log")?).lines();
    let line = log.next().context("the server ended")??;
    let note = format!("the server starts in {:.2} s", start.elapsed().as_secs_f64());
    let url = line.split(' ').find(|word| word.starts_with("http://")).context(line.clone())?;
    std::thread::spawn(|| log.count());

    let url = format!("{url}/prove/large");
    let witness = circuit.read("witness")?;
    let mut reply = Value::Null;
    let us = runner.measure("provium", &mut || {
        let request = ureq::post(&url).config().proxy(None).build();
        let start = Instant::now();
        let body = request.send(&witness[..])?.body_mut().read_to_vec()?;
        let time = start.elapsed();
        reply = serde_json::from_slice(&body)?;
        Ok(time)
    })?;
    circuit.verify(reply["proof"].take(), reply["publicSignals"].take())?;
    Ok(Record { us, note: Some(note), ..Record::default() })
}

//! The subcommands, and the calls of rapidsnark and snarkjs that stand for them.

use std::ffi::OsString;
use std::path::Path;

use clap::{CommandFactory, Parser, Subcommand};

use crate::{prove, verify};

#[derive(Parser)]
#[command(
    name = "provium",
    version,
    about = "Zero-knowledge proving on the GPU",
    override_usage = "provium <COMMAND>\n       \
        provium [groth16] <circuit.zkey> <witness.wtns> <proof.json> <public.json>"
)]
pub enum Command {
    /// Lists the processor, the driver and the GPUs, or says why CUDA is unavailable
    Devices,
    /// Proves or verifies a circom circuit, with snarkjs's files
    #[command(
        subcommand,
        override_usage = "provium groth16 <COMMAND>\n       \
            provium groth16 [--verbose] <circuit.zkey> <witness.wtns> <proof.json> <public.json>"
    )]
    Groth16(Groth16),
    /// Keeps keys on the GPU, and proves witnesses that come over HTTP
    #[cfg(feature = "serve")]
    Serve(crate::serve::Arguments),
    /// snarkjs's name for `groth16 prove`
    #[command(name = "g16p", hide = true)]
    Prove(prove::Arguments),
    /// snarkjs's name for `groth16 verify`
    #[command(name = "g16v", hide = true)]
    Verify(verify::Arguments),
}

#[derive(Subcommand)]
pub enum Groth16 {
    /// Proves a witness, and writes the proof as snarkjs does
    Prove(prove::Arguments),
    /// Checks a proof. The exit code is 0 only if it is valid
    Verify(verify::Arguments),
}

pub fn parse() -> Command {
    Command::parse_from(spelled_out(std::env::args_os().collect()))
}

/// Puts `groth16 prove` before four paths that lack either word or both.
fn spelled_out(mut arguments: Vec<OsString>) -> Vec<OsString> {
    let options_end = arguments.iter().position(|it| it == "--").unwrap_or(arguments.len());
    let is_word = |&(index, argument): &(usize, &OsString)| {
        index > options_end || argument == "-" || !argument.as_encoded_bytes().starts_with(b"-")
    };
    let words: Vec<_> = arguments.iter().enumerate().skip(1).filter(is_word).collect();
    let command = Command::command();
    let groth16 = command.find_subcommand("groth16").expect("it is declared above");
    // A key may have the name of a subcommand.
    let is_key = |word: &OsString, parent: &clap::Command| {
        let is_subcommand = word == "help" || parent.find_subcommand(word).is_some();
        !is_subcommand || is_key_file(word.as_ref())
    };
    match words[..] {
        [(1, first), (_, key), _, _, _] if first == "groth16" && is_key(key, groth16) => {
            arguments.insert(2, "prove".into());
        }
        [(_, key), _, _, _] if is_key(key, &command) => {
            arguments.splice(1..1, ["groth16".into(), "prove".into()]);
        }
        _ => {}
    }
    arguments
}

fn is_key_file(path: &Path) -> bool {
    path.is_file() && provium_arkworks::circom::KeyFile::open(path).is_ok()
}

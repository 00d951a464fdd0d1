//! `provium groth16 verify`.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use provium_arkworks::__private::{JsonFile, Verdict, verify_json};

/// Enough for a key with a million public inputs.
const MAX_BYTES: u64 = 256 << 20;

#[derive(clap::Args)]
pub struct Arguments {
    /// The verifying key, from `snarkjs zkey export verificationkey`
    #[arg(value_name = "verification_key.json", default_value = "verification_key.json")]
    key: PathBuf,
    /// The public inputs
    #[arg(value_name = "public.json", default_value = "public.json")]
    public: PathBuf,
    /// The proof
    #[arg(value_name = "proof.json", default_value = "proof.json")]
    proof: PathBuf,
    /// As snarkjs accepts it. It changes nothing
    #[arg(short, long, hide = true)]
    verbose: bool,
}

/// The verdicts have snarkjs's words, which scripts look for.
pub fn run(arguments: &Arguments) -> Result<()> {
    let files = [read(&arguments.key)?, read(&arguments.public)?, read(&arguments.proof)?];
    let [key, public, proof] = files.each_ref().map(|(name, text)| JsonFile { name, text });
    if let Verdict::Invalid(cause) = verify_json(key, public, proof)? {
        bail!("Invalid proof: {cause}");
    }
    // The exit code is the verdict, whether or not anybody reads this.
    let _ = writeln!(io::stdout(), "OK!");
    Ok(())
}

/// A file's name and text. Windows saves text with a byte order mark, and often as UTF-16.
fn read(path: &Path) -> Result<(String, String)> {
    let name = path.display().to_string();
    let mut bytes = Vec::new();
    let outcome = match path == Path::new("-") {
        true => io::stdin().take(MAX_BYTES + 1).read_to_end(&mut bytes),
        false => File::open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes)),
    };
    let len = outcome.with_context(|| format!("{name}: it cannot be read"))?;
    ensure!(len as u64 <= MAX_BYTES, "{name}: it is over the limit of 256 MiB for JSON");
    Ok((name, encoding_rs::UTF_8.decode(&bytes).0.into_owned()))
}

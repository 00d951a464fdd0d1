//! `demo` and `vectors`, which the program `tool` does.

use std::ffi::OsString;
use std::process::{Command, ExitCode};

use anyhow::Result;

use crate::cargo::{self, Backends, Profile};
use crate::{Forwarded, hand_over, toolkit};

pub fn run(
    subcommand: &str,
    profile: Profile,
    Forwarded { arguments }: &Forwarded,
) -> Result<ExitCode> {
    let variable = std::env::var("PROVIUM_BACKEND").unwrap_or_default();
    let backends = backends(arguments, &variable, toolkit::has_driver);
    let mut build = cargo::workspace("build", profile, backends)?;
    let tool = cargo::build(build.args(["--bin", "tool"]))?.program("tool")?;
    hand_over(Command::new(tool).arg(subcommand).args(arguments))
}

/// CUDA is left out, with nvcc and the kernels, unless it might run. The tool judges odd names.
fn backends(arguments: &[OsString], variable: &str, has_driver: fn() -> bool) -> Backends {
    let mut words =
        arguments.iter().filter_map(|word| word.to_str()).flat_map(|word| word.splitn(2, '='));
    let named = words.find(|&word| word == "--backend").and_then(|_| words.next());
    let choice = named.filter(|name| !name.eq_ignore_ascii_case("auto")).unwrap_or(variable);
    match choice.trim().trim_matches(['"', '\'']).to_ascii_lowercase().as_str() {
        "cuda" | "emulated" => Backends::CpuAndCuda,
        "auto" | "" if has_driver() => Backends::CpuAndCuda,
        _ => Backends::Cpu,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cuda_is_built_only_if_it_might_run() {
        let has_cuda = |line: &str, variable, has_driver| {
            let arguments: Vec<_> = line.split(' ').map(OsString::from).collect();
            backends(&arguments, variable, has_driver) == Backends::CpuAndCuda
        };
        assert!(has_cuda("--log-rows 8", "", || true) && !has_cuda("--log-rows 8", "", || false));
        assert!(!has_cuda("a --backend CPU", "cuda", || true));
        assert!(has_cuda("--backend=emulated a", "cpu", || false));
        assert!(has_cuda("--backend auto", "Cuda", || false));
    }
}

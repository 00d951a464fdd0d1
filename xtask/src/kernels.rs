//! `build-kernels`: fills the cache that the kernels' build script reads, and shows ptxas's figures.

use std::path::PathBuf;
use std::{env, fs};

use anyhow::{Context, Error, Result};
use clap::Args;

use crate::{root, toolkit};

#[derive(Args)]
pub struct Options {
    /// Architectures such as 80,90, or `all` for those that users get [default: PROVIUM_CUDA_ARCHS]
    #[arg(long, num_args = 1.., value_name = "ARCH")]
    arch: Vec<String>,
}

/// What one kernel uses on one architecture. Sizes are in bytes.
#[derive(Debug, Default, PartialEq, Eq)]
struct Usage {
    kernel: String,
    arch: String,
    registers: u32,
    static_shared: u32,
    stack: u32,
    spill_stores: u32,
    spill_loads: u32,
}

pub fn run(options: &Options) -> Result<()> {
    let nvcc = toolkit::ensure_nvcc()?;
    let list = match options.arch.join(",") {
        list if list.is_empty() => env::var("PROVIUM_CUDA_ARCHS").unwrap_or_default(),
        list if list.eq_ignore_ascii_case("all") => String::new(),
        list => list,
    };
    let archs = nvcc.archs(&list).map_err(Error::msg)?;
    let cache = env::var_os("PROVIUM_KERNEL_CACHE")
        .map_or(root().join("target/kernel-cache"), PathBuf::from);
    let (major, minor) = nvcc.version;
    println!("{} (CUDA {major}.{minor}) for {archs:?}", nvcc.path.display());
    let fatbins =
        nvcc.compile_all(&root().join("kernels/cuda"), &[], &archs, &cache).map_err(Error::msg)?;

    println!(
        "{:<36}{:>7}{:>10}{:>15}{:>7}{:>22}",
        "kernel", "arch", "registers", "static shared", "stack", "spill stores / loads"
    );
    let mut count = 0;
    let mut spilling = 0;
    for fatbin in fatbins {
        let log = fatbin.path.with_extension("log");
        let log = fs::read_to_string(&log).with_context(|| log.display().to_string())?;
        println!("{} ({} KiB)", fatbin.name, fs::metadata(&fatbin.path)?.len() >> 10);
        let mut usages = parse(&log);
        usages.sort_by_cached_key(|usage| (natural_key(&usage.kernel), natural_key(&usage.arch)));
        for Usage { kernel, arch, registers, static_shared, stack, spill_stores, spill_loads } in
            usages
        {
            let spills = format!("{spill_stores} / {spill_loads}");
            println!(
                "  {kernel:<34}{arch:>7}{registers:>10}{static_shared:>15}{stack:>7}{spills:>22}"
            );
            count += 1;
            spilling += usize::from(spill_stores > 0);
        }
    }
    println!("{count} kernels, of which {spilling} spill");
    Ok(())
}

/// Puts `pass_2` before `pass_10`.
fn natural_key(name: &str) -> (String, u32) {
    let stem = name.trim_end_matches(|character: char| character.is_ascii_digit());
    (stem.into(), name[stem.len()..].parse().unwrap_or(0))
}

fn parse(log: &str) -> Vec<Usage> {
    let usage = |section: &str| {
        let number_before = |unit| {
            let digits = section.split_once(unit).and_then(|(before, _)| before.rsplit(' ').next());
            digits.and_then(|digits| digits.parse().ok()).unwrap_or(0)
        };
        let mut quoted = section.split('\'').step_by(2);
        Some(Usage {
            kernel: quoted.next()?.into(),
            arch: quoted.next()?.into(),
            registers: number_before(" registers"),
            static_shared: number_before(" bytes smem"),
            stack: number_before(" bytes stack frame"),
            spill_stores: number_before(" bytes spill stores"),
            spill_loads: number_before(" bytes spill loads"),
        })
    };
    log.split("Compiling entry function '").skip(1).filter_map(usage).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kernel_gets_its_own_figures() {
        let usages = parse(
            "ptxas info    : 0 bytes gmem
ptxas info    : Compiling entry function 'first' for 'sm_80'
ptxas info    : Function properties for first
    0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads
ptxas info    : Used 24 registers, used 0 barriers
ptxas info    : Compiling entry function 'second' for 'sm_90'
ptxas info    : Function properties for second
    16 bytes stack frame, 12 bytes spill stores, 20 bytes spill loads
ptxas info    : Used 64 registers, used 1 barriers, 4224 bytes smem",
        );
        let first = Usage {
            kernel: "first".into(),
            arch: "sm_80".into(),
            registers: 24,
            ..Usage::default()
        };
        let second = Usage {
            kernel: "second".into(),
            arch: "sm_90".into(),
            registers: 64,
            static_shared: 4224,
            stack: 16,
            spill_stores: 12,
            spill_loads: 20,
        };
        assert_eq!(usages, [first, second]);
    }
}

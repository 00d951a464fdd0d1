//! Every kernel that is shipped must have run on the emulator.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};

use crate::harness::{Rig, Target, Trial};

/// The kernels that only a card can run, each with a comment that says why and names its test.
const GPU_ONLY: &[&str] = &[];

/// Shows that the quick trials are enough for the sanitizer.
pub fn after_quick() -> Vec<Trial> {
    vec![trial("quick/launches-every-kernel")]
}

pub fn at_the_end() -> Vec<Trial> {
    vec![trial("every-kernel-was-launched")]
}

fn trial(name: &str) -> Trial {
    Trial::new(name, &[Target::Emulated], all_were_launched).after_all_before()
}

fn all_were_launched(_: &Rig) -> Result<()> {
    let mut shipped = BTreeSet::new();
    for fatbin in provium_kernels::ALL {
        shipped.extend(provium_emulator::kernel_names(fatbin.bytes).context(fatbin.name)?);
    }
    ensure!(!shipped.is_empty(), "the fatbins have no kernels");
    let launched = provium_emulator::launched_kernels();
    let missed: Vec<&str> = shipped.difference(&launched).map(String::as_str).collect();
    let unexcused: Vec<_> = missed.iter().filter(|name| !GPU_ONLY.contains(name)).collect();
    ensure!(unexcused.is_empty(), "these kernels were never launched: {unexcused:?}");
    let stale: Vec<_> = GPU_ONLY.iter().filter(|name| !missed.contains(name)).collect();
    ensure!(
        stale.is_empty(),
        "these kernels are listed as GPU-only, but ran or are gone: {stale:?}"
    );
    Ok(())
}

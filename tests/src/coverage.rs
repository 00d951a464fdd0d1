//! Every kernel that is shipped must have run on the emulator.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};

use crate::harness::{Rig, Target, Trial};

/// It follows the quick trials, and so also shows that they are enough for the sanitizer.
pub fn trials() -> Vec<Trial> {
    let trial = Trial::new("quick/launches-every-kernel", &[Target::Emulated], all_were_launched);
    vec![trial.after_all_before()]
}

fn all_were_launched(_: &Rig) -> Result<()> {
    let mut shipped = BTreeSet::new();
    for fatbin in provium_kernels::ALL {
        for name in provium_emulator::kernel_names(fatbin.bytes).context(fatbin.name)? {
            ensure!(shipped.insert(name.clone()), "two kernels are called {name}");
        }
    }
    ensure!(!shipped.is_empty(), "the fatbins have no kernels");
    let launched = provium_emulator::launched_kernels();
    let missed: Vec<_> = shipped.difference(&launched).collect();
    ensure!(missed.is_empty(), "these kernels were never launched: {missed:?}");
    Ok(())
}

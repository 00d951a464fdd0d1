//! Opens each target, runs seeded cases on it, and judges every call.

mod call;
mod draw;
mod guards;
mod storage;
mod target;

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use parking_lot::Mutex;
use provium::prelude::*;
use provium::{Device, DeviceStream};
use provium_testkit::SplitMix64;

pub use call::{Expect, panic_as_error};
pub use guards::left_on_heap;
pub use storage::{Cells, modulus_of};
pub use target::Target;
#[cfg(feature = "cuda")]
pub use target::{is_on_gpu, run_on_gpu};

/// Tests take turns, since the guards watch the whole process.
pub static ALONE: Mutex<()> = Mutex::new(());

/// One run of a family, with its own random numbers.
pub struct Case<'a> {
    pub target: Target,
    pub device: Device,
    pub stream: DeviceStream,
    random: Cell<SplitMix64>,
    report: &'a Report,
}

/// Makes some calls, and ends early with `None` if an operand is not to be had.
pub type Family = fn(&Case<'_>) -> Option<()>;

#[derive(Default)]
struct Report {
    /// For each operation, how many calls gave an error and how many a result.
    outcomes: RefCell<BTreeMap<&'static str, [usize; 2]>>,
    /// The first call with each kind of fault in each operation.
    faults: RefCell<BTreeMap<(&'static str, &'static str), String>>,
}

/// Runs `cases` of `family`, and panics with all the faults that they find.
pub fn run(target: Target, cases: u64, family: Family) {
    let _alone = ALONE.lock();
    let seed = match std::env::var("PROVIUM_TEST_SEED").unwrap_or_default().trim() {
        "" => 0,
        seed => seed.parse().expect("PROVIUM_TEST_SEED is a number"),
    };
    let report = Report::default();
    let mut seeds = SplitMix64(seed);
    target::with_driver(seed, &mut || {
        let live = (!target.is_dry()).then(|| target.open(0));
        for _ in 0..cases {
            // A fresh dry run has fresh peaks.
            let device = live.clone().unwrap_or_else(|| target.open(seeds.draw()));
            let stream = device.stream();
            let random = Cell::new(SplitMix64(seeds.draw()));
            let case = Case { target, device, stream, random, report: &report };
            family(&case);
            case.check("synchronize", &(), true, || case.device.synchronize());
        }
        let faults: Vec<_> = report.faults.take().into_values().collect();
        assert!(faults.is_empty(), "with the seed {seed}:\n{}", faults.join("\n"));
    });
    let outcomes = report.outcomes.into_inner();
    println!("errors and results: {outcomes:?}");
    let results: usize = outcomes.values().map(|[_, results]| results).sum();
    assert!(results > cases as usize, "no call of the family gave a result");
}

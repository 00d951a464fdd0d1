//! The testkit's checks of scans and transposes, on every backend.

use anyhow::Result;
use provium::prelude::*;
use provium::{Device, ErrorKind, MatrixLayout, Monoid, NttField, Prefix, Product, Sum};
use provium_testkit::{Check, Suite, ensure_same_words, random_elements};

use crate::for_each_field;
use crate::harness::{Rig, Target, Trial, ensure_error};

/// The least work that launches the kernels of each field.
pub fn quick_trials() -> Vec<Trial> {
    for_each_field!(quick_trial()).into()
}

pub fn trials() -> Vec<Trial> {
    let mut scans: Vec<_> = for_each_field!(Suite::scan_checks()).into_iter().flatten().collect();
    scans.extend(Suite::septic_scan_checks());
    let transposes = for_each_field!(Suite::transpose_checks()).into_iter().flatten();
    let mut trials = vec![Trial::new("scan/own-operation", Target::DRIVERS, own_operation)];
    trials.extend(scans.into_iter().map(also_with_long_runs));
    trials.extend(transposes.map(|check| Trial::of_check(check, Target::BACKENDS)));
    trials
}

/// Runs `check` on each backend, and on a GPU once more [`with_long_runs`].
pub fn also_with_long_runs(check: Check<Device>) -> Trial {
    Trial::new(check.name.clone(), Target::BACKENDS, move |rig| {
        let suite = rig.suite()?;
        check.run(&suite)?;
        with_long_runs(&suite.backend)
            .map_or(Ok(()), |backend| check.run(&suite.with_backend(backend)))
    })
}

/// A handle whose scans give each lane as many elements as those of a large input do.
pub fn with_long_runs(device: &Device) -> Option<Device> {
    #[cfg(feature = "cuda")]
    if let Some(cuda) = device.as_cuda() {
        let limits = provium::cuda::__private::Limits { min_blocks: 1, ..Default::default() };
        return Some(cuda.with_limits(limits).into());
    }
    let _ = device;
    None
}

fn quick_trial<F: NttField>() -> Trial {
    Trial::new(format!("quick/scan-and-transpose/{}", F::NAME), Target::DRIVERS, |rig| {
        let run = |device: Device| -> Result<Vec<F>> {
            let stream = device.stream();
            let input = random_elements::<F>(1, 2 * 70 * 9);
            let mut data = stream.zeros(input.len())?;
            device.transpose_batch(&stream, &input, &mut data, 70, 9, MatrixLayout::RowMajor)?;
            device.scan(&stream, &mut data, Product, Prefix::Exclusive)?;
            device.scan(&stream, &mut data, Sum, Prefix::Inclusive)?;
            Ok(stream.download(&data)?)
        };
        ensure_same_words("the output", &run(rig.device()?)?, &run(provium::Cpu::new()?.into())?)
    })
}

fn own_operation(rig: &Rig) -> Result<()> {
    struct Largest;
    impl Monoid<u32> for Largest {
        fn identity() -> u32 {
            0
        }

        fn combine(left: u32, right: u32) -> u32 {
            left.max(right)
        }
    }
    let device = rig.device()?;
    let outcome = device.scan(&device.stream(), &mut [2, 1], Largest, Prefix::Inclusive);
    ensure_error(outcome, ErrorKind::Unsupported, &["Largest"]).map(drop)
}

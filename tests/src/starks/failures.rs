//! What only the emulator can show: a driver that fails, and the bytes that cross the bus.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use p3_air::{Air, AirBuilder, BaseAir, WindowAccess};
use p3_matrix::dense::RowMajorMatrix;
use provium::ErrorKind;
use provium_emulator::{Counters, Failure};
use provium_plonky3::{BatchProver, Prover};
use provium_stock::airs::{Member, Single, parts};
use provium_stock::bytes;
use provium_stock::configurations::Settings;
use provium_stock::random::Plan;

use super::ensure_error;
use super::provers::Provers;
use super::provers::koalabear::{self, F};
use crate::harness::{Rig, Target, Trial};

pub fn trials() -> Vec<Trial> {
    vec![
        Trial::new("starks/failures/sweep", &[Target::Emulated], sweep),
        Trial::new("starks/failures/lost-device", &[Target::Emulated], lost_device),
        Trial::new("starks/bytes-on-the-bus", &[Target::Emulated], traffic),
        Trial::new("starks/head-start", &[Target::Emulated], head_start),
    ]
}

/// The failures that each proof gets, spread over its driver calls.
const FAILURES: u64 = 40;

type Prove<'a> = &'a dyn Fn(&provium::Device) -> Result<Vec<u8>>;

fn sweep(rig: &Rig) -> Result<()> {
    let settings = Settings { queries: 2, max_log_arity: 2, ..Settings::PLAIN };
    let plan = Plan { derived: 2, ..Plan::small(2) };
    let claim = Single::<F>::random(plan, 1);
    let batch = Member::<F>::batch(&[Plan { lookups: 1, ..plan }], 1);
    let provers: [Prove<'_>; 2] = [&|device| F::prove(device, settings, &claim), &|device| {
        F::prove_batch(device, settings, &batch)
    }];
    let emulator = rig.emulator();
    let mut device = rig.device()?;
    for prove in provers {
        let right = prove(&device)?;
        let before = emulator.counters().calls;
        prove(&device)?;
        let calls = emulator.counters().calls - before;
        let mut errors = 0;
        for turn in 0..FAILURES {
            let index = (turn * calls + rig.seed() % calls) / FAILURES;
            emulator.inject(Failure::of_call(index, [701, 2][turn as usize % 2]));
            let outcome = prove(&device);
            let context = format!("after call {index}, {:?}, failed", emulator.failed_call());
            emulator.recover();
            match outcome {
                Ok(proof) => ensure!(proof == right, "{context}: a wrong proof"),
                Err(error) => {
                    errors += 1;
                    if error.downcast::<provium::Error>()?.kind() == ErrorKind::DeviceLost {
                        drop(device);
                        device = rig.device()?;
                    }
                }
            }
            let again = prove(&device).context(context.clone())?;
            ensure!(again == right, "{context}: the next proof is wrong");
        }
        ensure!(errors > FAILURES / 4, "only {errors} failures gave an error");
    }
    Ok(())
}

/// A kernel's fault is an error from then on, until the device is opened again.
fn lost_device(rig: &Rig) -> Result<()> {
    let settings = Settings::PLAIN;
    let claim = Single::<F>::random(Plan::small(3), rig.seed());
    let config = koalabear::config(&rig.device()?, settings)?;
    let prover = Prover::new(&config, &claim.air, 3, koalabear::preprocess(&config, &claim)?)?;
    let prove = || prover.prove(&claim.trace, &claim.public_values);
    let right = bytes(&prove()?)?;
    rig.emulator().inject(Failure::of_next("cuLaunchKernelEx", 719).sticky());
    ensure_error(prove(), ErrorKind::DeviceLost, "719")?;
    rig.emulator().recover();
    ensure_error(prove(), ErrorKind::DeviceLost, "719")?;
    drop((prover, config));
    ensure!(F::prove(&rig.device()?, settings, &claim)? == right, "the next proof is wrong");
    Ok(())
}

/// Each trace goes up once and the preprocessed columns not at all, and little more than the proof
/// comes back.
fn traffic(rig: &Rig) -> Result<()> {
    let settings = Settings { queries: 4, ..Settings::PLAIN };
    let plan = Plan { free: 60, preprocessed: 60, periodic: 0, ..Plan::small(10) };
    let config = koalabear::config(&rig.device()?, settings)?;
    let check = |cells: usize, prove: &dyn Fn() -> Result<Vec<u8>>| {
        let before = rig.emulator().counters();
        let proof = prove()?.len() as u64;
        let trace = 4 * cells as u64;
        let Counters { bytes_to_device, bytes_to_host, .. } = rig.emulator().counters();
        let up = bytes_to_device - before.bytes_to_device;
        let down = bytes_to_host - before.bytes_to_host;
        ensure!(up >= trace && up < trace * 5 / 4, "{up} bytes went up for a trace of {trace}");
        ensure!(
            down < 2 * proof && 8 * proof < trace,
            "{down} bytes came back for a proof of {proof}"
        );
        Ok(())
    };
    let claim = Single::<F>::random(plan, rig.seed());
    let prover = Prover::new(&config, &claim.air, 10, koalabear::preprocess(&config, &claim)?)?;
    check(claim.trace.values.len(), &|| bytes(&prover.prove(&claim.trace, &claim.public_values)?))?;

    let batch = Member::<F>::batch(&[Plan { lookups: 2, ..plan }], rig.seed());
    let (airs, log_rows, public_values) = parts(&batch);
    let prover =
        BatchProver::new(&config, &airs, &log_rows, koalabear::prover_data(&config, &batch)?)?;
    let trace = &batch[0].trace;
    check(trace.values.len(), &|| bytes(&prover.prove(&[trace], &public_values)?))
}

/// Even a first proof's trace goes up while its AIR is evaluated: this AIR waits for that.
fn head_start(rig: &Rig) -> Result<()> {
    struct Waiting<'a>(&'a (dyn Fn() -> bool + Sync));

    impl BaseAir<F> for Waiting<'_> {
        fn width(&self) -> usize {
            1 << 10
        }
    }

    impl<AB: AirBuilder<F = F>> Air<AB> for Waiting<'_> {
        fn eval(&self, builder: &mut AB) {
            let deadline = Instant::now() + Duration::from_secs(120);
            while !self.0() {
                assert!(Instant::now() < deadline, "the upload waits for the AIR");
                std::thread::sleep(Duration::from_millis(1));
            }
            builder.assert_bool(builder.main().current_slice()[0]);
        }
    }

    let config = koalabear::config(&rig.device()?, Settings { queries: 2, ..Settings::PLAIN })?;
    let trace = RowMajorMatrix::new(vec![F::new(1); 1 << 18], 1 << 10);
    let emulator = rig.emulator();
    let uploads = || emulator.counters().bytes_to_device / size_of_val(&trace.values[..]) as u64;
    let proof = provium_plonky3::prove(&config, &Waiting(&|| uploads() > 0), &trace, &[])?;
    ensure!(uploads() == 1, "the trace went up {} times", uploads());
    let later = Prover::new(&config, &Waiting(&|| true), 8, None)?.prove(&trace, &[])?;
    ensure!(bytes(&proof)? == bytes(&later)?, "the head start changes the proof");
    Ok(())
}

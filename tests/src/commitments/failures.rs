//! What the emulator's driver can show: failures, and the bytes that cross the bus.

use anyhow::{Context, Result, ensure};
use provium::{Config, Sharing};
use provium_emulator::{Config as Machine, Failure};

use super::scheme::Case;
use super::setups::{Narrow, bytes};
use crate::harness::Rig;

/// Fails driver calls all through a proof. Each run gives an error or the right proof, and leaks
/// nothing, and the same scheme then proves again unless the device is lost.
pub fn sweep(rig: &Rig) -> Result<()> {
    let emulator = rig.emulator();
    let case = Case::<Narrow>::new(&[&[(3, 3)], &[(1, 512)]]);
    let config = Config::new().sharing(Sharing::Exclusive).staging_memory(8192);
    let wanted = case.wanted()?;
    let mut errors = 0;
    // Seeds differ in which calls they leave out.
    for index in (rig.seed() % 5..).step_by(5) {
        emulator.reset(Machine::default().seed(rig.seed() + index));
        let ours = case.ours(&rig.open(&config)?)?;
        emulator.inject(Failure::of_call(index, 2));
        let outcome = case.prove(&ours).map(|proved| bytes(&proved));
        let Some(call) = emulator.failed_call() else {
            emulator.recover();
            ensure!(outcome? == wanted && errors > 20, "{errors} errors in {index} calls");
            return Ok(());
        };
        let context = || format!("after call {index}, {call}, gave {:?}", outcome.as_ref().err());
        ensure!(outcome.iter().all(|found| *found == wanted), "{}: a wrong proof", context());
        errors += u64::from(outcome.is_err());
        match case.prove(&ours) {
            Err(error) if error.kind() == provium::ErrorKind::DeviceLost => {}
            again => {
                ensure!(bytes(&again.with_context(context)?) == wanted, "{}: the next", context())
            }
        }
        drop(ours);
        let faults = emulator.faults();
        let leaks = emulator.leaks();
        ensure!(faults.is_empty() && leaks.is_empty(), "{}: {faults:?}, {leaks:?}", context());
    }
    unreachable!("a proof makes a finite number of calls")
}

/// The trace goes up once, and little more than the proof comes back.
pub fn traffic(rig: &Rig) -> Result<()> {
    let case = Case::<Narrow>::new(&[&[(6, 600)]]);
    let ours = case.ours(&rig.device()?)?;
    let before = rig.emulator().counters();
    let proof = bytes(&case.prove(&ours)?).len() as u64;
    let after = rig.emulator().counters();
    let trace = 64 * 600 * 4;
    let up = after.bytes_to_device - before.bytes_to_device;
    let down = after.bytes_to_host - before.bytes_to_host;
    ensure!((trace..trace + trace / 8).contains(&up), "{up} bytes went up for a trace of {trace}");
    ensure!(down < proof + proof / 8, "{down} bytes came back for a proof of {proof}");
    Ok(())
}

//! Reserves a proof's memory on a GPU, with as much for its MSMs as fits.

use std::sync::Arc;

use parking_lot::Mutex;
use provium::__private::reservation::{Blueprint, JobOptions};
use provium::{Device, Error, Result};

/// The first limit on an MSM's scratch memory, for each of a proof's values.
const SCRATCH_PER_VALUE: usize = 128;

/// A smaller limit would make no chunk shorter.
const MIN_SCRATCH: usize = 32 << 10;

/// Those of one key, with no limit on scratch memory and then with ever half as much.
#[derive(Debug, Default)]
pub struct Blueprints(Mutex<Vec<Arc<Blueprint>>>);

impl Blueprints {
    /// Waits for the memory of the fastest proof that would fit if no other job ran, and gives the device to
    /// make it on. `queue` does all of a proof's work there, with so many `values`.
    pub fn reserve(
        &self,
        device: &Device,
        values: usize,
        queue: &dyn Fn(&Device) -> Result<()>,
    ) -> Result<Device> {
        if device.as_cpu().is_some() {
            return Ok(device.clone());
        }
        let halve = |&bytes: &usize| (bytes > MIN_SCRATCH).then_some(bytes / 2);
        let limits = std::iter::successors(Some(SCRATCH_PER_VALUE * values), halve);
        let mut least = usize::MAX;
        for (index, scratch_bytes) in [usize::MAX].into_iter().chain(limits).enumerate() {
            let blueprint = {
                let mut known = self.0.lock();
                if known.len() == index {
                    let options = JobOptions { scratch_bytes, ..JobOptions::default() };
                    known.push(Arc::new(device.record(options, queue)?));
                }
                known[index].clone()
            };
            if let Some(job) = device.reserve(&blueprint)? {
                return Ok(job);
            }
            least = least.min(blueprint.bytes());
        }
        Err(Error::out_of_memory(
            "groth16: proving, even in the shortest chunks",
            least,
            device.room(),
        ))
    }
}

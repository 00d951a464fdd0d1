//! The prover context: its settings, memory, streams, failures and devices.

#[cfg(feature = "cuda")]
mod devices;
mod dry_run;
#[cfg(feature = "cuda")]
mod failures;
#[cfg(feature = "cuda")]
mod l2;
mod lifetimes;
mod pinned;
mod pools;
mod programs;
mod settings;
mod spans;
#[cfg(feature = "cuda")]
mod streams;

use anyhow::Result;
use provium::prelude::*;
use provium::{BabyBear, Cpu, Device, MatrixMut, NttOptions};
use provium_testkit::{Suite, ensure_same_words, random_elements};

use crate::harness::{Target, Trial, private};

const MIB: usize = 1 << 20;

pub fn trials() -> Vec<Trial> {
    let modules = [
        settings::trials,
        lifetimes::trials,
        pinned::trials,
        pools::trials,
        dry_run::trials,
        programs::trials,
        spans::trials,
        #[cfg(feature = "cuda")]
        streams::trials,
        #[cfg(feature = "cuda")]
        l2::trials,
        #[cfg(feature = "cuda")]
        devices::trials,
        #[cfg(feature = "cuda")]
        failures::trials,
    ];
    let checks = Suite::stream_checks().into_iter();
    let checks = checks.map(|check| Trial::of_check(check, Target::BACKENDS));
    checks.chain(modules.into_iter().flat_map(|trials| trials())).collect()
}

/// Two random columns, and their transform on a coset as the CPU computes it.
struct Sample {
    rows: usize,
    input: Vec<BabyBear>,
    output: Vec<BabyBear>,
}

impl Sample {
    fn new(log_rows: u32) -> Result<Self> {
        let rows = 1 << log_rows;
        let cpu = Cpu::open(&private())?;
        let input = random_elements(log_rows.into(), 2 * rows);
        let mut output = input.clone();
        cpu.ntt(&cpu.stream(), MatrixMut::column_major(&mut output, rows, 2)?, &Self::options())?;
        Ok(Self { rows, input, output })
    }

    fn options() -> NttOptions<BabyBear> {
        NttOptions::new().shift(BabyBear::COSET_SHIFT)
    }

    /// Uploads, transforms and downloads, on a stream each.
    fn compute(&self, device: &Device) -> provium::Result<Vec<BabyBear>> {
        let mut data = device.stream_for(provium::StreamRole::Upload).upload(&self.input)?;
        let matrix = MatrixMut::column_major(&mut data, self.rows, 2)?;
        device.ntt(&device.new_stream()?, matrix, &Self::options())?;
        device.stream_for(provium::StreamRole::Download).download(&data)
    }

    fn check(&self, device: &Device) -> Result<()> {
        ensure_same_words("the transform", &self.compute(device)?, &self.output)
    }
}

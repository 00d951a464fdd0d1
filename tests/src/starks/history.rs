//! What full-size jobs need, on dry runs: whatever ran before, a job that fits runs.

use anyhow::{Context, Result, ensure};
use p3_field::PrimeCharacteristicRing;
use p3_keccak_air::{KeccakAir, NUM_KECCAK_COLS};
use p3_matrix::dense::RowMajorMatrix;
use provium::prelude::*;
use provium::{Bn254Fr, Buffer, Config, Device, ErrorKind, MatrixMut, NttOptions};
use provium_plonky3::{MemoryPlan, Prover, Residence};
use provium_stock::airs::Single;
use provium_stock::configurations::Settings;
use provium_stock::random::{Plan, Random, draw};

use super::provers::babybear::{self, F, Ours};
use crate::harness::{Rig, Target, Trial, ensure_error, private};

const MIB: usize = 1 << 20;
const GIB: usize = 1 << 30;

pub fn trials() -> Vec<Trial> {
    vec![
        Trial::new("starks/history/random", Target::DRIVERS, random_histories),
        Trial::new("starks/history/known", Target::DRIVERS, known_histories),
        Trial::new("starks/peaks", Target::DRIVERS, peaks),
        Trial::new("starks/the-least-need", Target::DRIVERS, least_need),
    ]
}

const SETTINGS: Settings = Settings { queries: 100, ..Settings::PLAIN };

#[derive(Clone, Copy, Debug)]
enum Job {
    Keccak {
        log_rows: usize,
    },
    Stark {
        log_rows: usize,
        width: usize,
        degree: usize,
    },
    Transform {
        log_len: usize,
    },
    /// Memory that stays, as a key's does.
    Keep {
        bytes: usize,
    },
    Free {
        index: usize,
    },
}

/// A described GPU, on which even a proof only allocates.
struct Machine {
    device: Device,
    kept: Vec<Buffer<u8>>,
}

impl Machine {
    fn new(rig: &Rig, config: Config) -> Result<Self> {
        let mut gpu = provium::devices()?.swap_remove(0);
        gpu.memory = 80 * GIB;
        Ok(Self { device: rig.open(&config.dry_run_of(gpu))?, kept: Vec::new() })
    }

    fn prover(&self, job: Job) -> Result<Prover<Ours>> {
        let config = babybear::config(&self.device, SETTINGS)?;
        Ok(match job {
            Job::Keccak { log_rows } => Prover::new(&config, &KeccakAir {}, log_rows, None)?,
            Job::Stark { log_rows, width, degree } => {
                let plan = Plan {
                    free: width - 1,
                    derived: 1,
                    degree,
                    preprocessed: 0,
                    periodic: 0,
                    public: 0,
                    ..Plan::small(2)
                };
                Prover::new(&config, &Single::<F>::random(plan, 1).air, log_rows, None)?
            }
            _ => unreachable!("it is no proof"),
        })
    }

    /// Nothing reads the trace, so its pages are never made.
    fn prove(&self, job: Job, log_rows: usize, width: usize) -> Result<Option<MemoryPlan>> {
        let prover = self.prover(job)?;
        prover.prove(RowMajorMatrix::new(F::zero_vec(width << log_rows), width), &[])?;
        Ok(prover.last_plan())
    }

    /// The plan, if it is a proof.
    fn run(&mut self, job: Job) -> Result<Option<MemoryPlan>> {
        let stream = self.device.stream();
        match job {
            Job::Keccak { log_rows } => return self.prove(job, log_rows, NUM_KECCAK_COLS),
            Job::Stark { log_rows, width, .. } => return self.prove(job, log_rows, width),
            Job::Transform { log_len } => {
                let mut column = stream.zeros::<Bn254Fr>(1 << log_len)?;
                let matrix = MatrixMut::column_major(&mut column, 1 << log_len, 1)?;
                self.device.ntt(&stream, matrix, &NttOptions::new())?;
            }
            Job::Keep { bytes } => self.kept.push(stream.zeros(bytes)?),
            Job::Free { index } if !self.kept.is_empty() => {
                drop(self.kept.swap_remove(index % self.kept.len()))
            }
            Job::Free { .. } => {}
        }
        Ok(None)
    }
}

/// The peak of `job` in an empty pool with no cap.
fn need(rig: &Rig, job: Job) -> Result<usize> {
    let mut machine = Machine::new(rig, private())?;
    if let Job::Keccak { .. } | Job::Stark { .. } = job {
        return Ok(machine.prover(job)?.dry_run()?.peak);
    }
    machine.run(job)?;
    Ok(machine.device.stats().peak)
}

/// Each job that fits must run, and a proof with its fastest plan. Gives the number of those.
fn replay(rig: &Rig, cap: usize, is_fixed: bool, jobs: &[Job]) -> Result<usize> {
    let config = private().max_memory(cap).min_memory(if is_fixed { cap } else { 0 });
    let (mut machine, mut count) = (Machine::new(rig, config)?, 0);
    for (index, &job) in jobs.iter().enumerate() {
        if machine.device.stats().live + need(rig, job)? > cap / 100 * 95 {
            continue;
        }
        let history =
            || format!("the last of {:?} under {cap} bytes, fixed: {is_fixed}", &jobs[..=index]);
        let plan = machine.run(job).with_context(history)?;
        ensure!(
            plan.is_none_or(|plan| plan.residence == Residence::Resident),
            "{plan:?} for {}",
            history()
        );
        count += 1;
    }
    Ok(count)
}

fn random_histories(rig: &Rig) -> Result<()> {
    let random = &mut Random::new(rig.seed());
    for turn in 0..12 {
        let cap = draw(random, 2..=12) * GIB;
        let jobs = Vec::from_iter((0..40).map(|_| match draw(random, 0..=9) {
            0..=2 => Job::Stark {
                log_rows: draw(random, 16..=22),
                width: draw(random, 2..=300),
                degree: draw(random, 2..=5),
            },
            3 => Job::Transform { log_len: draw(random, 10..=26) },
            4 => Job::Keep { bytes: draw(random, 1..=4 * MIB) },
            5..=7 => Job::Keep { bytes: draw(random, 1..=cap / 3) },
            _ => Job::Free { index: draw(random, 0..=99) },
        }));
        ensure!(replay(rig, cap, turn % 2 == 1, &jobs)? > 10, "hardly any job fitted");
    }
    Ok(())
}

fn known_histories(rig: &Rig) -> Result<()> {
    let [small, large] = [17, 18].map(|log_rows| Job::Keccak { log_rows });
    let stark = |log_rows, width, degree| Job::Stark { log_rows, width, degree };
    let (wide, tall, quartic) = (stark(18, 300, 3), stark(20, 60, 3), stark(19, 18, 4));
    let histories = [
        (8_000_000_000, vec![small, large]),
        (8_000_000_000, vec![small, Job::Transform { log_len: 22 }, large]),
        (8_000_000_000, vec![small, Job::Keep { bytes: 300 * MIB }, large]),
        (need(rig, wide)?.max(need(rig, tall)?) / 4 * 5, vec![wide, tall]),
    ];
    for (cap, jobs) in histories {
        for is_fixed in [false, true] {
            ensure!(
                replay(rig, cap, is_fixed, &jobs)? == jobs.len(),
                "one of {jobs:?} does not fit"
            );
        }
    }
    let mut uncapped = Machine::new(rig, private())?;
    let plan = uncapped.run(quartic)?.map(|plan| plan.residence);
    let mut capped =
        Machine::new(rig, private().max_memory(uncapped.device.stats().peak_reserved))?;
    for _ in 0..3 {
        ensure!(capped.run(quartic)?.map(|plan| plan.residence) == plan, "a repetition needs more");
    }
    Ok(())
}

fn peaks(rig: &Rig) -> Result<()> {
    let of = |log_rows, width| need(rig, Job::Stark { log_rows, width, degree: 3 });
    let (keccak, narrow) = (need(rig, Job::Keccak { log_rows: 18 })?, of(26, 4)?);
    ensure!(keccak < 11 * GIB / 2 && narrow < 24 * GIB, "the peaks are {keccak} and {narrow}");
    let mut wrong = Vec::new();
    for (log_rows, rest) in [(20, 510), (24, 250)] {
        let mut last = 0;
        for width in [4, 16, 60, 128, 300, 511, 512] {
            // The manual's formula.
            let (peak, formula) = (of(log_rows, width)?, (8 * width + rest) << log_rows);
            if peak < last || peak.abs_diff(formula) > peak / 10 {
                wrong.push((log_rows, width, peak >> log_rows));
            }
            last = peak;
        }
    }
    ensure!(wrong.is_empty(), "these heights and widths take other bytes for each row: {wrong:?}");
    Ok(())
}

fn least_need(rig: &Rig) -> Result<()> {
    let machine = Machine::new(rig, private().max_memory(128 * MIB))?;
    let prover = machine.prover(Job::Keccak { log_rows: 20 })?;
    let least = prover.plans()?.pop().context("there is no plan")?;
    let error = ensure_error(prover.dry_run(), ErrorKind::OutOfMemory, &["leanest plan"])?;
    let figures = (error.bytes_needed(), error.bytes_free());
    ensure!(figures == (Some(least.device_bytes), Some(128 * MIB)), "{error}, for {least:?}");
    Ok(())
}

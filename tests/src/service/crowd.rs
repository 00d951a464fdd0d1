//! STARKs, Groth16 proofs and MSMs that compete for one device's memory.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};
use ark_bn254::{Bn254, Fr};
use ark_groth16::r1cs_to_qap::LibsnarkReduction;
use parking_lot::Mutex;
use provium::__private::reservation::JobOptions;
use provium::prelude::*;
use provium::{Bn254G1, Config, Device, ErrorKind};
use provium_arkworks::ProverOptions;
use provium_plonky3::{Prover, ShardProver};
use provium_stock::airs::{Member, Single, parts};
use provium_stock::bytes;
use provium_stock::configurations::Settings;
use provium_stock::random::Plan;
use provium_testkit::{KnownBases, random_elements};
use rayon::prelude::*;

use crate::groth16::circuit::{Circuit, Setup};
use crate::harness::{Rig, Target, Trial, ensure_error, private};
use crate::starks::provers::koalabear::{self, F};

pub fn trials() -> Vec<Trial> {
    vec![
        Trial::new("service/threads-wait-their-turn", Target::DRIVERS, threads_wait),
        Trial::new("service/rayons-workers-behind-a-mutex", Target::DRIVERS, behind_a_mutex),
        Trial::new("service/a-minute-of-mixed-proofs", &[Target::Cuda], a_minute),
        Trial::new("service/an-msm-takes-freed-memory", &[Target::Cuda], freed_memory).alone(),
        Trial::new("service/the-wait-can-be-bounded", Target::DRIVERS, bounded_wait),
        #[cfg(feature = "cuda")]
        Trial::new("service/failures-harm-no-other-proof", &[Target::Emulated], failures),
    ]
}

const SETTINGS: Settings = Settings { queries: 2, ..Settings::PLAIN };

/// Gives its result as bytes.
type Job = Box<dyn Fn() -> Result<Vec<u8>> + Sync>;

/// One job of each kind on a device, and what each gives alone.
struct Crowd {
    jobs: Vec<(Job, Vec<u8>)>,
    device: Device,
}

impl Crowd {
    /// Under a cap with room for `fitting` of the largest job, and not for one more.
    fn new(rig: &Rig, fitting: usize) -> Result<Self> {
        let config = private().block_size(4096);
        let log_size = if rig.target.is_emulated() { 4 } else { 13 };
        let setup =
            Setup::new::<LibsnarkReduction>(Circuit::new(1, 1 << (log_size - 1), rig.seed()))?;
        let open = |config: &Config| Self::on(rig.open(config)?, &setup, log_size, rig.seed());
        let uncapped = open(&config)?;
        let stats = uncapped.device.stats();
        let need = stats.peak - stats.live;
        let crowd = open(&config.max_memory(stats.live + fitting * need + need / 4))?;
        ensure!(
            crowd.jobs.iter().zip(&uncapped.jobs).all(|(a, b)| a.1 == b.1),
            "the cap changes a result"
        );
        Ok(crowd)
    }

    fn on(device: Device, setup: &Setup<Bn254>, log_size: usize, seed: u64) -> Result<Self> {
        let config = koalabear::config(&device, SETTINGS)?;
        let batch = Member::<F>::small_batch(log_size, seed);
        let (airs, _, public_values) = parts(&batch);
        let shards = ShardProver::new(&config, &airs, koalabear::prover_data(&config, &batch)?)?;
        let traces: Vec<_> = batch.into_iter().map(|member| member.trace).collect();
        let claim =
            Single::<F>::random(Plan { free: 40, preprocessed: 0, ..Plan::small(log_size) }, seed);
        let groth16 = setup.libsnark(&device, &ProverOptions::new().precompute(0))?;
        let assignment = setup.assignment.clone();
        let bases = KnownBases::<Bn254G1>::random(seed, 1 << log_size).points;
        let (scalars, stream) = (random_elements::<Fr>(seed, bases.len()), device.stream());

        let jobs: [Job; 4] = [
            Box::new(move || bytes(&shards.prove(&traces, &public_values)?)),
            Box::new(move || {
                bytes(&provium_plonky3::prove(
                    &config,
                    &claim.air,
                    &claim.trace,
                    &claim.public_values,
                )?)
            }),
            Box::new(move || {
                let proof = groth16.prove_unchecked(&assignment, Fr::from(3), Fr::from(4))?;
                Ok(format!("{proof:?}").into_bytes())
            }),
            Box::new(move || {
                Ok(stream.backend().msm(&stream, &bases, &scalars)?.to_string().into_bytes())
            }),
        ];
        let jobs =
            jobs.into_iter().map(|job| job().map(|alone| (job, alone))).collect::<Result<_>>()?;
        Ok(Self { jobs, device })
    }

    fn run(&self, number: usize) -> Result<()> {
        let (job, alone) = &self.jobs[number % self.jobs.len()];
        ensure!(job()? == *alone, "job {number} gives another result than alone");
        Ok(())
    }

    /// Calls `work` with each thread's number, and checks that all memory comes back.
    fn in_threads(&self, count: usize, work: &(dyn Fn(usize) -> Result<()> + Sync)) -> Result<()> {
        // Twiddles may have given way, or have come back.
        let state = || {
            let stats = self.device.stats();
            let others = stats.blocks.iter().filter(|block| block.label != "twiddles");
            (others.map(|block| block.bytes).sum::<usize>(), stats.live + self.device.room())
        };
        let before = state();
        thread::scope(|scope| {
            let threads: Vec<_> =
                (0..count).map(|number| scope.spawn(move || work(number))).collect();
            threads
                .into_iter()
                .try_for_each(|it| it.join().map_err(|_| anyhow!("a thread panicked"))?)
        })?;
        let after = state();
        ensure!(after == before, "the held and the usable bytes went from {before:?} to {after:?}");
        Ok(())
    }
}

fn threads_wait(rig: &Rig) -> Result<()> {
    let crowd = Crowd::new(rig, 1)?;
    let each = if rig.target.is_emulated() { 1 } else { 4 };
    crowd.in_threads(16, &|first| (first..first + each).try_for_each(|number| crowd.run(number)))
}

/// A worker that stole another proof while it held the mutex would wait for itself.
fn behind_a_mutex(rig: &Rig) -> Result<()> {
    let (crowd, mutex) = (Crowd::new(rig, 1)?, Mutex::new(()));
    let count = if rig.target.is_emulated() { 8 } else { 64 };
    rayon::ThreadPoolBuilder::new().num_threads(4).build()?.install(|| {
        let numbers = || (0..count).into_par_iter().with_max_len(1);
        numbers().try_for_each(|number| crowd.run(number))?;
        numbers().try_for_each(|number| {
            let _alone = mutex.lock();
            crowd.run(number)
        })
    })
}

fn a_minute(rig: &Rig) -> Result<()> {
    let (crowd, next) = (Crowd::new(rig, 2)?, AtomicUsize::new(0));
    let end = Instant::now() + Duration::from_secs(60);
    crowd.in_threads(16, &|_| {
        while Instant::now() < end {
            crowd.run(next.fetch_add(1, Relaxed))?;
        }
        Ok(())
    })
}

/// The MSM starts in short chunks, and then the memory is freed.
fn freed_memory(rig: &Rig) -> Result<()> {
    let device = rig.open(&private().block_size(4096).max_memory(512 << 20))?;
    let (bases, stream) = (KnownBases::<Bn254G1>::random(rig.seed(), 1 << 19), device.stream());
    let copies = || {
        let sum = || device.msm(&stream, &bases.points, &bases.logs);
        let (sum, [copies]) = provium_tool::span_totals(["copy"], sum);
        sum.map(|sum| (sum, copies.count))
    };
    let ballast = stream.zeros::<u8>(510 << 20)?;
    let (wanted, cramped) = copies()?;
    let live = device.stats().live;
    let (sum, relieved) = thread::scope(|scope| {
        let summing = scope.spawn(copies);
        while device.stats().live == live && !summing.is_finished() {
            thread::yield_now();
        }
        drop(ballast);
        summing.join().expect("no MSM panics")
    })?;
    ensure!(sum == wanted, "the sums differ");
    ensure!(relieved < cramped / 2, "{relieved} copies, and {cramped} with no memory freed");
    Ok(())
}

fn bounded_wait(rig: &Rig) -> Result<()> {
    let device = rig.open(&private().block_size(4096).max_memory(16 << 20))?;
    let claim = Single::<F>::random(Plan { preprocessed: 0, ..Plan::small(4) }, rig.seed());
    let prove = |device: Device| {
        let prover = Prover::new(&koalabear::config(&device, SETTINGS)?, &claim.air, 4, None)?;
        anyhow::Ok(prover.prove(&claim.trace, &claim.public_values).map(drop))
    };
    prove(device.clone())??;
    let room = device.room();
    let all = device
        .record(JobOptions::default(), &|dry| dry.stream().zeros::<u8>(room - 8192).map(drop))?;
    let other_job = device.reserve(&all.into())?.ok_or_else(|| anyhow!("the room is not there"))?;
    thread::scope(|scope| {
        let patient = scope.spawn(|| prove(device.clone()));
        let impatient =
            scope.spawn(|| prove(device.clone().with_wait_limit(Duration::from_millis(20))));
        let refusal = impatient.join().expect("no prover panics");
        let has_waited = !patient.is_finished();
        drop(other_job);
        ensure_error(refusal?, ErrorKind::OutOfMemory, &["waiting 20ms, the limit"])?;
        ensure!(has_waited, "a proof ran in another job's memory");
        Ok(patient.join().expect("no prover panics")??)
    })
}

#[cfg(feature = "cuda")]
struct Panicking;

#[cfg(feature = "cuda")]
impl p3_air::BaseAir<F> for Panicking {
    fn width(&self) -> usize {
        1 << 12
    }
}

#[cfg(feature = "cuda")]
impl<AB: p3_air::AirBuilder<F = F>> p3_air::Air<AB> for Panicking {
    fn eval(&self, _: &mut AB) {
        panic!("a bug in the AIR");
    }
}

#[cfg(feature = "cuda")]
fn failures(rig: &Rig) -> Result<()> {
    use provium_emulator::{Config as Machine, Failure};

    use crate::harness::ensure_panics;

    let trace = p3_matrix::dense::RowMajorMatrix::new(vec![F::default(); 1 << 18], 1 << 12);
    for schedule in 0..2 {
        rig.emulator().reset(Machine::default().seed(rig.seed() ^ schedule));
        let (crowd, failed) = (Crowd::new(rig, 2)?, AtomicUsize::new(0));
        let config = koalabear::config(&crowd.device, SETTINGS)?;
        crowd.in_threads(6, &|number| {
            if number == 5 {
                return ensure_panics("a bug in the AIR", || {
                    provium_plonky3::prove(&config, &Panicking, &trace, &[])
                });
            }
            if number == 4 {
                rig.emulator().inject(Failure::of_next("cuLaunchKernelEx", 701));
            }
            crowd.run(number).or_else(|error| {
                ensure!(format!("{error:#}").contains("701"), "{error:#}");
                failed.fetch_add(1, Relaxed);
                crowd.run(number)
            })
        })?;
        ensure!(failed.into_inner() == 1, "one failed call did not fail just one job");
    }
    Ok(())
}

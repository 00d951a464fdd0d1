//! A prover in service: a zkVM's shards and tiny proofs, alone and from several threads on one device.

use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};
use p3_air::{Air, AirBuilder, BaseAir, WindowAccess};
use p3_batch_stark::{BatchProof, ProverData, StarkInstance, verify_batch};
use p3_koala_bear::KoalaBear;
use p3_matrix::Matrix as _;
use p3_matrix::dense::RowMajorMatrix;
use provium::__private::Bytes;
use provium::prelude::*;
use provium::{Buffer, Device, Matrix};
use provium_plonky3::{Pcs, Plonky3Field, Prover, ShardProver};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

use crate::cases::Case;
use crate::configurations::poseidon2::{Tree, With, config};
use crate::results::Record;
use crate::runner::{Runner, host_time};
use crate::schemes::refused;
use crate::shard::Shard;
use crate::stock::AnyDft;

type Ours = With<Pcs<Tree>>;

pub fn cases() -> Vec<Case> {
    vec![
        Case::on_gpu("prove/shard/resident", |runner| resident(runner, 0)),
        Case::on_gpu("prove/shard/64/resident", |runner| resident(runner, 6)),
        Case::on_gpu("prove/shard/4/new-heights", new_heights),
        Case::on_gpu("prove/tiny", |runner| tiny(runner, 1)),
        Case::on_gpu("prove/tiny/beside-shards", tiny_beside_shards),
        Case::on_gpu("rate/tiny", |runner| tiny(runner, 16)),
        Case::on_gpu("rate/shard/64", |runner| shards_in_flight(runner, 6, 8)),
        Case::on_gpu("rate/shard", |runner| shards_in_flight(runner, 0, 3)),
    ]
}

/// A shard, and a prover whose proof of it Plonky3 has accepted.
struct Service {
    device: Device,
    shard: Shard,
    prover: ShardProver<Ours>,
    proof: Vec<u8>,
}

impl Service {
    /// The shard has 2^`shrink` times fewer rows.
    fn new(runner: &mut Runner, shrink: usize) -> Result<Self> {
        let shrink = if runner.is_smoke() { 16 } else { shrink };
        let shard = Shard::generate(&|_| shrink, 19 - shrink);
        let device = runner.fresh_gpu()?;
        let config = config(device.clone())?;
        let log_rows: Vec<_> = shard.traces.iter().map(|it| it.height().ilog2() as usize).collect();
        let data = ProverData::from_airs_and_degrees(&config, &shard.airs, &log_rows);
        let prover =
            ShardProver::new(&config, &shard.airs, data.map_err(|error| anyhow!("{error:?}"))?)?;
        let proof = prover.prove(&shard.traces, &shard.public)?;
        verify_batch(&config, &shard.airs, &proof, &shard.public, prover.common())
            .map_err(refused)?;
        Ok(Self { device, shard, prover, proof: bytes(&proof)? })
    }

    /// Lends `shard`'s traces in device memory.
    fn with_resident<T>(
        &self,
        shard: &Shard,
        work: impl FnOnce(&[Matrix<'_, provium::KoalaBear>]) -> Result<T>,
    ) -> Result<T> {
        let stream = self.device.stream();
        let upload = |trace: &RowMajorMatrix<_>| stream.upload(KoalaBear::as_native(&trace.values));
        let buffers: Vec<Buffer<_>> = shard.traces.iter().map(upload).collect::<Result<_, _>>()?;
        stream.synchronize()?;
        let views = (buffers.iter().zip(&shard.traces))
            .map(|(cells, trace)| Matrix::row_major(cells, trace.height(), trace.width));
        work(&views.collect::<Result<Vec<_>, _>>()?)
    }
}

fn bytes(proof: &impl serde::Serialize) -> Result<Vec<u8>> {
    postcard::to_allocvec(proof).map_err(anyhow::Error::msg)
}

fn resident(runner: &mut Runner, shrink: usize) -> Result<Record> {
    let service = Service::new(runner, shrink)?;
    service.with_resident(&service.shard, |traces| {
        let prove = || service.prover.prove(traces, &service.shard.public);
        ensure!(bytes(&prove()?)? == service.proof, "resident traces give another proof");
        let us = runner.measure("provium", &mut || host_time(|| prove().map(drop)))?;
        let note = format!("peak {}, with the traces", Bytes(service.device.stats().peak));
        Ok(beside_plonky3(runner, us, &service.shard, &prove()?)?.noting(note))
    })
}

fn beside_plonky3(
    runner: &mut Runner,
    us: f64,
    shard: &Shard,
    ours: &BatchProof<Ours>,
) -> Result<Record> {
    let dft = AnyDft::fastest_for(&shard.traces[0]);
    let stock = dft.config()?;
    let parts = shard.airs.iter().zip(&shard.traces).zip(&shard.public);
    let instances: Vec<_> = parts
        .map(|((air, trace), public)| StarkInstance { air, trace, public_values: public.clone() })
        .collect();
    let data = ProverData::from_instances(&stock, &instances).map_err(refused)?;
    dft.beside(runner, us, &mut || {
        let start = Instant::now();
        let theirs = p3_batch_stark::prove_batch(&stock, &instances, &data).map_err(refused)?;
        let time = start.elapsed();
        // The rest follows a proof of work, which its threads race for.
        let cap = theirs.commitments.quotient_chunks;
        ensure!(cap == ours.commitments.quotient_chunks, "the proofs differ");
        Ok(time)
    })
}

/// Shards whose chips have half, a quarter or an eighth of their rows, at random. Each is proved when it is
/// new, and again.
fn new_heights(runner: &mut Runner) -> Result<Record> {
    let service = Service::new(runner, 2)?;
    let (mixes, least, log_program) = if runner.is_smoke() { (1, 15, 3) } else { (12, 1, 17) };
    let mut rng = SmallRng::seed_from_u64(1);
    let mut totals = [Duration::ZERO; 2];
    for _ in 0..mixes {
        let shrinks: [usize; 32] = std::array::from_fn(|_| rng.random_range(least..least + 3));
        let shard = Shard::generate(&|id| shrinks[id], log_program);
        service.with_resident(&shard, |traces| {
            // The GPU has been idle, and both of the timed proofs are to find it at its full clock.
            service.prover.prove(&service.shard.traces, &service.shard.public)?;
            let mut proofs = Vec::new();
            for total in &mut totals {
                let start = Instant::now();
                proofs.push(service.prover.prove(traces, &shard.public)?);
                *total += start.elapsed();
            }
            ensure!(bytes(&proofs[0])? == bytes(&proofs[1])?, "the proof varies");
            Ok(())
        })?;
    }
    let [us, again] = totals.map(|total| total.as_secs_f64() * 1e6 / f64::from(mixes));
    let note = format!("the mean of {mixes} mixes; {:.1} ms when they repeat", again / 1e3);
    Ok(Record { us, bar_us: Some(1.05 * again), note: Some(note), ..Record::default() })
}

fn shards_in_flight(runner: &mut Runner, shrink: usize, threads: u32) -> Result<Record> {
    let Service { shard, prover, proof, .. } = Service::new(runner, shrink)?;
    let each = if shrink == 0 { 4 } else { 16 };
    in_flight(runner, [threads, each], &proof, || prover.prove(&shard.traces, &shard.public))
}

/// The time for each proof, while `threads` threads make `each` proofs. Each one's last must be `right`.
fn in_flight<P: serde::Serialize + Send>(
    runner: &mut Runner,
    [threads, each]: [u32; 2],
    right: &[u8],
    prove: impl Fn() -> provium::Result<P> + Sync,
) -> Result<Record> {
    let [threads, each] = if runner.is_smoke() { [2, 1] } else { [threads, each] };
    let us = runner.measure("provium", &mut || {
        let start = Instant::now();
        let proofs = std::thread::scope(|scope| {
            let work = || (1..each).try_fold(prove()?, |_, _| prove());
            let workers: Vec<_> = (0..threads).map(|_| scope.spawn(work)).collect();
            Vec::from_iter(workers.into_iter().map(|it| it.join().expect("no prover panics")))
        });
        let time = start.elapsed() / (threads * each);
        for proof in proofs {
            ensure!(bytes(&proof?)? == right, "a proof differs from the one made alone");
        }
        Ok(time)
    })?;
    let note = format!("{:.0} proofs a second from {threads} threads", 1e6 / us);
    Ok(Record { us, note: Some(note), ..Record::default() })
}

/// In each four columns, the last is the product of the others, and the first goes on from that.
struct Cubic;

impl BaseAir<KoalaBear> for Cubic {
    fn width(&self) -> usize {
        16
    }
}

impl<AB: AirBuilder<F = KoalaBear>> Air<AB> for Cubic {
    fn eval(&self, builder: &mut AB) {
        let main = builder.main();
        for (row, next) in main.current_slice().chunks(4).zip(main.next_slice().chunks(4)) {
            builder.assert_eq(row[3], row[0] * row[1] * row[2]);
            builder.when_transition().assert_eq(next[0], row[3]);
        }
    }
}

const TINY_LOG_ROWS: usize = 10;

fn tiny_trace() -> RowMajorMatrix<KoalaBear> {
    let mut rng = SmallRng::seed_from_u64(1);
    let mut cells = Vec::<KoalaBear>::new();
    while cells.len() < 16 << TINY_LOG_ROWS {
        let first = cells.len().checked_sub(13).map_or_else(|| rng.random(), |above| cells[above]);
        let [second, third]: [KoalaBear; 2] = rng.random();
        cells.extend([first, second, third, first * second * third]);
    }
    RowMajorMatrix::new(cells, 16)
}

/// While another thread keeps the GPU busy with whole shards.
fn tiny_beside_shards(runner: &mut Runner) -> Result<Record> {
    let service = Service::new(runner, 0)?;
    let (trace, config) = (tiny_trace(), config(service.device.clone())?);
    let prover = Prover::new(&config, &Cubic, TINY_LOG_ROWS, None)?;
    let alone = bytes(&prover.prove(&trace, &[])?)?;
    let (rounds, mut times) = (if runner.is_smoke() { 1 } else { 10 }, Vec::new());
    service.with_resident(&service.shard, |traces| {
        let shard = || service.prover.prove(traces, &service.shard.public).map(drop);
        std::thread::scope(|scope| {
            let shards = scope.spawn(|| (0..rounds).try_for_each(|_| shard()));
            while times.is_empty() || !shards.is_finished() {
                let start = Instant::now();
                let proof = prover.prove(&trace, &[])?;
                times.push(start.elapsed().as_secs_f64() * 1e6);
                ensure!(bytes(&proof)? == alone, "a proof differs from the one made alone");
            }
            Ok(shards.join().expect("no prover panics")?)
        })
    })?;
    times.sort_by(f64::total_cmp);
    let (count, longest) = (times.len(), times[times.len() - 1] / 1e3);
    let note =
        format!("{count} proofs during {rounds} shards, of which the longest took {longest:.1} ms");
    Ok(Record { us: times[count / 2], note: Some(note), ..Record::default() })
}

fn tiny(runner: &mut Runner, threads: u32) -> Result<Record> {
    let trace = tiny_trace();
    let config = config(runner.fresh_gpu()?)?;
    let prover = Prover::new(&config, &Cubic, TINY_LOG_ROWS, None)?;
    let prove = || prover.prove(&trace, &[]);
    let proof = prove()?;
    p3_uni_stark::verify(&config, &Cubic, &proof, &[]).map_err(refused)?;
    if threads > 1 {
        return in_flight(runner, [threads, 64], &bytes(&proof)?, prove);
    }
    let us = runner.measure("provium", &mut || host_time(|| prove().map(drop)))?;
    let dft = AnyDft::fastest_for(&trace);
    let stock = dft.config()?;
    dft.beside(runner, us, &mut || {
        let trace = trace.clone();
        let start = Instant::now();
        let theirs = p3_uni_stark::prove(&stock, &Cubic, trace, &[]).map_err(refused)?;
        let time = start.elapsed();
        let cap = theirs.commitments.quotient_chunks;
        ensure!(cap == proof.commitments.quotient_chunks, "the proofs differ");
        Ok(time)
    })
}

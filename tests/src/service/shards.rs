//! One prover for changing heights, what a batch's tables cost, and what a user sees of them.

use anyhow::{Result, ensure};
use p3_air::{Air, AirBuilder, BaseAir, WindowAccess};
use p3_field::PrimeCharacteristicRing;
use p3_matrix::dense::RowMajorMatrix;
use provium::prelude::*;
use provium::{ErrorKind, HostBuffer, Matrix, PinnedAllocator};
use provium_plonky3::{Plonky3Field, Prover, ShardProver};
use provium_stock::airs::{Member, Single, parts};
use provium_stock::bytes;
use provium_stock::configurations::Settings;
use provium_stock::provers::Stock;
use provium_stock::random::Plan;
use provium_tool::span_totals;

use crate::harness::{Rig, Target, Trial, ensure_error, private};
use crate::starks::provers::koalabear::{self, F};

pub fn trials() -> Vec<Trial> {
    vec![
        Trial::new("service/changing-heights", Target::BACKENDS, changing_heights),
        Trial::new("service/spans", Target::DRIVERS, spans).alone(),
        Trial::new("service/the-users-strategies", Target::BACKENDS, strategies).alone(),
        Trial::new("service/a-sum-of-32768-columns", &[Target::Cpu, Target::Cuda], long_sum),
        #[cfg(feature = "cuda")]
        Trial::new("service/launches-for-many-tables", &[Target::Emulated], launches),
        #[cfg(feature = "cuda")]
        Trial::new("service/a-wide-pinned-trace", &[Target::Emulated], wide_pinned_trace).alone(),
    ]
}

const SETTINGS: Settings = Settings { queries: 2, ..Settings::PLAIN };

fn plan(log_rows: usize) -> Plan {
    Plan { preprocessed: 0, periodic: 0, lookups: 1, ..Plan::small(log_rows) }
}

/// Each member balances its own lookups. The last has preprocessed columns, and keeps its height.
fn shard(heights: [usize; 2], seed: u64) -> Vec<Member<F>> {
    let plans = [plan(heights[0]), plan(heights[1]), Plan { preprocessed: 2, ..plan(3) }];
    plans
        .iter()
        .zip(seed..)
        .flat_map(|(&plan, seed)| {
            let (air, trace, public_values) =
                provium_stock::random::RandomAir::generate(plan, seed);
            [Member {
                air: provium_stock::airs::Linked(air),
                log_rows: plan.log_rows,
                trace,
                public_values,
            }]
        })
        .collect()
}

fn changing_heights(rig: &Rig) -> Result<()> {
    let device = rig.device()?;
    let config = koalabear::config(&device, SETTINGS)?;
    let first = shard([4, 2], rig.seed());
    let prover =
        ShardProver::new(&config, &parts(&first).0, koalabear::prover_data(&config, &first)?)?;
    for heights in [[4, 2], [1, 6], [5, 5]] {
        // Repeated rows break the constraints, which no prover checks.
        let mut batch = first.clone();
        for (member, log_rows) in batch.iter_mut().zip(heights) {
            let cells = member.trace.values.iter().copied().cycle();
            member.trace.values = cells.take(member.trace.width << log_rows).collect();
            member.log_rows = log_rows;
        }
        let public_values = parts(&batch).2;
        let cells = |index: usize| F::as_native(&batch[index].trace.values);
        let resident = device.stream().upload(cells(0))?;
        let mut pinned = HostBuffer::zeros_in(cells(1).len(), PinnedAllocator::default())?;
        pinned.write()?.copy_from_slice(cells(1));
        let places = [resident.slice(..)?, pinned.slice(..)?, cells(2).into()];
        let traces = places.into_iter().zip(&batch).map(|(cells, member)| {
            Matrix::row_major(cells, 1 << member.log_rows, member.trace.width)
        });
        let traces = traces.collect::<Result<Vec<_>, _>>()?;
        let proof = bytes(&prover.prove(&traces, &public_values)?)?;
        ensure!(
            proof == F::prove_batch_stock(SETTINGS, &batch)?,
            "the proof at {heights:?} is not Plonky3's"
        );
        if device.as_cpu().is_none() {
            ensure!(prover.dry_run_with(&traces)?.peak > 0);
        }
        let swapped = [traces[0], traces[1], traces[0]];
        ensure_error(prover.prove(&swapped, &public_values), ErrorKind::InvalidInput, &[])?;
    }
    Ok(())
}

fn spans(rig: &Rig) -> Result<()> {
    let config = koalabear::config(&rig.open(&private())?, SETTINGS)?;
    let batch = shard([4, 2], rig.seed());
    let (airs, log_rows, public_values) = parts(&batch);
    let prover = ShardProver::new(&config, &airs, koalabear::prover_data(&config, &batch)?)?;
    let traces: Vec<_> = batch.iter().map(|member| &member.trace).collect();
    let names = [
        "prove",
        "commit_traces",
        "commit_permutations",
        "commit_quotients",
        "open_commitments",
        "table",
    ];
    let (stats, totals) = span_totals(names, || prover.dry_run(&log_rows));
    ensure!(
        stats?.peak > 0 && totals.iter().all(|total| total.count == 0),
        "a dry run has spans: {totals:?}"
    );
    let (proof, totals) = span_totals(names, || prover.prove(&traces, &public_values));
    // Each table has a span for its lookups and one for its quotient.
    let counts = totals.map(|total| total.count);
    ensure!(counts == [1, 1, 1, 1, 1, 6], "the spans {names:?} came {counts:?} times");
    ensure!(
        bytes(&proof?)? == F::prove_batch_stock(SETTINGS, &batch)?,
        "tracing changes the proof"
    );
    Ok(())
}

fn strategies(rig: &Rig) -> Result<()> {
    let device = rig.open(&private())?;
    let config = koalabear::config(&device, SETTINGS)?;
    let claim = Single::<F>::random(Plan { lookups: 0, ..plan(3) }, rig.seed());
    let compilations = || {
        let prove =
            || provium_plonky3::prove(&config, &claim.air, &claim.trace, &claim.public_values);
        let (proof, [total]) = span_totals(["compile_constraints"], prove);
        proof.map(|_| total.count)
    };
    device.caches().set_strategy(0, 7u8);
    ensure!(compilations()? == 1 && device.caches().strategy(0) == Some(7u8));
    device.caches().reset_strategies();
    ensure!(compilations()? == 0, "the program went with the user's strategies");
    Ok(())
}

/// The columns add up to the public value.
struct LongSum;

impl BaseAir<F> for LongSum {
    fn width(&self) -> usize {
        1 << 15
    }

    fn num_public_values(&self) -> usize {
        1
    }
}

impl<AB: AirBuilder<F = F>> Air<AB> for LongSum {
    fn eval(&self, builder: &mut AB) {
        let sum =
            builder.main().current_slice().iter().fold(AB::Expr::ZERO, |sum, &cell| sum + cell);
        builder.assert_eq(sum, builder.public_values()[0]);
    }
}

fn long_sum(rig: &Rig) -> Result<()> {
    let config = koalabear::config(&rig.device()?, SETTINGS)?;
    let prove = move || {
        let trace = RowMajorMatrix::new(vec![F::ONE; 4 << 15], 1 << 15);
        let sum = [F::new(1 << 15)];
        let proof = Prover::new(&config, &LongSum, 2, None)?.prove(&trace, &sum)?;
        ensure!(proof.opened_values.trace_local.len() == 1 << 15);
        let refusal = provium_plonky3::prove(&config, &LongSum, &trace, &[]);
        ensure_error(refusal, ErrorKind::InvalidInput, &["public"]).map(drop)
    };
    std::thread::Builder::new().stack_size(2 << 20).spawn(prove)?.join().expect("no prover panics")
}

/// Sixteen times as many tables of the same heights take as many launches, and hardly more calls.
#[cfg(feature = "cuda")]
fn launches(rig: &Rig) -> Result<()> {
    use p3_lookup::{Count, InteractionBuilder};

    /// Of degree 3, with a lookup.
    #[derive(Clone)]
    struct Chip;

    impl BaseAir<F> for Chip {
        fn width(&self) -> usize {
            2
        }
    }

    impl<AB: InteractionBuilder<F = F>> Air<AB> for Chip {
        fn eval(&self, builder: &mut AB) {
            let [value, count] = [0, 1].map(|column| builder.main().current_slice()[column]);
            builder.assert_eq(value * value * count, count);
            builder.push_interaction("bus", [value], Count::bounded(count.into(), 1));
        }
    }

    let config = koalabear::config(&rig.device()?, SETTINGS)?;
    let count = |tables: usize| {
        let (airs, public_values) = (vec![Chip; tables], vec![Vec::new(); tables]);
        let log_rows = Vec::from_iter((0..tables).map(|index| 2 + index % 2));
        let data = p3_batch_stark::ProverData::from_airs_and_degrees(&config, &airs, &log_rows);
        let prover =
            ShardProver::new(&config, &airs, data.map_err(|error| anyhow::anyhow!("{error:?}"))?)?;
        let trace = |&log_rows: &usize| RowMajorMatrix::new(vec![F::ONE; 2 << log_rows], 2);
        let traces: Vec<_> = log_rows.iter().map(trace).collect();
        prover.prove(&traces, &public_values)?;
        let before = rig.emulator().counters();
        prover.prove(&traces, &public_values)?;
        let after = rig.emulator().counters();
        anyhow::Ok([after.launches - before.launches, after.calls - before.calls])
    };
    let (few, many) = (count(4)?, count(64)?);
    ensure!(many[0] == few[0] && many[1] < few[1] * 5 / 4, "{few:?} for 4 tables, {many:?} for 64");
    Ok(())
}

/// Through a staging area of one page, its 2.5 MiB would take thousands of calls.
#[cfg(feature = "cuda")]
fn wide_pinned_trace(rig: &Rig) -> Result<()> {
    use provium::__private::strips::{Strip, StripBackend};

    const ROWS: usize = 1024;
    let stream = &rig.open(&private().staging_memory(4096))?.stream();
    let cells = provium_testkit::random_elements::<provium::KoalaBear>(rig.seed(), ROWS * 640);
    let mut pinned = HostBuffer::zeros_in(cells.len(), PinnedAllocator::default())?;
    pinned.write()?.copy_from_slice(&cells);
    let mut target = stream.zeros(ROWS * 320)?;
    let source = Matrix::row_major(&pinned, ROWS, 640)?;
    let before = rig.emulator().counters().calls;
    let strips = vec![Strip { source, columns: 320..640, target: (&mut target).into() }];
    stream.backend().upload_strips(stream, strips, &mut |_, _| Ok(()))?;
    let calls = rig.emulator().counters().calls - before;
    ensure!(calls < 100, "the upload took {calls} calls");
    let wanted = cells.chunks(640).flat_map(|row| &row[320..]).copied();
    ensure!(wanted.eq(stream.download(&target)?), "the strip is wrong");
    Ok(())
}

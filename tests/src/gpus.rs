//! Every kernel on an emulated A100 and RTX 4090, which refuse a launch that is past their limits.
//! Unit tests beside the planners do the same sums for sizes that the emulator cannot run.

use anyhow::{Context, Result, ensure};
use provium::__private::air::{
    AirBackend, AirOperands, Cell, Cosets, Expression, Graph, MAX_SLOTS, Node, Program, Row, Sink,
    SourceMatrix,
};
use provium::__private::{Extension, ExtensionField};
use provium::cuda::__private::Limits;
use provium::hal::Operation;
use provium::prelude::*;
use provium::{
    BabyBear, Bn254G1, Config, Cpu, Device, DeviceInfo, Goldilocks, Matrix, MatrixLayout,
    MsmOptions, Order,
};
use provium_emulator::{Config as Machine, Gpu};
use provium_kernels::{air, msm};
use provium_testkit::{Case, KnownBases, ensure_same_words, random_elements};

use crate::harness::{Rig, Target, Trial};

/// Full tiles take the most shared memory.
const TARGETS: &[Target] = &[Target::EmulatedFullTiles];

/// The quick trials among `others`, which launch every kernel, and the largest launches of the
/// families whose launches grow with their input.
pub fn trials(others: &[Trial]) -> Vec<Trial> {
    let is_quick = |trial: &&Trial| {
        let name = trial.name();
        name.starts_with("quick/") && !name.contains("/methods/") && !name.ends_with("every-kernel")
    };
    let mut cases: Vec<_> = others.iter().filter(is_quick).cloned().collect();
    cases.extend([
        Trial::new("largest-ntt-tiles", TARGETS, largest_ntt_tiles),
        Trial::new("widest-msm-windows", TARGETS, widest_msm_windows),
        Trial::new("largest-program", TARGETS, largest_program),
    ]);
    let mut trials = vec![Trial::new("gpus/absurd-descriptions", &[Target::Emulated], absurd)];
    for (name, gpu) in [("a100", Gpu::a100 as fn() -> Gpu), ("rtx4090", Gpu::rtx4090)] {
        trials.extend(cases.iter().cloned().map(|case| {
            Trial::new(format!("gpus/{name}/{}", case.name()), TARGETS, move |rig| {
                rig.emulator().reset(Machine::default().gpus([gpu()]));
                case.run(rig)
            })
        }));
    }
    trials
}

/// Shows that a trial got as far as it meant to.
fn ensure_launched_with(rig: &Rig, shared_bytes: u32) -> Result<()> {
    let most = rig.emulator().counters().most_shared_bytes;
    ensure!(most >= shared_bytes, "no launch had {shared_bytes} shared bytes, only {most}");
    Ok(())
}

/// One long line in a tile, many short ones, and a transform in several passes.
fn largest_ntt_tiles(rig: &Rig) -> Result<()> {
    let suite = rig.suite()?;
    for (log_rows, columns) in [(14, 1), (10, 17), (17, 1)] {
        let layout = MatrixLayout::RowMajor;
        let case = Case { layout, ..Case::new(Operation::Forward, log_rows, columns) };
        suite.compare::<BabyBear>(&case)?;
        suite.compare::<Goldilocks>(&case)?;
    }
    ensure_launched_with(rig, 64 << 10)
}

/// 2^24 expressions and more get windows of 20 bits, and fill a level of the sort. With a copy of the bases
/// for each window there is one set of buckets, which the emulator has the time for.
fn widest_msm_windows(rig: &Rig) -> Result<()> {
    let limits = Limits { min_window_bits: 20, ..Limits::default() };
    let device = Device::from(rig.device()?.as_cuda().context("no GPU")?.with_limits(limits));
    let (stream, known) = (device.stream(), KnownBases::<Bn254G1>::random(rig.seed(), 20));
    let options = MsmOptions::new().precompute(13 * size_of_val(&known.points[..]));
    let (bases, uniforms) =
        (device.upload_bases(&stream, &known.points, &options)?, random_elements(rig.seed(), 20));
    ensure!(device.msm(&stream, &bases, &uniforms)? == known.sum(0, &uniforms), "a wrong sum");
    ensure_launched_with(rig, msm::scatter_shared_bytes(1 << msm::MAX_LOG_SLOTS))
}

const COLUMNS: u32 = 60;
const LOG_ROWS: u32 = 8;

/// A weighted sum of the products of all pairs of squares of columns, whose squares outnumber the slots.
fn large_program() -> Result<Program> {
    let cells =
        (0..COLUMNS).map(|column| Expression::Cell(Cell { source: 0, row: Row::Next, column }));
    let squares = (0..COLUMNS).map(|cell| Expression::Mul(Node(cell), Node(cell)));
    let pairs = (0..COLUMNS * COLUMNS).map(|pair| [pair / COLUMNS, pair % COLUMNS]);
    let products = pairs.map(|[a, b]| Expression::Mul(Node(COLUMNS + a), Node(COLUMNS + b)));
    let expressions: Vec<_> = cells.chain(squares).chain(products).collect();
    let outputs =
        (2 * COLUMNS..expressions.len() as u32).map(|node| (Node(node), Sink::Fold(node % 7)));
    let program = Program::compile(
        &Graph { outputs: outputs.collect(), expressions, scale: Some(Node(0)) },
        4,
    )?;
    ensure!(program.parts().len() > 1 && program.slots() == MAX_SLOTS);
    ensure!(program.spills() > 0);
    Ok(program)
}

fn run(device: &Device, program: &Program) -> Result<Vec<BabyBear>> {
    let (stream, columns) = (device.stream(), COLUMNS as usize);
    let cells = stream.upload(&random_elements(1, columns << LOG_ROWS))?;
    let mut output = stream.zeros(program.columns::<Extension<BabyBear, 4>>() << LOG_ROWS)?;
    let matrix = Matrix::column_major(&cells, 1 << LOG_ROWS, columns)?;
    let operands = AirOperands::<Extension<BabyBear, 4>> {
        cosets: Cosets { log_size: LOG_ROWS, log_count: 0, order: Order::BitReversed },
        program,
        sources: vec![SourceMatrix::new(matrix)],
        uniforms: &[],
        alpha_powers: &Extension::unflatten(&random_elements(2, 7 * 4)),
        output: (&mut output).into(),
    };
    device.run_programs(&stream, vec![operands])?;
    Ok(stream.download(&output)?)
}

fn largest_program(rig: &Rig) -> Result<()> {
    let program = large_program()?;
    let wanted = run(&Cpu::new()?.into(), &program)?;
    ensure_same_words("the sums", &run(&rig.device()?, &program)?, &wanted)?;
    ensure_launched_with(rig, (4 * air::shared_bytes(MAX_SLOTS)) as u32)
}

/// A dry run may describe any GPU, and the memory for spills goes by its numbers.
fn absurd(rig: &Rig) -> Result<()> {
    let program = large_program()?;
    for (multiprocessors, shared_bytes) in [(0, 0), (u32::MAX, 1 << 40), (1, usize::MAX)] {
        let mut gpu = DeviceInfo::h100();
        (gpu.multiprocessors, gpu.shared_memory_per_block) = (multiprocessors, shared_bytes);
        let sums = run(&rig.open(&Config::new().dry_run_of(gpu))?, &program)?;
        ensure!(sums == [BabyBear::new(0); 4 << LOG_ROWS], "a dry run computed something");
    }
    Ok(())
}

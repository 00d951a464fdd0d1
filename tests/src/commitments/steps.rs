//! FRI's steps and the interpreter's sums in every extension field: a GPU against the CPU, whose own tests
//! compare it with the plain formulas.

use anyhow::{Result, ensure};
use provium::__private::air::{
    AirBackend, AirOperands, Cell, Cosets, Expression, Graph, Node, Program, Row, Sink,
    SourceMatrix,
};
use provium::__private::fri::{
    BarycentricSums, BarycentricWeights, DeepMatrix, DeepQuotient, DeepTerm, Fold, FriBackend,
    FriStep, InvertDifferences,
};
use provium::__private::matrices::{MatrixBackend, MatrixStep, RowCopy, RunningSums};
use provium::__private::strips::{Strip, StripBackend};
use provium::__private::{Extension, ExtensionField};
use provium::prelude::*;
use provium::{BabyBear, Cpu, Device, Goldilocks, KoalaBear, Matrix, MatrixMut, Order};
use provium_testkit::{ensure_invalid, ensure_same_words, random_elements};

use crate::harness::{Rig, Target, Trial};

/// Two chunks of the barycentric sums.
const LOG_ROWS: u32 = 10;
const ROWS: usize = 1 << LOG_ROWS;

/// A batch of the DEEP quotient's loads and some more, and no whole number of any warp's columns.
const COLUMNS: usize = 19;

pub fn quick_trials() -> Vec<Trial> {
    vec![
        trial::<Extension<BabyBear, 4>>(),
        trial::<Extension<BabyBear, 5>>(),
        trial::<Extension<BabyBear, 8>>(),
        trial::<Extension<KoalaBear, 4>>(),
        trial::<Extension<KoalaBear, 5>>(),
        trial::<Extension<KoalaBear, 8>>(),
        trial::<Extension<Goldilocks, 2>>(),
        trial::<Extension<Goldilocks, 3>>(),
        trial::<Extension<Goldilocks, 5>>(),
    ]
}

fn trial<E: ExtensionField>() -> Trial {
    let name = format!("quick/commitments/steps/{}-{}", E::Base::NAME, E::DEGREE);
    Trial::new(name, Target::DRIVERS, equal_the_cpus::<E>)
}

fn equal_the_cpus<E: ExtensionField>(rig: &Rig) -> Result<()> {
    let found = results::<E>(&rig.device()?, rig.seed())?;
    let wanted = results::<E>(&Cpu::new()?.into(), rig.seed())?;
    for ((step, found), (_, wanted)) in found.iter().zip(&wanted) {
        ensure!(wanted.iter().any(|word| !word.is_zero()), "{step} are all zero");
        ensure_same_words(step, found, wanted)?;
    }
    Ok(())
}

/// The name and the coefficients of each step's output.
type Outputs<F> = [(&'static str, Vec<F>); 8];

fn results<E: ExtensionField>(device: &Device, seed: u64) -> Result<Outputs<E::Base>> {
    let stream = &device.stream();
    let cells = stream.upload(&random_elements::<E::Base>(seed, ROWS * COLUMNS))?;
    let matrix = Matrix::column_major(&cells, ROWS, COLUMNS)?;
    let random = E::unflatten(&random_elements(seed ^ 1, COLUMNS * E::DEGREE));

    let mut inverses = [stream.zeros::<E>(ROWS)?, stream.zeros(ROWS)?];
    for (output, &point) in inverses.iter_mut().zip(&random) {
        let step = InvertDifferences { point, output: output.into() };
        device.fri_step(stream, FriStep::InvertDifferences(step))?;
    }

    let mut sums = stream.zeros(2 * COLUMNS)?;
    let weights = [0, 1]
        .map(|i| BarycentricWeights { inverses: (&inverses[i]).into(), offset: random[2 + i] });
    let step = BarycentricSums { matrix, rows: ROWS, weights, output: (&mut sums).into() };
    device.fri_step(stream, FriStep::BarycentricSums(step))?;

    let mut quotient = stream.upload(&inverses[0])?;
    let alpha_powers = stream.upload(&random)?;
    let term = |i: usize| DeepTerm {
        inverses: (&inverses[i]).into(),
        scale: random[4 + i],
        value: random[6 + i],
    };
    let step = DeepQuotient {
        matrices: vec![
            DeepMatrix { matrix, terms: vec![term(0), term(1)] },
            DeepMatrix { matrix, terms: vec![term(1)] },
        ],
        alpha_powers: (&alpha_powers).into(),
        output: (&mut quotient).into(),
    };
    device.fri_step(stream, FriStep::DeepQuotient(step))?;

    // The addend starts at an odd element, which is the least aligned.
    let mut folded = stream.zeros(ROWS / 2)?;
    let step = Fold {
        input: (&quotient).into(),
        beta: random[8],
        addend: Some((inverses[1].slice(1..=ROWS / 2)?, random[9])),
        output: (&mut folded).into(),
    };
    device.fri_step(stream, FriStep::Fold(step))?;

    let mut folded_columns = stream.zeros(E::DEGREE * ROWS)?;
    let operands = AirOperands {
        program: &fold_columns()?,
        cosets: Cosets { log_size: LOG_ROWS - 1, log_count: 1, order: Order::BitReversed },
        sources: vec![SourceMatrix::new(matrix)],
        uniforms: &[],
        alpha_powers: &random,
        output: (&mut folded_columns).into(),
    };
    device.run_programs(stream, vec![operands])?;

    let mut runs = stream.zeros(100 * 7)?;
    let target = MatrixMut::row_major(&mut runs, 100, 7)?;
    let starts = vec![ROWS - 33, 5, 6];
    let copy = RowCopy { source: matrix, columns: 3..10, starts, rows: 33, target, first_row: 1 };
    device.copy_rows(stream, vec![copy])?;

    let (mut running, mut totals) = (stream.upload(&cells)?, stream.zeros(2)?);
    let (short, long) = running.slice_mut(..)?.split_at(3)?;
    let step = RunningSums { columns: vec![short, long], totals: (&mut totals).into() };
    device.matrix_step(stream, MatrixStep::RunningSums(step))?;

    let download = |vector| stream.download(provium::Slice::from(vector).into_coefficients());
    Ok([
        ("the inverses", download(&inverses[1])?),
        ("the barycentric sums", download(&sums)?),
        ("the DEEP quotients", download(&quotient)?),
        ("the folded values", download(&folded)?),
        ("the program's sums", stream.download(&folded_columns)?),
        ("the copied rows", stream.download(&runs)?),
        ("the running sums", stream.download(&running)?),
        ("the totals", stream.download(&totals)?),
    ])
}

/// Sums the next row's cells under powers of alpha, each several times, so that the bytecode fills more
/// than one window.
fn fold_columns() -> provium::Result<Program> {
    let columns = 0..COLUMNS as u32;
    let cell = |column| Expression::Cell(Cell { source: 0, row: Row::Next, column });
    let outputs =
        (0..3 * columns.end).map(|i| (Node(i / 3), Sink::Fold(i % columns.end))).collect();
    let graph = Graph { expressions: columns.map(cell).collect(), outputs, scale: Some(Node(0)) };
    Program::compile(&graph, 1)
}

/// The hidden steps are safe to call, so they check their operands.
pub fn bad_input(rig: &Rig) -> Result<()> {
    type E = Extension<KoalaBear, 4>;
    let device = rig.device()?;
    let stream = &device.stream();
    let host = [E::one(); 16];
    let input = stream.upload(&host)?;
    let mut output = stream.upload(&host)?;
    let mut fold = |input, len| {
        let step = Fold { input, beta: E::one(), addend: None, output: output.slice_mut(..len)? };
        device.fri_step(stream, FriStep::Fold(step))
    };
    for (input_len, output_len) in [(15, 8), (16, 4), (6, 3), (0, 0)] {
        ensure_invalid(fold(input.slice(..input_len)?, output_len), "does not fit")?;
    }
    let foreign = rig.open(&crate::harness::private())?.stream().upload(&host)?;
    ensure_invalid(fold((&foreign).into(), 8), "another backend")?;
    if device.as_cpu().is_none() {
        ensure_invalid(fold((&host).into(), 8), "on the device")?;
    }

    let matrix = Matrix::column_major(input.slice(..)?.into_coefficients(), 32, 2)?;
    let weights = [BarycentricWeights { inverses: (&input).into(), offset: E::one() }; 2];
    let step = BarycentricSums { matrix, rows: 32, weights, output: output.slice_mut(..4)? };
    ensure_invalid(device.fri_step(stream, FriStep::BarycentricSums(step)), "does not fit")?;

    let source = Matrix::row_major(E::flatten(&host), 8, 8)?;
    let target = output.slice_mut(..8)?.into_coefficients();
    let strips = vec![Strip { source, columns: 0..5, target }];
    ensure_invalid(device.upload_strips(stream, strips, &mut |_, _| Ok(())), "does not fit")
}

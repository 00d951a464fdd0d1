//! The interpreters on their own: operands that no prover gives them.

use anyhow::{Result, ensure};
use provium::__private::Extension;
use provium::__private::air::{
    AirBackend, AirOperands, Cell, Cosets, Expression, Graph, Node, Program, Row, Sink,
    SourceMatrix,
};
use provium::prelude::*;
use provium::{BabyBear, ErrorKind, Matrix, Order};
use provium_testkit::Data;

use super::ensure_error;
use crate::harness::{Rig, Target, Trial};

pub fn trials() -> Vec<Trial> {
    vec![Trial::new("starks/programs/operands", Target::BACKENDS, operands)]
}

const ROWS: usize = 256;

/// Column 0 on the next row, less column 1, times the uniform value.
fn graph() -> Graph {
    let cell = |row, column| Expression::Cell(Cell { source: 0, row, column });
    let mut expressions = vec![cell(Row::Next, 0), cell(Row::Local, 1), Expression::Uniform(0)];
    expressions.extend([Expression::Sub(Node(0), Node(1)), Expression::Mul(Node(3), Node(2))]);
    Graph { expressions, outputs: vec![(Node(4), Sink::Column)], scale: None }
}

fn operands(rig: &Rig) -> Result<()> {
    let invalid = |result, words| ensure_error(result, ErrorKind::InvalidInput, words);
    let (mut cyclic, mut dangling) = (graph(), graph());
    (cyclic.expressions[3], dangling.scale) = (Expression::Inverse(Node(4)), Some(Node(5)));
    for graph in [cyclic, dangling] {
        invalid(Program::compile(&graph, 1).map(drop), "before it is defined")?;
    }

    let (stream, program) = (rig.device()?.stream(), Program::compile(&graph(), 1)?);
    let (cells, uniform) = (Data::Random(rig.seed()).elements(2 * ROWS + 1), [BabyBear::new(7)]);
    let (input, mut output) = (stream.upload(&cells)?, stream.zeros(ROWS + 1)?);
    let mut run = |matrix, log_size, uniforms, len| {
        let cosets = Cosets { log_size, log_count: 0, order: Order::Natural };
        let (sources, output) = (vec![SourceMatrix::new(matrix)], output.slice_mut(1..=len)?);
        let operands = AirOperands::<Extension<BabyBear, 4>> {
            program: &program,
            cosets,
            sources,
            uniforms,
            alpha_powers: &[],
            output,
        };
        stream.backend().run_programs(&stream, vec![operands])
    };
    // Neither operand is aligned.
    let view = |rows, columns| Matrix::column_major(input.slice(1..)?, rows, columns);
    let whole = view(ROWS, 2)?;
    invalid(run(view(ROWS, 1)?, 8, &uniform, ROWS), "source 0 lacks")?;
    invalid(run(view(ROWS - 1, 2)?, 8, &uniform, ROWS), "source 0 lacks")?;
    invalid(run(whole, 32, &uniform, ROWS), "more than 2^31")?;
    invalid(run(whole, 8, &[], ROWS), "needs 1 uniform values")?;
    invalid(run(whole, 8, &uniform, ROWS - 1), "255 elements")?;
    if rig.target != Target::Cpu {
        for matrix in [Matrix::column_major(&cells, ROWS, 2)?, Matrix::row_major(&input, ROWS, 2)?]
        {
            invalid(run(matrix, 8, &uniform, ROWS), "column-major, on the device")?;
        }
    }
    run(whole, 8, &uniform, ROWS)?;
    let wanted =
        (0..ROWS).map(|row| (cells[1 + (row + 1) % ROWS] - cells[1 + ROWS + row]) * uniform[0]);
    ensure!(wanted.eq(stream.download(output.slice(1..)?)?), "the column is wrong");
    Ok(())
}

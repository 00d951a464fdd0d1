//! Interprets programs on the CPU. A worker takes a tile of rows through the whole program.

mod machine;
mod tile;

use super::concrete::with_concrete_field;
use super::lanes::Vectorized;
use super::{Cpu, CpuStream, Simd};
use crate::__private::ExtensionField;
use crate::__private::air::{AirBackend, AirJob, AirOperands, Cosets, NAME, Program, SourceMatrix};
use crate::{Error, ErrorKind, NttField, Result, SliceMut};
use machine::{Band, Machine};
use tile::ROWS;

/// The rows of a worker's band.
const BAND_ROWS: usize = 4 * ROWS;

impl<E: ExtensionField> AirBackend<E> for Cpu {
    fn run_air(&self, _stream: &CpuStream, job: AirJob<'_, E>) -> Result<()> {
        job.into_parts(&self.state().lineage)?.into_iter().try_for_each(|run| self.interpret(run))
    }
}

impl Cpu {
    fn interpret<E: ExtensionField>(&self, operands: AirOperands<'_, E>) -> Result<()> {
        let AirOperands { program, cosets, sources, uniforms, alpha_powers, output } = operands;
        if sources.iter().any(|source| source.following.is_some()) {
            let message = format!("{NAME}: the CPU takes only whole cosets");
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        if self.state().is_dry || output.is_empty() {
            return Ok(());
        }
        let call = BaseCall {
            simd: self.simd,
            program,
            cosets,
            sources: &sources,
            uniforms,
            alpha_powers: E::flatten(alpha_powers),
            degree: E::DEGREE,
            sum_columns: program.sum_columns::<E>(),
            output,
        };
        run_in_base_field(call)
    }
}

/// A job that has an output. A program never multiplies in the extension field, so only its degree is left.
struct BaseCall<'a, F: NttField> {
    simd: Simd,
    program: &'a Program,
    cosets: Cosets,
    sources: &'a [SourceMatrix<'a, F>],
    uniforms: &'a [F],
    alpha_powers: &'a [F],
    degree: usize,
    sum_columns: usize,
    output: SliceMut<'a, F>,
}

fn run_in_base_field<F: NttField>(call: BaseCall<'_, F>) -> Result<()> {
    with_concrete_field!(run, call: BaseCall<F>, [BabyBear, KoalaBear, Goldilocks])
}

fn run<F: Vectorized>(call: BaseCall<'_, F>) -> Result<()> {
    let machine = Machine::new(&call)?;
    let BaseCall { simd, cosets, output, .. } = call;
    let columns = output.len() >> cosets.log_rows();
    let band_rows = BAND_ROWS.min(1 << cosets.log_size);
    let per_coset = (1 << cosets.log_size) / band_rows;

    // Each band gets its rows of every column.
    let band = |index| Band { first_row: index * band_rows, columns: Vec::with_capacity(columns) };
    let mut bands: Vec<_> = (0..per_coset << cosets.log_count).map(band).collect();
    for (index, piece) in output.into_host()?.chunks_mut(band_rows).enumerate() {
        let coset = index / (columns * per_coset);
        bands[coset * per_coset + index % per_coset].columns.push(piece);
    }
    F::dispatch(simd, (&machine, bands));
    Ok(())
}

#[cfg(test)]
mod tests {
    use crate::__private::Extension;
    use crate::__private::air::{
        AirBackend, AirOperands, Cosets, Expression, Graph, Node, Program,
    };
    use crate::{BabyBear, Backend, Cpu, Order};

    #[test]
    fn a_program_without_outputs_takes_no_memory_for_its_rows() {
        let cpu = Cpu::new().unwrap();
        let program = Program::compile(&Graph::default(), 1).unwrap();
        let operands = AirOperands::<Extension<BabyBear, 4>> {
            cosets: Cosets { log_size: 0, log_count: 31, order: Order::Natural },
            program: &program,
            sources: Vec::new(),
            uniforms: &[],
            alpha_powers: &[],
            output: (&mut [] as &mut [BabyBear]).into(),
        };
        cpu.run_programs(&cpu.stream(), vec![operands]).unwrap();
    }

    #[test]
    fn a_long_scale_without_outputs_is_still_a_part() {
        let squares = (0..5000).map(|before| Expression::Mul(Node(before), Node(before)));
        let expressions = [Expression::Uniform(0)].into_iter().chain(squares).collect();
        let graph = Graph { expressions, outputs: Vec::new(), scale: Some(Node(5000)) };
        assert_eq!(Program::compile(&graph, 4).unwrap().parts().len(), 1);
    }
}

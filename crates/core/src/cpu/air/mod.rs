//! Interprets programs on the CPU. A worker takes a tile of rows through the whole program.

mod machine;
mod tile;

use super::concrete::with_concrete_field;
use super::lanes::Vectorized;
use super::{Cpu, CpuStream, Simd};
use crate::__private::air::{Job, Operands, Program};
use crate::{NttField, Result};
use machine::{Machine, Task};
use tile::ROWS;

/// The rows of a worker's task.
const TASK: usize = 4 * ROWS;

impl Cpu {
    /// For `provium-plonky3`: runs a program.
    ///
    /// # Errors
    ///
    /// An operand belongs to another backend.
    #[doc(hidden)]
    pub fn run_program<F: NttField>(&self, _stream: &CpuStream, job: Job<'_, F>) -> Result<()> {
        let (program, operands) = job.into_parts(&self.state().lineage)?;
        if self.state().is_dry || operands.output.is_empty() {
            return Ok(());
        }
        let call = Call { simd: self.simd, program, operands };
        with_concrete_field!(run, call: Call<F>, [BabyBear, KoalaBear, Goldilocks])
    }
}

/// A job that has an output.
struct Call<'a, F: NttField> {
    simd: Simd,
    program: &'a Program,
    operands: Operands<'a, F>,
}

fn run<F: Vectorized>(Call { simd, program, operands }: Call<'_, F>) -> Result<()> {
    let (machine, Operands { rows, output, .. }) = (Machine::new(program, &operands)?, operands);
    // Each task gets its rows of every column.
    let (cycle, columns) = (1usize << rows.log_cycle, program.columns::<F>());
    let (len, count) = (cycle.min(TASK), cycle.div_ceil(TASK));
    let task = |index| Task { first_row: index * len, columns: Vec::with_capacity(columns) };
    let mut tasks: Vec<_> = (0..count << rows.log_cycles).map(task).collect();
    for (index, piece) in output.into_host()?.chunks_mut(len).enumerate() {
        tasks[index / (columns * count) * count + index % count].columns.push(piece);
    }
    F::dispatch(simd, (&machine, tasks));
    Ok(())
}

#[cfg(test)]
mod tests {
    use crate::__private::air::{Circuit, Job, Node, Operands, Program, Rows, Term};
    use crate::{BabyBear, Backend, Cpu, Order};

    #[test]
    fn a_program_without_outputs_takes_no_memory_for_its_rows() {
        let (cpu, program) = (Cpu::new().unwrap(), Program::compile(&Circuit::default()).unwrap());
        let rows = Rows { log_cycle: 0, log_cycles: 31, order: Order::Natural };
        let output = (&mut [] as &mut [BabyBear]).into();
        let operands = Operands { rows, sources: &[], scalars: &[], weights: &[], output };
        cpu.run_program(&cpu.stream(), Job::new(&program, operands).unwrap()).unwrap();
    }

    #[test]
    fn a_long_scale_without_outputs_is_still_a_part() {
        let squares = (0..5000).map(|before| Term::Mul(Node(before), Node(before)));
        let terms = [Term::Scalar(0)].into_iter().chain(squares).collect();
        let circuit = Circuit { terms, outputs: Vec::new(), scale: Some(Node(5000)) };
        assert_eq!(Program::compile(&circuit).unwrap().parts().len(), 1);
    }
}

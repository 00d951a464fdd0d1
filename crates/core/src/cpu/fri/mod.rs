//! The steps of a FRI opening on the CPU.
//!
//! Each step is taken apart into coefficients here, so that its kernels are compiled once for each base
//! field.

mod barycentric;
mod deep;
mod fold;
mod invert;
mod planes;
mod points;
#[cfg(test)]
mod tests;

use smallvec::SmallVec;

use super::concrete::with_concrete_field;
use super::lanes::{Packable, Packed, Strided};
use super::{Cpu, CpuStream, Simd};
use crate::__private::fri::{DeepTerm, FriBackend, FriJob, FriStep};
use crate::__private::{ExtensionField, StarkField};
use crate::{Result, Slice, SliceMut};
use barycentric::Evaluation;
use deep::Quotient;
use fold::Folding;
use invert::Inversion;
use planes::Modulus;

/// The cells of a matrix that are worth a task.
const TASK_CELLS: usize = 1 << 15;

/// The vectors of cells that are summed at once.
const STEP: usize = 16;

impl<E: ExtensionField> FriBackend<E> for Cpu {
    fn run_fri(&self, _stream: &CpuStream, job: FriJob<'_, E>) -> Result<()> {
        let steps = job.into_parts(&self.state().lineage)?;
        steps.into_iter().filter(|_| !self.state().is_dry).try_for_each(|step| self.take_step(step))
    }
}

impl Cpu {
    fn take_step<E: ExtensionField>(&self, step: FriStep<'_, E>) -> Result<()> {
        match step {
            FriStep::InvertDifferences(step) => {
                self.run_in_base_field(BaseStep::Invert(Inversion::new(step.point)), step.output)
            }
            FriStep::BarycentricSums(step) => {
                let [first, second] = &step.weights;
                let evaluation = Evaluation {
                    degree: E::DEGREE,
                    matrix: Strided::new(step.matrix)?,
                    rows: step.rows,
                    columns: step.matrix.columns(),
                    inverses: [coefficients(first.inverses)?, coefficients(second.inverses)?],
                    offsets: [first.offset.coefficients(), second.offset.coefficients()],
                };
                self.run_in_base_field(BaseStep::Evaluate(evaluation), step.output)
            }
            FriStep::DeepQuotient(mut step) => step.matrices.iter().try_for_each(|part| {
                let terms: SmallVec<[_; 2]> = part.terms.iter().map(term).collect::<Result<_>>()?;
                let quotient = Quotient {
                    modulus: Modulus::of::<E>(),
                    matrix: Strided::new(part.matrix)?,
                    columns: part.matrix.columns(),
                    alpha_powers: coefficients(step.alpha_powers)?,
                    terms: &terms,
                };
                self.run_in_base_field(BaseStep::Deep(quotient), step.output.reborrow())
            }),
            FriStep::Fold(step) => {
                let addend = match &step.addend {
                    Some((codeword, by)) => Some([coefficients(*codeword)?, by.coefficients()]),
                    None => None,
                };
                let folding = Folding {
                    modulus: Modulus::of::<E>(),
                    input: coefficients(step.input)?,
                    beta: step.beta.coefficients(),
                    addend,
                };
                self.run_in_base_field(BaseStep::Fold(folding), step.output)
            }
        }
    }
}

fn coefficients<E: ExtensionField>(elements: Slice<'_, E>) -> Result<&[E::Base]> {
    elements.into_coefficients().into_host()
}

fn term<'a, E: ExtensionField>(term: &'a DeepTerm<'_, E>) -> Result<deep::Term<'a, E::Base>> {
    Ok(deep::Term {
        inverses: coefficients(term.inverses)?,
        scale: term.scale.coefficients(),
        value: term.value.coefficients(),
    })
}

enum BaseStep<'a, F> {
    Invert(Inversion<F>),
    Evaluate(Evaluation<'a, F>),
    Deep(Quotient<'a, F>),
    Fold(Folding<'a, F>),
}

struct BaseCall<'a, F> {
    simd: Simd,
    step: BaseStep<'a, F>,
    output: &'a mut [F],
}

impl Cpu {
    fn run_in_base_field<F: StarkField, E: ExtensionField<Base = F>>(
        &self,
        step: BaseStep<'_, F>,
        output: SliceMut<'_, E>,
    ) -> Result<()> {
        let output = output.into_coefficients().into_host()?;
        let call = BaseCall { simd: self.simd, step, output };
        with_concrete_field!(run, call: BaseCall<F> => (), [BabyBear, KoalaBear, Goldilocks]);
        Ok(())
    }
}

fn run<F: Packable>(BaseCall { simd, step, output }: BaseCall<'_, F>) {
    match step {
        BaseStep::Invert(inversion) => invert::run(simd, &inversion, output),
        BaseStep::Evaluate(evaluation) => barycentric::run(simd, &evaluation, output),
        BaseStep::Deep(quotient) => deep::run(simd, &quotient, output),
        BaseStep::Fold(folding) => fold::run(simd, &folding, output),
    }
}

/// The sum of the first `len` of `vectors`, each times its scalar.
#[inline(always)]
fn dot_with_scalars<L: Packed>(
    lanes: L,
    vectors: &[L::Vector; STEP],
    scalars: &[L::Field; STEP],
    len: usize,
) -> L::Vector {
    lanes.dot(
        len.min(STEP),
        #[inline(always)]
        |i| [vectors[i], lanes.splat(scalars[i])],
    )
}

//! The steps of a FRI opening on the CPU.

use rayon::prelude::*;

use super::{Cpu, CpuStream};
use crate::__private::fri::{
    BarycentricSums, DeepQuotient, Fold, FriBackend, FriJob, FriStep, InvertDifferences,
};
use crate::__private::{ExtensionField, cell_strides};
use crate::{NttField, Result};

impl<E: ExtensionField> FriBackend<E> for Cpu {
    fn run_fri(&self, _stream: &CpuStream, job: FriJob<'_, E>) -> Result<()> {
        match job.into_parts(&self.state().lineage)? {
            _ if self.state().is_dry => Ok(()),
            FriStep::InvertDifferences(step) => invert_differences(step),
            FriStep::BarycentricSums(step) => barycentric_sums(step),
            FriStep::DeepQuotient(step) => deep_quotient(step),
            FriStep::Fold(step) => fold(step),
        }
    }
}

/// Element `index`, in bit-reversed order, of any subgroup that has so many.
fn subgroup_element<F: NttField>(index: usize) -> F {
    F::TOP_ROOT.power((index as u64).reverse_bits() >> (64 - F::ADICITY))
}

fn invert_differences<E: ExtensionField>(step: InvertDifferences<'_, E>) -> Result<()> {
    step.output.into_host()?.par_iter_mut().enumerate().for_each(|(row, inverse)| {
        let x = E::Base::COSET_SHIFT * subgroup_element(row);
        *inverse = (step.point - x.into()).reciprocal().unwrap_or_default();
    });
    Ok(())
}

fn barycentric_sums<E: ExtensionField>(step: BarycentricSums<'_, E>) -> Result<()> {
    let BarycentricSums { matrix, rows, weights, output } = step;
    let (row_stride, column_stride) = cell_strides(matrix);
    let cells = matrix.into_slice().into_host()?;
    for (sums, point) in output.into_host()?.chunks_mut(matrix.columns()).zip(weights) {
        let inverses = point.inverses.into_host()?;
        sums.par_iter_mut().enumerate().for_each(|(column, sum)| {
            *sum = (0..rows).fold(E::zero(), |sum, row| {
                let cell = cells[row * row_stride + column * column_stride];
                sum + (inverses[row] - point.offset).scale(cell)
            });
        });
    }
    Ok(())
}

fn deep_quotient<E: ExtensionField>(step: DeepQuotient<'_, E>) -> Result<()> {
    let DeepQuotient { matrix, alpha_powers, terms, output } = step;
    let (row_stride, column_stride) = cell_strides(matrix);
    let cells = matrix.into_slice().into_host()?;
    let alpha_powers = alpha_powers.into_host()?;
    let output = output.into_host()?;
    for term in terms {
        let inverses = term.inverses.into_host()?;
        output.par_iter_mut().enumerate().for_each(|(row, quotient)| {
            let combined = (0..matrix.columns()).fold(E::zero(), |sum, column| {
                sum + alpha_powers[column].scale(cells[row * row_stride + column * column_stride])
            });
            *quotient += (term.value - term.scale * combined) * inverses[row];
        });
    }
    Ok(())
}

fn fold<E: ExtensionField>(step: Fold<'_, E>) -> Result<()> {
    let input = step.input.into_host()?;
    let addend = match step.addend {
        Some((codeword, factor)) => Some((codeword.into_host()?, factor)),
        None => None,
    };
    let half = E::Base::from(2).reciprocal().unwrap_or_default();
    step.output.into_host()?.par_iter_mut().enumerate().for_each(|(row, folded)| {
        let [low, high] = [input[2 * row], input[2 * row + 1]];
        let inverse = subgroup_element::<E::Base>(2 * row).reciprocal().unwrap_or_default();
        *folded = (low + high + (low - high).scale(inverse) * step.beta).scale(half);
        if let Some((codeword, factor)) = addend {
            *folded += codeword[row] * factor;
        }
    });
    Ok(())
}

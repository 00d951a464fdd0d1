//! The 256-bit fields against arkworks' transforms.

use anyhow::{Context, Result};
use ark_ff::FftField;
use ark_poly::{EvaluationDomain, Radix2EvaluationDomain};
use provium::hal::Operation;
use provium::{Backend, Bls12_381Fr, Bn254Fr, NttField};
use provium_testkit::{Case, Shift, ensure_same_words};

use crate::harness::{Rig, Target, Trial};

pub fn trials() -> Vec<Trial> {
    vec![
        Trial::new("arkworks/bn254", Target::VARIANTS, compare::<Bn254Fr>),
        Trial::new("arkworks/bls12-381", Target::VARIANTS, compare::<Bls12_381Fr>),
    ]
}

fn compare<F: NttField + FftField>(rig: &Rig) -> Result<()> {
    let stream = rig.device()?.stream();
    let domain = |rows| Radix2EvaluationDomain::<F>::new(rows).context("arkworks has no domain");
    for log_rows in 0..=if rig.target.is_emulated() { 6 } else { 14 } {
        for shift in [Shift::One, Shift::Generator] {
            for operation in [Operation::Forward, Operation::Inverse, Operation::Extend] {
                let case = Case { shift, ..Case::new(operation, log_rows, 1) };
                let input = case.elements::<F>();
                let coset = domain(case.output_rows())?.get_coset(case.shift());
                let coset = coset.context("arkworks has no coset")?;
                let wanted = match operation {
                    Operation::Forward => coset.fft(&input),
                    Operation::Inverse => coset.ifft(&input),
                    _ => coset.fft(&domain(case.rows())?.ifft(&input)),
                };
                ensure_same_words("the output", &case.run(&stream, &input)?, &wanted)
                    .with_context(|| format!("{case:?}"))?;
            }
        }
    }
    Ok(())
}

//! Field vectors, sorting and permutation polynomials.

mod limits;
#[allow(dead_code, reason = "its `main` is for users")]
#[path = "../../../crates/provium/examples/plonk.rs"]
mod plonk;

use anyhow::{Result, ensure};
use provium::prelude::*;
use provium::{Bn254Fr, Cpu, Device, Matrix, MatrixMut, NttField};
use provium_testkit::{SplitMix64, Suite, ensure_same_words, random_elements};

use crate::for_each_field;
use crate::harness::{Rig, Target, Trial};
use crate::scans::{also_with_long_runs, with_long_runs};

/// The least work that launches the kernels of each field.
pub fn quick_trials() -> Vec<Trial> {
    for_each_field!(quick_trial()).into()
}

pub fn trials() -> Vec<Trial> {
    let vectors = for_each_field!(Suite::vector_checks()).into_iter().flatten();
    let permutations = for_each_field!(Suite::permutation_checks()).into_iter().flatten();
    let mut trials = vec![Trial::new("vector/plonk-example", Target::BACKENDS, example)];
    for check in vectors.chain(permutations).chain(Suite::sort_checks()) {
        // These go by the size of the GPU, so short vectors are also run as if it were tiny.
        let is_planned =
            ["invert", "powers", "reductions"].iter().any(|end| check.name.ends_with(end));
        trials.push(match is_planned {
            true => also_with_long_runs(check),
            false => Trial::of_check(check, Target::BACKENDS),
        });
    }
    trials.extend(limits::trials());
    trials
}

/// Every operation, each on the results of those before, over `rows` times three elements.
fn everything<F: NttField>(device: &Device, rows: usize) -> provium::Result<Vec<F>> {
    let stream = &device.stream();
    let len = 3 * rows;
    let scalars = random_elements::<F>(1, 3);
    let mut random = SplitMix64(2);
    let mut draw = || (0..len).map(|_| (random.draw() % len as u64) as u32).collect::<Vec<_>>();
    let mut keys = stream.upload(&draw())?;
    let mut indices = draw();
    let mut x = stream.zeros(len)?;
    let mut y = stream.zeros(len)?;
    let mut integers = stream.zeros(len)?;
    device.sort_pairs(stream, &mut keys, &mut indices)?;
    device.sort(stream, &mut indices[..rows])?;
    let variables = Matrix::column_major(&keys, rows, 3)?;
    let output = MatrixMut::column_major(&mut x, rows, 3)?;
    device.permutation_polynomials(stream, variables, &scalars, F::TOP_ROOT, output)?;
    device.unpack_bits(stream, keys.slice(..)?.into_bytes(), &mut y)?;
    device.mul_add(stream, &mut x, scalars[0], &y)?;
    device.gather(stream, &x, &indices, &mut y)?;
    device.scatter_strided(stream, &scalars, 5, &mut y)?;
    device.invert(stream, &mut y)?;
    device.mul_powers(stream, &mut y, scalars[1], scalars[2])?;
    device.divide_by_linear(stream, &mut y, scalars[0])?;
    device.sum_into(stream, &y, x.slice_mut(1..2)?)?;
    device.evaluate_into(stream, &y, scalars[1], x.slice_mut(..1)?)?;
    device.inner_product_into(stream, &x, &x, y.slice_mut(..1)?)?;
    device.convert_to_integers(stream, &y, &mut integers)?;
    device.convert_from_integers(stream, &integers, &mut x)?;
    stream.download(&x)
}

fn quick_trial<F: NttField>() -> Trial {
    Trial::new(format!("quick/vector/{}", F::NAME), Target::DRIVERS, |rig| {
        let device = rig.device()?;
        let found = everything::<F>(&with_long_runs(&device).unwrap_or(device), 1 << 11)?;
        ensure_same_words("the output", &found, &everything(&Cpu::new()?.into(), 1 << 11)?)
    })
}

fn example(rig: &Rig) -> Result<()> {
    let rows = if rig.target.is_emulated() { 1 << 5 } else { 1 << 12 };
    let device = rig.device()?;
    let setup = plonk::Setup::new(rows);
    let mut circuit = plonk::Circuit::new(rows);
    let proof = plonk::prove(&device, &setup, &circuit)?;
    plonk::verify(&setup, &proof)?;
    let refusal = |proof| plonk::verify(&setup, &proof).map_err(|error| error.to_string());
    let other_value = plonk::Proof { value: proof.value + Bn254Fr::from(1), ..proof };
    ensure!(refusal(other_value) == Err("the opening is wrong".into()));
    circuit.wires[rows + 7] += Bn254Fr::from(1);
    let broken = plonk::prove(&device, &setup, &circuit)?;
    ensure!(refusal(broken) == Err("a copy constraint does not hold".into()));
    Ok(())
}

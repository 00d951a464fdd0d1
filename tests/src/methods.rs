//! FP64 quotients, the tensor cores and paired passes give the bits of the integer kernels, and only
//! a GPU that suits them takes them.

use anyhow::{Context, Result, ensure};
use ark_ec::short_weierstrass::Affine;
use provium::__private::SharedScalars;
use provium::cuda::__private::{Limits, Methods};
use provium::hal::Operation::{self, Extend, Forward, Inverse};
use provium::prelude::*;
use provium::{
    BabyBear, Bls12_381Fr, Bn254Fr, Bn254G1, Bn254G2, Cpu, Device, KoalaBear, Matrix, MatrixMut,
    MsmCurve, MsmOptions, NttField, Order, Poseidon2, Poseidon2Field, Poseidon2Hash, ProofOfWork,
};
use provium_emulator::{Config as Machine, Gpu};
use provium_kernels::merkle::fp64_partial_rounds;
use provium_testkit::{
    Budget, Case, KnownBases, Reference, Shift, Suite, ensure_same_words, random_elements,
};

use crate::harness::{Rig, Target, Trial};

/// So many terms in G2 are enough for affine additions on one SM.
const HALVED: usize = 1200;

type Body = fn(&Rig) -> Result<()>;

fn trial(prefix: &str, (name, body): (&str, Body)) -> Trial {
    Trial::new(format!("{prefix}methods/{name}"), Target::DRIVERS, body)
}

/// The least work that launches the kernels.
pub fn quick_trials() -> Vec<Trial> {
    let trials: [(&str, Body); _] = [
        ("poseidon2/babybear", poseidon2::<BabyBear>),
        ("poseidon2/koalabear", poseidon2::<KoalaBear>),
        ("ntt/babybear", every_walk::<BabyBear>),
        ("ntt/koalabear", every_walk::<KoalaBear>),
        ("ntt/bn254", |rig| both_ways::<Bn254Fr>(rig, 12, 1)),
        ("ntt/bls12-381", |rig| both_ways::<Bls12_381Fr>(rig, 13, 1)),
        ("msm/bn254-g1", |rig| msm::<Bn254G1>(rig, 12)),
        ("msm/bn254-g2", |rig| msm::<Bn254G2>(rig, HALVED)),
    ];
    trials.map(|named| trial("quick/", named)).into()
}

pub fn trials() -> Vec<Trial> {
    let trials: [(&str, Body); _] = [
        ("pairs", pairs),
        ("tensor/bn254", tensor::<Bn254Fr>),
        ("tensor/bls12-381", tensor::<Bls12_381Fr>),
        ("shared-sort", shared_sort),
    ];
    let choice = Trial::new("methods/choice", &[Target::Emulated], choice);
    trials.map(|named| trial("", named)).into_iter().chain([choice]).collect()
}

/// A handle whose planner takes `methods` for the least input that they can do.
fn forced(rig: &Rig, methods: Methods) -> Result<Device> {
    let limits = Limits { methods: Some(methods), min_blocks: 1, ..Limits::default() };
    Ok(rig.device()?.as_cuda().context("no GPU")?.with_limits(limits).into())
}

fn suite(rig: &Rig) -> Result<Suite<Device>> {
    Ok(Suite::new(forced(rig, Methods::ALL)?, Reference::Cpu(Cpu::new()?), Budget::SMALL))
}

/// The constants that make each word as large as it can be where the FP64 kernels add it.
fn largest_constants<F: Poseidon2Field>(width: usize) -> Result<Poseidon2<F>> {
    let radix = F::from(1 << 32);
    let row_sum = F::from(7 * (width as u64 / 4 + 1));
    let constant = |round: u32| match round {
        0..4 => -row_sum * radix.power(F::S_BOX_DEGREE.pow(round)).reciprocal().unwrap(),
        4 => -F::one(),
        _ => -row_sum,
    };
    let full: Vec<_> = (0..8).flat_map(|round| vec![constant(round); width]).collect();
    let partial = vec![-F::one(); fp64_partial_rounds(F::NAME, width).context("no kernel")?];
    Ok(Poseidon2::new(width, &full, &partial)?)
}

fn usual_rounds<F: Poseidon2Field>(width: usize) -> Result<Poseidon2<F>> {
    let partial = fp64_partial_rounds(F::NAME, width).context("no kernel")?;
    Ok(Poseidon2::new(width, &random_elements(1, 8 * width), &random_elements(2, partial))?)
}

/// The permutation at the extremes of its bounds, a tree and a proof of work.
fn poseidon2<F: Poseidon2Field>(rig: &Rig) -> Result<()> {
    let rows = if rig.target.is_emulated() { 64 } else { 1 << 12 };
    let largest_word = -F::from(1 << 32).reciprocal().context("R is zero")?;
    for &width in F::POSEIDON2_WIDTHS {
        let mut cells = random_elements::<F>(rig.seed(), rows * width);
        for (row, value) in cells.chunks_mut(width).zip([largest_word, F::zero(), -F::one()]) {
            row.fill(value);
        }
        for permutation in [largest_constants::<F>(width)?, usual_rounds(width)?] {
            let hash = Poseidon2Hash::new(permutation.clone(), permutation.clone())?;
            let run = |device: Device| -> Result<Vec<F>> {
                let stream = &device.stream();
                let mut found = cells.clone();
                device.permute(
                    stream,
                    &permutation,
                    MatrixMut::row_major(&mut found, rows, width)?,
                )?;
                let matrix = Matrix::column_major(&cells, rows / 2, 2 * width)?;
                found.extend(
                    stream.download(device.merkle_tree(stream, &hash, &[matrix], 0)?.cap())?,
                );
                let work = ProofOfWork { state: &cells[..width], slot: 1, sample: 2, bits: 3 };
                found.push(device.grind(stream, &permutation, work)?);
                Ok(found)
            };
            let wanted = run(Cpu::new()?.into())?;
            for methods in [Methods::ALL, Methods::NONE] {
                ensure_same_words("the results", &run(forced(rig, methods)?)?, &wanted)
                    .with_context(|| format!("width {width} with {methods:?}"))?;
            }
        }
    }
    Ok(())
}

fn case(operation: Operation, log_rows: u32, columns: usize, orders: usize, shift: Shift) -> Case {
    let order = |bit| if orders & bit == 0 { Order::Natural } else { Order::BitReversed };
    let plain = Case::new(operation, log_rows, columns);
    Case { input_order: order(1), output_order: order(2), shift, ..plain }
}

fn both_ways<F: NttField>(rig: &Rig, log_rows: u32, columns: usize) -> Result<()> {
    let suite = suite(rig)?;
    suite.compare::<F>(&case(Forward, log_rows, columns, 2, Shift::Generator))?;
    suite.compare::<F>(&case(Inverse, log_rows, columns, 1, Shift::One))
}

fn every_walk<F: NttField>(rig: &Rig) -> Result<()> {
    both_ways::<F>(rig, 16, 2)?;
    suite(rig)?.compare::<F>(&case(Forward, 17, 1, 0, Shift::One))
}

/// Each direction, pair of orders and kind of shift.
fn variants(operations: &[Operation], log_rows: u32, columns: usize) -> Vec<Case> {
    let of = |&operation| {
        let shifts = [Shift::One, Shift::Generator];
        (0..8).map(move |n| case(operation, log_rows, columns, n % 4, shifts[n / 4]))
    };
    operations.iter().flat_map(of).collect()
}

fn pairs(rig: &Rig) -> Result<()> {
    let suite = suite(rig)?;
    let longest = if rig.target.is_emulated() { 16 } else { 20 };
    for log_rows in 16..=longest {
        for case in variants(&[Forward, Inverse, Extend], log_rows, 3) {
            suite.compare::<BabyBear>(&case)?;
        }
    }
    both_ways::<KoalaBear>(rig, 20, 1)?;
    suite.compare::<KoalaBear>(&Case { log_blowup: 2, ..case(Extend, 17, 1, 2, Shift::Generator) })
}

/// Three columns leave the lowest pass with lanes that have no run.
fn tensor<F: NttField>(rig: &Rig) -> Result<()> {
    let suite = suite(rig)?;
    let shapes: &[_] = match rig.target.is_emulated() {
        true => &[(12, 1), (13, 3)],
        false => &[(12, 35), (13, 3), (14, 1), (15, 9), (16, 1), (17, 3), (18, 1), (19, 1)],
    };
    for &(log_rows, columns) in shapes {
        for case in variants(&[Forward, Inverse], log_rows, columns) {
            suite.compare::<F>(&case)?;
        }
    }
    // Four whole passes, and then three levels.
    for log_rows in [22, 25].into_iter().filter(|_| !rig.target.is_emulated()) {
        both_ways::<F>(rig, log_rows, 1)?;
    }
    Ok(())
}

/// Equal scalars put equal and opposite points in one bucket.
fn msm<C: MsmCurve>(rig: &Rig, len: usize) -> Result<()> {
    let known = KnownBases::<C>::random(1, len).with_special_points(1);
    let random = random_elements(2, len);
    for scalars in [vec![random[0]; len], random] {
        for methods in [Methods::ALL, Methods::NONE] {
            let device = forced(rig, methods)?;
            let stream = &device.stream();
            let options = MsmOptions::new().precompute(2 * size_of_val(&known.points[..]));
            let bases = device.upload_bases(stream, &known.points, &options)?;
            let sum = device.msm(stream, &bases, &scalars)?;
            ensure!(sum == known.sum(0, &scalars), "a wrong sum with {methods:?}");
        }
    }
    Ok(())
}

/// Each MSM has bases at infinity that the sort does not leave out, and the last has other multiples.
fn shared_sort(rig: &Rig) -> Result<()> {
    const LEN: usize = HALVED;
    fn check<C: MsmCurve<ScalarField = Bn254Fr>>(
        device: &Device,
        shared: &mut SharedScalars<'_, Bn254Fr>,
        scalars: &[Bn254Fr],
        (period, copies): (usize, usize),
    ) -> Result<()> {
        let mut known = KnownBases::<C>::random(period as u64, LEN);
        for index in (0..LEN).step_by(period) {
            known.points[index] = Affine::identity();
            known.logs[index] = Bn254Fr::zero();
        }
        let stream = &device.stream();
        let options = MsmOptions::new().precompute(copies * size_of_val(&known.points[..]));
        let bases = device.upload_bases(stream, &known.points, &options)?;
        let sum = shared.start_msm(device, stream, (&bases).into())?.wait()?;
        ensure!(sum == known.sum(0, scalars), "a wrong sum in {}", C::NAME);
        Ok(())
    }
    for methods in [Methods::ALL, Methods::NONE] {
        let device = &forced(rig, methods)?;
        let scalars = random_elements(rig.seed(), LEN);
        let flags: Vec<_> = (0..LEN).map(|index| u8::from(index % 30 == 0)).collect();
        let resident = device.stream().upload(&scalars)?;
        let skipped = device.stream().upload(&flags)?;
        let shared = &mut SharedScalars::new((&resident).into(), (&skipped).into())?;
        check::<Bn254G2>(device, shared, &scalars, (2, 2))?;
        check::<Bn254G1>(device, shared, &scalars, (3, 2))?;
        check::<Bn254G1>(device, shared, &scalars, (5, 1))?;
    }
    Ok(())
}

/// With the planner left to itself.
fn choice(rig: &Rig) -> Result<()> {
    for (gpu, wanted) in [(Gpu::h100(), true), (Gpu::a100(), false), (Gpu::rtx4090(), false)] {
        rig.emulator().reset(Machine::default().gpus([gpu.clone()]));
        let limits = Limits { min_blocks: 1, ..Limits::default() };
        let device = Device::from(rig.device()?.as_cuda().context("no GPU")?.with_limits(limits));
        let stream = &device.stream();
        let mut state = random_elements::<KoalaBear>(1, 16);
        device.permute(stream, &usual_rounds(16)?, MatrixMut::row_major(&mut state, 1, 16)?)?;
        let suite = Suite::new(device.clone(), Reference::Cpu(Cpu::new()?), Budget::SMALL);
        suite.compare::<BabyBear>(&case(Forward, 17, 1, 2, Shift::One))?;
        suite.compare::<Bn254Fr>(&case(Forward, 12, 1, 2, Shift::One))?;
        let launched = rig.emulator().launches();
        for part in ["fp64", "pair", "lowest"] {
            let found = launched.iter().any(|name| name.contains(part));
            ensure!(found == wanted, "{gpu:?} launched {launched:?}");
        }
    }
    Ok(())
}

//! Field vectors, sorting and permutation polynomials. Each is timed beside a device copy of the bytes
//! that it must read and write, and its whole output is compared with the CPU's.

use std::fmt::Debug;

use anyhow::Result;
use provium::prelude::*;
use provium::{
    BabyBear, Bn254Fr, Buffer, Config, Cpu, Device, DeviceStream, Element, Matrix, MatrixMut,
    NttField,
};
use provium_testkit::{SplitMix64, ensure_same_words, random_elements};
use rayon::prelude::*;

use crate::cases::Case;
use crate::gpu::{self, Pattern};
use crate::results::Record;
use crate::runner::{Runner, stream_time};
use crate::work::Work;

const OPERATIONS: [&str; 6] =
    ["mul", "mul-powers", "inner-product", "evaluate", "divide", "invert"];

pub fn cases() -> Vec<Case> {
    fn case<F: NttField>(operation: &'static str, log_len: u32) -> Case {
        let name = format!("vector/{operation}/{}/{log_len}", F::NAME);
        Case::on_gpu(name, move |runner| vector::<F>(runner, operation, log_len))
    }
    let mut cases = Vec::from(OPERATIONS.map(|operation| case::<Bn254Fr>(operation, 24)));
    cases.push(case::<Bn254Fr>("invert", 20));
    cases.extend(OPERATIONS.map(|operation| case::<BabyBear>(operation, 26)));
    cases.extend([
        Case::on_gpu("vector/sort/24", |runner| sort(runner, 24, 1)),
        Case::on_gpu("vector/sort-pairs/24", |runner| sort(runner, 24, 2)),
        Case::on_gpu("vector/permutation/bn254/20x4", |runner| permutation(runner, 20, 4)),
    ]);
    cases
}

/// Queues the work on an output.
type Call<T> = Box<dyn FnMut(&mut Buffer<T>) -> provium::Result<()>>;

/// Checks and times what `prepare` sets up on a stream. Before each call, the output of `len`
/// elements gets any `start`.
fn measure<T: Element + Debug>(
    runner: &mut Runner,
    (len, start): (usize, &[T]),
    (elements, bytes): (usize, usize),
    prepare: &dyn Fn(Device, DeviceStream) -> Result<Call<T>>,
) -> Result<Record> {
    let cpu = Device::from(Cpu::new()?);
    let gpu = runner.gpu(&Config::new())?;
    let mut wanted = cpu.stream().zeros(len)?;
    cpu.stream().copy(start, wanted.slice_mut(..start.len())?)?;
    prepare(cpu.clone(), cpu.stream())?(&mut wanted)?;

    let stream = gpu.stream();
    let mut call = prepare(gpu, stream.clone())?;
    let mut output = stream.zeros(len)?;
    let start = stream.upload(start)?;
    let us = runner.measure("provium", &mut || {
        stream.copy(&start, output.slice_mut(..start.len())?)?;
        stream_time(&stream, || call(&mut output))
    })?;
    ensure_same_words("the output", &stream.download(&output)?, wanted.slice(..)?.into_host()?)?;
    drop((call, output, start));
    let peers = [(Record::COPY.into(), gpu::copy(runner, &stream, bytes / 2)?)].into();
    Ok(Record { us, peers, bytes: Some(bytes), elements: Some(elements), ..Record::default() })
}

fn vector<F: NttField>(
    runner: &mut Runner,
    operation: &'static str,
    log_len: u32,
) -> Result<Record> {
    let len = runner.sized_len(log_len);
    let z = SplitMix64(3).element::<F>();
    let left = Pattern::<F>::new(len);
    let right = Pattern(random_elements::<F>(2, left.0.len()));
    let (inputs, output_len) = match operation {
        "mul" => (2, len),
        "inner-product" => (2, 1),
        "evaluate" => (1, 1),
        _ => (1, len),
    };
    let bytes = (inputs * len + output_len) * size_of::<F>();
    measure(runner, (output_len, &[]), (len, bytes), &|device, stream| {
        let x = left.upload(&stream, len)?;
        let y = if inputs == 2 { right.upload(&stream, len)? } else { stream.zeros(0)? };
        Ok(Box::new(move |output| match operation {
            "mul" => device.mul_into(&stream, &x, &y, output),
            "mul-powers" => device.mul_powers_into(&stream, &x, z, z, output),
            "inner-product" => device.inner_product_into(&stream, &x, &y, output),
            "evaluate" => device.evaluate_into(&stream, &x, z, output),
            "divide" => device.divide_by_linear_into(&stream, &x, z, output),
            _ => device.invert_into(&stream, &x, output),
        }))
    })
}

fn random_words(len: usize) -> Vec<u32> {
    (0..len).into_par_iter().map(|index| SplitMix64(1).after(index).draw() as u32).collect()
}

/// `arrays` is 1 for keys alone, and 2 for keys with values.
fn sort(runner: &mut Runner, log_len: u32, arrays: usize) -> Result<Record> {
    let len = runner.sized_len(log_len);
    let words = random_words(arrays * len);
    measure(runner, (words.len(), &words), (len, 8 * words.len()), &|device, stream| {
        Ok(Box::new(move |data| match data.slice_mut(..)?.split_at(len)? {
            (keys, _) if arrays == 1 => device.sort(&stream, keys),
            (keys, values) => device.sort_pairs(&stream, keys, values),
        }))
    })
}

/// A variable is in three cells on average, anywhere in the matrix.
fn permutation(runner: &mut Runner, log_rows: u32, columns: usize) -> Result<Record> {
    let work = runner.sized(Work::ntt(log_rows, columns));
    let rows = work.rows();
    let len = work.len();
    let root = Bn254Fr::TOP_ROOT;
    let ids: Vec<_> = random_words(len).into_iter().map(|word| word % (len as u32 / 3)).collect();
    measure(runner, (len, &[]), (len, len * (4 + size_of::<Bn254Fr>())), &|device, stream| {
        let ids = stream.upload(&ids)?;
        let cosets = stream.upload(&random_elements(1, columns))?;
        Ok(Box::new(move |output| {
            let variables = Matrix::column_major(&ids, rows, columns)?;
            let output = MatrixMut::column_major(output, rows, columns)?;
            device.permutation_polynomials(&stream, variables, &cosets, root, output)
        }))
    })
}

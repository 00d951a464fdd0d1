//! The CPU backend beside Plonky3 and arkworks. Each side's output checks the other's.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use ark_poly::{EvaluationDomain, Radix2EvaluationDomain};
use p3_baby_bear::BabyBear;
use p3_dft::{Radix2DFTSmallBatch, Radix2DitParallel, TwoAdicSubgroupDft};
use p3_goldilocks::Goldilocks;
use p3_matrix::Matrix;
use p3_matrix::dense::RowMajorMatrix;
use p3_monty_31::dft::RecursiveDft;
use provium::{Backend, Bn254Fr, Cpu, Device, NttField, Order, Stream};
use provium_plonky3::Plonky3Field;
use provium_testkit::{SplitMix64, random_elements};
use rayon::prelude::*;

use crate::results::Record;
use crate::runner::{Runner, host_time};
use crate::work::Work;

/// A peer's transform of an input: its time, and its output at the [`probes`].
type Peer<F> = Box<dyn FnMut(Work, &[F]) -> (Duration, Vec<F>)>;

pub fn babybear(runner: &mut Runner, work: Work) -> Result<Record> {
    let candidates = vec![
        ("Radix2DitParallel", plonky3(Radix2DitParallel::<BabyBear>::default())),
        ("Radix2DFTSmallBatch", plonky3(Radix2DFTSmallBatch::<BabyBear>::default())),
        ("RecursiveDft", plonky3(RecursiveDft::<BabyBear>::default())),
    ];
    compare(runner, work, "plonky3", candidates)
}

pub fn goldilocks(runner: &mut Runner, work: Work) -> Result<Record> {
    let candidates = vec![
        ("Radix2DitParallel", plonky3(Radix2DitParallel::<Goldilocks>::default())),
        ("Radix2DFTSmallBatch", plonky3(Radix2DFTSmallBatch::<Goldilocks>::default())),
    ];
    compare(runner, work, "plonky3", candidates)
}

/// arkworks has only natural order, and only single columns.
pub fn bn254(runner: &mut Runner, work: Work) -> Result<Record> {
    let domain = Radix2EvaluationDomain::<Bn254Fr>::new(runner.sized(work).rows());
    let domain = domain.context("arkworks has no domain of this size")?;
    let peer = move |work, input: &[Bn254Fr]| {
        let mut values = input.to_vec();
        let start = Instant::now();
        domain.fft_in_place(&mut values);
        (start.elapsed(), probes(work).map(|(row, _)| values[row]).collect())
    };
    compare(runner, work, "arkworks", vec![("fft_in_place", Box::new(peer))])
}

/// Plonky3 may leave its output in either order, and gets memory that has been touched, as we do.
fn plonky3<F: Plonky3Field>(dft: impl TwoAdicSubgroupDft<F> + 'static) -> Peer<F::Native> {
    Box::new(move |work, input| {
        let mut values = F::zero_vec(work.output_len());
        for part in F::as_native_mut(&mut values).chunks_mut(input.len()) {
            let chunks = part.par_chunks_mut(1 << 16).zip(input.par_chunks(1 << 16));
            chunks.for_each(|(to, from)| to.copy_from_slice(from));
        }
        values.truncate(input.len());
        let matrix = RowMajorMatrix::new(values, work.columns);
        let start = Instant::now();
        let output = match work.is_lde() {
            true => dft.coset_lde_batch(matrix, 1, F::GENERATOR),
            false => dft.dft_batch(matrix),
        };
        let time = start.elapsed();
        (
            time,
            probes(work)
                .filter_map(|(row, column)| output.get(row, column))
                .map(F::to_native)
                .collect(),
        )
    })
}

/// Scattered rows, in natural order, and columns of the output.
fn probes(work: Work) -> impl Iterator<Item = (usize, usize)> {
    let mut random = SplitMix64(2);
    let mut below = move |limit| random.draw() as usize % limit;
    (0..4096).map(move |_| (below(work.output_rows()), below(work.columns)))
}

/// Times our transform, and the candidate that is fastest on its second call.
fn compare<F: NttField>(
    runner: &mut Runner,
    work: Work,
    peer_name: &str,
    candidates: Vec<(&str, Peer<F>)>,
) -> Result<Record> {
    let work = runner.sized(work);
    let cpu = Cpu::new()?;
    let stream = Device::from(cpu.clone()).stream();
    let options = work.options();
    let elements = random_elements::<F>(1, work.len());
    let mut output = match work.is_lde() {
        true => stream.zeros(work.output_len())?,
        false => stream.upload(&elements)?,
    };
    work.call(&stream, (&elements).into(), (&mut output).into(), &options)?;
    let values = output.slice(..)?.into_host()?;
    let rows = work.output_rows();
    let place = |row: usize| match work.output_order {
        Order::Natural => row,
        Order::BitReversed => row.reverse_bits().unbounded_shr(rows.leading_zeros() + 1),
    };
    let ours: Vec<F> =
        probes(work).map(|(row, column)| values[work.index(rows, place(row), column)]).collect();
    let us = runner.measure("provium", &mut || {
        host_time(|| work.call(&stream, (&elements).into(), (&mut output).into(), &options))
    })?;
    drop(output);

    let mut tried = Vec::new();
    for (name, mut peer) in candidates {
        ensure!(peer(work, &elements).1 == ours, "the output differs from that of {name}");
        tried.push((peer(work, &elements).0, name, peer));
    }
    let (_, name, mut peer) = tried.into_iter().min_by_key(|tried| tried.0).context("no peer")?;
    let peer_us = runner.measure(peer_name, &mut || Ok(peer(work, &elements).0))?;
    Ok(Record {
        us,
        peers: [(peer_name.into(), peer_us)].into(),
        bytes: Some(work.bytes::<F>()),
        elements: Some(work.len()),
        note: Some(format!("{:?} against {name} with {}", cpu.simd(), compiled_simd())),
        ..Record::default()
    })
}

/// The peers choose their instructions when they are compiled.
fn compiled_simd() -> &'static str {
    match (cfg!(target_feature = "avx512f"), cfg!(target_feature = "avx2")) {
        (true, _) => "AVX-512",
        (false, true) => "AVX2",
        (false, false) => "no AVX",
    }
}

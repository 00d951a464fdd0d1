//! Whole Keccak proofs with 100 proven bits of security, beside OpenVM's GPU prover.

use std::process::Command;

use anyhow::{Context, Result, ensure};
use p3_air::symbolic::AirLayout;
use p3_baby_bear::{BabyBear as F, Poseidon2BabyBear, default_babybear_poseidon2_16};
use p3_challenger::DuplexChallenger;
use p3_commit::ExtensionMmcs;
use p3_field::coset::TwoAdicMultiplicativeCoset;
use p3_field::extension::BinomialExtensionField;
use p3_field::{Field, PrimeCharacteristicRing};
use p3_fri::FriParameters;
use p3_keccak_air::{KeccakAir, NUM_ROUNDS};
use p3_merkle_tree::MerkleTreeMmcs;
use p3_symmetric::{PaddingFreeSponge, TruncatedPermutation};
use p3_uni_stark::{OpeningShape, ProvenSecurity, StarkConfig, StarkSecurityParams, verify};
use provium::Matrix;
use provium::prelude::*;
use provium_plonky3::{Pcs, Plonky3Field, Prover};

use crate::cases::Case;
use crate::results::Record;
use crate::runner::{Runner, host_time};
use crate::schemes::refused;

type Challenge = BinomialExtensionField<F, 4>;
type Permutation = Poseidon2BabyBear<16>;
type Rows = PaddingFreeSponge<Permutation, 16, 8, 8>;
type Nodes = TruncatedPermutation<Permutation, 2, 8, 16>;
type Tree = MerkleTreeMmcs<<F as Field>::Packing, <F as Field>::Packing, Rows, Nodes, 2, 8>;

/// The bits of the challenges' field, and of a digest's resistance to collisions.
const BITS: usize = 123;

/// OpenVM's `l_skip`, and the logarithm of its stacked height. The lower height is faster, and the greater one
/// gives a proof of our size.
const SET_UPS: [[usize; 2]; 4] = [[5, 20], [6, 20], [5, 22], [6, 22]];

pub fn cases() -> Vec<Case> {
    vec![Case::on_gpu("prove/keccak/18/100-bits/resident", hundred_bits)]
}

fn hundred_bits(runner: &mut Runner) -> Result<Record> {
    let (log_rows, work_bits) = if runner.is_smoke() { (5, 1) } else { (18, 20) };
    let permutation = default_babybear_poseidon2_16();
    let tree = Tree::new(Rows::new(permutation.clone()), Nodes::new(permutation.clone()), 0);
    let fri = FriParameters {
        log_blowup: 1,
        log_final_poly_len: 0,
        max_log_arity: 3,
        num_queries: 193,
        batch_proof_of_work_bits: work_bits,
        commit_proof_of_work_bits: 0,
        query_proof_of_work_bits: work_bits,
        mmcs: ExtensionMmcs::<F, Challenge, _>::new(tree.clone()),
    };
    let air = &KeccakAir {};
    let security = StarkSecurityParams::from_air::<F, Challenge, _>(
        fri.security_regime(),
        air,
        AirLayout::from_air::<F>(air),
        TwoAdicMultiplicativeCoset::new(F::ONE, log_rows).context("no domain")?,
        BITS,
        BITS,
        2,
        OpeningShape::new(),
        fri.grinding_sites(),
    );
    let bits = ProvenSecurity::compute(&security, 1 << log_rows).security_bits();

    let device = runner.fresh_gpu()?;
    let challenger = DuplexChallenger::<F, _, 16, 8>::new(permutation);
    let config =
        StarkConfig::<_, Challenge, _>::new(Pcs::new(device.clone(), tree, fri)?, challenger);
    let host = air.generate_random_trace_rows::<F>((1 << log_rows) / NUM_ROUNDS, 0);
    let cells = device.stream().upload(F::as_native(&host.values))?;
    let trace = Matrix::row_major(&cells, 1 << log_rows, host.width)?;
    let prover = Prover::new(&config, air, log_rows, None)?;
    let proof = prover.prove(trace, &[])?;
    verify(&config, air, &proof, &[]).map_err(refused)?;
    let us = runner.measure("provium", &mut || host_time(|| prover.prove(trace, &[]).map(drop)))?;

    let bytes = postcard::to_allocvec(&proof).map_err(anyhow::Error::msg)?.len() as f64;
    let mut note =
        format!("{bits} proven bits by Plonky3's estimate, in a proof of {:.2} MB", bytes / 1e6);
    let mut record = Record { us, ..Record::default() };
    let Some(peers) = runner.peers.as_ref().filter(|_| !runner.is_smoke()) else {
        return Ok(record.noting(note));
    };
    let mut peer = Command::new(peers.join("openvm-keccak"));
    peer.arg(log_rows.to_string()).args(SET_UPS.as_flattened().iter().map(usize::to_string));
    // Its pool is mapped ahead, in pages of 2 MiB.
    let output = peer.env("VPMM_PAGES", "12288").output().context("OpenVM cannot be run")?;
    ensure!(output.status.success(), "OpenVM failed: {}", String::from_utf8_lossy(&output.stderr));
    let mut runs = Vec::new();
    for line in String::from_utf8(output.stdout)?.lines() {
        let (us, bytes) = line.split_once(' ').context("OpenVM's output is not two numbers")?;
        runs.push((us.parse::<f64>()?, bytes.parse::<f64>()?));
    }
    runs.sort_by(|a, b| a.0.total_cmp(&b.0));
    let &(fastest, its_bytes) = runs.first().context("OpenVM has no result")?;
    record.peers.insert("openvm 2.0.1".into(), fastest);
    note += &format!("; OpenVM's fastest proof has {:.2} MB", its_bytes / 1e6);
    let of_our_size = runs.iter().find(|run| run.1 < 1.1 * bytes);
    if let Some((us, bytes)) = of_our_size.filter(|run| run.0 > fastest) {
        note += &format!(", and one of {:.2} MB takes {:.0} ms", bytes / 1e6, us / 1e3);
    }
    Ok(record.noting(note))
}

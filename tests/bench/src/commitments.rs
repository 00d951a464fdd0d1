//! Merkle trees and the commitment scheme.

use anyhow::{Result, anyhow, ensure};
use p3_challenger::{CanObserve, FieldChallenger};
use p3_commit::{Mmcs as _, Pcs as _};
use p3_field::coset::TwoAdicMultiplicativeCoset as Domain;
use p3_koala_bear::KoalaBear as Val;
use p3_matrix::dense::RowMajorMatrix;
use p3_uni_stark::StarkGenericConfig;
use provium::__private::AnyHash;
use provium::prelude::*;
use provium::{
    BabyBear, ByteHash, ByteHashKind, Config, Cpu, Goldilocks, KoalaBear, Matrix, MerkleHash,
    MerkleQuery, Poseidon2, Poseidon2Field, Poseidon2Hash,
};
use provium_plonky3::{Mmcs, Plonky3Field};
use provium_testkit::{ensure_same_words, random_elements};

use crate::cases::Case;
use crate::configurations::poseidon2;
use crate::gpu::Pattern;
use crate::results::Record;
use crate::runner::{Runner, host_time, stream_time};
use crate::work::Work;

pub fn cases() -> Vec<Case> {
    vec![
        poseidon2_tree::<KoalaBear>(21, 128, 20),
        poseidon2_tree::<BabyBear>(21, 128, 13),
        poseidon2_tree::<Goldilocks>(20, 128, 22),
        poseidon2_tree::<KoalaBear>(17, 2633, 20),
        poseidon2_tree::<KoalaBear>(10, 8, 20),
        Case::on_gpu("merkle/koalabear/21x128/width-24", |runner| {
            let hash = Poseidon2Hash::new(permutation(24, 23)?, permutation(16, 20)?)?;
            tree::<KoalaBear>(runner, Work::ntt(21, 128), &AnyHash::Poseidon2(hash))
        }),
        Case::on_cpu("cpu/merkle/koalabear/17x2633", 0.95, tree_on_cpu),
        byte_tree("keccak", ByteHashKind::KeccakSponge),
        byte_tree("blake3", ByteHashKind::Blake3),
        byte_tree("sha256", ByteHashKind::Sha256),
        Case::on_gpu("pcs/commit/koalabear/16x2633", |runner| scheme(runner, 16, Stage::Commit)),
        Case::on_gpu("pcs/open/koalabear/16x2633", |runner| scheme(runner, 16, Stage::Open)),
    ]
}

/// With the narrowest permutation.
fn poseidon2_tree<F: Poseidon2Field>(log_rows: u32, columns: usize, partial_rounds: usize) -> Case {
    Case::on_gpu(format!("merkle/{}/{log_rows}x{columns}", F::NAME), move |runner| {
        let permutation = permutation::<F>(F::POSEIDON2_WIDTHS[0], partial_rounds)?;
        let hash = Poseidon2Hash::new(permutation.clone(), permutation)?;
        tree(runner, Work::ntt(log_rows, columns), &AnyHash::Poseidon2(hash))
    })
}

fn permutation<F: Poseidon2Field>(width: usize, partial_rounds: usize) -> Result<Poseidon2<F>> {
    Ok(Poseidon2::new(width, &random_elements(2, 8 * width), &random_elements(3, partial_rounds))?)
}

/// The demo's tree of a row-major matrix, beside Plonky3's.
fn tree_on_cpu(runner: &mut Runner) -> Result<Record> {
    let work = runner.sized(Work::ntt(17, 2633));
    let cells = Pattern::<KoalaBear>::new(work.len()).0;
    let cells = cells.iter().cycle().take(work.len()).map(|&cell| Val::from_native(cell)).collect();
    let matrix = RowMajorMatrix::new(cells, work.columns);
    let stock = poseidon2::tree();
    let ours = Mmcs::new(Cpu::new()?.into(), stock.clone())?;
    let theirs = || stock.commit_matrix(matrix.as_view()).0;
    let commit = || ours.commit_matrix(matrix.as_view()).0;
    ensure!(commit() == theirs(), "the roots differ");
    let mut time = |who, commit: &dyn Fn() -> _| {
        let once = || {
            commit();
            Ok(())
        };
        runner.measure(who, &mut || host_time(once))
    };
    let us = time("provium", &commit)?;
    let peers = [("plonky3".into(), time("plonky3", &theirs)?)].into();
    Ok(Record { us, peers, elements: Some(work.len()), ..Record::default() })
}

fn byte_tree(name: &str, kind: ByteHashKind) -> Case {
    Case::on_gpu(format!("merkle/{name}/21x128"), move |runner| {
        tree::<KoalaBear>(runner, Work::ntt(21, 128), &AnyHash::Bytes(ByteHash::new(kind)))
    })
}

/// The whole tree of a resident column-major matrix.
fn tree<F: Poseidon2Field>(runner: &mut Runner, work: Work, hash: &AnyHash<F>) -> Result<Record> {
    let work = runner.sized(work);
    let device = runner.gpu(&Config::new())?;
    let rows = work.rows();
    let stream = device.stream();
    let pattern = Pattern::<F>::new(work.len());
    let cells = pattern.upload(&stream, work.len())?;
    let matrices = [Matrix::column_major(&cells, rows, work.columns)?];
    let make = || device.merkle_tree(&stream, hash, &matrices, 0);

    let tree = make()?;
    for index in [0, rows / 3, rows - 1] {
        let cell = |column| pattern.0[(column * rows + index) % pattern.0.len()];
        let mut node = hash.hash_row(&(0..work.columns).map(cell).collect::<Vec<_>>());
        let path = device.open_trees(&stream, &[MerkleQuery::new(&tree, &[], &[index])])?.remove(0);
        for (level, sibling) in path.siblings.chunks(AnyHash::<F>::DIGEST_LEN).enumerate() {
            node = match index >> level & 1 {
                0 => hash.hash_nodes(&node, sibling),
                _ => hash.hash_nodes(sibling, &node),
            };
        }
        ensure_same_words("the root", &stream.download(tree.cap())?, &node)?;
    }
    let us = runner.measure("provium", &mut || stream_time(&stream, || make().map(drop)))?;
    Ok(Record { us, elements: Some(work.len()), ..Record::default() })
}

#[derive(Clone, Copy)]
enum Stage {
    /// From a borrowed pageable trace to the cap.
    Commit,
    /// From two points to the proof.
    Open,
}

/// The demo's configuration on a trace of the Keccak AIR's width.
fn scheme(runner: &mut Runner, log_rows: u32, stage: Stage) -> Result<Record> {
    let work = runner.sized(Work::ntt(log_rows, 2633));
    let device = runner.gpu(&Config::new())?;
    let config = poseidon2::config(device)?;
    let pcs = config.pcs();
    let mut challenger = config.initialise_challenger();
    let cells = random_elements::<KoalaBear>(1, work.len());
    let trace = [Matrix::row_major(&cells, work.rows(), work.columns)?];

    let (cap, data) = pcs.commit_traces(&trace)?;
    challenger.observe(cap.clone());
    let points: [<Val as Plonky3Field>::Challenge; 2] =
        [(); 2].map(|()| challenger.sample_algebra_element());
    let open = || pcs.open(vec![(&data, vec![points.to_vec()]).into()], &mut challenger.clone());
    let (mut values, proof) = open()?;
    let domain =
        Domain::new(Val::new(1), work.log_rows as usize).ok_or_else(|| anyhow!("no domain"))?;
    let claim =
        vec![(domain, points.into_iter().zip(values.remove(0).remove(0)).collect::<Vec<_>>())];
    let verdict = pcs.verify(vec![(cap, claim).into()], &proof, &mut challenger.clone());
    ensure!(verdict.is_ok(), "Plonky3 refuses the proof: {verdict:?}");

    let us = runner.measure("provium", &mut || match stage {
        Stage::Commit => host_time(|| pcs.commit_traces(&trace).map(drop)),
        Stage::Open => host_time(|| open().map(drop)),
    })?;
    Ok(Record { us, elements: Some(work.len()), ..Record::default() })
}

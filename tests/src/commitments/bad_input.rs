//! What is refused, where Plonky3 would panic or could not be matched.

use anyhow::{Result, ensure};
use p3_challenger::CanSample;
use p3_commit::{ExtensionMmcs, Pcs as AnyPcs, UnivariateStarkPcs};
use p3_field::{Field, PrimeCharacteristicRing};
use p3_fri::FriParameters;
use p3_koala_bear::{KoalaBear, Poseidon2KoalaBear, default_koalabear_poseidon2_16};
use p3_merkle_tree::MerkleTreeMmcs;
use p3_symmetric::{PaddingFreeSponge, TruncatedPermutation};
use provium::{ErrorKind, Matrix};
use provium_plonky3::{Mmcs, Pcs};
use provium_testkit::{SplitMix64, ensure_invalid};

use super::scheme::domain;
use super::setups::{Challenge, Narrow, Setup, Tree, Wide, constants, matrix};
use crate::harness::{Rig, ensure_error, private};

type Challenger = <Narrow as Setup>::Challenger;

fn ensure_unsupported<T>(result: provium::Result<T>, remedy: &str) -> Result<()> {
    ensure_error(result, ErrorKind::Unsupported, &[remedy]).map(drop)
}

pub fn configurations(rig: &Rig) -> Result<()> {
    let (device, stock) = (rig.device()?, default_koalabear_poseidon2_16);
    ensure_unsupported(Mmcs::new(device.clone(), Wide::mmcs(0)), "with_constants")?;
    let (rows, nodes) = (PaddingFreeSponge::new(stock()), TruncatedPermutation::new(stock()));
    let other_rate: Tree<KoalaBear, _, _, 16, 12, 8, 16> = MerkleTreeMmcs::new(rows, nodes, 0);
    ensure_unsupported(Mmcs::new(device.clone(), other_rate), "Dft")?;

    let new = |fri| Pcs::new(device.clone(), Narrow::mmcs(0), fri);
    let (external, internal) = constants(1, 20);
    let other_nodes = TruncatedPermutation::new(Poseidon2KoalaBear::new(external, internal));
    let mmcs =
        ExtensionMmcs::new(MerkleTreeMmcs::new(PaddingFreeSponge::new(stock()), other_nodes, 9));
    ensure_unsupported(new(FriParameters { mmcs, ..Narrow::fri() }), "with_constants")?;
    for (fri, cause) in [
        (FriParameters { log_blowup: 0, ..Narrow::fri() }, "log_blowup"),
        (FriParameters { max_log_arity: 0, ..Narrow::fri() }, "max_log_arity"),
        (FriParameters { num_queries: 0, ..Narrow::fri() }, "num_queries"),
        (FriParameters { num_queries: usize::MAX, ..Narrow::fri() }, "num_queries"),
        (FriParameters { log_final_poly_len: usize::MAX, ..Narrow::fri() }, "too large"),
        (FriParameters { commit_proof_of_work_bits: 31, ..Narrow::fri() }, "31 bits"),
    ] {
        ensure_invalid(new(fri), cause)?;
    }
    Ok(())
}

pub fn scheme(rig: &Rig) -> Result<()> {
    let fri = FriParameters { log_final_poly_len: 2, ..Narrow::fri() };
    let pcs = Pcs::new(rig.device()?, Narrow::mmcs(0), fri.clone())?;
    let values = |rows| matrix::<KoalaBear>(&mut SplitMix64(1), rows, 2);
    let commit = |pcs: &Pcs<_>, log_size, rows| {
        AnyPcs::<_, Challenger>::commit(pcs, [(domain(KoalaBear::ONE, log_size), values(rows))])
    };
    ensure_invalid(commit(&pcs, 3, 4), "8 points has 4 rows")?;
    ensure_invalid(pcs.commit_traces(&[]), "no matrix")?;
    let cells = vec![provium::KoalaBear::new(0); 1 << 23];
    for (rows, columns, cause) in
        [(3, 1, "power of two"), (4, 0, "empty"), (1 << 23, 1, "too large")]
    {
        ensure_invalid(pcs.commit_traces(&[Matrix::row_major(&cells, rows, columns)?]), cause)?;
    }
    let short = UnivariateStarkPcs::<_, Challenger>::commit_ldes(&pcs, vec![values(2)]);
    ensure_invalid(short, "shorter than the blow-up")?;
    for (log_size, chunks, cause) in
        [(3, 0, "0 chunks"), (3, 3, "3 chunks"), (3, 16, "16 chunks"), (4, 2, "16 points has 8")]
    {
        let domain = domain(KoalaBear::GENERATOR, log_size);
        let split =
            UnivariateStarkPcs::<_, Challenger>::commit_quotient(&pcs, domain, values(8), chunks);
        ensure_invalid(split, cause)?;
    }
    let mut ragged = values(8);
    ragged.values.push(KoalaBear::ONE);
    let ragged = AnyPcs::<_, Challenger>::commit(&pcs, [(domain(KoalaBear::ONE, 3), ragged)]);
    ensure_invalid(ragged, "no whole number of rows")?;

    let capped = commit(&Pcs::new(rig.device()?, Narrow::mmcs(1), fri.clone())?, 3, 8)?.1;
    let other = Pcs::new(rig.open(&private())?, Narrow::mmcs(0), fri)?;
    let (good, low, foreign) =
        (commit(&pcs, 3, 8)?.1, commit(&pcs, 2, 4)?.1, commit(&other, 3, 8)?.1);
    let (mut challenger, point) = (Narrow::challenger(true), Challenge::<Narrow>::GENERATOR);
    let mut open = |data, points| pcs.open(vec![(data, points).into()], &mut challenger);
    ensure_invalid(open(&good, vec![]), "0 lists")?;
    ensure_invalid(open(&capped, vec![vec![point]]), "height of cap")?;
    ensure_invalid(open(&low, vec![vec![point]]), "final polynomial")?;
    ensure_invalid(open(&good, vec![vec![point, Challenge::<Narrow>::ZERO]]), "zero")?;
    ensure_invalid(open(&good, vec![vec![(-KoalaBear::GENERATOR).into()]]), "coset")?;
    if pcs.device().as_cpu().is_none() {
        ensure_invalid(open(&foreign, vec![vec![point]]), "another backend")?;
    }
    ensure_invalid(pcs.open(vec![], &mut challenger), "no commitment")?;
    let next = |mut challenger: Challenger| -> KoalaBear { challenger.sample() };
    ensure!(next(challenger) == next(Narrow::challenger(true)), "a refusal moved the challenger");
    Ok(())
}

pub fn mmcs(rig: &Rig) -> Result<()> {
    let ours = Mmcs::new(rig.device()?, Narrow::mmcs(3))?;
    let commit = |heights: &[usize]| {
        let values = |&rows| matrix::<KoalaBear>(&mut SplitMix64(1), rows, 2);
        ours.try_commit(heights.iter().map(values).collect())
    };
    ensure_invalid(commit(&[]), "no matrix")?;
    ensure_invalid(commit(&[8, 3]), "has 3 nodes")?;
    ensure_invalid(commit(&[5]), "cap of 5")?;
    let uncapped = Mmcs::new(rig.device()?, Narrow::mmcs(0))?;
    ensure_invalid(uncapped.try_open(&[0], &commit(&[16])?.1), "height of cap")?;
    ensure_invalid(ours.try_open(&[0, 7], &commit(&[7])?.1), "no index 7")
}

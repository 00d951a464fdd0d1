//! FRI on a GPU: a round trip for each cap, and one for all the queries.

use std::collections::BTreeMap;

use p3_field::{BasedVectorSpace, PrimeCharacteristicRing};
use p3_fri::{FriParameters, FriShape, ProverTranscript};
use provium::__private::fri::Job;
use provium::prelude::*;
use provium::{
    DeviceStream, Matrix, MatrixMut, MerkleOpening, MerkleQuery, NttOptions, Order, Result,
};

use super::hashing::Hashing;
use super::open::{Vector, download, scalar, vector};
use super::owned::Owned;
use super::resident::{Resident, Tree};
use super::transcript::Transcript;
use crate::Plonky3Field;
use crate::field::from_native_vec;

/// The parts of Plonky3's `FriProof`, with digests as their elements.
pub(super) struct LowDegreeProof<F: Plonky3Field> {
    pub rounds: Vec<RoundProof<F>>,
    pub final_polynomial: Vec<F::Challenge>,
    pub query_witness: F,
    pub inputs: Vec<MerkleOpening<F::Native>>,
}

pub(super) struct RoundProof<F: Plonky3Field> {
    pub cap: Vec<F::Native>,
    pub witness: F,
    /// For each query, the other values of its leaf.
    pub neighbours: Vec<Vec<F::Challenge>>,
    pub siblings: Vec<F::Native>,
}

/// A committed codeword.
struct Round<F: Plonky3Field> {
    codeword: Vector<F>,
    log_arity: usize,
    tree: Tree<F>,
    cap: Vec<F::Native>,
    witness: F,
}

/// A codeword as the matrix whose rows are its leaves.
fn leaves<F: Plonky3Field>(
    codeword: &Vector<F>,
    log_arity: usize,
) -> Result<Matrix<'_, F::Native>> {
    let columns = F::Challenge::DIMENSION << log_arity;
    Matrix::row_major(codeword, codeword.len() / columns, columns)
}

/// Plonky3's transcript for FRI, which has no `abort` and panics if it is dropped unfinished. After an
/// error this plays its remaining steps with zeros.
struct Player<'a, F: Plonky3Field> {
    transcript: Option<ProverTranscript<'a, Transcript<F>, F, F::Challenge>>,
    rounds_left: usize,
    final_len: usize,
}

impl<F: Plonky3Field> Player<'_, F> {
    fn round(&mut self, cap: &[F]) -> (F::Challenge, F) {
        self.rounds_left -= 1;
        let (beta, witness) =
            self.transcript.as_mut().expect("rounds come first").commit_round(cap);
        (beta, witness.unwrap_or_default())
    }

    fn queries(&mut self, final_polynomial: &[F::Challenge]) -> (Vec<usize>, F) {
        let mut transcript = self.transcript.take().expect("the queries are drawn once");
        let (indices, witness) = transcript.query_phase(final_polynomial);
        transcript.finish();
        (indices, witness.unwrap_or_default())
    }
}

impl<F: Plonky3Field> Drop for Player<'_, F> {
    fn drop(&mut self) {
        if self.transcript.is_some() && !std::thread::panicking() {
            while self.rounds_left > 0 {
                self.round(&[]);
            }
            self.queries(&F::Challenge::zero_vec(self.final_len));
        }
    }
}

/// Proves that `inputs`, by the base-2 logarithm of their lengths, have low degree, and opens
/// `commitments` at the same indices.
pub(super) fn prove<F: Plonky3Field>(
    stream: &DeviceStream,
    parameters: &FriParameters<Hashing<F>>,
    mut inputs: BTreeMap<usize, Vector<F>>,
    commitments: &[&Resident<F>],
    challenger: &mut Transcript<F>,
) -> Result<LowDegreeProof<F>> {
    let span = tracing::debug_span!("fold").entered();
    let (device, Hashing { hash, cap_height }) = (stream.backend(), &parameters.mmcs);
    let heights: Vec<_> = inputs.keys().rev().copied().collect();
    let (index_bits, mut codeword) = inputs.pop_last().expect("there is a matrix");
    let shape = FriShape::new(parameters, &heights, index_bits);
    let (schedule, final_len) = (shape.log_arities.clone(), shape.final_poly_len);
    let transcript = Some(ProverTranscript::new(challenger, shape));
    let mut player = Player { transcript, rounds_left: schedule.len(), final_len };

    let (mut rounds, mut log_len) = (Vec::new(), index_bits);
    for log_arity in schedule {
        let tree =
            device.merkle_tree(stream, hash, &[leaves::<F>(&codeword, log_arity)?], *cap_height)?;
        let cap = stream.download(tree.cap())?;
        let (beta, witness) = player.round(&from_native_vec(cap.clone()));
        log_len -= log_arity;
        let folded =
            fold::<F>(stream, &codeword, beta, log_arity, inputs.remove(&log_len).as_ref())?;
        let codeword = std::mem::replace(&mut codeword, folded);
        rounds.push(Round { codeword, log_arity, tree, cap, witness });
    }

    // The first values are those on the subgroup of the polynomial's size.
    let mut last = MatrixMut::row_major(&mut codeword, final_len, F::Challenge::DIMENSION)?;
    device.intt(stream, last.reborrow(), &NttOptions::new().input_order(Order::BitReversed))?;
    let final_polynomial = download::<F>(stream, last.into_slice().into())?;
    drop(span);
    let (indices, query_witness) = player.queries(&final_polynomial);
    drop(player);
    challenger.check()?;
    let (inputs, rounds) = answer(stream, &indices, index_bits, commitments, &rounds)?;
    Ok(LowDegreeProof { rounds, final_polynomial, query_witness, inputs })
}

/// Folds by two with β, β², and so on, and adds `addend` with the power that comes next.
fn fold<F: Plonky3Field>(
    stream: &DeviceStream,
    codeword: &Vector<F>,
    beta: F::Challenge,
    log_arity: usize,
    addend: Option<&Vector<F>>,
) -> Result<Vector<F>> {
    let len = codeword.len() / F::Challenge::DIMENSION / 2;
    // SAFETY: the step writes every element.
    let mut half = unsafe { vector::<F>(stream, len, "codeword") }?;
    let now = addend.filter(|_| log_arity == 1);
    stream.run_fri(Job::Fold {
        input: codeword.into(),
        beta: scalar::<F>(beta),
        addend: now.map(|addend| (addend.into(), scalar::<F>(beta.square()))),
        output: (&mut half).into(),
    })?;
    match log_arity {
        1 => Ok(half),
        _ => fold::<F>(stream, &half, beta.square(), log_arity - 1, addend),
    }
}

type Answers<F> = (Vec<MerkleOpening<<F as Plonky3Field>::Native>>, Vec<RoundProof<F>>);

/// Opens every tree. A shorter one takes the high bits of each index.
fn answer<F: Plonky3Field>(
    stream: &DeviceStream,
    indices: &[usize],
    index_bits: usize,
    commitments: &[&Resident<F>],
    rounds: &[Round<F>],
) -> Result<Answers<F>> {
    let shortened =
        |len: usize| indices.iter().map(move |i| i >> (index_bits - len.ilog2() as usize));
    let mut trees: Vec<(&Tree<F>, Vec<_>, Vec<_>)> = Vec::new();
    let mut add =
        |tree, matrices| trees.push((tree, matrices, shortened(Tree::<F>::leaves(tree)).collect()));
    for commitment in commitments {
        add(&commitment.tree, commitment.extensions.iter().map(Owned::view).collect());
    }
    for round in rounds {
        add(&round.tree, vec![leaves::<F>(&round.codeword, round.log_arity)?]);
    }
    let queries: Vec<_> = trees
        .iter()
        .map(|(tree, matrices, indices)| MerkleQuery::new(tree, matrices, indices))
        .collect();
    let mut inputs = stream.backend().open_trees(stream, &queries)?;

    let of_round = |(round, opening): (&Round<F>, MerkleOpening<F::Native>)| {
        let of_query = |(index, leaf): (usize, Vec<Vec<F::Native>>)| {
            let mut values = F::Challenge::reconstitute_from_base(from_native_vec(leaf.concat()));
            values.remove(index % values.len());
            values
        };
        let positions = shortened(round.tree.leaves() << round.log_arity);
        let neighbours = positions.zip(opening.rows).map(of_query).collect();
        let (cap, witness) = (round.cap.clone(), round.witness);
        RoundProof { cap, witness, neighbours, siblings: opening.siblings }
    };
    let rounds = rounds.iter().zip(inputs.split_off(commitments.len())).map(of_round).collect();
    Ok((inputs, rounds))
}

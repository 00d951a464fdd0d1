//! FRI: a round trip for each round's cap, and one for all the queries.

use provium::__private::fri::{Fold, FriBackend, FriStep};
use provium::prelude::*;
use provium::{Buffer, DeviceStream, Matrix, MatrixMut, NttOptions, Order, Result, Slice};

use super::deep::Codewords;
use super::uninit;
use crate::commit::{self, SaltedTree, TreeBuilder};
use crate::transcript::FriTranscript;
use crate::{
    Commitment, ExtensionField, FriParameters, FriRound, OpeningProof, Scheme, TreeOpening,
};

/// A committed codeword.
struct Round<E: ExtensionField> {
    codeword: Buffer<E>,
    log_arity: usize,
    tree: SaltedTree<E::Base>,
}

/// Proves that `inputs`, of which there is one at least, have low degree, and opens `commitments` at the
/// same indices.
pub(super) fn prove<E: ExtensionField>(
    stream: &DeviceStream,
    scheme: &Scheme<E::Base>,
    mut inputs: Codewords<E>,
    commitments: &[&Commitment<E::Base>],
    transcript: &mut dyn FriTranscript<E>,
) -> Result<OpeningProof<E>> {
    let span = tracing::debug_span!("fold").entered();
    let (index_bits, mut codeword) = inputs.pop_last().expect("there is a matrix");
    let log_arities = schedule(&scheme.fri, index_bits, &inputs);
    transcript.begin(&log_arities, index_bits);

    let mut rounds = Vec::new();
    for log_arity in log_arities {
        let leaves = leaves(&codeword, log_arity)?;
        let shapes = [(leaves.rows(), leaves.columns())];
        let mut builder =
            TreeBuilder::new(stream, &scheme.fri_tree, &scheme.generators.fri_salts, &shapes)?;
        builder.absorb(leaves)?;
        let tree = builder.finish()?;
        let beta = transcript.folding_challenge(&tree.cap);
        let rolled_in = inputs.remove(&(codeword.len().ilog2() as usize - log_arity));
        let folded = fold(stream, &codeword, beta, log_arity, rolled_in.as_ref())?;
        let codeword = std::mem::replace(&mut codeword, folded);
        rounds.push(Round { codeword, log_arity, tree });
    }
    let final_polynomial = interpolate(stream, &mut codeword, 1 << scheme.fri.log_final_poly_len)?;
    drop(span);

    let queries = Queries { indices: transcript.query_indices(&final_polynomial), index_bits };
    let mut inputs = open_trees(stream, &queries, commitments, &rounds)?;
    let of_rounds = inputs.split_off(commitments.len());
    let rounds = rounds.into_iter().zip(of_rounds);
    let rounds = rounds.map(|(round, opening)| round.answer(&queries, opening)).collect();
    Ok(OpeningProof { inputs, random_values: Vec::new(), rounds, final_polynomial })
}

/// The base-2 logarithm of each round's arity. A round folds as far as it may, but stops at the length
/// of the next input, which is added there.
fn schedule<E: ExtensionField>(
    fri: &FriParameters,
    mut log_len: usize,
    shorter: &Codewords<E>,
) -> Vec<usize> {
    let log_final = fri.log_blowup + fri.log_final_poly_len;
    let mut log_arities = Vec::new();
    while log_len > log_final {
        let next_input = shorter.range(..log_len).next_back().map_or(0, |(&log_len, _)| log_len);
        let log_arity = fri.max_log_arity.min(log_len - next_input.max(log_final));
        log_arities.push(log_arity);
        log_len -= log_arity;
    }
    log_arities
}

/// A codeword as the matrix whose rows are its leaves.
fn leaves<E: ExtensionField>(
    codeword: &Buffer<E>,
    log_arity: usize,
) -> Result<Matrix<'_, E::Base>> {
    let cells = Slice::from(codeword).into_coefficients();
    Matrix::row_major(cells, codeword.len() >> log_arity, E::DEGREE << log_arity)
}

/// Folds by two with β, β², and so on, and adds `addend` with the power that comes next.
fn fold<E: ExtensionField>(
    stream: &DeviceStream,
    codeword: &Buffer<E>,
    beta: E,
    log_arity: usize,
    addend: Option<&Buffer<E>>,
) -> Result<Buffer<E>> {
    // SAFETY: the step writes every element.
    let mut half = unsafe { uninit(stream, codeword.len() / 2, "codeword") }?;
    let is_last = log_arity == 1;
    let step = Fold {
        input: codeword.into(),
        beta,
        addend: addend.filter(|_| is_last).map(|addend| (addend.into(), beta * beta)),
        output: (&mut half).into(),
    };
    stream.backend().fri_step(stream, FriStep::Fold(step))?;
    if is_last { Ok(half) } else { fold(stream, &half, beta * beta, log_arity - 1, addend) }
}

/// The `len` coefficients of the last codeword. Its first values are those on the subgroup of that size.
fn interpolate<E: ExtensionField>(
    stream: &DeviceStream,
    codeword: &mut Buffer<E>,
    len: usize,
) -> Result<Vec<E>> {
    let cells = codeword.slice_mut(..len)?.into_coefficients();
    let options = NttOptions::new().input_order(Order::BitReversed);
    stream.backend().intt(stream, MatrixMut::row_major(cells, len, E::DEGREE)?, &options)?;
    stream.download(codeword.slice(..len)?)
}

/// Indices into a codeword of 2^`index_bits` values.
struct Queries {
    indices: Vec<usize>,
    index_bits: usize,
}

impl Queries {
    /// The indices into something shorter, which takes their high bits.
    fn among(&self, len: usize) -> Vec<usize> {
        let shift = self.index_bits - len.ilog2() as usize;
        self.indices.iter().map(|index| index >> shift).collect()
    }
}

/// Opens the commitments' trees and then the rounds', all at once.
fn open_trees<E: ExtensionField>(
    stream: &DeviceStream,
    queries: &Queries,
    commitments: &[&Commitment<E::Base>],
    rounds: &[Round<E>],
) -> Result<Vec<TreeOpening<E::Base>>> {
    let mut requests = Vec::new();
    for commitment in commitments {
        let tree = &commitment.tree;
        requests.push(tree.query(commitment.ldes().collect(), queries.among(tree.leaves())));
    }
    for Round { codeword, log_arity, tree } in rounds {
        requests
            .push(tree.query(vec![leaves(codeword, *log_arity)?], queries.among(tree.leaves())));
    }
    commit::open_trees(stream, &requests)
}

impl<E: ExtensionField> Round<E> {
    /// Leaves each query's own value out of its leaf, since the verifier computes that.
    fn answer(self, queries: &Queries, opening: TreeOpening<E::Base>) -> FriRound<E> {
        let mut neighbours = Vec::new();
        for (index, rows) in queries.among(self.codeword.len()).into_iter().zip(&opening.rows) {
            let mut leaf = E::unflatten(&rows[0]);
            leaf.remove(index % leaf.len());
            neighbours.push(leaf);
        }
        FriRound {
            cap: self.tree.cap,
            neighbours,
            salts: opening.salts,
            siblings: opening.siblings,
        }
    }
}

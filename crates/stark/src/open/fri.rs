//! FRI: a round trip for each large round's cap, one for all the small rounds, and one for all the queries.
//!
//! A round of a few hundred values is a chain of hashes, each of which takes a GPU's thread longer than it
//! takes a core for sixteen. So the short codewords come to the host, whose transcript they wait for anyway, and
//! the CPU backend runs the same rounds on the calling thread.

use provium::__private::Wiped;
use provium::__private::alone;
use provium::__private::fri::{Fold, FriBackend, FriStep};
use provium::prelude::*;
use provium::{
    Buffer, Cpu, Device, DeviceStream, Matrix, MatrixMut, NttOptions, Order, Result, Slice,
};

use super::deep::Codewords;
use crate::commit::{self, SaltedTree, Stored, TreeBuilder, TreeQuery};
use crate::keeping::Keeping;
use crate::prove::unless_dry;
use crate::transcript::FriTranscript;
use crate::{
    Commitment, ExtensionField, FriParameters, FriRound, OpeningProof, Scheme, TreeOpening, uninit,
};

/// After its first round, a GPU leaves codewords of no more values than this to the host.
const MAX_HOST_LEN: usize = 1 << 9;

/// The backend of the small rounds of one GPU's proofs.
struct Host(Device);

impl Default for Host {
    fn default() -> Self {
        Self(Cpu::unlisted().into())
    }
}

/// Proves that `inputs`, of which there is one at least, have low degree, and opens `commitments` at the
/// same indices.
pub(super) fn prove<E: ExtensionField>(
    stream: &DeviceStream,
    (scheme, keeping): (&Scheme<E::Base>, &Keeping<E::Base>),
    inputs: &Codewords<E>,
    commitments: &[&Commitment<E::Base>],
    transcript: &mut dyn FriTranscript<E>,
) -> Result<OpeningProof<E>> {
    let device = stream.backend();
    let span = unless_dry(device, || tracing::debug_span!("fold"));
    let index_bits = inputs.lengths[0].ilog2() as usize;
    let log_arities = schedule(&scheme.fri, &inputs.lengths);
    let mut begin = Some((&log_arities[..], index_bits));

    let mut large = Rounds::new(stream, inputs);
    let mut log_arities = log_arities.iter().copied().peekable();
    let is_large = |rounds: &Rounds<'_, E>| {
        device.as_cpu().is_some() || rounds.trees.is_empty() || rounds.last().len() > MAX_HOST_LEN
    };
    while let Some(log_arity) = log_arities.next_if(|_| is_large(&large)) {
        large.commit_and_fold((scheme, keeping), log_arity, begin.take(), transcript)?;
    }
    begin.into_iter().for_each(|(log_arities, log_len)| transcript.begin(log_arities, log_len));
    let final_len = 1 << scheme.fri.log_final_poly_len;
    // The small rounds take none of a GPU's memory.
    if device.is_dry_gpu() && log_arities.peek().is_some() {
        for _ in log_arities {
            transcript.folding_challenge(&[]);
        }
        let final_polynomial = vec![E::zero(); final_len];
        let queries = Queries { indices: transcript.query_indices(&final_polynomial), index_bits };
        let (inputs, rounds) = large.open(&queries, commitments)?;
        return Ok(OpeningProof { inputs, random_values: Vec::new(), rounds, final_polynomial });
    }
    let on_host = log_arities.peek().map(|_| large.bring_to_host(scheme)).transpose()?;
    let mut small = on_host.as_ref().map(|(stream, inputs)| Rounds::new(stream, inputs));
    let final_polynomial = match &mut small {
        Some(small) => alone(|| {
            let _span = tracing::debug_span!("fold_on_host").entered();
            log_arities.try_for_each(|it| {
                small.commit_and_fold((scheme, keeping), it, None, transcript)
            })?;
            small.interpolate(final_len)
        }),
        None => large.interpolate(final_len),
    }?;
    drop(span);

    let queries = Queries { indices: transcript.query_indices(&final_polynomial), index_bits };
    let (openings, mut rounds) = large.open(&queries, commitments)?;
    if let Some(small) = small {
        rounds.extend(small.open(&queries, &[])?.1);
    }
    Ok(OpeningProof { inputs: openings, random_values: Vec::new(), rounds, final_polynomial })
}

/// The base-2 logarithm of each round's arity. A round folds as far as it may, but stops at the length
/// of the next input, which is added there.
fn schedule(fri: &FriParameters, lengths: &[usize]) -> Vec<usize> {
    let log_final = fri.log_blowup + fri.log_final_poly_len;
    let mut log_len = lengths[0].ilog2() as usize;
    let mut log_arities = Vec::new();
    while log_len > log_final {
        let next_input =
            lengths.iter().find(|&&len| len < 1 << log_len).map_or(0, |len| len.ilog2());
        let log_arity = fri.max_log_arity.min(log_len - log_final.max(next_input as usize));
        log_arities.push(log_arity);
        log_len -= log_arity;
    }
    log_arities
}

/// The rounds that one backend has run.
struct Rounds<'a, E: ExtensionField> {
    stream: &'a DeviceStream,
    inputs: &'a Codewords<E>,
    /// The result of each round.
    folded: Vec<Buffer<E>>,
    /// Those of the codewords that they folded.
    trees: Vec<SaltedTree<E::Base>>,
}

/// The openings of some commitments, and those of the rounds.
type Answers<E> = (Vec<TreeOpening<<E as ExtensionField>::Base>>, Vec<FriRound<E>>);

impl<'a, E: ExtensionField> Rounds<'a, E> {
    fn new(stream: &'a DeviceStream, inputs: &'a Codewords<E>) -> Self {
        Self { stream, inputs, folded: Vec::new(), trees: Vec::new() }
    }

    /// The inputs of at most `len` values.
    fn inputs_up_to(&self, len: usize) -> Slice<'a, E> {
        let start: usize = self.inputs.lengths.iter().filter(|&&other| other > len).sum();
        self.inputs.cells.slice(start..).expect("the lengths add up")
    }

    /// The input of `len` values, if there is one.
    fn input(&self, len: usize) -> Option<Slice<'a, E>> {
        self.inputs_up_to(len).slice(..len).ok().filter(|_| self.inputs.lengths.contains(&len))
    }

    /// What `round` folds.
    fn codeword(&self, round: usize) -> Slice<'_, E> {
        match round.checked_sub(1) {
            Some(before) => (&self.folded[before]).into(),
            None => self.input(self.inputs.lengths[0]).expect("there is a first input"),
        }
    }

    fn last(&self) -> Slice<'_, E> {
        self.codeword(self.folded.len())
    }

    /// The first round is given the arguments with which the transcript is to `begin`.
    fn commit_and_fold(
        &mut self,
        (scheme, keeping): (&Scheme<E::Base>, &Keeping<E::Base>),
        log_arity: usize,
        begin: Option<(&[usize], usize)>,
        transcript: &mut dyn FriTranscript<E>,
    ) -> Result<()> {
        let codeword = self.last();
        let leaves = leaves(codeword, codeword.len() >> log_arity)?;
        let shapes = [(leaves.rows(), leaves.columns())];
        let salts = &scheme.generators.fri_salts;
        let mut builder = TreeBuilder::new(self.stream, &scheme.fri_tree, salts, &shapes)?;
        builder.offer(0, leaves);
        let tree = builder.finish(keeping, &mut || {
            begin
                .into_iter()
                .for_each(|(log_arities, log_len)| transcript.begin(log_arities, log_len));
        })?;
        let beta = transcript.folding_challenge(&tree.cap);
        let folded = fold(self.stream, codeword, beta, log_arity, self.input(leaves.rows()))?;
        self.folded.push(folded);
        self.trees.push(tree);
        Ok(())
    }

    /// A stream of the host, with the last codeword and the shorter inputs.
    fn bring_to_host(&self, scheme: &Scheme<E::Base>) -> Result<(DeviceStream, Codewords<E>)> {
        let device = self.stream.backend();
        let host = crate::kept_in::<Host>(device.caches()).0.clone();
        let stream = if scheme.draws() { host.wiping() } else { host }.stream();
        let last = self.last();
        let shorter = self.inputs.lengths.iter().copied().filter(|&len| len < last.len());
        let lengths = [last.len()].into_iter().chain(shorter).collect();
        let inputs = self.inputs_up_to(last.len() - 1);
        let mut values = Wiped::new(E::zero(), last.len() + inputs.len());
        let (first, rest) = values.split_at_mut(last.len());
        self.stream.copy(last, first)?;
        self.stream.copy(inputs, rest)?;
        let cells = stream.upload(&*values)?;
        Ok((stream, Codewords { cells, lengths }))
    }

    /// The `len` coefficients of the last codeword. Its first values are those on the subgroup of that size.
    fn interpolate(&self, len: usize) -> Result<Vec<E>> {
        let stream = self.stream;
        let mut values = stream.upload(self.last().slice(..len)?)?;
        let cells =
            MatrixMut::row_major(values.slice_mut(..)?.into_coefficients(), len, E::DEGREE)?;
        stream.backend().intt(stream, cells, &NttOptions::new().input_order(Order::BitReversed))?;
        stream.download(&values)
    }

    /// Opens the commitments' trees and the rounds', all at once.
    fn open(self, queries: &Queries, commitments: &[&Commitment<E::Base>]) -> Result<Answers<E>> {
        let mut requests = Vec::new();
        for commitment in commitments {
            requests.push(queries.of(&commitment.tree, commitment.all_stored().collect()));
        }
        // The CPU's codewords are read where they lie. Its trees are never pruned, so they need no rows.
        let on_host = |round| {
            self.stream.backend().as_cpu().and_then(|_| self.codeword(round).into_host().ok())
        };
        for (round, tree) in self.trees.iter().enumerate() {
            let leaves = Stored::Whole(leaves(self.codeword(round), tree.leaves())?);
            requests
                .push(queries.of(tree, Vec::from_iter(on_host(round).is_none().then_some(leaves))));
        }
        let mut openings = commit::open_trees(self.stream, &requests)?;
        let mut rounds = Vec::new();
        for (round, opening) in openings.drain(commitments.len()..).enumerate() {
            let (len, tree) = (self.codeword(round).len(), &self.trees[round]);
            let arity = len / tree.leaves();
            let in_place = on_host(round).map(E::flatten);
            let mut neighbours = Vec::with_capacity(opening.rows.len() * (arity - 1));
            for (index, rows) in queries.among(len).into_iter().zip(&opening.rows) {
                let leaf = match in_place {
                    Some(all) => &all[index / arity * arity * E::DEGREE..][..arity * E::DEGREE],
                    None => &rows[0],
                };
                // A query's own value is left out, since the verifier computes that.
                let others = leaf.chunks(E::DEGREE).enumerate().filter(|it| it.0 != index % arity);
                neighbours.extend(others.map(|(_, value)| E::from_fn(|index| value[index])));
            }
            rounds.push(FriRound {
                cap: tree.cap.clone(),
                arity,
                neighbours,
                salts: opening.salts,
                siblings: opening.siblings,
            });
        }
        Ok((openings, rounds))
    }
}

/// A codeword as the matrix whose `rows` are its leaves. An element's coefficients lie together, so that takes
/// no copy.
fn leaves<E: ExtensionField>(codeword: Slice<'_, E>, rows: usize) -> Result<Matrix<'_, E::Base>> {
    Matrix::row_major(codeword.into_coefficients(), rows, E::DEGREE * codeword.len() / rows)
}

/// Folds by two with β, β², and so on, and adds `addend` with the power that comes next.
fn fold<E: ExtensionField>(
    stream: &DeviceStream,
    codeword: Slice<'_, E>,
    beta: E,
    log_arity: usize,
    addend: Option<Slice<'_, E>>,
) -> Result<Buffer<E>> {
    // SAFETY: the step writes every element.
    let mut half = unsafe { uninit(stream, codeword.len() / 2, "codeword") }?;
    let is_last = log_arity == 1;
    let step = Fold {
        input: codeword,
        beta,
        addend: addend.filter(|_| is_last).map(|addend| (addend, beta * beta)),
        output: (&mut half).into(),
    };
    stream.backend().fri_step(stream, FriStep::Fold(step))?;
    if is_last {
        Ok(half)
    } else {
        fold(stream, (&half).into(), beta * beta, log_arity - 1, addend)
    }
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

    fn of<'a, F: crate::StarkField>(
        &self,
        tree: &'a SaltedTree<F>,
        matrices: Vec<Stored<'a, F>>,
    ) -> TreeQuery<'a, F> {
        TreeQuery { tree, matrices, indices: self.among(tree.leaves()) }
    }
}

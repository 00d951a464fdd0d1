//! Plonky3's transforms, commitments and proofs. Each further configuration or AIR type would compile
//! the provers again.

use std::fmt::Debug;

use p3_air::{Air, AirBuilder, BaseAir, WindowAccess};
use p3_batch_stark::{ProverData, StarkInstance};
use p3_challenger::DuplexChallenger;
use p3_commit::ExtensionMmcs;
use p3_dft::TwoAdicSubgroupDft;
use p3_field::extension::BinomialExtensionField;
use p3_field::{Field, PrimeCharacteristicRing};
use p3_fri::FriParameters;
use p3_koala_bear::{KoalaBear as F, Poseidon2KoalaBear, default_koalabear_poseidon2_16};
use p3_matrix::dense::RowMajorMatrix;
use p3_merkle_tree::MerkleTreeMmcs;
use p3_poseidon2::ExternalLayerConstants;
use p3_symmetric::{PaddingFreeSponge, TruncatedPermutation};
use p3_uni_stark::{StarkConfig, setup_preprocessed};
use provium::KoalaBear;
use provium_plonky3::{
    BatchProver, Dft, Mmcs, Pcs, Prover, RoundConstants, prove, prove_batch,
    prove_with_preprocessed,
};

use super::hashes::is_tree;
use crate::harness::{Case, Cells, Expect, Target, panic_as_error};

pub type Challenge = BinomialExtensionField<F, 4>;
type Permutation = Poseidon2KoalaBear<16>;
type Packing = <F as Field>::Packing;
pub type Tree = MerkleTreeMmcs<
    Packing,
    Packing,
    PaddingFreeSponge<Permutation, 16, 8, 8>,
    TruncatedPermutation<Permutation, 2, 8, 16>,
    2,
    8,
>;
type FriTree = ExtensionMmcs<F, Challenge, Tree>;
pub type Challenger = DuplexChallenger<F, Permutation, 16, 8>;
pub type Config = StarkConfig<Pcs<Tree>, Challenge, Challenger>;

pub const TAME: Power = Power { width: 1, degree: 2, public_values: 1, preprocessed: 0 };

/// Its first column, to the power of `degree`, is its first public value.
#[derive(Clone, Copy, Debug)]
pub struct Power {
    pub width: usize,
    pub degree: u64,
    pub public_values: usize,
    /// The width of a preprocessed trace of four rows, which nothing reads.
    pub preprocessed: usize,
}

impl BaseAir<F> for Power {
    fn width(&self) -> usize {
        self.width
    }

    fn num_public_values(&self) -> usize {
        self.public_values
    }

    fn preprocessed_width(&self) -> usize {
        self.preprocessed
    }

    fn preprocessed_trace(&self) -> Option<RowMajorMatrix<F>> {
        let width = self.preprocessed;
        (1..=2).contains(&width).then(|| RowMajorMatrix::new(vec![F::ONE; 4 * width], width))
    }
}

impl<B: AirBuilder<F = F>> Air<B> for Power {
    fn eval(&self, builder: &mut B) {
        let cell = builder.main().current_slice().first().copied();
        if let Some((cell, value)) = cell.zip(builder.public_values().first().copied()) {
            builder.assert_eq(cell.into().exp_u64(self.degree), value);
        }
    }
}

/// A matrix whose width need not divide its length.
pub fn dense(case: &Case<'_>, rows: usize, width: usize) -> RowMajorMatrix<F> {
    let mut matrix = RowMajorMatrix::new_col(vec![F::NEG_ONE; rows * width]);
    matrix.width = if case.once_in(8) { case.count() } else { width };
    matrix
}

pub fn challenger() -> Challenger {
    Challenger::new(default_koalabear_poseidon2_16())
}

pub fn tree(cap_height: usize) -> Tree {
    let permutation = default_koalabear_poseidon2_16();
    let nodes = TruncatedPermutation::new(permutation.clone());
    Tree::new(PaddingFreeSponge::new(permutation), nodes, cap_height)
}

pub fn dfts(case: &Case<'_>) -> Option<()> {
    let dft = Dft::new(case.device.clone());
    let matrix = dense(case, case.tiny(), case.below(4));
    let added_bits = case.log(3);
    let shift = case.pick(&[F::ZERO, F::ONE, F::GENERATOR]);
    let method = case.below(4);
    let input = (matrix.values.len(), matrix.width, added_bits, shift);
    case.check("Dft", &(method, input), Expect::Either, || {
        panic_as_error("provium_plonky3::Dft: ", || match method {
            0 => drop(dft.coset_dft_batch(matrix, shift)),
            1 => drop(dft.coset_idft_batch(matrix, shift)),
            2 => drop(dft.coset_lde_batch(matrix, added_bits, shift)),
            _ => drop(dft.coset_lde_batch_with_transform(matrix, added_bits, shift, |_, _| {})),
        })
    })
}

/// A scheme's tree and parameters, their description, and what is known of them. What they make valid is little
/// work.
pub fn parameters(case: &Case<'_>) -> (Tree, FriParameters<FriTree>, String, Expect) {
    let about = |usual: usize| match case.below(24) {
        0 => 0,
        1 => case.pick(&[31, 32, 63, 64]),
        2 | 3 => case.huge(),
        _ => usual,
    };
    // Caps and folded values are in the proof, on the heap, and a dry run's traces are huge.
    let in_proof = |usual| if case.target == Target::CudaDryRun { usual } else { about(usual) };
    let cap_heights = [in_proof(0), in_proof(1)];
    let fri = FriParameters {
        log_blowup: about(1),
        log_final_poly_len: about(case.below(2)),
        max_log_arity: in_proof(1 + case.below(3)),
        num_queries: about(2),
        batch_proof_of_work_bits: about(0),
        commit_proof_of_work_bits: about(0),
        query_proof_of_work_bits: about(1),
        mmcs: ExtensionMmcs::new(tree(cap_heights[1])),
    };
    let text = format!(
        "caps of {cap_heights:?}, blow-up {}, final length {}, arity {} and {} queries",
        fri.log_blowup, fri.log_final_poly_len, fri.max_log_arity, fri.num_queries
    );
    let expect = Expect::only_if((1..=24).contains(&fri.log_blowup) && fri.num_queries > 0);
    (tree(cap_heights[0]), fri, text, expect)
}

pub fn scheme(case: &Case<'_>) -> Option<(Pcs<Tree>, String)> {
    let (tree, fri, text, expect) = parameters(case);
    let new = || Pcs::new(case.device.clone(), tree, fri);
    Some((case.check("Pcs::new", &text, expect, new)?, text))
}

/// A trace's shape. On the CPU Plonky3 keeps its LDE on the heap, even in a dry run.
pub fn shape(case: &Case<'_>, width: usize) -> (usize, usize) {
    match case.below(8) {
        0 => case.pick(&[(0, case.huge()), (case.huge(), 0)]),
        _ if case.target == Target::CudaDryRun => (case.len(), width),
        _ => (case.tiny().min(8), width),
    }
}

pub fn commitments(case: &Case<'_>) -> Option<()> {
    let half = case.below(7);
    let partial = case.pick(&[0, 1, 20, 64, 65, 1 << 12]);
    let full = ExternalLayerConstants::new(vec![[F::ONE; 16]; half], vec![[F::TWO; 16]; half]);
    let is_valid = (1..=4).contains(&half) && partial <= 64;
    case.check("RoundConstants::new", &(half, partial), is_valid, || {
        RoundConstants::new(&full, &vec![F::ONE; partial])
    });

    let cap_height = case.log(3);
    let mmcs = case.check("Mmcs::new", &cap_height, true, || {
        Mmcs::new(case.device.clone(), tree(cap_height))
    })?;
    let rows = case.tiny();
    let matrix =
        |level: usize| dense(case, case.like(rows.div_ceil(1usize << level)) % 64, case.below(3));
    let matrices: Vec<_> = (0..case.below(3)).map(matrix).collect();
    let input: Vec<_> = matrices.iter().map(|matrix| (matrix.values.len(), matrix.width)).collect();
    let heights = input.iter().map(|&(len, width)| len.checked_div(width).unwrap_or(0));
    let expect = Expect::only_if(is_tree(heights.clone()));
    let committed =
        case.check("try_commit", &(&input, cap_height), expect, || mmcs.try_commit(matrices));
    if let Some((_, data)) = committed {
        let leaves = heights.max()?;
        let indices: Vec<_> = (0..case.below(3)).map(|_| case.like(leaves - 1)).collect();
        let is_valid = indices.iter().all(|&index| index < leaves);
        case.check("try_open", &(&input, &indices), is_valid, || mmcs.try_open(&indices, &data));
    }

    let (pcs, text) = scheme(case)?;
    let trace = |_| case.matrix::<KoalaBear>(shape(case, case.tiny()), case.layout());
    let traces: Vec<_> = (0..case.pick(&[0, 1, 1, 1, 2])).map(trace).collect::<Option<_>>()?;
    let is_trace = |trace: &Cells<_>| !trace.is_empty() && trace.shape.0.is_power_of_two();
    let expect = Expect::only_if(!traces.is_empty() && traces.iter().all(is_trace));
    let (_, data) = case.check("commit_traces", &(&text, &traces), expect, || {
        pcs.commit_traces(&Vec::from_iter(traces.iter().map(Cells::read)))
    })?;
    let point = |_| case.pick(&[Challenge::ZERO, F::GENERATOR.into(), Challenge::GENERATOR]);
    let list = |_| (0..case.below(4)).map(point).collect();
    let points: Vec<Vec<_>> = (0..case.like(traces.len()) % 4).map(list).collect();
    case.check("open", &format!("{text}, {traces:?} at {points:?}"), Expect::Either, || {
        let mut challenger = challenger();
        p3_commit::Pcs::open(&pcs, vec![(&data, points).into()], &mut challenger).map(drop)
    })
}

pub fn proofs(case: &Case<'_>) -> Option<()> {
    let (pcs, text) = scheme(case)?;
    let challenger = challenger();
    let config = Config::new(pcs, challenger);
    let air = Power {
        width: case.pick(&[0, 1, 1, 1, 1, 2, 3, case.huge()]),
        degree: case.pick(&[0, 1, 2, 3, 3, 5, 1 << 40]),
        public_values: case.pick(&[0, 1, 1, 1, 1, 2, 2, case.huge()]),
        preprocessed: if case.once_in(4) { case.pick(&[1, 2, case.huge()]) } else { 0 },
    };
    let values = vec![F::ONE; case.like(air.public_values) % 64];
    let log_rows = case.log(if case.target == Target::CudaDryRun { 25 } else { 3 });
    let input = (&text, air, values.len(), log_rows);
    let prover = case.check("Prover::new", &input, Expect::only_if(log_rows <= 24), || {
        Prover::new(&config, &air, log_rows, None)
    });
    batch(case, &config, air, &input);
    preprocessed(case, &config, air, &values, &input);
    let has_values = values.len() == air.public_values;
    if let Some(prover) = prover {
        case.check("Prover::dry_run", &input, Expect::Either, || prover.dry_run());
        let trace = dense(case, case.like(1 << log_rows.min(3)) % 64, air.width);
        let cells = (trace.values.len(), trace.width);
        let expect = Expect::only_if(has_values && cells == (air.width << log_rows, air.width));
        case.check("Prover::prove", &(input, cells), expect, || prover.prove(&trace, &values));
    }
    let trace = case.matrix::<KoalaBear>(shape(case, case.like(air.width)), case.layout())?;
    let is_trace = trace.shape.0.is_power_of_two() && trace.shape.1 == air.width;
    case.check("prove", &(input, &trace), Expect::only_if(has_values && is_trace), || {
        prove(&config, &air, trace.read(), &values).map(drop)
    })
}

/// Proves `air` with the preprocessed data of an AIR that may be another.
fn preprocessed(
    case: &Case<'_>,
    config: &Config,
    air: Power,
    values: &[F],
    input: &dyn Debug,
) -> Option<()> {
    let other = Power { preprocessed: 1, ..TAME };
    let (data, _) = setup_preprocessed(config, &other, 2).ok()??;
    let trace = dense(case, case.like(4) % 64, air.width % 64);
    // As in Plonky3, the data says how many columns there are, whatever the AIR does.
    let expect = Expect::only_if(trace.values.len() == 4 * (air.width % 64));
    case.check("prove_with_preprocessed", &(input, trace.values.len(), trace.width), expect, || {
        prove_with_preprocessed(config, &air, &trace, values, Some(&data)).map(drop)
    })
}

/// Proves a batch of `air`, with data that Plonky3 made for another one.
fn batch(case: &Case<'_>, config: &Config, air: Power, input: &dyn Debug) -> Option<()> {
    let count = 1 + case.below(2);
    let data =
        ProverData::from_airs_and_degrees(config, &vec![TAME; count], &vec![2; count]).ok()?;
    let airs = vec![air; case.like(count) % 4];
    if case.once_in(2) {
        let trace = &dense(case, case.like(4) % 64, air.width % 64);
        let public_values = vec![F::ONE; case.like(air.public_values) % 64];
        let instance = |air| StarkInstance { air, trace, public_values: public_values.clone() };
        let instances: Vec<_> = airs.iter().map(instance).collect();
        let input = (input, count, airs.len(), trace.values.len(), trace.width);
        return case.check("prove_batch", &input, Expect::only_if(airs.len() == count), || {
            prove_batch(config, &instances, &data).map(drop)
        });
    }
    let log_rows: Vec<_> = (0..case.like(count) % 4).map(|_| case.log(3)).collect();
    let input = (input, count, airs.len(), &log_rows);
    let are_as_many = log_rows.len() == count;
    let expect = Expect::only_if(are_as_many && airs.len() == count);
    let prover = case.check("BatchProver::new", &input, expect, || {
        BatchProver::new(config, &airs, &log_rows, data)
    })?;
    case.check("BatchProver::dry_run", &input, Expect::Either, || prover.dry_run());
    let trace = |log_rows: &usize| dense(case, case.like(1 << log_rows) % 64, air.width);
    let traces: Vec<_> = log_rows.iter().take(case.like(count)).map(trace).collect();
    let values = vec![vec![F::ONE; case.like(air.public_values) % 64]; case.like(count) % 4];
    let expect = Expect::only_if(traces.len() == count && values.len() == count);
    case.check("BatchProver::prove", &input, expect, || prover.prove(&traces, &values).map(drop))
}

//! A library that is generic over Provium's Plonky3 traits, and states no bound that they imply.

use std::fmt::Debug;

use anyhow::{Result, anyhow};
use p3_air::symbolic::SymbolicAirBuilder;
use p3_air::{Air, AirBuilder, BaseAir, WindowAccess};
use p3_baby_bear::{BabyBear, Poseidon2BabyBear, default_babybear_poseidon2_16};
use p3_challenger::{DuplexChallenger, FieldChallenger, GrindingChallenger};
use p3_commit::{BatchOpeningRef, ExtensionMmcs, Mmcs as StockMmcs};
use p3_dft::{Radix2Dit, TwoAdicSubgroupDft};
use p3_field::extension::BinomialExtensionField;
use p3_field::{ExtensionField, Field, PrimeCharacteristicRing, PrimeField64, TwoAdicField};
use p3_fri::{FriParameters, TwoAdicFriPcs};
use p3_matrix::Matrix as _;
use p3_matrix::dense::RowMajorMatrix;
use p3_merkle_tree::{MerkleTreeError, MerkleTreeMmcs};
use p3_symmetric::{MerkleCap, PaddingFreeSponge, TruncatedPermutation};
use p3_uni_stark::{Proof, StarkConfig, StarkGenericConfig, setup_preprocessed};
use provium::prelude::*;
use provium::{Matrix, NttField, Poseidon2Field};
use provium_plonky3::{
    BatchProver, Device, DeviceConfig, Dft, Duplex, Mmcs, MmcsData, Pcs, PcsData, Plonky3Field,
    Poseidon2Mmcs, Prover, RoundConstants, Trace, prove_with_preprocessed,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

type Val<SC> = <<SC as DeviceConfig>::Mmcs as Poseidon2Mmcs>::Val;
type Challenge<M> = <<M as Poseidon2Mmcs>::Val as Plonky3Field>::Challenge;
type Fri<M> = FriParameters<ExtensionMmcs<<M as Poseidon2Mmcs>::Val, Challenge<M>, M>>;

const LOG_ROWS: usize = 4;
const ROWS: usize = 1 << LOG_ROWS;

fn shareable<T: Send + Sync>() {}

/// It compiles only while the trait implies these bounds, and so do the next three.
fn implied_by_field<F: Plonky3Field>() {
    fn base<F: TwoAdicField + PrimeField64>() {}
    fn extension<F: Field, E: ExtensionField<F> + TwoAdicField>() {}
    fn native<N: Poseidon2Field + NttField>() {}
    fn transform<F: TwoAdicField, D: TwoAdicSubgroupDft<F>>() {}
    fn trace<F: Plonky3Field, T: Trace<F>>() {}
    base::<F>();
    extension::<F, F::Challenge>();
    native::<F::Native>();
    transform::<F, Dft<F>>();
    trace::<F, &RowMajorMatrix<F>>();
    trace::<F, Matrix<'_, F::Native>>();
    shareable::<RoundConstants<F>>();
}

fn implied_by_tree<M: Poseidon2Mmcs>() {
    fn tree<F: Field, D, M>()
    where
        M: StockMmcs<F, Commitment = MerkleCap<F, D>, Proof = Vec<D>, Error = MerkleTreeError>,
        M: Clone + Send + Sync + 'static,
    {
    }
    fn digest<F, D>()
    where
        D: Copy + Send + Sync + AsRef<[F]> + Serialize + DeserializeOwned + 'static,
    {
    }
    fn handle<T: Clone + Debug + Send + Sync + 'static>() {}
    implied_by_field::<M::Val>();
    tree::<M::Val, M::Digest, M>();
    tree::<M::Val, M::Digest, Mmcs<M>>();
    digest::<M::Val, M::Digest>();
    shareable::<M::MultiProof>();
    shareable::<M::ProverData<RowMajorMatrix<M::Val>>>();
    shareable::<MmcsData<M, RowMajorMatrix<M::Val>>>();
    shareable::<PcsData<M>>();
    handle::<Mmcs<M>>();
    handle::<Pcs<M>>();
}

fn implied_by_challenger<F: Plonky3Field, C: Duplex<F>>() {
    fn challenger<F: Field, C>()
    where
        C: FieldChallenger<F> + GrindingChallenger<Witness = F> + Clone + Send + Sync + 'static,
    {
    }
    challenger::<F, C>();
}

fn implied_by_config<SC: DeviceConfig>() {
    fn config<M: Poseidon2Mmcs, SC>()
    where
        SC: StarkGenericConfig<Pcs = Pcs<M>, Challenge = Challenge<M>> + Clone,
    {
    }
    fn same<T>(_: Option<T>, _: Option<T>) {}
    fn provers<SC: DeviceConfig + Send + Sync>() {
        shareable::<Prover<SC>>();
        shareable::<BatchProver<SC>>();
    }
    implied_by_tree::<SC::Mmcs>();
    implied_by_challenger::<Val<SC>, SC::Challenger>();
    config::<SC::Mmcs, SC>();
    same(None::<p3_uni_stark::Val<SC>>, None::<Val<SC>>);
    provers::<Own>();
}

/// The one column sums the preprocessed one, which counts the rows. The last sum is public.
struct Sums;

impl<F: Field> BaseAir<F> for Sums {
    fn width(&self) -> usize {
        1
    }

    fn num_public_values(&self) -> usize {
        1
    }

    fn preprocessed_width(&self) -> usize {
        1
    }

    fn preprocessed_trace(&self) -> Option<RowMajorMatrix<F>> {
        Some(RowMajorMatrix::new_col((0..ROWS).map(F::from_usize).collect()))
    }
}

impl<AB: AirBuilder<F: Field>> Air<AB> for Sums {
    fn eval(&self, builder: &mut AB) {
        let last = builder.public_values()[0];
        let term = builder.preprocessed().next_slice()[0];
        let main = builder.main();
        let sum = main.current_slice()[0];
        builder.when_first_row().assert_zero(sum);
        builder.when_transition().assert_eq(main.next_slice()[0], sum + term);
        builder.when_last_row().assert_eq(sum, last);
    }
}

fn sums<F: Field>() -> RowMajorMatrix<F> {
    RowMajorMatrix::new_col((0..ROWS).map(|row| F::from_usize(row * (row + 1) / 2)).collect())
}

fn scheme<M: Poseidon2Mmcs>(device: &Device, tree: M) -> provium::Result<Pcs<M>> {
    let fri: Fri<M> = FriParameters::new_testing(ExtensionMmcs::new(tree.clone()), 0);
    Pcs::new(device.clone(), tree, fri)
}

/// Provium's tree gives the stock one's cap and paths.
fn compare_trees<M: Poseidon2Mmcs>(device: &Device, stock: M) -> Result<()> {
    let ours = Mmcs::new(device.clone(), stock.clone())?;
    assert_eq!(ours.device().name(), device.name());
    let short = RowMajorMatrix::new((0..12).map(M::Val::from_usize).collect(), 3);
    let matrices = vec![sums::<M::Val>(), short];
    let shapes: Vec<_> = matrices.iter().map(|matrix| matrix.dimensions()).collect();
    let (stock_cap, stock_data) = stock.commit(matrices.clone());
    let (cap, data) = ours.try_commit(matrices)?;
    assert_eq!(cap.roots()[0].as_ref(), stock_cap.roots()[0].as_ref());

    let opening = ours.open_batch(5, &data);
    let path = BatchOpeningRef::new(&opening.opened_values, &opening.opening_proof);
    stock.verify_batch(&cap, &shapes, 5, path)?;
    let (rows, paths) = ours.try_open(&[2, 13], &data)?;
    let (stock_rows, stock_paths) = stock.open_multi_batch(&[2, 13], &stock_data);
    assert_eq!(rows, stock_rows);
    assert_eq!(postcard::to_allocvec(&paths)?, postcard::to_allocvec(&stock_paths)?);
    Ok(())
}

/// Proves in each way that a generic caller has, and gives the bytes that all of them agree on.
fn prove_sums<SC: DeviceConfig>(config: &SC) -> Result<Vec<u8>> {
    implied_by_config::<SC>();
    let trace = sums::<Val<SC>>();
    let public = [trace.values[ROWS - 1]];
    let (data, key) = setup_preprocessed(config, &Sums, LOG_ROWS)?.expect("the AIR has columns");
    let proof = prove_with_preprocessed(config, &Sums, &trace, &public, Some(&data))?;
    p3_uni_stark::verify_with_preprocessed(config, &Sums, &proof, &public, Some(&key))
        .map_err(|error| anyhow!("{error:?}"))?;
    let bytes = postcard::to_allocvec(&proof)?;

    // The configuration leads to the scheme and its device.
    let pcs: &Pcs<SC::Mmcs> = config.pcs();
    let cells = pcs.device().stream().upload(Val::<SC>::as_native(&trace.values))?;
    let resident = Matrix::column_major(&cells, ROWS, 1)?;
    let (cap, _) = pcs.commit_traces(&[resident])?;
    assert_eq!(cap.roots()[0].as_ref(), proof.commitments.trace.roots()[0].as_ref());

    let prover = Prover::new(config, &Sums, LOG_ROWS, Some(data))?;
    assert_eq!(postcard::to_allocvec(&prover.prove(resident, &public)?)?, bytes);

    // An AIR with preprocessed columns is refused without their data.
    assert!(prove_plainly(config, &Sums, &trace, &public).is_err());
    Ok(bytes)
}

fn prove_plainly<SC: DeviceConfig, A: Air<SymbolicAirBuilder<Val<SC>, SC::Challenge>>>(
    config: &SC,
    air: &A,
    trace: impl Trace<Val<SC>>,
    public: &[p3_uni_stark::Val<SC>],
) -> provium::Result<Proof<SC>> {
    provium_plonky3::prove::<SC, A>(config, air, trace, public)
}

type Packing = <BabyBear as Field>::Packing;
type Quartic = BinomialExtensionField<BabyBear, 4>;
type Permutation = Poseidon2BabyBear<16>;
type Sponge = PaddingFreeSponge<Permutation, 16, 8, 8>;
type Compression = TruncatedPermutation<Permutation, 2, 8, 16>;
type Tree = MerkleTreeMmcs<Packing, Packing, Sponge, Compression, 2, 8>;
type Challenger = DuplexChallenger<BabyBear, Permutation, 16, 8>;

/// A configuration that is no `StarkConfig`.
#[derive(Clone)]
struct Own(Pcs<Tree>);

impl StarkGenericConfig for Own {
    type Pcs = Pcs<Tree>;
    type Challenge = Quartic;
    type Challenger = Challenger;

    fn pcs(&self) -> &Pcs<Tree> {
        &self.0
    }

    fn initialise_challenger(&self) -> Challenger {
        challenger()
    }
}

impl DeviceConfig for Own {
    type Mmcs = Tree;
}

fn tree() -> Tree {
    let permutation = default_babybear_poseidon2_16();
    Tree::new(Sponge::new(permutation.clone()), Compression::new(permutation), 0)
}

fn challenger() -> Challenger {
    Challenger::new(default_babybear_poseidon2_16())
}

/// Plonky3 alone. Its feature `parallel` is off, so it finds the smallest proofs of work.
fn prove_stock() -> Result<Vec<u8>> {
    let fri = FriParameters::new_testing(ExtensionMmcs::<_, Quartic, _>::new(tree()), 0);
    let pcs = TwoAdicFriPcs::new(Radix2Dit::<BabyBear>::default(), tree(), fri);
    let config = StarkConfig::<_, Quartic, _>::new(pcs, challenger());
    let trace = sums::<BabyBear>();
    let public = [trace.values[ROWS - 1]];
    let (data, _) = setup_preprocessed(&config, &Sums, LOG_ROWS)?.expect("the AIR has columns");
    let proof = p3_uni_stark::prove_with_preprocessed(&config, &Sums, trace, &public, Some(&data))?;
    Ok(postcard::to_allocvec(&proof)?)
}

fn main() -> Result<()> {
    let device = Device::new()?;
    compare_trees(&device, tree())?;

    let expected = prove_stock()?;
    let pcs = scheme(&device, tree())?;
    assert_eq!(prove_sums(&StarkConfig::new(pcs.clone(), challenger()))?, expected);
    assert_eq!(prove_sums(&Own(pcs))?, expected);

    println!("{}: the same {} bytes as Plonky3's", device.name(), expected.len());
    Ok(())
}

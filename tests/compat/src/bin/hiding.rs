//! A zero-knowledge Plonky3 prover with salted Keccak trees, and a verifier that knows nothing of Provium.

use anyhow::Result;
use p3_air::{Air, AirBuilder, BaseAir, WindowAccess};
use p3_baby_bear::BabyBear;
use p3_challenger::{HashChallenger, SerializingChallenger32};
use p3_commit::ExtensionMmcs;
use p3_dft::Radix2Dit;
use p3_field::PrimeCharacteristicRing;
use p3_field::extension::BinomialExtensionField;
use p3_fri::FriParameters;
use p3_keccak::{Keccak256Hash, KeccakF, VECTOR_LEN};
use p3_matrix::dense::RowMajorMatrix;
use p3_merkle_tree::MerkleTreeHidingMmcs;
use p3_symmetric::{CompressionFunctionFromHasher, PaddingFreeSponge, SerializingHasher};
use p3_uni_stark::{Proof, StarkConfig, verify};
use provium::prelude::*;
use provium_plonky3::chacha20::ChaCha12Rng;
use provium_plonky3::{Device, ErrorKind, Generators, HidingFriPcs, IntoStock, Prover, prove};
use rand::SeedableRng;
use rand::rngs::StdRng;

type Val = BabyBear;
type Challenge = BinomialExtensionField<Val, 4>;
type Sponge = PaddingFreeSponge<KeccakF, 25, 17, 4>;
type Mmcs = MerkleTreeHidingMmcs<
    [Val; VECTOR_LEN],
    [u64; VECTOR_LEN],
    SerializingHasher<Sponge>,
    CompressionFunctionFromHasher<Sponge, 2, 4>,
    StdRng,
    2,
    4,
    4,
>;
type FriMmcs = ExtensionMmcs<Val, Challenge, Mmcs>;
type Challenger = SerializingChallenger32<Val, HashChallenger<u8, Keccak256Hash, 32>>;
type Config<Pcs> = StarkConfig<Pcs, Challenge, Challenger>;
type StockPcs = p3_fri::HidingFriPcs<Val, Radix2Dit<Val>, Mmcs, FriMmcs, StdRng>;

const LOG_ROWS: usize = 6;

/// Each row is the square of the one before. The last is public, and the first is the secret.
struct Squares;

impl BaseAir<Val> for Squares {
    fn width(&self) -> usize {
        1
    }

    fn num_public_values(&self) -> usize {
        1
    }
}

impl<AB: AirBuilder<F = Val>> Air<AB> for Squares {
    fn eval(&self, builder: &mut AB) {
        let main = builder.main();
        let (cell, next) = (main.current_slice()[0], main.next_slice()[0]);
        let last = builder.public_values()[0];
        builder.when_transition().assert_eq(next, cell * cell);
        builder.when_last_row().assert_eq(cell, last);
    }
}

fn trace(rows: usize) -> RowMajorMatrix<Val> {
    let squares = std::iter::successors(Some(Val::from_u8(7)), |cell| Some(cell.square()));
    RowMajorMatrix::new_col(squares.take(rows).collect())
}

/// The trees of the traces and of FRI.
fn trees() -> (Mmcs, FriParameters<FriMmcs>) {
    let sponge = Sponge::new(KeccakF {});
    let nodes = CompressionFunctionFromHasher::new(sponge);
    let mmcs = Mmcs::new(SerializingHasher::new(sponge), nodes, 0, StdRng::seed_from_u64(1));
    let fri = FriParameters::new_testing_zk(FriMmcs::new(mmcs.clone()));
    (mmcs, fri)
}

fn config<Pcs: Clone>(pcs: Pcs) -> Config<Pcs> {
    Config::new(pcs, Challenger::from_hasher(vec![], Keccak256Hash))
}

fn main() -> Result<()> {
    let device = Device::new()?;
    let witness = trace(1 << LOG_ROWS);
    let public = [witness.values[(1 << LOG_ROWS) - 1]];
    let (mmcs, fri) = trees();
    let stock = config(StockPcs::new(Radix2Dit::default(), mmcs, fri, 4, StdRng::seed_from_u64(2)));

    // The system seeds the masks and the salts, so no two proofs are alike.
    let (mmcs, fri) = trees();
    let ours = config(HidingFriPcs::new(device.clone(), mmcs, fri, 4)?);
    let prover = Prover::new(&ours, &Squares, LOG_ROWS, None)?;
    let [first, second] = [prover.prove(&witness, &public)?, prover.prove(&witness, &public)?];
    assert_ne!(postcard::to_allocvec(&first)?, postcard::to_allocvec(&second)?);
    let proof: Proof<Config<StockPcs>> = first.into_stock();
    assert!(verify(&stock, &Squares, &proof, &public).is_ok());
    assert!(verify(&stock, &Squares, &proof, &[Val::ZERO]).is_err());

    // With the stock prover's generators, the proof is the stock prover's.
    let mut input_salts = ChaCha12Rng::seed_from_u64(1);
    let fri_salts = ChaCha12Rng::from_rng(&mut input_salts);
    let generators = Generators::new(ChaCha12Rng::seed_from_u64(2), input_salts, fri_salts)?;
    let (mmcs, fri) = trees();
    let seeded = HidingFriPcs::new(device.clone(), mmcs, fri, 4)?.with_generators(generators);
    let bytes = postcard::to_allocvec(&prove(&config(seeded), &Squares, &witness, &public)?)?;
    let expected = p3_uni_stark::prove(&stock, &Squares, witness, &public)?;
    assert_eq!(bytes, postcard::to_allocvec(&expected)?);

    // A trace that is too short to hide is an error.
    let refused = prove(&ours, &Squares, trace(4), &public);
    assert_eq!(refused.err().map(|error| error.kind()), Some(ErrorKind::InvalidInput));

    println!("{}: the same {} bytes as Plonky3's", device.name(), bytes.len());
    Ok(())
}

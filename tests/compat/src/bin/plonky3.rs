//! A Plonky3 prover of Fibonacci numbers: stock, then with Provium's transforms, then wholly on Provium.

use anyhow::Result;
use p3_air::{Air, AirBuilder, BaseAir, WindowAccess};
use p3_baby_bear::{BabyBear, Poseidon2BabyBear, default_babybear_poseidon2_16};
use p3_challenger::DuplexChallenger;
use p3_commit::ExtensionMmcs;
use p3_dft::Radix2DitParallel;
use p3_field::extension::BinomialExtensionField;
use p3_field::{Field, PrimeCharacteristicRing};
use p3_fri::{FriParameters, TwoAdicFriPcs};
use p3_matrix::dense::RowMajorMatrix;
use p3_merkle_tree::MerkleTreeMmcs;
use p3_symmetric::{PaddingFreeSponge, TruncatedPermutation};
use p3_uni_stark::{StarkConfig, verify};
use provium::Matrix;
use provium::prelude::*;
use provium_plonky3::{Device, Dft, ErrorKind, Pcs, Plonky3Field, Prover};

type Val = BabyBear;
type Packing = <Val as Field>::Packing;
type Challenge = BinomialExtensionField<Val, 4>;
type Permutation = Poseidon2BabyBear<16>;
type Sponge = PaddingFreeSponge<Permutation, 16, 8, 8>;
type Compression = TruncatedPermutation<Permutation, 2, 8, 16>;
type Mmcs = MerkleTreeMmcs<Packing, Packing, Sponge, Compression, 2, 8>;
type Challenger = DuplexChallenger<Val, Permutation, 16, 8>;
type Config<P> = StarkConfig<P, Challenge, Challenger>;

const ROWS: usize = 64;

/// Row i holds terms i and i + 1. The public values are the first two terms and the last.
struct Fibonacci;

impl<F> BaseAir<F> for Fibonacci {
    fn width(&self) -> usize {
        2
    }

    fn num_public_values(&self) -> usize {
        3
    }
}

impl<AB: AirBuilder> Air<AB> for Fibonacci {
    fn eval(&self, builder: &mut AB) {
        let [first, second, last] = [0, 1, 2].map(|i| builder.public_values()[i]);
        let main = builder.main();
        let (row, next) = (main.current_slice(), main.next_slice());
        builder.when_first_row().assert_eq(row[0], first);
        builder.when_first_row().assert_eq(row[1], second);
        builder.when_transition().assert_eq(next[0], row[1]);
        builder.when_transition().assert_eq(next[1], row[0] + row[1]);
        builder.when_last_row().assert_eq(row[1], last);
    }
}

/// A trace of `rows` rows, and its public values.
fn fibonacci(rows: usize) -> (RowMajorMatrix<Val>, [Val; 3]) {
    let pairs = std::iter::successors(Some([Val::ZERO, Val::ONE]), |&[a, b]| Some([b, a + b]));
    let cells: Vec<_> = pairs.take(rows).flatten().collect();
    let public = [cells[0], cells[1], cells[2 * rows - 1]];
    (RowMajorMatrix::new(cells, 2), public)
}

fn mmcs() -> Mmcs {
    let permutation = default_babybear_poseidon2_16();
    Mmcs::new(Sponge::new(permutation.clone()), Compression::new(permutation), 0)
}

fn fri() -> FriParameters<ExtensionMmcs<Val, Challenge, Mmcs>> {
    FriParameters::new_testing(ExtensionMmcs::new(mmcs()), 1)
}

fn challenger() -> Challenger {
    Challenger::new(default_babybear_poseidon2_16())
}

fn main() -> Result<()> {
    let device = Device::new()?;
    let (trace, public) = fibonacci(ROWS);

    // Plonky3 alone. Its feature `parallel` is off, so it finds the smallest proofs of work.
    let pcs = TwoAdicFriPcs::new(Radix2DitParallel::default(), mmcs(), fri());
    let stock = Config::new(pcs, challenger());
    let proof = p3_uni_stark::prove(&stock, &Fibonacci, trace.clone(), &public)?;
    let expected = postcard::to_allocvec(&proof)?;

    // Only the transforms move.
    let pcs = TwoAdicFriPcs::new(Dft::new(device.clone()), mmcs(), fri());
    let config = Config::new(pcs, challenger());
    let proof = p3_uni_stark::prove(&config, &Fibonacci, trace.clone(), &public)?;
    assert_eq!(postcard::to_allocvec(&proof)?, expected);

    // The whole proof moves.
    let config = Config::new(Pcs::new(device.clone(), mmcs(), fri())?, challenger());
    let proof = provium_plonky3::prove(&config, &Fibonacci, trace.clone(), &public)?;
    let bytes = postcard::to_allocvec(&proof)?;
    assert_eq!(bytes, expected);
    verify(&config, &Fibonacci, &proof, &public)?;

    // A verifier that knows nothing of Provium accepts it, and only for this statement.
    let received = postcard::from_bytes(&bytes)?;
    verify(&stock, &Fibonacci, &received, &public)?;
    let other = [public[0], public[1], public[2] + Val::ONE];
    assert!(verify(&stock, &Fibonacci, &received, &other).is_err());

    // Bad input is an error, and the next proof works.
    let (uneven, its_public) = fibonacci(48);
    let refused = provium_plonky3::prove(&config, &Fibonacci, uneven, &its_public);
    assert_eq!(refused.err().map(|error| error.kind()), Some(ErrorKind::InvalidInput));
    let refused = provium_plonky3::prove(&config, &Fibonacci, &trace, &public[..2]);
    assert_eq!(refused.err().map(|error| error.kind()), Some(ErrorKind::InvalidInput));

    // A prover for many proofs takes a trace on the host, or one that is on the device already.
    let prover = Prover::new(&config, &Fibonacci, ROWS.ilog2() as usize, None)?;
    assert_eq!(postcard::to_allocvec(&prover.prove(&trace, &public)?)?, expected);
    let cells = device.stream().upload(Val::as_native(&trace.values))?;
    let proof = prover.prove(Matrix::row_major(&cells, ROWS, 2)?, &public)?;
    assert_eq!(postcard::to_allocvec(&proof)?, expected);

    println!("{}: the same {} bytes as Plonky3's", device.name(), expected.len());
    Ok(())
}

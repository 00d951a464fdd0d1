//! A Plonky3 prover of two AIRs with a lookup between them, of which one has preprocessed columns. Only
//! the stock configuration names the extension field. Provium's takes it from `Pcs::new`.

use anyhow::Result;
use p3_air::{Air, BaseAir, WindowAccess};
use p3_baby_bear::{BabyBear, Poseidon2BabyBear, default_babybear_poseidon2_16};
use p3_batch_stark::{BatchProof, ProverData, StarkInstance, verify_batch};
use p3_challenger::DuplexChallenger;
use p3_commit::ExtensionMmcs;
use p3_dft::Radix2Dit;
use p3_field::extension::BinomialExtensionField;
use p3_field::{BasedVectorSpace, Field, PrimeCharacteristicRing};
use p3_fri::{FriParameters, TwoAdicFriPcs};
use p3_lookup::{Count, InteractionBuilder};
use p3_matrix::dense::RowMajorMatrix;
use p3_merkle_tree::MerkleTreeMmcs;
use p3_symmetric::{PaddingFreeSponge, TruncatedPermutation};
use p3_uni_stark::StarkConfig;
use provium::Matrix;
use provium::prelude::*;
use provium_plonky3::{BatchProver, Device, ErrorKind, Pcs, Plonky3Field, prove_batch};

type Val = BabyBear;
type Packing = <Val as Field>::Packing;
type Permutation = Poseidon2BabyBear<16>;
type Sponge = PaddingFreeSponge<Permutation, 16, 8, 8>;
type Compression = TruncatedPermutation<Permutation, 2, 8, 16>;
type Mmcs = MerkleTreeMmcs<Packing, Packing, Sponge, Compression, 2, 8>;
type Challenger = DuplexChallenger<Val, Permutation, 16, 8>;

const AIRS: [Chip; 2] = [Chip::Digits, Chip::Range];
const LOG_ROWS: [usize; 2] = [4, 3];

#[derive(Clone)]
enum Chip {
    /// A column of octal digits, of which the first is public.
    Digits,
    /// The numbers below 8, preprocessed, and how often each is a digit.
    Range,
}

impl BaseAir<Val> for Chip {
    fn width(&self) -> usize {
        1
    }

    fn num_public_values(&self) -> usize {
        matches!(self, Self::Digits).into()
    }

    fn preprocessed_width(&self) -> usize {
        matches!(self, Self::Range).into()
    }

    fn preprocessed_trace(&self) -> Option<RowMajorMatrix<Val>> {
        matches!(self, Self::Range).then(|| column(0..8))
    }
}

impl<AB: InteractionBuilder<F = Val>> Air<AB> for Chip {
    fn eval(&self, builder: &mut AB) {
        let cell: AB::Expr = builder.main().current_slice()[0].into();
        match self {
            Self::Digits => {
                let first = builder.public_values()[0];
                builder.assert_zero(builder.is_first_row() * (cell.clone() - first.into()));
                builder.push_interaction("range", [cell], Count::bounded(AB::Expr::ONE, 1));
            }
            Self::Range => {
                let number: AB::Expr = builder.preprocessed().current_slice()[0].into();
                builder.push_interaction("range", [number], Count::provided(-cell));
            }
        }
    }
}

fn column(values: impl IntoIterator<Item = usize>) -> RowMajorMatrix<Val> {
    RowMajorMatrix::new_col(values.into_iter().map(Val::from_usize).collect())
}

fn mmcs() -> Mmcs {
    let permutation = default_babybear_poseidon2_16();
    Mmcs::new(Sponge::new(permutation.clone()), Compression::new(permutation), 0)
}

/// For any extension field.
fn fri<Challenge>() -> FriParameters<ExtensionMmcs<Val, Challenge, Mmcs>> {
    FriParameters::new_testing(ExtensionMmcs::new(mmcs()), 0)
}

fn challenger() -> Challenger {
    Challenger::new(default_babybear_poseidon2_16())
}

/// The degree of the extension field that `Pcs::new` chooses, with nothing else to go by.
fn inferred_degree(device: &Device) -> Result<usize> {
    fn degree<E: BasedVectorSpace<Val>>(_: &FriParameters<ExtensionMmcs<Val, E, Mmcs>>) -> usize {
        E::DIMENSION
    }
    let parameters = fri();
    let found = degree(&parameters);
    Pcs::new(device.clone(), mmcs(), parameters)?;
    Ok(found)
}

fn main() -> Result<()> {
    let device = Device::new()?;
    assert_eq!(inferred_degree(&device)?, 4);

    let digits = [3, 1, 1, 0, 3, 7, 5, 5, 2, 4, 2, 1, 0, 2, 6, 4];
    let counts = (0..8).map(|number| digits.iter().filter(|&&digit| digit == number).count());
    let traces = [column(digits), column(counts)];
    let public = [vec![Val::from_usize(digits[0])], vec![]];
    macro_rules! instances {
        () => {
            [0, 1].map(|index| StarkInstance {
                air: &AIRS[index],
                trace: &traces[index],
                public_values: public[index].clone(),
            })
        };
    }

    // Plonky3 alone. Its feature `parallel` is off, so it finds the smallest proofs of work.
    type Challenge = BinomialExtensionField<Val, 4>;
    let pcs = TwoAdicFriPcs::new(Radix2Dit::<Val>::default(), mmcs(), fri::<Challenge>());
    let stock = StarkConfig::<_, Challenge, _>::new(pcs, challenger());
    let stock_data = ProverData::from_airs_and_degrees(&stock, &AIRS, &LOG_ROWS)?;
    let proof = p3_batch_stark::prove_batch(&stock, &instances!(), &stock_data)?;
    let expected = postcard::to_allocvec(&proof)?;

    // The same on Provium.
    let config = StarkConfig::new(Pcs::new(device.clone(), mmcs(), fri())?, challenger());
    let data = ProverData::from_airs_and_degrees(&config, &AIRS, &LOG_ROWS)?;
    assert_eq!(postcard::to_allocvec(&prove_batch(&config, &instances!(), &data)?)?, expected);

    // A prover for many proofs takes traces on the host, or ones that are on the device already.
    let prover = BatchProver::new(&config, &AIRS, &LOG_ROWS, data)?;
    let proof = prover.prove(&traces, &public)?;
    assert_eq!(postcard::to_allocvec(&proof)?, expected);
    verify_batch(&config, &AIRS, &proof, &public, prover.common())?;
    let stream = device.stream();
    let resident_digits = stream.upload(Val::as_native(&traces[0].values))?;
    let resident_counts = stream.upload(Val::as_native(&traces[1].values))?;
    let resident = [
        Matrix::row_major(&resident_digits, 16, 1)?,
        Matrix::column_major(&resident_counts, 8, 1)?,
    ];
    assert_eq!(postcard::to_allocvec(&prover.prove(&resident, &public)?)?, expected);

    // Only a GPU tells a proof's memory beforehand.
    for stats in [prover.dry_run(), prover.dry_run_with(&resident)] {
        match device.as_cpu() {
            Some(_) => assert_eq!(stats.err().map(|e| e.kind()), Some(ErrorKind::Unsupported)),
            None => assert!(stats?.peak > 0),
        }
    }

    // A verifier that knows nothing of Provium accepts it, and refuses a lookup that does not balance.
    let accepts = |proof: &BatchProof<_>| -> Result<bool> {
        let received = postcard::from_bytes(&postcard::to_allocvec(proof)?)?;
        Ok(verify_batch(&stock, &AIRS, &received, &public, &stock_data.common).is_ok())
    };
    assert!(accepts(&proof)?);
    assert!(!accepts(&prover.prove(&[&traces[0], &column([2; 8])], &public)?)?);

    // Bad input is an error.
    let refused = prover.prove(&traces[..1], &public);
    assert_eq!(refused.err().map(|error| error.kind()), Some(ErrorKind::InvalidInput));

    println!("{}: the same {} bytes as Plonky3's", device.name(), expected.len());
    Ok(())
}

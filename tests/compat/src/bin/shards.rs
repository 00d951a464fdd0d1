//! A proving service: one prover for shards whose heights change, called from several threads under a cap.

use std::time::Duration;

use anyhow::Result;
use p3_air::{Air, BaseAir, WindowAccess};
use p3_batch_stark::{ProverData, verify_batch};
use p3_blake3::Blake3;
use p3_challenger::SerializingChallenger32;
use p3_commit::ExtensionMmcs;
use p3_field::PrimeCharacteristicRing;
use p3_field::extension::QuinticTrinomialExtensionField;
use p3_fri::FriParameters;
use p3_koala_bear::KoalaBear;
use p3_lookup::{Count, InteractionBuilder};
use p3_matrix::dense::RowMajorMatrix;
use p3_merkle_tree::MerkleTreeMmcs;
use p3_symmetric::{CompressionFunctionFromHasher, SerializingHasher};
use p3_uni_stark::StarkConfig;
use provium::prelude::*;
use provium::{BackendChoice, Config};
use provium_plonky3::{Device, ErrorKind, FriPcs, Residence, ShardProver};

type Val = KoalaBear;
type Challenge = QuinticTrinomialExtensionField<Val>;

const CAP: usize = 256 << 20;
const AIRS: [Chip; 2] = [Chip::Bytes, Chip::Range];

#[derive(Clone)]
enum Chip {
    /// A column of bytes, of any height.
    Bytes,
    /// The numbers below 256, preprocessed, and how often each is one of those bytes.
    Range,
}

impl BaseAir<Val> for Chip {
    fn width(&self) -> usize {
        1
    }

    fn preprocessed_width(&self) -> usize {
        matches!(self, Self::Range).into()
    }

    fn preprocessed_trace(&self) -> Option<RowMajorMatrix<Val>> {
        matches!(self, Self::Range).then(|| column(0..256))
    }
}

impl<AB: InteractionBuilder<F = Val>> Air<AB> for Chip {
    fn eval(&self, builder: &mut AB) {
        let cell: AB::Expr = builder.main().current_slice()[0].into();
        match self {
            Self::Bytes => {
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

fn shard(rows: usize) -> [RowMajorMatrix<Val>; 2] {
    let bytes = (0..rows).map(|row| row * row % 251);
    let mut counts = [0; 256];
    bytes.clone().for_each(|byte| counts[byte] += 1);
    [column(bytes), column(counts)]
}

fn main() -> Result<()> {
    let device = Device::open(BackendChoice::Auto, &Config::new().max_memory(CAP))?;
    let patient = device.clone().with_wait_limit(Duration::from_secs(60));
    let nodes = CompressionFunctionFromHasher::<_, 2, 32>::new(Blake3);
    let mmcs =
        MerkleTreeMmcs::<Val, u8, _, _, 2, 32>::new(SerializingHasher::new(Blake3), nodes, 0);
    let fri = FriParameters::new_testing(ExtensionMmcs::<_, Challenge, _>::new(mmcs.clone()), 0);
    let challenger = SerializingChallenger32::<Val, _>::from_hasher(vec![], Blake3);
    let config = StarkConfig::<_, Challenge, _>::new(FriPcs::new(patient, mmcs, fri)?, challenger);

    // Only the preprocessed chip keeps the height that is given here.
    let data = ProverData::from_airs_and_degrees(&config, &AIRS, &[4, 8])?;
    let prover = &ShardProver::new(&config, &AIRS, data)?;
    let public = &[vec![], vec![]];
    let proofs = std::thread::scope(|scope| {
        let start = |rows| scope.spawn(move || prover.prove(&shard(rows), public));
        [4, 64, 256, 2048].map(start).map(|thread| thread.join().expect("no prover panics"))
    });
    for proof in proofs {
        assert!(verify_batch(&config, &AIRS, &proof?, public, prover.common()).is_ok());
    }
    assert!(device.stats().peak <= CAP);

    // A GPU tells beforehand that a shard is too large to be resident.
    match prover.plans(&[22, 8]) {
        Ok(plans) => {
            assert_eq!(prover.last_plan().map(|plan| plan.residence), Some(Residence::Resident));
            assert!(plans[0].residence == Residence::Resident && plans[0].device_bytes > CAP);
        }
        Err(error) => assert!(device.as_cpu().is_some() && error.kind() == ErrorKind::Unsupported),
    }

    // Bad input is an error.
    let refused = prover.prove(&shard(3), public);
    assert_eq!(refused.err().map(|error| error.kind()), Some(ErrorKind::InvalidInput));

    println!("{}: four shards in {} bytes", device.name(), device.stats().peak);
    Ok(())
}

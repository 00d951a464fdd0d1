//! What a hiding proof on the CPU leaves on the heap.

use p3_commit::{ExtensionMmcs, UnivariateStarkPcs};
use p3_field::coset::TwoAdicMultiplicativeCoset;
use p3_field::{Field, PrimeCharacteristicRing, PrimeField32};
use p3_fri::FriParameters;
use p3_koala_bear::KoalaBear as F;
use p3_matrix::Matrix as _;
use p3_uni_stark::{StarkConfig, StarkGenericConfig};
use provium::{BackendChoice, Config, Device, Matrix};
use provium_plonky3::chacha20::ChaCha12Rng;
use provium_plonky3::chacha20::rand_core::SeedableRng;
use provium_plonky3::{Generators, HidingFriPcs, Plonky3Field, Prover};
use provium_testkit::SplitMix64;

use crate::harness::{ALONE, left_on_heap};
use crate::operations::plonky3::{Challenge, Challenger, TAME, challenger, tree};

const LOG_ROWS: usize = 5;
const QUERIES: usize = 2;

/// A struct's padding can carry a word from the stack to the heap. An unwiped buffer would hold a whole column.
const STRAYS: usize = 12;

#[test]
fn a_hiding_proof_leaves_no_copy_of_its_trace_or_lde() {
    let _alone = ALONE.lock();
    // Each draws the same masks.
    let config = || {
        let fri = FriParameters {
            log_blowup: 1,
            num_queries: QUERIES,
            ..FriParameters::new_testing(ExtensionMmcs::new(tree(0)), 0)
        };
        let [masks, salts, fri_salts] = [1, 2, 3].map(ChaCha12Rng::seed_from_u64);
        let device = Device::open(BackendChoice::Cpu, &Config::new()).unwrap();
        let pcs = HidingFriPcs::new(device, tree(0), fri, 4).unwrap();
        let pcs = pcs.with_generators(Generators::new(masks, salts, fri_salts).unwrap());
        StarkConfig::<_, Challenge, _>::new(pcs, challenger())
    };
    let mut random = SplitMix64(1);
    let cells = Vec::from_iter((0..1 << LOG_ROWS).map(|_| F::from_u64(random.draw())));
    let trace = Matrix::row_major(F::as_native(&cells), cells.len(), 1).unwrap();

    let twin = config();
    let (_, data) = twin.pcs().commit_traces(&[trace]).unwrap();
    let domain = TwoAdicMultiplicativeCoset::new(F::GENERATOR, LOG_ROWS + 2).unwrap();
    let lde = UnivariateStarkPcs::<Challenge, Challenger>::get_evaluations_on_domain(
        twin.pcs(),
        &data,
        0,
        domain,
    );
    let lde = Vec::from_iter((0..lde.height()).map(|row| lde.get(row, 0).unwrap()));
    let words = Vec::from_iter(cells.iter().chain(&lde).map(F::to_unique_u32));
    assert_eq!(left_on_heap(&words, || drop(std::hint::black_box(lde.clone()))), lde.len());

    let prove = || {
        let prover = Prover::new(&config(), &TAME, LOG_ROWS, None).unwrap();
        prover.prove(trace, &[F::ONE]).unwrap();
    };
    let left = left_on_heap(&words, prove);
    assert!((1..=QUERIES + STRAYS).contains(&left), "{left} cells are left");
}

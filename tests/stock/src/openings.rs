//! Commitments that are opened together: by any scheme, and by `TwoAdicFriPcs` on one thread.

use anyhow::Result;
use p3_baby_bear::Poseidon2BabyBear;
use p3_challenger::{CanObserve, DuplexChallenger, FieldChallenger};
use p3_commit::{ExtensionMmcs, OpenedValues, Pcs};
use p3_dft::Radix2Bowers;
use p3_field::coset::TwoAdicMultiplicativeCoset as Domain;
use p3_field::{ExtensionField, Field, TwoAdicField};
use p3_fri::{FriParameters, TwoAdicFriPcs};
use p3_matrix::dense::RowMajorMatrix;
use p3_merkle_tree::MerkleTreeMmcs;
use p3_symmetric::{PaddingFreeSponge, TruncatedPermutation};

use crate::configurations::{babybear, goldilocks, koalabear};
use crate::{bytes, on_one_thread};

pub type Evaluated<F> = (Domain<F>, RowMajorMatrix<F>);

/// Those of each matrix of a commitment.
pub type Points<E> = Vec<Vec<E>>;

/// The caps, the opened values, the proof, and the challenger's next sample.
pub type Opened<F, E, Cap, Proof> = (Vec<Cap>, OpenedValues<E>, Proof, F);

/// What to commit to, and where to open it.
pub struct Openings<F: TwoAdicField> {
    pub commitments: Vec<Vec<Evaluated<F>>>,
    /// For each matrix, which of three points it is opened at.
    pub points: Vec<Points<usize>>,
}

impl<F: TwoAdicField> Openings<F> {
    /// Shows `challenger` the caps, and gives the points that it then draws.
    pub fn draw_points<E: ExtensionField<F>, Cap: Clone>(
        &self,
        challenger: &mut (impl FieldChallenger<F> + CanObserve<Cap>),
        caps: &[Cap],
    ) -> Vec<Points<E>> {
        caps.iter().for_each(|cap| challenger.observe(cap.clone()));
        let drawn: [E; 3] = std::array::from_fn(|_| challenger.sample_algebra_element());
        let of_matrix = |list: &Vec<usize>| list.iter().map(|&index| drawn[index]).collect();
        self.points.iter().map(|all| all.iter().map(of_matrix).collect()).collect()
    }

    #[allow(clippy::type_complexity)]
    pub fn prove<E, C, P>(
        &self,
        pcs: &P,
        mut challenger: C,
    ) -> Result<Opened<F, E, P::Commitment, P::Proof>, P::ProverError>
    where
        E: ExtensionField<F>,
        C: FieldChallenger<F> + CanObserve<P::Commitment>,
        P: Pcs<E, C, Domain = Domain<F>>,
    {
        let committed = self.commitments.iter().map(|all| pcs.commit(all.clone()));
        let (caps, data): (Vec<_>, Vec<_>) = committed.collect::<Result<_, _>>()?;
        let points = self.draw_points::<E, _>(&mut challenger, &caps);
        let requests = data.iter().zip(points).map(Into::into).collect();
        let (values, proof) = pcs.open(requests, &mut challenger)?;
        Ok((caps, values, proof, challenger.sample()))
    }
}

/// A function that gives the bytes of [`Openings::prove`] with the stock scheme.
pub type Open<F, E, Tree, Challenger> =
    fn(&Openings<F>, Tree, FriParameters<ExtensionMmcs<F, E, Tree>>, Challenger) -> Result<Vec<u8>>;

macro_rules! open {
    ($name:ident, $field:ident, $tree:ty, $challenger:ty) => {
        pub fn $name(
            openings: &Openings<$field::F>,
            tree: $tree,
            fri: FriParameters<ExtensionMmcs<$field::F, $field::Challenge, $tree>>,
            challenger: $challenger,
        ) -> Result<Vec<u8>> {
            let pcs = TwoAdicFriPcs::<$field::F, _, _, _>::new(Radix2Bowers, tree, fri);
            on_one_thread(&|| {
                bytes(&openings.prove::<$field::Challenge, _, _>(&pcs, challenger.clone())?)
            })
        }
    };
}

type Packing = <babybear::F as Field>::Packing;
type WideSponge = PaddingFreeSponge<Poseidon2BabyBear<24>, 24, 16, 8>;
type Compression = TruncatedPermutation<Poseidon2BabyBear<16>, 2, 8, 16>;
pub type WideTree = MerkleTreeMmcs<Packing, Packing, WideSponge, Compression, 2, 8>;
pub type WideChallenger = DuplexChallenger<babybear::F, Poseidon2BabyBear<24>, 24, 16>;

open!(babybear_24, babybear, WideTree, WideChallenger);
open!(koalabear_16, koalabear, koalabear::Tree, koalabear::Challenger);
open!(goldilocks_8, goldilocks, goldilocks::Tree, goldilocks::Challenger);

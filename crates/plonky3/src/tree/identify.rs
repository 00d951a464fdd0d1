//! Finds out which hash and cap a stock `Mmcs` has, since it keeps them private. Only its verifier is
//! asked, with openings made under each candidate, so nothing is drawn from a hiding tree's generator.

use p3_commit::{BatchOpeningRef, Mmcs};
use p3_field::{BasedVectorSpace, PrimeCharacteristicRing};
use p3_matrix::Dimensions;
use p3_merkle_tree::{MerkleCap, MerkleTreeError};
use provium::{Error, ErrorKind, MerkleHash, Poseidon2, Result};
use provium_stark::{AnyHash, StarkField, TreeParameters};

use super::StockMmcs;
use crate::field::from_native_slice;
use crate::{Plonky3Field, version};

/// The elements in the row of a trial. They fill every hash's block, and then one in part.
const ROW_LEN: usize = 37;

/// The size of every digest that a device makes.
const DIGEST_BYTES: usize = 32;

/// The depth of the highest tree that Plonky3's verifier can be asked about.
const MAX_DEPTH: usize = usize::BITS as usize - 2;

/// The highest cap that a trial gives a verifier in full.
const MAX_WHOLE_CAP_HEIGHT: usize = 20;

/// An opening of the first leaf of a tree.
struct Trial<'a, F> {
    depth: usize,
    row: &'a [F],
    salts: &'a [F],
    path: &'a [F],
    /// The cap, or its first digest.
    top: &'a [F],
}

/// `stock` is the tree `M`, or one around it whose elements `T` are of an extension field. `permutations`
/// are those that it may turn out to have.
pub(crate) fn identify<M, T>(
    stock: &impl Mmcs<T, Commitment = M::Commitment, Proof = M::Proof, Error = MerkleTreeError>,
    permutations: &[Poseidon2<<M::Val as Plonky3Field>::Native>],
) -> Result<TreeParameters<<M::Val as Plonky3Field>::Native>>
where
    M: StockMmcs,
    T: BasedVectorSpace<M::Val> + PrimeCharacteristicRing + Send + Sync,
{
    if size_of::<M::Digest>() != DIGEST_BYTES {
        return Err(unknown_hash());
    }
    let verify = |trial: Trial<'_, _>| {
        let rows = [T::reconstitute_from_base(from_native_slice::<M::Val>(trial.row).to_vec())];
        let shape = [Dimensions { width: rows[0].len(), height: 1 << trial.depth }];
        let cap = MerkleCap::new(M::to_digests(trial.top));
        let path = M::to_path(vec![trial.salts.to_vec()], trial.path);
        stock.verify_batch(&cap, &shape, 0, BatchOpeningRef::new(&rows, &path))
    };
    find(&verify, ROW_LEN * T::DIMENSION, M::SALTS.0, M::candidates(permutations))
}

fn find<F: StarkField>(
    verify: &dyn Fn(Trial<'_, F>) -> Result<(), MerkleTreeError>,
    row_len: usize,
    salt_len: usize,
    candidates: Vec<AnyHash<F>>,
) -> Result<TreeParameters<F>> {
    let exponents = 0..(row_len + salt_len) as u64;
    let salted: Vec<_> = exponents.map(|exponent| F::COSET_SHIFT.power(exponent)).collect();
    let (row, salts) = salted.split_at(row_len);

    // The verifier says how long a path it wants, unless the cap is so high that it wants none.
    let zeros = vec![F::zero(); AnyHash::<F>::DIGEST_LEN];
    let cap_height = match verify(Trial { depth: MAX_DEPTH, row, salts, path: &[], top: &zeros }) {
        Err(MerkleTreeError::WrongHeight { expected_proof_len, .. }) => {
            MAX_DEPTH - expected_proof_len
        }
        Err(MerkleTreeError::CapMismatch) => MAX_DEPTH,
        Err(error) if let Some(height) = version::cap_height_in(&error) => height,
        other => {
            let message = format!("the Mmcs does not tell its cap's height, but says {other:?}");
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
    };
    if version::CHECKS_CAP_SIZE && cap_height > MAX_WHOLE_CAP_HEIGHT {
        let message = format!("the Mmcs's cap is higher than {MAX_WHOLE_CAP_HEIGHT}");
        return Err(Error::new(ErrorKind::Unsupported, message));
    }

    let copies = if version::CHECKS_CAP_SIZE { 1 << cap_height } else { 1 };
    let is_accepted = |hash: &AnyHash<F>| {
        let leaf = hash.hash_row(&salted);
        if cap_height == MAX_DEPTH {
            return verify(Trial { depth: MAX_DEPTH, row, salts, path: &[], top: &leaf }).is_ok();
        }
        let sibling = hash.hash_row(&row[1..]);
        let top = hash.hash_nodes(&leaf, &sibling).repeat(copies);
        verify(Trial { depth: cap_height + 1, row, salts, path: &sibling, top: &top }).is_ok()
    };
    let hash = candidates.into_iter().find(is_accepted).ok_or_else(unknown_hash)?;
    Ok(TreeParameters { hash, cap_height, salts: salt_len })
}

fn unknown_hash() -> Error {
    Error::new(
        ErrorKind::Unsupported,
        "the Mmcs does not hash as the Keccak sponge, Keccak-256, BLAKE3 or SHA-256 do, nor as Poseidon2 \
         does with Plonky3's default constants or the given ones and a capacity of one 32-byte digest. \
         Pass Poseidon2's constants, such as `RoundConstants::new_from_rng_128`, to `with_constants`; \
         with another hash, keep Plonky3's scheme and give it `provium_plonky3::Dft`",
    )
}

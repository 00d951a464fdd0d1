//! What differs between the versions of Plonky3. The packages for 0.8 and for 0.9 share these sources.

use p3_merkle_tree::MerkleTreeError;

/// Whether the hiding scheme seeds a new generator for the masks of each commitment and quotient.
pub const SPLITS_GENERATOR: bool = cfg!(plonky3_09);

/// Whether a tree's verifier refuses a cap of another size than the tree's.
pub const CHECKS_CAP_SIZE: bool = cfg!(plonky3_09);

/// The height of the cap, if `error` says how many digests that has.
pub fn cap_height_in(error: &MerkleTreeError) -> Option<usize> {
    match error {
        #[cfg(plonky3_09)]
        MerkleTreeError::WrongCapSize { expected, .. } => Some(expected.ilog2() as usize),
        _ => None,
    }
}

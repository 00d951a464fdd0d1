//! The hashes of rows and nodes by their definitions. Those of bytes come from other crates.

use provium_core::{ByteHash, ByteHashKind, MerkleHash, Poseidon2Field, Poseidon2Hash};
use sha2::Digest;
use tiny_keccak::Hasher;

pub(super) trait Definition: MerkleHash<Field: Poseidon2Field> {
    fn row(&self, row: &[Self::Field]) -> Vec<Self::Field>;

    fn node(&self, left: &[Self::Field], right: &[Self::Field]) -> Vec<Self::Field>;
}

impl<F: Poseidon2Field> Definition for Poseidon2Hash<F> {
    fn row(&self, row: &[F]) -> Vec<F> {
        let mut state = vec![F::zero(); self.state_len()];
        for block in row.chunks(self.rate()) {
            state[..block.len()].copy_from_slice(block);
            self.rows().permute(&mut state);
        }
        state[..Self::DIGEST_LEN].to_vec()
    }

    fn node(&self, left: &[F], right: &[F]) -> Vec<F> {
        let mut state = [left, right].concat();
        state.resize(self.nodes().width(), F::zero());
        self.nodes().permute(&mut state);
        state[..Self::DIGEST_LEN].to_vec()
    }
}

impl<F: Poseidon2Field> Definition for ByteHash<F> {
    fn row(&self, row: &[F]) -> Vec<F> {
        Self::digest_elements(&[hash_bytes(self.kind(), &serialize(row))])
    }

    fn node(&self, left: &[F], right: &[F]) -> Vec<F> {
        let pair = Self::digest_bytes(&[left, right].concat());
        let digest = match self.kind() {
            ByteHashKind::Sha256RawNodes => compress_sha256(pair.as_flattened()),
            kind => hash_bytes(kind, pair.as_flattened()),
        };
        Self::digest_elements(&[digest])
    }
}

/// The reduced words of `elements`, little-endian.
pub(super) fn serialize<F: Poseidon2Field>(elements: &[F]) -> Vec<u8> {
    let bytes = |x: &F| x.canonical_word().to_le_bytes().into_iter().take(size_of::<F>());
    elements.iter().flat_map(bytes).collect()
}

/// The hash that `kind` has for rows.
pub(super) fn hash_bytes(kind: ByteHashKind, message: &[u8]) -> [u8; 32] {
    match kind {
        ByteHashKind::KeccakSponge => {
            let mut lanes = [0; 25];
            for block in message.chunks(136) {
                for (lane, bytes) in lanes.iter_mut().zip(block.chunks(8)) {
                    *lane = bytes.iter().rfold(0, |high, &byte| high << 8 | u64::from(byte));
                }
                tiny_keccak::keccakf(&mut lanes);
            }
            std::array::from_fn(|i| lanes[i / 8].to_le_bytes()[i % 8])
        }
        ByteHashKind::Keccak256 => {
            let mut digest = [0; 32];
            let mut keccak = tiny_keccak::Keccak::v256();
            keccak.update(message);
            keccak.finalize(&mut digest);
            digest
        }
        ByteHashKind::Blake3 => blake3::hash(message).into(),
        ByteHashKind::Sha256 | ByteHashKind::Sha256RawNodes => sha2::Sha256::digest(message).into(),
        _ => unreachable!("the suite asks only for the kinds that it knows"),
    }
}

/// One compression from the initial value: the fractional parts of the first primes' square roots.
fn compress_sha256(block: &[u8]) -> [u8; 32] {
    let mut state = [2u128, 3, 5, 7, 11, 13, 17, 19].map(|prime| (prime << 64).isqrt() as u32);
    sha2::compress256(&mut state, std::slice::from_ref(block.into()));
    std::array::from_fn(|i| state[i / 4].to_be_bytes()[i % 4])
}

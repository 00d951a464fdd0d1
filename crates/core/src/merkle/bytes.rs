//! Trees whose digests are bytes.

use std::marker::PhantomData;

use super::hash::{DIGEST_BYTES, sealed};
use crate::{ByteHashKind, MerkleHash, Poseidon2Field};

/// Plonky3's trees of Keccak, BLAKE3 or SHA-256, over BabyBear, KoalaBear or Goldilocks.
///
/// A row is hashed as `SerializingHasher` writes it: little-endian words, which hold the Montgomery form
/// in the 31-bit fields and the canonical value in Goldilocks. A node is the hash of its children's 64
/// bytes.
///
/// The elements of a digest only carry its 32 bytes, and may be past the modulus. Do not compute with
/// them or compare them: read them with [`digest_bytes`](Self::digest_bytes).
///
/// ```
/// use provium_core::{Backend, ByteHash, ByteHashKind, Cpu, Goldilocks, Matrix, MerkleBackend, Stream};
///
/// let cpu = Cpu::new()?;
/// let stream = cpu.stream();
/// let row = [Goldilocks::new(u64::from_le_bytes(*b"abcdefgh"))];
/// let hash = ByteHash::new(ByteHashKind::Sha256);
/// let tree = cpu.merkle_tree(&stream, &hash, &[Matrix::column(&row)], 0)?;
/// let cap = ByteHash::digest_bytes(&stream.download(tree.cap())?);
/// assert_eq!(cap[0][..4], [0x9c, 0x56, 0xcc, 0x51]);
/// # Ok::<(), provium_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ByteHash<F> {
    kind: ByteHashKind,
    field: PhantomData<F>,
}

impl<F: Poseidon2Field> ByteHash<F> {
    /// The trees of `kind`.
    pub const fn new(kind: ByteHashKind) -> Self {
        Self { kind, field: PhantomData }
    }

    /// Which hash this is.
    pub const fn kind(&self) -> ByteHashKind {
        self.kind
    }

    /// The bytes of `digests`, such as a cap or an opening's siblings.
    ///
    /// # Panics
    ///
    /// The length is not a multiple of [`DIGEST_LEN`](MerkleHash::DIGEST_LEN).
    pub fn digest_bytes(digests: &[F]) -> Vec<[u8; 32]> {
        let len = digests.len();
        assert!(len.is_multiple_of(Self::DIGEST_LEN), "{len} elements are not whole digests");
        let start = digests.as_ptr().cast();
        // SAFETY: these are the same bytes, and an `Element` has no padding.
        unsafe { std::slice::from_raw_parts(start, len / Self::DIGEST_LEN) }.to_vec()
    }

    /// The inverse of [`digest_bytes`](Self::digest_bytes).
    #[doc(hidden)]
    pub fn digest_elements(digests: &[[u8; 32]]) -> Vec<F> {
        let words = digests.as_flattened().chunks_exact(size_of::<F>());
        // SAFETY: a word has the size of an `Element`, of which every bit pattern is valid.
        words.map(|word| unsafe { word.as_ptr().cast::<F>().read_unaligned() }).collect()
    }
}

impl<F> sealed::Sealed for ByteHash<F> {}

impl<F: Poseidon2Field> MerkleHash for ByteHash<F> {
    type Field = F;

    const DIGEST_LEN: usize = DIGEST_BYTES / size_of::<F>();

    fn state_len(&self) -> usize {
        self.kind.state_bytes() / size_of::<F>()
    }

    fn stack_len(&self, columns: usize) -> usize {
        self.kind.stack_bytes(columns.saturating_mul(size_of::<F>())) / size_of::<F>()
    }

    fn hashes_empty_rows(&self) -> bool {
        true
    }
}

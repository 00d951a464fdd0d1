//! The hashes of bytes that Plonky3's provers use.

/// How a [`ByteHash`](crate::ByteHash) hashes rows and nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ByteHashKind {
    /// Plonky3's `PaddingFreeSponge<KeccakF, 25, 17, 4>`, whose input overwrites the state and is not
    /// padded. A digest is four little-endian lanes.
    KeccakSponge,
    /// Ethereum's Keccak-256.
    Keccak256,
    /// BLAKE3, without a key.
    Blake3,
    /// SHA-256.
    Sha256,
    /// SHA-256 for rows. A node is one compression without padding: Plonky3's `Sha256Compress`.
    Sha256RawNodes,
}

impl ByteHashKind {
    /// The size of an unfinished hash: Keccak's state, or a chaining value and a block.
    pub(crate) fn state_bytes(self) -> usize {
        if self.standard() == Self::Keccak256 { 200 } else { 32 + 64 }
    }

    /// What a message of `len` bytes needs beside that. BLAKE3 keeps a subtree's digest for each bit of
    /// the index of its last chunk, which has 1024 bytes.
    pub(crate) fn stack_bytes(self, len: usize) -> usize {
        let last_chunk = len.saturating_sub(1) / 1024;
        let levels = (usize::BITS - last_chunk.leading_zeros()) as usize;
        if self == Self::Blake3 { 32 * levels } else { 0 }
    }

    /// The standard hash of the same family, which a challenger uses.
    pub(crate) fn standard(self) -> Self {
        match self {
            Self::KeccakSponge | Self::Keccak256 => Self::Keccak256,
            Self::Blake3 => Self::Blake3,
            Self::Sha256 | Self::Sha256RawNodes => Self::Sha256,
        }
    }
}

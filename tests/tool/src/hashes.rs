use sha2::{Digest, Sha256};

/// The SHA-256 of `bytes`, in hexadecimal.
pub fn sha256(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The SHA-256 of the canonical values of `elements`, little-endian and as wide as an element.
pub fn sha256_of_values<F: provium::NttField>(elements: &[F]) -> String {
    let bytes = |element: &F| {
        element.to_limbs().into_iter().flat_map(u64::to_le_bytes).take(size_of::<F>())
    };
    sha256(&elements.iter().flat_map(bytes).collect::<Vec<_>>())
}

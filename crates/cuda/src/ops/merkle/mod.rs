//! Poseidon2 and Merkle trees on the card.

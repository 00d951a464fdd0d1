//! Sparse matrices on the card.

//! Multi-scalar multiplication on the card.

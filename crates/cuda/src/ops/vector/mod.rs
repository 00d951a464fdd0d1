//! Field vectors on the card.

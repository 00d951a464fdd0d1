//! Constraints and lookups on the card.

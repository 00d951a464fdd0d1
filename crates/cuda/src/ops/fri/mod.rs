//! Openings and FRI on the card.

//! Constraints and lookups.

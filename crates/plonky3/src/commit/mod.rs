//! Merkle trees and the commitment scheme.

pub mod api {}

//! What a key's header says: its sizes, and from them the memory that it needs.

use provium::Result;

use super::WitnessFile;
use super::container::SCALAR_BYTES;
use crate::CurveKind;
use crate::queries::Query;

/// The sizes of a key.
#[derive(Clone, Copy, Debug)]
pub struct Header {
    pub(super) curve: CurveKind,
    pub(super) variables: usize,
    pub(super) public_inputs: usize,
    pub(super) domain: usize,
    pub(super) terms: usize,
}

impl Header {
    /// The number of public inputs, without the constant 1.
    pub fn public_inputs(&self) -> usize {
        self.public_inputs
    }

    /// The curve.
    pub fn curve(&self) -> CurveKind {
        self.curve
    }

    /// The size of the values of a witness.
    pub fn witness_bytes(&self) -> usize {
        SCALAR_BYTES * self.variables
    }

    /// Whether `witness` has this key's field, and another length than it needs.
    pub fn has_other_length(&self, witness: &WitnessFile) -> bool {
        witness.curve == self.curve && witness.values as usize != self.variables
    }

    /// Checks that `witness` has the field and the length that this key needs.
    ///
    /// # Errors
    ///
    /// It does not. The message calls the key `key`.
    pub fn check_witness(&self, key: &str, witness: &WitnessFile) -> Result<()> {
        let Self { curve, variables, .. } = self;
        let cause = if witness.curve != *curve {
            format!("it is a witness for {}, and {key} is a key for {curve}", witness.curve)
        } else if self.has_other_length(witness) {
            let values = witness.values;
            format!(
                "it is a witness for another circuit: it has {values} values, and {key} has \
                 {variables} variables"
            )
        } else {
            return Ok(());
        };
        Err(witness.file.error(cause))
    }

    pub(super) fn len(&self, query: Query) -> usize {
        match query {
            Query::A | Query::BInG1 | Query::BInG2 => self.variables,
            Query::L => self.variables - self.public_inputs - 1,
            Query::H => self.domain,
        }
    }

    pub(super) fn g1_bytes(&self) -> usize {
        2 * self.curve.base_modulus().len()
    }

    pub(super) fn bytes(&self, query: Query) -> usize {
        self.len(query) * self.g1_bytes() * if query == Query::BInG2 { 2 } else { 1 }
    }

    /// The size of the five queries.
    pub(super) fn base_bytes(&self) -> usize {
        Query::ALL.map(|query| self.bytes(query)).iter().sum()
    }

    fn working_bytes(&self) -> usize {
        SCALAR_BYTES * (self.variables + 3 * self.domain)
    }

    /// Device memory in which the key and a proof cannot fit, whatever the terms are. Each of the
    /// two matrices has 16 bytes for each row, and at least half as many rows as the domain.
    pub(super) fn too_little_memory(&self) -> usize {
        self.base_bytes() + self.working_bytes() + 16 * self.domain
    }

    /// Device memory that is enough for the key without multiples, whatever the terms are.
    pub fn key_memory(&self) -> usize {
        let infinity_flags = 4 * self.variables + self.domain;
        // A term may have a coefficient of its own, and a share of the runs of a long row.
        let matrices = 2 * 16 * self.domain + (4 + SCALAR_BYTES + 2) * self.terms;
        self.base_bytes() + infinity_flags + matrices
    }

    /// Device memory that is enough for a proof: its values, the transforms' tables, the scratch
    /// memory of an MSM in chunks of 2^20 terms, and the rounding of all blocks.
    pub fn proof_memory(&self) -> usize {
        let tables = 4 * SCALAR_BYTES * self.domain.min(1 << 20);
        let scratch = 256 * (self.variables + self.domain).min(1 << 20);
        self.working_bytes() + tables + scratch + (8 << 20)
    }
}

//! The parameters of the FRI commitment scheme, and the heights that they allow.

use provium::{Error, Result};

use crate::{StarkField, TreeParameters};

/// Each query puts a row of every matrix into the proof, and a few hundred suffice for any security.
const MAX_QUERIES: usize = 1 << 16;

/// How far codewords are extended and folded, and how often they are queried.
#[derive(Clone, Copy, Debug, Hash)]
pub struct FriParameters {
    /// The base-2 logarithm of the LDEs' blow-up.
    pub log_blowup: usize,
    /// That of the final polynomial's number of coefficients.
    pub log_final_poly_len: usize,
    /// That of the most that one round folds by.
    pub max_log_arity: usize,
    /// The number of queries.
    pub num_queries: usize,
}

/// A polynomial commitment scheme over `F`: Merkle trees of LDEs, opened with FRI.
#[derive(Clone, Debug)]
pub struct Scheme<F> {
    pub(crate) input_tree: TreeParameters<F>,
    pub(crate) fri_tree: TreeParameters<F>,
    pub(crate) fri: FriParameters,
}

impl<F: StarkField> Scheme<F> {
    /// Commits to matrices with `input_tree`, and to FRI's codewords with `fri_tree`.
    ///
    /// # Errors
    ///
    /// `fri` has no blow-up or arity, no queries or more than 2^16, or a final polynomial that is too
    /// large for the field.
    pub fn new(
        input_tree: TreeParameters<F>,
        fri_tree: TreeParameters<F>,
        fri: FriParameters,
    ) -> Result<Self> {
        let FriParameters { log_blowup, log_final_poly_len, max_log_arity, num_queries } = fri;
        let cause = if log_blowup == 0 {
            "log_blowup must be at least 1".into()
        } else if max_log_arity == 0 {
            "max_log_arity must be at least 1".into()
        } else if !(1..=MAX_QUERIES).contains(&num_queries) {
            format!("num_queries is {num_queries}, not from 1 to {MAX_QUERIES}")
        } else if log_blowup.saturating_add(log_final_poly_len) > F::ADICITY as usize {
            format!("log_blowup and log_final_poly_len are too large for {}", F::NAME)
        } else {
            return Ok(Self { input_tree, fri_tree, fri });
        };
        Err(Error::invalid(format!("fri: {cause}")))
    }

    /// The base-2 logarithm of the LDEs' blow-up.
    pub fn log_blowup(&self) -> usize {
        self.fri.log_blowup
    }

    /// Checks that a trace of 2^`log_rows` rows can be committed to and opened.
    pub(crate) fn check_height(&self, log_rows: usize) -> Result<()> {
        let FriParameters { log_blowup, log_final_poly_len: log_final, .. } = self.fri;
        let cause = if log_rows > F::ADICITY as usize - log_blowup {
            format!("times 2^{log_blowup} are too many for {}", F::NAME)
        } else if log_final > 0 && log_rows <= log_final {
            format!("are no more than the final polynomial's 2^{log_final} coefficients")
        } else {
            return Ok(());
        };
        Err(Error::invalid(format!("fri: 2^{log_rows} rows {cause}")))
    }
}

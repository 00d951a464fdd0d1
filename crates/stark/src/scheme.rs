//! The parameters of the FRI commitment scheme, and the heights that they allow.

use std::sync::Arc;

use provium::{Error, Result};

use crate::{Generators, Masking, StarkField, TreeParameters};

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

/// A polynomial commitment scheme over `F`: Merkle trees of LDEs, opened with FRI. Clones share their
/// generators.
#[derive(Clone, Debug)]
pub struct Scheme<F> {
    pub(crate) input_tree: TreeParameters<F>,
    pub(crate) fri_tree: TreeParameters<F>,
    pub(crate) fri: FriParameters,
    pub(crate) masking: Option<Masking>,
    pub(crate) generators: Arc<Generators>,
}

impl<F: StarkField> Scheme<F> {
    /// Commits to matrices with `input_tree`, and to FRI's codewords with `fri_tree`. It calls `seed`
    /// only if it has salts or masks to draw. Give such a scheme streams of a device that wipes its memory.
    ///
    /// # Errors
    ///
    /// `fri` has no blow-up or arity, no queries or more than 2^16, or a final polynomial that is too
    /// large for the field; there are too few random codewords; or `seed` failed.
    pub fn new(
        input_tree: TreeParameters<F>,
        fri_tree: TreeParameters<F>,
        fri: FriParameters,
        masking: Option<Masking>,
        seed: impl FnOnce() -> Result<Generators>,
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
            masking.as_ref().map_or(Ok(()), Masking::check)?;
            let generators = Arc::new(Generators::unseeded());
            let scheme = Self { input_tree, fri_tree, fri, masking, generators };
            return Ok(if scheme.draws() { scheme.with_generators(seed()?) } else { scheme });
        };
        Err(Error::invalid(format!("fri: {cause}")))
    }

    /// The same scheme, drawing from `generators`.
    #[must_use]
    pub fn with_generators(self, generators: Generators) -> Self {
        Self { generators: Arc::new(generators), ..self }
    }

    /// Whether it has any salts or masks.
    pub fn draws(&self) -> bool {
        self.is_hiding() || self.input_tree.salts + self.fri_tree.salts > 0
    }

    /// Whether it masks what it commits to.
    pub fn is_hiding(&self) -> bool {
        self.masking.is_some()
    }

    /// The base-2 logarithm of a committed polynomial's length over its trace's: masks double it.
    pub fn log_masking(&self) -> usize {
        self.is_hiding().into()
    }

    /// The base-2 logarithm of an LDE's rows over its trace's.
    pub(crate) fn log_growth(&self) -> usize {
        self.log_masking() + self.fri.log_blowup
    }

    /// The base-2 logarithm of the LDEs' blow-up.
    pub fn log_blowup(&self) -> usize {
        self.fri.log_blowup
    }

    /// Checks that a trace of `rows` rows stays hidden, if it must, when it is opened at `points`.
    pub(crate) fn check_budget(&self, rows: usize, points: usize) -> Result<()> {
        self.masking
            .map_or(Ok(()), |masking| masking.check_budget(rows, self.fri.num_queries, points))
    }

    /// Checks that a trace of 2^`log_rows` rows can be committed to, and opened at `points`.
    pub(crate) fn check_trace_height(&self, log_rows: usize, points: usize) -> Result<()> {
        self.check_height(log_rows.saturating_add(self.log_masking()))?;
        self.check_budget(1 << log_rows, points)
    }

    /// Checks that a polynomial of 2^`log_rows` coefficients can be committed to and opened.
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

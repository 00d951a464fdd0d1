//! Seeded parameters of FRI and of the transcript.

use p3_fri::FriParameters;

use super::{Random, draw};

/// The parameters of a configuration.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub log_blowup: usize,
    pub log_final_poly_len: usize,
    pub max_log_arity: usize,
    pub cap_height: usize,
    pub queries: usize,
    /// For the lookups, the out-of-domain point, the batching, each folding and the queries.
    pub grinding: [usize; 5],
}

impl Settings {
    pub const PLAIN: Self = Self {
        log_blowup: 1,
        log_final_poly_len: 0,
        max_log_arity: 1,
        cap_height: 0,
        queries: 12,
        grinding: [0; 5],
    };

    /// Settings for traces of 2^`log_rows` rows at least.
    pub fn random(random: &mut Random, log_rows: usize) -> Self {
        Self {
            log_blowup: draw(random, 1..=3),
            log_final_poly_len: draw(random, 0..=log_rows.saturating_sub(1).min(5)),
            max_log_arity: draw(random, 1..=4),
            cap_height: draw(random, 0..=4),
            queries: draw(random, 1..=20),
            grinding: [(); 5].map(|()| draw(random, 0..=1) * draw(random, 1..=5)),
        }
    }

    pub fn fri<M>(self, mmcs: M) -> FriParameters<M> {
        FriParameters {
            log_blowup: self.log_blowup,
            log_final_poly_len: self.log_final_poly_len,
            max_log_arity: self.max_log_arity,
            num_queries: self.queries,
            batch_proof_of_work_bits: self.grinding[2],
            commit_proof_of_work_bits: self.grinding[3],
            query_proof_of_work_bits: self.grinding[4],
            mmcs,
        }
    }
}

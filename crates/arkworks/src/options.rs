/// How a [`Prover`](crate::Prover) keeps its key.
#[derive(Clone, Debug, Default)]
pub struct ProverOptions {
    pub(crate) max_key_bytes: usize,
}

impl ProverOptions {
    /// No precomputation, which is fastest for a few proofs.
    pub fn new() -> Self {
        Self::default()
    }

    /// Lets the key's bases take up to `max_bytes` in all, with precomputed multiples. That makes the
    /// upload slower and each proof faster. They take less if more would not help or would leave no
    /// room for a proof, so `usize::MAX` is a sensible value.
    #[must_use]
    pub fn precompute(mut self, max_bytes: usize) -> Self {
        self.max_key_bytes = max_bytes;
        self
    }
}

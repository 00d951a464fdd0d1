//! What the engine gives back. An adapter puts these parts into its proof system's own types.

use crate::{ExtensionField, OpenedValues};

/// A proof of some tables.
#[derive(Debug)]
pub struct Proof<E: ExtensionField> {
    /// The cap of the main traces.
    pub main_cap: Vec<E::Base>,
    /// That of the permutation traces, if any table has lookups.
    pub permutation_cap: Option<Vec<E::Base>>,
    /// That of the quotients' chunks.
    pub quotient_cap: Vec<E::Base>,
    /// That of the randomisers, if the scheme hides.
    pub randomizer_cap: Option<Vec<E::Base>>,
    /// For each table.
    pub tables: Vec<TableValues<E>>,
    /// Shows that the values are those of the committed polynomials.
    pub opening: OpeningProof<E>,
}

/// What a proof says of one table. Each list has a value for each column over the base field.
#[derive(Debug)]
pub struct TableValues<E> {
    /// The main trace.
    pub main: RowValues<E>,
    /// Each chunk of the quotient at the out-of-domain point.
    pub quotient_chunks: Vec<Vec<E>>,
    /// Its randomiser there, if the scheme hides.
    pub randomizer: Option<Vec<E>>,
    /// The preprocessed trace, if the table has one.
    pub preprocessed: Option<RowValues<E>>,
    /// The permutation trace, if the table has lookups.
    pub permutation: Option<RowValues<E>>,
    /// The sum of its lookups' fractions over all rows, if it has any.
    pub terminal: Option<E>,
}

/// A trace's columns out of its domain.
#[derive(Debug)]
pub struct RowValues<E> {
    /// At the out-of-domain point.
    pub local: Vec<E>,
    /// At the point of the next row, if the constraints read that.
    pub next: Option<Vec<E>>,
}

/// FRI's proof that the DEEP quotients have low degree.
#[derive(Debug)]
pub struct OpeningProof<E: ExtensionField> {
    /// For each commitment, the queried rows and their pruned paths.
    pub inputs: Vec<TreeOpening<E::Base>>,
    /// The values of the random columns, which the opened values leave out. Without any, each list is empty.
    pub random_values: OpenedValues<E>,
    /// The rounds of folding.
    pub rounds: Vec<FriRound<E>>,
    /// The coefficients of what is left.
    pub final_polynomial: Vec<E>,
}

/// One committed codeword of FRI, and its answers to the queries.
#[derive(Debug)]
pub struct FriRound<E: ExtensionField> {
    /// The cap of its tree.
    pub cap: Vec<E::Base>,
    /// The values of a leaf.
    pub arity: usize,
    /// Query after query, the other values of its leaf.
    pub neighbours: Vec<E>,
    /// For each query, the salts of its leaf as those of one matrix, or nothing.
    pub salts: Vec<Vec<Vec<E::Base>>>,
    /// The digests of the pruned paths.
    pub siblings: Vec<E::Base>,
}

/// One tree's answers to the queries.
#[derive(Debug)]
pub struct TreeOpening<F> {
    /// For each query, the row of each matrix.
    pub rows: Vec<Vec<Vec<F>>>,
    /// For each query, the salts of each matrix's row, or nothing.
    pub salts: Vec<Vec<Vec<F>>>,
    /// The digests of the pruned paths.
    pub siblings: Vec<F>,
}

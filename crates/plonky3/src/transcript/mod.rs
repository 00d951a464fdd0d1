//! The engine's transcripts, as Plonky3's public transcript types around the user's challenger.
//!
//! Those types panic if they are dropped unfinished, so each wrapper here ends its own after an error.

mod batch;
mod deferred;
mod opening;
mod seeds;
mod uni;

pub(crate) use batch::BatchTranscript;
pub(crate) use opening::{FriWitnesses, Openings, PcsTranscript};
pub(crate) use uni::UniTranscript;

use crate::extension::Fields;

/// The engine's proof, and the transcript's share of it.
type Proved<X> = (provium_stark::Proof<<X as Fields>::Native>, Witnesses<<X as Fields>::Val>);

/// The proofs of work of a whole proof. Where no work was asked for, Plonky3's witness is zero.
#[derive(Default)]
pub(crate) struct Witnesses<F> {
    /// That before the lookups' challenges, if there are lookups.
    pub lookups: Option<F>,
    pub out_of_domain: F,
    pub fri: FriWitnesses<F>,
}

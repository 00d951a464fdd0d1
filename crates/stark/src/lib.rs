//! Provium's STARK engine: commitments, constraints, LogUp, quotients, FRI openings and the memory plan.
//!
//! **This crate has no stable interface.** Programs use an adapter, such as `provium-plonky3`, which
//! requires its exact version.
//!
//! The engine knows no proof system's types, and runs on any [`Device`](provium::Device). It is generic
//! over the [`ExtensionField`] that challenges come from, and takes its trees' hashes as values. An
//! adapter gives it three things:
//!
//! - a [`Scheme`], with the hashes, FRI's parameters and any [`Masking`];
//! - a [`Table`](air::Table) for each AIR, whose [`Constraints`](air::Constraints) it lowers to an
//!   expression graph;
//! - a [`transcript`], which turns what the engine has committed to into challenges.
//!
//! [`Statement::prove`] then runs the stages. A cap or a digest is a list of base field elements, and a
//! committed matrix is an LDE: values on a coset of the field's generator, with the rows bit-reversed.

pub mod air;
mod commit;
pub mod domain;
mod head_start;
mod hiding;
mod open;
mod plan;
mod proof;
mod prove;
mod scheme;
mod statement;
pub mod transcript;

pub use commit::{Commitment, Evaluations, Secrecy, Tree, TreeParameters};
pub use head_start::HeadStart;
pub use hiding::{Generators, Masking};
pub use open::{OpenedValues, OpeningRequest};
pub use proof::{FriRound, OpeningProof, Proof, RowValues, TableValues, TreeOpening};
pub use prove::Stages;
pub use provium::__private::{AnyHash, Extension, ExtensionField, StarkField};
pub use scheme::{FriParameters, Scheme};
pub use statement::{Protocol, Statement, Witness};

/// The one `T` that a device keeps for the engine.
fn kept_in<T: Default + Send + Sync + 'static>(caches: &provium::Caches) -> std::sync::Arc<T> {
    loop {
        if let Some(kept) = caches.setup() {
            return kept;
        }
        caches.set_setup(T::default());
    }
}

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
//! - a [`Chip`](air::Chip) for each AIR, whose [`Constraints`](air::Constraints) it lowers to an
//!   expression graph, and which is a [`Table`](air::Table) at each height;
//! - a [`transcript`], which turns what the engine has committed to into challenges.
//!
//! [`Statement::prove`] then runs the stages. A cap or a digest is a list of base field elements, and a
//! committed matrix is an LDE: values on a coset of the field's generator, with the rows bit-reversed.

pub mod air;
mod commit;
pub mod domain;
mod head_start;
mod hiding;
mod keeping;
mod open;
mod plan;
mod proof;
mod prove;
mod scheme;
mod statement;
mod steps;
pub mod transcript;

pub use commit::{Commitment, Evaluations, Secrecy, Tree, TreeParameters};
pub use head_start::HeadStart;
pub use hiding::{Generators, Masking};
pub use keeping::Residence;
pub use open::{OpenedValues, OpeningRequest};
pub use plan::MemoryPlan;
pub use proof::{FriRound, OpeningProof, Proof, RowValues, TableValues, TreeOpening};
pub use prove::Stages;
pub use provium::__private::{AnyHash, Extension, ExtensionField, StarkField};
pub use scheme::{FriParameters, Scheme};
pub use statement::{Protocol, Statement, Traces, Witness};
pub use steps::Committed;

/// The one `T` that a device keeps for the engine.
fn kept_in<T: Default + Send + Sync + 'static>(caches: &provium::Caches) -> std::sync::Arc<T> {
    loop {
        if let Some(kept) = caches.setup() {
            return kept;
        }
        caches.set_setup(T::default());
    }
}

/// Room for `len` elements in the stream's backend.
///
/// # Safety
///
/// No element may be read before it is written.
unsafe fn uninit<T: provium::Element>(
    stream: &provium::DeviceStream,
    len: usize,
    label: &'static str,
) -> provium::Result<provium::Buffer<T>> {
    // SAFETY: the caller's promise.
    unsafe { provium::Buffer::uninit(provium::Stream::backend(stream), len, label) }
}

/// Cuts `cells` into consecutive pieces of `lengths`.
fn pieces<'a, T: provium::Element>(
    cells: impl Into<provium::SliceMut<'a, T>>,
    lengths: impl IntoIterator<Item = usize>,
) -> provium::Result<Vec<provium::SliceMut<'a, T>>> {
    let mut rest = cells.into();
    let mut pieces = Vec::new();
    for len in lengths {
        let piece;
        (piece, rest) = rest.split_at(len)?;
        pieces.push(piece);
    }
    Ok(pieces)
}

/// Cuts `items` into runs whose `bytes` add up to no more than `most`, or that have one item.
fn waves<T>(items: &[T], most: usize, bytes: impl Fn(&T) -> usize) -> impl Iterator<Item = &[T]> {
    let mut rest = items;
    std::iter::from_fn(move || {
        let mut total = 0;
        let fits = |item: &&T| {
            total += bytes(item);
            total <= most
        };
        rest.split_off(..rest.iter().take_while(fits).count().max(1))
    })
}

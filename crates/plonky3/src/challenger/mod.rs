//! The user's challenger as the provers see it: without its type, and grinding on the device.

mod duplex;
mod serializing;

use std::any::Any;

use p3_challenger::{CanObserve, CanSample, CanSampleBits, FieldChallenger, GrindingChallenger};
use p3_field::BasedVectorSpace;
use p3_symmetric::MerkleCap;
use provium::prelude::*;
use provium::{ByteHashKind, DeviceStream, Error, Poseidon2, Result};

pub use duplex::Duplex;

use crate::Plonky3Field;

/// A stock challenger over `F` that Provium's schemes take: a `DuplexChallenger`, or a
/// `SerializingChallenger32` or `SerializingChallenger64` around a `HashChallenger` with 32 bytes of
/// output. The trait is sealed.
///
/// The device grinds if the hash turns out to be Keccak-256, BLAKE3, SHA-256, or a Poseidon2 whose
/// constants the scheme knows. The host grinds for any other.
#[diagnostic::on_unimplemented(
    message = "Provium's commitment schemes cannot grind for `{Self}`",
    note = "they need a `DuplexChallenger`, or a `SerializingChallenger32` or `64` around a \
            `HashChallenger<u8, _, 32>`, over the matrices' field",
    note = "with another challenger, keep Plonky3's scheme and give it `provium_plonky3::Dft`"
)]
pub trait StockChallenger<F: Plonky3Field>:
    FieldChallenger<F> + GrindingChallenger<Witness = F> + Clone + Sponge<F>
{
}

/// A challenger without its type, so that the provers are compiled once for all challengers. Other
/// crates cannot name this, which seals [`StockChallenger`] and [`Duplex`].
#[doc(hidden)]
pub trait Sponge<F: Plonky3Field>: Any + Send + Sync {
    fn boxed(&self) -> Box<dyn Sponge<F>>;

    /// Its hash, if trials show that to be a standard hash of bytes or one of `permutations`.
    fn known_hash(&self, permutations: &[Poseidon2<F::Native>]) -> Option<KnownHash<F>>;

    fn absorb(&mut self, elements: &[F], hash: Option<&KnownHash<F>>);

    /// Observes digests that lie as the engine keeps them.
    fn absorb_digests(&mut self, digests: &[F::Native]);

    fn squeeze(&mut self) -> F;

    fn squeeze_bits(&mut self, bits: usize) -> usize;

    /// Plonky3's `check_witness`.
    fn absorb_witness(&mut self, bits: usize, witness: F) -> bool;

    /// The smallest witness, if there is one.
    fn search(&self, work: Work<'_, F>) -> Result<Option<F>>;
}

/// A challenger's hash, as Provium has it.
#[derive(Clone, Debug)]
pub enum KnownHash<F: Plonky3Field> {
    Poseidon2(Poseidon2<F::Native>),
    Bytes(ByteHashKind),
}

/// A proof of work that is wanted.
#[derive(Debug)]
pub struct Work<'a, F: Plonky3Field> {
    bits: u32,
    /// Whether the challenger's last call observed something.
    follows_observation: bool,
    /// The stream that should search, and the challenger's hash.
    grinder: Option<&'a (DeviceStream, KnownHash<F>)>,
    is_of_gpu: bool,
}

impl<F: Plonky3Field> Work<'_, F> {
    /// Runs a search that uses rayon. That of a GPU's proof stays off the caller's pool.
    fn on_host<T: Send>(&self, search: impl FnOnce() -> T + Send) -> Result<T> {
        if self.is_of_gpu { provium::__private::isolated(search) } else { Ok(search()) }
    }
}

/// A difficulty that an element of `F` can meet.
pub(crate) fn check_bits<F: Plonky3Field>(bits: usize) -> Result<u32> {
    u32::try_from(bits).ok().filter(|&bits| bits <= F::ORDER_U64.ilog2()).ok_or_else(|| {
        Error::invalid(format!(
            "a proof of work of {bits} bits is more than {} has",
            F::Native::NAME
        ))
    })
}

/// The digests of a cap, as the engine keeps them.
#[derive(Clone, Debug)]
pub struct Cap<F: Plonky3Field>(Vec<F::Native>);

impl<F: Plonky3Field> Cap<F> {
    pub fn new(digests: &[F::Native]) -> Self {
        Self(digests.to_vec())
    }
}

/// A copy of a stock challenger that observes and samples as it does.
#[allow(missing_debug_implementations, reason = "only hidden items name it")]
pub struct AnyChallenger<F: Plonky3Field> {
    sponge: Box<dyn Sponge<F>>,
    /// Observed, and not yet absorbed. Transcripts give elements one by one, and a sponge takes blocks faster.
    pending: Vec<F>,
    /// The stream that grinds, and the challenger's hash.
    grinder: Option<(DeviceStream, KnownHash<F>)>,
    is_of_gpu: bool,
    has_just_observed: bool,
    /// The first error of a search, since `grind` cannot return it.
    error: Option<Error>,
}

impl<F: Plonky3Field> AnyChallenger<F> {
    /// Leaves all hashing to the stock challenger.
    pub fn new(stock: &impl Sponge<F>) -> Self {
        Self {
            sponge: stock.boxed(),
            pending: Vec::new(),
            grinder: None,
            is_of_gpu: false,
            has_just_observed: false,
            error: None,
        }
    }

    /// Grinds on `stream`, if the challenger has a standard hash of bytes or one of `permutations`.
    pub fn accelerated(self, stream: &DeviceStream, permutations: &[Poseidon2<F::Native>]) -> Self {
        let grinder = self.sponge.known_hash(permutations).map(|hash| (stream.clone(), hash));
        Self { grinder, is_of_gpu: stream.backend().as_cpu().is_none(), ..self }
    }

    /// Fails if a search has, since the witness that it gave is then wrong.
    pub fn check(&self) -> Result<()> {
        self.error.clone().map_or(Ok(()), Err)
    }

    /// Gives the state back to the challenger that this was made from.
    pub fn hand_back(mut self, stock: &mut impl Sponge<F>) {
        self.up_to_date();
        *stock = *(self.sponge as Box<dyn Any>).downcast().expect("the challenger kept its type");
    }

    /// The sponge, once it has absorbed all that was observed.
    fn up_to_date(&mut self) -> &mut dyn Sponge<F> {
        if !self.pending.is_empty() {
            self.sponge.absorb(&self.pending, self.grinder.as_ref().map(|(_, hash)| hash));
            self.pending.clear();
        }
        &mut *self.sponge
    }

    fn search(&mut self, bits: usize) -> Result<F> {
        self.check()?;
        self.up_to_date();
        let work = Work {
            bits: check_bits::<F>(bits)?,
            follows_observation: self.has_just_observed,
            grinder: self.grinder.as_ref(),
            is_of_gpu: self.is_of_gpu,
        };
        let none = || Error::invalid(format!("grind: no element is a witness of {bits} bits"));
        self.sponge.search(work)?.ok_or_else(none)
    }
}

impl<F: Plonky3Field> Clone for AnyChallenger<F> {
    fn clone(&self) -> Self {
        Self {
            sponge: self.sponge.boxed(),
            pending: self.pending.clone(),
            grinder: self.grinder.clone(),
            is_of_gpu: self.is_of_gpu,
            has_just_observed: self.has_just_observed,
            error: self.error.clone(),
        }
    }
}

impl<F: Plonky3Field> CanObserve<F> for AnyChallenger<F> {
    fn observe(&mut self, value: F) {
        self.observe_slice(&[value]);
    }

    fn observe_slice(&mut self, values: &[F]) {
        self.has_just_observed |= !values.is_empty();
        self.pending.extend_from_slice(values);
    }
}

impl<F: Plonky3Field> CanObserve<Cap<F>> for AnyChallenger<F> {
    fn observe(&mut self, cap: Cap<F>) {
        self.has_just_observed |= !cap.0.is_empty();
        self.up_to_date().absorb_digests(&cap.0);
    }
}

impl<F: Plonky3Field, Digest: AsRef<[F]>> CanObserve<MerkleCap<F, Digest>> for AnyChallenger<F> {
    fn observe(&mut self, cap: MerkleCap<F, Digest>) {
        cap.roots().iter().for_each(|digest| CanObserve::<F>::observe_slice(self, digest.as_ref()));
    }
}

impl<F: Plonky3Field, V: BasedVectorSpace<F>> CanSample<V> for AnyChallenger<F> {
    fn sample(&mut self) -> V {
        self.has_just_observed = false;
        V::from_basis_coefficients_fn(|_| self.up_to_date().squeeze())
    }
}

impl<F: Plonky3Field> CanSampleBits<usize> for AnyChallenger<F> {
    fn sample_bits(&mut self, bits: usize) -> usize {
        self.has_just_observed = false;
        self.up_to_date().squeeze_bits(bits)
    }
}

impl<F: Plonky3Field> FieldChallenger<F> for AnyChallenger<F> {}

impl<F: Plonky3Field> GrindingChallenger for AnyChallenger<F> {
    type Witness = F;

    fn grind(&mut self, bits: usize) -> F {
        if bits == 0 {
            return F::ZERO;
        }
        match self.search(bits) {
            Ok(witness) => {
                // This moves the sponge on. It passes, except on a dry run.
                let _ = self.check_witness(bits, witness);
                witness
            }
            Err(error) => {
                self.error = Some(error);
                F::ZERO
            }
        }
    }

    fn check_witness(&mut self, bits: usize, witness: F) -> bool {
        self.has_just_observed &= bits == 0;
        self.up_to_date().absorb_witness(bits, witness)
    }
}

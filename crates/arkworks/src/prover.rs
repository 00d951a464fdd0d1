use std::fmt;

use ark_ec::CurveGroup;
use ark_ff::{Field, UniformRand};
use ark_groth16::{Proof, ProvingKey, VerifyingKey};
use ark_relations::gr1cs::{ConstraintSynthesizer, Matrix};
use ark_std::rand::{CryptoRng, RngCore};
use provium::__private::{SharedScalars, isolated};
use provium::prelude::*;
use provium::{Buffer, Device, Error, PendingMsm, Result, SliceMut, StreamRole};
use zeroize::Zeroizing;

use crate::queries::{Queries, Query, QuerySource, Sharing};
use crate::quotient::{KeySizes, Matrices, Quotient, Reduction};
use crate::reservation::Blueprints;
use crate::staging::Staging;
use crate::verifier::Verifier;
use crate::{Curve, ProverOptions, circom, synthesis};

/// A proving key and its circuit's matrices on a device, for any number of proofs from any threads.
///
/// A proof uploads only the assignment. Every device buffer and pinned buffer that holds values
/// derived from it is wiped before it is used again. On a GPU a proof waits its turn for the memory
/// that it needs, and a key that does not fit stays on the host, from where each proof streams it.
///
/// The key's type fixes the reduction: libsnark's for a [`ProvingKey`], and circom's for a
/// [`circom::Key`] or a [`circom::KeyFile`].
pub struct Prover<E: Curve> {
    device: Device,
    queries: Queries<E>,
    quotient: Quotient<E::ScalarField>,
    staging: Staging<E::ScalarField>,
    blueprints: Blueprints,
    verifier: Verifier<E>,
    beta_g1: E::G1Affine,
    delta_g1: E::G1Affine,
}

/// The points of a proving key that are in no query.
pub struct FixedPoints<E: Curve> {
    pub vk: VerifyingKey<E>,
    pub beta_g1: E::G1Affine,
    pub delta_g1: E::G1Affine,
}

/// The MSMs of a proof.
struct Sums<E: Curve> {
    a: PendingMsm<E::G1Config>,
    b_g1: PendingMsm<E::G1Config>,
    b_g2: PendingMsm<E::G2Config>,
    l_and_h: PendingMsm<E::G1Config>,
}

impl<E: Curve> Prover<E> {
    /// Uploads `key` and the matrices of `circuit`, which needs no values, as in the key's set-up.
    ///
    /// # Errors
    ///
    /// As for [`with_matrices`](Self::with_matrices), or the circuit fails, is no R1CS, or has other
    /// numbers of variables than the key.
    pub fn new(
        device: Device,
        key: &ProvingKey<E>,
        circuit: impl ConstraintSynthesizer<E::ScalarField>,
        options: &ProverOptions,
    ) -> Result<Self> {
        let variables = [key.vk.gamma_abc_g1.len(), key.l_query.len()];
        Self::with_matrices(device, key, &synthesis::matrices(circuit, variables)?, options)
    }

    /// Uploads `key` and the circuit's A, B and C, as arkworks' `to_matrices` gives them.
    ///
    /// # Errors
    ///
    /// [`InvalidInput`](provium::ErrorKind::InvalidInput) if the sizes show that the key is damaged,
    /// or is for another circuit or for circom's reduction.
    /// [`Unsupported`](provium::ErrorKind::Unsupported) if the field has no domain of a power of two
    /// that is large enough. Memory may run out.
    pub fn with_matrices(
        device: Device,
        key: &ProvingKey<E>,
        matrices: &[Matrix<E::ScalarField>],
        options: &ProverOptions,
    ) -> Result<Self> {
        if matrices.len() != 3 {
            let count = matrices.len();
            return Err(Error::invalid(format!("groth16: {count} matrices are not A, B and C")));
        }
        Self::upload(device, key, Reduction::Libsnark, Matrices::Rows(matrices), options)
    }

    /// Uploads a key for circom's reduction, which holds its matrices.
    ///
    /// # Errors
    ///
    /// As for [`with_matrices`](Self::with_matrices). The largest domain is half as large.
    pub fn for_circom(
        device: Device,
        key: &circom::Key<E>,
        options: &ProverOptions,
    ) -> Result<Self> {
        let reduction = Reduction::Circom { top_root: key.top_root };
        Self::upload(device, &key.points, reduction, key.matrices(), options)
    }

    /// Loads a `.zkey` on all cores. Its points go from the file to the device with no copy on the
    /// host, and are checked there as [`KeyFile::read`](circom::KeyFile::read) checks them.
    ///
    /// # Errors
    ///
    /// As for [`KeyFile::read`](circom::KeyFile::read) and [`for_circom`](Self::for_circom).
    /// [`OutOfMemory`](provium::ErrorKind::OutOfMemory) carries the bytes that are enough for the key
    /// and a proof, and comes before the key is read if its header shows that it cannot fit.
    pub fn load(device: Device, key: &circom::KeyFile, options: &ProverOptions) -> Result<Self> {
        circom::load(key, || Ok(device), options, &|_, _| {})
    }

    fn upload(
        device: Device,
        key: &ProvingKey<E>,
        reduction: Reduction<E::ScalarField>,
        matrices: Matrices<'_, E::ScalarField>,
        options: &ProverOptions,
    ) -> Result<Self> {
        let instance = key.vk.gamma_abc_g1.len();
        let witness = key.l_query.len();
        let lengths = [key.a_query.len(), key.b_g1_query.len(), key.b_g2_query.len()];
        if instance == 0 || lengths != [instance + witness; 3] {
            return Err(Error::invalid(format!(
                "groth16: the key is damaged: it has {instance} instance and {witness} witness \
                 variables, and {lengths:?} bases for A and B"
            )));
        }
        let points =
            FixedPoints { vk: key.vk.clone(), beta_g1: key.beta_g1, delta_g1: key.delta_g1 };
        Self::assemble(device, &points, Verifier::of(&points)?, reduction, matrices, key, options)
    }

    /// Uploads the matrices, and then the queries, whose multiples may take the rest of the memory.
    pub(crate) fn assemble(
        device: Device,
        points: &FixedPoints<E>,
        verifier: Verifier<E>,
        reduction: Reduction<E::ScalarField>,
        matrices: Matrices<'_, E::ScalarField>,
        queries: &impl QuerySource,
        options: &ProverOptions,
    ) -> Result<Self> {
        let variables = queries.len(Query::A);
        let _span = tracing::debug_span!("groth16_upload", variables).entered();
        let stream = device.stream();
        let instance = points.vk.gamma_abc_g1.len();
        let sizes = KeySizes { instance, variables, h_bases: queries.len(Query::H) };
        let quotient = Quotient::upload(&stream, reduction, matrices, sizes)?;
        let values = (variables + quotient.working_len()) * size_of::<E::ScalarField>();
        // Half as much again is enough for the tables, and for MSMs in chunks that are long enough to be fast.
        let working_bytes = values + values / 2;
        Ok(Self {
            device,
            queries: Queries::upload(&stream, queries, options, working_bytes)?,
            quotient,
            staging: Staging::default(),
            blueprints: Blueprints::default(),
            verifier,
            beta_g1: points.beta_g1,
            delta_g1: points.delta_g1,
        })
    }

    /// The key that checks this prover's proofs.
    pub fn verifying_key(&self) -> &VerifyingKey<E> {
        self.verifier.key()
    }

    /// The device, which says what backend it is and why.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// The part of `assignment` that a verifier takes with the proof.
    ///
    /// # Errors
    ///
    /// The assignment has the wrong length or does not start with 1.
    pub fn public_inputs<'a>(
        &self,
        assignment: &'a [E::ScalarField],
    ) -> Result<&'a [E::ScalarField]> {
        self.check(assignment).map(|()| &assignment[1..self.instance_len()])
    }

    /// The number of public inputs, with the constant 1.
    fn instance_len(&self) -> usize {
        self.verifying_key().gamma_abc_g1.len()
    }

    fn check(&self, assignment: &[E::ScalarField]) -> Result<()> {
        let len = assignment.len();
        let variables = self.queries.a.bases().len();
        let cause = if len != variables {
            format!("has {len} values, and the key is for {variables} variables")
        } else if assignment[0] != E::ScalarField::ONE {
            "does not start with the constant 1".into()
        } else {
            return Ok(());
        };
        Err(Error::invalid(format!("groth16: the assignment {cause}")))
    }

    /// Computes the assignment of `circuit` on the host, and proves it.
    ///
    /// # Errors
    ///
    /// As for [`prove_assignment`](Self::prove_assignment), or the circuit fails.
    pub fn prove(
        &self,
        circuit: impl ConstraintSynthesizer<E::ScalarField>,
        rng: &mut (impl RngCore + CryptoRng + ?Sized),
    ) -> Result<Proof<E>> {
        self.prove_assignment(&synthesis::assignment(circuit)?, rng)
    }

    /// Proves `assignment`: the constant 1, the public inputs, and then the witness. The proof has
    /// been verified. It draws r and s from `rng` as `ark-groth16` does.
    ///
    /// # Errors
    ///
    /// [`InvalidInput`](provium::ErrorKind::InvalidInput) if the assignment has the wrong length or
    /// does not start with 1, or if the proof does not verify. Memory may run out.
    pub fn prove_assignment(
        &self,
        assignment: &[E::ScalarField],
        rng: &mut (impl RngCore + CryptoRng + ?Sized),
    ) -> Result<Proof<E>> {
        let blinding = Zeroizing::new([(); 2].map(|()| E::ScalarField::rand(rng)));
        self.prove_and_verify(assignment, &blinding)
    }

    fn prove_and_verify(
        &self,
        assignment: &[E::ScalarField],
        blinding: &[E::ScalarField; 2],
    ) -> Result<Proof<E>> {
        let mut started = Ok(None);
        let proof = self.compute(assignment, blinding, &mut |a, b| {
            started =
                self.on_host(|| self.verifier.start(&assignment[..self.instance_len()], a, b));
        })?;
        if let Some(started) = started?
            && self.on_host(|| self.verifier.finish(started, proof.c))?
        {
            return Ok(proof);
        }
        Err(Error::invalid(
            "groth16: the proof does not verify: the witness does not satisfy the circuit, or the \
             key is damaged or for another circuit",
        ))
    }

    /// Runs `work`, which may use rayon. That of a GPU's proof stays off the caller's pool.
    fn on_host<T: Send>(&self, work: impl FnOnce() -> T + Send) -> Result<T> {
        if self.device.as_cpu().is_some() { Ok(work()) } else { isolated(work) }
    }

    /// The proof with these `r` and `s`, **not verified**: for comparing with other provers, and for
    /// dry runs. It hides the witness only if both are uniformly random, secret and used once.
    ///
    /// # Errors
    ///
    /// The assignment has the wrong length or does not start with 1, or memory ran out.
    pub fn prove_unchecked(
        &self,
        assignment: &[E::ScalarField],
        r: E::ScalarField,
        s: E::ScalarField,
    ) -> Result<Proof<E>> {
        self.compute(assignment, &[r, s], &mut |_, _| {})
    }

    /// `meanwhile` gets A and B while the GPU is still busy with C.
    fn compute(
        &self,
        assignment: &[E::ScalarField],
        [r, s]: &[E::ScalarField; 2],
        meanwhile: &mut dyn FnMut(E::G1Affine, E::G2Affine),
    ) -> Result<Proof<E>> {
        let _span = tracing::debug_span!("groth16_prove", variables = assignment.len()).entered();
        self.check(assignment)?;
        let extra = self.quotient.working_len();
        let device = self.blueprints.reserve(&self.device, assignment.len() + extra, &|dry| {
            self.queue(dry, &mut Staging::room(&dry.stream(), assignment.len() + extra)?).map(drop)
        })?;
        let queue = |values: &mut _| self.queue(&device, values);
        let sums = self.staging.with_uploaded(&device.stream(), assignment, extra, queue)?;
        drop(device);

        let key = self.verifying_key();
        let blinded_alpha = self.delta_g1 * r + key.alpha_g1;
        let blinded_beta = key.delta_g2 * s + key.beta_g2;
        let a = sums.a.wait()? + blinded_alpha;
        // The s·δ that B has in G1 cancels against the −r·s·δ in C.
        let c = a * s + (sums.b_g1.wait()? + self.beta_g1) * r;
        let a = a.into_affine();
        let b = (sums.b_g2.wait()? + blinded_beta).into_affine();
        meanwhile(a, b);
        Ok(Proof { a, b, c: (c + sums.l_and_h.wait()?).into_affine() })
    }

    /// `values` has the assignment and room for the quotient, whose scalars so follow the witness.
    ///
    /// The quotient runs beside the first MSM. The MSMs share a stream, since each takes over the
    /// scratch memory of the one before and would wait for it anyway.
    fn queue(&self, device: &Device, values: &mut Buffer<E::ScalarField>) -> Result<Sums<E>> {
        let queries = &self.queries;
        let stream = &device.stream();
        let (assignment, room) = SliceMut::from(&mut *values).split_at(queries.a.bases().len())?;
        let assignment = assignment.as_slice();
        self.quotient.queue(&device.stream_for(StreamRole::Auxiliary0), assignment, room)?;
        let (b_g2, b_g1, a) = match &queries.sharing {
            Some(Sharing { skipped, includes_a }) => {
                let mut shared = SharedScalars::new(assignment, skipped.into())?;
                let b_g2 = shared.start_msm(device, stream, queries.b_g2.bases())?;
                let b_g1 = shared.start_msm(device, stream, queries.b_g1.bases())?;
                let a = includes_a.then(|| shared.start_msm(device, stream, queries.a.bases()));
                (b_g2, b_g1, a)
            }
            None => {
                let b_g2 = device.start_msm(stream, queries.b_g2.bases(), assignment)?;
                (b_g2, device.start_msm(stream, queries.b_g1.bases(), assignment)?, None)
            }
        };
        let a = a.unwrap_or_else(|| device.start_msm(stream, queries.a.bases(), assignment))?;
        let scalars =
            values.slice(self.instance_len()..)?.slice(..queries.l_and_h.bases().len())?;
        Ok(Sums {
            a,
            b_g1,
            b_g2,
            l_and_h: device.start_msm(stream, queries.l_and_h.bases(), scalars)?,
        })
    }
}

impl<E: Curve> fmt::Debug for Prover<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let variables = self.queries.a.bases().len();
        write!(f, "Prover({variables} variables of {} on {})", E::KIND, self.device.name())
    }
}

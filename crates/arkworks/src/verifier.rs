//! Checks a proof in two steps, so that most of the work is done while the GPU computes C.

use ark_ec::pairing::MillerLoopOutput;
use ark_ec::{CurveGroup, VariableBaseMSM};
use ark_groth16::{PreparedVerifyingKey, VerifyingKey, prepare_verifying_key};
use provium::{Error, Result};

use crate::Curve;
use crate::curve::is_in_group;
use crate::prover::FixedPoints;

#[derive(Debug)]
pub struct Verifier<E: Curve>(PreparedVerifyingKey<E>);

impl<E: Curve> Verifier<E> {
    /// The paired points of `key` must be in their groups, or `ark-groth16` can panic.
    pub fn new(key: &VerifyingKey<E>) -> Self {
        Self(prepare_verifying_key(key))
    }

    /// The verifier of a prover, whose `points` it checks.
    pub fn of(points: &FixedPoints<E>) -> Result<Self> {
        let FixedPoints { vk, beta_g1, delta_g1 } = points;
        let in_g1 = [vk.alpha_g1, *beta_g1, *delta_g1];
        let in_g2 = [vk.beta_g2, vk.gamma_g2, vk.delta_g2];
        if in_g1.iter().all(is_in_group) && in_g2.iter().all(is_in_group) {
            return Ok(Self::new(vk));
        }
        Err(Error::invalid("groth16: the key is damaged: α, β, γ or δ is not in its group"))
    }

    pub fn key(&self) -> &VerifyingKey<E> {
        &self.0.vk
    }

    /// The part of the pairing check that needs no C, or `None` if a point is not in its group.
    /// `instance` starts with the constant 1.
    pub fn start(
        &self,
        instance: &[E::ScalarField],
        a: E::G1Affine,
        b: E::G2Affine,
    ) -> Option<MillerLoopOutput<E>> {
        let pair = || {
            let inputs = E::G1::msm_unchecked(&self.0.vk.gamma_abc_g1, instance).into_affine();
            E::multi_miller_loop([a, inputs], [b.into(), self.0.gamma_g2_neg_pc.clone()])
        };
        let (pairs, is_valid) = rayon::join(pair, || is_in_group(&a) && is_in_group(&b));
        is_valid.then_some(pairs)
    }

    /// Whether the proof holds.
    pub fn finish(&self, started: MillerLoopOutput<E>, c: E::G1Affine) -> bool {
        let last = E::miller_loop(c, self.0.delta_g2_neg_pc.clone());
        let product = E::final_exponentiation(MillerLoopOutput(started.0 * last.0));
        is_in_group(&c) && product.is_some_and(|product| product.0 == self.0.alpha_g1_beta_g2)
    }
}

//! A prover for whichever curve its key names: from a `.wtns` to snarkjs's JSON. The command, the
//! server and the C library are layers over this.

use ark_bls12_381::Bls12_381;
use ark_bn254::Bn254;
use ark_std::rand::SeedableRng;
use ark_std::rand::rngs::StdRng;
use parking_lot::RwLock;
use provium::{BackendChoice, Device, Error, ErrorKind, Result};
use taceo_circom_types::groth16 as snarkjs;

use super::header::Header;
use super::load::load;
use super::{KeyFile, WitnessFile};
use crate::{Assignment, Curve, CurveKind, Prover, ProverOptions};

/// Proofs share this. One that ran out of memory takes it alone, and tries again.
static DEVICE_MEMORY: RwLock<()> = RwLock::new(());

/// The values of a witness.
#[derive(Debug)]
pub enum AnyAssignment {
    /// Scalars of BN254.
    Bn254(Assignment<ark_bn254::Fr>),
    /// Scalars of BLS12-381.
    Bls12_381(Assignment<ark_bls12_381::Fr>),
}

impl AnyAssignment {
    /// Reads the values.
    ///
    /// # Errors
    ///
    /// As for [`WitnessFile::read`].
    pub fn read(witness: &WitnessFile) -> Result<Self> {
        match witness.curve {
            CurveKind::Bn254 => witness.values::<Bn254>().map(Self::Bn254),
            CurveKind::Bls12_381 => witness.values::<Bls12_381>().map(Self::Bls12_381),
        }
    }
}

/// How JSON is laid out.
#[derive(Clone, Copy, Debug)]
pub enum JsonStyle {
    /// Without spaces.
    Compact,
    /// With a line for each number.
    Indented,
}

/// The texts of snarkjs's two files.
#[derive(Debug)]
pub struct JsonProof {
    /// `proof.json`.
    pub proof: String,
    /// `public.json`.
    pub public: String,
}

#[derive(Debug)]
enum OnCurve {
    Bn254(Box<Prover<Bn254>>),
    Bls12_381(Box<Prover<Bls12_381>>),
}

/// A resident `.zkey`. It must not be called from rayon's workers, since a proof holds a lock.
#[derive(Debug)]
pub struct AnyProver {
    header: Header,
    prover: OnCurve,
}

impl AnyProver {
    /// As [`Prover::load`], with a device that `open` gives while the key is being read. `progress`
    /// gets the work done and the whole work.
    ///
    /// # Errors
    ///
    /// That of `open` if it has one, or else as for [`Prover::load`].
    pub fn load(
        key: &KeyFile,
        open: Box<dyn FnOnce() -> Result<Device> + Send + '_>,
        options: &ProverOptions,
        progress: &(dyn Fn(u64, u64) + Sync),
    ) -> Result<Self> {
        let prover = match key.curve() {
            CurveKind::Bn254 => OnCurve::Bn254(load(key, open, options, progress)?.into()),
            CurveKind::Bls12_381 => OnCurve::Bls12_381(load(key, open, options, progress)?.into()),
        };
        Ok(Self { header: key.header, prover })
    }

    /// The sizes of the key.
    pub fn header(&self) -> Header {
        self.header
    }

    /// Proves with the system's randomness, and verifies the proof.
    ///
    /// # Errors
    ///
    /// As for [`Prover::prove_assignment`].
    pub fn prove(&self, assignment: &AnyAssignment, style: JsonStyle) -> Result<JsonProof> {
        let attempt = || match (&self.prover, assignment) {
            (OnCurve::Bn254(prover), AnyAssignment::Bn254(values)) => prove(prover, values, style),
            (OnCurve::Bls12_381(prover), AnyAssignment::Bls12_381(values)) => {
                prove(prover, values, style)
            }
            _ => Err(Error::invalid("groth16: the witness is for another curve than the key")),
        };
        let beside_others = {
            let _shared = DEVICE_MEMORY.read();
            attempt()
        };
        match beside_others {
            Err(error) if error.kind() == ErrorKind::OutOfMemory => {
                let _alone = DEVICE_MEMORY.write();
                attempt()
            }
            outcome => outcome,
        }
    }
}

fn prove<E: Curve>(
    prover: &Prover<E>,
    assignment: &[E::ScalarField],
    style: JsonStyle,
) -> Result<JsonProof> {
    let mut seed = [0; 32];
    getrandom::fill(&mut seed).map_err(|error| {
        Error::new(ErrorKind::Unavailable, format!("the system gives no randomness: {error}"))
    })?;
    let proof = prover.prove_assignment(assignment, &mut StdRng::from_seed(seed))?;
    let public = prover.public_inputs(assignment)?;
    Ok(match style {
        JsonStyle::Indented => {
            JsonProof { proof: super::proof_json(&proof), public: super::public_json(public) }
        }
        JsonStyle::Compact => JsonProof {
            proof: serde_json::to_string(&snarkjs::Proof::from(proof)).expect("it is strings"),
            public: serde_json::to_string(&snarkjs::PublicInput(public.to_vec()))
                .expect("it is strings"),
        },
    })
}

/// What to tell the user if a build with CUDA has taken the CPU although nobody asked for it.
pub fn cpu_warning(device: &Device) -> Option<String> {
    let choice = std::env::var("PROVIUM_BACKEND").ok().and_then(|name| name.parse().ok());
    let is_unasked = device.as_cpu().is_some() && choice != Some(BackendChoice::Cpu);
    (cfg!(feature = "cuda") && is_unasked).then(|| {
        format!("proving on the CPU (PROVIUM_BACKEND=cpu hides this line): {}", device.reason())
    })
}

//! Verifies a proof from snarkjs's three JSON files.

use ark_bls12_381::Bls12_381;
use ark_bn254::Bn254;
use ark_ec::short_weierstrass::{Affine, SWCurveConfig};
use ark_ff::{AdditiveGroup, Field, PrimeField};
use ark_groth16::VerifyingKey;
use num_bigint::BigUint;
use provium::{Error, Result};
use serde_json::Value;

use crate::verifier::Verifier;
use crate::{Curve, CurveKind};

/// No modulus has more digits. It bounds the time that a number takes to parse.
const MAX_DIGITS: usize = 120;

/// JavaScript rounds larger numbers, unless they are in quotes.
const MAX_BARE: u64 = 1 << 53;

/// A file's text, and what messages call it.
#[derive(Clone, Copy, Debug)]
pub struct JsonFile<'a> {
    /// The name.
    pub name: &'a str,
    /// The text.
    pub text: &'a str,
}

/// What a proof that could be read is.
#[derive(Debug, PartialEq, Eq)]
pub enum Verdict {
    /// It holds.
    Valid,
    /// It does not, for this reason.
    Invalid(String),
}

/// Why a value cannot be used.
enum Fault {
    /// It is not written as snarkjs writes it.
    Malformed(String),
    /// It is no element of its field or group.
    Outside(String),
}

/// Checks `proof` of the inputs `public` with `key`.
///
/// # Errors
///
/// A file is not what snarkjs writes, or the key has a number or a point out of range.
pub fn verify_json(
    key: JsonFile<'_>,
    public: JsonFile<'_>,
    proof: JsonFile<'_>,
) -> Result<Verdict> {
    let values = [parse(key)?, parse(public)?, parse(proof)?];
    let key = Node::root(key.name, &values[0], "a verifying key")?;
    let public = Node::root(public.name, &values[1], "a list of public inputs")?;
    let proof = Node::root(proof.name, &values[2], "a proof")?;
    let outcome = common_curve(&key, &proof).and_then(|curve| match curve {
        CurveKind::Bn254 => verify::<Bn254>(&key, &public, &proof),
        CurveKind::Bls12_381 => verify::<Bls12_381>(&key, &public, &proof),
    });
    match outcome {
        Ok(true) => Ok(Verdict::Valid),
        Ok(false) => Ok(Verdict::Invalid("it does not hold for this key and these inputs".into())),
        Err(Fault::Outside(cause)) => Ok(Verdict::Invalid(cause)),
        Err(Fault::Malformed(cause)) => Err(Error::invalid(cause)),
    }
}

fn parse(JsonFile { name, text }: JsonFile<'_>) -> Result<Value> {
    let cause = match serde_json::from_str(text.trim_start_matches('\u{feff}')) {
        Ok(value) => return Ok(value),
        Err(_) if text.trim().is_empty() => "the file is empty".into(),
        Err(_) if text.starts_with("zkey") => {
            "this is a proving key; `snarkjs zkey export verificationkey` makes JSON of it".into()
        }
        Err(error) => format!("it is not JSON: {error}"),
    };
    Err(Error::invalid(format!("{name}: {cause}")))
}

/// rapidsnark's proofs name no curve.
fn common_curve(key: &Node<'_>, proof: &Node<'_>) -> Result<CurveKind, Fault> {
    for protocol in [key, proof].into_iter().filter_map(|file| file.field("protocol").ok()) {
        if protocol.word() != "groth16" {
            return Err(protocol.malformed("is not groth16"));
        }
    }
    let curve = key.field("curve")?.curve()?;
    match proof.field("curve").ok() {
        Some(named) if named.curve()? != curve => {
            Err(named.malformed(&format!("is not {curve}, which {} is for", key.file)))
        }
        _ => Ok(curve),
    }
}

fn verify<E: Curve>(key: &Node<'_>, public: &Node<'_>, proof: &Node<'_>) -> Result<bool, Fault> {
    let key_points = verifying_key::<E>(key)
        .map_err(|(Fault::Malformed(cause) | Fault::Outside(cause))| Fault::Malformed(cause))?;
    let inputs = public.items()?;
    let wanted = key_points.gamma_abc_g1.len() - 1;
    if inputs.len() != wanted {
        let found = inputs.len();
        let cause = format!("has {found} public inputs, and {} is for {wanted}", key.file);
        return Err(public.malformed(&cause));
    }
    let mut instance = vec![E::ScalarField::ONE];
    for input in inputs {
        instance.push(input.number()?);
    }
    let a = proof.field("pi_a")?.point()?;
    let b = proof.field("pi_b")?.point()?;
    let c = proof.field("pi_c")?.point()?;
    let verifier = Verifier::new(&key_points);
    Ok(verifier.start(&instance, a, b).is_some_and(|started| verifier.finish(started, c)))
}

fn verifying_key<E: Curve>(key: &Node<'_>) -> Result<VerifyingKey<E>, Fault> {
    let bases = key.field("IC")?;
    let gamma_abc_g1: Vec<_> = bases.items()?.iter().map(Node::point).collect::<Result<_, _>>()?;
    let Some(inputs) = gamma_abc_g1.len().checked_sub(1) else {
        return Err(bases.malformed("is empty"));
    };
    if let Ok(count) = key.field("nPublic")
        && count.number::<E::ScalarField>()? != (inputs as u64).into()
    {
        return Err(count.malformed(&format!("is not {inputs}, which IC is for")));
    }
    Ok(VerifyingKey {
        alpha_g1: key.field("vk_alpha_1")?.point()?,
        beta_g2: key.field("vk_beta_2")?.point()?,
        gamma_g2: key.field("vk_gamma_2")?.point()?,
        delta_g2: key.field("vk_delta_2")?.point()?,
        gamma_abc_g1,
    })
}

/// A value, and where it is.
struct Node<'a> {
    file: &'a str,
    path: String,
    value: &'a Value,
}

impl<'a> Node<'a> {
    /// The three files are easily swapped, so this says what another one is.
    fn root(file: &'a str, value: &'a Value, wanted: &str) -> Result<Self> {
        let has = |field| value.get(field).is_some();
        let found = match value {
            Value::Array(_) => "a list of public inputs",
            _ if has("pi_a") => "a proof",
            _ if has("vk_alpha_1") => "a verifying key",
            _ if has("publicSignals") => "a proof and its public inputs in one object",
            _ => wanted,
        };
        if found != wanted {
            return Err(Error::invalid(format!("{file}: this is {found}, not {wanted}")));
        }
        Ok(Self { file, path: String::new(), value })
    }

    fn says(&self, predicate: &str) -> String {
        let subject = if self.path.is_empty() { "it" } else { &self.path };
        format!("{}: {subject} {predicate}", self.file)
    }

    fn malformed(&self, predicate: &str) -> Fault {
        Fault::Malformed(self.says(predicate))
    }

    fn field(&self, name: &str) -> Result<Self, Fault> {
        let value = self.value.get(name).filter(|value| !value.is_null());
        let value = value.ok_or_else(|| self.malformed(&format!("has no field {name}")))?;
        Ok(Self { file: self.file, path: name.into(), value })
    }

    fn items(&self) -> Result<Vec<Self>, Fault> {
        let values = self.value.as_array().ok_or_else(|| self.malformed("is not a list"))?;
        let item = |(index, value)| match self.path.as_str() {
            "" => Self { file: self.file, path: format!("input {index}"), value },
            path => Self { file: self.file, path: format!("{path}[{index}]"), value },
        };
        Ok(values.iter().enumerate().map(item).collect())
    }

    /// A name's letters and digits, in lower case.
    fn word(&self) -> String {
        let text = self.value.as_str().unwrap_or_default().to_ascii_lowercase();
        text.chars().filter(char::is_ascii_alphanumeric).collect()
    }

    fn curve(&self) -> Result<CurveKind, Fault> {
        match self.word().as_str() {
            "bn128" | "bn254" | "altbn128" => Ok(CurveKind::Bn254),
            "bls12381" => Ok(CurveKind::Bls12_381),
            _ => Err(self.malformed("is neither bn128 nor bls12381")),
        }
    }

    /// Decimal or hexadecimal digits, as snarkjs reads them. Nothing is reduced, since an input that
    /// verified under two spellings would let a nullifier be spent twice.
    fn number<F: PrimeField>(&self) -> Result<F, Fault> {
        let text = match self.value {
            Value::String(text) => text.trim(),
            Value::Number(number) => {
                let exact = number.as_u64().filter(|&number| number <= MAX_BARE);
                let cause = "is not a whole number from 0 to 2^53; write it as digits in quotes";
                return exact.map(F::from).ok_or_else(|| self.malformed(cause));
            }
            _ => return Err(self.malformed("is not a number")),
        };
        let (digits, radix) = match text.get(..2) {
            Some("0x" | "0X") => (&text[2..], 16),
            _ => (text, 10),
        };
        if digits.is_empty() || !digits.chars().all(|digit| digit.is_digit(radix)) {
            return Err(self.malformed("is not just decimal digits, or 0x and hexadecimal ones"));
        }
        let digits = digits.trim_start_matches('0');
        let number = match digits.len() {
            0 => Some(BigUint::ZERO),
            1..=MAX_DIGITS => BigUint::parse_bytes(digits.as_bytes(), radix),
            _ => None,
        };
        let element = number.and_then(|number| F::from_bigint(number.try_into().ok()?));
        element.ok_or_else(|| Fault::Outside(self.says("is not below the modulus")))
    }

    /// A number, or a pair of them in an extension field.
    fn coordinate<F: Field>(&self) -> Result<F, Fault> {
        let numbers = match F::extension_degree() {
            1 => vec![self.number()?],
            _ => self.items()?.iter().map(Self::number).collect::<Result<_, _>>()?,
        };
        F::from_base_prime_field_elems(numbers).ok_or_else(|| self.malformed("is not two numbers"))
    }

    /// x and y, and perhaps z, which is 0 at infinity and otherwise 1.
    fn point<C: SWCurveConfig>(&self) -> Result<Affine<C>, Fault> {
        let coordinates: Vec<C::BaseField> =
            self.items()?.iter().map(Self::coordinate).collect::<Result<_, _>>()?;
        let point = match coordinates[..] {
            [_, _, z] if z == C::BaseField::ZERO => return Ok(Affine::identity()),
            [x, y, z] if z == C::BaseField::ONE => Affine::new_unchecked(x, y),
            [x, y] => Affine::new_unchecked(x, y),
            _ => return Err(self.malformed("is not a point: x, y and 1")),
        };
        // arkworks takes (0, 0) for infinity.
        if point == Affine::identity() || !point.is_on_curve() {
            return Err(Fault::Outside(self.says("is not on the curve")));
        }
        if !point.is_in_correct_subgroup_assuming_on_curve() {
            return Err(Fault::Outside(self.says("is not in the group of prime order")));
        }
        Ok(point)
    }
}

//! What must hold for any bytes, whether the fuzzer or a seeded mutation made them.

use ark_bls12_381::Bls12_381;
use ark_bn254::Bn254;
use provium_arkworks::__private::{JsonFile, verify_json};
use provium_arkworks::circom::{KeyFile, WitnessFile};
use provium_arkworks::{CurveKind, ErrorKind};

/// Reads `bytes` as each kind of file, and says whether it is one. Every error must name the file.
pub fn read(bytes: &[u8]) -> bool {
    let key = KeyFile::from_bytes("file", bytes.to_vec()).and_then(|key| match key.curve() {
        CurveKind::Bn254 => key.read::<Bn254>().map(drop),
        _ => key.read::<Bls12_381>().map(drop),
    });
    let witness = WitnessFile::from_bytes("file", bytes.to_vec());
    let witness = witness.and_then(|witness| match witness.curve() {
        CurveKind::Bn254 => witness.read::<Bn254>().map(drop),
        _ => witness.read::<Bls12_381>().map(drop),
    });
    let infinity = r#"{"pi_a": [0, 1, 0], "pi_b": [[0, 0], [1, 0], [0, 0]], "pi_c": [0, 1, 0]}"#;
    let texts = [&String::from_utf8_lossy(bytes), "[33]", infinity];
    let [json, public, proof] = texts.map(|text| JsonFile { name: "file", text });
    let outcomes = [key, witness, verify_json(json, public, proof).map(drop)];
    for error in outcomes.iter().filter_map(|outcome| outcome.as_ref().err()) {
        assert!(error.kind() == ErrorKind::InvalidInput, "{error:?}");
        assert!(error.to_string().starts_with("file: "), "{error:?}");
    }
    outcomes.iter().any(Result::is_ok)
}

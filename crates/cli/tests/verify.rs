//! `provium groth16 verify`.

mod support;

use std::fs;

use num_bigint::BigUint;
use serde_json::{Value, json};
use support::{CURVES, fixture, folder, groth16, outcome};
use tempfile::TempDir;

/// The moduli of BN254's scalars and coordinates.
const R: &str = "21888242871839275222246405745257275088548364400416034343698204186575808495617";
const Q: &str = "21888242871839275222246405745257275088696311157297823662689037894645226208583";

/// A folder with the files `key`, `public` and `proof`.
fn proved(curve: &str) -> TempDir {
    let folder = folder();
    fs::copy(fixture(&format!("{curve}.json")), folder.path().join("key")).unwrap();
    let mut command = groth16(&folder, &format!("{curve}.zkey {curve}.wtns proof public"));
    assert!(command.status().unwrap().success());
    folder
}

/// `None` if the proof is valid while the file `name` has `bytes`, and otherwise the message.
fn refusal(folder: &TempDir, name: &str, bytes: impl AsRef<[u8]>) -> Option<String> {
    fs::write(folder.path().join("other"), bytes).unwrap();
    let arguments = "verify key public proof".replace(name, "other");
    match outcome(&mut groth16(folder, &arguments)) {
        (Some(0), output, errors) if output == "OK!\n" && errors.is_empty() => None,
        (Some(1), output, errors) if output.is_empty() => Some(errors),
        other => panic!("{other:?}"),
    }
}

fn text(folder: &TempDir, name: &str) -> String {
    fs::read_to_string(folder.path().join(name)).unwrap()
}

/// The file `name` with another value at `pointer`.
fn with(folder: &TempDir, name: &str, pointer: &str, new: impl Fn(&Value) -> Value) -> String {
    let mut all: Value = serde_json::from_str(&text(folder, name)).unwrap();
    let value = all.pointer_mut(pointer).unwrap();
    *value = new(value);
    all.to_string()
}

#[test]
fn json_as_people_save_it_is_valid() {
    for curve in CURVES {
        let folder = proved(curve);
        for name in ["key", "public", "proof"] {
            let marked = format!("\u{feff}{}", text(&folder, name).replace('\n', "\r\n"));
            let utf16 = |order: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(order).collect();
            let forms: [Vec<u8>; 3] =
                [marked.clone().into(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)];
            forms.iter().for_each(|bytes| assert_eq!(refusal(&folder, name, bytes), None));
        }
        for public in ["[33]", r#"["0x21"]"#, r#"["0033"]"#, r#"[" 33 "]"#] {
            assert_eq!(refusal(&folder, "public", public), None, "{public}");
        }
        // rapidsnark names no curve.
        assert_eq!(
            refusal(&folder, "proof", with(&folder, "proof", "/curve", |_| Value::Null)),
            None
        );
    }
}

#[test]
fn numbers_and_points_out_of_range_never_verify() {
    let folder = proved("bn254");
    let plus = |modulus: &'static str| {
        let number = |text: &str| text.parse::<BigUint>().unwrap();
        move |value: &Value| json!((number(value.as_str().unwrap()) + number(modulus)).to_string())
    };
    let to = |name, pointer, new: Value| with(&folder, name, pointer, |_| new.clone());
    // A point of the twist whose order is not r.
    let stray = json!([
        ["1", "0"],
        [
            "18278151005453108793778860132295291098363647455926340152056652516292830556603",
            "5912654199736721486680175016176231956195085055698687135131307249486702594212"
        ],
        ["1", "0"]
    ]);
    let two_to_256: BigUint = BigUint::from(1u8) << 256;
    let wrapped = json!([(two_to_256 + 33u8).to_string()]).to_string();
    for (name, text, cause) in [
        ("public", r#"["34"]"#.into(), "Invalid proof: it does not hold"),
        ("public", with(&folder, "public", "/0", plus(R)), "input 0 is not below the modulus"),
        ("public", wrapped, "input 0 is not below the modulus"),
        ("public", json!(["9".repeat(1 << 20)]).to_string(), "input 0 is not below the modulus"),
        ("proof", with(&folder, "proof", "/pi_a/0", plus(Q)), "pi_a[0] is not below the modulus"),
        ("proof", with(&folder, "proof", "/pi_b/1/1", plus(Q)), "pi_b[1][1] is not below"),
        ("proof", with(&folder, "proof", "/pi_c/2", plus(Q)), "pi_c[2] is not below"),
        ("proof", with(&folder, "proof", "/pi_c/1", plus("1")), "pi_c is not on the curve"),
        ("proof", to("proof", "/pi_a", json!(["0", "0", "1"])), "pi_a is not on the curve"),
        ("proof", to("proof", "/pi_a", json!(["0", "1", "0"])), "it does not hold"),
        ("proof", to("proof", "/pi_b", stray.clone()), "pi_b is not in the group"),
        ("key", to("key", "/vk_delta_2", stray), "vk_delta_2 is not in the group"),
        ("key", with(&folder, "key", "/IC/1/0", plus(Q)), "IC[1][0] is not below the modulus"),
    ] {
        let message = refusal(&folder, name, text).expect(cause);
        assert!(message.contains(cause), "{message}");
    }

    // (0, 2) has the order 3 on BLS12-381.
    let folder = proved("bls12-381");
    let proof = with(&folder, "proof", "/pi_c", |_| json!(["0", "2", "1"]));
    assert!(refusal(&folder, "proof", proof).unwrap().contains("pi_c is not in the group"));
}

#[test]
fn other_files_get_their_cause() {
    let folder = proved("bn254");
    let to = |name, pointer, new: Value| with(&folder, name, pointer, |_| new.clone());
    for (name, text, cause) in [
        ("public", String::new(), "other: the file is empty"),
        ("public", "[\"33\",]".into(), "other: it is not JSON: trailing comma at line 1"),
        ("public", "[]".into(), "other: it has 0 public inputs, and key is for 1"),
        ("public", r#"["33", "0"]"#.into(), "other: it has 2 public inputs"),
        ("public", "[3.3e76]".into(), "write it as digits in quotes"),
        ("public", r#"["-33"]"#.into(), "input 0 is not just decimal digits"),
        ("public", r#"["3_3"]"#.into(), "input 0 is not just decimal digits"),
        ("public", r#"[""]"#.into(), "input 0 is not just decimal digits"),
        ("public", text(&folder, "proof"), "this is a proof, not a list of public inputs"),
        ("proof", text(&folder, "key"), "this is a verifying key, not a proof"),
        ("proof", "{}".into(), "other: it has no field pi_a"),
        ("proof", to("proof", "/curve", json!("bls12381")), "curve is not BN254, which key is for"),
        ("proof", to("proof", "/pi_a/2", json!("2")), "pi_a is not a point"),
        ("key", to("key", "/protocol", json!("plonk")), "protocol is not groth16"),
        ("key", to("key", "/nPublic", json!(2)), "nPublic is not 1"),
        ("key", to("key", "/IC", json!([])), "IC is empty"),
        ("key", "zkey".into(), "this is a proving key"),
    ] {
        let message = refusal(&folder, name, text).expect(cause);
        assert!(message.contains(cause), "{message}");
    }
}

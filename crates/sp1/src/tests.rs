//! The parts against SP1's own results.

use provium::__private::global_trace::poseidon2::permute;
use provium::__private::global_trace::{Chip, Columns, GlobalTraceBackend, WIDTH, point_cells};
use provium::{Backend, Cpu, KoalaBear, Septic, SepticPoint, Slice};
use serde_json::Value;

use crate::Digest;
use crate::chip::CHIP;

fn cases(key: &str) -> Vec<Value> {
    let file = include_str!("../../../tests/vectors/global/primitives.json");
    let cases = serde_json::from_str::<Value>(file).unwrap()[key].as_array().unwrap().clone();
    assert!(!cases.is_empty());
    cases
}

fn elements<const N: usize>(list: &Value) -> [KoalaBear; N] {
    std::array::from_fn(|i| KoalaBear::from(list[i].as_u64().unwrap()))
}

fn septic(list: &Value) -> Septic {
    Septic(elements(list))
}

fn point(value: &Value) -> SepticPoint {
    match value {
        Value::Null => SepticPoint::INFINITY,
        _ => SepticPoint::new(septic(&value["x"]), septic(&value["y"])).unwrap(),
    }
}

fn digest(point: SepticPoint) -> Digest {
    Digest::from_words(point_cells(point).map(KoalaBear::value)).unwrap()
}

#[test]
fn the_permutation_is_sp1s() {
    for case in cases("poseidon2") {
        let output = permute(&CHIP.constants, elements(&case["input"]), |_, _| {});
        assert_eq!(output, elements(&case["output"]));
    }
}

#[test]
fn the_extension_field_is_sp1s() {
    for case in cases("extension") {
        let [a, b, product, inverse] =
            ["a", "b", "product", "a_inverse"].map(|key| septic(&case[key]));
        assert_eq!((a * b, a.reciprocal()), (product, Some(inverse)));
        let root = (!case["a_sqrt"].is_null()).then(|| septic(&case["a_sqrt"]));
        assert!(a.sqrt() == root || a.sqrt() == root.map(|root| -root));
    }
}

#[test]
fn the_curve_is_sp1s() {
    for case in cases("curve_add") {
        assert_eq!(point(&case["a"]) + point(&case["b"]), point(&case["sum"]));
    }
}

#[test]
fn digests_merge_as_sp1s_do() {
    for case in cases("digest_merge") {
        let [a, b, merged] = ["a", "b", "merged"].map(|key| digest(point(&case[key])));
        assert_eq!(a.merge(b).unwrap(), merged);
    }
}

#[test]
fn bad_digests_are_refused() {
    let message = |result: provium::Result<Digest>| result.unwrap_err().to_string();
    let mut words = Digest::empty().to_words();
    words[9] += KoalaBear::MODULUS;
    assert!(message(Digest::from_words(words)).contains("word 9"));
    assert!(message(Digest::from_words([0; 14])).contains("not on the curve"));
    let a = digest(CHIP.padding_sum);
    let b = digest(-CHIP.padding_point);
    assert!(message(a.merge(b)).contains("infinity"));
}

#[test]
fn operands_that_do_not_fit_are_refused() {
    let cpu = Cpu::new().unwrap();
    let bytes = Slice::from(&[0u32; 19]).into_bytes();
    let run = |chip: &Chip, events: std::ops::Range<usize>, cells: usize| {
        let mut trace = vec![KoalaBear::new(0); cells];
        cpu.global_trace(&cpu.stream(), chip, bytes.slice(events)?, (&mut trace).into())
    };
    run(&CHIP, 0..72, 2 * WIDTH).unwrap();
    let with_index = |index| Chip { columns: Columns { index, ..CHIP.columns }, ..*CHIP };
    for (result, cause) in [
        (run(&CHIP, 0..71, 2 * WIDTH), "whole"),
        (run(&CHIP, 1..73, 2 * WIDTH), "aligned"),
        (run(&CHIP, 0..72, WIDTH), "size"),
        (run(&CHIP, 0..72, 2 * WIDTH + 1), "size"),
        (run(&CHIP, 0..0, 0), "size"),
        (run(&with_index(0), 0..72, 2 * WIDTH), "overlap"),
        (run(&with_index(u32::MAX), 0..72, 2 * WIDTH), "outside"),
        (run(&Chip { offset_limit: 257, ..*CHIP }, 0..72, 2 * WIDTH), "offsets"),
    ] {
        assert!(result.unwrap_err().to_string().contains(cause), "{cause}");
    }
}

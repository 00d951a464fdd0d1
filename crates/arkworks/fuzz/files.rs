//! The fuzzer's way into the readers of `.zkey`, `.wtns` and JSON.
#![no_main]

#[path = "../tests/circom/any_bytes.rs"]
mod any_bytes;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    any_bytes::read(bytes);
});

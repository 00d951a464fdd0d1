//! `librapidsnark.so`: rapidsnark's C interface over Provium's Groth16 prover.
//!
//! `include/rapidsnark.h` describes the functions. Their callers promise that each pointer is null or
//! valid for its size, that each string ends with a zero byte, and that nothing changes an input or
//! destroys a prover during a call that uses it. The crate has no interface for Rust.

mod arguments;
mod resident;

use std::ffi::{c_char, c_int, c_ulong, c_ulonglong, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};

use provium_arkworks::__private::{
    AnyAssignment, AnyProver, Header, JsonFile, JsonProof, JsonStyle, Verdict, verify_json,
};
use provium_arkworks::CurveKind;
use provium_arkworks::circom::{KeyFile, WitnessFile};

use arguments::{Message, Output, key_at_path, key_in_buffer, non_null, text, witness_in_buffer};

const ERROR: c_int = 1;
const SHORT_BUFFER: c_int = 2;
const WITNESS_LENGTH: c_int = 3;

const INVALID_PROOF: c_int = 1;
const VERIFIER_ERROR: c_int = 2;

/// A proof has eight numbers, of up to 77 digits on BN254 and 115 on BLS12-381, and 120 other bytes.
const BN254_PROOF_SIZE: usize = 810;
const ANY_PROOF_SIZE: usize = 1100;

/// Why a call does not return 0.
struct Failure {
    /// `None` for the function's general code of an error.
    code: Option<c_int>,
    message: String,
}

impl Failure {
    fn with_code(code: c_int, message: impl Into<String>) -> Self {
        Self { code: Some(code), message: message.into() }
    }
}

impl From<provium::Error> for Failure {
    fn from(error: provium::Error) -> Self {
        Self { code: None, message: error.to_string() }
    }
}

/// Turns the outcome of `work`, or its panic, into a code and a message.
fn guarded(message: Message, error: c_int, work: impl FnOnce() -> Result<(), Failure>) -> c_int {
    let failure = match catch_unwind(AssertUnwindSafe(work)) {
        Ok(Ok(())) => return 0,
        Ok(Err(failure)) => failure,
        Err(panic) => {
            let formatted = panic.downcast_ref::<String>().map(String::as_str);
            let cause = formatted.or(panic.downcast_ref().copied()).unwrap_or("a panic");
            Failure::with_code(error, format!("an internal error: {cause}"))
        }
    };
    message.write(&failure.message);
    failure.code.unwrap_or(error)
}

/// # Safety
///
/// `size` must be null or valid.
unsafe fn write_public_size(key: &KeyFile, size: *mut c_ulonglong) -> Result<(), Failure> {
    // Callers take rapidsnark's figure for granted. An input has 77 digits, two quotes and a comma.
    let bytes = 82 * key.header().public_inputs() + 4;
    // SAFETY: the caller's promise.
    unsafe { non_null(size, "the size")?.write(bytes as c_ulonglong) };
    Ok(())
}

/// # Safety
///
/// `prover` must be null or valid.
unsafe fn create(
    prover: *mut *mut c_void,
    key: impl FnOnce() -> provium::Result<KeyFile>,
) -> Result<(), Failure> {
    let prover = non_null(prover, "the pointer to the prover")?;
    // SAFETY: the caller's promise.
    unsafe {
        prover.write(std::ptr::null_mut());
        prover.write(Box::into_raw(Box::new(resident::load(&key()?)?)).cast());
    }
    Ok(())
}

/// Checks `witness` against a key's `header`, has `prove` prove it, and writes both outputs or none.
fn prove_into(
    header: Header,
    witness: &WitnessFile,
    [proof, public]: [Output; 2],
    prove: impl FnOnce(&AnyAssignment) -> provium::Result<JsonProof>,
) -> Result<(), Failure> {
    header.check_witness("the key", witness).map_err(|error| {
        let code = if header.has_other_length(witness) { WITNESS_LENGTH } else { ERROR };
        Failure::with_code(code, error.to_string())
    })?;
    let texts = prove(&AnyAssignment::read(witness)?)?;
    if proof.holds(&texts.proof) && public.holds(&texts.public) {
        proof.write(&texts.proof);
        public.write(&texts.public);
        return Ok(());
    }
    // The next proof has other numbers, which may be longer.
    let proof_size =
        if header.curve() == CurveKind::Bn254 { BN254_PROOF_SIZE } else { ANY_PROOF_SIZE };
    let public_size = texts.public.len() + 1;
    let message = format!(
        "a buffer is too short: the proof needs {proof_size} bytes and has {}, and the public \
         inputs need {public_size} and have {}",
        proof.capacity(),
        public.capacity()
    );
    proof.set_size(proof_size);
    public.set_size(public_size);
    Err(Failure::with_code(SHORT_BUFFER, message))
}

fn prove_once(key: &KeyFile, witness: &WitnessFile, outputs: [Output; 2]) -> Result<(), Failure> {
    prove_into(key.header(), witness, outputs, |assignment| {
        resident::with_recent(key, |prover| prover.prove(assignment, JsonStyle::Compact))
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn groth16_proof_size(size: *mut c_ulonglong) {
    // SAFETY: the caller's promise.
    if let Some(size) = unsafe { size.as_mut() } {
        *size = ANY_PROOF_SIZE as c_ulonglong;
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn groth16_public_size_for_zkey_buf(
    key: *const c_void,
    key_size: c_ulonglong,
    public_size: *mut c_ulonglong,
    message: *mut c_char,
    message_size: c_ulonglong,
) -> c_int {
    // SAFETY: the caller's promise. The key is dropped before this returns.
    unsafe {
        guarded(Message::new(message, message_size), ERROR, || {
            write_public_size(&key_in_buffer(key, key_size)?, public_size)
        })
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn groth16_public_size_for_zkey_file(
    path: *const c_char,
    public_size: *mut c_ulonglong,
    message: *mut c_char,
    message_size: c_ulonglong,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe {
        guarded(Message::new(message, message_size), ERROR, || {
            write_public_size(&key_at_path(path)?, public_size)
        })
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn groth16_prover_create(
    prover: *mut *mut c_void,
    key: *const c_void,
    key_size: c_ulonglong,
    message: *mut c_char,
    message_size: c_ulonglong,
) -> c_int {
    // SAFETY: the caller's promise. The key is dropped before this returns.
    unsafe {
        guarded(Message::new(message, message_size), ERROR, || {
            create(prover, || key_in_buffer(key, key_size))
        })
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn groth16_prover_create_zkey_file(
    prover: *mut *mut c_void,
    path: *const c_char,
    message: *mut c_char,
    message_size: c_ulonglong,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe {
        guarded(Message::new(message, message_size), ERROR, || create(prover, || key_at_path(path)))
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn groth16_prover_prove(
    prover: *mut c_void,
    witness: *const c_void,
    witness_size: c_ulonglong,
    proof: *mut c_char,
    proof_size: *mut c_ulonglong,
    public: *mut c_char,
    public_size: *mut c_ulonglong,
    message: *mut c_char,
    message_size: c_ulonglong,
) -> c_int {
    // SAFETY: the caller's promise, by which `create` made the prover. The witness is dropped before
    // this returns.
    unsafe {
        guarded(Message::new(message, message_size), ERROR, || {
            let prover = non_null(prover.cast::<AnyProver>(), "the prover")?.as_ref();
            let outputs = Output::pair(proof, proof_size, public, public_size)?;
            let witness = witness_in_buffer(witness, witness_size)?;
            prove_into(prover.header(), &witness, outputs, |assignment| {
                resident::making_room(|| prover.prove(assignment, JsonStyle::Compact))
            })
        })
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn groth16_prover_destroy(prover: *mut c_void) {
    if !prover.is_null() {
        // SAFETY: the caller's promise, by which `create` made the prover and nothing else uses it.
        let prover = unsafe { Box::from_raw(prover.cast::<AnyProver>()) };
        let _ = catch_unwind(AssertUnwindSafe(|| resident::unload(*prover)));
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn groth16_prover(
    key: *const c_void,
    key_size: c_ulonglong,
    witness: *const c_void,
    witness_size: c_ulonglong,
    proof: *mut c_char,
    proof_size: *mut c_ulonglong,
    public: *mut c_char,
    public_size: *mut c_ulonglong,
    message: *mut c_char,
    message_size: c_ulonglong,
) -> c_int {
    // SAFETY: the caller's promise. The key and the witness are dropped before this returns.
    unsafe {
        guarded(Message::new(message, message_size), ERROR, || {
            let outputs = Output::pair(proof, proof_size, public, public_size)?;
            let key = key_in_buffer(key, key_size)?;
            prove_once(&key, &witness_in_buffer(witness, witness_size)?, outputs)
        })
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn groth16_prover_zkey_file(
    path: *const c_char,
    witness: *const c_void,
    witness_size: c_ulonglong,
    proof: *mut c_char,
    proof_size: *mut c_ulonglong,
    public: *mut c_char,
    public_size: *mut c_ulonglong,
    message: *mut c_char,
    message_size: c_ulonglong,
) -> c_int {
    // SAFETY: the caller's promise. The witness is dropped before this returns.
    unsafe {
        guarded(Message::new(message, message_size), ERROR, || {
            let outputs = Output::pair(proof, proof_size, public, public_size)?;
            prove_once(&key_at_path(path)?, &witness_in_buffer(witness, witness_size)?, outputs)
        })
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn groth16_verify(
    proof: *const c_char,
    public: *const c_char,
    key: *const c_char,
    message: *mut c_char,
    message_size: c_ulong,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe {
        #[allow(clippy::useless_conversion, reason = "a long has 32 bits on some systems")]
        let message = Message::new(message, message_size.into());
        guarded(message, VERIFIER_ERROR, || {
            let file = |pointer, name| text(pointer, name).map(|text| JsonFile { name, text });
            let key = file(key, "the verifying key")?;
            match verify_json(key, file(public, "the public inputs")?, file(proof, "the proof")?)? {
                Verdict::Valid => Ok(()),
                Verdict::Invalid(cause) => {
                    Err(Failure::with_code(INVALID_PROOF, format!("invalid proof: {cause}")))
                }
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_a_code_and_a_message() {
        let mut buffer = [1u8; 24];
        // SAFETY: the buffer has that size, and outlives the message.
        let message = unsafe { Message::new(buffer.as_mut_ptr().cast(), 24) };
        assert_eq!(guarded(message, 7, || panic!("αβγ")), 7);
        assert_eq!(buffer, *"an internal error: αβ\0".as_bytes());
    }
}

//! `provium devices` on a machine whose GPUs, if it has any, are hidden.

use std::process::Command;

/// Whether it succeeded, its output and its errors.
fn devices(backend: &str) -> (bool, String, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_provium"));
    command.arg("devices").env("CUDA_VISIBLE_DEVICES", "").env("PROVIUM_BACKEND", backend);
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.success(), text(output.stdout), text(output.stderr))
}

#[test]
fn it_says_why_there_is_no_gpu() {
    let (succeeded, output, errors) = devices("");
    assert!(succeeded, "{errors}");
    assert!(
        output.lines().any(|line| line.starts_with("No cards: ") && line.contains("CUDA")),
        "{output}"
    );
    assert!(output.ends_with("Default backend: cpu\n"), "{output}");
}

#[test]
fn a_default_backend_that_cannot_be_opened_is_a_failure() {
    for (backend, cause) in [("cuda", "CUDA"), ("gpu", "PROVIUM_BACKEND")] {
        let (succeeded, output, errors) = devices(backend);
        assert!(!succeeded && output.starts_with("CPU: ") && errors.contains(cause), "{errors}");
    }
}

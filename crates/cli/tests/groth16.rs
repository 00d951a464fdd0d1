//! `provium groth16`: its arguments, messages and outputs. `provium-arkworks` tries every bad file.
#![cfg(unix)]

mod support;

use std::collections::BTreeMap;
use std::fs::{self, File, Permissions};
use std::io::{Read, Write};
use std::os::fd::FromRawFd;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;
use std::process::Stdio;
use std::ptr::null_mut;

use serde_json::{Value, json};
use support::{CURVES, folder, groth16, outcome};
use tempfile::TempDir;

const INPUTS: &str = "bn254.zkey bn254.wtns";

/// The output and the errors of a run that succeeds.
fn succeed(folder: &TempDir, arguments: &str) -> (String, String) {
    let (code, output, errors) = outcome(&mut groth16(folder, arguments));
    assert_eq!(code, Some(0), "{arguments}: {errors}");
    (output, errors)
}

/// Checks the message of a run that fails, and that the folder is as it was.
fn fail(folder: &TempDir, arguments: &str, message: &str) {
    let contents = || -> BTreeMap<PathBuf, _> {
        let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
        paths.map(|path| (path.clone(), fs::read(path).ok())).collect()
    };
    let before = contents();
    let (code, output, errors) = outcome(&mut groth16(folder, arguments));
    assert!(
        code == Some(1) && output.is_empty() && errors.contains(message),
        "{arguments}: {errors}"
    );
    assert!(contents() == before, "{arguments} changed the folder");
}

fn with_earlier_outputs() -> TempDir {
    let folder = folder();
    for name in ["proof", "public"] {
        fs::write(folder.path().join(name), "earlier").unwrap();
    }
    folder
}

fn read_json(folder: &TempDir, name: &str) -> Value {
    serde_json::from_slice(&fs::read(folder.path().join(name)).unwrap()).unwrap()
}

fn json_values(text: &str) -> Vec<Value> {
    serde_json::Deserializer::from_str(text).into_iter().map(Result::unwrap).collect()
}

#[test]
fn it_quietly_writes_a_fresh_proof_and_33() {
    let folder = folder();
    for (curve, name) in CURVES.into_iter().zip(["bn128", "bls12381"]) {
        let [first, second] = [(); 2].map(|()| {
            let printed = succeed(&folder, &format!("{curve}.zkey {curve}.wtns proof public"));
            assert_eq!(printed, Default::default());
            read_json(&folder, "proof")
        });
        assert_eq!((&first["protocol"], &first["curve"]), (&json!("groth16"), &json!(name)));
        assert!(["pi_a", "pi_b", "pi_c"].iter().all(|point| first[point] != second[point]));
        assert_eq!(read_json(&folder, "public"), json!(["33"]));
    }
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 6);
}

#[test]
fn bad_inputs_are_named_and_leave_earlier_outputs() {
    let folder = with_earlier_outputs();
    let [key, mut witness] =
        ["bn254.zkey", "bn254.wtns"].map(|name| fs::read(folder.path().join(name)).unwrap());
    fs::write(folder.path().join("short.zkey"), &key[..key.len() / 2]).unwrap();
    // The public value, after the headers and the constant 1.
    witness[76 + 32] = 34;
    fs::write(folder.path().join("34.wtns"), witness).unwrap();
    for (inputs, message) in [
        ("bn254.wtns bn254.zkey", "bn254.wtns: this is a witness (.wtns), not a proving key"),
        ("short.zkey bn254.wtns", "short.zkey: the file is cut short"),
        ("bn254.zkey missing", "missing: it cannot be read"),
        (
            "bn254.zkey bls12-381.wtns",
            "bls12-381.wtns: it is a witness for BLS12-381, and bn254.zkey",
        ),
        ("bn254.zkey 34.wtns", "34.wtns cannot be proved with bn254.zkey"),
        ("bn254.zkey 34.wtns", "the witness does not satisfy the circuit"),
    ] {
        fail(&folder, &format!("{inputs} proof public"), message);
    }
}

#[test]
fn a_backend_that_cannot_be_opened_is_reported_ahead_of_the_keys_contents() {
    let folder = folder();
    let arguments = "damaged.zkey bn254.wtns proof public";
    let mut key = fs::read(folder.path().join("bn254.zkey")).unwrap();
    // A byte of α, after the first section and the header's fields and counts.
    key[124] ^= 1;
    fs::write(folder.path().join("damaged.zkey"), key).unwrap();
    fail(&folder, arguments, "is not on the curve");
    let (code, _, errors) = outcome(groth16(&folder, arguments).env("PROVIUM_BACKEND", "gpu"));
    assert!(code == Some(1) && errors.contains("PROVIUM_BACKEND"), "{errors}");
}

#[test]
fn bad_outputs_are_named_and_nothing_is_lost() {
    let folder = with_earlier_outputs();
    let at = |name| folder.path().join(name);
    fs::create_dir(at("folder")).unwrap();
    fs::hard_link(at("bn254.zkey"), at("hard")).unwrap();
    for (link, target) in [("soft", "bn254.wtns"), ("to-new", "new"), ("loop", "loop")] {
        symlink(target, at(link)).unwrap();
    }
    for (output, cause) in [
        ("bn254.zkey", "it is also an input"),
        ("hard", "it is also an input"),
        ("soft", "it is also an input"),
        ("bls12-381.wtns", "it holds a .wtns file"),
        ("folder", "it is a folder"),
        ("absent/", "it names a folder"),
        ("absent/file", "its folder cannot be found"),
        ("proof/file", "Not a directory"),
        ("loop", "Too many levels"),
        (&"long".repeat(99), "File name too long"),
    ] {
        let message = format!("{output}: it cannot be written: {cause}");
        fail(&folder, &format!("{INPUTS} {output} public"), &message);
        fail(&folder, &format!("{INPUTS} proof {output}"), &message);
    }
    for outputs in ["proof proof", "new folder/../new", "to-new new"] {
        fail(&folder, &format!("{INPUTS} {outputs}"), "both outputs are this one file");
    }
    if cfg!(target_os = "linux") {
        fail(&folder, &format!("{INPUTS} proof /dev/full"), "/dev/full: it cannot be written");
    }
}

#[test]
fn a_read_only_output_is_refused_unless_the_user_may_write_anything() {
    let folder = with_earlier_outputs();
    let public = folder.path().join("public");
    fs::set_permissions(&public, Permissions::from_mode(0o440)).unwrap();
    if File::options().write(true).open(&public).is_ok() {
        succeed(&folder, &format!("{INPUTS} proof public"));
    } else {
        fail(
            &folder,
            &format!("{INPUTS} proof public"),
            "public: it cannot be written: Permission",
        );
    }
    assert_eq!(fs::metadata(public).unwrap().permissions().mode() & 0o777, 0o440);
}

#[test]
fn links_are_followed_and_kept() {
    let folder = with_earlier_outputs();
    let at = |name| folder.path().join(name);
    fs::create_dir(at("links")).unwrap();
    symlink("../proof", at("links/proof")).unwrap();
    symlink("../new", at("links/public")).unwrap();
    succeed(&folder, &format!("{INPUTS} links/proof links/public"));
    assert!(at("links/proof").is_symlink() && at("links/public").is_symlink());
    assert_eq!(read_json(&folder, "proof")["protocol"], "groth16");
    assert_eq!(read_json(&folder, "new"), json!(["33"]));
    let permissions = |name| fs::metadata(at(name)).unwrap().permissions();
    assert_eq!(permissions("new"), permissions("public"));
}

#[test]
fn pipes_and_standard_output_serve_as_files() {
    let folder = folder();
    let (output, _) = succeed(&folder, &format!("{INPUTS} /dev/null -"));
    assert_eq!(json_values(&output), [json!(["33"])]);

    // Both outputs are appended to a log, and the witness comes through a pipe.
    let log = folder.path().join("log");
    fs::write(&log, "7\n").unwrap();
    let mut command = groth16(&folder, "bn254.zkey /dev/stdin /dev/stdout /dev/stdout");
    command.stdin(Stdio::piped()).stdout(File::options().append(true).open(&log).unwrap());
    let mut child = command.spawn().unwrap();
    let witness = folder.path().join("bn254.wtns");
    child.stdin.take().unwrap().write_all(&fs::read(witness).unwrap()).unwrap();
    assert!(child.wait().unwrap().success());
    let mut names = vec!["/dev/stderr", "/dev/fd/2"];
    names.extend(cfg!(target_os = "linux").then_some("/proc/self/fd/2"));
    for name in &names {
        let mut command = groth16(&folder, &format!("{INPUTS} /dev/null {name}"));
        command.stderr(File::options().append(true).open(&log).unwrap());
        assert!(command.status().unwrap().success());
    }
    let values = json_values(&fs::read_to_string(log).unwrap());
    assert!(values[0] == 7 && values[1]["curve"] == "bn128");
    assert_eq!(values[2..], vec![json!(["33"]); 1 + names.len()]);
}

#[test]
fn verbose_names_the_backend_and_the_stages() {
    let (_, errors) = succeed(&folder(), &format!("{INPUTS} proof public --verbose"));
    let stages = ["Read the files and opened ", "Uploaded the key in ", "Proved and verified in "];
    assert!(stages.iter().all(|stage| errors.contains(stage)), "{errors}");
}

#[test]
fn a_terminal_gets_a_progress_bar() {
    let folder = folder();
    let [mut screen, mut terminal] = [0; 2];
    // SAFETY: the pointers are to local integers or null, and the new descriptors have no owner.
    let (mut screen, terminal) = unsafe {
        let code =
            libc::openpty(&raw mut screen, &raw mut terminal, null_mut(), null_mut(), null_mut());
        assert_eq!(code, 0);
        (File::from_raw_fd(screen), File::from_raw_fd(terminal))
    };
    let mut command = groth16(&folder, &format!("{INPUTS} proof public"));
    let mut child =
        command.env("TERM", "xterm").env_remove("NO_COLOR").stderr(terminal).spawn().unwrap();
    drop(command);
    let mut shown = Vec::new();
    // The read fails once the terminal is closed.
    let _ = screen.read_to_end(&mut shown);
    let shown = String::from_utf8_lossy(&shown);
    assert!(child.wait().unwrap().success() && shown.contains("Loading the key"), "{shown:?}");
}

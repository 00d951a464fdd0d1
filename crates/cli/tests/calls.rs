//! `provium` as other provers' callers run it: their command lines, pipes, folders and containers.

mod support;

use std::fs::{self, File, Permissions};
use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

use libtest_mimic::{Arguments, Completion, Trial};
use support::sections::{patched, widened};
use support::{command, fixture, folder, groth16, outcome, provium};
use tempfile::TempDir;

const PROGRAM: &str = env!("CARGO_BIN_EXE_provium");
const FILES: &str = "bn254.zkey bn254.wtns proof.json public.json";

fn main() {
    let tests: [(_, fn()); 8] = [
        ("the_calls_of_rapidsnark_and_snarkjs_prove", exact_calls),
        ("standard_input_may_be_a_file_or_a_socket", standard_input),
        ("the_key_loads_before_a_late_witness", late_witness),
        ("a_cpu_that_nobody_asked_for_is_reported", unasked_cpu),
        ("too_little_memory_is_found_from_the_header", too_little_memory),
        ("a_writable_output_in_an_unwritable_folder_is_written", unwritable_folder),
        ("a_closed_pipe_does_not_end_the_proof", closed_pipe),
        ("near_misses_are_named", near_misses),
    ];
    let trial = |(name, test): (&str, fn())| {
        Trial::test(name, move || {
            test();
            Ok(())
        })
    };
    let mut trials = Vec::from(tests.map(trial));
    trials.push(Trial::ignorable_test("a_mount_point_is_written", || Ok(mount_point())));
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

/// Checks the outputs, and removes them.
fn assert_proved(folder: &TempDir) {
    let verdict = outcome(groth16(folder, "verify").arg(fixture("bn254.json")));
    assert_eq!(verdict.0, Some(0), "{verdict:?}");
    for name in ["proof.json", "public.json"] {
        fs::remove_file(folder.path().join(name)).unwrap();
    }
}

fn assert_proves(folder: &TempDir, command: &mut Command) -> String {
    let (code, _, errors) = outcome(command);
    assert_eq!(code, Some(0), "{command:?}: {errors}");
    assert_proved(folder);
    errors
}

fn exact_calls() {
    let folder = folder();
    let at = |name| folder.path().join(name);
    symlink(PROGRAM, at("prover")).unwrap();
    assert_proves(&folder, &mut command(&at("prover"), &folder, FILES));
    for start in ["groth16", "groth16 prove", "g16p", "-v", "groth16 -v", "groth16 prove -v --"] {
        assert_proves(&folder, &mut provium(&folder, &format!("{start} {FILES}")));
    }
    // snarkjs has a default for each file.
    fs::copy(at("bn254.zkey"), at("circuit_final.zkey")).unwrap();
    fs::copy(at("bn254.wtns"), at("witness.wtns")).unwrap();
    assert_proves(&folder, &mut groth16(&folder, "prove"));
    fs::copy(at("bn254.zkey"), at("verify")).unwrap();
    assert_proves(&folder, &mut groth16(&folder, "verify bn254.wtns proof.json public.json"));
    for arguments in ["bn254.zkey bn254.wtns proof.json", "groth16 bn254.zkey", "devcies"] {
        let (code, _, errors) = outcome(&mut provium(&folder, arguments));
        assert!(code == Some(2) && errors.contains("<witness.wtns>"), "{errors}");
    }
}

/// Node gives its children sockets.
fn standard_input() {
    let folder = folder();
    for name in ["-", "/dev/stdin"] {
        let mut command = provium(&folder, &FILES.replace("bn254.wtns", name));
        assert_proves(&folder, command.stdin(File::open(fixture("bn254.wtns")).unwrap()));
        let (mut ours, theirs) = UnixStream::pair().unwrap();
        ours.write_all(&fs::read(fixture("bn254.wtns")).unwrap()).unwrap();
        drop(ours);
        assert_proves(&folder, command.stdin(OwnedFd::from(theirs)));
        let (code, _, errors) =
            outcome(command.stdin(File::open(fixture("chain62.wtns")).unwrap()));
        assert!(code == Some(1) && errors.contains("a witness for another circuit"), "{errors}");
    }
}

/// Nothing opens the FIFO for writing until the key is on the device.
fn late_witness() {
    let folder = folder();
    let fifo = folder.path().join("fifo");
    assert!(Command::new("mkfifo").arg(&fifo).status().unwrap().success());
    let mut command = provium(&folder, "-v bn254.zkey fifo proof.json public.json");
    let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stderr.take().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().starts_with("Uploaded the key")));
    fs::write(fifo, fs::read(fixture("bn254.wtns")).unwrap()).unwrap();
    assert!(child.wait().unwrap().success());
    assert_proved(&folder);

    let key = patched(&fs::read(fixture("bn254.zkey")).unwrap(), 9, 0, 7);
    fs::write(folder.path().join("bn254.zkey"), key).unwrap();
    let (code, _, errors) = outcome(&mut command);
    assert!(code == Some(1) && errors.contains("point 0 of section 9"), "{errors}");
}

fn unasked_cpu() {
    let folder = folder();
    let mut command = provium(&folder, FILES);
    command.env("CUDA_VISIBLE_DEVICES", "");
    let errors = assert_proves(&folder, command.env("PROVIUM_BACKEND", "auto"));
    assert_eq!(errors.lines().count(), usize::from(cfg!(feature = "cuda")), "{errors}");
    assert!(errors.lines().all(|line| line.contains("on the CPU") && line.contains("CUDA is")));
    assert_eq!(assert_proves(&folder, command.env("PROVIUM_BACKEND", " CPU")), "");
}

/// The key's first term is damaged at first, which reading it would find.
fn too_little_memory() {
    let folder = folder();
    let [key, witness] = ["bn254.zkey", "bn254.wtns"].map(|name| fs::read(fixture(name)).unwrap());
    let [key, witness] = widened(&key, &witness, 1 << 15);
    fs::write(folder.path().join("bn254.zkey"), patched(&key, 4, 4, 2)).unwrap();
    fs::write(folder.path().join("bn254.wtns"), witness).unwrap();
    let mut command = provium(&folder, FILES);
    let (code, _, errors) = outcome(command.env("PROVIUM_MAX_MEMORY", "8MiB"));
    let needed =
        errors.strip_prefix("error: out of memory: loading bn254.zkey and proving with it: ");
    let needed = needed.and_then(|rest| rest.strip_suffix(" needed, 8 MiB free\n")).expect(&errors);
    assert_eq!(code, Some(1));
    fs::write(folder.path().join("bn254.zkey"), key).unwrap();
    assert_proves(&folder, command.env("PROVIUM_MAX_MEMORY", needed));
}

fn write_earlier(path: &Path) {
    fs::write(path, "earlier ".repeat(500)).unwrap();
    fs::set_permissions(path, Permissions::from_mode(0o666)).unwrap();
}

/// The superuser may write to any folder, and so runs the command as nobody.
fn unwritable_folder() {
    let folder = folder();
    let program = folder.path().join("provium");
    assert!(Command::new("cp").arg(PROGRAM).arg(&program).status().unwrap().success());
    write_earlier(&folder.path().join("proof.json"));
    write_earlier(&folder.path().join("public.json"));
    fs::set_permissions(&folder, Permissions::from_mode(0o555)).unwrap();
    let [new, existing] = [FILES.replace("public", "new"), FILES.into()].map(|arguments| {
        let mut command = command(&program, &folder, &arguments);
        if fs::metadata(&folder).unwrap().uid() == 0 {
            command.uid(65534);
        }
        outcome(&mut command)
    });
    fs::set_permissions(&folder, Permissions::from_mode(0o755)).unwrap();
    assert!(new.0 == Some(1) && new.2.contains("its folder takes no new file"), "{new:?}");
    assert_eq!(existing.0, Some(0), "{existing:?}");
    assert_proved(&folder);
}

/// As a container mounts a single file. The mount is in a namespace that ends with the command.
fn mount_point() -> Completion {
    let folder = folder();
    write_earlier(&folder.path().join("proof.json"));
    write_earlier(&folder.path().join("mounted"));
    let with_mount = |then: &str| {
        let mut command = command("unshare".as_ref(), &folder, "--mount --map-root-user sh -c");
        command.arg(format!("mount --bind proof.json mounted && {then}")).arg(PROGRAM);
        command
    };
    if !with_mount("true").output().is_ok_and(|output| output.status.success()) {
        return Completion::ignored_with("this user cannot mount in a namespace of its own");
    }
    assert_proves(&folder, &mut with_mount("\"$0\" bn254.zkey bn254.wtns mounted public.json"));
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 5);
    Completion::Completed
}

fn closed_pipe() {
    let folder = folder();
    let (_, closed) = io::pipe().unwrap();
    let mut command = provium(&folder, &format!("{FILES} --verbose"));
    assert_proves(&folder, command.stdout(closed.try_clone().unwrap()).stderr(closed));
}

fn near_misses() {
    let folder = folder();
    let at = |name| folder.path().join(name);
    for name in ["chain62-headerless.wtns", "chain62.zkey.zst"] {
        fs::copy(fixture(name), at(name)).unwrap();
    }
    fs::copy(at("bn254.zkey"), at("zkey")).unwrap();
    for arguments in ["-cf a.tar bn254.zkey", "-cf b.tar zkey"] {
        assert!(command("tar".as_ref(), &folder, arguments).status().unwrap().success());
    }
    fs::write(at("key.arkzkey"), [7; 99]).unwrap();
    for (inputs, cause) in [
        ("bn254.zkey chain62-headerless.wtns", "a list of values without the header of a witness"),
        ("chain62.zkey.zst bn254.wtns", "a zstd archive, not a proving key (.zkey); unpack it"),
        ("a.tar bn254.wtns", "a tar archive"),
        ("b.tar bn254.wtns", "a tar archive"),
        ("key.arkzkey bn254.wtns", "a key in arkworks' format (.arkzkey)"),
    ] {
        let (code, _, errors) = outcome(&mut provium(&folder, &format!("{inputs} proof public")));
        assert!(code == Some(1) && errors.contains(&format!("this is {cause}")), "{errors}");
    }
}

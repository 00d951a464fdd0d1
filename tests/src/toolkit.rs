//! A dependant of Provium builds against a CUDA toolkit that a distribution spread over `/usr`.

#[allow(dead_code)]
#[path = "../../kernels/build/nvcc.rs"]
mod nvcc;

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use anyhow::{Error, Result, ensure};

use crate::harness::{Rig, Target, Trial, skip};

const MAIN: &str = r#"fn main() {
    println!("opened {}", provium::Backend::name(&provium::Device::new().unwrap()));
}
"#;

pub fn trials() -> Vec<Trial> {
    vec![Trial::new("toolkit/debian-layout", &[Target::Host], debian_layout)]
}

/// Debian has a wrapper of nvcc in `/usr/bin`, the libraries among the system's, and a nearly empty
/// `/usr/lib/cuda`. Naming that folder in `CUDA_LIBRARY_PATH` must be all that a user does.
fn debian_layout(rig: &Rig) -> Result<()> {
    let workspace = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let Some(cargo) = env::var_os("CARGO").filter(|_| workspace.join("Cargo.lock").is_file())
    else {
        return skip("it needs Cargo and the sources");
    };
    let workspace = workspace.canonicalize()?;
    let nvcc = nvcc::Nvcc::find().map_err(Error::msg)?;

    // The folder is kept, so that only the first run compiles the dependencies.
    let root = workspace.join("target/dependant");
    for folder in ["src", "usr/bin", "usr/lib/cuda/lib64"] {
        fs::create_dir_all(root.join(folder))?;
    }
    let wrapper = root.join("usr/bin/nvcc");
    fs::write(&wrapper, format!("#!/bin/sh\nexec '{}' \"$@\"\n", nvcc.path.display()))?;
    fs::set_permissions(&wrapper, fs::Permissions::from_mode(0o755))?;
    let manifest = format!(
        "[package]\nname = 'dependant'\nedition = '2024'\n[workspace]\n[profile.dev]\ndebug = false\n\
         [dependencies]\nprovium = {{ path = {:?}, features = ['cuda'] }}\n",
        workspace.join("crates/provium")
    );
    fs::write(root.join("Cargo.toml"), manifest)?;
    fs::write(root.join("src/main.rs"), MAIN)?;
    fs::copy(workspace.join("Cargo.lock"), root.join("Cargo.lock"))?;

    // Cargo reads the workspace's settings only if it starts inside the workspace.
    let outside = tempfile::tempdir()?;
    let mut build = Command::new(cargo);
    build.current_dir(&outside).args(["run", "--quiet", "--offline", "--manifest-path"]);
    build.arg(root.join("Cargo.toml")).arg("--target-dir").arg(root.join("target"));
    for name in nvcc::TOOLKIT_VARIABLES.into_iter().chain([nvcc::LAST_RESORT_VARIABLE, "NVCC"]) {
        build.env_remove(name);
    }
    let path = env::var_os("PATH").unwrap_or_default();
    let path = env::join_paths([root.join("usr/bin")].into_iter().chain(env::split_paths(&path)))?;
    build.env("PATH", path);
    build.env("CUDA_LIBRARY_PATH", root.join("usr/lib/cuda")).env("PROVIUM_BACKEND", "auto");
    let (succeeded, output) = rig.output(&mut build)?;
    ensure!(succeeded && output.starts_with("opened "), "the dependant failed:\n{output}");
    Ok(())
}

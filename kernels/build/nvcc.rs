//! Finds nvcc and compiles the kernels through a cache. The build script and xtask share this file.

use std::collections::BTreeSet;
use std::env;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;

use sha2::{Digest, Sha256};

/// The folder of the cache that this code writes. Entries are safe to delete.
const CACHE_VERSION: &str = "v1";

/// The oldest architecture that the kernels support.
const OLDEST_ARCH: u32 = 80;

/// Variables that may name a toolkit's folder, in the order in which they are tried. `cust` reads
/// the first one too.
pub const TOOLKIT_VARIABLES: [&str; 4] =
    ["CUDA_LIBRARY_PATH", "CUDA_PATH", "CUDA_HOME", "CUDA_ROOT"];

/// Variables through which nvcc takes further flags.
pub const FLAG_VARIABLES: [&str; 3] = ["NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN"];

/// Tried after `PATH` and the usual folders.
pub const LAST_RESORT_VARIABLE: &str = "CUDA_TOOLKIT_ROOT_DIR";

/// A CUDA compiler.
#[derive(Debug)]
pub struct Nvcc {
    /// The program.
    pub path: PathBuf,
    /// Its major and minor version.
    pub version: (u32, u32),
    banner: String,
}

/// One compiled `.cu` file.
#[derive(Debug)]
pub struct Fatbin {
    /// The source's path below the root.
    pub name: String,
    /// The fatbin. ptxas's report of registers and spills lies beside it, with the extension `log`.
    pub path: PathBuf,
}

impl Nvcc {
    /// The compiler that `NVCC` names, or the first one in the toolkit variables, on `PATH`, or in
    /// the usual folders.
    pub fn find() -> Result<Self, String> {
        if let Some(path) = env::var_os("NVCC").filter(|path| !path.is_empty()) {
            return Self::at(path.into()).map_err(|cause| format!("NVCC is set, but {cause}"));
        }
        let list =
            |name| env::split_paths(&env::var_os(name).unwrap_or_default()).collect::<Vec<_>>();
        let bin = |root: PathBuf| root.join("bin");
        let mut folders: Vec<_> = TOOLKIT_VARIABLES.into_iter().flat_map(list).map(bin).collect();
        folders.extend(list("PATH"));
        folders.extend(["/usr/local/cuda", "/opt/cuda"].map(PathBuf::from).map(bin));
        folders.extend(list(LAST_RESORT_VARIABLE).into_iter().map(bin));
        let mut paths = folders.iter().map(|folder| folder.join("nvcc"));
        let found = paths.find(|path| path.is_absolute() && path.is_file());
        Self::at(found.ok_or(
            "nvcc was not found. The feature `cuda` needs the CUDA toolkit, 12.0 or newer, to build. \
             Install it, and put nvcc on PATH or set CUDA_LIBRARY_PATH to the toolkit's folder",
        )?)
    }

    fn at(path: PathBuf) -> Result<Self, String> {
        let banner = run(Command::new(&path).arg("--version"))?;
        let version = || {
            let (major, rest) = banner.split_once("release ")?.1.split_once('.')?;
            Some((major.parse().ok()?, rest.split_once(',')?.0.parse().ok()?))
        };
        match version() {
            Some(version) if version.0 >= 12 => Ok(Self { path, version, banner }),
            Some((major, minor)) => {
                Err(format!("{} is CUDA {major}.{minor}; 12.0 or newer is needed", path.display()))
            }
            None => Err(format!("{} does not answer as nvcc does", path.display())),
        }
    }

    /// The architectures in `list`, such as `80,90` or `sm_86; 9.0`. If it is empty: 80, 89, 90, and
    /// the newer ones that this compiler knows.
    pub fn archs(&self, list: &str) -> Result<Vec<u32>, String> {
        let known = run(Command::new(&self.path).arg("--list-gpu-code"))?;
        let known: BTreeSet<_> = known.split_whitespace().filter_map(parse_arch).collect();
        let mut archs = BTreeSet::new();
        for name in list.split([',', ';', ' ', '\t', '\r', '\n']).filter(|name| !name.is_empty()) {
            let supported = |arch: &u32| *arch >= OLDEST_ARCH && known.contains(arch);
            archs.insert(parse_arch(name).filter(supported).ok_or_else(|| {
                let known: Vec<_> = known.range(OLDEST_ARCH..).collect();
                format!("{name:?} is not an architecture that can be built; choose from {known:?}")
            })?);
        }
        if archs.is_empty() {
            archs.extend([80, 89, 90, 100, 120].iter().filter(|arch| known.contains(arch)));
        }
        Ok(archs.into_iter().collect())
    }

    /// Compiles each `.cu` file below `root` to machine code for `archs`, and to PTX that the oldest
    /// of them can run, unless `cache` has the result or its name starts with one of `skipped`.
    pub fn compile_all(
        &self,
        root: &Path,
        skipped: &[&str],
        archs: &[u32],
        cache: &Path,
    ) -> Result<Vec<Fatbin>, String> {
        let cache = cache.join(CACHE_VERSION);
        fs::create_dir_all(&cache).map_err(|error| format!("{}: {error}", cache.display()))?;
        let is_wanted = |source: &PathBuf| {
            let name = source.file_name().unwrap_or_default().to_string_lossy();
            !skipped.iter().any(|start| name.starts_with(start))
        };
        let queue = Mutex::new(sources(root)?.into_iter().filter(is_wanted));
        let next = || queue.lock().ok()?.next();
        let work = || -> Result<Vec<_>, String> {
            std::iter::from_fn(next)
                .map(|source| self.compile(root, &source, archs, &cache))
                .collect()
        };
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let jobs = env::var("NUM_JOBS").ok().and_then(|jobs| jobs.parse().ok()).unwrap_or(cores);
        let mut fatbins = Vec::new();
        std::thread::scope(|scope| {
            let workers: Vec<_> = (0..jobs.clamp(1, 16)).map(|_| scope.spawn(work)).collect();
            workers.into_iter().try_for_each(|worker| {
                fatbins.extend(worker.join().map_err(|_| "a compiler thread panicked")??);
                Ok::<_, String>(())
            })
        })?;
        fatbins.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(fatbins)
    }

    fn compile(
        &self,
        root: &Path,
        source: &Path,
        archs: &[u32],
        cache: &Path,
    ) -> Result<Fatbin, String> {
        let mut flags = ["-fatbin", "-std=c++17", "-O3", "-Xptxas=-v"].map(String::from).to_vec();
        // Machine code is stored raw by default. Every driver that runs CUDA 13 code can unpack this.
        if self.version.0 >= 13 {
            flags.extend(["--compress-mode=size", "-Xfatbin=-compress-all"].map(String::from));
        }
        let gencode = |arch, code| format!("-gencode=arch=compute_{},code={code}", ptx_arch(arch));
        flags.extend(archs.iter().map(|&arch| gencode(arch, format!("sm_{arch}"))));
        flags.extend(
            archs.first().map(|&arch| gencode(arch, format!("compute_{}", ptx_arch(arch)))),
        );

        let mut key = Sha256::new_with_prefix(format!("{}{flags:?}", self.banner));
        for (name, value) in
            FLAG_VARIABLES.iter().flat_map(|name| Some(name).zip(env::var_os(name)))
        {
            key.update(format!("{name}={value:?}"));
        }
        hash_with_includes(root, source, &mut key, &mut BTreeSet::new())?;
        let key: String = key.finalize()[..12].iter().map(|byte| format!("{byte:02x}")).collect();
        let name = source.with_extension("").to_string_lossy().replace(['/', '\\'], "_");
        let path = cache.join(format!("{name}-{key}.fatbin"));
        let log = path.with_extension("log");
        if !(path.is_file() && log.is_file()) {
            // Renaming last keeps an interrupted or concurrent build from leaving half a file.
            let partial = path.with_extension(format!("{}.partial", std::process::id()));
            let mut include = OsString::from("-I");
            include.push(root);
            let mut command = Command::new(&self.path);
            let report = run(command
                .args(&flags)
                .arg(include)
                .arg(root.join(source))
                .arg("-o")
                .arg(&partial))?;
            fs::write(&log, report)
                .and_then(|()| fs::rename(&partial, &path))
                .map_err(|error| format!("{}: {error}", path.display()))?;
        }
        Ok(Fatbin { name: source.to_string_lossy().replace('\\', "/"), path })
    }
}

/// The virtual architecture that `arch` is compiled through. Most of a build goes into making the PTX
/// of each, and the sources tell only these two apart.
fn ptx_arch(arch: u32) -> u32 {
    if arch < 90 { OLDEST_ARCH } else { 90 }
}

fn parse_arch(name: &str) -> Option<u32> {
    let name = name.trim_matches(['"', '\'']).to_ascii_lowercase().replace(['.', '_'], "");
    name.trim_start_matches("sm")
        .trim_start_matches("compute")
        .trim_end_matches("+ptx")
        .parse()
        .ok()
}

/// The `.cu` files in the folders of `root`, relative to it.
fn sources(root: &Path) -> Result<Vec<PathBuf>, String> {
    let list = |folder: &Path| -> Result<Vec<PathBuf>, String> {
        let entries =
            fs::read_dir(folder).map_err(|error| format!("{}: {error}", folder.display()))?;
        Ok(entries.flatten().map(|entry| entry.path()).collect())
    };
    let mut files = Vec::new();
    for family in list(root)?.iter().filter(|path| path.is_dir()) {
        files.extend(list(family)?);
    }
    files.retain(|path| path.extension().is_some_and(|extension| extension == "cu"));
    Ok(files.iter().filter_map(|path| Some(path.strip_prefix(root).ok()?.into())).collect())
}

/// Hashes `file` and the headers that it includes in quotes, which are all named from `root`.
fn hash_with_includes(
    root: &Path,
    file: &Path,
    key: &mut Sha256,
    seen: &mut BTreeSet<PathBuf>,
) -> Result<(), String> {
    if !seen.insert(file.into()) {
        return Ok(());
    }
    let path = root.join(file);
    let text = fs::read_to_string(&path).map_err(|error| format!("{}: {error}", path.display()))?;
    key.update(text.len().to_le_bytes());
    key.update(&text);
    text.lines()
        .filter_map(|line| line.strip_prefix("#include \"")?.split('"').next())
        .try_for_each(|header| hash_with_includes(root, header.as_ref(), key, seen))
}

/// All that a successful command printed.
fn run(command: &mut Command) -> Result<String, String> {
    let program = command.get_program().to_string_lossy().into_owned();
    let output = command.output().map_err(|error| format!("{program} cannot be run: {error}"))?;
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    if output.status.success() { Ok(text) } else { Err(format!("{command:?} failed:\n{text}")) }
}

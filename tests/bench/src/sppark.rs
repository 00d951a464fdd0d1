//! sppark's transforms, through the libraries that `tests/peers` builds.

use std::ffi::{CStr, c_char, c_void};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use libloading::Library;
use provium::hal::Operation;
use provium::{MatrixLayout, NttField, Order};
use provium_testkit::ensure_same_words;

use crate::gpu::Pattern;
use crate::runner::Runner;
use crate::work::Work;

/// The streams that the columns are spread over. sppark has no batch call, so its speed depends on
/// this, and the best count is taken.
const STREAM_COUNTS: [u32; 4] = [1, 2, 4, 8];

/// `Request` in `tests/peers/shim.cu`.
#[repr(C)]
struct Request {
    operation: u32,
    log_rows: u32,
    columns: u32,
    natural_output: u32,
}

/// `NULL`, or the message of an error.
type Status = *const c_char;

/// The functions of `tests/peers/shim.cu`, which says what they do.
struct Shim {
    load: unsafe extern "C" fn(&Request, *const c_void, usize) -> Status,
    run: unsafe extern "C" fn(u32, &mut f32) -> Status,
    read_column: unsafe extern "C" fn(u32, *mut c_void) -> Status,
    unload: unsafe extern "C" fn(),
}

impl Shim {
    fn open(path: &std::path::Path) -> Result<Self> {
        // SAFETY: the library is the shim, whose initialisers only register its kernels and whose
        // functions have these signatures. It is never unloaded, so they stay valid.
        unsafe {
            let library: &Library = Box::leak(Box::new(Library::new(path)?));
            Ok(Self {
                load: *library.get("peer_load")?,
                run: *library.get("peer_run")?,
                read_column: *library.get("peer_read_column")?,
                unload: *library.get("peer_unload")?,
            })
        }
    }

    fn time(&self, streams: u32) -> Result<Duration> {
        let mut milliseconds = 0.0;
        // SAFETY: the shim refuses to run unless a request is loaded.
        check(unsafe { (self.run)(streams, &mut milliseconds) })?;
        Ok(Duration::from_secs_f64(f64::from(milliseconds) / 1e3))
    }
}

impl Drop for Shim {
    fn drop(&mut self) {
        // SAFETY: it frees what is loaded, if anything is.
        unsafe { (self.unload)() }
    }
}

fn check(status: Status) -> Result<()> {
    if !status.is_null() {
        // SAFETY: the shim's message is a C string that lives until its next call.
        bail!("{}", unsafe { CStr::from_ptr(status) }.to_string_lossy());
    }
    Ok(())
}

/// The median of sppark doing `work`, or `None` if it is not at hand or has no such transform.
pub fn measure<F: NttField>(runner: &mut Runner, work: Work) -> Result<Option<f64>> {
    let Some(folder) = &runner.peers else { return Ok(None) };
    // With one launch for each column, it would take minutes over many short ones.
    let is_offered = work.layout == MatrixLayout::ColumnMajor && work.columns <= 1024;
    if !is_offered || !["babybear", "goldilocks", "bn254"].contains(&F::NAME) {
        return Ok(None);
    }
    let path = folder.join(format!("libsppark-{}.so", F::NAME));
    let shim = Shim::open(&path).with_context(|| path.display().to_string())?;

    // Its LDE gives natural order unless it pays for one more pass, so that is what is timed.
    let work = if work.is_lde() { work.natural() } else { work };
    let request = Request {
        operation: match work.operation {
            Operation::Forward => 0,
            Operation::Inverse => 1,
            Operation::Extend => 2,
            Operation::BitReverse => return Ok(None),
        },
        log_rows: work.log_rows,
        columns: work.columns as u32,
        natural_output: (work.output_order == Order::Natural).into(),
    };
    let pattern = Pattern::<F>::new(work.len());
    // SAFETY: the library is that of `F`, and the pattern has that many elements.
    check(unsafe { (shim.load)(&request, pattern.0.as_ptr().cast(), pattern.0.len()) })?;
    shim.time(STREAM_COUNTS[1])?;
    let mut found = vec![F::zero(); work.output_rows()];
    // SAFETY: `found` has room for a column of the output, and any words are safe elements.
    check(unsafe { (shim.read_column)(request.columns - 1, found.as_mut_ptr().cast()) })?;
    found.iter_mut().for_each(|element| *element += F::zero());
    ensure_same_words("the output", &found, &pattern.expected(work, work.columns - 1)?)?;

    let mut tried = Vec::new();
    for streams in STREAM_COUNTS.into_iter().filter(|&streams| streams <= request.columns) {
        tried.push((shim.time(streams)?.min(shim.time(streams)?), streams));
    }
    let streams = tried.into_iter().min().map_or(1, |(_, streams)| streams);
    runner.measure("sppark", &mut || shim.time(streams)).map(Some)
}

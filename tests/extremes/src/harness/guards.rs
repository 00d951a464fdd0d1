//! Watches a call's requests to the heap, what it leaves there, and that it ends.

use std::alloc::{GlobalAlloc, Layout, System};
use std::any::Any;
use std::ffi::c_void;
use std::io::{Write, stderr};
use std::sync::Once;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

/// No call comes near this, even on a busy machine.
const PATIENCE: Duration = Duration::from_secs(120);

const MOST_SOUGHT: usize = 256;

/// The call in progress, and when it began.
static CALL: Mutex<Option<(String, Instant)>> = Mutex::new(None);
static LARGEST: AtomicUsize = AtomicUsize::new(0);
static LIMIT: AtomicUsize = AtomicUsize::new(usize::MAX);

/// Words to look for in every block that is freed, each with whether it was found.
static SOUGHT: [(AtomicU32, AtomicBool); MOST_SOUGHT] =
    [const { (AtomicU32::new(0), AtomicBool::new(false)) }; MOST_SOUGHT];
static SOUGHT_LEN: AtomicUsize = AtomicUsize::new(0);

unsafe extern "C" {
    /// Rust itself may not read a block's bytes, since some were never written.
    fn memmem(bytes: *const u8, len: usize, sought: *const u32, sought_len: usize)
    -> *const c_void;
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// A request that is refused may abort the process, so the call is named first.
fn count(bytes: usize) {
    if bytes <= LARGEST.load(Relaxed) {
        return;
    }
    LARGEST.fetch_max(bytes, Relaxed);
    if bytes > LIMIT.load(Relaxed)
        && let Some((call, _)) = CALL.try_lock().as_deref().and_then(Option::as_ref)
    {
        let _ = writeln!(stderr(), "{call} asks the heap for {bytes} bytes");
    }
}

/// # Safety
///
/// The block is allocated.
unsafe fn search(start: *const u8, layout: Layout) {
    for (word, is_found) in &SOUGHT[..SOUGHT_LEN.load(Relaxed)] {
        // SAFETY: the caller's promise, and the word has four bytes.
        let place = unsafe { memmem(start, layout.size(), &word.load(Relaxed), 4) };
        is_found.fetch_or(!place.is_null(), Relaxed);
    }
}

// SAFETY: every call goes to the system's allocator, and watching neither allocates nor unwinds.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size());
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        count(layout.size());
        // SAFETY: the caller's promise.
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn realloc(&self, start: *mut u8, layout: Layout, bytes: usize) -> *mut u8 {
        count(bytes);
        // SAFETY: the caller's promise.
        unsafe {
            search(start, layout);
            System.realloc(start, layout, bytes)
        }
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise.
        unsafe {
            search(start, layout);
            System.dealloc(start, layout)
        }
    }
}

/// A call that is being watched.
pub struct Watch(());

/// Starts to watch `call`, which may ask the heap for `limit` bytes at once.
pub fn watch(call: &str, limit: usize) -> Watch {
    static WATCHDOG: Once = Once::new();
    WATCHDOG.call_once(|| drop(std::thread::spawn(watchdog)));
    *CALL.lock() = Some((call.into(), Instant::now()));
    LARGEST.store(0, Relaxed);
    LIMIT.store(limit, Relaxed);
    Watch(())
}

impl Watch {
    /// Ends the watch.
    pub fn largest_request(self) -> usize {
        *CALL.lock() = None;
        LARGEST.load(Relaxed)
    }
}

fn watchdog() {
    loop {
        std::thread::sleep(Duration::from_secs(1));
        if let Some((call, _)) = CALL.lock().take_if(|(_, start)| start.elapsed() > PATIENCE) {
            let _ = writeln!(stderr(), "{call} does not end");
            std::process::abort();
        }
    }
}

/// How many of `words` lie in heap memory that is freed or moved during `work`.
pub fn left_on_heap(words: &[u32], work: impl FnOnce()) -> usize {
    let sought = &SOUGHT[..words.len()];
    for ((word, is_found), &wanted) in sought.iter().zip(words) {
        word.store(wanted, Relaxed);
        is_found.store(false, Relaxed);
    }
    SOUGHT_LEN.store(words.len(), Relaxed);
    work();
    SOUGHT_LEN.store(0, Relaxed);
    sought.iter().filter(|(_, is_found)| is_found.load(Relaxed)).count()
}

/// The text of a panic.
pub fn message(panic: &(dyn Any + Send)) -> &str {
    let formatted = panic.downcast_ref::<String>().map(String::as_str);
    formatted.or(panic.downcast_ref::<&str>().copied()).unwrap_or_default()
}

#[test]
fn the_largest_request_is_seen() {
    let _alone = super::ALONE.lock();
    let watch = watch("a test", usize::MAX);
    std::hint::black_box(Vec::<u8>::with_capacity(1 << 26));
    assert_eq!(watch.largest_request(), 1 << 26);
}

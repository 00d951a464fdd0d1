//! From C's pointers and sizes to checked values.

use std::ffi::{CStr, c_char, c_ulonglong, c_void};
use std::ptr::NonNull;

use provium::{Error, Result};
use provium_arkworks::circom::{KeyFile, WitnessFile};

pub fn non_null<T>(pointer: *mut T, name: &str) -> Result<NonNull<T>> {
    NonNull::new(pointer).ok_or_else(|| Error::invalid(format!("{name} is null")))
}

/// # Safety
///
/// `pointer` must be null, or valid and unchanged for `size` bytes while the result is used.
unsafe fn bytes(pointer: *const c_void, size: c_ulonglong, name: &str) -> Result<&'static [u8]> {
    let start = non_null(pointer.cast::<u8>().cast_mut(), name)?;
    let len = isize::try_from(size)
        .map_err(|_| Error::invalid(format!("{name} cannot have {size} bytes")))?;
    // SAFETY: the caller's promise.
    Ok(unsafe { std::slice::from_raw_parts(start.as_ptr(), len.cast_unsigned()) })
}

/// # Safety
///
/// As for [`bytes`].
pub unsafe fn key_in_buffer(pointer: *const c_void, size: c_ulonglong) -> Result<KeyFile> {
    // SAFETY: the caller's promise.
    KeyFile::from_bytes("the key", unsafe { bytes(pointer, size, "the key") }?)
}

/// # Safety
///
/// As for [`bytes`].
pub unsafe fn witness_in_buffer(pointer: *const c_void, size: c_ulonglong) -> Result<WitnessFile> {
    // SAFETY: the caller's promise.
    WitnessFile::from_bytes("the witness", unsafe { bytes(pointer, size, "the witness") }?)
}

/// # Safety
///
/// `pointer` must be null, or a string that is unchanged while the result is used.
unsafe fn string<'a>(pointer: *const c_char, name: &str) -> Result<&'a CStr> {
    // SAFETY: the caller's promise.
    Ok(unsafe { CStr::from_ptr(non_null(pointer.cast_mut(), name)?.as_ptr()) })
}

/// # Safety
///
/// As for [`string`].
pub unsafe fn text<'a>(pointer: *const c_char, name: &str) -> Result<&'a str> {
    // SAFETY: the caller's promise.
    let string = unsafe { string(pointer, name) }?;
    string.to_str().map_err(|error| Error::invalid(format!("{name}: it is not UTF-8: {error}")))
}

/// # Safety
///
/// As for [`string`].
pub unsafe fn key_at_path(path: *const c_char) -> Result<KeyFile> {
    const NAME: &str = "the key's path";
    // SAFETY: the caller's promise.
    #[cfg(unix)]
    let path: &std::ffi::OsStr =
        std::os::unix::ffi::OsStrExt::from_bytes(unsafe { string(path, NAME) }?.to_bytes());
    // SAFETY: the caller's promise.
    #[cfg(not(unix))]
    let path = unsafe { text(path, NAME) }?;
    KeyFile::open(path)
}

/// # Safety
///
/// `buffer` must be valid for a byte more than `text` has.
unsafe fn write_string(buffer: NonNull<c_char>, text: &str) {
    // SAFETY: the caller's promise. The text is this library's own, so they do not overlap.
    unsafe {
        buffer.as_ptr().copy_from_nonoverlapping(text.as_ptr().cast(), text.len());
        buffer.add(text.len()).write(0);
    }
}

/// The caller's buffer for the cause of a failure.
pub struct Message {
    buffer: *mut c_char,
    size: usize,
}

impl Message {
    /// # Safety
    ///
    /// `buffer` must be null, or valid for `size` bytes while the result lives.
    pub unsafe fn new(buffer: *mut c_char, size: c_ulonglong) -> Self {
        Self { buffer, size: size.try_into().unwrap_or(usize::MAX) }
    }

    /// Writes as many whole characters as fit.
    pub fn write(self, text: &str) {
        if let Some((buffer, room)) = NonNull::new(self.buffer).zip(self.size.checked_sub(1)) {
            // SAFETY: the promise to `new`.
            unsafe { write_string(buffer, &text[..text.floor_char_boundary(room)]) };
        }
    }
}

/// The caller's buffer for a proof or for its public inputs.
pub struct Output {
    buffer: NonNull<c_char>,
    size: NonNull<c_ulonglong>,
    capacity: c_ulonglong,
}

impl Output {
    /// # Safety
    ///
    /// Each pointer must be null or valid while the result lives, and each buffer for its size.
    pub unsafe fn pair(
        proof: *mut c_char,
        proof_size: *mut c_ulonglong,
        public: *mut c_char,
        public_size: *mut c_ulonglong,
    ) -> Result<[Self; 2]> {
        let output = |buffer, size, name: &str| -> Result<Self> {
            let buffer = non_null(buffer, &format!("the buffer for {name}"))?;
            let size = non_null(size, &format!("the size of the buffer for {name}"))?;
            // SAFETY: the caller's promise.
            Ok(Self { buffer, size, capacity: unsafe { size.read() } })
        };
        Ok([output(proof, proof_size, "the proof")?, output(public, public_size, "the inputs")?])
    }

    pub fn capacity(&self) -> c_ulonglong {
        self.capacity
    }

    pub fn holds(&self, text: &str) -> bool {
        (text.len() as c_ulonglong) < self.capacity
    }

    pub fn write(self, text: &str) {
        assert!(self.holds(text));
        // SAFETY: the promise to `pair`.
        unsafe { write_string(self.buffer, text) };
        self.set_size(text.len());
    }

    pub fn set_size(self, size: usize) {
        // SAFETY: the promise to `pair`.
        unsafe { self.size.write(size as c_ulonglong) };
    }
}

//! Module images: fatbins as `nvcc -fatbin` writes them, and PTX text.

use std::borrow::Cow;
use std::ffi::CStr;
use std::fmt;
use std::io::Read;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::ptx::Module;

const MAGIC: [u8; 4] = 0xba55_ed50_u32.to_le_bytes();
const HEADER_BYTES: usize = 16;
const KIND_PTX: u64 = 1;
const FLAG_LZ4: u64 = 0x2000;
const FLAG_ZSTD: u64 = 0x8000;

/// Every module parsed so far, under the bytes that it was stored as.
static PARSED: Mutex<Vec<(Vec<u8>, Arc<Module>)>> = Mutex::new(Vec::new());

/// Why an image cannot be run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ImageError(String);

impl fmt::Display for ImageError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for ImageError {}

/// The names of the kernels in a fatbin or in PTX text, sorted.
pub fn kernel_names(image: &[u8]) -> Result<Vec<String>, ImageError> {
    Ok(Image::parse(image)?.module(u32::MAX)?.kernel_names().map(String::from).collect())
}

/// The bytes of the image that the driver is given a bare pointer to.
///
/// # Safety
///
/// `start` points to a whole fatbin or to a string that ends with a zero, which outlives `'a`.
pub(crate) unsafe fn delimit<'a>(start: *const u8) -> &'a [u8] {
    // SAFETY: the magic has no zero byte, so the comparison stops at or before a string's end.
    if !(0..MAGIC.len()).all(|index| unsafe { *start.add(index) } == MAGIC[index]) {
        // SAFETY: what is no fatbin is a string.
        return unsafe { CStr::from_ptr(start.cast()) }.to_bytes();
    }
    // SAFETY: a fatbin's header ends with the number of bytes that follow it.
    unsafe {
        let body = start.add(8).cast::<u64>().read_unaligned();
        std::slice::from_raw_parts(start, HEADER_BYTES + body as usize)
    }
}

pub(crate) struct Image<'a>(Vec<Entry<'a>>);

struct Entry<'a> {
    kind: u64,
    /// Such as 90 for compute capability 9.0.
    architecture: u32,
    flags: u64,
    payload: &'a [u8],
    unpacked_bytes: usize,
}

impl<'a> Image<'a> {
    pub fn parse(image: &'a [u8]) -> Result<Self, ImageError> {
        if !image.starts_with(&MAGIC) {
            let text = Entry {
                kind: KIND_PTX,
                architecture: 0,
                flags: 0,
                payload: image,
                unpacked_bytes: 0,
            };
            return Ok(Self(vec![text]));
        }
        entries(image).map(Self).ok_or_else(|| ImageError("the fatbin is cut short".into()))
    }

    /// Whether a real GPU of this architecture would need no PTX.
    pub fn has_machine_code(&self, architecture: u32) -> bool {
        let compatible = architecture / 10 * 10..=architecture;
        self.0
            .iter()
            .any(|entry| entry.kind != KIND_PTX && compatible.contains(&entry.architecture))
    }

    /// The newest PTX that suits an architecture, or else the oldest there is.
    pub fn module(&self, architecture: u32) -> Result<Arc<Module>, ImageError> {
        let entry = (self.0.iter().filter(|entry| entry.kind == KIND_PTX))
            .min_by_key(|entry| {
                (entry.architecture > architecture, entry.architecture.abs_diff(architecture))
            })
            .ok_or_else(|| ImageError("the fatbin holds no PTX".into()))?;
        let mut parsed = PARSED.lock();
        if let Some((_, module)) = parsed.iter().find(|(stored, _)| stored == entry.payload) {
            return Ok(module.clone());
        }
        let bytes = entry.unpack().map_err(|why| ImageError(format!("corrupt fatbin: {why}")))?;
        let text = str::from_utf8(&bytes)
            .map_err(|_| ImageError("the image is neither a fatbin nor PTX".into()))?;
        let module = Arc::new(Module::parse(text.trim_end_matches('\0')).map_err(ImageError)?);
        parsed.push((entry.payload.into(), module.clone()));
        Ok(module)
    }
}

impl Entry<'_> {
    fn unpack(&self) -> Result<Cow<'_, [u8]>, Box<dyn std::error::Error>> {
        if self.flags & FLAG_ZSTD != 0 {
            let mut bytes = Vec::new();
            ruzstd::decoding::StreamingDecoder::new(self.payload)?.read_to_end(&mut bytes)?;
            Ok(bytes.into())
        } else if self.flags & FLAG_LZ4 != 0 {
            // LZ4 expands by less than this, so a larger claim is corrupt.
            let bytes = self.unpacked_bytes.min(256 * self.payload.len());
            Ok(lz4_flex::block::decompress(self.payload, bytes)?.into())
        } else {
            Ok(self.payload.into())
        }
    }
}

fn entries(fatbin: &[u8]) -> Option<Vec<Entry<'_>>> {
    let mut rest = fatbin.get(HEADER_BYTES..)?.get(..field(fatbin, 8, 8)? as usize)?;
    let mut entries = Vec::new();
    while !rest.is_empty() {
        let (header, body) = rest.split_at_checked(field(rest, 4, 4)? as usize)?;
        let (padded, after) = body.split_at_checked(field(header, 8, 8)? as usize)?;
        let packed_bytes = field(header, 16, 4)? as usize;
        entries.push(Entry {
            kind: field(header, 0, 2)?,
            architecture: field(header, 28, 4)? as u32,
            flags: field(header, 40, 8)?,
            payload: if packed_bytes == 0 { padded } else { padded.get(..packed_bytes)? },
            unpacked_bytes: field(header, 56, 8)? as usize,
        });
        rest = after;
    }
    Some(entries)
}

/// A little-endian integer.
fn field(bytes: &[u8], offset: usize, length: usize) -> Option<u64> {
    let bytes = bytes.get(offset..offset + length)?;
    Some(bytes.iter().rfold(0, |value, &byte| value << 8 | u64::from(byte)))
}

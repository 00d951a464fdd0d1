use anyhow::{Result, ensure};
use provium::{Allocator as _, Buffer, Device};

/// Takes all the memory that is left in a pool of fixed size, with whatever it holds.
///
/// # Errors
///
/// Some could not be taken.
pub fn free_memory(device: &Device) -> Result<Vec<Buffer<u8>>> {
    let mut blocks = Vec::new();
    for bytes in [1 << 18, 1 << 13, 1 << 8] {
        // SAFETY: the pool's memory is mapped, and any bytes will do.
        blocks.extend(std::iter::from_fn(|| unsafe { Buffer::uninit(device, bytes, "rest") }.ok()));
    }
    let stats = device.stats();
    ensure!(
        stats.live == stats.reserved,
        "some free memory was not found: {}",
        stats.reserved - stats.live
    );
    Ok(blocks)
}

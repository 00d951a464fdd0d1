//! The settings as a caller chooses them.

use super::info::DeviceInfo;
use super::settings::Settings;
use crate::Element;

/// How an open relates to other opens of the same device in this process.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Sharing {
    /// Use the device's one shared context. An open without settings joins it however it was
    /// configured; one with other settings is refused.
    #[default]
    Shared,
    /// Make a context with pools, streams and caches of its own, beside any others.
    Private,
    /// Claim the device: refused if it is open, and every other open is refused while it lives.
    Exclusive,
}

/// The devices that get direct access to this one's memory, and it to theirs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Peers {
    /// None. Copies between devices go through the host.
    #[default]
    None,
    /// Every device that can be a peer.
    All,
    /// These devices. It is an error if one of them cannot be a peer.
    Only(Vec<usize>),
}

/// Where a device's buffers come from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum AllocatorKind {
    /// Provium's bitmap pools.
    #[default]
    Bitmap,
    /// The driver's stream-ordered pool. It is slower and has no dry run, but does not fragment.
    Driver,
}

/// How to open a backend. The defaults suit most programs: device 0, shared, growing on demand.
///
/// Settings that only concern a GPU are accepted by the CPU backend and do nothing there.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Config(pub(super) Settings);

impl Config {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Chooses the GPU, counting from 0.
    pub fn device(mut self, index: usize) -> Self {
        self.0.device = index;
        self
    }

    /// Shares the device's context, makes a private one, or claims the device.
    pub fn sharing(mut self, sharing: Sharing) -> Self {
        self.0.sharing = sharing;
        self
    }

    /// Takes `bytes` as one piece when opening, and keeps them. Opening fails if it cannot.
    pub fn min_memory(mut self, bytes: usize) -> Self {
        self.0.minimum = bytes;
        self
    }

    /// Takes all free memory except `reserve` bytes when opening, up to the maximum, and never grows.
    /// Opening fails if that is less than the [minimum](Self::min_memory).
    pub fn all_free_memory(mut self, reserve: usize) -> Self {
        self.0.left_free = Some(reserve);
        self
    }

    /// Never holds more than `bytes`: on a GPU with tables and scratch, and on the CPU in buffers. If
    /// the environment variable `PROVIUM_MAX_MEMORY` is set too, the smaller one counts.
    pub fn max_memory(mut self, bytes: usize) -> Self {
        self.0.pool.maximum = bytes;
        self
    }

    /// Sets the unit of the main pool: a power of two from 256 bytes to 1 GiB, by default 256 KiB.
    /// Smaller allocations go to the small pool, whose unit is 256 bytes.
    pub fn block_size(mut self, bytes: usize) -> Self {
        self.0.pool.block_size = bytes;
        self
    }

    /// Sets the [block size](Self::block_size) to one column of the prover's smallest domain, which
    /// has 2^`log_rows` elements, within the limits of a block.
    pub fn smallest_domain<T: Element>(self, log_rows: u32) -> Self {
        let log_bytes = log_rows.saturating_add(size_of::<T>().max(1).ilog2());
        self.block_size(1 << log_bytes.clamp(8, 30))
    }

    /// Overwrites every block with zeros when it is freed, and the staging area after each use.
    /// The stacks of the CPU backend's threads, and its scratch for transforms, are not in blocks and are
    /// not wiped.
    pub fn wipe_on_free(mut self, wipe: bool) -> Self {
        self.0.pool.wipe = wipe;
        self
    }

    /// Chooses between the bitmap pools and the driver's pool.
    pub fn allocator(mut self, kind: AllocatorKind) -> Self {
        self.0.allocator = kind;
        self
    }

    /// Pins `bytes` in the default pinned pool when opening, and keeps them while the backend is open.
    /// The pool also grows on demand.
    pub fn pinned_memory(mut self, bytes: usize) -> Self {
        self.0.pinned_memory = bytes;
        self
    }

    /// Pins `bytes` more than [`pinned_memory`](Self::pinned_memory), for allocations below 256 KiB.
    pub fn small_pinned_memory(mut self, bytes: usize) -> Self {
        self.0.small_pinned_memory = bytes;
        self
    }

    /// Sets the size of the pinned area through which ordinary memory is copied: at least 4 KiB, by
    /// default 16 MiB. It is pinned on first use.
    pub fn staging_memory(mut self, bytes: usize) -> Self {
        self.0.staging_memory = bytes;
        self
    }

    /// Splits the tables of root powers: the fine one covers the low `bits` of an exponent, up to
    /// 24, and the coarse one the rest. By default the split follows the field and the length. It
    /// is a hint: results do not depend on it.
    pub fn root_fine_bits(mut self, bits: u32) -> Self {
        self.0.root_fine_bits = Some(bits);
        self
    }

    /// Splits the tables of coset powers, as [`root_fine_bits`](Self::root_fine_bits) does.
    pub fn coset_fine_bits(mut self, bits: u32) -> Self {
        self.0.coset_fine_bits = Some(bits);
        self
    }

    /// Sets part of the L2 cache aside for the twiddle tables, on GPUs that can.
    pub fn l2_persistence(mut self, enabled: bool) -> Self {
        self.0.l2_persistence = enabled;
        self
    }

    /// Gives other devices direct access to this one's buffers.
    pub fn peers(mut self, peers: Peers) -> Self {
        self.0.peers = peers;
        self
    }

    /// Opens a [dry run](crate::Backend::dry_run) of `gpu` instead of a device. It needs no GPU.
    pub fn dry_run_of(mut self, gpu: DeviceInfo) -> Self {
        self.0.dry_run = Some(gpu);
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::BabyBear;

    #[test]
    fn the_smallest_domain_sets_the_block() {
        let block =
            |log_rows| Config::new().smallest_domain::<BabyBear>(log_rows).0.pool.block_size;
        assert_eq!([block(0), block(18), block(u32::MAX)], [256, 1 << 20, 1 << 30]);
    }
}

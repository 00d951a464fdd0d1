use super::info::DeviceInfo;
use super::size::parse_bytes;
use crate::hal::{Bytes, PoolConfig};
use crate::{Element, Error, Result};

/// The environment variable that caps a backend's memory.
const MAX_MEMORY_VARIABLE: &str = "PROVIUM_MAX_MEMORY";

/// The largest fine table of powers that can be asked for has 2^this entries.
const MAX_FINE_BITS: u32 = 24;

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

/// The memory that a backend takes when it is opened.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Minimum {
    Bytes(usize),
    AllFreeLess(usize),
}

/// How to open a backend. The defaults suit most programs: device 0, shared, growing on demand.
///
/// Settings that only concern a GPU are accepted by the CPU backend and do nothing there.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Config(Settings);

/// A checked [`Config`], as backends read it. Its builder methods say what the fields mean.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct Settings {
    pub device: usize,
    pub sharing: Sharing,
    minimum: Minimum,
    pub pool: PoolConfig,
    pub allocator: AllocatorKind,
    pub pinned_memory: usize,
    pub small_pinned_memory: usize,
    pub staging_memory: usize,
    pub root_fine_bits: Option<u32>,
    pub coset_fine_bits: Option<u32>,
    pub l2_persistence: bool,
    pub peers: Peers,
    pub dry_run: Option<DeviceInfo>,
    /// Whether the caller set nothing but the device.
    pub(super) is_plain: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            device: 0,
            sharing: Sharing::Shared,
            minimum: Minimum::Bytes(0),
            pool: PoolConfig::default(),
            allocator: AllocatorKind::Bitmap,
            pinned_memory: 0,
            small_pinned_memory: 0,
            staging_memory: 16 << 20,
            root_fine_bits: None,
            coset_fine_bits: None,
            l2_persistence: false,
            peers: Peers::None,
            dry_run: None,
            is_plain: false,
        }
    }
}

impl Settings {
    /// The bytes to take at once from a device that has `free` bytes free.
    ///
    /// # Errors
    ///
    /// All free memory was asked for, and the reserve leaves none.
    pub fn minimum(&self, free: usize) -> Result<usize> {
        let block = self.pool.block_size;
        match self.minimum {
            Minimum::Bytes(bytes) => Ok(bytes),
            Minimum::AllFreeLess(reserve) => match free.saturating_sub(reserve) / block * block {
                0 => {
                    let what = format!("leaving a reserve of {}", Bytes(reserve));
                    Err(Error::out_of_memory(what, reserve.saturating_add(block), free))
                }
                bytes => Ok(bytes.min(self.pool.maximum / block * block)),
            },
        }
    }

    /// The sizes of the pool that starts with `minimum` bytes.
    pub fn pool_with(&self, minimum: usize) -> PoolConfig {
        match self.minimum {
            Minimum::Bytes(_) => self.pool,
            Minimum::AllFreeLess(_) => PoolConfig { maximum: minimum, ..self.pool },
        }
    }
}

impl Config {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Chooses the card, counting from 0.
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
        self.0.minimum = Minimum::Bytes(bytes);
        self
    }

    /// Takes all free memory except `reserve` bytes when opening, up to the maximum, and never grows.
    pub fn all_free_memory(mut self, reserve: usize) -> Self {
        self.0.minimum = Minimum::AllFreeLess(reserve);
        self
    }

    /// Never holds more than `bytes`: on a card with tables and scratch, and on the CPU in buffers. If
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
    /// The working memory of the CPU backend's threads is not in blocks, and is not wiped.
    pub fn wipe_on_free(mut self, wipe: bool) -> Self {
        self.0.pool.wipe = wipe;
        self
    }

    /// Chooses between the bitmap pools and the driver's pool.
    pub fn allocator(mut self, kind: AllocatorKind) -> Self {
        self.0.allocator = kind;
        self
    }

    /// Pins `bytes` in the default pinned pool when opening, and `small_bytes` more for small
    /// allocations, and keeps them while the backend is open. The pool also grows on demand.
    pub fn pinned_memory(mut self, bytes: usize, small_bytes: usize) -> Self {
        (self.0.pinned_memory, self.0.small_pinned_memory) = (bytes, small_bytes);
        self
    }

    /// Sets the size of the pinned area through which ordinary memory is copied: at least 4 KiB, by
    /// default 16 MiB. It is pinned on first use.
    pub fn staging_memory(mut self, bytes: usize) -> Self {
        self.0.staging_memory = bytes;
        self
    }

    /// Splits the tables of root powers: the fine one covers the low `bits` of an exponent, up to
    /// 24, and the coarse one the rest. By default the split follows the field and the length.
    pub fn root_fine_bits(mut self, bits: u32) -> Self {
        self.0.root_fine_bits = Some(bits);
        self
    }

    /// Splits the tables of coset powers, as [`root_fine_bits`](Self::root_fine_bits) does.
    pub fn coset_fine_bits(mut self, bits: u32) -> Self {
        self.0.coset_fine_bits = Some(bits);
        self
    }

    /// Sets part of the L2 cache aside for the twiddle tables, on cards that can.
    pub fn l2_persistence(mut self, enabled: bool) -> Self {
        self.0.l2_persistence = enabled;
        self
    }

    /// Gives other devices direct access to this one's buffers.
    pub fn peers(mut self, peers: Peers) -> Self {
        self.0.peers = peers;
        self
    }

    /// Opens a [dry run](crate::Backend::dry_run) of `card` instead of a device. It needs no GPU.
    pub fn dry_run(mut self, card: DeviceInfo) -> Self {
        self.0.dry_run = Some(card);
        self
    }

    /// For backends: checks the settings and applies the environment's cap.
    ///
    /// # Errors
    ///
    /// A setting is out of range or contradicts another, or the cap cannot be read.
    pub fn resolve(&self) -> Result<Settings> {
        let cap = std::env::var_os(MAX_MEMORY_VARIABLE).unwrap_or_default();
        self.resolve_with(&cap.to_string_lossy())
    }

    fn resolve_with(&self, cap: &str) -> Result<Settings> {
        let mut settings = self.0.clone();
        settings.is_plain = *self == Self::new().device(settings.device);
        settings.pool.check()?;
        let mut cap_name = "the maximum memory";
        if !cap.trim().is_empty() {
            let bytes = parse_bytes(cap)
                .map_err(|error| Error::invalid(format!("{MAX_MEMORY_VARIABLE}: {error}")))?;
            if bytes < settings.pool.maximum {
                (settings.pool.maximum, cap_name) = (bytes, MAX_MEMORY_VARIABLE);
            }
        }
        let PoolConfig { maximum, block_size, .. } = settings.pool;
        let (floor, floor_name) = match settings.minimum {
            Minimum::Bytes(bytes) if bytes > block_size => (bytes, "the minimum memory"),
            _ => (block_size, "one block"),
        };
        if maximum < floor {
            let (maximum, floor) = (Bytes(maximum), Bytes(floor));
            return Err(Error::invalid(format!(
                "{cap_name} is {maximum}, which is less than {floor_name} of {floor}"
            )));
        }
        if let Minimum::Bytes(bytes) = &mut settings.minimum {
            // Rounding up to whole blocks must not take a minimum past an equal maximum.
            *bytes = (maximum / block_size * block_size).min(*bytes);
        }
        if settings.staging_memory < 4096 {
            let bytes = Bytes(settings.staging_memory);
            return Err(Error::invalid(format!("a staging area of {bytes} is less than 4 KiB")));
        }
        let fine_bits = settings.root_fine_bits.max(settings.coset_fine_bits);
        if let Some(bits) = fine_bits.filter(|&bits| bits > MAX_FINE_BITS) {
            return Err(Error::invalid(format!(
                "a fine table of 2^{bits} powers is more than the limit of 2^{MAX_FINE_BITS}"
            )));
        }
        Ok(settings)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::BabyBear;

    #[test]
    fn the_smaller_cap_counts() {
        let maximum = |config: Config, cap| config.resolve_with(cap).unwrap().pool.maximum;
        assert_eq!(maximum(Config::new(), " "), usize::MAX);
        assert_eq!(maximum(Config::new(), "8g"), 8 << 30);
        assert_eq!(maximum(Config::new().max_memory(1 << 30), "8g"), 1 << 30);
    }

    #[test]
    fn bad_settings_name_their_cause() {
        for (config, cap, cause) in [
            (Config::new(), "lots", "PROVIUM_MAX_MEMORY"),
            (Config::new(), "8", "PROVIUM_MAX_MEMORY is 8 bytes"),
            (Config::new().min_memory(2 << 30).max_memory(1 << 30), "", "minimum memory of 2 GiB"),
            (Config::new().block_size(1000), "", "block size 1000"),
            (Config::new().staging_memory(0), "", "staging"),
            (Config::new().coset_fine_bits(25), "", "2^25"),
        ] {
            let message = config.resolve_with(cap).unwrap_err().to_string();
            assert!(message.contains(cause), "{message}");
        }
    }

    #[test]
    fn the_smallest_domain_sets_the_block() {
        let block =
            |log_rows| Config::new().smallest_domain::<BabyBear>(log_rows).0.pool.block_size;
        assert_eq!([block(0), block(18), block(u32::MAX)], [256, 1 << 20, 1 << 30]);
    }

    #[test]
    fn all_free_memory_leaves_the_reserve() {
        let settings = Config::new().all_free_memory(1 << 30).resolve_with("").unwrap();
        assert_eq!(settings.minimum((3 << 30) + 5).unwrap(), 2 << 30);
        assert_eq!(settings.pool_with(2 << 30).maximum, 2 << 30);
        assert_eq!(settings.minimum(1 << 29).unwrap_err().bytes_free(), Some(1 << 29));
    }
}

//! The settings as a backend reads them, and their checks.

use super::config::{AllocatorKind, Config, Peers, Sharing};
use super::info::DeviceInfo;
use super::size::parse_bytes;
use crate::__private::Bytes;
use crate::hal::PoolConfig;
use crate::{Error, Result};

/// The environment variable that caps a backend's memory.
const MAX_MEMORY_VARIABLE: &str = "PROVIUM_MAX_MEMORY";

/// The largest fine table of powers that can be asked for has 2^this entries.
const MAX_FINE_BITS: u32 = 24;

/// The memory that a backend takes when it is opened.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Minimum {
    Bytes(usize),
    AllFreeLess(usize),
}

/// A checked [`Config`], as backends read it. Its builder methods say what the fields mean.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct Settings {
    pub device: usize,
    pub sharing: Sharing,
    pub(super) minimum: Minimum,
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

    /// Checks the settings and applies the environment's cap.
    ///
    /// # Errors
    ///
    /// A setting is out of range or contradicts another, or the cap cannot be read.
    pub fn resolve(config: &Config) -> Result<Self> {
        let cap = std::env::var_os(MAX_MEMORY_VARIABLE).unwrap_or_default();
        config.resolve_with(&cap.to_string_lossy())
    }
}

impl Config {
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
            let maximum = Bytes(maximum);
            let floor = Bytes(floor);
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
    fn all_free_memory_leaves_the_reserve() {
        let settings = Config::new().all_free_memory(1 << 30).resolve_with("").unwrap();
        assert_eq!(settings.minimum((3 << 30) + 5).unwrap(), 2 << 30);
        assert_eq!(settings.pool_with(2 << 30).maximum, 2 << 30);
        assert_eq!(settings.minimum(1 << 29).unwrap_err().bytes_free(), Some(1 << 29));
    }
}

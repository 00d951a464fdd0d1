//! The settings as a backend reads them, and their checks.

use super::config::{AllocatorKind, Config, Peers, Sharing};
use super::info::DeviceInfo;
use super::size::{Cap, parse_cap};
use crate::__private::Bytes;
use crate::hal::PoolConfig;
use crate::{Error, Result};

/// The environment variable that caps a backend's memory.
const MAX_MEMORY_VARIABLE: &str = "PROVIUM_MAX_MEMORY";

/// The largest fine table of powers that can be asked for has 2^this entries.
const MAX_FINE_BITS: u32 = 24;

/// A checked [`Config`], as backends read it. Its builder methods say what the fields mean.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct Settings {
    pub device: usize,
    pub sharing: Sharing,
    pub(super) minimum: usize,
    /// If all free memory is taken: what is left of it.
    pub(super) left_free: Option<usize>,
    /// A further cap, in millionths of the device's memory.
    pub(super) share: Option<u32>,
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
            minimum: 0,
            left_free: None,
            share: None,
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
    /// The settings for a device of `total` bytes, with a share of those as a cap in bytes.
    ///
    /// # Errors
    ///
    /// That cap is less than the minimum.
    pub fn for_memory(&self, total: usize) -> Result<Self> {
        let mut settings = self.clone();
        if let Some(share) = settings.share.take() {
            settings.lower_cap((total as u128 * u128::from(share) / 1_000_000) as usize)?;
        }
        Ok(settings)
    }

    /// Whether the backend takes all the memory that is free, but for a reserve.
    pub fn takes_all_free(&self) -> bool {
        self.left_free.is_some()
    }

    /// The bytes to take at once from a device that has `free` bytes free.
    ///
    /// # Errors
    ///
    /// All free memory was asked for, and the reserve leaves less than the minimum, or none.
    pub fn minimum(&self, free: usize) -> Result<usize> {
        let Some(reserve) = self.left_free else { return Ok(self.minimum) };
        let block = self.pool.block_size;
        let bytes = free.saturating_sub(reserve).min(self.pool.maximum) / block * block;
        let least = self.minimum.max(block);
        if bytes >= least {
            return Ok(bytes);
        }
        let what =
            format!("taking at least {} and leaving a reserve of {}", Bytes(least), Bytes(reserve));
        Err(Error::out_of_memory(what, reserve.saturating_add(least), free))
    }

    /// The sizes of the pool that starts with `minimum` bytes.
    pub fn pool_with(&self, minimum: usize) -> PoolConfig {
        match self.takes_all_free() {
            true => PoolConfig { maximum: minimum, ..self.pool },
            false => self.pool,
        }
    }

    /// Applies the environment's cap of `bytes`, if it is the smaller, and checks the one that counts.
    fn lower_cap(&mut self, bytes: usize) -> Result<()> {
        let mut cap_name = "the maximum memory";
        if bytes < self.pool.maximum {
            (self.pool.maximum, cap_name) = (bytes, MAX_MEMORY_VARIABLE);
        }
        let PoolConfig { maximum, block_size, .. } = self.pool;
        let (floor, floor_name) = match self.minimum {
            bytes if bytes > block_size => (bytes, "the minimum memory"),
            _ => (block_size, "one block"),
        };
        if maximum < floor {
            let maximum = Bytes(maximum);
            let floor = Bytes(floor);
            return Err(Error::invalid(format!(
                "{cap_name} is {maximum}, which is less than {floor_name} of {floor}"
            )));
        }
        // Rounding up to whole blocks must not take a minimum past an equal maximum.
        self.minimum = (maximum / block_size * block_size).min(self.minimum);
        Ok(())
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
        let cap = parse_cap(cap)
            .map_err(|error| Error::invalid(format!("{MAX_MEMORY_VARIABLE}: {error}")))?;
        let mut bytes = usize::MAX;
        match cap {
            Some(Cap::Bytes(cap)) => bytes = cap,
            Some(Cap::Millionths(share)) => settings.share = Some(share),
            None => {}
        }
        settings.lower_cap(bytes)?;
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
    fn a_cap_may_be_a_share_or_empty_quotes() {
        let maximum = |cap| {
            let settings = Config::new().max_memory(9 << 30).resolve_with(cap).unwrap();
            settings.for_memory(10 << 30).unwrap().pool.maximum
        };
        assert_eq!(["80%", " '80 %' ", "80.0%"].map(maximum), [8 << 30; 3]);
        assert_eq!(["100%", "\"\"", "''"].map(maximum), [9 << 30; 3]);
        let settings = Config::new().min_memory(2 << 30).resolve_with("10%").unwrap();
        let message = settings.for_memory(10 << 30).unwrap_err().to_string();
        assert!(message.starts_with("PROVIUM_MAX_MEMORY is 1 GiB"), "{message}");
    }

    #[test]
    fn a_minimum_and_all_free_memory_hold_together() {
        let (config, gib) = (Config::new, 1 << 30);
        for both in [
            config().min_memory(2 * gib).all_free_memory(gib),
            config().all_free_memory(gib).min_memory(2 * gib),
        ] {
            let settings = both.resolve_with("").unwrap();
            assert_eq!(settings.minimum(5 * gib).unwrap(), 4 * gib);
            assert_eq!(settings.minimum(2 * gib).unwrap_err().bytes_needed(), Some(3 * gib));
        }
    }

    #[test]
    fn bad_settings_name_their_cause() {
        for (config, cap, cause) in [
            (Config::new(), "lots", "PROVIUM_MAX_MEMORY"),
            (Config::new(), "0.8", "for a share of the memory, write 80%"),
            (Config::new(), "120%", "from 0 to 100"),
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

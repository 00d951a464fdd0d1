//! The library's device, and the recent keys of the one-shot calls.
//!
//! A key is recognised by a hash of all its bytes. Neither a buffer's address nor a file's size and
//! times show every change.

use std::io::Write;
use std::num::NonZero;
use std::sync::{Arc, LazyLock};

use blake3::Hash;
use lru::LruCache;
use parking_lot::Mutex;
use provium::{Allocator, Device, Error, ErrorKind, Result};
use provium_arkworks::__private::{AnyProver, cpu_warning};
use provium_arkworks::ProverOptions;
use provium_arkworks::circom::KeyFile;
use rayon::prelude::*;

const CAPACITY_VARIABLE: &str = "PROVIUM_CACHED_KEYS";
const DEFAULT_CAPACITY: usize = 4;

/// The bytes that one worker hashes at a time, which stay in its cache.
const STEP: usize = 256 << 10;

/// Threads that ask for one key at once wait for the first to load it.
type Slot = Arc<Mutex<Option<Arc<AnyProver>>>>;

static RECENT: LazyLock<Mutex<LruCache<Hash, Slot>>> =
    LazyLock::new(|| Mutex::new(LruCache::unbounded()));

/// It stays open between calls, since opening a GPU takes longer than a proof.
static DEVICE: Mutex<Option<Device>> = Mutex::new(None);

fn device() -> Result<Device> {
    let mut device = DEVICE.lock();
    if let Some(device) = &*device {
        return Ok(device.clone());
    }
    let opened = Device::new()?;
    if let Some(warning) = cpu_warning(&opened) {
        let _ = writeln!(std::io::stderr(), "librapidsnark: {warning}");
    }
    Ok(device.insert(opened).clone())
}

/// Runs `work`, and again without the recent keys if memory is short. After the loss of the device
/// they are dropped with it, so that a later call can open it anew.
pub fn making_room<T>(work: impl Fn() -> Result<T>) -> Result<T> {
    let forget_recent = || std::mem::replace(&mut *RECENT.lock(), LruCache::unbounded()).len();
    match work() {
        Err(error) if error.kind() == ErrorKind::OutOfMemory && forget_recent() > 0 => work(),
        Err(error) if error.kind() == ErrorKind::DeviceLost => {
            forget_recent();
            DEVICE.lock().take();
            Err(error)
        }
        outcome => outcome,
    }
}

/// A prover of the caller's own.
pub fn load(key: &KeyFile) -> Result<AnyProver> {
    making_room(|| load_alone(key))
}

/// It has no multiples, which would take the memory of keys that are yet to come.
fn load_alone(key: &KeyFile) -> Result<AnyProver> {
    AnyProver::load(key, Box::new(device), &ProverOptions::new(), &|_, _| {})
}

/// Frees a prover, and gives the memory that nothing else uses back to the system.
pub fn unload(prover: AnyProver) {
    drop(prover);
    let device = DEVICE.lock().clone();
    // The next call reports a device that has failed.
    let _ = device.map(|device| device.trim());
}

/// Runs `work` with a prover for `key`, which is loaded unless it is among the recent ones.
pub fn with_recent<T>(key: &KeyFile, work: impl Fn(&AnyProver) -> Result<T>) -> Result<T> {
    let Some(capacity) = NonZero::new(capacity()?) else {
        let prover = load(key)?;
        let outcome = making_room(|| work(&prover));
        unload(prover);
        return outcome;
    };
    let hash = hash(key)?;
    making_room(|| work(&*recent(key, hash, capacity)?))
}

fn capacity() -> Result<usize> {
    let value = std::env::var_os(CAPACITY_VARIABLE).unwrap_or_default();
    match value.to_string_lossy().trim().trim_matches(['"', '\'']) {
        "" => Ok(DEFAULT_CAPACITY),
        text => text.parse().map_err(|_| {
            Error::invalid(format!("{CAPACITY_VARIABLE}: {text:?} is not a number of keys"))
        }),
    }
}

fn recent(key: &KeyFile, hash: Hash, capacity: NonZero<usize>) -> Result<Arc<AnyProver>> {
    let slot = {
        let mut recent = RECENT.lock();
        let slot = recent.get_or_insert(hash, Slot::default).clone();
        while recent.len() > capacity.get() {
            recent.pop_lru();
        }
        slot
    };
    let mut slot = slot.lock();
    if let Some(prover) = &*slot {
        return Ok(prover.clone());
    }
    let loaded = load_alone(key).and_then(|prover| match self::hash(key)? == hash {
        true => Ok(Arc::new(prover)),
        false => Err(Error::invalid("the key changed while it was read")),
    });
    match loaded {
        Ok(prover) => Ok(slot.insert(prover).clone()),
        Err(error) => {
            RECENT.lock().pop(&hash);
            Err(error)
        }
    }
}

/// The hash of the hashes of the key's pieces, made on all cores.
fn hash(key: &KeyFile) -> Result<Hash> {
    let source = key.source();
    let size = source.size() as usize;
    let hash_piece = |buffer: &mut Vec<u8>, start: usize| {
        buffer.resize(STEP.min(size - start), 0);
        source.read_at(start as u64, buffer).map(|()| *blake3::hash(buffer).as_bytes())
    };
    let starts = (0..size).into_par_iter().step_by(STEP);
    let pieces: Vec<_> = starts.map_init(Vec::new, hash_piece).collect::<Result<_>>()?;
    Ok(blake3::hash(pieces.as_flattened()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn recent_keys_are_kept_within_the_bound_and_give_way_to_other_work() {
        // They differ in a last byte, which is in no section.
        let prover = |last: u8| {
            let bytes =
                [&include_bytes!("../../cli/tests/circom/bn254.zkey")[..], &[last]].concat();
            let key = KeyFile::from_bytes("key", bytes).unwrap();
            let capacity = NonZero::new(2).unwrap();
            Arc::downgrade(&recent(&key, hash(&key).unwrap(), capacity).unwrap())
        };
        let [first, second, again, third] = [1, 2, 1, 3].map(prover);
        assert!(first.ptr_eq(&again));
        assert_eq!([&first, &second, &third].map(|it| it.strong_count()), [1, 0, 1]);
        let needs_all_memory = || match first.strong_count() + third.strong_count() {
            0 => Ok(()),
            _ => Err(Error::out_of_memory("test", 1, 0)),
        };
        making_room(needs_all_memory).unwrap();
    }
}

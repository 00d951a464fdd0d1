use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::caches::Caches;
use super::config::Sharing;
use super::settings::Settings;
use crate::{Error, ErrorKind, Result};

/// What a handle to a backend holds.
///
/// Buffers hold only the state. If they held the caches too, a buffer kept in a cache would keep its
/// backend open for ever.
#[derive(Debug)]
pub struct Opened<S> {
    /// The backend's memory, streams and tables.
    pub state: Arc<S>,
    /// The caller's caches.
    pub caches: Arc<Caches>,
}

impl<S> Opened<S> {
    /// A backend that no registry knows, such as a dry run.
    pub fn unlisted(state: S, caches: Caches) -> Self {
        Self { state: Arc::new(state), caches: Arc::new(caches) }
    }
}

impl<S> Clone for Opened<S> {
    fn clone(&self) -> Self {
        Self { state: self.state.clone(), caches: self.caches.clone() }
    }
}

#[derive(Debug)]
struct Entry<S> {
    settings: Settings,
    state: Weak<S>,
    caches: Weak<Caches>,
}

/// The open contexts of one kind of backend, which applies [`Sharing`]. It keeps none of them alive.
#[derive(Debug)]
pub struct Registry<S>(Mutex<Vec<Entry<S>>>);

impl<S> Registry<S> {
    /// A registry with nothing open.
    pub const fn new() -> Self {
        Self(Mutex::new(Vec::new()))
    }

    /// Whether any context of `device` is alive.
    pub fn is_open(&self, device: usize) -> bool {
        let entries = self.0.lock();
        entries
            .iter()
            .any(|entry| entry.settings.device == device && entry.state.strong_count() > 0)
    }

    /// Keeps later opens from joining, or giving way to, each context that `is_gone`.
    pub fn forget(&self, is_gone: impl Fn(&S) -> bool) {
        let mut alive = Vec::new();
        self.0.lock().retain(|entry| {
            alive.push(entry.state.upgrade());
            alive.last().and_then(Option::as_deref).is_some_and(|state| !is_gone(state))
        });
        // A context may close here, which takes too long to hold the lock.
        drop(alive);
    }

    /// Joins the shared context of the device, which messages call `name`, or makes one with
    /// `create`. Other opens wait meanwhile, so `create` must not run rayon work. A failure claims
    /// nothing.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::DeviceInUse`] if the settings conflict with an open context, or `create`'s.
    pub fn open(
        &self,
        name: &str,
        settings: &Settings,
        create: impl FnOnce() -> Result<S>,
    ) -> Result<Opened<S>> {
        let in_use =
            |why| Err(Error::new(ErrorKind::DeviceInUse, format!("{name} is in use: {why}")));
        let mut entries = self.0.lock();
        entries.retain(|entry| entry.state.strong_count() > 0);
        for entry in entries.iter_mut().filter(|entry| entry.settings.device == settings.device) {
            match (entry.settings.sharing, settings.sharing) {
                (Sharing::Exclusive, _) => {
                    return in_use("this process has claimed it exclusively");
                }
                (_, Sharing::Exclusive) => {
                    return in_use(
                        "it cannot be claimed while a handle, stream or buffer of it lives",
                    );
                }
                (Sharing::Shared, Sharing::Shared) => {
                    if !settings.is_plain && entry.settings != *settings {
                        return in_use(
                            "it is open with other settings; configure it before anything else opens \
                             it, or ask for Sharing::Private",
                        );
                    }
                    if let Some(state) = entry.state.upgrade() {
                        let caches = entry.caches.upgrade().unwrap_or_default();
                        entry.caches = Arc::downgrade(&caches);
                        return Ok(Opened { state, caches });
                    }
                }
                _ => {}
            }
        }
        let opened = Opened::unlisted(create()?, Caches::default());
        entries.push(Entry {
            settings: settings.clone(),
            state: Arc::downgrade(&opened.state),
            caches: Arc::downgrade(&opened.caches),
        });
        Ok(opened)
    }
}

impl<S> Default for Registry<S> {
    fn default() -> Self {
        Self::new()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Config;

    fn open(registry: &Registry<u8>, config: Config, value: u8) -> Result<Opened<u8>, ErrorKind> {
        registry
            .open("test", &Settings::resolve(&config).unwrap(), || Ok(value))
            .map_err(|error| error.kind())
    }

    #[test]
    fn plain_opens_join_whatever_is_open() {
        let registry = Registry::new();
        let first = open(&registry, Config::new().max_memory(1 << 30), 1).unwrap();
        assert_eq!(*open(&registry, Config::new(), 2).unwrap().state, 1);
        assert_eq!(*open(&registry, Config::new().max_memory(1 << 30), 2).unwrap().state, 1);
        assert_eq!(*open(&registry, Config::new().device(1), 2).unwrap().state, 2);
        assert_eq!(*open(&registry, Config::new().sharing(Sharing::Private), 2).unwrap().state, 2);
        let other = open(&registry, Config::new().max_memory(1 << 20), 2);
        assert_eq!(other.unwrap_err(), ErrorKind::DeviceInUse);
        drop(first);
        assert!(!registry.is_open(0));
    }

    #[test]
    fn a_claim_excludes_others_while_it_lives() {
        let registry = Registry::new();
        let exclusive = Config::new().sharing(Sharing::Exclusive);
        let failed = registry
            .open("test", &Settings::resolve(&exclusive).unwrap(), || Err(Error::invalid("no")));
        assert!(failed.is_err() && !registry.is_open(0));

        let state = open(&registry, exclusive.clone(), 1).unwrap().state;
        for sharing in [Sharing::Shared, Sharing::Private, Sharing::Exclusive] {
            let other = open(&registry, Config::new().sharing(sharing), 2);
            assert_eq!(other.unwrap_err(), ErrorKind::DeviceInUse);
        }
        drop(state);
        let _shared = open(&registry, Config::new(), 3).unwrap();
        assert_eq!(open(&registry, exclusive, 4).unwrap_err(), ErrorKind::DeviceInUse);
    }
}

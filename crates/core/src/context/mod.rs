//! What an open backend is made of, apart from its memory: settings, sharing and caches.

mod caches;
mod config;
mod info;
mod registry;
mod settings;
mod size;

pub use caches::Caches;
pub use config::{AllocatorKind, Config, Peers, Sharing};
pub use info::DeviceInfo;
pub use registry::{Opened, Registry};
pub use settings::Settings;

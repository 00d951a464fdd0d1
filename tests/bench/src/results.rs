//! The JSON of a run. The benchmarks write it and `cargo xtask report` reads it, through this file.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// One run.
#[derive(Debug, Serialize, Deserialize)]
pub struct Results {
    pub commit: String,
    /// The GPU, or the processor if there is none.
    pub device: String,
    #[serde(default)]
    pub processor: String,
    pub cases: BTreeMap<String, Record>,
}

/// One case. Times are medians in microseconds.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Record {
    pub us: f64,
    /// The peers that were timed in the same run.
    #[serde(default)]
    pub peers: BTreeMap<String, f64>,
    /// Whether this has precomputed multiples of its bases, which no peer has.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub precomputes: bool,
    /// The name and time of a peer, quoted from another run on such a machine.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub quoted_peer: Option<(String, f64)>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bar_us: Option<f64>,
    /// The bytes read plus the bytes written, if each is moved once.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bytes: Option<usize>,
    /// The elements of the input.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub elements: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

impl Record {
    /// The entry of `peers` that is no peer but the ceiling: a copy on the device that moves [`bytes`](Self::bytes).
    pub const COPY: &str = "device copy";

    /// The same with `note` before any that it has.
    #[allow(dead_code, reason = "the report shares this file")]
    pub fn noting(self, note: String) -> Self {
        let notes: Vec<_> = [Some(note), self.note].into_iter().flatten().collect();
        Self { note: Some(notes.join("; ")), ..self }
    }

    /// The fastest library of the same run.
    pub fn best_peer(&self) -> Option<(&str, f64)> {
        let libraries = self.peers.iter().filter(|(name, _)| *name != Self::COPY);
        libraries.map(|(name, &us)| (name.as_str(), us)).min_by(|a, b| a.1.total_cmp(&b.1))
    }

    /// The speed as a percentage of a copy's.
    pub fn share_of_copy(&self) -> Option<f64> {
        self.peers.get(Self::COPY).map(|copy| 100.0 * copy / self.us)
    }

    pub fn picoseconds_per_element(&self) -> Option<f64> {
        self.elements.map(|elements| self.us * 1e6 / elements as f64)
    }
}

/// The sweep and the point of a name such as `sweep/length/row-major/12`.
pub fn sweep_point(name: &str) -> Option<(&str, u32)> {
    let (sweep, point) = name.strip_prefix("sweep/")?.rsplit_once('/')?;
    Some((sweep, point.parse().ok()?))
}

/// Microseconds with three significant digits or more.
pub fn microseconds(us: f64) -> String {
    let decimals = [100.0, 10.0, 1.0].into_iter().filter(|&limit| us < limit).count();
    format!("{us:.decimals$}")
}

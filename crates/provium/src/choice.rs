use std::fmt;
use std::str::FromStr;

use crate::{Error, Result};

const VARIABLE: &str = "PROVIUM_BACKEND";

/// The backend to ask [`Device::open`](crate::Device::open) for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum BackendChoice {
    /// What the environment variable `PROVIUM_BACKEND` says. If that is unset or `auto`: CUDA, or the
    /// CPU if CUDA is [unavailable](crate::ErrorKind::Unavailable). Any other failure to open the GPU
    /// is an error, and the CPU never takes over later.
    #[default]
    Auto,
    /// The CPU.
    Cpu,
    /// CUDA, or an error.
    Cuda,
}

impl BackendChoice {
    /// The choice in the environment, or `Auto` if the variable is unset or empty.
    pub(crate) fn from_env() -> Result<Self> {
        let value = std::env::var_os(VARIABLE).unwrap_or_default();
        match value.to_string_lossy().trim().trim_matches(['"', '\'']).trim() {
            "" => Ok(Self::Auto),
            name => name.parse().map_err(|error| Error::invalid(format!("{VARIABLE}: {error}"))),
        }
    }
}

impl FromStr for BackendChoice {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.trim().trim_matches(['"', '\'']).to_ascii_lowercase().as_str() {
            "auto" => Ok(Self::Auto),
            "cpu" => Ok(Self::Cpu),
            "cuda" => Ok(Self::Cuda),
            _ => Err(Error::invalid(format!("{text:?} is not a backend; use auto, cpu or cuda"))),
        }
    }
}

impl fmt::Display for BackendChoice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Auto => "auto",
            Self::Cpu => "cpu",
            Self::Cuda => "cuda",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_read_in_any_case() {
        let read =
            ["AUTO", " Cpu\r\n", "\"cuda\""].map(|name| name.parse::<BackendChoice>().unwrap());
        assert_eq!(read, [BackendChoice::Auto, BackendChoice::Cpu, BackendChoice::Cuda]);
        let message = "gpu".parse::<BackendChoice>().unwrap_err().to_string();
        assert_eq!(message, "\"gpu\" is not a backend; use auto, cpu or cuda");
    }
}

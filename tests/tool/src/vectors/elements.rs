//! Field elements as vector files write them, and the check of a result.

use anyhow::{Context, Result, bail, ensure};
use provium::{ErrorKind, NttField};
use provium_testkit::random_elements;
use serde::Deserialize;

use crate::sha256_of_values;

/// The element whose canonical value `text` is, in decimal.
pub fn parse<F: NttField>(text: &str) -> Result<F> {
    let digits = text.chars().map(|digit| digit.to_digit(10)).collect::<Option<Vec<_>>>();
    let append = |high: F, digit: u32| high * F::from(10) + F::from(digit.into());
    let element = digits
        .filter(|_| !text.is_empty())
        .map(|digits| digits.into_iter().fold(F::zero(), append));
    let is_reduced =
        |element: &F| element.to_string().trim_start_matches('0') == text.trim_start_matches('0');
    element
        .filter(is_reduced)
        .with_context(|| format!("{text:?} is no decimal element of {}", F::NAME))
}

/// A list of elements of any length.
#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum List {
    Cycle(Vec<String>),
    Seed(u64),
}

impl List {
    pub fn elements<F: NttField>(&self, len: usize) -> Result<Vec<F>> {
        let fits = Vec::<F>::new().try_reserve_exact(len).is_ok();
        ensure!(fits, "{len} elements do not fit in this machine's memory");
        match self {
            Self::Seed(seed) => Ok(random_elements(*seed, len)),
            Self::Cycle(texts) => {
                ensure!(!texts.is_empty() || len == 0, "the cycle is empty");
                let cycle = texts.iter().map(|text| parse(text)).collect::<Result<Vec<F>>>()?;
                Ok(cycle.into_iter().cycle().take(len).collect())
            }
        }
    }
}

/// What a case must give.
#[derive(Deserialize)]
pub struct Expected {
    sha256: Option<String>,
    #[serde(default)]
    head: Vec<String>,
    #[serde(default)]
    error: bool,
}

impl Expected {
    pub fn check<F: NttField>(&self, result: provium::Result<Vec<F>>) -> Result<()> {
        if self.error {
            return match result {
                Ok(_) => bail!("the call succeeded, but should be refused"),
                Err(error) if error.kind() == ErrorKind::InvalidInput => Ok(()),
                Err(error) => bail!("the call should be refused as invalid, but gave {error:?}"),
            };
        }
        let wanted = self.sha256.as_ref().context("it has neither \"sha256\" nor \"error\"")?;
        let output = result?;
        let head = self.head.iter().map(|text| parse(text)).collect::<Result<Vec<F>>>()?;
        let start = &output[..head.len().min(output.len())];
        ensure!(start == head, "the output starts with {start:?} instead of {head:?}");
        let found = sha256_of_values(&output);
        ensure!(found.eq_ignore_ascii_case(wanted), "the SHA-256 is {found} instead of {wanted}");
        Ok(())
    }
}

//! What a run is set beside: the figures in `quoted.csv`, and any bars.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result};

use crate::results::Record;

/// Peers that are not run here. docs/performance.md says how they were measured.
const QUOTED: &str = include_str!("quoted.csv");

/// The cells of a CSV file, by its column `case` and by the names of its columns.
type Rows = HashMap<String, HashMap<String, String>>;

pub struct Targets {
    quoted: Rows,
    bars: Rows,
}

impl Targets {
    /// The file of `bars` has the columns `case`, and `bar_us` or `bar_ratio`, which is a lead over the peer.
    pub fn read(bars: Option<&Path>) -> Result<Self> {
        let read = |path: &Path| {
            let rows = std::fs::read_to_string(path).map_err(Into::into).and_then(|it| parse(&it));
            rows.with_context(|| format!("{} cannot be read", path.display()))
        };
        Ok(Self { quoted: parse(QUOTED)?, bars: bars.map(read).transpose()?.unwrap_or_default() })
    }

    pub fn annotate(&self, case: &str, record: &mut Record) {
        let number = |rows: &Rows, column: &str| rows.get(case)?.get(column)?.parse::<f64>().ok();
        let peer = self.quoted.get(case).and_then(|row| row.get("peer")).cloned();
        record.quoted_peer = peer.zip(number(&self.quoted, "peer_us"));
        let lead = record.best_peer().zip(number(&self.bars, "bar_ratio"));
        let bar = number(&self.bars, "bar_us").or(lead.map(|((_, us), ratio)| us / ratio));
        record.bar_us = bar.or(record.bar_us);
    }
}

fn parse(text: &str) -> Result<Rows> {
    let mut reader = csv::ReaderBuilder::new().trim(csv::Trim::All).from_reader(text.as_bytes());
    let named = |row: csv::Result<HashMap<String, String>>| {
        let mut row = row?;
        row.retain(|_, cell| !cell.is_empty());
        for (column, cell) in &row {
            if column.ends_with("_us") || column.ends_with("_ratio") {
                cell.parse::<f64>().with_context(|| format!("{cell:?} is not a number"))?;
            }
        }
        Ok((row.remove("case").context("a row has no cell in the column \"case\"")?, row))
    };
    reader.deserialize().map(named).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_are_found_by_name() {
        let bars = "\u{feff}bar_us,case,bar_ratio\r\n850,\"a, b\",\r\n\r\n,c,2\r\n";
        let targets = Targets { bars: parse(bars).unwrap(), quoted: Rows::new() };
        let bar = |case| {
            let mut record = Record { peers: [("x".into(), 10.0)].into(), ..Record::default() };
            targets.annotate(case, &mut record);
            record.bar_us
        };
        assert_eq!(["a, b", "c", "d"].map(bar), [Some(850.0), Some(5.0), None]);
        assert!(parse("name,bar_us\na,1").unwrap_err().to_string().contains("case"));
        assert!(parse("case,bar_us\na,x").unwrap_err().to_string().contains("not a number"));
    }

    #[test]
    fn each_quoted_figure_is_of_a_case() {
        let cases = crate::cases::all();
        for (name, row) in Targets::read(None).unwrap().quoted {
            assert!(row.len() == 2 && cases.iter().any(|case| case.name == name), "{name}");
        }
    }
}

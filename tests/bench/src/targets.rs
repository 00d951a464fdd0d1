//! Bars and peers' figures from a CSV file with the columns `case`, `peer`, `peer_us` and `bar_us`.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result};

use crate::results::Record;

#[derive(Debug, PartialEq)]
pub struct Target {
    peer: Option<(String, f64)>,
    bar_us: Option<f64>,
}

impl Target {
    pub fn annotate(&self, record: &mut Record) {
        record.quoted_peer.clone_from(&self.peer);
        record.bar_us = self.bar_us.or(record.bar_us);
    }
}

pub fn read(path: &Path) -> Result<HashMap<String, Target>> {
    let text = std::fs::read_to_string(path).map_err(Into::into);
    text.and_then(|text| parse(&text)).with_context(|| format!("{} cannot be read", path.display()))
}

fn parse(text: &str) -> Result<HashMap<String, Target>> {
    let mut lines = text.trim_start_matches('\u{feff}').lines().map(cells);
    let header = lines.next().unwrap_or_default();
    let column = |name| {
        header
            .iter()
            .position(|cell| *cell == name)
            .with_context(|| format!("it has no column {name:?}"))
    };
    let [case, peer, peer_us, bar_us] =
        [column("case")?, column("peer")?, column("peer_us")?, column("bar_us")?];
    let target = |row: Vec<&str>| {
        let cell = |index: usize| row.get(index).copied().unwrap_or_default();
        let number = |index| {
            let text = Some(cell(index)).filter(|text| !text.is_empty());
            text.map(str::parse)
                .transpose()
                .with_context(|| format!("{:?} is not a number", cell(index)))
        };
        let peer = number(peer_us)?.map(|us| (cell(peer).to_owned(), us));
        Ok((cell(case).to_owned(), Target { peer, bar_us: number(bar_us)? }))
    };
    lines.filter(|row| row != &[""]).map(target).collect()
}

/// The cells of a line. A comma between quotes belongs to its cell.
fn cells(line: &str) -> Vec<&str> {
    let mut is_quoted = false;
    let ends_cell = |character| {
        is_quoted ^= character == '"';
        character == ',' && !is_quoted
    };
    line.split(ends_cell).map(|cell| cell.trim().trim_matches('"')).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_are_found_by_name() {
        let targets =
            parse("\u{feff}bar_us,case,peer,peer_us\r\n850,a,\"x, y\",1.5\r\n\r\n9,b,,\r\n")
                .unwrap();
        assert_eq!(targets["a"], Target { peer: Some(("x, y".into(), 1.5)), bar_us: Some(850.0) });
        assert_eq!((targets.len(), &targets["b"].peer), (2, &None));
        assert!(parse("case,peer\n").unwrap_err().to_string().contains("peer_us"));
    }
}

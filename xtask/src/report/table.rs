//! The table of every case that is not a point of a sweep.

use std::collections::{BTreeMap, BTreeSet};

use super::results::{Record, Results, microseconds, sweep_point};

/// The groups of cases, in the table's order. Any others follow.
const GROUPS: &[&str] = &[
    "prove/",
    "rate/",
    "groth16/",
    "command/",
    "serve/",
    "pcs/",
    "merkle/",
    "msm/",
    "ntt/",
    "intt/",
    "lde/",
    "small/",
    "vector/",
    "sparse/",
    "global-trace/",
    "transpose/",
    "l2/",
    "pool/",
    "upload/",
    "cpu/",
];

/// The group that has a table of its own.
const SHAPES: &str = "cpu-shapes/";

pub fn render(runs: &[Results]) -> String {
    let mut rows = BTreeMap::new();
    for (run, results) in runs.iter().enumerate() {
        for (name, record) in results.cases.iter().filter(|(name, _)| sweep_point(name).is_none()) {
            let group = GROUPS.iter().position(|group| name.starts_with(group));
            rows.insert((group.unwrap_or(GROUPS.len()), name), (run, record));
        }
    }
    let used: BTreeSet<usize> = rows.values().map(|&(run, _)| run).collect();
    let letters: BTreeMap<_, _> = used.iter().zip('A'..).collect();

    let table = |wanted: &dyn Fn(&str) -> bool| {
        let mut text = String::from(
            "| Case | Provium, µs | Peer in the same run, µs | Quoted peer, µs | Share of the ceiling |\n\
             |---|--:|---|---|--:|\n",
        );
        for ((_, name), (run, record)) in rows.iter().filter(|((_, name), _)| wanted(name)) {
            let share = record.share_of_copy().map(|share| format!("{share:.0}%"));
            let us = microseconds(record.us);
            let peer = peer_cells(record);
            let run =
                if letters.len() > 1 { format!(" ({})", letters[run]) } else { String::new() };
            text += &format!("| `{name}`{run} | {us} | {peer} | {} |\n", share.unwrap_or_default());
        }
        text
    };
    let mut text = table(&|name| !name.starts_with(SHAPES));
    text += "\nTimes are medians. The ceiling is a device copy, in the same run, that reads and writes as \
             many bytes as the input and\nthe output have.\n\n";
    for ((_, name), (_, record)) in rows.iter().filter(|((_, name), _)| !name.starts_with("cpu")) {
        text.extend(record.note.iter().map(|note| format!("- `{name}`: {note}.\n")));
    }
    for (&&run, letter) in &letters {
        let Results { commit, device, processor, .. } = &runs[run];
        let host = if processor.is_empty() || processor == device {
            String::new()
        } else {
            format!("; {processor}")
        };
        let run = if letters.len() > 1 { format!("Run {letter}") } else { "The run".into() };
        text += &format!("- {run}: commit `{commit}` on {device}{host}.\n");
    }
    if rows.keys().any(|(_, name)| name.starts_with(SHAPES)) {
        text += &format!(
            "\n### Other shapes on the CPU\n\n{}",
            table(&|name| name.starts_with(SHAPES))
        );
    }
    text
}

/// The name, time and ratio of the fastest peer of the run, and of the quoted one if that is another.
fn peer_cells(record: &Record) -> String {
    let measured = record.best_peer();
    let quoted = record.quoted_peer.as_ref().map(|(name, us)| (name.as_str(), *us));
    let quoted = quoted.filter(|(name, _)| measured.is_none_or(|(other, _)| other != *name));
    let caveat = if record.precomputes { ", against our precomputation" } else { "" };
    let cell = |(name, us)| format!("{name} {} ({:.2}×{caveat})", microseconds(us), us / record.us);
    [measured, quoted].map(|peer| peer.map(cell).unwrap_or_default()).join(" | ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn later_runs_win_and_quoted_peers_are_marked() {
        let runs = [
            r#"{"commit": "1", "device": "H100", "cases": {
                "ntt/a": {"us": 9},
                "ntt/b": {"us": 100, "precomputes": true, "peers": {"x": 300}, "quoted_peer": ["y", 200]},
                "sweep/length/row-major/1": {"us": 1}}}"#,
            r#"{"commit": "2", "device": "H100", "cases": {
                "ntt/a": {"us": 800, "peers": {"x": 1600, "device copy": 400}, "quoted_peer": ["x", 1500]}}}"#,
        ];
        let table = render(&runs.map(|run| serde_json::from_str(run).unwrap()));
        let rows: Vec<_> = table.lines().filter(|line| line.starts_with("| `")).collect();
        assert_eq!(
            rows,
            [
                "| `ntt/a` (B) | 800 | x 1600 (2.00×) |  | 50% |",
                "| `ntt/b` (A) | 100 | x 300 (3.00×, against our precomputation) | y 200 (2.00×, against our precomputation) |  |"
            ]
        );
    }
}

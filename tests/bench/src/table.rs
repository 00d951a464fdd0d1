//! The summary at the end of a run.

use crate::cases::Case;
use crate::results::{Results, microseconds, sweep_point};

/// A point of a sweep that costs this many times a neighbour is a cliff.
const CLIFF: f64 = 1.5;

pub fn print(cases: &[Case], results: &Results) {
    println!("\n{} on {}", results.commit, results.device);
    println!("{:<34}{:>9}{:>9} {:<5}{:>5}  peer of this run", "case", "µs", "bar", "", "copy");
    let mut sweeps: Vec<(&str, Vec<(u32, f64)>)> = Vec::new();
    for Case { name, .. } in cases {
        let Some(record) = results.cases.get(name) else { continue };
        if let Some(((sweep, point), cost)) =
            sweep_point(name).zip(record.picoseconds_per_element())
        {
            match sweeps.last_mut().filter(|(last, _)| *last == sweep) {
                Some((_, points)) => points.push((point, cost)),
                None => sweeps.push((sweep, vec![(point, cost)])),
            }
            continue;
        }
        let bar = record.bar_us.map(microseconds).unwrap_or_default();
        let verdict = record.bar_us.map_or("", |bar| if record.us <= bar { "met" } else { "MISS" });
        let share = record.share_of_copy().map(|share| format!("{share:.0}%")).unwrap_or_default();
        let caveat = if record.precomputes { " without our precomputation" } else { "" };
        let peer = record.best_peer().map(|(peer, us)| {
            format!("{peer}{caveat} {}, {:.2}x ", microseconds(us), us / record.us)
        });
        let note = record.note.as_ref().map(|note| format!("({note})")).unwrap_or_default();
        let us = microseconds(record.us);
        let peer = peer.unwrap_or_default();
        println!(
            "{}",
            format!("{name:<34}{us:>9}{bar:>9} {verdict:<5}{share:>5}  {peer}{note}").trim_end()
        );
    }
    for (sweep, points) in sweeps {
        println!("sweep/{sweep}, ps for each element; ! is over {CLIFF} times a neighbour");
        sweep_cells(&points).chunks(9).for_each(|line| println!("{}", line.concat().trim_end()));
    }
}

fn sweep_cells(points: &[(u32, f64)]) -> Vec<String> {
    let cell = |(index, &(point, cost)): (usize, &(u32, f64))| {
        let around = &points[index.saturating_sub(1)..points.len().min(index + 2)];
        let is_cliff = around.iter().any(|&(_, other)| cost > CLIFF * other);
        format!("{point:>5}:{:<6}", format!("{cost:.2}{}", if is_cliff { "!" } else { "" }))
    };
    points.iter().enumerate().map(cell).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_dearer_side_of_a_cliff_is_marked() {
        let cells = sweep_cells(&[(1, 2.0), (2, 3.0), (3, 4.6), (4, 4.0)]);
        let marks: Vec<_> = cells.iter().map(|cell| cell.contains('!')).collect();
        assert_eq!(marks, [false, false, true, false]);
    }
}

//! The plot of the sweeps: the cost of an element by length and by width, in both layouts.

use std::collections::{BTreeMap, BTreeSet};

use super::results::{Record, sweep_point};

const WIDTH: f64 = 900.0;
const HEIGHT: f64 = 380.0;
const TOP: f64 = 60.0;
const BOTTOM: f64 = 325.0;

/// The name of each sweep, the title of its axis, and the left and right of its panel.
const PANELS: [(&str, &str, f64, f64); 2] =
    [("length", "log₂ of the rows", 55.0, 640.0), ("width", "columns", 680.0, 885.0)];

/// The layouts and their colours, which can be told apart without colour vision.
const LAYOUTS: [(&str, &str); 2] = [("column-major", "#0072b2"), ("row-major", "#e69f00")];

const COPY_STYLE: &str = r##"stroke="#666" stroke-dasharray="5 4""##;

/// Picoseconds for each element, ours and a copy's, by sweep and point.
type Sweeps<'a> = BTreeMap<&'a str, BTreeMap<u32, (f64, Option<f64>)>>;

/// The SVG, or `None` if no case is a point of a sweep.
pub fn render(cases: &BTreeMap<&String, &Record>) -> Option<String> {
    let mut sweeps = Sweeps::new();
    for (name, record) in cases {
        if let Some(((sweep, point), cost)) =
            sweep_point(name).zip(record.picoseconds_per_element())
        {
            let copy = record.share_of_copy().map(|share| cost * share / 100.0);
            sweeps.entry(sweep).or_default().insert(point, (cost, copy));
        }
    }
    let highest =
        sweeps.values().flat_map(|points| points.values()).map(|point| point.0).reduce(f64::max)?;
    let step = tick_step(highest);
    let ticks = (highest / step).ceil();
    let y = |cost: f64| BOTTOM - (BOTTOM - TOP) * cost / (ticks * step);

    let mut svg = format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" font-family="sans-serif" font-size="12">
<rect width="100%" height="100%" fill="white"/>
"#
    );
    svg += &label(
        PANELS[0].2,
        20.0,
        "start",
        "BabyBear NTT of about 2²⁷ elements: picoseconds for each element",
    );
    let keys =
        LAYOUTS.map(|(layout, colour)| (layout, format!(r#"stroke="{colour}" stroke-width="2""#)));
    for (index, (name, style)) in
        keys.into_iter().chain([(Record::COPY, COPY_STYLE.into())]).enumerate()
    {
        let x = PANELS[0].2 + 140.0 * index as f64;
        svg +=
            &(line(&[(x, 38.0), (x + 24.0, 38.0)], &style) + &label(x + 30.0, 42.0, "start", name));
    }
    for cost in (0..=ticks as u32).map(|tick| f64::from(tick) * step) {
        svg += &label(PANELS[0].2 - 8.0, y(cost) + 4.0, "end", &(cost as f32).to_string());
        for (_, _, left, right) in PANELS {
            svg += &line(&[(left, y(cost)), (right, y(cost))], r##"stroke="#ddd""##);
        }
    }
    for panel in PANELS {
        svg += &render_panel(panel, &sweeps, &y);
    }
    Some(svg + "</svg>\n")
}

fn render_panel(
    (sweep, title, left, right): (&str, &str, f64, f64),
    sweeps: &Sweeps<'_>,
    y: &dyn Fn(f64) -> f64,
) -> String {
    let series: Vec<_> = (LAYOUTS.iter())
        .filter_map(|(layout, colour)| Some((sweeps.get(&*format!("{sweep}/{layout}"))?, colour)))
        .collect();
    let all: BTreeSet<u32> = series.iter().flat_map(|(points, _)| points.keys().copied()).collect();
    let x = |point: u32| {
        left + (right - left) * (all.range(..point).count() as f64 + 0.5) / all.len() as f64
    };

    let mut svg = label((left + right) / 2.0, BOTTOM + 40.0, "middle", title);
    svg.extend(
        all.iter().map(|&point| label(x(point), BOTTOM + 18.0, "middle", &point.to_string())),
    );
    if let Some((points, _)) = series.first() {
        let copies = points.iter().filter_map(|(&point, costs)| Some((x(point), y(costs.1?))));
        svg += &line(&copies.collect::<Vec<_>>(), COPY_STYLE);
    }
    for (points, colour) in series {
        let places: Vec<_> = points.iter().map(|(&point, costs)| (x(point), y(costs.0))).collect();
        svg += &line(&places, &format!(r#"stroke="{colour}" stroke-width="2""#));
        let dot = |(x, y): (f64, f64)| {
            format!("<circle cx=\"{x:.1}\" cy=\"{y:.1}\" r=\"3\" fill=\"{colour}\"/>\n")
        };
        svg.extend(places.into_iter().map(dot));
    }
    svg
}

/// The round step that reaches `highest` in at most eight.
fn tick_step(highest: f64) -> f64 {
    let unit = 10f64.powf((highest / 8.0).log10().floor());
    [1.0, 2.0, 5.0]
        .map(|factor| factor * unit)
        .into_iter()
        .find(|step| 8.0 * step >= highest)
        .unwrap_or(10.0 * unit)
}

fn label(x: f64, y: f64, anchor: &str, text: &str) -> String {
    format!("<text x=\"{x:.1}\" y=\"{y:.1}\" text-anchor=\"{anchor}\">{text}</text>\n")
}

fn line(places: &[(f64, f64)], style: &str) -> String {
    let places: Vec<_> = places.iter().map(|(x, y)| format!("{x:.1},{y:.1}")).collect();
    format!("<polyline points=\"{}\" fill=\"none\" {style}/>\n", places.join(" "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_point_of_a_sweep_is_drawn() {
        let record = Record { us: 800.0, elements: Some(1 << 27), ..Record::default() };
        let names =
            ["ntt/a", "sweep/length/row-major/2", "sweep/width/column-major/17"].map(String::from);
        let plot = |names: &[String]| render(&names.iter().map(|name| (name, &record)).collect());
        assert_eq!(plot(&names[..1]), None);
        assert_eq!(plot(&names).unwrap().matches("<circle").count(), 2);
    }
}

//! The estimates as SVG: cycles against each cost that varies, on scales of powers of two.

use maud::{Markup, html};

use super::Variant;
use crate::analyze::Figures;

const WIDTH: f64 = 420.0;
const HEIGHT: f64 = 300.0;
const LEFT: f64 = 90.0;
const TOP: f64 = 90.0;
const BELOW: f64 = 60.0;
const BLUE: &str = "#0b62a4";

type Figure = fn(&Figures) -> u64;

/// The powers of two that enclose some values.
struct Scale {
    low: u32,
    high: u32,
}

impl Scale {
    fn of(values: impl Iterator<Item = u64> + Clone) -> Scale {
        let powers = values.map(|value| value.max(1).ilog2());
        Scale { low: powers.clone().min().unwrap_or(0), high: powers.max().unwrap_or(0) + 1 }
    }

    /// From 0 to 1.
    fn share(&self, value: f64) -> f64 {
        (value.max(1.0).log2() - f64::from(self.low)) / f64::from(self.high - self.low)
    }

    fn ticks(&self) -> impl Iterator<Item = f64> {
        (self.low..=self.high)
            .step_by((self.high - self.low).div_ceil(6) as usize)
            .map(|power| f64::from(power).exp2())
    }
}

/// `axes` names the values that label a point.
pub(super) fn render(variants: &[Variant], axes: &str) -> String {
    let points: Vec<_> = variants.iter().filter_map(|it| Some((it, it.built.as_ref()?.estimate))).collect();
    let costs: [(&str, Figure); 3] = [
        ("operators", |it| it.operators),
        ("memory banks", |it| it.memory_banks),
        ("register bytes", |it| it.register_bytes),
    ];
    let mut panels: Vec<_> = costs
        .into_iter()
        .filter(|(_, cost)| points.iter().any(|(_, it)| cost(it) != cost(&points[0].1)))
        .collect();
    panels.extend(panels.is_empty().then_some(costs[0]));
    let (width, height) = (LEFT + WIDTH + 220.0, TOP + (HEIGHT + BELOW) * panels.len() as f64);
    let svg = html! {
        svg xmlns="http://www.w3.org/2000/svg" viewBox={ "0 0 " (width) " " (height) } width=(width)
            font-family="sans-serif" font-size="11" {
            rect width="100%" height="100%" fill="white" {}
            text x=(LEFT) y="26" font-size="15" font-weight="bold" { "Estimates, not results of synthesis" }
            text x=(LEFT) y="46" {
                "Lower left is better. "
                "Filled points are worth synthesising: no variant beats them in every estimate."
            }
            text x=(LEFT) y="62" { "Labels: " (axes) }
            @for (row, (name, cost)) in panels.into_iter().enumerate() {
                g transform={ "translate(" (LEFT) " " (TOP + (HEIGHT + BELOW) * row as f64) ")" } {
                    (panel(&points, name, cost))
                }
            }
        }
        "\n"
    };
    svg.into_string()
}

/// Cycles against one cost.
fn panel(points: &[(&Variant, Figures)], name: &str, cost: Figure) -> Markup {
    let costs = Scale::of(points.iter().map(|(_, it)| cost(it)));
    let cycles = Scale::of(points.iter().map(|(_, it)| it.cycles));
    let x = |value| (costs.share(value) * WIDTH).round();
    let y = |value| ((1.0 - cycles.share(value)) * HEIGHT).round();
    let mut points = points.to_vec();
    // The marked ones come last, so that they lie on top.
    points.sort_by_key(|(variant, _)| variant.is_worth_synthesising);
    let mut labels = Vec::<(f64, f64)>::new();
    let mut free_line = |x: f64, y: f64| {
        let is_free = |y: &f64| labels.iter().all(|at| (at.0 - x).abs() > 50.0 || (at.1 - y).abs() > 11.0);
        let y = (0..).map(|line| y + 12.0 * f64::from(line)).find(is_free).unwrap_or(y);
        labels.push((x, y));
        y
    };
    html! {
        @for tick in costs.ticks() {
            path d={ "M" (x(tick)) " 0V" (HEIGHT) } stroke="#ddd" {}
            text x=(x(tick)) y=(HEIGHT + 16.0) text-anchor="middle" { (tick as u128) }
        }
        @for tick in cycles.ticks() {
            path d={ "M0 " (y(tick)) "H" (WIDTH) } stroke="#ddd" {}
            text x="-8" y=(y(tick) + 4.0) text-anchor="end" { (tick as u128) }
        }
        text x=(WIDTH / 2.0) y=(HEIGHT + 34.0) text-anchor="middle" { "estimated " (name) }
        text transform={ "translate(-74 " (HEIGHT / 2.0) ") rotate(-90)" } text-anchor="middle" { "estimated cycles" }
        @for (variant, estimate) in points {
            @let (x, y) = (x(cost(&estimate) as f64), y(estimate.cycles as f64));
            @let (fill, stroke) = if variant.is_worth_synthesising { (BLUE, "none") } else { ("white", "#777") };
            circle cx=(x) cy=(y) r="4.5" fill=(fill) stroke=(stroke) { title { (variant.name) } }
            @if variant.is_worth_synthesising {
                text x=(x + 7.0) y=(free_line(x, y) - 5.0) fill=(BLUE) { (variant.values.join(", ")) }
            }
        }
    }
}

//! The estimates as SVG: cycles against each cost that varies, on scales of powers of two.

use std::fmt::Write;

use super::Variant;
use crate::analyze::Estimate;

const WIDTH: f64 = 420.0;
const HEIGHT: f64 = 300.0;
const LEFT: f64 = 90.0;
const TOP: f64 = 90.0;
const BELOW: f64 = 60.0;

type Figure = fn(&Estimate) -> u64;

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
    let mut svg = format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 {width} {height}\" width=\"{width}\" font-family=\"sans-serif\" font-size=\"11\">\n\
         <rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n\
         <text x=\"{LEFT}\" y=\"26\" font-size=\"15\" font-weight=\"bold\">Estimates, not results of synthesis</text>\n\
         <text x=\"{LEFT}\" y=\"46\">Lower left is better. Filled points are worth synthesising: no variant beats them in every estimate.</text>\n\
         <text x=\"{LEFT}\" y=\"62\">Labels: {axes}</text>\n"
    );
    let cycles = Scale::of(points.iter().map(|(_, it)| it.cycles));
    for (panel, (name, cost)) in panels.into_iter().enumerate() {
        let scale = Scale::of(points.iter().map(|(_, it)| cost(it)));
        let (x, y) = (|value| scale.share(value) * WIDTH, |value| (1.0 - cycles.share(value)) * HEIGHT);
        _ = writeln!(svg, "<g transform=\"translate({LEFT} {})\">", TOP + (HEIGHT + BELOW) * panel as f64);
        for tick in scale.ticks() {
            let at = x(tick);
            _ = writeln!(
                svg,
                "<path d=\"M{at:.1} 0V{HEIGHT}\" stroke=\"#ddd\"/><text x=\"{at:.1}\" y=\"{}\" text-anchor=\"middle\">{tick}</text>",
                HEIGHT + 16.0
            );
        }
        for tick in cycles.ticks() {
            let at = y(tick);
            _ = writeln!(
                svg,
                "<path d=\"M0 {at:.1}H{WIDTH}\" stroke=\"#ddd\"/><text x=\"-8\" y=\"{:.1}\" text-anchor=\"end\">{tick}</text>",
                at + 4.0
            );
        }
        _ = writeln!(
            svg,
            "<text x=\"{}\" y=\"{}\" text-anchor=\"middle\">estimated {name}</text>",
            WIDTH / 2.0,
            HEIGHT + 34.0
        );
        _ = writeln!(
            svg,
            "<text transform=\"translate(-74 {}) rotate(-90)\" text-anchor=\"middle\">estimated cycles</text>",
            HEIGHT / 2.0
        );
        let mut labels = Vec::<(f64, f64)>::new();
        // The marked ones come last, so that they lie on top.
        for is_marked in [false, true] {
            for (variant, estimate) in points.iter().filter(|(it, _)| it.is_worth_synthesising == is_marked) {
                let (x, y) = (x(cost(estimate) as f64), y(estimate.cycles as f64));
                let paint = if is_marked { "fill=\"#0b62a4\"" } else { "fill=\"white\" stroke=\"#777\"" };
                _ = writeln!(
                    svg,
                    "<circle cx=\"{x:.1}\" cy=\"{y:.1}\" r=\"4.5\" {paint}><title>{}</title></circle>",
                    variant.name
                );
                if is_marked {
                    let is_free =
                        |y: &f64| labels.iter().all(|at| (at.0 - x).abs() > 50.0 || (at.1 - y).abs() > 11.0);
                    let y = (0..).map(|line| y + 12.0 * f64::from(line)).find(is_free).unwrap_or(y);
                    labels.push((x, y));
                    _ = writeln!(
                        svg,
                        "<text x=\"{:.1}\" y=\"{:.1}\" fill=\"#0b62a4\">{}</text>",
                        x + 7.0,
                        y - 5.0,
                        variant.values.join(", ")
                    );
                }
            }
        }
        svg += "</g>\n";
    }
    svg + "</svg>\n"
}

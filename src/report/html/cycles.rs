//! Where the cycles go: a bar for each kernel's loops, nested as they are in the source.

use maud::{Markup, html};

use crate::report::Bar;

/// Each bar is as long as its cycles, and the part that is its own is darker.
pub(super) fn picture(bars: &[Bar]) -> Markup {
    let longest = bars.iter().map(|bar| bar.cycles).max().unwrap_or(0).max(1);
    let width = |cycles: u64, of: u64| format!("width:{:.1}%", 100.0 * cycles as f64 / of.max(1) as f64);
    html! {
        @if !bars.is_empty() {
            h2 { "Where the estimated cycles go" }
            table.cycles {
                @for bar in bars {
                    tr {
                        th style=(format!("padding-left:{}em", bar.depth.min(12))) { (bar.label) }
                        td { div style=(width(bar.cycles, longest)) { div style=(width(bar.own_cycles, bar.cycles)) {} } }
                        td { (bar.cycles) }
                        td { (bar.remark) }
                    }
                    "\n"
                }
            }
        }
    }
}

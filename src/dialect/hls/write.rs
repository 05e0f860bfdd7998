//! Writes a pragma in the spelling that every version of Vitis HLS takes.

use std::fmt::{Display, Formatter, Result};

use super::{Inlining, Interface, Pragma};
use crate::dialect::{Split, SplitKind, Unroll};

/// ` key=value`, or nothing without a value.
fn option(key: impl Display, value: Option<impl Display>) -> String {
    value.map(|value| format!(" {key}={value}")).unwrap_or_default()
}

/// ` word`, or nothing.
fn flag(word: &str, is_set: bool) -> String {
    if is_set { format!(" {word}") } else { String::new() }
}

fn split(Split { kind, dimension }: &Split) -> String {
    match kind {
        SplitKind::Complete => format!("complete dim={dimension}"),
        SplitKind::Cyclic(factor) => format!("cyclic factor={factor} dim={dimension}"),
        SplitKind::Block(factor) => format!("block factor={factor} dim={dimension}"),
    }
}

impl Display for Pragma {
    fn fmt(&self, out: &mut Formatter) -> Result {
        let parts = match self {
            Pragma::Unroll { factor, skip_exit_check } => {
                let factor = match factor {
                    Unroll::Full => None,
                    Unroll::Off => Some("1"),
                    Unroll::By(factor) => Some(factor.text.as_str()),
                };
                vec!["unroll".into(), option("factor", factor), flag("skip_exit_check", *skip_exit_check)]
            }
            Pragma::Pipeline { interval, style, rewind } => vec![
                "pipeline".into(),
                option("II", interval.as_ref()),
                option("style", *style),
                flag("rewind", *rewind),
            ],
            Pragma::PipelineOff => vec!["pipeline off".into()],
            Pragma::Flatten(is_on) => vec!["loop_flatten".into(), flag("off", !is_on)],
            Pragma::TripCount { min, max, average } => vec![
                "loop_tripcount".into(),
                option("min", min.as_ref()),
                option("max", max.as_ref()),
                option("avg", average.as_ref()),
            ],
            Pragma::Dependence(claim) => vec![
                "dependence".into(),
                option("variable", claim.variable.as_ref()),
                if claim.within_iteration { " intra" } else { " inter" }.into(),
                claim.direction.iter().map(|direction| format!(" {direction}")).collect(),
                option("distance", claim.distance.as_ref()),
                format!(" {}", claim.exists),
            ],
            Pragma::Dataflow => vec!["dataflow".into()],
            Pragma::Inline(how) => vec![
                "inline".into(),
                flag("off", *how == Inlining::Off),
                flag("recursive", *how == Inlining::Recursive),
            ],
            Pragma::Partition { variable, split: how } => {
                vec![format!("array_partition variable={variable} "), split(how)]
            }
            Pragma::Reshape { variable, split: how } => {
                vec![format!("array_reshape variable={variable} "), split(how)]
            }
            Pragma::Stream { variable, depth } => {
                vec![format!("stream variable={variable}"), option("depth", depth.as_ref())]
            }
            Pragma::BindStorage { variable, kind, implementation, latency } => vec![
                format!("bind_storage variable={variable}"),
                option("type", kind.as_ref()),
                option("impl", implementation.as_ref()),
                option("latency", latency.as_ref()),
            ],
            Pragma::Interface(Interface { mode, port, bundle, offset, options }) => vec![
                format!("interface {mode}"),
                option("port", port.as_ref()),
                option("offset", offset.as_ref()),
                option("bundle", bundle.as_ref()),
                options.iter().map(|(key, amount)| option(key, Some(amount))).collect(),
            ],
            Pragma::Alias { ports, distance } => {
                vec![format!("alias ports={}", ports.join(",")), option("distance", distance.as_ref())]
            }
            Pragma::Other { name, options } => {
                let options = options
                    .iter()
                    .map(|(key, value)| flag(key, value.is_none()) + &option(key, value.as_ref()));
                vec![name.clone(), options.collect()]
            }
        };
        parts.iter().try_for_each(|part| out.write_str(part))
    }
}

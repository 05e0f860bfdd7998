//! Compares what the two sides ask of the hardware, which no run can show.

use rustc_hash::FxHashMap;
use serde::Serialize;

use super::RULE;
use super::changes::Changes;
use super::pairing::Pairing;
use crate::dialect::{Design, Hint, SplitKind, Unroll, partition_for_banks};
use crate::finding::Finding;
use crate::sema::{AnnotationId, Builtin, Scope, StmtId, Type, VarId};
use crate::source::{Level, Place};

/// What each side asks for one loop, array, channel or kernel.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Request {
    pub subject: String,
    /// In the port.
    #[serde(flatten)]
    pub place: Place,
    pub original: Vec<String>,
    pub port: Vec<String>,
}

/// One side's requests, in words that are the same for both vendors.
struct Asker<'a> {
    design: &'a Design,
}

impl Asker<'_> {
    fn hints(&self, annotations: &[AnnotationId], word: impl Fn(Hint) -> Option<String>) -> Vec<String> {
        self.design.hints(annotations).filter_map(|(_, hint)| word(hint)).collect()
    }

    fn of_loop(&self, stmt: StmtId) -> Vec<String> {
        let unrolled = match self.design.unroll(stmt) {
            _ if self.design.facts().is_unrolled(stmt) => return vec!["full unrolling".into()],
            Some(Unroll::Full) => Some("full unrolling".into()),
            Some(Unroll::By(factor)) => {
                factor.value.filter(|&factor| factor > 1).map(|factor| format!("unrolling by {factor}"))
            }
            _ => None,
        };
        let pipelined = self.design.facts().is_pipelined(stmt).then(|| "pipelining".into());
        let others = self.hints(&self.design[stmt].annotations, |hint| match hint {
            Hint::Pipeline(interval) => {
                interval?.value.filter(|&cycles| cycles > 1).map(|cycles| format!("an interval of {cycles}"))
            }
            Hint::NoPipeline => Some("no pipelining".into()),
            Hint::Dependence(_) => Some("a dependence claim".into()),
            _ => None,
        });
        let mut all: Vec<_> = unrolled.into_iter().chain(pipelined).chain(others).collect();
        all.dedup();
        all
    }

    fn of_array(&self, var: VarId) -> Vec<String> {
        if self.design.facts().is_register(var) {
            return vec!["registers".into()];
        }
        let rank = self.design.types.dimensions(self.design[var].ty).1.len();
        let declared = self.design.hints(&self.design[var].annotations).map(|(_, hint)| hint);
        let has_banks = self
            .design
            .hints(&self.design[var].annotations)
            .any(|(_, hint)| matches!(hint, Hint::Banks(_) | Hint::BankBits(_)));
        let banks = partition_for_banks(self.design, var).map(|banking| Hint::Partition(banking.hints));
        let word = |hint: Hint| {
            let (verb, split) = match hint {
                Hint::Partition(split) => ("partition", split),
                Hint::Reshape(split) => ("reshape", split),
                _ => return None,
            };
            let axis = split
                .dimension
                .value
                .filter(|_| rank > 1)
                .map(|axis| format!(" of dimension {axis}"))
                .unwrap_or_default();
            Some(match split.kind {
                SplitKind::Complete => format!("a complete {verb}{axis}"),
                SplitKind::Cyclic(factor) => format!("a cyclic {verb} by {}{axis}", factor.value?),
                SplitKind::Block(factor) => format!("a block {verb} by {}{axis}", factor.value?),
            })
        };
        declared.chain(banks.filter(|_| has_banks)).filter_map(word).collect()
    }

    /// Arrays by function and name.
    fn arrays(&self) -> impl Iterator<Item = ((&str, &str), VarId)> {
        self.design
            .vars
            .iter()
            .filter(|(_, var)| matches!(self.design.types[var.ty], Type::Array { .. }))
            .filter_map(|(id, var)| {
                let Scope::Block(function) = var.scope else { return None };
                Some(((&self.design[function].name[..], &var.name[..]), id))
            })
    }
}

/// Lists all that either side asks for, and warns of what the port no longer does.
pub(super) fn compare(pairing: &Pairing, changes: &Changes, findings: &mut Vec<Finding>) -> Vec<Request> {
    let [original, port] = [pairing.original, pairing.port].map(|side| Asker { design: side.design });
    let mut requests = Vec::new();
    let mut add = |subject: String, place: Place, original: Vec<String>, port: Vec<String>, is_kept: bool| {
        let lost: Vec<_> =
            original.iter().filter(|asked| !is_kept && !port.contains(asked)).cloned().collect();
        if !lost.is_empty() {
            let instead = if port.is_empty() { "nothing".into() } else { port.join(", ") };
            let message = format!(
                "for {subject} the original asks for {}, and the port for {instead}",
                lost.join(", ")
            );
            findings.push(
                Finding::new(RULE, Level::Warning, place.clone(), message)
                    .help("this changes the hardware, which no run can show"),
            );
        }
        requests.extend((!original.is_empty() || !port.is_empty()).then_some(Request {
            subject,
            place,
            original,
            port,
        }));
    };
    let mut loops: Vec<_> = changes.loops.iter().map(|(&new, &old)| (new, old)).collect();
    loops.sort_by_key(|&(new, _)| port.design[new].tokens.first);
    for (new, old) in loops {
        let place = port.design.unit.place(port.design[new].tokens.first);
        add(
            format!("the loop on line {}", place.line),
            place,
            original.of_loop(old),
            port.of_loop(new),
            false,
        );
    }
    let by_function: FxHashMap<_, _> = original.arrays().collect();
    let by_name: FxHashMap<_, _> = original.arrays().map(|((_, name), var)| (name, var)).collect();
    for (key, new) in port.arrays() {
        let Some(&old) = by_function.get(&key).or(by_name.get(key.1)) else { continue };
        let place = port.design.unit.place(port.design[new].name_token);
        // A shift register that became a line buffer is another array.
        let is_other = original.design.types.size(original.design[old].ty)
            != port.design.types.size(port.design[new].ty);
        add(format!("the array `{}`", key.1), place, original.of_array(old), port.of_array(new), is_other);
    }
    for (id, own) in pairing.original.module.channels.iter() {
        let Some(new) = pairing.channels[id] else { continue };
        let its = &pairing.port.module.channels[new];
        let [before, after] = [(&original, own), (&port, its)].map(|(asker, channel)| {
            let io = asker.hints(&asker.design[channel.var].annotations, |hint| {
                if let Hint::Io(name) = hint { Some(format!("the interface `{name}`")) } else { None }
            });
            (channel.depth > 0)
                .then(|| format!("a depth of {}", channel.depth))
                .into_iter()
                .chain(io)
                .collect::<Vec<_>>()
        });
        let is_kept = pairing.capacity(new) >= own.depth
            && before.iter().all(|asked| asked.starts_with("a depth") || after.contains(asked));
        add(format!("the channel `{}`", its.name), pairing.port.channel_place(new), before, after, is_kept);
    }
    for (id, partner) in pairing.kernels.iter() {
        let (Some(partner), own) = (partner, &pairing.original.module.kernels[id]) else { continue };
        let its = &pairing.port.module.kernels[partner.kernel];
        let [before, after] = [(&original, own), (&port, its)].map(|(asker, kernel)| {
            let design = asker.design;
            let is_fence = |expr| matches!(design.as_builtin(expr), Some((Builtin::Fence, _)));
            let fence = design.reachable_exprs(kernel.function).any(is_fence).then(|| "a fence".into());
            let hints = asker.hints(&design[kernel.function].annotations, |hint| match hint {
                Hint::Simd(lanes) => {
                    lanes.value.filter(|&lanes| lanes > 1).map(|lanes| format!("{lanes} work-items at once"))
                }
                Hint::Dataflow => Some("dataflow".into()),
                Hint::ComputeUnits(_) if !kernel.shape.is_autorun => {
                    Some(kernel.shape.compute_units.iter().product::<u64>())
                        .filter(|&units| units > 1)
                        .map(|units| format!("{units} compute units"))
                }
                _ => None,
            });
            hints.into_iter().chain(fence).collect()
        });
        add(
            format!("the kernel `{}`", its.name),
            pairing.port.kernel_place(partner.kernel),
            before,
            after,
            false,
        );
    }
    requests
}

//! The hints of arrays, as `#pragma HLS` after their declarations.

use super::Translation;
use super::pragmas::{Outcomes, add_once};
use crate::cpp::explanations::PRAGMAS;
use crate::dialect::hls::Pragma;
use crate::dialect::{Design, Hint, Split, SplitKind, partition_for_banks};
use crate::edit::Code;
use crate::finding::Fidelity::{Approximate, Exact};
use crate::rules::partitions;
use crate::sema::*;
use std::collections::BTreeMap;

impl Translation<'_, '_> {
    /// The pragmas that follow a variable's declaration.
    pub(super) fn storage_hints(&mut self, var: VarId, outcomes: &mut Outcomes) -> Vec<Pragma> {
        let (design, variable, mut pragmas) = (self.design, &self.design[var].name, Vec::new());
        if !matches!(
            design.types[design[var].ty],
            Type::Array { .. } | Type::Pointer { space: Space::Local, .. }
        ) || matches!(
            (design[var].scope, design.types[design[var].ty]),
            (Scope::Block(_), Type::Pointer { .. })
        ) {
            return pragmas;
        }
        let partition = |split| Pragma::Partition { variable: variable.clone(), split };
        if design.facts().is_register_by_default(var) {
            pragmas.push(partition(Split::registers()));
            let message =
                format!("Intel keeps `{variable}` in registers by default, so it is partitioned completely");
            self.report(&PRAGMAS, design[var].name_token, Exact, message);
        }
        for &id in &design[var].annotations {
            // Xilinx's partitions say what Intel's hints cannot, so they count in a program for Intel too.
            let (fidelity, pragma) = match design.hint(id).or_else(|| design.xilinx_attribute(id)) {
                Some(Hint::Partition(split)) => (Exact, partition(self.spell_split(id, split, variable))),
                Some(Hint::Reshape(split)) => (
                    Exact,
                    Pragma::Reshape {
                        variable: variable.clone(),
                        split: self.spell_split(id, split, variable),
                    },
                ),
                Some(Hint::Banks(_) | Hint::BankWidth(_) | Hint::BankBits(_)) => {
                    let Some(banking) = partition_for_banks(design, var) else { continue };
                    (
                        if banking.is_exact { Exact } else { Approximate },
                        partition(self.spell_split(id, banking.hints, variable)),
                    )
                }
                Some(Hint::Memory(_)) => (Approximate, binding(design, var)),
                _ if ram_kind(design, id).is_some() => (Approximate, binding(design, var)),
                _ => continue,
            };
            add_once(&mut pragmas, &pragma);
            outcomes.insert(id, (fidelity, vec![pragma]));
        }
        pragmas
    }

    /// The pragmas for `array`, which is the memory behind a `__local` argument.
    pub(super) fn argument_hints(&mut self, var: VarId, array: &str) -> Code {
        let needed = partitions::needed(self.design, self.rw.options.partition_limit);
        let mut pragmas = self.storage_hints(var, &mut Outcomes::default());
        pragmas.extend(self.banks_for_lanes(var, &needed));
        for pragma in &mut pragmas {
            if let Pragma::Partition { variable, .. }
            | Pragma::Reshape { variable, .. }
            | Pragma::BindStorage { variable, .. } = pragma
            {
                *variable = array.into();
            }
        }
        self.aliases_in(&pragmas).then(super::pragma_lines(&pragmas))
    }

    /// The partitions that the pipelines need of an array, beyond those that its hints ask for.
    pub(super) fn banks_for_lanes(
        &mut self,
        var: VarId,
        needed: &BTreeMap<VarId, Vec<Split>>,
    ) -> Vec<Pragma> {
        let (Var { name, name_token, .. }, Some(splits)) = (&self.design[var], needed.get(&var)) else {
            return Vec::new();
        };
        self.report(&PRAGMAS, *name_token, Approximate, partitions::reason(name));
        let pragma = |split: &Split| {
            let kind = match split.kind.clone() {
                SplitKind::Cyclic(factor) => SplitKind::Cyclic(self.in_pragma(factor, name)),
                SplitKind::Block(factor) => SplitKind::Block(self.in_pragma(factor, name)),
                complete => complete,
            };
            Pragma::Partition { variable: name.clone(), split: Split { kind, ..split.clone() } }
        };
        splits.iter().map(pragma).collect()
    }

    fn spell_split(&mut self, id: AnnotationId, Split { kind, dimension }: Split, variable: &str) -> Split {
        let kind = match kind {
            SplitKind::Complete => SplitKind::Complete,
            SplitKind::Cyclic(factor) => SplitKind::Cyclic(self.spell(id, factor, variable)),
            SplitKind::Block(factor) => SplitKind::Block(self.spell(id, factor, variable)),
        };
        Split { kind, dimension: self.spell(id, dimension, variable) }
    }
}

/// The kind of RAM that one of Intel's hints on ports asks for.
fn ram_kind(design: &Design, hint: AnnotationId) -> Option<&'static str> {
    let is_above = |limit| design.amount(hint, 0).is_some_and(|it| it.value > Some(limit));
    match design[hint].name.as_str() {
        "simple_dual_port" | "simple_dual_port_memory" => Some("ram_s2p"),
        "max_replicates" if is_above(1) => Some("ram_1wnr"),
        "numreadports" if is_above(2) => Some("ram_1wnr"),
        _ => None,
    }
}

/// An array takes one `bind_storage`, which says all that its hints do about its memory.
fn binding(design: &Design, var: VarId) -> Pragma {
    let Var { name, annotations, space, .. } = &design[var];
    let implementation = design.hints(annotations).find_map(|(_, hint)| match hint {
        Hint::Memory(kind) => {
            Some(if kind.is_some_and(|it| it == "MLAB") { "lutram" } else { "bram" }.into())
        }
        _ => None,
    });
    let ram = annotations.iter().find_map(|&hint| ram_kind(design, hint));
    let kind = match (space, ram) {
        (Space::Constant, Some("ram_1wnr")) => "rom_np",
        (Space::Constant, _) => "rom_2p",
        _ => ram.unwrap_or("ram_2p"),
    };
    Pragma::BindStorage { variable: name.clone(), kind: Some(kind.into()), implementation, latency: None }
}

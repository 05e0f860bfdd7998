//! Hardware hints, as `#pragma HLS` inside the loop or after the variable that they are about.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::kernels::is_about_launches;
use super::{Translation, is_class};
use crate::cpp::explanations::PRAGMAS;
use crate::dialect::hls::{PipelineStyle, Pragma, is_pragma_keyword};
use crate::dialect::{
    Amount, Dependence, Design, Dialect, Hint, Split, SplitKind, Unroll, partition_for_banks, pragma_site,
};
use crate::edit::{Assumption, Code, first_free, portable_text};
use crate::finding::Fidelity::{self, Approximate, Dropped, Exact};
use crate::preprocess::Tokens;
use crate::rules::engine::Report;
use crate::rules::partitions;
use crate::sema::*;
use crate::source::text::words;

/// Attributes that C++ compilers read as OpenCL's do.
const SHARED_ATTRIBUTES: [&str; 8] =
    ["aligned", "packed", "unused", "noinline", "always_inline", "const", "pure", "may_alias"];

/// What each hint becomes.
pub(super) type Outcomes = FxHashMap<AnnotationId, (Fidelity, Vec<Pragma>)>;

impl Translation<'_, '_> {
    pub(super) fn annotations(&mut self) {
        let (design, mut outcomes) = (self.design, Outcomes::default());
        self.loop_hints(&mut outcomes);
        let needed = partitions::needed(design, self.rw.options.partition_limit);
        for stmt in
            design.stmts.values().filter(|it| it.parent.is_some_and(|it| design.as_loop(it).is_none()))
        {
            let StmtKind::Declaration(declaration) = stmt.kind else { continue };
            let vars = design[declaration].vars.iter();
            let of_var =
                |&var| [self.storage_hints(var, &mut outcomes), self.banks_for_lanes(var, &needed)].concat();
            let pragmas: Vec<_> = vars.flat_map(of_var).collect();
            self.pragmas_after(stmt.tokens.last, self.editor.indentation(stmt.tokens.first), &pragmas);
        }
        // The kernel's opening declares the arrays of `__local` arguments, with these pragmas.
        for &var in design.kernels().flat_map(|(_, kernel)| &kernel.parameters) {
            self.storage_hints(var, &mut outcomes);
        }
        self.block_hints(&mut outcomes);
        self.table_hints(&mut outcomes);
        self.remove_annotations(&outcomes);
    }

    fn loop_hints(&mut self, outcomes: &mut Outcomes) {
        let design = self.design;
        let was_ndrange = |kernel: &&Function| {
            !self.rw.signature(design.unit.locate(kernel.name_token), &kernel.name).added.is_empty()
        };
        let bodies =
            design.kernels().map(|(_, kernel)| kernel).filter(was_ndrange).filter_map(|kernel| kernel.body);
        let per_item: FxHashSet<_> =
            bodies.flat_map(|body| design.callees(body).into_iter().chain([design[body].function])).collect();
        let mut of_loops = BTreeMap::<StmtId, Vec<Pragma>>::new();
        for (stmt, _) in design.loops() {
            for (id, hint) in design.hints(&design[stmt].annotations) {
                let (fidelity, placed) = self.loop_hint(stmt, id, hint);
                placed
                    .iter()
                    .for_each(|(inner, pragma)| add_once(of_loops.entry(*inner).or_default(), pragma));
                outcomes.insert(id, (fidelity, placed.into_iter().map(|(_, pragma)| pragma).collect()));
            }
            let own = of_loops.entry(stmt).or_default();
            let is_said = own.iter().any(|it| matches!(it, Pragma::Pipeline { .. } | Pragma::PipelineOff));
            // In an NDRange kernel it is the work-items that Intel pipelines. Vitis does the same where it
            // can unroll the loops inside, unless they are pipelined themselves.
            let is_inside_items =
                || per_item.contains(&design[stmt].function) && !self.is_new(design[stmt].tokens.first);
            if design.facts().is_pipelined(stmt)
                && !is_said
                && !(is_inside_items() && design.facts().has_fixed_trips(stmt))
            {
                own.insert(0, Pragma::pipeline(None));
                let message = "Intel pipelines this loop by default, so it gets `#pragma HLS pipeline`";
                if !self.is_new(design[stmt].tokens.first) {
                    self.report(&PRAGMAS, design[stmt].tokens.first, Approximate, message);
                }
            }
        }
        for (stmt, mut pragmas) in of_loops {
            // A pipeline that stalls on an empty stream would hold back results that others wait for.
            let has_streams =
                design[design[stmt].function].body.is_some_and(|it| design.facts().effects(it).channel);
            for pragma in pragmas.iter_mut().filter(|_| has_streams) {
                if let Pragma::Pipeline { style, .. } = pragma {
                    *style = Some(PipelineStyle::Flushable);
                }
            }
            pragmas.extend(self.would_widen_claim(stmt, &pragmas).then_some(Pragma::Flatten(false)));
            self.open_with_pragmas(design.as_loop(stmt).expect("these are loops").body, &pragmas);
        }
    }

    /// The number as the user wrote it, unless that means nothing outside the macro that the hint is in.
    /// `owner` tells apart the aliases that share a block.
    pub(super) fn spell(&mut self, id: AnnotationId, amount: Amount, owner: &str) -> Amount {
        let (hint, unit) = (&self.design[id], &self.design.unit);
        let site = match hint.syntax {
            Syntax::Pragma(index) => pragma_site(unit, &unit.pragmas[index]),
            Syntax::Attribute { specifier } => unit[specifier.first].span,
        };
        let parameters =
            unit.macro_around(site).and_then(|it| unit.macros[it].parameters.as_deref()).unwrap_or_default();
        let has = |wanted: &dyn Fn(&str) -> bool| words(amount.text.as_bytes()).any(wanted);
        if has(&|word| parameters.iter().any(|&it| &unit.symbols[it] == word)) {
            let written = hint
                .arguments
                .iter()
                .find(|it| it.value.and_then(|it| self.design.constant_integer(it)) == amount.value);
            return match written.map(|it| portable_text(unit, it.tokens)).filter(|_| amount.value.is_some()) {
                Some(text) => self.in_pragma(Amount { text, ..amount }, owner),
                None => amount.value.map_or(amount, Amount::from),
            };
        }
        self.in_pragma(amount, owner)
    }

    /// Vitis does not expand a macro whose name, in lower case, is a keyword of the pragma.
    fn in_pragma(&mut self, amount: Amount, owner: &str) -> Amount {
        let keyword = words(amount.text.as_bytes()).find(|word| is_pragma_keyword(word));
        let text = match keyword {
            Some(keyword) => {
                let stem = format!("{owner}_{}", keyword.to_ascii_lowercase());
                let alias = first_free(&stem, |name| {
                    self.design.unit.symbols.find(name).is_some()
                        || self.aliases.get(name).is_some_and(|it| *it != amount.text)
                });
                self.aliases.insert(alias.clone(), amount.text.clone());
                alias
            }
            None if amount.is_word() => return amount,
            None => amount.operand(),
        };
        Amount { text, ..amount }
    }

    /// The pragmas for one hint, each with the loop that it goes into.
    fn loop_hint(&mut self, stmt: StmtId, id: AnnotationId, hint: Hint) -> (Fidelity, Vec<(StmtId, Pragma)>) {
        let (design, facts) = (self.design, self.design.facts());
        let unroll = |factor| Pragma::Unroll { factor, skip_exit_check: false };
        let (fidelity, pragma) = match hint {
            Hint::Unroll(Unroll::Full) if !facts.has_fixed_trips(stmt) => (Approximate, unroll(Unroll::Full)),
            Hint::Unroll(Unroll::By(factor)) => (Exact, unroll(Unroll::By(self.spell(id, factor, "loop")))),
            Hint::Unroll(factor) => (Exact, unroll(factor)),
            Hint::Pipeline(interval) if facts.is_pipelined(stmt) || design.dialect == Dialect::Xilinx => {
                // On Intel the interval is a requirement, and here it is a target.
                let fidelity = if design.dialect == Dialect::Intel { Approximate } else { Exact };
                (fidelity, Pragma::pipeline(interval.map(|interval| self.spell(id, interval, "loop"))))
            }
            Hint::NoPipeline => (Exact, Pragma::PipelineOff),
            Hint::Flatten(is_on) => (Exact, Pragma::Flatten(is_on)),
            Hint::Dependence(claim) => {
                return (
                    Approximate,
                    self.dependence(stmt, id, claim).into_iter().map(|it| (stmt, it)).collect(),
                );
            }
            Hint::Coalesce(levels) => {
                let levels =
                    levels.and_then(|it| it.value).map_or(usize::MAX, |levels| levels.max(0) as usize);
                let nest = std::iter::successors(Some(stmt), |&outer| self.only_loop_in(outer)).take(levels);
                return (Approximate, nest.skip(1).map(|inner| (inner, Pragma::Flatten(true))).collect());
            }
            _ if design[id].name == "xcl_loop_tripcount" => {
                let [min, max, average] =
                    [0, 1, 2].map(|at| Some(self.spell(id, design.amount(id, at)?, "loop")));
                (Exact, Pragma::TripCount { min, max, average })
            }
            _ if design.is_serial_hint(id) => (Approximate, Pragma::PipelineOff),
            _ => match self.block_hint(id) {
                Some(outcome) => outcome,
                None => return (Dropped, Vec::new()),
            },
        };
        (fidelity, vec![(stmt, pragma)])
    }

    /// Vitis merges a loop with the one around it unasked, and a claim then covers the iterations of both.
    fn would_widen_claim(&self, stmt: StmtId, pragmas: &[Pragma]) -> bool {
        let design = self.design;

        let claims = |it: StmtId| {
            design
                .hints(&design[it].annotations)
                .filter_map(|(_, hint)| match hint {
                    Hint::Dependence(claim) => Some(Dependence { expr: None, ..claim }),
                    _ => None,
                })
                .collect::<Vec<_>>()
        };
        let covers = |outer: StmtId| {
            let is_total = |it: &Dependence| it.variable.is_none() && it.denies_all();
            let theirs = claims(outer);
            theirs.iter().any(is_total) || claims(stmt).iter().all(|it| theirs.contains(it))
        };
        let merged = |&inner: &StmtId| {
            design
                .ancestors(inner)
                .find(|&it| design.facts().is_rolled(it))
                .filter(|&it| self.only_loop_in(it) == Some(inner))
        };
        pragmas.iter().any(|it| matches!(it, Pragma::Dependence(claim) if !claim.within_iteration))
            && !pragmas.iter().any(|it| matches!(it, Pragma::Flatten(_)))
            && !std::iter::successors(merged(&stmt), merged).all(covers)
    }

    /// The one rolled loop directly inside `outer`.
    fn only_loop_in(&self, outer: StmtId) -> Option<StmtId> {
        let (design, body) = (self.design, self.design.as_loop(outer)?.body);
        let inner = design[body].kind.children().filter(|_| design.as_loop(body).is_none()).chain([body]);
        let mut rolled = inner.filter(|&it| design.facts().is_rolled(it));
        rolled.next().filter(|_| rolled.next().is_none())
    }

    /// One pragma for each array that the claim covers.
    fn dependence(&mut self, stmt: StmtId, id: AnnotationId, claim: Dependence) -> Vec<Pragma> {
        let design = self.design;
        if claim.exists
            && claim.distance.as_ref().and_then(|it| it.value).is_some_and(|distance| distance <= 1)
        {
            return Vec::new();
        }
        let claimed =
            || design.facts().claimed_arrays(stmt).into_iter().map(|var| design[var].name.clone()).collect();
        // On Intel a claim about registers has no effect. Here the array may be in RAM.
        let named = claim.expr.and_then(|it| design.root_var(it));
        if design.dialect == Dialect::Intel && named.is_some_and(|var| design.facts().is_in_registers(var)) {
            return Vec::new();
        }
        let mut names: Vec<_> = claim.variable.clone().map_or_else(claimed, |name| vec![name]);
        if let Some(ports) = self.burst_ports.get(&design[stmt].function) {
            names.retain(|name| ports.streamed().all(|buffer| design[buffer.var].name != *name));
        }
        let distance = claim.distance.clone().map(|distance| self.spell(id, distance, "loop"));
        let about = |name| Dependence { variable: Some(name), distance: distance.clone(), ..claim.clone() };
        names.into_iter().map(about).map(Pragma::Dependence).collect()
    }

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
    fn banks_for_lanes(&mut self, var: VarId, needed: &BTreeMap<VarId, Vec<Split>>) -> Vec<Pragma> {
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

    fn remove_annotations(&mut self, outcomes: &Outcomes) {
        let (design, unit) = (self.design, &self.design.unit);
        let of_kernels: FxHashSet<_> =
            design.functions.values().filter(|it| it.is_kernel).flat_map(|it| &it.annotations).collect();
        let stays = |id: AnnotationId| {
            SHARED_ATTRIBUTES.contains(&design[id].name.as_str()) && !of_kernels.contains(&id)
        };
        let shared: FxHashSet<_> = design
            .annotations
            .ids()
            .filter(|&id| stays(id))
            .filter_map(|id| match design[id].syntax {
                Syntax::Attribute { specifier } => Some(specifier),
                Syntax::Pragma(_) => None,
            })
            .collect();
        for (id, annotation) in design.annotations.iter() {
            let at = match annotation.syntax {
                Syntax::Pragma(_)
                    if matches!(annotation.name.as_str(), "once" | "pack" | "GCC" | "message") =>
                {
                    continue;
                }
                Syntax::Attribute { .. } if stays(id) => {
                    self.pack_classes(id);
                    continue;
                }
                Syntax::Attribute { specifier } if shared.contains(&specifier) => {
                    self.editor.remove(annotation.tokens);
                    unit.locate(annotation.tokens)
                }
                _ => self.editor.remove_hint(design, id),
            };
            let name = &annotation.name;
            let (fidelity, message) = match (outcomes.get(&id), design.hint(id)) {
                (Some((_, pragmas)), _) if !pragmas.is_empty() && self.rw.is_generated(at) => continue,
                (Some((fidelity, pragmas)), _) if !pragmas.is_empty() => {
                    let mut pragmas: Vec<_> = pragmas.iter().map(Pragma::to_string).collect();
                    pragmas.dedup();
                    (*fidelity, format!("`{name}` became `#pragma HLS {}`", pragmas.join("` and `")))
                }
                (_, Some(Hint::Pipeline(_))) => {
                    (Dropped, format!("`{name}` was dropped: pipelining would unroll the loops inside"))
                }
                (_, Some(Hint::PipelineWorkItems(_))) => {
                    (Approximate, format!("`{name}` became a pipelined loop over work-items"))
                }
                // The rules for kernels and streams say what becomes of these.
                (_, Some(Hint::Depth(_) | Hint::Io(_) | Hint::Blocking | Hint::BufferLocation(_))) => {
                    continue;
                }
                (_, Some(hint)) if is_about_launches(&hint) => continue,
                _ if name == "local_mem_size" => continue,
                _ if matches!(name.as_str(), "__ap_int" | "bitwidth" | "ext_vector_type") => {
                    self.attributed_type(id);
                    continue;
                }
                _ if design.vendor_of(id).is_some() => {
                    (Dropped, format!("`{name}` was dropped: Vitis HLS has nothing like it here"))
                }
                _ => continue,
            };
            self.reports.push((&PRAGMAS, Report::new(at, fidelity, message)));
        }
    }

    /// g++ ignores `packed` for a member that is a class, as vectors are here. It heeds the pragma.
    fn pack_classes(&mut self, id: AnnotationId) {
        let (design, types, hint) = (self.design, &self.design.types, &self.design[id]);
        let is_packed_class = |record: &Record| {
            record.members.iter().any(|it| {
                is_class(types, types.dimensions(it.ty).0) && types.alignment(it.ty) > record.alignment
            })
        };
        if hint.name != "packed" || !types.records.values().any(is_packed_class) {
            return;
        }
        let Some(tokens) =
            design.declarations.values().map(|it| it.tokens).rfind(|it| it.contains(hint.tokens))
        else {
            return;
        };
        let places =
            |word: &'static str| tokens.iter().filter(move |&token| design.unit.text(token).contains(word));
        // The pragma would also pack a struct inside this one, and undo a member's own alignment.
        if let [open] = places("{").collect::<Vec<_>>()[..]
            && !Tokens::new(open, super::closing(design, open)).contains(hint.tokens)
            && places("aligned").next().is_none()
            && design.unit.text(tokens.last) == ";"
        {
            self.editor.wrap(tokens, "_Pragma(\"pack(push, 1)\") ", " _Pragma(\"pack(pop)\")");
        }
    }

    /// Writes the type that an attribute makes as a template.
    fn attributed_type(&mut self, id: AnnotationId) {
        let (design, tokens) = (self.design, self.design[id].tokens);
        let declaration =
            design.declarations.values().rfind(|declaration| declaration.tokens.contains(tokens));
        let (Some(ty), Some(amount)) = (declaration.and_then(|it| it.type_tokens), design.amount(id, 0))
        else {
            return;
        };
        let base = design.unit.expanded_text(ty);
        self.assume(tokens, Assumption::Expansion(ty));
        let text = match design[id].name.as_str() {
            "ext_vector_type" => format!("ocl::vec<{base}, {amount}>"),
            _ if amount.value > Some(64) => format!("ocl::wide_int<{amount}, {}>", !base.starts_with('u')),
            _ => format!("ocl::exact_int<{amount}, {}>", !base.starts_with('u')),
        };
        self.editor.replace(ty, text);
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

fn add_once(pragmas: &mut Vec<Pragma>, pragma: &Pragma) {
    if !pragmas.contains(pragma) {
        pragmas.push(pragma.clone());
    }
}

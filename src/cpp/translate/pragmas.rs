//! Hardware hints, as `#pragma HLS` inside the loop or after the variable that they are about.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Translation;
use crate::cpp::explanations::PRAGMAS;
use crate::dialect::{Amount, Dependence, Hint, Split, SplitKind, Unroll, partition_for_banks, pragma_site};
use crate::finding::Fidelity::{self, Approximate, Dropped, Exact};
use crate::sema::*;

/// Attributes that C++ compilers read as OpenCL's do.
const SHARED_ATTRIBUTES: [&str; 8] =
    ["aligned", "packed", "unused", "noinline", "always_inline", "const", "pure", "may_alias"];

/// What becomes of one hint.
struct Outcome(Fidelity, Vec<String>);

impl Translation<'_> {
    pub(super) fn annotations(&mut self) {
        let design = self.design;
        let mut outcomes = FxHashMap::default();
        let mut of_loops = BTreeMap::<StmtId, Vec<String>>::new();
        let streaming = self.functions_with_streams();
        for (stmt, _) in design.loops() {
            let mut pragmas = Vec::new();
            for (id, hint) in design.hints(&design[stmt].annotations) {
                let outcome = self.loop_hint(stmt, id, hint, &mut of_loops);
                pragmas.extend(
                    outcome
                        .1
                        .iter()
                        .filter(|pragma| {
                            !pragma.starts_with("loop_flatten") || design[id].name != "loop_coalesce"
                        })
                        .cloned(),
                );
                outcomes.insert(id, outcome);
            }
            if self.hardware.is_pipelined(stmt)
                && !pragmas.iter().any(|pragma| pragma.starts_with("pipeline"))
            {
                pragmas.insert(0, "pipeline".into());
                self.report(
                    &PRAGMAS,
                    design[stmt].tokens.first,
                    Approximate,
                    "Intel pipelines this loop by default, so it gets `#pragma HLS pipeline`",
                );
            }
            // A pipeline that stalls on an empty stream would hold back results that others wait for.
            let pipeline =
                pragmas.iter_mut().find(|pragma| pragma.starts_with("pipeline") && !pragma.ends_with("off"));
            if let Some(pipeline) = pipeline.filter(|_| streaming.contains(&design[stmt].function)) {
                pipeline.push_str(" style=flp");
            }
            of_loops.entry(stmt).or_default().extend(pragmas);
        }
        for (stmt, mut pragmas) in of_loops {
            let mut seen = FxHashSet::default();
            pragmas.retain(|pragma| seen.insert(pragma.clone()));
            self.open_with_pragmas(design.as_loop(stmt).expect("these are loops").body, &pragmas);
        }
        for (var, _) in design.vars.iter().filter(|(_, var)| matches!(var.scope, Scope::Block(_))) {
            self.storage_hints(var, &mut outcomes);
        }
        for function in design.functions.values() {
            for (id, _) in design.hints(&function.annotations).filter(|(_, hint)| *hint == Hint::Dataflow) {
                function.body.into_iter().for_each(|body| self.open_with_pragmas(body, &["dataflow".into()]));
                outcomes.insert(id, Outcome(Exact, vec!["dataflow".into()]));
            }
        }
        self.remove_annotations(&outcomes);
    }

    /// The number as the user wrote it, unless that was in a macro and so may mean nothing elsewhere.
    pub fn spell(&self, id: AnnotationId, amount: &Amount) -> String {
        let unit = &self.design.unit;
        let site = match self.design[id].syntax {
            Syntax::Pragma(index) => unit.pragmas[index].span,
            Syntax::Attribute { specifier } => unit[specifier.first].span,
        };
        match amount.value {
            Some(value) if unit.macro_around(site).is_some() => value.to_string(),
            _ if amount.is_word() => amount.text.clone(),
            _ => amount.operand(),
        }
    }

    fn loop_hint(
        &mut self,
        stmt: StmtId,
        id: AnnotationId,
        hint: Hint,
        others: &mut BTreeMap<StmtId, Vec<String>>,
    ) -> Outcome {
        let design = self.design;
        let (fidelity, pragma) = match hint {
            Hint::Unroll(Unroll::Full) if self.hardware.has_fixed_trips(stmt) => (Exact, "unroll".into()),
            Hint::Unroll(Unroll::Full) => (Approximate, "unroll".into()),
            Hint::Unroll(Unroll::Off) => (Exact, "unroll factor=1".into()),
            Hint::Unroll(Unroll::By(factor)) => (Exact, format!("unroll factor={}", self.spell(id, &factor))),
            Hint::Pipeline(interval)
                if self.hardware.is_pipelined(stmt) || design.dialect == crate::dialect::Dialect::Xilinx =>
            {
                let interval = interval.map(|interval| format!(" II={}", self.spell(id, &interval)));
                let is_hard = design.dialect == crate::dialect::Dialect::Intel;
                (
                    if is_hard { Approximate } else { Exact },
                    format!("pipeline{}", interval.unwrap_or_default()),
                )
            }
            Hint::NoPipeline => (Exact, "pipeline off".into()),
            Hint::Flatten(on) => (Exact, if on { "loop_flatten" } else { "loop_flatten off" }.into()),
            Hint::Dataflow => (Exact, "dataflow".into()),
            Hint::Dependence(claim) => {
                let pragmas = self.dependence(stmt, id, &claim);
                return Outcome(if pragmas.is_empty() { Dropped } else { Approximate }, pragmas);
            }
            Hint::Coalesce(levels) => {
                let inner_loop = |&outer: &StmtId| {
                    let body = design.as_loop(outer)?.body;
                    let is_rolled = |inner: &StmtId| {
                        design.as_loop(*inner).is_some() && !self.hardware.is_unrolled(*inner)
                    };
                    let inner: Vec<_> = if design.as_loop(body).is_some() {
                        vec![body]
                    } else {
                        design[body].kind.children().collect()
                    };
                    if let [only] = inner.into_iter().filter(is_rolled).collect::<Vec<_>>()[..] {
                        Some(only)
                    } else {
                        None
                    }
                };
                let levels = levels
                    .and_then(|levels| levels.value)
                    .map_or(usize::MAX, |levels| levels.max(0) as usize);
                let nest: Vec<_> =
                    std::iter::successors(Some(stmt), inner_loop).take(levels).skip(1).collect();
                if nest.is_empty() {
                    return Outcome(Dropped, Vec::new());
                }
                nest.into_iter()
                    .for_each(|inner| others.entry(inner).or_default().push("loop_flatten".into()));
                (Approximate, "loop_flatten".into())
            }
            _ if design[id].name == "xcl_loop_tripcount" => {
                let bounds = ["min", "max", "avg"].into_iter().enumerate();
                let bounds = bounds.filter_map(|(at, key)| {
                    Some(format!(" {key}={}", self.spell(id, &design.amount(id, at)?)))
                });
                (Exact, format!("loop_tripcount{}", bounds.collect::<String>()))
            }
            _ if design[id].name == "max_concurrency"
                && design.amount(id, 0).is_some_and(|cap| cap.value == Some(1)) =>
            {
                (Approximate, "pipeline off".into())
            }
            _ => return Outcome(Dropped, Vec::new()),
        };
        Outcome(fidelity, vec![pragma])
    }

    /// One pragma for each array that the claim covers.
    fn dependence(&self, stmt: StmtId, id: AnnotationId, claim: &Dependence) -> Vec<String> {
        let design = self.design;
        if claim.exists
            && claim.distance.as_ref().is_some_and(|distance| distance.value.is_some_and(|value| value <= 1))
        {
            return Vec::new();
        }
        let stored = design.exprs_in(stmt).flat_map(|expr| match &design[expr].kind {
            ExprKind::Call { arguments, .. } => arguments
                .iter()
                .copied()
                .filter(|&it| design.types.pointee(design[it].ty).is_some())
                .collect(),
            kind => Vec::from_iter(kind.target().filter(|&target| design.as_var(target).is_none())),
        });
        let is_memory = |var: &VarId| {
            matches!(design.types[design[*var].ty], Type::Array { .. } | Type::Pointer { .. })
                && design[*var].name_token < design[stmt].tokens.first
                && !self.hardware.is_register(*var)
        };
        let written = stored
            .filter_map(|place| design.root_var(place))
            .filter(is_memory)
            .map(|var| design[var].name.clone());
        let names: std::collections::BTreeSet<_> =
            claim.variable.clone().map_or_else(|| written.collect(), |name| [name].into());
        let scope = if claim.within_iteration { "intra" } else { "inter" };
        let direction = claim.direction.as_ref().map(|direction| format!(" {direction}")).unwrap_or_default();
        let distance = claim
            .distance
            .as_ref()
            .map(|distance| format!(" distance={}", self.spell(id, distance)))
            .unwrap_or_default();
        names
            .iter()
            .map(|name| format!("dependence variable={name} {scope}{direction}{distance} {}", claim.exists))
            .collect()
    }

    fn storage_hints(&mut self, var: VarId, outcomes: &mut FxHashMap<AnnotationId, Outcome>) {
        let (design, name) = (self.design, &self.design[var].name);
        if !matches!(design.types[design[var].ty], Type::Array { .. }) {
            return;
        }
        let split =
            |this: &Self, id: Option<AnnotationId>, pragma: &str, Split { kind, dimension }: &Split| {
                let spell =
                    |amount: &Amount| id.map_or_else(|| amount.text.clone(), |id| this.spell(id, amount));
                let kind = match kind {
                    SplitKind::Complete => "complete".into(),
                    SplitKind::Cyclic(factor) => format!("cyclic factor={}", spell(factor)),
                    SplitKind::Block(factor) => format!("block factor={}", spell(factor)),
                };
                format!("{pragma} variable={name} {kind} dim={}", spell(dimension))
            };
        let mut pragmas = Vec::new();
        if self.hardware.is_register_by_default(var) {
            pragmas.push(split(self, None, "array_partition", &Split::registers()));
            let message =
                format!("Intel keeps `{name}` in registers by default, so it is partitioned completely");
            self.report(&PRAGMAS, design[var].name_token, Exact, message);
        }
        for (id, hint) in design.hints(&design[var].annotations) {
            let (fidelity, pragma) = match hint {
                Hint::Partition(how) => (Exact, split(self, Some(id), "array_partition", &how)),
                Hint::Reshape(how) => (Exact, split(self, Some(id), "array_reshape", &how)),
                Hint::Banks(_) | Hint::BankWidth(_) | Hint::BankBits(_) => {
                    let Some(banking) = partition_for_banks(design, var) else { continue };
                    (
                        if banking.is_exact { Exact } else { Approximate },
                        split(self, Some(id), "array_partition", &banking.hints),
                    )
                }
                Hint::Memory(kind) => {
                    let is_small = kind.is_some_and(|kind| kind == "MLAB");
                    (
                        Approximate,
                        format!(
                            "bind_storage variable={name} type=ram_2p impl={}",
                            if is_small { "lutram" } else { "bram" }
                        ),
                    )
                }
                _ => continue,
            };
            pragmas.extend(Some(pragma.clone()).filter(|pragma| !pragmas.contains(pragma)));
            outcomes.insert(id, Outcome(fidelity, vec![pragma]));
        }
        self.storage_pragmas.insert(var, pragmas);
    }

    pub(super) fn place_storage_pragmas(&mut self) {
        let design = self.design;
        for stmt in design.stmts.values() {
            let StmtKind::Declaration(declaration) = stmt.kind else { continue };
            let all = design[declaration].vars.iter().filter_map(|var| self.storage_pragmas.remove(var));
            let pragmas: Vec<_> = all.flatten().collect();
            if !pragmas.is_empty() && stmt.parent.is_some_and(|parent| design.as_loop(parent).is_none()) {
                self.pragmas_after(stmt.tokens.last, self.plan.indentation(stmt.tokens.first), &pragmas);
            }
        }
    }

    fn remove_annotations(&mut self, outcomes: &FxHashMap<AnnotationId, Outcome>) {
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
                Syntax::Attribute { .. } if stays(id) => continue,
                Syntax::Pragma(index) => {
                    let site = pragma_site(unit, &unit.pragmas[index]);
                    self.plan.replace_span(site, "");
                    site
                }
                Syntax::Attribute { specifier } => {
                    self.plan.remove(if shared.contains(&specifier) { annotation.tokens } else { specifier });
                    unit.locate(annotation.tokens)
                }
            };
            let name = &annotation.name;
            let (fidelity, message) = match (outcomes.get(&id), design.hint(id)) {
                (Some(Outcome(fidelity, pragmas)), _) if !pragmas.is_empty() => {
                    (*fidelity, format!("`{name}` became `#pragma HLS {}`", pragmas.join("` and `")))
                }
                (_, Some(Hint::Pipeline(_))) => {
                    (Dropped, format!("`{name}` was dropped: pipelining would unroll the loops inside"))
                }
                (_, Some(Hint::PipelineWorkItems(_))) => {
                    (Approximate, format!("`{name}` became a pipelined loop over work-items"))
                }
                // The rules for kernels and streams say what becomes of these.
                (
                    _,
                    Some(
                        Hint::Depth(_)
                        | Hint::Io(_)
                        | Hint::Blocking
                        | Hint::SingleWorkItem
                        | Hint::RequiredGroupSize(_)
                        | Hint::MaxGroupSize(_)
                        | Hint::ZeroGlobalOffset
                        | Hint::Autorun
                        | Hint::ComputeUnits(_)
                        | Hint::Simd(_)
                        | Hint::BufferLocation(_),
                    ),
                ) => continue,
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
            self.reports.push((&PRAGMAS, crate::rules::engine::Report::new(at, fidelity, message)));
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
        let text = match design[id].name.as_str() {
            "ext_vector_type" => format!("ocl::vec<{base}, {amount}>"),
            _ => format!("ocl::exact_int<{amount}, {}>", !base.starts_with('u')),
        };
        self.plan.replace(ty, text);
    }
}

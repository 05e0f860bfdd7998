//! Plans every change that turns a prepared OpenCL program into Vitis HLS C++.

mod bursts;
mod declarations;
mod expressions;
mod initializers;
mod kernels;
mod pointers;
mod pragmas;
mod streams;
mod work_items;

pub(super) use expressions::shift_mask;
pub(super) use streams::port_name;

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::names::unused;
use super::plan::Plan;
use crate::dialect::{Design, Hardware};
use crate::finding::Fidelity;
use crate::preprocess::{TokenId, Tokens};
use crate::rules::engine::{Report, Rule, layout};
use crate::sema::{FunctionId, StmtId, StmtKind, VarId};
use crate::syntax::Keyword;

pub(super) struct Translation<'a> {
    pub design: &'a Design,
    pub hardware: &'a Hardware<'a>,
    pub plan: Plan<'a>,
    pub reports: Vec<(&'static Rule, Report)>,
    /// Lines for the linker's `[connectivity]` section.
    pub link: Vec<String>,
    /// Statements that must become blocks before the plan can be made.
    pub unbraced: BTreeSet<StmtId>,
    /// Loops and `if`s around a barrier that must be spelled with jumps before the plan can be made.
    pub divergent: BTreeSet<StmtId>,
    /// The name of the variable that stands for the running work-item.
    pub item: String,
    /// What each function needs passed to it beyond its own parameters.
    context: FxHashMap<FunctionId, kernels::Context>,
    /// The pragmas that follow each variable's declaration.
    pub storage_pragmas: FxHashMap<VarId, Vec<String>>,
}

impl<'a> Translation<'a> {
    pub fn of(design: &'a Design, hardware: &'a Hardware<'a>) -> Self {
        let mut this = Self {
            design,
            hardware,
            plan: Plan::new(&design.unit),
            reports: Vec::new(),
            link: Vec::new(),
            unbraced: BTreeSet::new(),
            divergent: BTreeSet::new(),
            item: unused(design, "item"),
            context: kernels::contexts(design),
            storage_pragmas: FxHashMap::default(),
        };
        // Later steps copy text with the changes that earlier ones made in it.
        this.expressions();
        this.name_anonymous_structs();
        this.pointer_conversions();
        this.channel_calls();
        this.pass_context();
        this.annotations();
        this.initializers();
        this.declarations();
        this.kernels();
        this.place_storage_pragmas();
        this
    }

    pub fn report(
        &mut self,
        rule: &'static Rule,
        at: impl Into<Tokens>,
        fidelity: Fidelity,
        message: impl Into<String>,
    ) {
        self.reports.push((rule, Report::new(self.design.unit.locate(at), fidelity, message)));
    }

    /// Reports something that the host program, or whoever builds the port, must act on.
    pub fn warn(
        &mut self,
        rule: &'static Rule,
        at: impl Into<Tokens>,
        message: impl Into<String>,
        help: impl Into<String>,
    ) {
        let report = Report::new(self.design.unit.locate(at), Fidelity::Approximate, message);
        self.reports.push((rule, report.warning().help(help)));
    }

    /// Puts pragmas, given without `#pragma HLS`, at the start of `block`.
    fn open_with_pragmas(&mut self, block: StmtId, pragmas: &[String]) {
        if pragmas.is_empty() {
            return;
        }
        if !matches!(self.design[block].kind, StmtKind::Block(_)) {
            self.unbraced.insert(block);
            return;
        }
        let indentation = inner_indentation(&self.plan, self.design, block);
        self.pragmas_after(self.design[block].tokens.first, &indentation, pragmas);
    }

    fn pragmas_after(&mut self, token: TokenId, indentation: &[u8], pragmas: &[String]) {
        if is_at_edge(self.design, token) {
            let at = self.plan.after(token);
            self.plan.lines(self.plan.past_comment(at), indentation, pragma_lines(pragmas));
        } else {
            let operators: String = pragmas.iter().map(|pragma| format!(" HLS_PRAGMA({pragma})")).collect();
            self.plan.wrap(token, "", operators);
        }
    }
}

pub(super) fn pragma_lines(pragmas: &[String]) -> String {
    pragmas.iter().map(|pragma| format!("#pragma HLS {pragma}\n")).collect()
}

/// Whether plain code follows `token`, and not more of the same macro call.
pub(super) fn is_at_edge(design: &Design, token: TokenId) -> bool {
    let unit = &design.unit;
    unit[token].group.is_none()
        || token.next().0 >= unit.code_length
        || unit.use_site(token.next()) != unit.use_site(token)
}

/// The indentation of the statements in a block.
pub(super) fn inner_indentation(plan: &Plan, design: &Design, block: StmtId) -> Vec<u8> {
    let (unit, open) = (&design.unit, design[block].tokens.first);
    let first = design[block].kind.children().next().map(|first| design[first].tokens.first);
    match first.filter(|&first| layout::starts_line(unit, unit.use_site(first))) {
        Some(first) => plan.indentation(first).to_vec(),
        None => [plan.indentation(open), &plan.step(unit.use_site(open))].concat(),
    }
}

/// The bracket that closes the one at `open`.
pub(super) fn closing(design: &Design, open: TokenId) -> TokenId {
    let mut depth = 0;
    let closes = |token: &TokenId| {
        depth += match design.unit.text(*token) {
            "(" | "[" | "{" => 1,
            ")" | "]" | "}" => -1,
            _ => 0,
        };
        depth == 0
    };
    (open.0..design.unit.code_length).map(TokenId).find(closes).unwrap_or(open)
}

/// The declaration of a variable under another name, or with no name its type, without initialiser.
/// If `is_assignable`, the variable itself is not `const`.
pub(super) fn declared_as(
    plan: &mut Plan,
    design: &Design,
    id: VarId,
    name: &str,
    is_assignable: bool,
) -> String {
    let (var, unit) = (&design[id], &design.unit);
    let declaration = &design[var.declaration];
    let is_pointer = design.types.pointee(design.types.dimensions(var.ty).0).is_some();
    let is_kept = |token: &TokenId| {
        let word = unit.text(*token);
        let is_outside = declaration.type_tokens.is_none_or(|ty| !ty.contains(*token));
        let is_dropped =
            matches!(word, "register" | "auto") || (word == "const" && is_assignable && !is_pointer);
        is_outside && Keyword::of(word) == Some(Keyword::Qualifier) && !is_dropped
    };
    let mut parts: Vec<String> =
        declaration.specifiers.iter().filter(is_kept).map(|token| plan.render(token)).collect();
    parts.retain(|part| !part.is_empty());
    parts.push(declaration.type_tokens.map_or("int".into(), |ty| plan.render(ty)));
    let mut side =
        |first, last| if first <= last { plan.render(Tokens::new(first, last)) } else { String::new() };
    let mut before = side(var.declarator.first, var.name_token.previous());
    let mut after = side(var.name_token.next(), var.declarator.last);
    if is_assignable && let Some(star) = before.rfind('*') {
        before.truncate(star + 1);
    }
    if let (Some(None), Some(length)) = (var.extents.first(), design.types.dimensions(var.ty).1.first()) {
        after = after.replacen('[', &format!("[{length}"), 1);
    }
    let mut name = name.to_owned();
    if design.types.pointee(var.ty).is_some() && after.starts_with('[') {
        // A parameter that is written as an array is a pointer.
        after = after.split_once(']').map_or("", |(_, inner)| inner).into();
        name = if after.is_empty() { format!("*{name}") } else { format!("(*{name})") };
    }
    let gap =
        if before.ends_with(|letter: char| letter.is_alphanumeric() || letter == '_') { " " } else { "" };
    format!("{} {before}{gap}{name}{after}", parts.join(" ")).trim_end().into()
}

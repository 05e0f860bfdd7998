//! Autorun kernels whose body becomes a function, which one small kernel for each compute unit calls.

use rustc_hash::FxHashSet;

use super::accessor::INLINED;
use super::kernel_scope::Hoisted;
use super::parameters::functions_reaching;
use super::restart::{RESTART, Restart};
use super::site::Call;
use crate::dialect::graph::{Instance, unit_kernel_name};
use crate::dialect::{Design, Hint, Spelling};
use crate::edit::guard::{Guard, unconditional_start};
use crate::edit::{
    Assumption, Code, Declaration, Expr, Function, Text, layout, line_of, portable_text, suffixed,
    unused_name,
};
use crate::finding::Fidelity;
use crate::rules::engine::marks::{Marks, comment};
use crate::rules::engine::{Report, Rewriter};
use crate::sema::{self, *};
use crate::source::{Edit, Span};

const BUILTIN: &str = "get_compute_id";
const PARAMETER: &str = "compute_id_";
const ROUND: &str = "_round";

/// The parameters that take the place of `get_compute_id`.
pub(super) struct ComputeIds {
    /// One for each axis up to the last that the program asks about.
    names: Vec<String>,
    /// The calls with their axes, in every branch.
    calls: Vec<(Span, usize)>,
    users: FxHashSet<FunctionId>,
}

impl ComputeIds {
    pub fn of(design: &Design, text: &Text) -> Self {
        let unit = &design.unit;
        let written =
            (0..text.tokens.len()).filter(|&at| text.word(at) == BUILTIN && text.word(at + 3) == ")");
        let mut calls: Vec<_> =
            written.filter_map(|at| Some((text.span(at..at + 4), text.word(at + 2).parse().ok()?))).collect();
        let mut direct = Vec::new();
        for call in design.exprs.ids() {
            if let Some((Builtin::WorkItem(WorkItemQuery::ComputeId), &[axis])) = design.as_builtin(call) {
                direct.extend(design.stmt_of(call).map(|stmt| design[stmt].function));
                calls.extend(
                    unit.spelled(design[call].tokens)
                        .zip(design.constant_integer(axis).map(|it| it as usize)),
                );
            }
        }
        calls.retain(|&(_, axis)| axis < 3);
        calls.sort();
        calls.dedup();
        let holds_call = |function: &sema::Function| {
            calls.iter().any(|&(call, _)| unit.locate(function.tokens).contains(call))
        };
        direct.extend(design.functions.iter().filter(|(_, function)| holds_call(function)).map(|(id, _)| id));
        let axes = calls.iter().map(|&(_, axis)| axis + 1).max().unwrap_or(0);
        let name = |axis| unused_name(unit, &format!("{PARAMETER}{axis}"));
        Self { names: (0..axes).map(name).collect(), calls, users: functions_reaching(design, direct) }
    }

    pub fn are_used_by(&self, function: FunctionId) -> bool {
        self.users.contains(&function)
    }

    fn parameters(&self) -> Vec<String> {
        self.names.iter().map(|name| Declaration::new("const size_t", name).to_string()).collect()
    }

    /// Replaces the calls, and hands the numbers down to the helpers that make them.
    pub fn pass_on(&self, rewriter: &mut Rewriter, text: &Text) {
        let design = rewriter.design;
        for &(call, axis) in &self.calls {
            let report = Report::new(call, Fidelity::Exact, "each compute unit now passes its own number");
            rewriter.change(report, vec![Edit::replace(call, self.names[axis].clone())]);
        }
        let helpers =
            design.functions.iter().filter(|&(id, function)| self.are_used_by(id) && !function.is_kernel);
        for (call, is_head) in helpers.flat_map(|(_, helper)| mentions(design, text, helper)) {
            let more = if is_head { self.parameters().join(", ") } else { self.names.join(", ") };
            let close = text.tokens[call.close].span;
            let edit = match &call.arguments[..] {
                [] => Edit::replace(close, format!("{more})")),
                [only] if only.len() == 1 && text.word(only.start) == "void" => {
                    Edit::replace(text.span(only.clone()), more)
                }
                _ => Edit::replace(close, format!(", {more})")),
            };
            let report = Report::new(
                call.span(text),
                Fidelity::Exact,
                "this helper now takes the compute unit's number",
            );
            rewriter.change(report, vec![edit]);
        }
    }
}

/// The calls of `function` in every branch and macro, and its heads, for which the flag is set.
fn mentions(design: &Design, text: &Text, function: &sema::Function) -> Vec<(Call, bool)> {
    let prototypes = function.prototypes.iter().flat_map(|&prototype| design[prototype].tokens.iter());
    let heads: Vec<_> =
        prototypes.chain([function.name_token]).map(|token| design.unit[token].span).collect();
    let named = (0..text.tokens.len()).filter(|&at| text.word(at) == function.name);
    named.filter_map(|at| Some((Call::at(text, at)?, heads.contains(&text.tokens[at].span)))).collect()
}

/// The kernel's head stays where it is, for the first unit. The others and the function's head follow it.
pub(super) fn split(
    rewriter: &Rewriter,
    text: &Text,
    kernel: FunctionId,
    restart: &Restart,
    ids: &ComputeIds,
) -> Result<Vec<Edit>, Report> {
    let (design, unit) = (rewriter.design, &rewriter.design.unit);
    let function = &design[kernel];
    let places =
        unit.spelled(function.tokens).or_else(|| unit.spelled(function.specifiers.to(function.tokens)));
    let places = places.and_then(|whole| {
        let name = unit.written_within(function.name_token, whole).unwrap_or(unit[function.name_token].span);
        Some((whole, name, unit.written_within(design[function.body?].tokens, whole)?))
    });
    let Some((whole, name_span, body)) = places.filter(|(whole, name, _)| whole.contains(*name)) else {
        let message = "macros piece this autorun kernel together, so its body cannot become a function";
        return Err(Report::new(unit.locate(function.name_token), Fidelity::Manual, message)
            .help("write it out in one place"));
    };
    let Hoisted { mut edits, declarations, parameters, arguments } = Hoisted::of(design, text, kernel)?;
    let in_macro = unit.macro_around(whole).is_some();
    let written = line_of(unit, name_span);
    let stem = if in_macro { &written } else { &function.name };
    let renamed = |full: String| suffixed(unit, name_span, stem, &full[function.name.len()..]);
    let round = renamed(unused_name(unit, &format!("{}{ROUND}", function.name)));
    let axes = if ids.are_used_by(kernel) { ids.names.len() } else { 0 };
    let head = Function::new(
        format_args!("{INLINED} void"),
        &round,
        ids.parameters()[..axes].iter().chain(&parameters),
    );
    let body_for = |instance: &Instance| {
        let numbers = instance.unit[..axes].iter().map(Expr::name);
        let call = Expr::call(&round, numbers.chain(arguments.iter().map(Expr::name)));
        Code::block(declarations.clone().then(restart.around(call))).on_one_line()
    };
    let is_replicating =
        |it: AnnotationId| matches!(design.hint(it), Some(Hint::Autorun | Hint::ComputeUnits(_)));
    let others = function.annotations.iter().copied().filter(|&it| !is_replicating(it));
    let spelling = |annotation| match design.hint(annotation) {
        Some(Hint::SingleWorkItem) => "reqd_work_group_size(1, 1, 1)".into(),
        _ => portable_text(unit, design[annotation].tokens),
    };
    let has_size = design.kernel_shape(kernel).required_group_size.is_some();
    let is_needed =
        |&annotation: &AnnotationId| !has_size || design.hint(annotation) != Some(Hint::SingleWorkItem);
    let mut others: Vec<_> = others.filter(is_needed).map(spelling).collect();
    others.dedup();
    let attributes = (!others.is_empty()).then(|| Spelling::Attribute(others.join(", ")).to_string());
    let specifiers = attributes.into_iter().chain(["__kernel void".into()]).collect::<Vec<_>>().join(" ");
    let instances = Instance::all_of(design, kernel);
    let first = body_for(&instances[0]).followed_by(comment(format_args!("{RESTART} {written}")));
    let further = instances[1..].iter().map(|instance| {
        let name = Expr::call(renamed(unit_kernel_name(design, *instance)), []);
        Code::written(Declaration::new(&specifiers, name).to_string()).followed_by(body_for(instance))
    });
    let at = unit.use_site(function.name_token);
    let guard = Guard::new(design, text, at, &guard_subject(design, kernel), &counts(design, kernel));
    let kernels = first.then(Code::from_iter(further)).then(guard.map(|guard| guard.code(unit, in_macro)));
    let gap = if layout::starts_line(unit, body) { "\n" } else { " " };
    edits.push(Edit::insert_before(body, layout::fitted(unit, body, format!("{kernels}\n\n{head}{gap}"))));
    edits.push(Edit::replace(name_span, renamed(unit_kernel_name(design, instances[0]))));
    let start = if in_macro {
        whole
    } else {
        unconditional_start(unit, text, unit.use_site(function.tokens.first), body)
    };
    edits.push(match in_macro {
        true => Edit::insert_before(start, format!("{head}; ")),
        false => layout::lines_above(unit, start, head.prototype().then(Code::blank())),
    });
    Ok(edits)
}

pub(super) fn guard_subject(design: &Design, kernel: FunctionId) -> String {
    format!("the copies of {}", design[kernel].name)
}

/// That a kernel keeps its number of compute units.
pub(super) fn counts(design: &Design, kernel: FunctionId) -> Vec<Assumption> {
    let hints = design[kernel].annotations.iter().filter(|&&it| design[it].name == "num_compute_units");
    let counts = hints.flat_map(|&it| &design[it].arguments).filter_map(|count| count.value);
    counts.map(|count| Assumption::size(design, count)).collect()
}

/// The function that a kernel does nothing but call in a loop.
fn round_of(design: &Design, kernel: FunctionId) -> Option<FunctionId> {
    let called = |expr: ExprId| {
        if let ExprKind::Call { function, .. } = design[expr].kind { Some(function) } else { None }
    };
    design.exprs_of(kernel).find_map(called).filter(|&function| design[function].name.contains(ROUND))
}

/// Undoes [`split`], if `kernel` is the first of its units.
pub(super) fn join(design: &Design, marks: &Marks, kernel: FunctionId) -> Option<Vec<Edit>> {
    let (unit, round) = (&design.unit, round_of(design, kernel)?);
    let [wrapper, body] = [kernel, round].map(|function| unit.spelled(design[design[function].body?].tokens));
    let (wrapper, body) = (wrapper?, body?);
    let name =
        marks.after(wrapper).iter().find_map(|mark| mark.strip(RESTART)).filter(|name| !name.is_empty())?;
    let between = design[kernel].tokens.last..design[round].tokens.first;
    let mut inside = design.functions.iter().filter(|(_, function)| between.contains(&function.name_token));
    (wrapper.file == body.file
        && wrapper.end < body.start
        && inside.all(|(id, _)| round_of(design, id) == Some(round)))
    .then_some(())?;
    let mut edits = vec![
        Edit::replace(unit[design[kernel].name_token].span, name),
        Edit::delete(wrapper.before().to(body.before())),
    ];
    let prototypes =
        design[round].prototypes.iter().filter_map(|&prototype| unit.spelled(design[prototype].tokens));
    edits.extend(prototypes.map(|prototype| layout::remove_paragraph(unit, prototype)));
    Some(edits)
}

/// Undoes [`ComputeIds::pass_on`].
pub(super) fn restore_ids(design: &Design, text: &Text) -> Vec<Edit> {
    let is_id = |var: &&VarId| design[**var].name.starts_with(PARAMETER);
    let ids = |function: &sema::Function| {
        function.parameters.iter().filter(is_id).map(|&var| &design[var].name[..]).collect()
    };
    let rounds = design.kernels().filter_map(|(kernel, _)| round_of(design, kernel));
    let rounds: FxHashSet<_> = rounds.collect();
    let names: Vec<&str> =
        rounds.iter().map(|&round| ids(&design[round])).max_by_key(Vec::len).unwrap_or_default();
    let (mut edits, mut gone) = (Vec::new(), Vec::new());
    for (id, function) in
        design.functions.iter().filter(|(_, function)| !names.is_empty() && ids(function) == names)
    {
        if rounds.contains(&id) {
            let heads = function.prototypes.iter().map(|&prototype| design[prototype].tokens);
            gone.extend(
                heads.chain([function.parameter_tokens]).filter_map(|head| design.unit.spelled(head)),
            );
            continue;
        }
        for (call, is_head) in mentions(design, text, function) {
            let Some(kept) = call.arguments.len().checked_sub(names.len()) else { continue };
            let span = text.span(call.arguments[kept].start - usize::from(kept > 0)..call.close);
            gone.push(span);
            edits.push(Edit::replace(span, if is_head && kept == 0 { "void" } else { "" }));
        }
    }
    for (at, token) in text.tokens.iter().enumerate() {
        if let Some(axis) = names.iter().position(|&name| name == text.word(at))
            && !gone.iter().any(|gone| gone.contains(token.span))
        {
            edits.push(Edit::replace(token.span, Expr::call(BUILTIN, [Expr::name(axis)])));
        }
    }
    edits
}

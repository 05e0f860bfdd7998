//! Code that the language leaves open or undefined, and to which the interpreter gives one meaning.

use std::collections::BTreeMap;

use super::Reason;
use super::changes::Changes;
use super::pairing::Pairing;
use crate::dialect::{Design, Language};
use crate::ir::Site;
use crate::sema::{
    Builtin, BurstCall, ExprId, ExprKind, FunctionId, Intrinsic, LabelKind, Scope, StmtId, StmtKind, Types,
    VarId,
};

/// Finds an example in a statement, and says what is wrong with it.
type Search = fn(&Design, StmtId) -> Option<(ExprId, &'static str)>;

const SEARCHES: [(Search, &str); 3] = [
    (open_order, "compute one of them into a variable first"),
    (ended_lifetime, "declare the variable further out"),
    (missing_return, "give the function a `return`, or make it `void`"),
];

/// One for each kind that the port's changed statements have and the original's do not.
pub(super) fn doubts(pairing: &Pairing, changes: &Changes) -> Vec<Reason> {
    let find = |side: usize, search: Search| {
        let design = pairing.sides()[side].design;
        changes.sites[side].iter().find_map(|site| match *site {
            Site::Stmt(stmt) if !design.is_library(design[stmt].function) => search(design, stmt),
            _ => None,
        })
    };
    let doubt = |(search, advice)| {
        let (expr, message) = find(1, search).filter(|_| find(0, search).is_none())?;
        Some(Reason::new(message).at(pairing.port.place(Site::Expr(expr))).advice(advice))
    };
    SEARCHES.into_iter().filter_map(doubt).collect()
}

/// What two operands plainly have in common.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Shared {
    Object(VarId),
    /// As it is written, with its subscripts.
    Channel(String),
}

/// What one operation uses, and whether it changes that.
fn touched(design: &Design, expr: ExprId) -> Vec<(Shared, bool)> {
    let (effects, mut all) = (design.facts().effects_among([expr]), Vec::new());
    let is_plain = |var: &&VarId| !design.types.is_stream(design[**var].ty);
    all.extend(effects.reads.iter().filter(is_plain).map(|&var| (Shared::Object(var), false)));
    let written = effects.writes.union(&effects.assigns).filter(is_plain);
    all.extend(written.map(|&var| (Shared::Object(var), !is_whole_burst_read(design, expr))));
    let mut operands = Vec::from_iter(design[expr].kind.operands().filter(|_| effects.channel));
    if let ExprKind::Call { function, .. } = design[expr].kind
        && effects.channel
    {
        let inside = design.reachable_exprs(function).filter_map(|it| match design.as_builtin(it)? {
            (Builtin::Channel(_), &[channel, ..]) => Some(channel),
            _ => None,
        });
        operands.extend(
            inside.filter(|&it| design.as_var(it).is_some_and(|var| design[var].scope == Scope::Program)),
        );
    }
    let takes_token =
        !matches!(design.as_builtin(expr), Some((Builtin::Channel(op), _)) if !op.reads() && !op.writes());
    let channels = operands.into_iter().filter(|&it| design.types.is_stream(design[it].ty));
    all.extend(
        channels.map(|it| (Shared::Channel(design.unit.expanded_text(design[it].tokens)), takes_token)),
    );
    all
}

/// Whether it calls a function of the header that requests words and reads them, which leaves the port as it was.
fn is_whole_burst_read(design: &Design, expr: ExprId) -> bool {
    let ExprKind::Call { function, .. } = design[expr].kind else { return false };
    let calls = design.reachable_exprs(function).filter_map(|it| match design.as_builtin(it)? {
        (Builtin::Intrinsic(Intrinsic::Burst(call)), _) => Some(call),
        _ => None,
    });
    design.is_library(function) && calls.eq([BurstCall::ReadRequest, BurstCall::Read])
}

fn open_order(design: &Design, stmt: StmtId) -> Option<(ExprId, &'static str)> {
    let outwards = |expr: ExprId| std::iter::successors(Some(expr), |&inner| design.parent_expr(inner));
    let is_open = |first: ExprId, second: ExprId| {
        let around = rustc_hash::FxHashSet::from_iter(outwards(first));
        let both = outwards(second).find(|it| around.contains(it)).filter(|it| ![first, second].contains(it));
        both.is_some_and(|both| !design.is_sequenced(both))
    };
    let found = design.own_exprs(stmt).find_map(|root| {
        let mut users = BTreeMap::<Shared, [Vec<ExprId>; 2]>::new();
        for expr in design.subexprs(root).skip(1) {
            for (shared, changes) in touched(design, expr) {
                users.entry(shared).or_default()[usize::from(changes)].push(expr);
            }
        }
        users.values().find_map(|[readers, writers]| {
            let clashes = |&writer: &ExprId| readers.iter().chain(writers).any(|&it| is_open(writer, it));
            writers.iter().copied().find(clashes)
        })
    });
    Some((found?, "the port's result depends on the order of two operands, which its compiler may choose"))
}

/// A pointer that is returned or assigned, and so outlives the variable that it points to.
fn ended_lifetime(design: &Design, stmt: StmtId) -> Option<(ExprId, &'static str)> {
    let locals = |pointer: ExprId| {
        let objects =
            design.types.pointee(design[pointer].ty).and_then(|_| design.facts().objects_behind(pointer));
        objects.into_iter().flatten().filter(|&var| {
            design[var].scope.function() == Some(design[stmt].function)
                && !design[var].is_static
                && design.types.pointee(design[var].ty).is_none()
        })
    };
    let outlives = |expr: ExprId| {
        let ExprKind::Assign { target, value } = design[expr].kind else { return false };
        let Some(holder) = design.as_var(target) else { return false };
        locals(value).any(|var| {
            let declares = |block: &StmtId| {
                design[*block].kind.children().any(|it| design.declared_by(it).any(|own| own == var))
            };
            let end = design.ancestors(stmt).find(declares).map(|block| design[block].tokens.last);
            let next = design
                .facts()
                .uses(holder)
                .iter()
                .find(|&&it| end.is_some_and(|end| design[it].tokens.first > end));
            next.is_some_and(|&it| design.facts().use_of(it) == crate::facts::Use::Read)
        })
    };
    let found = match design[stmt].kind {
        StmtKind::Return(value) => value.filter(|&it| locals(it).next().is_some()),
        _ => design.own_exprs(stmt).flat_map(|root| design.subexprs(root)).find(|&it| outlives(it)),
    };
    Some((found?, "the port keeps this pointer after its variable has ended"))
}

/// C allows that if the value is not used. C++ does not, and its compilers drop the code.
fn missing_return(design: &Design, stmt: StmtId) -> Option<(ExprId, &'static str)> {
    let lacks_value = |function: FunctionId| {
        design[function].returns != Types::VOID
            && !design.is_library(function)
            && !design.cpp.functions.get(&function).is_some_and(|it| it.is_constructor)
            && design[function].body.is_some_and(|body| may_complete(design, body))
    };
    let mut exprs = design.own_exprs(stmt).flat_map(|root| design.subexprs(root));
    let call = exprs.find(|&expr| {
        design.language == Language::Cpp
            && matches!(design[expr].kind, ExprKind::Call { function, .. } if !design.is_value_used(expr) && lacks_value(function))
    });
    Some((call?, "this function can end without a `return`, which C++ leaves undefined"))
}

/// Whether control may reach the end of `stmt`.
fn may_complete(design: &Design, stmt: StmtId) -> bool {
    let inner = |stmt| crate::limits::deep(|| may_complete(design, stmt));
    let is_left = || {
        design
            .stmts_in(stmt)
            .any(|it| matches!(design[it].kind, StmtKind::Break) && design.jump_target(it) == Some(stmt))
    };
    match design[stmt].kind {
        StmtKind::Return(_) | StmtKind::Goto(_) => false,
        StmtKind::Block(ref all) => all.last().is_none_or(|&last| inner(last)),
        StmtKind::If { then, otherwise: Some(otherwise), .. } => inner(then) || inner(otherwise),
        StmtKind::Loop(parts) => {
            is_left()
                || parts.condition.is_some_and(|it| design.constant_integer(it).is_none_or(|it| it == 0))
        }
        StmtKind::Switch { body, .. } => {
            let mut labels = design[body].kind.children().flat_map(|it| &design[it].labels);
            is_left() || inner(body) || !labels.any(|label| label.kind == LabelKind::Default)
        }
        _ => true,
    }
}

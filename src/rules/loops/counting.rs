//! Loops that count upwards, and the small questions that all rewrites of nests ask.

use super::lifetimes;
use crate::dialect::{Design, Hint};
use crate::edit::{Code, Editor, Expr};
use crate::preprocess::Tokens;
use crate::sema::*;

/// `for (counter = start; counter < end; counter += step)`, whose counter means nothing outside it.
#[derive(Clone, Copy)]
pub struct Counting {
    pub stmt: StmtId,
    pub counter: VarId,
    pub start: ExprId,
    /// In the type of the comparison.
    pub end: ExprId,
    /// Whether the test is `<=`.
    pub is_inclusive: bool,
    /// None for a step of one.
    pub step: Option<ExprId>,
    pub condition: ExprId,
    pub body: StmtId,
}

impl Counting {
    pub fn of(design: &Design, stmt: StmtId) -> Option<Counting> {
        let (parts, facts) = (design.as_loop(stmt)?, design.facts());
        let CountedLoop { counter, start, condition, step, body } = facts.counted(stmt)?;
        let is_alone = match design[parts.init?].kind {
            StmtKind::Declaration(id) => design[id].vars.len() == 1,
            StmtKind::Expr(only) => design[only].kind.target().is_some(),
            _ => false,
        };
        let ExprKind::Binary(op @ (BinaryOp::Less | BinaryOp::LessEqual), left, end) = design[condition].kind
        else {
            return None;
        };
        let is_plain = is_alone
            && parts.step == Some(step)
            && design.as_var(left) == Some(counter)
            && index_type(design, design[counter].ty).is_some()
            && index_type(design, design[end].ty).is_some()
            && design[stmt].labels.is_empty()
            && lifetimes::of(design, counter).iter().any(|it| Some(it.start) == parts.init);
        let is_one = |it: ExprId| {
            design.unit.plain(design[it].tokens).is_some_and(|span| design.unit.sources.text(span) == b"1")
        };
        let step = match design[step].kind {
            ExprKind::Step { up: true, .. } => None,
            _ => Some(increase(design, step)?.1).filter(|&it| !is_one(it)),
        };
        let is_inclusive = op == BinaryOp::LessEqual;
        is_plain.then_some(Counting { stmt, counter, start, end, is_inclusive, step, condition, body })
    }

    /// The same for a loop whose iterations are the whole numbers of a range that is known when it starts.
    pub fn over_range(design: &Design, stmt: StmtId) -> Option<Counting> {
        let own = Counting::of(design, stmt).filter(|it| it.step.is_none() && it.compares_values(design))?;
        let is_steady = |expr| design.facts().is_invariant(expr, stmt);
        // Tiles count in a `long`.
        let may_start_huge = design.types.scalar(design[own.counter].ty) == Some(Scalar::ULong)
            && !super::linear::is_natural(design, own.start);
        (is_steady(own.start) && is_steady(own.end) && !may_start_huge).then_some(own)
    }

    /// False if a negative counter may be taken for a large unsigned number.
    pub fn compares_values(&self, design: &Design) -> bool {
        let is_signed = |ty| design.types.scalar(ty).is_some_and(Scalar::is_signed);
        is_signed(design[self.end].ty)
            || !is_signed(design[self.counter].ty)
            || design.constant_integer(self.start).is_some_and(|start| start >= 0)
    }

    /// The first value of the counter, as a `long`.
    pub fn first(&self, design: &Design) -> Expr {
        as_long(design, self.start, Expr::of(design, self.start))
    }

    /// The first value that the counter does not take, as a `long`. It must be one that the counter can reach.
    pub fn past_last(&self, design: &Design) -> Expr {
        plus(widened(design, self.end, Expr::of(design, self.end)), self.is_inclusive.into())
    }

    /// The head as it is written, to stand before another body.
    pub fn head(design: &Design, editor: &mut Editor, stmt: StmtId) -> String {
        let body = design.as_loop(stmt).expect("only loops have heads").body;
        editor.render(Tokens::new(design[stmt].tokens.first, design[body].lead.previous()))
    }
}

/// The variable and the integer in `x += amount` or `x = x + amount`.
pub fn increase(design: &Design, change: ExprId) -> Option<(VarId, ExprId)> {
    let var = design.as_var(design[change].kind.target()?)?;
    let amount = match design[change].kind {
        ExprKind::Update { op: BinaryOp::Add, value, .. } => value,
        ExprKind::Assign { value, .. } => match design[design.written_expr(value)].kind {
            ExprKind::Binary(BinaryOp::Add, old, amount) if design.as_var(old) == Some(var) => amount,
            _ => return None,
        },
        _ => return None,
    };
    design.types.is_integer(design[amount].ty).then_some((var, amount))
}

/// `int`, `long` and their unsigned forms.
pub fn index_type(design: &Design, ty: TypeId) -> Option<Scalar> {
    design
        .types
        .scalar(ty)
        .filter(|it| matches!(it, Scalar::Int | Scalar::UInt | Scalar::Long | Scalar::ULong))
}

/// `text`, which spells `expr`, as a `long`. An unsigned value beyond all counts stays beyond them.
pub fn as_long(design: &Design, expr: ExprId, text: Expr) -> Expr {
    let written = design.types.scalar(design[design.written_expr(expr)].ty);
    let may_be_huge = design.types.scalar(design[expr].ty) == Some(Scalar::ULong)
        && written.is_some_and(|it| it.is_signed() || it.bits() > 32)
        && !super::linear::is_natural(design, expr);
    match may_be_huge {
        true => least(design, text.cast("ulong"), Expr::written("1UL << 62")).cast("long"),
        false => widened(design, expr, text),
    }
}

/// `text`, which spells `expr` without its implicit conversion, as a `long`.
fn widened(design: &Design, expr: ExprId, text: Expr) -> Expr {
    let [written, meant] = [design.written_expr(expr), expr].map(|it| design.types.scalar(design[it].ty));
    match meant.filter(|&it| it.bits() == 32 && Some(it) != written) {
        _ if text.as_ref().iter().all(u8::is_ascii_digit) => Expr::name(format_args!("{text}L")),
        Some(other) if !super::linear::is_natural(design, expr) => text.cast(other).cast("long"),
        _ if written == Some(Scalar::Long) => text,
        _ => text.cast("long"),
    }
}

/// The value of a decimal literal such as `4L`.
fn long_literal(expr: &Expr) -> Option<i64> {
    let text = expr.to_string();
    text.strip_suffix('L')?.parse().ok().filter(|value| text == format!("{value}L"))
}

/// A `long` with a number added to it.
pub fn plus(expr: Expr, number: i64) -> Expr {
    let sum = long_literal(&expr).and_then(|it| it.checked_add(number));
    sum.map_or(expr + number, |sum| Expr::name(format_args!("{sum}L")))
}

/// The lesser of two values of one type.
pub fn least(design: &Design, a: Expr, b: Expr) -> Expr {
    extreme(design, "min", BinaryOp::Less, a, b)
}

pub fn greatest(design: &Design, a: Expr, b: Expr) -> Expr {
    extreme(design, "max", BinaryOp::Greater, a, b)
}

fn extreme(design: &Design, name: &str, prefers: BinaryOp, a: Expr, b: Expr) -> Expr {
    if let Some((first, second)) = long_literal(&a).zip(long_literal(&b)) {
        return if prefers.on_integers(Scalar::Long, first, second) == Some(1) { a } else { b };
    }
    let unit = &design.unit;
    let is_hidden = unit.macros.values().any(|it| &unit.symbols[it.name] == name)
        || design.vars.values().any(|it| it.name == name)
        || design.functions.values().any(|it| it.name == name);
    if is_hidden {
        Expr::choose(a.clone().binary(prefers, b.clone()), a, b)
    } else {
        Expr::call(name, [a, b])
    }
}

/// Whether each iteration must hear from global memory before the next may start.
pub fn exits_on_data(design: &Design, stmt: StmtId) -> bool {
    let trace = design.facts().trace(design[stmt].function);
    trace.loop_at(crate::facts::Trace::ROOT, stmt).is_some_and(|id| {
        let looped = &trace.loops[id];
        let mut tests = looped.exits.iter().flat_map(|&exit| trace.guards(exit)).chain([&looped.condition]);
        tests.any(|it| it.variance().data && it.variance().meets(trace.iteration(id).variance()))
            && trace.accesses_in(id).any(|(_, it)| !it.writes && it.is_global(design))
    })
}

/// The loop whose whole body is `stmt`.
pub fn loop_around(design: &Design, stmt: StmtId) -> Option<StmtId> {
    let outer = design.ancestors(stmt).find(|&it| !matches!(design[it].kind, StmtKind::Block(_)))?;
    (design.unbraced(design.as_loop(outer)?.body) == stmt).then_some(outer)
}

pub fn mentions(design: &Design, root: ExprId) -> impl Iterator<Item = VarId> + '_ {
    design.subexprs(root).filter_map(|expr| design.as_var(expr))
}

/// Whether it computes from variables alone and cannot fault, so that it may run where it did not.
pub fn is_harmless(design: &Design, root: ExprId) -> bool {
    design.subexprs(root).all(|expr| match design[expr].kind {
        ExprKind::Binary(BinaryOp::Divide | BinaryOp::Remainder, _, divisor) => {
            design.constant_integer(divisor).is_some_and(|divisor| divisor > 0)
        }
        ExprKind::Var(var) => {
            let is_array = design.types.is_array(design[var].ty);
            is_array || !design[var].is_itself_volatile && design[var].space != Space::Local
        }
        ExprKind::Builtin { builtin: builtin @ Builtin::Math(_), ref arguments } => {
            !builtin.has_side_effects() && arguments.iter().all(|&it| design.types.is_integer(design[it].ty))
        }
        ExprKind::Integer(_) | ExprKind::Float(_) | ExprKind::Unary(..) | ExprKind::Binary(..) => true,
        ExprKind::Offset { .. } | ExprKind::Conditional { .. } => true,
        ExprKind::Convert { .. } | ExprKind::Decay(_) => true,
        ExprKind::Call { function, .. } => is_formula(design, function),
        _ => false,
    })
}

/// Whether a helper only returns an integer that it computes harmlessly from its parameters, such as an index.
pub fn is_formula(design: &Design, function: FunctionId) -> bool {
    let Some(body) = design[function].body.filter(|_| design.types.is_integer(design[function].returns))
    else {
        return false;
    };
    let is_closed = |root: ExprId| {
        mentions(design, root).all(|var| design[var].scope == Scope::Parameter(function))
            && !design.callees(body).contains(&function)
            && crate::limits::deep(|| is_harmless(design, root))
    };
    matches!(design.statements_of(body)[..], [only] if matches!(design[only].kind, StmtKind::Return(Some(it)) if is_closed(it)))
}

/// Whether `expr`, which stands in `stmt`, may be computed before it instead.
pub fn is_fixed_in(design: &Design, expr: ExprId, stmt: StmtId) -> bool {
    let is_inner = |var: VarId| design[stmt].tokens.contains(design[var].name_token);
    !mentions(design, expr).any(is_inner)
        && is_harmless(design, expr)
        && design.facts().is_invariant(expr, stmt)
}

/// A hint on a line of its own, if the program's dialect has it.
pub fn hint_line(design: &Design, hint: &Hint) -> Code {
    hint.write(design.dialect).map(|it| Code::written(it.to_string())).into()
}

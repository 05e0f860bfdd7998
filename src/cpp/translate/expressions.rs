//! Expressions that C++ lacks, or gives another meaning.

use super::kernels::{compute_axis, compute_id};
use super::{Translation, closing};
use crate::cpp::explanations::LANGUAGE;
use crate::dialect::Design;
use crate::edit::Assumption;
use crate::finding::Fidelity;
use crate::preprocess::{TokenKind, Tokens};
use crate::sema::*;

impl Translation<'_, '_> {
    pub(super) fn expressions(&mut self) {
        let design = self.design;
        // From the outside in, which is the order in which wrappings nest.
        for (id, expr) in
            design.exprs.iter().rev().filter(|(_, expr)| expr.tokens.last.0 < design.unit.code_length)
        {
            self.use_all_bits(id);
            self.keep_narrow_type(id);
            if let Some((count, before, after)) = shift_mask(design, id) {
                self.editor.wrap(count, before, after);
            }
            self.assume_width(id);
            match expr.kind {
                ExprKind::Integer(value) => self.size_query(id, value),
                ExprKind::Step { target, up: false, postfix } if expr.ty == Types::BOOL => {
                    self.toggle(id, target, postfix)
                }
                ExprKind::Conditional { condition, then, .. } if is_vector(design, condition) => {
                    self.editor.wrap(expr.tokens, "ocl::choose(", ")");
                    for operand in [condition, then] {
                        self.editor.replace(design[operand].outer_tokens().last.next(), ",");
                    }
                }
                ExprKind::Swizzle { base, .. } if !matches!(design[base].kind, ExprKind::Swizzle { .. }) => {
                    self.swizzle(id)
                }
                ExprKind::Vector(ref parts) => self.vector(id, parts),
                ExprKind::Convert { operand, .. } if spreads_mask(design, id, operand) => {
                    self.editor.wrap(design[operand].outer_tokens(), "-int(", ")")
                }
                ExprKind::Call { function, .. } if design[function].is_kernel => {
                    let message = "this call of a kernel could not be written out in place: make it a statement of its own";
                    self.report(&LANGUAGE, expr.tokens, Fidelity::Manual, message)
                }
                ExprKind::Convert { is_cast: true, .. } if is_vector(design, id) && expr.parentheses == 0 => {
                    let is_base = |outer: ExprId| matches!(design[outer].kind, ExprKind::Swizzle { base, .. } | ExprKind::Index { base, .. } if base == id);
                    if design.parent_expr(id).is_some_and(is_base) {
                        self.constructor(id);
                    }
                }
                ExprKind::Builtin { builtin, ref arguments } => self.builtin(id, builtin, arguments),
                _ => {}
            }
        }
    }

    pub(super) fn cast(&mut self, expr: ExprId, name: &str) {
        let expr = &self.design[expr];
        let (open, close) = if expr.parentheses > 0 { ("", "") } else { ("(", ")") };
        self.editor.wrap(expr.outer_tokens(), format!("{name}{open}"), close);
    }

    /// A mask, or the lack of one on a count beyond 31, holds for one width of what is shifted.
    fn assume_width(&mut self, shift: ExprId) {
        let design = self.design;
        if let Some((count, mask)) = shift_count(design, shift)
            && !is_at_most(design, count, mask.min(31))
        {
            self.assume(design[shift].tokens, Assumption::TypeOf(shift));
        }
    }

    /// An `ap_int` converts to a truth value or a real number through its low 64 bits.
    fn use_all_bits(&mut self, id: ExprId) {
        let design = self.design;
        if !design.types.scalar(design[id].ty).is_some_and(Scalar::is_wide) {
            return;
        }
        const TEST: &str = ") != 0)";
        let ending = match design[id].parent {
            Parent::Expr(user) => match (&design[user].kind, design.types.scalar(design[user].ty)) {
                (ExprKind::Convert { .. }, Some(Scalar::Bool)) => TEST,
                (ExprKind::Convert { .. }, Some(Scalar::Float)) => ").to_float())",
                (ExprKind::Convert { .. }, Some(Scalar::Double | Scalar::Half)) => ").to_double())",
                (ExprKind::Binary(op, ..), _) if op.is_logical() => TEST,
                (&ExprKind::Conditional { condition, .. }, _) if condition == id => TEST,
                _ => return,
            },
            Parent::Stmt(stmt) => match design[stmt].kind {
                StmtKind::If { .. } => TEST,
                StmtKind::Loop(parts) if parts.condition == Some(id) => TEST,
                _ => return,
            },
            _ => return,
        };
        self.editor.wrap(design[id].outer_tokens(), "((", ending);
    }

    /// C++ computes with a `half` or an exact-width integer in a wider type, so each result is converted back.
    fn keep_narrow_type(&mut self, id: ExprId) {
        let (design, expr) = (self.design, &self.design[id]);
        let scalar = |expr: ExprId| design.types.scalar(design[expr].ty);
        let is_exact = |expr| matches!(scalar(expr), Some(Scalar::Exact { .. }));
        let is_narrow = is_exact(id) || scalar(id) == Some(Scalar::Half);
        let needs_cast = match expr.kind {
            ExprKind::Binary(..) | ExprKind::Unary(..) => is_narrow,
            ExprKind::Convert { operand, is_cast: false } => {
                is_narrow
                    || (scalar(id).is_some() && (is_exact(operand) || scalar(operand) == Some(Scalar::Half)))
            }
            _ => false,
        };
        if needs_cast {
            self.assume(expr.tokens, Assumption::TypeOf(id));
            if matches!(expr.kind, ExprKind::Convert { .. }) {
                self.assume_target_type(id);
            }
            self.editor.wrap(expr.outer_tokens(), format!("{}(", design.types.name(expr.ty)), ")");
        }
    }

    /// `vec_step`, and `sizeof` of something that C makes an `int` and C++ does not.
    fn size_query(&mut self, id: ExprId, value: i64) {
        let (design, tokens) = (self.design, self.design[id].tokens);
        let operand = id.0.checked_sub(1).map(ExprId).filter(|&operand| {
            design[operand].outer_tokens() == Tokens { first: tokens.first.next(), ..tokens }
        });
        match design.unit.text(tokens.first) {
            "vec_step" => {
                self.assume(tokens, operand.map_or(Assumption::Expansion(tokens), Assumption::TypeOf));
                self.editor.replace(tokens, value.to_string())
            }
            "sizeof" if operand.is_some_and(|operand| is_int_only_in_c(design, operand)) => {
                operand.into_iter().for_each(|operand| self.assume(tokens, Assumption::TypeOf(operand)));
                self.editor.replace(tokens, "sizeof(int)");
            }
            _ => {}
        }
    }

    /// C++ has no `--` for a `bool`. In C it flips the value.
    fn toggle(&mut self, id: ExprId, target: ExprId, postfix: bool) {
        let tokens = self.design[id].tokens;
        self.editor.replace(if postfix { tokens.last } else { tokens.first }, "");
        self.editor.wrap(self.design[target].outer_tokens(), if postfix { "!(" } else { "(" }, " ^= true)");
    }

    /// A chain such as `v.hi.x` becomes one selection from `v`.
    fn swizzle(&mut self, innermost: ExprId) {
        let design = self.design;
        let selector =
            |expr: ExprId| Tokens::new(design[expr].tokens.last.previous(), design[expr].tokens.last);
        let (mut outermost, mut chosen) = (innermost, Vec::from_iter(0..16));
        for link in std::iter::successors(Some(innermost), |&inner| design.parent_expr(inner)) {
            let ExprKind::Swizzle { lanes, base } = &design[link].kind else { break };
            if matches!(design.unit.text(design[link].tokens.last), "lo" | "hi" | "even" | "odd") {
                self.assume(design[link].tokens, Assumption::TypeOf(*base));
            }
            self.assume(design[link].tokens, Assumption::Expansion(design[link].tokens.last.into()));
            chosen = lanes.iter().map(|&lane| chosen.get(usize::from(lane)).copied().unwrap_or(0)).collect();
            outermost = link;
            if link != innermost {
                self.editor.replace(selector(link), "");
            }
        }
        let is_target =
            design.parent_expr(outermost).is_some_and(|user| design[user].kind.target() == Some(outermost));
        let access = design.unit.text(selector(innermost).first);
        let list = chosen.iter().map(u8::to_string).collect::<Vec<_>>().join(", ");
        let text = match (chosen.len(), access) {
            (1, ".") => format!("[{list}]"),
            (1, _) => format!("->s[{list}]"),
            _ => format!("{access}{}({list})", if is_target { "at" } else { "pick" }),
        };
        self.editor.replace(selector(innermost), text);
    }

    fn vector(&mut self, id: ExprId, parts: &[ExprId]) {
        let (design, tokens) = (self.design, self.design[id].tokens);
        if design.unit.text(tokens.last) == "}" {
            // Lanes that are left out are zero, where one value alone would fill them all.
            let missing = parts.iter().filter(|&&part| design[part].tokens.first == tokens.last).count();
            let gap = if matches!(design.unit.text(tokens.last.previous()), "," | "{") { "" } else { ", " };
            if missing > 0 {
                self.assume_target_type(id);
                self.editor.wrap(tokens.last, format!("{gap}{}", vec!["0"; missing].join(", ")), "");
            }
            return;
        }
        let open = closing(design, tokens.first).next();
        // Only braces evaluate from left to right.
        if parts.iter().filter(|&&part| design.facts().has_side_effects(part)).count() > 1 {
            self.editor.wrap(tokens, "(", ")");
            self.editor.replace(open, "{");
            self.editor.replace(tokens.last, "}");
        }
        self.constructor(id);
    }

    /// Turns `(float4)(...)`, which C++ would read as a cast of the last value, into `float4(...)`.
    fn constructor(&mut self, id: ExprId) {
        let (design, open) = (self.design, self.design[id].tokens.first);
        let close = closing(design, open);
        let gap = if design.unit[open.previous()].kind == TokenKind::Identifier
            && !design.unit[open].follows_space
        {
            " "
        } else {
            ""
        };
        if close.0 > open.0 + 2 {
            self.assume(open, Assumption::Expansion(Tokens::new(open, close)));
        }
        if close.0 == open.0 + 2 {
            self.editor.replace(open, gap);
            self.editor.replace(close, "");
        } else {
            self.editor
                .replace(Tokens::new(open, close), format!("{gap}{}", design.types.name(design[id].ty)));
        }
    }

    fn builtin(&mut self, id: ExprId, builtin: Builtin, arguments: &[ExprId]) {
        let (design, tokens) = (self.design, self.design[id].tokens);
        let comma_after = |argument: ExprId| design[argument].outer_tokens().last.next();
        match builtin {
            Builtin::WorkItem(_) => match compute_axis(design, id) {
                Some(axis) => {
                    self.assume(tokens, Assumption::Value(arguments[0]));
                    self.editor.replace(tokens, compute_id(design, axis))
                }
                None if self.rw.is_inactive_reading() || self.rw.has_manual_finding() => {}
                None => {
                    self.report(&LANGUAGE, tokens, Fidelity::Manual, "C++ has no work-items to ask about")
                }
            },
            Builtin::Barrier | Builtin::Fence => self.editor.replace(tokens, "ocl::fence()"),
            Builtin::AsyncCopy { strided: true } => {
                let to_global = matches!(
                    design.types[design[arguments[0]].ty],
                    Type::Pointer { space: Space::Global, .. }
                );
                self.editor.append(tokens.last, &[to_global.to_string()]);
            }
            Builtin::Load(_) | Builtin::Store(_) => {
                self.editor.wrap(tokens, "(", ")");
                self.editor.replace(tokens.first, "*");
                match builtin {
                    Builtin::Store(_) => self.editor.replace(comma_after(arguments[0]), ") = ("),
                    _ if arguments.len() > 1 => self
                        .editor
                        .replace(Tokens::new(comma_after(arguments[0]), tokens.last.previous()), ""),
                    _ => {}
                }
            }
            Builtin::FpgaRegister => {
                self.editor.replace(tokens.first, "");
                self.report(
                    &LANGUAGE,
                    tokens,
                    Fidelity::Dropped,
                    "`__fpga_reg` was dropped: Vitis places pipeline registers itself",
                );
            }
            Builtin::Printf if arguments.iter().any(|&argument| is_vector(design, argument)) => {
                self.report(
                    &LANGUAGE,
                    tokens,
                    Fidelity::Manual,
                    "C++'s `printf` cannot print a vector: print its lanes one by one",
                );
            }
            Builtin::Math(_) | Builtin::Reinterpret => {
                for &argument in arguments.iter().filter(|&&argument| is_int_only_in_c(design, argument)) {
                    self.cast(argument, "int");
                }
            }
            _ => {}
        }
    }
}

/// OpenCL takes a shift count modulo the width, and C++ leaves a larger one undefined.
/// For a shift that needs a mask, gives its count and the text to put on both sides of that.
pub fn shift_mask(design: &Design, shift: ExprId) -> Option<(Tokens, String, String)> {
    let (count, mask) = shift_count(design, shift)?;
    let [open, close] = crate::edit::Expr::brackets_for_prefix(design, count);
    (!is_at_most(design, count, mask))
        .then(|| (design[count].outer_tokens(), format!("({open}"), format!("{close} & {mask})")))
}

/// The count of a shift of a scalar, and the largest that OpenCL takes as it is.
fn shift_count(design: &Design, shift: ExprId) -> Option<(ExprId, i64)> {
    let (shifted, count) = match design[shift].kind {
        ExprKind::Binary(op, _, count) if op.is_shift() => (design[shift].ty, count),
        ExprKind::Update { op, value, through, .. } if op.is_shift() => (through, value),
        _ => return None,
    };
    Some((count, i64::from(design.types.scalar(shifted)?.bits().next_power_of_two() - 1)))
}

/// Whether a `bool` becomes a vector with -1 for true, as in a cast or an assignment. In a literal or as an operand it is 1.
fn spreads_mask(design: &Design, conversion: ExprId, operand: ExprId) -> bool {
    let is_operand = |user: ExprId| match design[user].kind {
        ExprKind::Builtin { builtin, .. } => matches!(builtin, Builtin::Math(_)),
        ref kind => {
            matches!(kind, ExprKind::Binary(..) | ExprKind::Update { .. } | ExprKind::Conditional { .. })
        }
    };
    design[operand].ty == Types::BOOL
        && is_vector(design, conversion)
        && match design[conversion].kind {
            ExprKind::Convert { is_cast: true, .. } => {
                design[conversion].tokens.last == design[operand].outer_tokens().last
            }
            _ => !design.parent_expr(conversion).is_some_and(is_operand),
        }
}

fn is_vector(design: &Design, expr: ExprId) -> bool {
    matches!(design.types[design[expr].ty], Type::Vector(..))
}

/// Whether C++ gives it a narrower type than C's `int`.
fn is_int_only_in_c(design: &Design, expr: ExprId) -> bool {
    let is_promoted = |arm: ExprId| design[design.written_expr(arm)].ty != Types::INT;
    design[expr].ty == Types::INT
        && match design[expr].kind {
            ExprKind::Integer(_) => design.unit[design[expr].tokens.first].kind == TokenKind::Character,
            ExprKind::Unary(op, _) => op == UnaryOp::Not,
            ExprKind::Binary(op, ..) => op.is_comparison() || op.is_logical(),
            ExprKind::Conditional { then, otherwise, .. } => is_promoted(then) && is_promoted(otherwise),
            _ => false,
        }
}

/// Whether a shift count plainly lies between 0 and `most`, whatever the values of macros.
fn is_at_most(design: &Design, count: ExprId, most: i64) -> bool {
    let fits = |value: i64| (0..=most).contains(&value);
    let is_settled = |root: ExprId| {
        let is_macro = |group| {
            design.unit.groups[group].called.is_some_and(|id| design.unit.macros[id].parameters.is_none())
        };
        let sources = design.facts().sources([root]).into_iter().map(|it| design[it].tokens.first);
        !sources.flat_map(|token| design.unit.groups_of(token).take(1)).any(is_macro)
    };
    let is_small = |expr| design.constant_integer(expr).is_some_and(fits) && is_settled(expr);
    if let ExprKind::Binary(BinaryOp::BitAnd, a, b) = design[design.written_expr(count)].kind
        && (is_small(a) || is_small(b))
    {
        return true;
    }
    let fits_in_every_iteration = |counted: CountedLoop| {
        let with = |value| {
            design.integer_assuming(count, &|expr| {
                (design.as_var(expr) == Some(counted.counter)).then_some(value)
            })
        };
        counted
            .values(design, 64, &|_| None)
            .is_some_and(|all| all.into_iter().all(|value| with(value).is_some_and(fits)))
    };
    let around = design.stmt_of(count).into_iter().flat_map(|stmt| design.ancestors(stmt));
    is_small(count)
        || (around.take(8).filter_map(|stmt| design.counted_loop(stmt)).any(fits_in_every_iteration)
            && is_settled(count))
}

//! Statements: copied with their changes where the user wrote them, and else printed.

use super::Translator;
use super::copy::Replacements;
use super::processes::Role;
use super::text::{self, GONE, GONE_WITH_COMMENTS, STEP};
use crate::edit::Expr;
use crate::preprocess::{TokenId, Tokens};
use crate::sema::{Builtin, ExprId, ExprKind, Intrinsic, LabelKind, LoopForm, StmtId, StmtKind, Types};

impl Translator<'_> {
    /// The text of `stmt` with its labels, for a place where the line is indented by `indentation`.
    pub(super) fn statement_text(&mut self, stmt: StmtId, indentation: &str) -> String {
        let (tokens, mut replacements) = (self.whole(stmt), Replacements::default());
        if self.is_as_written(stmt) {
            self.statement(stmt, &mut replacements);
            return self.copy_with(tokens, &replacements);
        }
        self.in_role(stmt, indentation, |this| Some(this.print_statement(stmt, indentation)))
            .unwrap_or_default()
    }

    fn whole(&self, stmt: StmtId) -> Tokens {
        Tokens::new(self.design[stmt].lead, self.design[stmt].tokens.last)
    }

    /// Whether its tokens are those of a statement of its kind in C, with each inner statement among them.
    fn is_as_written(&self, id: StmtId) -> bool {
        let (design, unit, stmt) = (self.design, &self.design.unit, &self.design[id]);
        let (first, last) = (unit.text(stmt.tokens.first), unit.text(stmt.tokens.last));
        let has_form = match stmt.kind {
            StmtKind::Block(_) => (first, last) == ("{", "}"),
            StmtKind::If { .. } => first == "if",
            StmtKind::Switch { .. } => first == "switch",
            StmtKind::Loop(parts) => match parts.form {
                LoopForm::For => {
                    let mut declared = parts.init.into_iter().flat_map(|it| design.declared_by(it));
                    first == "for"
                        && self.semicolons_of(id).len() == 2
                        && !declared.any(|var| self.is_set_later(var))
                }
                _ => matches!(first, "while" | "do"),
            },
            StmtKind::Return(_) => first == "return",
            StmtKind::Expr(expr) => last == ";" && stmt.tokens.contains(design[expr].tokens),
            StmtKind::Declaration(declaration) => {
                last == ";"
                    && design[declaration].vars.iter().all(|var| !design.cpp.hidden_vars.contains(var))
            }
            _ => last == ";",
        };
        let mut done = stmt.tokens.first;
        let is_next = |inner: StmtId| {
            std::mem::replace(&mut done, design[inner].tokens.last) < design[inner].lead
                && done <= stmt.tokens.last
        };
        self.copier.is_users(stmt.tokens.first) && has_form && stmt.kind.children().all(is_next)
    }

    /// The semicolons in the head of a `for`.
    fn semicolons_of(&self, stmt: StmtId) -> Vec<TokenId> {
        let (unit, open) = (&self.design.unit, self.design[stmt].tokens.first.next());
        let head = Tokens::new(open, unit.closing_bracket(open).unwrap_or(open));
        head.iter().filter(|&token| unit.text(token) == ";").collect()
    }

    /// What becomes of `stmt` in a kernel that runs only some processes. `write` does so if it stays.
    fn in_role(
        &mut self,
        stmt: StmtId,
        indentation: &str,
        write: impl FnOnce(&mut Self) -> Option<String>,
    ) -> Option<String> {
        let Some(position) = self.frame.position.clone() else { return crate::limits::deep(|| write(self)) };
        let text = match self.slices[position.slice].role(&position.path, stmt) {
            None => {
                self.excuse(self.whole(stmt));
                Some(if self.design.is_in_block(stmt) { GONE_WITH_COMMENTS } else { "{}" }.into())
            }
            Some(Role::Whole) => {
                self.frame.position = None;
                write(self)
            }
            Some(Role::Open) => write(self),
            Some(Role::Call) => self.entered_call(stmt, &position),
            Some(Role::Unrolled) => self.unrolled_processes(stmt, &position, indentation),
        };
        self.frame.position = Some(position);
        text
    }

    fn statement(&mut self, stmt: StmtId, replacements: &mut Replacements) {
        let tokens = self.design[stmt].tokens;
        let indentation = self.copier.indentation(tokens.first);
        let mut is_kept = false;
        let text = self.in_role(stmt, &indentation, |this| {
            is_kept = true;
            this.labels(stmt, replacements);
            let text = match this.is_as_written(stmt) {
                true => this.edit_statement(stmt, replacements)?,
                false => this.print_statement(stmt, &indentation),
            };
            let is_gone = text.is_empty() || text == GONE;
            Some(match this.design.is_in_block(stmt) && this.design[stmt].labels.is_empty() {
                true if is_gone => GONE.into(),
                false if is_gone => ";".into(),
                _ => text,
            })
        });
        if let Some(text) = text {
            replacements.add(if is_kept { tokens } else { self.whole(stmt) }, text);
        }
    }

    fn labels(&mut self, id: StmtId, replacements: &mut Replacements) {
        let (unit, stmt) = (&self.design.unit, &self.design[id]);
        for (index, label) in stmt.labels.iter().enumerate() {
            let name = match label.kind {
                LabelKind::Named(ref name) => self.names.inner(name),
                LabelKind::Case(value) => {
                    let written = Tokens::new(label.tokens.first.next(), label.tokens.last.previous());
                    let is_literal =
                        unit.integer_value(written).is_some() || unit.text(written.first).starts_with('\'');
                    let text = match self.enumerator(unit.text(written.last), value) {
                        _ if is_literal => self.copy(written),
                        Some(name)
                            if written.iter().all(|it| {
                                unit.text(it) == ":"
                                    || unit.text(it) == "::"
                                    || unit[it].kind == crate::preprocess::TokenKind::Identifier
                            }) =>
                        {
                            name
                        }
                        _ => {
                            self.hold(written);
                            value.to_string()
                        }
                    };
                    format!("case {text}")
                }
                LabelKind::Default => "default".into(),
            };
            // In C no declaration has a label.
            let needs_statement =
                index + 1 == stmt.labels.len() && matches!(stmt.kind, StmtKind::Declaration(_));
            let text = format!("{name}:{}", if needs_statement { ";" } else { "" });
            if !self.is_unchanged(label.tokens, |_| &text) {
                replacements.add(label.tokens, text);
            }
        }
    }

    /// Makes the changes inside a statement, or gives the text for all of it.
    fn edit_statement(&mut self, id: StmtId, replacements: &mut Replacements) -> Option<String> {
        let (design, unit, stmt) = (self.design, &self.design.unit, &self.design[id]);
        let (first, last) = (stmt.tokens.first, stmt.tokens.last);
        let between = |open: TokenId, close: TokenId| Tokens::new(open.next(), close.previous());
        let inside = |open: TokenId| between(open, unit.closing_bracket(open).unwrap_or(last));
        let mut slots = Vec::new();
        match stmt.kind {
            StmtKind::Block(_) => {}
            StmtKind::If { condition: value, .. } | StmtKind::Switch { value, .. } => {
                slots.push((inside(first.next()), Some(value)))
            }
            StmtKind::Loop(parts) => {
                match (parts.form, &self.semicolons_of(id)[..]) {
                    (LoopForm::For, &[one, two]) => slots.extend([
                        (between(one, two), parts.condition),
                        (Tokens::new(two.next(), inside(first.next()).last), parts.step),
                    ]),
                    (LoopForm::Do, _) => {
                        slots.push((inside(design[parts.body].tokens.last.next().next()), parts.condition))
                    }
                    _ => slots.push((inside(first.next()), parts.condition)),
                }
                let indentation = self.copier.indentation(first);
                let pragmas = self.loop_hints(id, &indentation);
                if !pragmas.is_empty() {
                    let line_break = if self.copier.starts_line(first) {
                        String::new()
                    } else {
                        format!("{GONE}\n{indentation}")
                    };
                    replacements.add(first, format!("{line_break}{pragmas}{}", unit.text(first)));
                }
            }
            _ if self.is_unchanged(stmt.tokens, |this| this.simple_statement(id)) => return None,
            _ => return Some(self.simple_statement(id)),
        }
        for (tokens, value) in slots.into_iter().filter_map(|(tokens, value)| Some((tokens, value?))) {
            self.respell(tokens, replacements, |this| this.condition(value));
        }
        stmt.kind.children().for_each(|inner| self.statement(inner, replacements));
        None
    }

    /// What an expression statement or a declaration becomes, without the semicolons.
    fn clauses(&mut self, id: StmtId) -> Vec<String> {
        let design = self.design;
        // What moves out of the function has a definition of its own.
        let is_kept = match design[id].kind {
            StmtKind::Expr(expr) => !self.is_idle(expr),
            _ => design.declared_by(id).any(|var| self.stays_local(var)),
        };
        if !is_kept {
            self.excuse(design[id].tokens);
        }
        match design[id].kind {
            StmtKind::Expr(expr) if is_kept => vec![self.effect(expr).to_string()],
            StmtKind::Declaration(declaration) => self.declaration(declaration),
            _ => Vec::new(),
        }
    }

    /// A statement with no other inside it. The text is empty if the port has no use for it.
    fn simple_statement(&mut self, id: StmtId) -> String {
        let (design, stmt) = (self.design, &self.design[id]);
        match stmt.kind {
            StmtKind::Expr(_) | StmtKind::Declaration(_) => text::terminated(&self.clauses(id)),
            StmtKind::Break => "break;".into(),
            StmtKind::Continue => "continue;".into(),
            StmtKind::Goto(ref label) => format!("goto {};", self.names.inner(label)),
            StmtKind::Return(value) => {
                let leave =
                    self.frame.exit.as_ref().map_or("return;".into(), |label| format!("goto {label};"));
                match value {
                    None => leave,
                    Some(value) if design[value].ty == Types::VOID && self.is_last(id) => {
                        format!("{};", self.effect(value))
                    }
                    Some(value) if design[value].ty == Types::VOID => {
                        format!("{{ {}; {leave} }}", self.effect(value))
                    }
                    Some(value) => {
                        self.frame.result_space = self.frame.result_space.or(self.space_of_pointer(value));
                        self.require_space(value, self.frame.result_space);
                        format!("return {};", self.expr(value))
                    }
                }
            }
            _ if stmt.tokens.first == stmt.tokens.last => ";".into(),
            _ => String::new(),
        }
    }

    /// Whether `stmt` ends its function's body.
    fn is_last(&self, stmt: StmtId) -> bool {
        let design = self.design;
        design[design[stmt].function]
            .body
            .is_some_and(|body| design[body].kind.children().last() == Some(stmt))
    }

    /// Whether synthesis makes nothing of `expr`: an assertion, or text for `std::cout`.
    pub(super) fn is_idle(&self, expr: ExprId) -> bool {
        let design = self.design;
        match design.as_builtin(expr) {
            Some((Builtin::Intrinsic(Intrinsic::Assert), &[condition, ..])) => {
                !design.facts().has_side_effects(condition)
            }
            Some((builtin, _)) => {
                builtin == Builtin::Intrinsic(Intrinsic::Burst(crate::sema::BurstCall::WriteResponse))
            }
            None => {
                design.types.name(design[expr].ty).ends_with("ostream")
                    && design.facts().effects_of(expr).is_pure()
            }
        }
    }

    /// An expression whose value nobody uses.
    fn effect(&mut self, expr: ExprId) -> Expr {
        match self.design[expr].kind {
            ExprKind::Deref(call) if matches!(self.design[call].kind, ExprKind::Call { .. }) => {
                self.effect(call)
            }
            ExprKind::Convert { operand, is_cast: false } => self.effect(operand),
            _ => self.expr(expr),
        }
    }

    fn print_statement(&mut self, id: StmtId, indentation: &str) -> String {
        let deeper = format!("{indentation}{STEP}");
        let optional = |this: &mut Self, expr: Option<ExprId>| {
            expr.map(|it| this.condition(it).to_string()).unwrap_or_default()
        };
        let body = |this: &mut Self, inner: StmtId| match this.design[inner].kind {
            StmtKind::Block(_) => this.statement_text(inner, indentation),
            _ => text::block([this.statement_text(inner, &deeper)], indentation),
        };
        match self.design[id].kind {
            StmtKind::Block(ref inner) => {
                let lines: Vec<_> = inner
                    .iter()
                    .map(|&inner| self.statement_text(inner, &deeper))
                    .filter(|it| it != "{}")
                    .collect();
                text::block(lines, indentation)
            }
            StmtKind::If { condition, then, otherwise } => {
                let head = format!("if ({}) {}", self.condition(condition), body(self, then));
                otherwise
                    .iter()
                    .fold(head, |head, &otherwise| format!("{head} else {}", body(self, otherwise)))
            }
            StmtKind::Switch { value, body: cases } => {
                format!("switch ({}) {}", self.expr(value), body(self, cases))
            }
            StmtKind::Loop(parts) => {
                let pragmas = self.loop_hints(id, indentation);
                let init = parts.init.map(|init| self.clauses(init)).unwrap_or_default();
                let (condition, step) = (optional(self, parts.condition), optional(self, parts.step));
                let body = body(self, parts.body);
                match parts.form {
                    LoopForm::Do => format!("{pragmas}do {body} while ({condition});"),
                    LoopForm::While => format!("{pragmas}while ({condition}) {body}"),
                    // The head of a `for` declares variables of only one type.
                    LoopForm::For if init.len() > 1 => text::block(
                        [text::terminated(&init), format!("{pragmas}for (; {condition}; {step}) {body}")],
                        indentation,
                    ),
                    LoopForm::For => {
                        format!("{pragmas}for ({}; {condition}; {step}) {body}", init.concat())
                    }
                }
            }
            _ => self.simple_statement(id),
        }
    }
}

//! Finds the macros that an assumption rests on, through constants, typedefs and `#if` choices.

use rustc_hash::FxHashSet;

use super::branches::{branches_parting, defines_what_it_tests, present_outcomes};
use super::switchable::{is_default, macro_calls, stands_for_code};
use super::{Assumption, Breach, Test};
use crate::edit::{Expr, Text, portable_text};
use crate::preprocess::{GroupId, Macro, MacroId, Symbol, TokenId, TokenKind, Tokens};
use crate::sema::{ExprId, ExprKind, Program, Scalar, Type, VarId};
use crate::source::Span;
use crate::source::text::words;
use crate::syntax::Keyword;

pub(super) fn breaches(program: &Program, text: &Text, at: Span, assumptions: &[Assumption]) -> Vec<Breach> {
    let mut search = Search::new(program, text, at);
    assumptions.iter().for_each(|assumption| search.assumption(assumption));
    let mut seen = FxHashSet::default();
    search.found.retain(|breach| seen.insert(breach.condition.clone()));
    search.found
}

/// What a macro that is a number may become.
#[derive(Clone, Copy, PartialEq)]
enum Numbers {
    Fixed,
    Constant,
    Free,
}

struct Search<'a> {
    program: &'a Program,
    text: &'a Text,
    /// The place of the change.
    at: Span,
    visited: FxHashSet<Tokens>,
    names: FxHashSet<Symbol>,
    definitions: FxHashSet<MacroId>,
    /// Each macro that is called with each place of such a call, once that is asked for.
    calls: Option<Vec<(MacroId, Span)>>,
    numbers: Numbers,
    found: Vec<Breach>,
}

impl<'a> Search<'a> {
    fn new(program: &'a Program, text: &'a Text, at: Span) -> Self {
        let (visited, names, definitions, found) = Default::default();
        Self { program, text, at, visited, names, definitions, calls: None, numbers: Numbers::Fixed, found }
    }

    fn add(&mut self, condition: Expr, test: Test, fixed: String) {
        self.found.push(Breach { condition, test, fixed });
    }

    fn assumption(&mut self, assumption: &Assumption) {
        let unit = &self.program.unit;
        match *assumption {
            Assumption::Value(expr) => self.value(expr),
            Assumption::TypeOf(expr) => self.type_of(expr),
            Assumption::TypeOfVar(var) => {
                self.element_type(var);
                self.program[var].extents.iter().flatten().for_each(|&extent| self.value(extent));
            }
            Assumption::Expansion(tokens) => self.tokens(tokens),
            Assumption::Form(tokens) | Assumption::Uniform(tokens) => {
                let mut inner = Search::new(self.program, self.text, self.at);
                inner.numbers =
                    if matches!(assumption, Assumption::Form(_)) { Numbers::Free } else { Numbers::Constant };
                inner.tokens(tokens);
                self.found.extend(inner.found);
            }
            Assumption::Definition(id) => self.definition(id),
            Assumption::Defaults(tokens) => self.defaults_among(tokens),
            Assumption::Choices(tokens) => self.choices_among(tokens),
            Assumption::Choice(conditional) => self.choice(conditional),
            Assumption::Holds(ref condition) | Assumption::HoldsInC(ref condition) => {
                let needs_compiler = matches!(assumption, Assumption::HoldsInC(_));
                if needs_compiler
                    || words(condition.as_ref()).any(|word| {
                        word == "defined" || unit.macros.values().any(|it| &unit.symbols[it.name] == word)
                    })
                {
                    let test = if needs_compiler { Test::Compiler } else { Test::Preprocessor };
                    self.add(!condition.clone(), test, condition.to_string());
                }
            }
        }
    }

    fn value(&mut self, expr: ExprId) {
        let (program, unit) = (self.program, &self.program.unit);
        let tokens = program[expr].tokens;
        let from_macro = tokens.iter().any(|token| self.outermost_setting(token, None).is_some());
        // Testing the whole lets macros change together, as long as its value stays.
        if let Some(value) = program.constant_integer(expr).filter(|_| from_macro)
            && unit.integer_value(tokens) == Some(value)
            && let written = portable_text(unit, tokens)
            && written != unit.expanded_text(tokens)
        {
            let fixed = format!("{written} at {value}");
            return self.add(Expr::name(written).parenthesized().differs(value), Test::Preprocessor, fixed);
        }
        self.tokens(tokens);
        for var in program.subexprs(expr).filter_map(|inner| program.as_var(inner)) {
            let is_fixed = program[var].is_const || program[var].space == crate::sema::Space::Constant;
            if let Some(init) =
                program[var].init.filter(|_| is_fixed && self.visited.insert(program[var].tokens))
            {
                self.element_type(var);
                crate::limits::deep(|| self.value(init));
            }
        }
    }

    /// Follows the operands that decide the type of `root`.
    fn type_of(&mut self, root: ExprId) {
        let (program, mut pending) = (self.program, vec![root]);
        while let Some(expr) = pending.pop() {
            let tokens = program[expr].tokens;
            match program[expr].kind {
                ExprKind::Var(var) => self.element_type(var),
                ExprKind::Integer(_) | ExprKind::Float(_) => self.literal_type(expr),
                ExprKind::Call { function, .. } => self.tokens(program[function].specifiers),
                ExprKind::Convert { is_cast: true, .. } | ExprKind::Vector(_) => {
                    let close = program.unit.closing_bracket(tokens.first);
                    self.tokens(Tokens::new(tokens.first, close.unwrap_or(tokens.last)))
                }
                ExprKind::Binary(op, ..) if op.is_comparison() || op.is_logical() => {}
                ExprKind::Binary(op, first, _) if op.is_shift() => pending.push(first),
                ExprKind::Index { base, .. } | ExprKind::Offset { pointer: base, .. } => pending.push(base),
                ExprKind::Conditional { then, otherwise, .. } => pending.extend([then, otherwise]),
                ref kind => {
                    pending.extend(kind.target().map_or_else(|| kind.operands().collect(), |it| vec![it]))
                }
            }
        }
    }

    fn element_type(&mut self, var: VarId) {
        let declaration = &self.program[self.program[var].declaration];
        self.choices_around(self.program.unit.use_site(self.program[var].name_token));
        declaration.type_tokens.into_iter().for_each(|tokens| self.tokens(tokens));
    }

    /// A macro that is a number could become one of another type.
    fn literal_type(&mut self, literal: ExprId) {
        let (program, token) = (self.program, self.program[literal].tokens.first);
        if let Some((_, id)) = self.outermost_setting(token, None)
            && let Some(scalar) = program.types.scalar(program[literal].ty)
            && program.unit.macros[id].body.len() == 1
        {
            let name = Expr::name(&program.unit.symbols[program.unit.macros[id].name]);
            let one = name.clone().parenthesized() * Expr::from(0) + 1;
            self.add(is_other_scalar(&name, one, scalar), Test::Compiler, format!("{name} as {scalar}"));
        }
    }

    /// The outermost call around `token`, and inside `outer`, of a user's macro that has no parameters.
    fn outermost_setting(&self, token: TokenId, outer: Option<GroupId>) -> Option<(GroupId, MacroId)> {
        let unit = &self.program.unit;
        let groups = unit.groups_of(token).take_while(|&group| Some(group) != outer);
        let calls = groups.filter_map(|group| Some((group, unit.groups[group].called?)));
        calls.filter(|&(_, id)| unit.macros[id].parameters.is_none() && !unit.is_predefined(id)).last()
    }

    /// Holds the macros that `tokens` come from, and those of the types and enumerators that they name.
    fn tokens(&mut self, tokens: Tokens) {
        if !self.visited.insert(tokens) {
            return;
        }
        let (unit, mut held_to) = (&self.program.unit, None);
        for token in tokens.iter() {
            if self.names.insert(unit[token].symbol)
                && let Some(declaration) = self.declaration_of(token)
            {
                self.choices_around(unit.use_site(declaration.first));
                self.choices_among(declaration);
                crate::limits::deep(|| self.tokens(declaration));
            }
            let mut outer = None;
            while held_to < Some(token)
                && let Some((group, id)) = self.outermost_setting(token, outer)
            {
                let expansion = unit.tokens_of(group, token);
                held_to = held_to.max(self.hold(id, expansion).then_some(expansion.last));
                outer = Some(group);
            }
            if held_to < Some(token) {
                unit.groups_of(token)
                    .filter_map(|it| unit.groups[it].called)
                    .for_each(|id| self.definition(id));
            }
        }
    }

    /// The declaration of the type or enumerator that `token` names.
    fn declaration_of(&self, token: TokenId) -> Option<Tokens> {
        let (program, unit, word) = (self.program, &self.program.unit, self.program.unit.text(token));
        let is_users = Keyword::of(word).is_none() && Type::built_in(word).is_none();
        (unit[token].kind == TokenKind::Identifier && is_users).then_some(())?;
        let declares = |tokens: &Tokens| {
            let mut words = tokens.iter().take_while(|&it| it < token).map(|it| unit.text(it));
            words.any(|it| matches!(it, "typedef" | "enum" | "struct" | "union"))
                && words.any(|it| it == word)
        };
        program.declarations.values().filter(|it| it.vars.is_empty()).map(|it| it.tokens).find(declares)
    }

    /// Tests that a macro keeps the number or the type that it `expands` to. Tells whether it is either.
    fn hold(&mut self, id: MacroId, expands: Tokens) -> bool {
        let unit = &self.program.unit;
        let (name, written) = (Expr::name(&unit.symbols[unit.macros[id].name]), unit.expanded_text(expands));
        let is_arithmetic = |token| matches!(unit[token].kind, TokenKind::Number | TokenKind::Punctuator);
        let has_number = expands.iter().any(|token| unit[token].kind == TokenKind::Number);
        let is_number =
            has_number && expands.iter().all(is_arithmetic) && !written.contains([',', '{', '[', ';']);
        if is_number && self.numbers != Numbers::Fixed {
            let is_given = unit.sources[unit.macros[id].directive.file].built_in;
            if self.numbers == Numbers::Constant && (is_given || is_default(unit, self.text, id)) {
                // Anything but a constant fails to compile here.
                let value = name.clone().parenthesized();
                self.add(value.clone().differs(value), Test::Compiler, format!("{name} as a constant"));
            }
            // Another arm may define it as a work-item's ID.
            let name = name.to_string();
            let mut rivals = self
                .text
                .positions(|word| word == name)
                .filter(|&at| self.text.word_before(at, 1) == "define");
            let names_something = |at| {
                self.text
                    .directive_around(at)
                    .is_some_and(|line| (at + 1..line.end).any(|it| self.text.word(it).starts_with("get_")))
            };
            return !rivals.any(names_something);
        } else if let Some(value) = unit.integer_value(expands) {
            self.add(
                name.clone().parenthesized().differs(value),
                Test::Preprocessor,
                format!("{name} at {value}"),
            );
        } else if is_number {
            let changed = name.clone().parenthesized().differs(Expr::written(&written));
            self.add(changed, Test::Compiler, format!("{name} at {written}"));
        } else if let Some(ty) = built_in_type(&written) {
            let test = match ty {
                Type::Vector(..) if words(written.as_bytes()).count() == 1 => {
                    Test::VectorName { of_macro: name.clone(), vector: written.clone() }
                }
                _ => Test::Compiler,
            };
            self.add(is_other_type(&name, ty), test, format!("{name} as {written}"));
        } else {
            return false;
        }
        true
    }

    fn definition(&mut self, id: MacroId) {
        if self.definitions.insert(id) {
            self.choices_around(self.program.unit.macros[id].directive);
            self.default(id);
        }
    }

    /// Holds the code of a macro that a `-D` can replace.
    fn default(&mut self, id: MacroId) {
        let unit = &self.program.unit;
        if stands_for_code(unit, id) && is_default(unit, self.text, id) {
            self.keep_off_command_line(id);
        }
    }

    fn keep_off_command_line(&mut self, id: MacroId) {
        let unit = &self.program.unit;
        let name = unit.macros[id].name;
        // A reading that forces a branch may hold both the default and the `-D` that replaces it.
        let is_given = |it: &Macro| it.name == name && unit.sources[it.directive.file].built_in;
        if !unit.macros.values().any(|it| is_given(it)) {
            let name = Expr::name(&unit.symbols[name]);
            let fixed = format!("{name} at its default");
            self.add(Expr::call("defined", [name]), Test::CommandLine, fixed);
        }
    }

    fn defaults_among(&mut self, tokens: Tokens) {
        let unit = &self.program.unit;
        if !unit.branches.iter().any(|branch| branch.taken) {
            return;
        }
        let (span, mut seen) =
            (unit.use_site(tokens.first).to(unit.use_site(tokens.last)), FxHashSet::default());
        let calls = self.calls.get_or_insert_with(|| {
            let mut seen = FxHashSet::default();
            macro_calls(unit).filter(|&call| seen.insert(call)).collect()
        });
        let inside = calls.iter().filter(|&&(id, call)| span.contains(call) && seen.insert(id));
        for id in Vec::from_iter(inside.map(|&(id, _)| id)) {
            self.default(id);
        }
    }

    fn choices_around(&mut self, span: Span) {
        for branch in branches_parting(&self.program.unit, self.text, span, self.at) {
            self.choice(branch.conditional);
        }
    }

    fn choices_among(&mut self, tokens: Tokens) {
        self.defaults_among(tokens);
        let unit = &self.program.unit;
        let span = unit.use_site(tokens.first).to(unit.use_site(tokens.last));
        for branch in unit.branches.iter().filter(|it| it.conditional.before() == it.directive.before()) {
            if span.contains(branch.conditional) && !defines_what_it_tests(self.text, branch) {
                self.choice(branch.conditional);
            }
        }
    }

    fn choice(&mut self, conditional: Span) {
        let unit = &self.program.unit;
        for (test, is_true) in present_outcomes(unit, self.text, conditional) {
            // The compiler decides these, and no flag does.
            let is_compilers = |word: &str| {
                word.starts_with("__") || unit.macro_named(word).is_some_and(|id| unit.is_predefined(id))
            };
            if words(test.as_ref()).any(is_compilers) {
                continue;
            }
            // An arm that defines what it tests has changed the outcome by the time that a guard is read.
            let is_in_arm = |&id: &MacroId| {
                let mut arms = unit.branches.iter().filter(|arm| arm.conditional == conditional);
                arms.any(|arm| arm.body.contains(unit.macros[id].directive))
            };
            if let Some(id) = words(test.as_ref()).filter_map(|word| unit.macro_named(word)).find(is_in_arm) {
                self.keep_off_command_line(id);
                continue;
            }
            let fixed = format!("{test} as {is_true}");
            self.add(if is_true { !test } else { test }, Test::Preprocessor, fixed);
        }
    }
}

/// The scalar or vector type that `words` name.
fn built_in_type(words: &str) -> Option<Type> {
    match words.strip_prefix("unsigned") {
        Some("") => Type::built_in("uint"),
        Some(rest) => Type::built_in(&format!("u{}", rest.trim_start())),
        None => Type::built_in(words.trim_start_matches("signed ")),
    }
}

/// True unless `one`, the number 1 in the type of `sized`, is as large and as whole as a `scalar`.
fn is_other_scalar(sized: &Expr, one: Expr, scalar: Scalar) -> Expr {
    let size_of = |operand: Expr| Expr::call("sizeof", [operand]);
    // Floating-point arithmetic is no constant in an array's extent, so the type of a sum must tell.
    size_of(sized.clone()).differs(i64::from(scalar.size())).or(match scalar {
        // Of the other types of its size, only `float2` keeps that size, and its comparisons are vectors.
        Scalar::Double => {
            size_of(one.clone() + Expr::written("1.0f")).differs(8).or(size_of(one.gt(0)).gt(4))
        }
        _ if scalar.is_float() => size_of(one + Expr::written("1L")).equals(8),
        _ => (one / 2).differs(0),
    })
}

/// True unless the type `name` is `ty`. For a vector, it tests only its size and that of its lanes.
fn is_other_type(name: &Expr, ty: Type) -> Expr {
    let size_of = |operand: Expr| Expr::call("sizeof", [operand]);
    match ty {
        Type::Scalar(Scalar::Bool) => Expr::from(2).cast(name).differs(1),
        Type::Scalar(scalar) if scalar.is_float() => is_other_scalar(name, Expr::from(1).cast(name), scalar),
        Type::Scalar(scalar) => {
            let minus_one = Expr::from(-1).cast(name);
            let sign = if scalar.is_signed() { minus_one.gt(0) } else { minus_one.lt(1) };
            is_other_scalar(name, Expr::from(1).cast(name), scalar).or(sign)
        }
        Type::Vector(scalar, lanes) => {
            let size = i64::from(scalar.size());
            let lane = Expr::from(0).cast(format_args!("{name} *")).deref().member("s0");
            size_of(name.clone())
                .differs(size * i64::from(lanes.next_power_of_two()))
                .or(size_of(lane).differs(size))
        }
        _ => 0.into(),
    }
}

//! Decides which functions are kernels.

use rustc_hash::FxHashSet;

use super::function::Callable;
use crate::preprocess::Tokens;
use crate::sema::resolve::Resolver;
use crate::sema::*;
use crate::source::Diagnostic;
use crate::syntax::{Field, Kind};

impl Resolver {
    pub(super) fn choose_kernels(&mut self, tops: &[String]) -> Vec<FunctionId> {
        let tree = self.tree();
        let mut defined = self.cpp.free_functions.clone();
        defined.retain(|&one| {
            one.template.is_none() && self.has_body(one) && !self.is_built_in(tree.node(one.declaration))
        });
        let name = |one: &Callable| &self.program.unit.symbols[one.key];
        let is_named =
            |one: &Callable, top: &String| name(one) == top || self.qualified(one.scope, name(one)) == *top;
        let chosen: Vec<_> = match tops {
            [] => self.likely_kernels(&defined),
            _ => defined.iter().copied().filter(|one| tops.iter().any(|top| is_named(one, top))).collect(),
        };
        let mut errors = Vec::new();
        for top in tops {
            match chosen.iter().filter(|one| is_named(one, top)).count() {
                0 => errors.push(Diagnostic::error(format!(
                    "`--top {top}` names no function that is defined here and is no template"
                ))),
                1 => {}
                _ => errors.push(Diagnostic::error(format!("`--top {top}` names more than one function"))),
            }
        }
        self.report_all(errors);
        chosen.into_iter().filter_map(|callable| self.kernel(callable)).collect()
    }

    /// The `extern "C"` functions that nothing calls, or else those with interface pragmas, or else all that nothing calls.
    fn likely_kernels(&self, defined: &[Callable]) -> Vec<Callable> {
        let (tree, unit) = (self.tree(), &self.program.unit);
        let mut called = FxHashSet::default();
        for definition in tree
            .root()
            .descendants()
            .filter(|node| node.kind() == Kind::FunctionDefinition && !self.is_built_in(*node))
        {
            let own =
                super::declared_name(definition.field(Field::Declarator)).map(|name| name.tokens().last);
            // A test bench in the same file does not count.
            if let (Some(own), Some(body)) =
                (own.filter(|&own| unit.text(own) != "main"), definition.field(Field::Body))
            {
                let is_use = |&token: &crate::preprocess::TokenId| {
                    let (before, after) = (unit.text(token.previous()), unit.text(token.next()));
                    unit[token].symbol != unit[own].symbol
                        && !matches!(before, "." | "->")
                        && (matches!(after, "(" | "<") || before == "(" && after == ",")
                };
                let inside = Tokens::new(body.tokens().first, body.tokens().last.previous());
                called.extend(inside.iter().filter(is_use).map(|token| unit[token].symbol));
            }
        }
        let extern_c: FxHashSet<_> =
            self.cpp.free_functions.iter().filter(|one| one.is_extern_c).map(|one| one.key).collect();
        let has_interface = |one: &Callable| {
            let body = tree.node(one.item).tokens();
            let start = unit.pragmas.partition_point(|pragma| pragma.before < body.first);
            let mut inside = unit.pragmas[start..].iter().take_while(|pragma| pragma.before <= body.last);
            inside.any(|pragma| {
                pragma
                    .tokens
                    .iter()
                    .nth(1)
                    .is_some_and(|word| unit.text(word).eq_ignore_ascii_case("interface"))
            })
        };
        let is_visible = |one: &Callable| {
            let specifiers = tree.node(one.declaration).child(0);
            !["static", "inline", "__inline", "__inline__", "constexpr"]
                .iter()
                .any(|word| self.has_keyword(specifiers, word))
                && !matches!(&unit.symbols[one.key], name if name == "main" || name.starts_with("operator"))
        };
        let is_root = |one: &Callable| !called.contains(&one.key) && is_visible(one);
        let roots = || defined.iter().copied().filter(is_root);
        // In a port of hlsport's, a kernel may have the name of a function that its header calls.
        let is_port = self.cpp.own_header.body.is_some();
        let is_linked =
            |one: &Callable| extern_c.contains(&one.key) && (is_root(one) || is_port && has_interface(one));
        let is_in_main_file = |one: &Callable| unit[tree.node(one.item).tokens().last].span.file == unit.main;
        let choices: [Vec<_>; 4] = [
            defined.iter().copied().filter(is_linked).collect(),
            roots().filter(has_interface).collect(),
            defined.iter().copied().filter(has_interface).collect(),
            roots().filter(is_in_main_file).collect(),
        ];
        choices.into_iter().find(|choice| !choice.is_empty()).unwrap_or_default()
    }

    /// A returned value becomes a last parameter, which points to where it is stored.
    fn kernel(&mut self, callable: Callable) -> Option<FunctionId> {
        let signature = self.signature_of(callable, Vec::new())?;
        let id = self.function_for(signature)?;
        self.program.functions[id].is_kernel = true;
        let tokens = self.program[id].name_token.into();
        if self.program[id].parameters.iter().any(|var| self.program.cpp.hidden_vars.contains(var)) {
            self.refuse(tokens, "a kernel that takes an object with streams in it");
        }
        for var in self.program[id].parameters.clone() {
            let (types, ty) = (&self.program.types, self.program[var].ty);
            let shown = types.pointee(ty).unwrap_or(ty);
            self.require_known_layout(
                types.channel_element(shown).unwrap_or(shown),
                self.program[var].tokens,
            );
        }
        match self.cpp.bodies[&id].returns {
            Some(returns) if returns.ty == Types::VOID => {}
            Some(returns)
                if returns.reference.is_none() && self.program.types.pointee(returns.ty).is_none() =>
            {
                self.function = Some(id);
                let pointer = self.pointer(super::Qualified::plain(returns.ty));
                let result = self.hidden_var("return_value", pointer, None, tokens);
                self.function = None;
                self.program.vars[result].scope = Scope::Parameter(id);
                self.program.functions[id].parameters.push(result);
                self.program.functions[id].returns = Types::VOID;
                self.cpp.bodies.entry(id).and_modify(|body| body.result = Some(result));
                // A call from another kernel gets a function of its own, which still returns the value.
                self.cpp.functions.retain(|_, function| *function != id);
            }
            _ => _ = self.refuse(tokens, "a kernel that returns `auto`, a pointer or a reference"),
        }
        Some(id)
    }
}

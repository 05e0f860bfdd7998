//! Calls of functions, methods and the library.

use std::rc::Rc;

use super::function::{Callable, Signature};
use super::lookup::{END, Entity, Found, ScopeId, Wanted};
use super::overload::{Call, Conversion, NoChoice, Standard, callables};
use super::{GLOBAL, Operand, bare_name, is_name, last_segment};
use crate::preprocess::{Symbol, Tokens};
use crate::sema::resolve::library::Overloads;
use crate::sema::resolve::specifier::Qualified;
use crate::sema::resolve::{Binding, Resolver};
use crate::sema::*;
use crate::syntax::{Kind, Node};

/// None if one of them is a braced list.
pub(super) fn values(operands: &[Operand]) -> Option<Vec<ExprId>> {
    operands.iter().map(Operand::value).collect()
}

impl Operand {
    /// None for a braced list.
    pub(super) fn value(&self) -> Option<ExprId> {
        if let Operand::Value(value) = *self { Some(value) } else { None }
    }
}

impl Resolver {
    pub(super) fn cpp_call(&mut self, node: Node) -> ExprId {
        let (mut callee, tokens) = (node.child(0), node.tokens());
        while callee.kind() == Kind::Parenthesized {
            callee = callee.child(0);
        }
        if is_name(callee) {
            return self.call_name(callee, |this| this.operands(node.child(1)), tokens);
        }
        if callee.kind() != Kind::Member {
            let object = self.expression(callee);
            if self.is_task(self.ty(object)) {
                return self.task(node.child(1));
            }
            let operands = self.operands(node.child(1));
            return self.call_object(object, &operands, tokens);
        }
        let (object, name) = (self.member_base(callee), callee.child(1));
        let (found, operands) = (self.find_member(object, name), self.operands(node.child(1)));
        let spelled = self.spelled(bare_name(name).tokens());
        if !callables(&found).is_empty() {
            return self.call_overloads(&callables(&found), name, Some(object), &operands, tokens);
        }
        if !found.is_empty() {
            let member = self.found_member(object, &found, name, callee.tokens());
            return self.call_object(member, &operands, tokens);
        }
        let arguments = self.library_arguments(object, &operands);
        if matches!(spelled.as_str(), "pick" | "at")
            && let Some(lanes) = self.lanes_of(object, &arguments, tokens)
        {
            return lanes;
        }
        self.library_method(object, &spelled, &arguments, tokens).unwrap_or_else(|| {
            let message = format!(
                "a `{}` has no method `{spelled}` for these arguments, or hlsport does not know it",
                self.type_name(object)
            );
            self.invalid([&[object], &arguments[..]].concat(), tokens, message)
        })
    }

    /// A list or a class that goes into a stream becomes one of its elements.
    pub(super) fn library_arguments(&mut self, object: ExprId, operands: &[Operand]) -> Vec<ExprId> {
        let element = self.program.types.channel_element(self.ty(object));
        let argument = |&operand: &Operand| match (operand, element) {
            (Operand::List(_), _) => self.pass(operand, Qualified::plain(element.unwrap_or(Types::INT))),
            (Operand::Value(value), None) => self.as_built_in(value),
            (Operand::Value(value), Some(_)) => value,
        };
        operands.iter().map(argument).collect()
    }

    fn call_name(
        &mut self,
        name: Node,
        operands: impl FnOnce(&mut Self) -> Vec<Operand>,
        tokens: Tokens,
    ) -> ExprId {
        let Some(scope) = self.qualifier(name) else { return self.failed(tokens) };
        let found = self.find_segment(scope, last_segment(name), Wanted::Any);
        let mut candidates = callables(&found);
        if candidates.is_empty() && !found.is_empty() {
            let object = match self.trial(|this| this.meaning(&found, name)).flatten() {
                Some(Binding::Typedef(ty)) => {
                    let operands = operands(self);
                    return self
                        .construct(ty, &operands, None, tokens)
                        .unwrap_or_else(|| self.failed(tokens));
                }
                _ => self.expression(name),
            };
            let operands = operands(self);
            return self.call_object(object, &operands, tokens);
        }
        let operands = operands(self);
        // C's own function stands in the global namespace, so `::abs` looks no further.
        if scope == Some(GLOBAL) && self.is_c_library_name(name) {
            let tree = self.tree();
            candidates.retain(|it| it.scope == GLOBAL || !self.is_built_in(tree.node(it.declaration)));
        }
        if scope.is_none()
            && candidates.iter().all(|callable| self.cpp.scopes[callable.scope].class.is_none())
        {
            let key = self.key(name);
            candidates.extend(self.associated(key, &operands, tokens));
        }
        if let Some(call) = self.own_header_call(&candidates, name, &operands, tokens) {
            return call;
        }
        let is_method = candidates.iter().any(|callable| callable.class.is_some());
        let object = is_method.then(|| self.this_object(name.tokens())).flatten();
        let in_library = scope.is_none_or(|scope| {
            scope == GLOBAL || matches!(self.cpp.scopes[scope].namespace.as_deref(), Some("std" | "hls"))
        });
        let spelled = self.spelled(bare_name(name).tokens());
        if let Some(arguments) =
            values(&operands).filter(|_| in_library && self.yields_to_library(&candidates, name, &operands))
        {
            let overloads = self.visible_overloads(scope, name);
            let call = |this: &mut Self| {
                let arguments: Vec<_> =
                    arguments.iter().map(|&argument| this.as_built_in(argument)).collect();
                let result = this.library_function(&spelled, &arguments, overloads, tokens)?;
                Some(if spelled.starts_with("ll") {
                    this.as_long_long(result)
                } else {
                    this.widest_of(result, &arguments)
                })
            };
            let tree = self.tree();
            let is_alone = candidates.iter().all(|it| self.is_built_in(tree.node(it.declaration)))
                && self.choose(&candidates, Call::of(&operands)).is_err();
            if let Some(result) = if is_alone { call(self) } else { self.trial(call).flatten() } {
                return result;
            }
        }
        if candidates.is_empty() {
            self.meaning(&[], name);
            return self.failed_call(&operands, tokens);
        }
        self.call_overloads(&candidates, name, object, &operands, tokens)
    }

    /// The library's functions have no declarations, so they stand beside the user's global ones.
    /// They have an exact overload for each built-in type, which beats all but an exact definition.
    fn yields_to_library(&mut self, candidates: &[Callable], name: Node, operands: &[Operand]) -> bool {
        let tree = self.tree();
        let is_rival =
            |this: &Self, one: &Callable| one.scope == GLOBAL || this.is_built_in(tree.node(one.declaration));
        if candidates.is_empty() {
            return true;
        }
        if last_segment(name).kind() == Kind::TemplateId || !candidates.iter().all(|one| is_rival(self, one))
        {
            return false;
        }
        match self.choose(candidates, Call::of(operands)) {
            Ok(chosen) => {
                let is_exact = chosen.worst() <= Conversion::Standard(Standard::Qualification)
                    || self.program.language == Language::C;
                let definition = self.definition_of(chosen.signature);
                !self.has_body(definition.callable) || !is_exact && self.is_c_library_name(name)
            }
            Err(_) => self.program.language == Language::Cpp,
        }
    }

    fn failed_call(&mut self, operands: &[Operand], tokens: Tokens) -> ExprId {
        self.push(ExprKind::Invalid(values(operands).unwrap_or_default()), Types::UNKNOWN, tokens)
    }

    /// Whether `<cmath>` or `<cstdlib>` would declare it in the global namespace.
    fn is_c_library_name(&self, name: Node) -> bool {
        is_c_library_name(self.text(bare_name(name).tokens().first))
    }

    /// Those of `sqrt` or `abs` here. With `<cmath>` alone, the global ones are C's.
    fn visible_overloads(&mut self, scope: Option<ScopeId>, name: Node) -> Overloads {
        let (key, at) = (self.key(name), name.tokens().first);
        let mut sees = |marker| {
            let marker = self.symbol(marker);
            self.find(marker, at, Wanted::Any)
                .into_iter()
                .any(|(home, _)| self.is_included_at(home, marker, at))
        };
        let (sees_standard, sees_amds) = (sees("__overloads"), sees("__amds"));
        let used =
            self.enclosing(self.cpp.scope).flat_map(|outer| self.entries(outer, key)).find_map(|entity| {
                let Entity::Synonym(used) = entity else { return None };
                self.tree().node(used).tokens().iter().map(|it| self.text(it)).find(|it| !it.starts_with(':'))
            });
        match scope.map_or(used, |scope| self.cpp.scopes[scope].namespace.as_deref()) {
            _ if self.program.language != Language::Cpp => Overloads::None,
            Some("hls") => Overloads::Amds,
            _ if sees_amds && scope.is_none() => Overloads::Amds,
            Some(_) => Overloads::Standard,
            None if sees_standard => Overloads::Standard,
            None => Overloads::None,
        }
    }

    /// The functions that the namespaces of the operands' classes declare.
    pub(super) fn associated(&mut self, key: Symbol, operands: &[Operand], tokens: Tokens) -> Vec<Callable> {
        // A template sees what is declared before it is instantiated.
        let at = if self.cpp.scopes[self.cpp.scope].is_in_template { END } else { tokens.first };
        let mut types: Vec<_> = operands.iter().filter_map(|one| Some(self.ty(one.value()?))).collect();
        let (mut namespaces, mut next) = (Vec::new(), 0);
        while let Some(&ty) = types.get(next) {
            let ty = self.program.types.dimensions(self.program.types.pointee(ty).unwrap_or(ty)).0;
            let class = self.cpp.classes.get(&ty);
            let scope = class.map(|class| class.scope).or(self.cpp.enums.get(&ty).map(|own| own.scope));
            let scope = scope.or(self.is_library_number(ty).then_some(GLOBAL));
            namespaces.extend(scope.map(|scope| self.innermost_namespace(scope)));
            let bases = class.into_iter().flat_map(|class| class.base_types());
            let arguments =
                class.and_then(|class| class.template.as_ref()).into_iter().flat_map(|template| &template.2);
            let arguments = arguments
                .filter_map(|one| if let super::Actual::Type(ty) = one { Some(ty.ty) } else { None });
            for related in bases.chain(arguments).chain(self.program.types.channel_element(ty)) {
                if !types.contains(&related) {
                    types.push(related);
                }
            }
            next += 1;
        }
        namespaces.sort();
        namespaces.dedup();
        let found: Vec<Found> =
            namespaces.into_iter().flat_map(|scope| self.find_in(scope, key, at, Wanted::Any)).collect();
        callables(&found)
    }

    fn call_overloads(
        &mut self,
        candidates: &[Callable],
        name: Node,
        object: Option<ExprId>,
        operands: &[Operand],
        tokens: Tokens,
    ) -> ExprId {
        let segment = last_segment(name);
        let Some(given) = self.template_arguments(segment) else { return self.failed(tokens) };
        let template_arguments = (segment.kind() == Kind::TemplateId).then_some(&given[..]);
        let spelled = self.spelled(bare_name(name).tokens());
        match self.choose_or_report(
            candidates,
            Call { template_arguments, object, ..Call::of(operands) },
            &spelled,
            tokens,
        ) {
            Some(chosen) => self.call_chosen(chosen, object, operands, tokens),
            None => self.failed_call(operands, tokens),
        }
    }

    pub(super) fn choose_or_report(
        &mut self,
        candidates: &[Callable],
        call: Call,
        name: &str,
        tokens: Tokens,
    ) -> Option<Rc<Signature>> {
        let problem = match self.choose(candidates, call) {
            Ok(chosen) => return Some(chosen.signature),
            Err(problem) => problem,
        };
        let arguments = values(call.operands).unwrap_or_default();
        if arguments.iter().any(|&argument| self.ty(argument) == Types::UNKNOWN) {
            return None;
        }
        if let NoChoice::NoneFits = problem {
            // An error in a candidate says more. C's looser conversions apply if there is only one function.
            let failures = self.failures;
            let all: Vec<_> = candidates.iter().filter_map(|&one| self.substitute(one, call)).collect();
            if self.failures != failures {
                return None;
            }
            let fits = |one: &&Rc<Signature>| {
                one.parameters.len() == call.operands.len()
                    && all.iter().all(|other| one.has_same_types(other))
            };
            if let Some(only) = all.first().filter(fits) {
                return Some(only.clone());
            }
        }
        let types: Vec<_> = arguments.iter().map(|&argument| self.type_name(argument)).collect();
        let call = format!("{name}({})", types.join(", "));
        self.error(
            tokens,
            match problem {
                NoChoice::NoneFits => format!("there is no `{call}`"),
                NoChoice::Ambiguous => format!("hlsport cannot tell which overload `{call}` calls"),
            },
        );
        None
    }

    pub(super) fn call_chosen(
        &mut self,
        chosen: Rc<Signature>,
        object: Option<ExprId>,
        operands: &[Operand],
        tokens: Tokens,
    ) -> ExprId {
        let tree = self.tree();
        if self.text(tree.node(chosen.callable.item).tokens().last) == "delete" {
            return self.invalid(Vec::new(), tokens, "this calls a deleted function");
        }
        if operands.len() > chosen.parameters.len() {
            return self.refuse(tokens, "functions with a variable number of arguments");
        }
        let definition = self.definition_of(chosen.clone());
        let Some(function) = self.function_for(definition.clone()) else { return self.failed(tokens) };
        let is_constexpr = self.has_keyword(tree.node(definition.callable.declaration).child(0), "constexpr");
        if self.cpp.bodies[&function].returns.is_none() {
            let errors = self.resolve_body(function);
            self.report_all(errors);
        }
        let mut arguments = Vec::new();
        if let Some(receiver) = chosen.this {
            let Some(object) = object.and_then(|object| self.base_of(object, receiver.ty)) else {
                return self.invalid(Vec::new(), tokens, "this method needs an object of its class");
            };
            arguments.push(self.bind_reference(object, receiver));
        }
        for (index, &(parameter, default)) in chosen.parameters.iter().enumerate() {
            let parameter = self.by_handle(parameter);
            arguments.push(match (operands.get(index), default) {
                (Some(&operand), _) => self.pass(operand, parameter),
                (None, default) => self.within(chosen.scope, |this| {
                    let operand = this.operand(tree.node(default.expect("the candidate is viable")));
                    this.pass(operand, parameter)
                }),
            });
        }
        let mut call = self.call_with_streams(function, arguments, tokens);
        if is_constexpr {
            call = self.fold_call(call, function);
        }
        let origin = &self.program.cpp.functions[&function];
        if origin.is_constructor || origin.returns_reference {
            call = self.referent(call);
        }
        // A static method does not get its object, which is evaluated all the same.
        match object.filter(|&object| chosen.this.is_none() && self.duplicate(object).is_none()) {
            Some(object) => self.push(ExprKind::Comma(object, call), self.ty(call), tokens),
            None => call,
        }
    }

    /// A parameter that refers to a stream is that stream, as a pipe is in OpenCL C.
    pub(in crate::sema::resolve) fn by_handle(&self, parameter: Qualified) -> Qualified {
        let is_stream = matches!(self.program.types[parameter.ty], Type::Channel(_));
        Qualified { reference: parameter.reference.filter(|_| !is_stream), ..parameter }
    }

    /// `object(operands)`.
    fn call_object(&mut self, object: ExprId, operands: &[Operand], tokens: Tokens) -> ExprId {
        let all = [&[Operand::Value(object)], operands].concat();
        self.overloaded("()", &all, tokens).unwrap_or_else(|| {
            let arguments = self.library_arguments(object, operands);
            let call = self.library_method(object, "()", &arguments, tokens);
            call.unwrap_or_else(|| {
                self.invalid(vec![object], tokens, format!("a `{}` cannot be called", self.type_name(object)))
            })
        })
    }

    pub(super) fn is_task(&self, ty: TypeId) -> bool {
        self.record_of(ty).is_some_and(|record| record.name.as_deref() == Some("hls::task"))
    }

    /// The `(function, arguments...)` of an `hls::task`.
    pub(super) fn task(&mut self, list: Node) -> ExprId {
        let Some(function) = list.children().next().filter(|&first| is_name(first)) else {
            return self.refuse(list.tokens(), "a task whose body is not a named function");
        };
        let operands = |this: &mut Self| list.children().skip(1).map(|node| this.operand(node)).collect();
        let call = self.call_name(function, operands, list.tokens());
        self.library_task(call, list.tokens())
    }
}

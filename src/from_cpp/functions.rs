//! Functions. There is one for each template instance, and for each set of address spaces and streams that it is called with.

use super::copy::Replacements;
use super::processes::Position;
use super::streams::Stream;
use super::text::GONE;
use super::types::Written;
use super::{Defined, Subject, Translator, names};
use crate::edit::Expr;
use crate::finding::Fidelity;
use crate::preprocess::Tokens;
use crate::sema::{FunctionId, Scope, Space, TemplateValue, Var, VarId};

/// What a function must know about one argument before it can be written.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Binding {
    Value,
    Pointer(Space),
    /// A channel, and how many subscripts into it the caller gives.
    Stream(VarId, usize),
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Instance {
    pub function: FunctionId,
    pub bindings: Vec<Binding>,
    pub position: Option<Position>,
}

impl Translator<'_> {
    pub(super) fn function(&mut self, instance: Instance) -> Defined {
        let source = Some(self.design[instance.function].tokens);
        let name = |this: &mut Self| this.function_name(&instance);
        self.define(Subject::Function(instance.clone()), source, name, |this, name| {
            this.write_function(&instance, name)
        })
    }

    /// The user's name if it is free. Else the name tells what sets this function apart.
    fn function_name(&mut self, instance: &Instance) -> String {
        let (design, types) = (self.design, &self.design.types);
        let (function, origin) = (&design[instance.function], design.cpp.functions.get(&instance.function));
        let own = match origin.and_then(|origin| origin.class) {
            Some(class) if origin.is_some_and(|it| it.is_constructor) => {
                format!("{}_construct", names::identifier(&types.name(class)))
            }
            Some(class) => {
                format!("{}_{}", names::identifier(&types.name(class)), names::identifier(&function.name))
            }
            None => names::identifier(&function.name),
        };
        let streams = instance.bindings.iter().filter_map(|binding| match *binding {
            Binding::Stream(channel, _) => Some(design[channel].name.clone()),
            _ => None,
        });
        let arguments = origin.iter().flat_map(|it| &it.template_arguments).map(|(_, value)| match *value {
            TemplateValue::Type(ty) => names::identifier(&types.name(ty)),
            TemplateValue::Integer(value) => value.unsigned_abs().to_string(),
        });
        let process = instance.position.iter().map(|position| self.slices[position.slice].label.clone());
        let spaces = instance.bindings.iter().filter_map(|it| {
            if let Binding::Pointer(space) = it { Some(space.keyword().into()) } else { None }
        });
        let is_overload = self.declared.overloaded.contains(&function.name[..]);
        match process
            .chain(streams)
            .chain(arguments)
            .chain(spaces.filter(|_| !is_overload))
            .next()
            .filter(|_| self.names.is_given(&own))
        {
            Some(detail) => self.names.invent(&format!("{own}_{detail}")),
            None if own == function.name => self.names.keep(&own),
            None => self.names.invent(&own),
        }
    }

    /// Sets up the frame for a function with these arguments.
    pub(super) fn enter(&mut self, instance: &Instance) {
        let design = self.design;
        (self.frame.function, self.frame.position) = (Some(instance.function), instance.position.clone());
        let is_outer = |&var: &VarId| {
            let Var { is_static, ty, scope, .. } = design[var];
            is_static || (self.design.types.is_stream(ty) && !matches!(scope, Scope::Parameter(_)))
        };
        let named =
            design.reachable_exprs(instance.function).filter_map(|expr| design.as_var(expr)).filter(is_outer);
        let bound = instance
            .bindings
            .iter()
            .filter_map(|it| if let Binding::Stream(channel, _) = *it { Some(channel) } else { None });
        let outer = named.chain(bound).map(|var| design[var].name.clone()).collect();
        self.name_locals(instance.function, outer);
        for (&parameter, binding) in design[instance.function].parameters.iter().zip(&instance.bindings) {
            match *binding {
                Binding::Value => {}
                Binding::Pointer(space) => _ = self.frame.spaces.insert(parameter, Some(space)),
                Binding::Stream(channel, count) => {
                    let name = |axis: usize| {
                        format!(
                            "{}_{}",
                            design[parameter].name,
                            ["index", "column"].get(axis).map_or(axis.to_string(), |it| it.to_string())
                        )
                    };
                    let indexes = (0..count).map(|axis| Expr::name(self.names.unused(&name(axis)))).collect();
                    self.frame.streams.insert(parameter, Stream { channel, indexes });
                }
            }
        }
    }

    fn write_function(&mut self, instance: &Instance, name: &str) -> String {
        let (design, function) = (self.design, &self.design[instance.function]);
        self.enter(instance);
        let Some(body) = function.body else {
            let message =
                "this function has no body, and not just one source file beside this one defines it";
            self.report(&super::explanations::LANGUAGE, function.name_token, Fidelity::Manual, message)
                .help =
                Some("name the folder of its source file with `-I DIR`, or `#include` that file".into());
            return String::new();
        };
        let is_written = self.is_written(instance.function);
        let indentation =
            if is_written { self.copier.indentation(function.tokens.first) } else { String::new() };
        let body = self.statement_text(body, &indentation);
        let mut parameters = Vec::new();
        for &parameter in &function.parameters {
            parameters.push(match self.frame.streams.get(&parameter) {
                Some(stream) => {
                    let indexes = stream
                        .indexes
                        .iter()
                        .map(|index| format!("int {index}"))
                        .collect::<Vec<_>>()
                        .join(", ");
                    self.excuse(design[design[parameter].declaration].tokens);
                    indexes
                }
                None => self.parameter(parameter),
            });
        }
        let statics: Vec<_> =
            self.frame.uses.state.clone().into_iter().map(|state| self.state_parameter(state)).collect();
        let list = self.parameter_list(instance.function, parameters, statics);
        let has_type = !design.cpp.functions.get(&instance.function).is_some_and(|it| it.is_constructor);
        let written =
            Written { specifiers: Some(function.specifiers).filter(|_| has_type), ..Written::default() };
        let space = self.frame.result_space.unwrap_or_default();
        if self.design.types.is_stream(function.returns) {
            self.refuse(function.name_token, "a function that returns a stream");
        }
        let head = self.declare(function.returns, &format!("{name}{list}"), space, &written);
        let is_static = self.is_written(instance.function)
            && function.specifiers.iter().any(|it| design.unit.text(it) == "static");
        self.function_text(
            instance.function,
            &self.function_comment(instance.function),
            &format!("{}{head}", if is_static { "static " } else { "" }),
            &body,
        )
    }

    /// A function as it stands outside any class, with its parameters lined up if the user's were.
    pub(super) fn function_text(&self, id: FunctionId, above: &str, head: &str, body: &str) -> String {
        let function = &self.design[id];
        if !self.is_written(id) {
            return format!("{above}{head} {body}");
        }
        let open = self.design.unit.use_site(function.parameter_tokens.first);
        let column = (open.end - self.design.unit.sources[open.file].line_start(open.start)) as usize;
        let indentation = self.copier.indentation(function.tokens.first);
        let dedented =
            |text: &str| format!("\n{text}").replace(&format!("\n{indentation}"), "\n").split_off(1);
        let lined_up = |width: usize| format!("\n{}", " ".repeat(width));
        let head = head.replace(&lined_up(column), &lined_up(head.find('(').map_or(column, |at| at + 1)));
        format!(
            "{}{head}{}",
            dedented(above),
            &dedented(&format!(".{}{body}", self.gap_before_body(id)))[1..]
        )
    }

    /// Whether the user wrote the function, and neither a library nor the compiler.
    fn is_written(&self, id: FunctionId) -> bool {
        let (function, unit) = (&self.design[id], &self.design.unit);
        let list = function.parameter_tokens;
        self.copier.is_users(function.name_token)
            && (unit.text(list.first), unit.text(list.last)) == ("(", ")")
            && function.tokens.contains(list)
            && unit.text(function.tokens.last) == "}"
    }

    pub(super) fn function_comment(&self, id: FunctionId) -> String {
        if self.is_written(id) { self.comment_of_item(self.design[id].tokens) } else { String::new() }
    }

    fn gap_before_body(&self, id: FunctionId) -> String {
        let brace =
            self.design[id].body.map(|body| self.design[body].tokens.first).filter(|_| self.is_written(id));
        match brace.filter(|&brace| self.copier.starts_line(brace)) {
            Some(brace) => format!(
                "{}\n{}",
                self.copier.comment_beside(brace.previous()),
                self.copier.indentation(brace)
            ),
            None => " ".into(),
        }
    }

    pub(super) fn parameter(&mut self, var: VarId) -> String {
        let (written, space) = (self.written(var), self.space_of_var(var).unwrap_or_default());
        self.declare(self.design[var].ty, &self.local_name(var), space, &written)
    }

    /// The list with its parentheses, laid out as the user's is. A parameter goes if its new text is empty.
    pub(super) fn parameter_list(
        &mut self,
        id: FunctionId,
        parameters: Vec<String>,
        more: Vec<String>,
    ) -> String {
        let (design, unit, list) = (self.design, &self.design.unit, self.design[id].parameter_tokens);
        let (mut replacements, mut before, mut after) = (Replacements::default(), Vec::new(), Vec::new());
        let mut written: Vec<(Tokens, String)> = Vec::new();
        for (&var, text) in design[id].parameters.iter().zip(parameters) {
            let tokens = design[design[var].declaration].tokens;
            let is_own =
                self.is_written(id) && list.contains(tokens) && !design.cpp.hidden_vars.contains(&var);
            match written.last() {
                last if is_own
                    && last.is_none_or(|(last, _)| last.last < tokens.first)
                    && after.is_empty() =>
                {
                    written.push((tokens, text))
                }
                None => before.push(text),
                Some(_) => after.push(text),
            }
        }
        let joined =
            |all: Vec<String>| all.into_iter().filter(|it| !it.is_empty()).collect::<Vec<_>>().join(", ");
        let (before, after) = (joined(before), joined([after, more].concat()));
        let Some(last) = written.iter().rposition(|(_, text)| !text.is_empty()) else {
            let all = joined(vec![before, after]);
            return format!("({})", if all.is_empty() { "void" } else { &all });
        };
        if !before.is_empty() {
            replacements.add(list.first, format!("({before}, "));
        }
        for (index, (tokens, text)) in written.iter().enumerate() {
            // A default argument lies between a parameter and its comma.
            let end = written.get(index + 1).map_or(list.last, |(next, _)| next.first.previous());
            let own = Tokens::new(tokens.first, end.previous());
            match index.cmp(&last) {
                _ if text.is_empty() => replacements.add(own, GONE),
                std::cmp::Ordering::Equal => replacements.add(own, joined(vec![text.clone(), after.clone()])),
                _ => replacements.add(own, text),
            }
            if (text.is_empty() || index >= last) && unit.text(end) == "," {
                replacements.add(end, GONE);
            }
        }
        super::text::close_up(&self.copy_with(list, &replacements))
    }
}

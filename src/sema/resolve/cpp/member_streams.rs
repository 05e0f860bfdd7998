//! Streams that are members of classes. As in synthesis, each is a stream of its own beside its object.
//!
//! A variable of such a class gets a hidden variable for each, and a reference parameter or `this` gets a
//! hidden parameter. So the rest of hlsport sees only plain streams.

use crate::preprocess::Tokens;
use crate::sema::resolve::Resolver;
use crate::sema::resolve::specifier::Qualified;
use crate::sema::*;

impl Resolver {
    /// The streams in a `ty`, each with the members that lead to it, as in `lanes.first`.
    pub(super) fn streams_in(&self, ty: TypeId) -> Vec<(String, TypeId)> {
        self.cpp.classes.get(&ty).map(|class| class.streams.clone()).unwrap_or_default()
    }

    fn add_stream(&mut self, object: VarId, path: String, ty: TypeId) -> VarId {
        let Var { name, name_token, scope, is_static, .. } = self.program[object].clone();
        let words = [&name[..]].into_iter().chain(path.split('.'));
        let name =
            Vec::from_iter(words.filter(|word| *word != "this" && !word.starts_with("__base"))).join("_");
        let stream = self.hidden_var(&name, ty, None, name_token.into());
        (self.program.vars[stream].scope, self.program.vars[stream].is_static) = (scope, is_static);
        self.cpp.member_streams.insert((object, path), stream);
        stream
    }

    /// They come first in its declaration, since its constructor may use them.
    pub(super) fn declare_streams_of(&mut self, object: VarId) {
        let Var { ty, declaration, .. } = self.program[object];
        for (path, ty) in if self.is_closure(ty) { Vec::new() } else { self.streams_in(ty) } {
            let stream = self.add_stream(object, path, ty);
            self.program.declarations[declaration].vars.insert(0, stream);
        }
    }

    /// The streams in what `parameter` refers to. A plain pointer may move to another object, and has none.
    fn streams_behind(&self, parameter: VarId) -> Vec<(String, TypeId)> {
        let cpp = &self.program.cpp;
        let var = &self.program[parameter];
        let is_fixed = cpp.references.contains(&parameter) || cpp.hidden_vars.contains(&parameter);
        self.streams_in(self.program.types.pointee(var.ty).filter(|_| is_fixed).unwrap_or(var.ty))
    }

    pub(super) fn add_stream_parameters(&mut self, function: FunctionId) {
        for object in self.program[function].parameters.clone() {
            for (path, ty) in self.streams_behind(object) {
                let is_array = matches!(self.program.types[ty], Type::Array { .. });
                let ty = if is_array { self.pointer(Qualified::plain(ty)) } else { ty };
                let stream = self.add_stream(object, path, ty);
                self.program.cpp.references.extend(is_array.then_some(stream));
                self.program.functions[function].parameters.push(stream);
            }
        }
    }

    /// A call with the streams of the objects among its `arguments`.
    pub(super) fn call_with_streams(
        &mut self,
        function: FunctionId,
        mut arguments: Vec<ExprId>,
        tokens: Tokens,
    ) -> ExprId {
        for (object, parameter) in
            arguments.clone().into_iter().zip(self.program[function].parameters.clone())
        {
            for (path, _) in self.streams_behind(parameter) {
                let stream = self.member_stream(object, &path, self.program[object].tokens);
                let is_array = matches!(self.type_of(stream), Type::Array { .. });
                arguments.push(if is_array { self.address(stream) } else { stream });
            }
        }
        self.push(ExprKind::Call { function, arguments }, self.program[function].returns, tokens)
    }

    /// The stream at `path` in an object, or in the one that a pointer points to.
    pub(super) fn member_stream(&mut self, mut object: ExprId, path: &str, tokens: Tokens) -> ExprId {
        let (program, mut path) = (&self.program, path.to_owned());
        let found = loop {
            // In the function that makes it, a lambda's streams are those that it has captured.
            let captured = self.cpp.captured_streams.get(&(self.ty(object), path.clone()));
            if let Some(&(stream, _)) = captured.filter(|it| it.1 == self.function) {
                break Some(stream);
            }
            object = match program[object].kind {
                ExprKind::Var(var) => {
                    match program[var].init.filter(|_| program.cpp.references.contains(&var)) {
                        Some(referent) => referent,
                        None => break self.cpp.member_streams.get(&(var, path)).copied(),
                    }
                }
                ExprKind::Deref(inner)
                | ExprKind::AddressOf(inner)
                | ExprKind::Convert { operand: inner, .. } => inner,
                ExprKind::Member { base, member } if program.types.pointee(self.ty(object)).is_none() => {
                    let Some(record) = self.record_of(self.ty(base)) else { break None };
                    path = format!("{}.{path}", record.members[member].name);
                    base
                }
                _ => break None,
            };
        };
        match found {
            Some(stream) => self.variable_value(stream, tokens),
            None => self
                .refuse(tokens, "the streams of an object that is no variable, reference or member of one"),
        }
    }

    /// False if `value` is no stream and no array of them.
    pub(super) fn capture_stream(&mut self, closure: TypeId, name: &str, value: ExprId) -> bool {
        let ty = self.ty(value);
        let whole = if let ExprKind::Deref(pointer) = self.program[value].kind { pointer } else { value };
        let Some(stream) = self.program.types.channel_element(ty).and(self.program.as_var(whole)) else {
            return false;
        };
        self.class_mut(closure).streams.push((name.into(), ty));
        self.cpp.captured_streams.insert((closure, name.into()), (stream, self.function));
        true
    }
}

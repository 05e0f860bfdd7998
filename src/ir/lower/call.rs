//! Calls: inlined if the function has a body, and else packed for whoever stands in for it.

use super::statement::Breakable;
use super::*;
use crate::sema::{ExprKind, Program, StmtKind};

/// One function being inlined.
pub(super) struct Activation {
    function: FunctionId,
    /// Where it is called.
    site: Site,
    pub exit: Label,
    pub open: Vec<Breakable>,
    pub labels: FxHashMap<String, Label>,
    /// None until a `return` gives a value.
    result: Option<Lvalue>,
    /// Whether its one `return` is its last statement, so that the value needs no place of its own.
    returns_once: bool,
}

/// The type of the variable, member or literal that `pointer` is plainly the start of. A function that gets the
/// pointer can use all of that, and no more.
pub fn whole_pointee(program: &Program, mut pointer: ExprId) -> Option<TypeId> {
    while let ExprKind::Convert { operand, .. } = program[pointer].kind {
        pointer = operand;
    }
    let (ExprKind::Decay(mut place) | ExprKind::AddressOf(mut place)) = program[pointer].kind else {
        return None;
    };
    while let ExprKind::Index { base, index } = program[place].kind
        && program.constant_integer(index) == Some(0)
        && matches!(program.types[program[base].ty], Type::Array { .. })
    {
        place = base;
    }
    let is_whole =
        matches!(program[place].kind, ExprKind::Var(_) | ExprKind::Member { .. } | ExprKind::String(_));
    is_whole.then_some(program[place].ty)
}

impl Lowering<'_, '_> {
    pub(super) fn call(&mut self, function: FunctionId, arguments: &[ExprId]) -> Value {
        let callee = &self.design[function];
        if callee.body.is_none() {
            return self.packed_call(Op::CallExternal, &callee.name, arguments, callee.returns);
        } else if let Some(&(op, channel)) = self.shared.lookaheads.get(&function) {
            return self.channel_call(op, &[channel]);
        }
        let values = arguments.iter().map(|&argument| self.value(argument)).collect();
        self.inline(function, values)
    }

    pub(super) fn inline(&mut self, function: FunctionId, arguments: Vec<Value>) -> Value {
        let (design, site) = (self.design, self.code.site);
        let (callee, exit) = (&design[function], self.code.label());
        let body = callee.body.expect("only bodies are inlined");
        if self.calls.iter().any(|call| call.function == function) {
            let language = if self.shared.is_opencl { "OpenCL C" } else { "synthesis" };
            self.fail(format!("`{}` calls itself, and {language} has no recursion", callee.name));
        }
        let mut result = None;
        if self.error.is_none() && self.code.is_reachable() {
            // The callee cannot change the caller's registers, so its parameters may share them.
            callee.parameters.iter().zip(arguments).for_each(|(&var, value)| self.bind(var, value, true));
            let mut returns =
                design.stmts_in(body).filter(|&stmt| matches!(design[stmt].kind, StmtKind::Return(_)));
            let returns_once =
                returns.next().is_some_and(|first| design[body].kind.children().last() == Some(first));
            self.calls.push(Activation {
                function,
                site,
                exit,
                open: Vec::new(),
                labels: FxHashMap::default(),
                result: None,
                returns_once,
            });
            self.statement(body);
            self.code.site = site;
            if self.code.is_reachable() && self.lane_count(callee.returns) > 0 {
                // Falling off the end gives an undefined value.
                let (scalar, lanes) = self.shape(callee.returns);
                let value = Value::Lanes(self.undefined(scalar, lanes));
                self.give_result(value);
            }
            result = self.calls.pop().and_then(|call| call.result);
            self.code.place(exit);
        }
        let result = result.unwrap_or_else(|| self.result_place(callee.returns));
        self.read(&result, callee.returns)
    }

    /// The user's call that has led into a built-in header, if the code being lowered is in one.
    pub(super) fn library_call(&self) -> Option<Site> {
        let is_built_in = |call: &&Activation| self.design.is_library(call.function);
        self.calls.iter().rev().take_while(is_built_in).last().map(|call| call.site)
    }

    pub(super) fn give_result(&mut self, value: Value) {
        let call = self.calls.last_mut().expect("inside a function");
        let ty = self.design[call.function].returns;
        let place = match (call.result.take(), &value) {
            (None, Value::Lanes(words)) if call.returns_once => Lvalue::Registers(words.clone()),
            (earlier, _) => {
                let place = earlier.unwrap_or_else(|| self.result_place(ty));
                self.write(&place, value, ty);
                place
            }
        };
        self.calls.last_mut().expect("inside a function").result = Some(place);
    }

    pub(super) fn packed_call(&mut self, op: Op, name: &str, arguments: &[ExprId], returns: TypeId) -> Value {
        let (design, mut end) = (self.design, 0u64);
        let mut pack = |ty: TypeId, whole: Option<TypeId>| {
            let size = if design.types[ty] == Type::Void { 0 } else { design.types.size(ty) };
            let pointee = match design.types[ty] {
                Type::Pointer { to, space, is_const, .. } => {
                    Some((design.types.size(whole.unwrap_or(to)), !is_const && space != Space::Constant))
                }
                _ => None,
            };
            let offset = end;
            end = end.saturating_add(size);
            Packed { ty, offset, size, lanes: design.types.words(ty), pointee }
        };
        let packed: Vec<_> =
            arguments.iter().map(|&it| pack(design[it].ty, whole_pointee(design, it))).collect();
        let result = pack(returns, None);
        let start = self.temporary(end);
        for (&argument, slot) in arguments.iter().zip(&packed) {
            let (value, address) = (self.value(argument), self.advance(start, slot.offset as i64));
            self.write(&Lvalue::Memory(address), value, slot.ty);
        }
        let calls = &mut self.shared.module.calls;
        calls.push(PackedCall { name: name.into(), arguments: packed, result });
        let index = calls.len() as i32 - 1;
        let pointer = self.pointer(start);
        self.code.emit(op, Reg::ZERO, &[pointer], [index, 0, 0]);
        let address = self.advance(start, result.offset as i64);
        self.read(&Lvalue::Memory(address), returns)
    }
}

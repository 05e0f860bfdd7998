//! Calls of the user's functions and of the library.

use super::functions::{Binding, Instance};
use super::processes::Position;
use super::{Defined, Translator};
use crate::edit::Expr;
use crate::preprocess::Tokens;
use crate::sema::{Builtin, ExprId, FunctionId, Intrinsic, Scalar};

impl Translator<'_> {
    /// The port's function for a call with these arguments.
    pub(super) fn instance(
        &mut self,
        function: FunctionId,
        arguments: &[ExprId],
        position: Option<Position>,
    ) -> Defined {
        let binding = |&argument: &ExprId| match self.design.types.is_stream(self.design[argument].ty) {
            true => self
                .stream(argument)
                .map_or(Binding::Value, |it| Binding::Stream(it.channel, it.indexes.len())),
            false => self.space_of_pointer(argument).map_or(Binding::Value, Binding::Pointer),
        };
        let bindings = arguments.iter().map(binding).collect();
        self.function(Instance { function, bindings, position })
    }

    pub(super) fn call(
        &mut self,
        call: ExprId,
        function: FunctionId,
        arguments: &[ExprId],
        position: Option<Position>,
    ) -> Expr {
        let (design, unit) = (self.design, &self.design.unit);
        let callee = self.instance(function, arguments, position);
        // The port has one function for each list of template arguments.
        let head = design[call].tokens.iter().take_while(|&token| unit.text(token) != "(").last();
        if let Some(last) = head.filter(|&last| unit.text(last) == ">") {
            self.hold(Tokens::new(design[call].tokens.first, last));
        }
        if self.declared.overloaded.contains(&design[function].name[..]) {
            for &argument in arguments {
                self.hold_type(argument);
                // A template may take its number from the extent of an array.
                if design.types.pointee(design[argument].ty).is_some_and(|to| design.types.is_array(to)) {
                    self.hold(design[argument].tokens);
                }
            }
        }
        let mut values = Vec::new();
        for &argument in arguments {
            match self.design.types.is_stream(design[argument].ty) {
                true => values.extend(self.stream(argument).into_iter().flat_map(|stream| stream.indexes)),
                false => values.push(self.expr(argument)),
            }
        }
        values.extend(callee.uses.state.iter().map(|&state| self.state_argument(state)));
        self.frame.uses.ends.extend(&callee.uses.ends);
        Expr::call(&callee.name, values)
    }

    pub(super) fn built_in(&mut self, call: ExprId, builtin: Builtin, arguments: &[ExprId]) -> Expr {
        match builtin {
            Builtin::Math(math) => {
                let arguments: Vec<_> =
                    arguments.iter().map(|&argument| self.typed_argument(argument)).collect();
                match math.name() {
                    "ctz" => match self.scalar_of(call).filter(|it| it.bits() >= 32) {
                        Some(own) => {
                            let name = self.helper("ap_ctz_$T", &[("$T", own.to_string())]);
                            Expr::call(name, arguments)
                        }
                        None => self.unported(call, "this function, which OpenCL 1.2 lacks,"),
                    },
                    name if Builtin::named(name).is_some() => Expr::call(name, arguments),
                    _ => self.unported(call, "this function"),
                }
            }
            Builtin::Printf => {
                let arguments: Vec<_> = arguments.iter().map(|&argument| self.expr(argument)).collect();
                Expr::call("printf", arguments)
            }
            Builtin::Fence => {
                self.extensions.insert("cl_intel_channels");
                self.excuse(self.design[call].tokens);
                Expr::call("mem_fence", [Expr::written("CLK_GLOBAL_MEM_FENCE | CLK_CHANNEL_MEM_FENCE")])
            }
            Builtin::Channel(op) => self.stream_call(call, op, arguments),
            // The header of hlsport's own ports has these under the names that OpenCL C gives them.
            _ if !matches!(builtin, Builtin::Intrinsic(_)) => {
                let unit = &self.design.unit;
                let words = self.design[call].tokens.iter().map(|token| unit.text(token));
                let Some(name) =
                    words.take_while(|&word| word != "(").find(|word| Builtin::named(word).is_some())
                else {
                    return self.unported(call, "this function");
                };
                let arguments: Vec<_> =
                    arguments.iter().map(|&argument| self.typed_argument(argument)).collect();
                Expr::call(name, arguments)
            }
            Builtin::Intrinsic(intrinsic @ (Intrinsic::Copy { .. } | Intrinsic::Fill)) => {
                self.memory_call(call, intrinsic, arguments)
            }
            Builtin::Intrinsic(Intrinsic::Assert) if self.design.facts().has_side_effects(arguments[0]) => {
                self.expr(arguments[0]).cast("void")
            }
            Builtin::Intrinsic(Intrinsic::Assert) => {
                self.excuse(self.design[call].tokens);
                Expr::from(0).cast("void")
            }
            Builtin::Intrinsic(Intrinsic::Burst(burst)) => self.burst_call(call, burst, arguments),
            Builtin::Intrinsic(Intrinsic::StoreBytes) => {
                self.unported(call, "a burst write with a mask of bytes")
            }
            _ => self
                .bit_query(call, builtin, arguments)
                .unwrap_or_else(|| self.unported(call, "this function")),
        }
    }

    /// OpenCL C overloads its functions for each type, and so needs a cast where C converts by itself.
    pub(super) fn typed_argument(&mut self, argument: ExprId) -> Expr {
        self.hold_type(argument);
        let own = self.scalar_of(self.design.written_expr(argument));
        match self.scalar_of(argument) {
            Some(wanted) if own != Some(wanted) && !own.is_some_and(Scalar::is_arbitrary) => {
                self.expr(argument).cast(wanted)
            }
            Some(Scalar::Half) => self.expr(argument).cast(self.scalar_name(Scalar::Half)),

            _ => self.expr(argument),
        }
    }
}

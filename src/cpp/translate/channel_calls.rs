//! The built-ins for channels and pipes, as calls on streams.

use super::{Translation, is_class};
use crate::cpp::explanations::STREAMS;
use crate::dialect::needs_plain_word;
use crate::edit::Assumption;
use crate::finding::Fidelity;
use crate::preprocess::{TokenKind, Tokens};
use crate::sema::*;

impl Translation<'_, '_> {
    /// Turns what is written into a plain word, where it must be one. That goes around all other changes to it.
    pub(super) fn pack_tokens(&mut self) {
        let (design, types) = (self.design, &self.design.types);
        for id in design.exprs.ids().rev() {
            let Some((Builtin::Channel(op), &[channel, value])) = design.as_builtin(id) else { continue };
            let element = types.channel_element(design[channel].ty).filter(|&it| needs_plain_word(types, it));
            let Some(element) = element.filter(|_| op.writes()) else { continue };
            let tokens = design[value].outer_tokens();
            self.editor.wrap(tokens, "ocl::to_word(", ")");
            // The word takes its type from the value, which C++ may hold in another.
            if design[value].ty == element
                && (design.written_expr(value) != value || types.scalar(element).is_some())
            {
                self.assume(tokens, Assumption::TypeOf(value));
                self.editor.wrap(tokens, format!("{}(", types.name(element)), ")");
            }
        }
    }

    pub(super) fn channel_calls(&mut self) {
        let design = self.design;
        for (id, expr) in design.exprs.iter().rev() {
            match design.as_builtin(id) {
                Some((Builtin::Channel(ChannelOp::PacketCount | ChannelOp::Capacity), _)) => {
                    let message = "a stream between kernels cannot tell how full it is";
                    self.report(&STREAMS, expr.tokens, Fidelity::Manual, message)
                }
                Some((Builtin::Channel(op), arguments)) => self.channel_call(id, op, arguments),
                _ => {}
            }
        }
    }

    fn channel_call(&mut self, id: ExprId, op: ChannelOp, arguments: &[ExprId]) {
        let (design, tokens, channel) = (self.design, self.design[id].tokens, arguments[0]);
        let element = design.types.channel_element(design[channel].ty).unwrap_or(Types::UNKNOWN);
        let is_word = needs_plain_word(&design.types, element);
        let blocks = op.blocks() || design.root_var(channel).is_some_and(|var| design.is_blocking(var));
        let method =
            format!("{}{}", if op.reads() { "read" } else { "write" }, if blocks { "" } else { "_nb" });
        let is_pipe =
            !matches!(op, ChannelOp::Read | ChannelOp::TryRead | ChannelOp::Write | ChannelOp::TryWrite);
        let is_used = design.as_statement(id).is_none();
        if is_pipe && is_used {
            // A pipe's call gives 0 on success.
            self.editor.wrap(tokens, "(", if blocks { ", 0)" } else { " ? 0 : -1)" });
        } else if is_word && op.reads() && !is_pipe {
            self.editor.wrap(tokens, "ocl::from_word(", ")");
        }
        match arguments.get(1) {
            Some(&pointer) if is_pipe => self.pipe_operand(channel, pointer, element),
            // A stream takes a reference, which cannot be bound to it.
            Some(&value) if op.writes() && design.is_volatile(value) && !is_class(&design.types, element) => {
                self.editor.wrap(design[value].outer_tokens(), "+", "")
            }
            _ => {}
        }
        // A macro that stands for the function's name stays as it is.
        let opening = Tokens::new(tokens.first, tokens.first.next());
        match self.select(channel) {
            Some(_) if is_pipe => {
                self.report(&STREAMS, tokens, Fidelity::Manual, "use a channel's built-in on this array")
            }
            Some(slots) => {
                self.editor.replace(opening, format!("ocl::{method}_one_of_{}(", slots.len()));
                let choices =
                    Vec::from_iter(slots.iter().map(|slot| format!("{}, {}", slot.place, slot.stream)));
                self.editor.append(tokens.last, &choices);
            }
            None if op == ChannelOp::TryRead => self.editor.replace(opening, "ocl::read_nb("),
            None if is_word && is_pipe && op.reads() => {
                self.editor.replace(opening, format!("ocl::{method}_word("))
            }
            None => self.method_call(tokens, design[channel].outer_tokens(), &method, arguments.len() > 1),
        }
    }

    /// Turns `f(channel, value)` into `channel.method(value)`.
    fn method_call(&mut self, call: Tokens, channel: Tokens, method: &str, has_operand: bool) {
        let (unit, opening) = (&self.design.unit, Tokens::new(call.first, call.first.next()));
        if unit[call.first.previous()].kind == TokenKind::Identifier && !unit[call.first].follows_space {
            self.editor.replace(opening, " ")
        } else {
            self.editor.remove(opening)
        }
        if has_operand {
            self.editor.remove(channel.last.next());
            self.editor.wrap(channel, "", format!(".{method}("));
        } else {
            self.editor.replace(call.last, format!(".{method}()"));
        }
    }

    /// A pipe's call takes a pointer, and a stream's takes what it points to.
    fn pipe_operand(&mut self, pipe: ExprId, pointer: ExprId, element: TypeId) {
        let (design, tokens) = (self.design, self.design[pointer].outer_tokens());
        let is_same = design.types.pointee(design[pointer].ty) == Some(element);
        if !is_same {
            self.assume(design[pointer].tokens, Assumption::TypeOf(pipe));
        }
        match design[pointer].kind {
            ExprKind::AddressOf(_) if is_same => self.editor.replace(design[pointer].tokens.first, ""),
            _ if is_same => self.editor.wrap(tokens, "*(", ")"),
            _ => self.editor.wrap(tokens, format!("*({} *)(", design.types.name(element)), ")"),
        }
    }
}

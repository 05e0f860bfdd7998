//! What outlives the call of a function. The kernel holds it, passes it to its functions, and keeps it in a
//! channel from one launch to the next.

use super::explanations::STATICS;
use super::types::Written;
use super::{Subject, Translator};
use crate::edit::{Code, Declaration, Expr};
use crate::finding::Fidelity;
use crate::sema::{FunctionId, Space, VarId};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum State {
    Static(VarId),
    /// What has been read ahead from this channel.
    Lookahead(VarId),
    /// The open requests of this burst port: to read, or else to write. None is open between launches.
    Requests(VarId, bool),
}

impl Translator<'_> {
    fn state_name(&mut self, state: State) -> String {
        let (var, suffix) = match state {
            State::Static(var) => return self.static_name(var),
            State::Lookahead(channel) => (channel, "ahead"),
            State::Requests(port, reads) => (port, if reads { "reads" } else { "writes" }),
        };
        let name = |this: &mut Self| this.names.invent(&format!("{}_{suffix}", this.design[var].name));
        self.define(Subject::State(state), None, name, |_, _| String::new()).name
    }

    fn state_extents(&self, state: State) -> Vec<u64> {
        if let State::Static(var) = state {
            self.design.types.dimensions(self.design[var].ty).1
        } else {
            Vec::new()
        }
    }

    /// Its type, or that of its elements.
    fn state_type(&mut self, state: State) -> String {
        match state {
            State::Static(var) => {
                self.type_name(self.design.types.dimensions(self.design[var].ty).0, Space::Private)
            }
            State::Lookahead(channel) => self.lookahead_type(channel),
            State::Requests(..) => self.helper("ap_requests", &[]),
        }
    }

    pub(super) fn state_place(&mut self, state: State) -> Expr {
        self.frame.uses.state.insert(state);
        let name = Expr::name(self.state_name(state));
        if self.frame.is_kernel || !self.state_extents(state).is_empty() { name } else { name.deref() }
    }

    pub(super) fn state_argument(&mut self, state: State) -> Expr {
        self.frame.uses.state.insert(state);
        let name = Expr::name(self.state_name(state));
        if self.frame.is_kernel && self.state_extents(state).is_empty() { name.address() } else { name }
    }

    pub(super) fn state_parameter(&mut self, state: State) -> String {
        let name = format!(
            "{}{}",
            if self.state_extents(state).is_empty() { "*" } else { "" },
            self.state_name(state)
        );
        let State::Static(var) = state else { return format!("{} {name}", self.state_type(state)) };
        let written = self.outside(|this| Written { is_const: false, ..this.written(var) });
        self.declare(self.design[var].ty, &name, Space::Private, &written)
    }

    /// Runs `write` for a place where none of the current function's variables are in scope.
    fn outside<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> T {
        let function = self.frame.function.take();
        let result = write(self);
        self.frame.function = function;
        result
    }

    /// Its declaration in the kernel.
    pub(super) fn state_declaration(&mut self, state: State) -> String {
        let name = self.state_name(state);
        let State::Static(var) = state else { return format!("{} {name} = {{0}};", self.state_type(state)) };
        let hints = self.variable_hints(var);
        self.hold(self.design[var].tokens);
        self.outside(|this| this.static_declaration(var, &name, Space::Private, &hints))
    }

    /// The statements that take it out of its channel, and those that put it back.
    pub(super) fn state_transfers(&mut self, kernel: FunctionId, state: State) -> [Code; 2] {
        let (State::Static(var) | State::Lookahead(var) | State::Requests(var, _)) = state;
        let (at, name, extents) =
            (self.design[var].name_token, self.state_name(state), self.state_extents(state));
        let write = |this: &mut Self, channel: &str| {
            this.extensions.insert("cl_intel_channels");
            let message = format!("`{name}` is kept in the channel `{channel}` from one launch to the next");
            this.report(&STATICS, at, Fidelity::Approximate, message);
            let depth = format!("depth({})", extents.iter().product::<u64>());
            Code::from(
                Declaration::new(format!("channel {}", this.state_type(state)), channel).attribute(depth),
            )
            .to_string()
        };
        let channel = self
            .define(
                Subject::Keeper(kernel, state),
                Some(at.into()),
                |this| this.names.invent(&format!("{name}_kept")),
                write,
            )
            .name;
        let (counters, channel, ty) =
            (self.counters(extents.len()), Expr::name(channel), self.state_type(state));
        let place = counters.iter().map(Expr::name).fold(Expr::name(&name), Expr::index);
        let restore = self.read_into(place.clone(), channel.clone(), &ty).0;
        let restore = if extents.is_empty() { Code::block(restore) } else { restore };
        [restore, Expr::call("write_channel_intel", [channel, place]).into()].map(|inner| {
            let loops = counters.iter().zip(&extents).rev();
            loops.fold(inner, |body, (counter, &count)| Code::counting(counter, 0, count as i64, body))
        })
    }
}

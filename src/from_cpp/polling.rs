//! `read_nb` and `empty`. A channel cannot be asked whether it is empty, so its reader takes one value ahead.

use super::state::State;
use super::text::of_code;
use super::{Subject, Translator};
use crate::edit::{Code, Declaration, Expr, Function};
use crate::sema::{ChannelOp, ExprId, VarId};

fn try_read(channel: Expr, is_read: &Expr) -> Expr {
    Expr::call("read_channel_nb_intel", [channel, is_read.clone().address()])
}

impl Translator<'_> {
    /// Names for the subscripts of an array with so many dimensions.
    pub(super) fn counters(&self, rank: usize) -> Vec<String> {
        (0..rank).map(|axis| self.names.unused(&format!("index_{axis}"))).collect()
    }

    /// A definition for one channel. `variant` tells apart those that want the same name.
    fn channel_helper(
        &mut self,
        channel: VarId,
        role: &str,
        variant: &str,
        write: impl FnOnce(&mut Self, &str) -> Code,
    ) -> String {
        let wanted = format!("{}_{role}", self.design[channel].name);
        let subject = Subject::Helper(format!("{wanted} {channel:?} {variant}"));
        self.define(subject, None, |this| this.names.invent(&wanted), |this, name| of_code(write(this, name)))
            .name
    }

    /// The type of what has been read ahead from `channel`.
    pub(super) fn lookahead_type(&mut self, channel: VarId) -> String {
        self.channel_helper(channel, "lookahead", "", |this, name| {
            let [value, is_held] = ["value", "is_held"].map(|it| this.names.unused(it));
            let members =
                [Declaration::new(this.element_name(channel), value), Declaration::new("bool", is_held)];
            Code::braced("typedef struct", Code::from_iter(members)).followed_by(format_args!("{name};"))
        })
    }

    /// `empty` or `read`, for a channel that is read ahead.
    pub(super) fn polled_call(&mut self, channel: VarId, op: ChannelOp) -> Expr {
        Expr::call(self.polling_function(channel, op), [self.state_argument(State::Lookahead(channel))])
    }

    fn polling_function(&mut self, channel: VarId, op: ChannelOp) -> String {
        let role = if op == ChannelOp::Read { "read" } else { "is_empty" };
        self.channel_helper(channel, role, "", |this, name| {
            let [ahead, value, is_held] =
                ["ahead", "value", "is_held"].map(|it| Expr::name(this.names.unused(it)));
            let parameters = [Declaration::new(format!("{} *", this.lookahead_type(channel)), &ahead)];
            let [value, is_held] = [value, is_held].map(|it| ahead.clone().postfix(format_args!("->{it}")));
            if op == ChannelOp::Read {
                let is_empty = Expr::call(this.polling_function(channel, ChannelOp::IsEmpty), [ahead]);
                let wait = Code::while_loop(is_empty, Code::default()).on_one_line();
                let body = wait.then(is_held.assign(Expr::name(false))).then(Code::returns(value));
                return Function::new(this.element_name(channel), name, parameters).define(body);
            }
            let read = try_read(Expr::name(this.channel(channel)), &is_held);
            let body = Code::when_briefly(!is_held.clone(), value.assign(read)).then(Code::returns(!is_held));
            Function::new("bool", name, parameters).define(body)
        })
    }

    /// The statements that move a `ty` from `channel` to `target` if there is one, and the flag that tells.
    pub(super) fn read_into(&self, target: Expr, channel: Expr, ty: &str) -> (Code, Expr) {
        let [value, is_read] = ["value", "is_read"].map(|it| Expr::name(self.names.unused(it)));
        let lines = Code::from(Declaration::new("bool", &is_read))
            .then(Declaration::new(ty, &value).init(try_read(channel, &is_read)))
            .then(Code::when_briefly(is_read.clone(), target.assign(value)));
        (lines, is_read)
    }

    /// `read_nb`, which leaves its target alone if the channel is empty.
    pub(super) fn read_if_ready(&mut self, channel: VarId, indexes: Vec<Expr>, target: ExprId) -> Expr {
        let space = self.space_of_pointer(target).unwrap_or_default().keyword();
        if self.polled.contains(&channel) {
            let read = self.expr(target).deref().assign(self.polled_call(channel, ChannelOp::Read));
            return (!self.polled_call(channel, ChannelOp::IsEmpty))
                .and(Expr::sequence([read, Expr::name(true)]));
        }
        let name = self.channel_helper(channel, "read_nb", space, |this, name| {
            let (ty, target) = (this.element_name(channel), this.names.unused("target"));
            let names = this.counters(indexes.len());
            let element = names.iter().map(Expr::name).fold(Expr::name(this.channel(channel)), Expr::index);
            let (lines, is_read) = this.read_into(Expr::name(&target).deref(), element, &ty);
            let parameters = names.iter().map(|index| Declaration::new("int", index));
            let parameters = parameters.chain([Declaration::new(format!("{space} {ty} *"), target)]);
            Function::new("bool", name, parameters).define(lines.then(Code::returns(is_read)))
        });
        Expr::call(name, indexes.into_iter().chain([self.expr(target)]))
    }
}

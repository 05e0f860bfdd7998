//! `read_nb` and `empty`. A channel cannot be asked whether it is empty, so its reader takes one value ahead.

use super::state::State;
use super::text::block;
use super::{Subject, Translator};
use crate::edit::Expr;
use crate::sema::{ChannelOp, ExprId, VarId};

impl Translator<'_> {
    /// A definition for one channel. `variant` tells apart those that want the same name.
    fn channel_helper(
        &mut self,
        channel: VarId,
        role: &str,
        variant: &str,
        write: impl FnOnce(&mut Self, &str) -> String,
    ) -> String {
        let wanted = format!("{}_{role}", self.design[channel].name);
        self.define(
            Subject::Helper(format!("{wanted} {channel:?} {variant}")),
            None,
            |this| this.names.invent(&wanted),
            write,
        )
        .name
    }

    /// The type of what has been read ahead from `channel`.
    pub(super) fn lookahead_type(&mut self, channel: VarId) -> String {
        self.channel_helper(channel, "lookahead", "", |this, name| {
            let [value, is_held] = ["value", "is_held"].map(|it| this.names.unused(it));
            format!(
                "typedef struct {} {name};",
                block([format!("{} {value};", this.element_name(channel)), format!("bool {is_held};")], "")
            )
        })
    }

    /// `empty` or `read`, for a channel that is read ahead.
    pub(super) fn polled_call(&mut self, channel: VarId, op: ChannelOp) -> Expr {
        Expr::call(self.polling_function(channel, op), [self.state_argument(State::Lookahead(channel))])
    }

    fn polling_function(&mut self, channel: VarId, op: ChannelOp) -> String {
        self.channel_helper(
            channel,
            if op == ChannelOp::Read { "read" } else { "is_empty" },
            "",
            |this, name| {
                let (ty, lookahead, own) =
                    (this.element_name(channel), this.lookahead_type(channel), this.channel(channel));
                let [ahead, value, is_held] = ["ahead", "value", "is_held"].map(|it| this.names.unused(it));
                let [value, is_held] = [value, is_held].map(|member| format!("{ahead}->{member}"));
                let (result, lines) = match op {
                    ChannelOp::Read => (
                        ty,
                        vec![
                            format!(
                                "do {{}} while ({}({ahead}));",
                                this.polling_function(channel, ChannelOp::IsEmpty)
                            ),
                            format!("{is_held} = false;"),
                            format!("return {value};"),
                        ],
                    ),
                    _ => (
                        "bool".into(),
                        vec![
                            format!("if (!{is_held}) {value} = read_channel_nb_intel({own}, &{is_held});"),
                            format!("return !{is_held};"),
                        ],
                    ),
                };
                format!("{result} {name}({lookahead} *{ahead}) {}", block(lines, ""))
            },
        )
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
            let (ty, own) = (this.element_name(channel), this.channel(channel));
            let [target, value, is_read] = ["target", "value", "is_read"].map(|name| this.names.unused(name));
            let names: Vec<_> =
                (0..indexes.len()).map(|axis| this.names.unused(&format!("index_{axis}"))).collect();
            let parameters: String = names.iter().map(|index| format!("int {index}, ")).collect();
            let subscripts: String = names.iter().map(|index| format!("[{index}]")).collect();
            let lines = [
                format!("bool {is_read};"),
                format!("{ty} {value} = read_channel_nb_intel({own}{subscripts}, &{is_read});"),
                format!("if ({is_read}) *{target} = {value};"),
                format!("return {is_read};"),
            ];
            format!("bool {name}({parameters}{space} {ty} *{target}) {}", block(lines, ""))
        });
        Expr::call(name, indexes.into_iter().chain([self.expr(target)]))
    }
}

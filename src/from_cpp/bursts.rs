//! `hls::burst_maxi` as a pointer, with a queue of its open requests. Intel makes bursts by itself.

use super::Translator;
use super::state::State;
use crate::dialect::hls::{PortOption, Pragma};
use crate::edit::Expr;
use crate::sema::{BurstCall, ExprId};

/// The requests that `ap_requests` holds, which is as many as Vitis allows by default.
const MOST_OPEN_REQUESTS: i64 = 16;

impl Translator<'_> {
    pub(super) fn burst_call(&mut self, call: ExprId, burst: BurstCall, arguments: &[ExprId]) -> Expr {
        let (design, facts) = (self.design, self.design.facts());
        let ports = facts.objects_behind(arguments[0]).and_then(|own| facts.in_callers(own));
        let Some(&[port]) = ports.as_deref() else {
            return self.unported(
                call,
                "an `hls::burst_maxi` that is passed by reference, or that stands for several ports in turn,",
            );
        };
        let allows_more = |pragma| {
            let options = [PortOption::NumReadOutstanding, PortOption::NumWriteOutstanding];
            matches!(pragma, Pragma::Interface(it) if it.port.as_ref().is_none_or(|name| *name == design[port].name)
                && options.iter().filter_map(|&option| it.option(option)).any(|count| count.value > Some(MOST_OPEN_REQUESTS)))
        };
        let is_request = matches!(burst, BurstCall::ReadRequest | BurstCall::WriteRequest);
        let is_repeated = design.stmt_of(call).is_none_or(|stmt| {
            !design[design[stmt].function].is_kernel
                || design.ancestors(stmt).any(|outer| design.as_loop(outer).is_some())
        });
        if is_request
            && is_repeated
            && design.kernels().flat_map(|(_, it)| design.hls_pragmas(&it.annotations)).any(allows_more)
        {
            return self.unported(call, &format!("a port with more than {MOST_OPEN_REQUESTS} open requests"));
        }
        if burst == BurstCall::WriteResponse {
            return Expr::from(0).cast("void");
        }
        let requests = self
            .state_argument(State::Requests(port, matches!(burst, BurstCall::ReadRequest | BurstCall::Read)));
        match arguments {
            &[_, offset, length] => {
                Expr::call(self.helper("ap_request", &[]), [requests, self.expr(offset), self.expr(length)])
            }
            _ => self.expr(arguments[0]) + Expr::call(self.helper("ap_next_offset", &[]), [requests]),
        }
    }
}

//! `hls::stream`, which is a channel, and `hls::burst_maxi`, which is a pointer to global memory.

use super::*;

impl Resolver {
    /// A stream with a depth has a handle of its own for the same type.
    pub(super) fn stream_type(&mut self, element: TypeId, depth: i64) -> TypeId {
        let types = &mut self.program.types;
        if depth <= 0 {
            return types.intern(Type::Channel(element));
        }
        let mut known = types
            .stream_depths
            .iter()
            .filter(|&(&ty, &own)| own == depth as u64 && types[ty] == Type::Channel(element));
        known.next().map(|(&ty, _)| ty).unwrap_or_else(|| {
            let ty = types.distinct(Type::Channel(element));
            types.stream_depths.insert(ty, depth as u64);
            ty
        })
    }

    fn channel_call(&mut self, op: ChannelOp, arguments: Vec<ExprId>, ty: TypeId, tokens: Tokens) -> ExprId {
        self.push(ExprKind::Builtin { builtin: Builtin::Channel(op), arguments }, ty, tokens)
    }

    /// `valid` and `ready` belong to the ports of `hls_directio.h`, which are streams too.
    pub(super) fn stream_method(
        &mut self,
        stream: ExprId,
        element: TypeId,
        name: &str,
        arguments: &[ExprId],
        tokens: Tokens,
    ) -> Option<ExprId> {
        let (op, argument, ty) = match (name, arguments) {
            ("read", []) => (ChannelOp::Read, None, element),
            ("empty" | "valid", []) => (ChannelOp::IsEmpty, None, Types::BOOL),
            ("full" | "ready", []) => (ChannelOp::IsFull, None, Types::BOOL),
            ("size", []) => (ChannelOp::PacketCount, None, Types::UINT),
            ("capacity", []) => (ChannelOp::Capacity, None, Types::UINT),
            ("write", &[value]) => (ChannelOp::Write, Some(self.convert(value, element)), Types::VOID),
            ("write_nb", &[value]) => (ChannelOp::TryWrite, Some(self.convert(value, element)), Types::BOOL),
            ("read_nb", &[target]) if self.ty(target) == element => {
                let target = self.checked_target(target);
                (ChannelOp::TryReadPipe, Some(self.address(target)), Types::INT)
            }
            ("read", &[target]) if self.ty(target) == element => {
                let (value, target) = (
                    self.channel_call(ChannelOp::Read, vec![stream], element, tokens),
                    self.checked_target(target),
                );
                return Some(self.push(ExprKind::Assign { target, value }, element, tokens));
            }
            _ => return None,
        };
        let call = self.channel_call(op, [stream].into_iter().chain(argument).collect(), ty, tokens);
        let is_negated = matches!(name, "valid" | "ready" | "read_nb");
        Some(if is_negated {
            self.push(ExprKind::Unary(UnaryOp::Not, call), Types::INT, tokens)
        } else {
            call
        })
    }

    pub(super) fn burst_method(
        &mut self,
        port: ExprId,
        element: TypeId,
        name: &str,
        arguments: &[ExprId],
        tokens: Tokens,
    ) -> Option<ExprId> {
        let next =
            |this: &mut Self, call| this.intrinsic(Intrinsic::Burst(call), vec![port], this.ty(port), tokens);
        Some(match (name, arguments) {
            ("read_request" | "write_request", &[offset, length]) => {
                let call =
                    if name == "read_request" { BurstCall::ReadRequest } else { BurstCall::WriteRequest };
                let arguments =
                    vec![port, self.convert(offset, Types::ULONG), self.convert(length, Types::UINT)];
                self.intrinsic(Intrinsic::Burst(call), arguments, Types::VOID, tokens)
            }
            ("write_response", []) => {
                self.intrinsic(Intrinsic::Burst(BurstCall::WriteResponse), vec![port], Types::VOID, tokens)
            }
            ("read", []) => {
                let pointer = next(self, BurstCall::Read);
                self.push(ExprKind::Deref(pointer), element, tokens)
            }
            ("write", &[value]) => {
                let (value, pointer) = (self.convert(value, element), next(self, BurstCall::Write));
                let target = self.push(ExprKind::Deref(pointer), element, tokens);
                self.push(ExprKind::Assign { target, value }, element, tokens)
            }
            ("write", &[value, mask]) => {
                let bits = u16::try_from(self.program.types.size(element))
                    .ok()
                    .filter(|&bits| u32::from(bits) <= Scalar::MOST_BITS)?;
                let mask = self.convert_to_numeric(mask, Scalar::Exact { bits, signed: true }, 1);
                let arguments = vec![next(self, BurstCall::Write), self.convert(value, element), mask];
                self.intrinsic(Intrinsic::StoreBytes, arguments, Types::VOID, tokens)
            }
            _ => return None,
        })
    }
}

//! Calls, and the choice of a built-in's overload.

use super::{Binding, Resolver};
use crate::preprocess::{TokenId, Tokens};
use crate::sema::builtin::{Domain, Parameter, Returns};
use crate::sema::*;
use crate::syntax::{Kind, Node};

/// The types of a built-in's parameters and result. Arguments beyond these parameters stay as they are.
type Signature = (Vec<TypeId>, TypeId);

impl Resolver {
    pub(super) fn call(&mut self, node: Node) -> ExprId {
        let (mut callee, tokens) = (node.child(0), node.tokens());
        while callee.kind() == Kind::Parenthesized {
            callee = callee.child(0);
        }
        let mut arguments: Vec<_> = node.child(1).children().map(|argument| self.value(argument)).collect();
        if callee.kind() != Kind::Identifier {
            return self.invalid(arguments, tokens, "only a function's name can be called");
        }
        let name = callee.tokens().first;
        if let Some(Binding::Function(function)) = self.names.get(self.program.unit[name].symbol) {
            let parameters: Vec<_> =
                self.program[function].parameters.iter().map(|&var| self.program[var].ty).collect();
            if parameters.len() != arguments.len() {
                let (wanted, given) = (parameters.len(), arguments.len());
                return self.invalid(
                    arguments,
                    tokens,
                    format!("`{}` takes {wanted} argument(s), not {given}", self.text(name)),
                );
            }
            self.convert_all(&mut arguments, parameters);
            return self.push(ExprKind::Call { function, arguments }, self.program[function].returns, tokens);
        }
        self.builtin_call(name, arguments, tokens)
    }

    pub(super) fn builtin_call(
        &mut self,
        name: TokenId,
        mut arguments: Vec<ExprId>,
        tokens: Tokens,
    ) -> ExprId {
        let Some((builtin, named_type)) = Builtin::named(self.text(name)) else {
            self.undeclared(name, "the function");
            return self.push(ExprKind::Invalid(arguments), Types::UNKNOWN, tokens);
        };
        let named_type = self.program.types.intern(named_type.unwrap_or(Type::Unknown));
        let given: Vec<_> = arguments.iter().map(|&argument| self.ty(argument)).collect();
        let (parameters, returns) = match self.signature(builtin, named_type, &given) {
            Some(signature) => signature,
            None if given.contains(&Types::UNKNOWN) => (Vec::new(), Types::UNKNOWN),
            None => {
                let types: Vec<_> = given.iter().map(|&ty| self.program.types.name(ty)).collect();
                return self.invalid(
                    arguments,
                    tokens,
                    format!("there is no `{}({})`", self.text(name), types.join(", ")),
                );
            }
        };
        self.convert_all(&mut arguments, parameters);
        self.push(ExprKind::Builtin { builtin, arguments }, returns, tokens)
    }

    fn convert_all(&mut self, arguments: &mut [ExprId], parameters: Vec<TypeId>) {
        for (argument, parameter) in arguments.iter_mut().zip(parameters) {
            *argument = self.convert(*argument, parameter);
        }
    }

    fn signature(&mut self, builtin: Builtin, named: TypeId, given: &[TypeId]) -> Option<Signature> {
        const SIZE: TypeId = Types::ULONG;
        let types = &mut self.program.types;
        let is_wide =
            |&ty: &TypeId| types.scalar(types.pointee(ty).unwrap_or(ty)).is_some_and(Scalar::is_wide);
        let only_moves = matches!(
            builtin,
            Builtin::Channel(_)
                | Builtin::Load(_)
                | Builtin::Store(_)
                | Builtin::FpgaRegister
                | Builtin::AsyncCopy { .. }
                | Builtin::Reinterpret
        );
        Some(match (builtin, given) {
            _ if !only_moves && given.iter().any(is_wide) => return None,
            (Builtin::Math(math), _) => return self.math_signature(math, given),
            (Builtin::Atomic(op), &[pointer, ..]) => {
                return atomic_signature(op, pointer, types, given.len());
            }
            (Builtin::Channel(op), &[channel, ref rest @ ..]) => {
                return channel_signature(op, channel, rest, types);
            }
            (Builtin::WorkItem(WorkItemQuery::Dimensions), []) => (vec![], Types::UINT),
            (Builtin::WorkItem(query), [_]) if query != WorkItemQuery::Dimensions => {
                (vec![Types::UINT], SIZE)
            }
            (Builtin::Convert { .. }, &[from]) if types.lanes(from)?.1 == types.lanes(named)?.1 => {
                (vec![], named)
            }
            (Builtin::Reinterpret, &[from])
                if types.lanes(from).is_some() && types.size(from) == types.size(named) =>
            {
                (vec![], named)
            }
            (Builtin::VectorLoad { half, .. }, &[_, pointer]) => {
                let element = types.scalar(types.pointee(pointer)?)?;
                (vec![SIZE], if half { named } else { types.numeric(element, types.lanes(named)?.1) })
            }
            (Builtin::VectorStore { half, .. }, &[value, _, pointer]) => {
                let element = match (types.scalar(types.pointee(pointer)?)?, types.lanes(value)?.0) {
                    (_, Scalar::Double) if half => Scalar::Double,
                    _ if half => Scalar::Float,
                    (stored, _) => stored,
                };
                (vec![types.numeric(element, types.lanes(named)?.1), SIZE], Types::VOID)
            }
            (Builtin::Barrier | Builtin::Fence, [_, ..]) => (vec![Types::UINT; given.len()], Types::VOID),
            (Builtin::AsyncCopy { strided }, &[to, from, ..]) if given.len() == 4 + usize::from(strided) => {
                (types.size(types.pointee(to)?) == types.size(types.pointee(from)?)).then_some(())?;
                let event = types.intern(Type::Event);
                ([&[to, from], &[SIZE; 2][..given.len() - 3], &[event]].concat(), event)
            }
            (Builtin::WaitForCopies, [_, _]) => (vec![Types::INT], Types::VOID),
            (Builtin::Prefetch, &[pointer, _]) => (vec![pointer, SIZE], Types::VOID),
            (Builtin::Printf, &[format, ..]) if types.pointee(format).is_some() => {
                let promote = |&ty: &TypeId| match types.scalar(ty) {
                    Some(scalar) if scalar.is_float() => types.numeric(Scalar::Double, 1),
                    Some(scalar) => types.numeric(scalar.promoted(), 1),
                    None => ty,
                };
                (given.iter().map(promote).collect(), Types::INT)
            }
            (Builtin::Load(lsu), &[pointer, ..])
                if given.len() == 1 + usize::from(lsu == Lsu::BurstCoalescedCached) =>
            {
                (vec![], types.pointee(pointer)?)
            }
            (Builtin::Store(_), &[pointer, _]) => (vec![pointer, types.pointee(pointer)?], Types::VOID),
            (Builtin::FpgaRegister, &[value]) => (vec![], value),
            _ => return None,
        })
    }

    /// Where the arguments' types differ, and a compiler would call the overloads ambiguous, the widest wins.
    fn math_signature(&mut self, math: Math, given: &[TypeId]) -> Option<Signature> {
        let (domain, parameters, returns) = math.signature();
        (parameters.len() == given.len()).then_some(())?;
        let types = &mut self.program.types;
        let generic = parameters.iter().zip(given).filter(|(parameter, _)| **parameter == Parameter::Generic);
        let generic: Vec<_> = generic.map(|(_, &ty)| types.lanes(ty)).collect::<Option<_>>()?;
        let widest =
            generic.iter().map(|&(scalar, _)| scalar).reduce(|a, b| if a == b { a } else { a.common(b) })?;
        let (mut scalar, lanes) =
            generic.iter().copied().find(|&(_, lanes)| lanes > 1).unwrap_or((widest, 1));
        if lanes == 1 {
            scalar = match (domain, scalar) {
                (Domain::Floats, _) if !scalar.is_float() => Scalar::Float,
                (_, Scalar::Exact { bits, signed }) => Scalar::integer(bits.into(), signed).promoted(),
                (_, Scalar::Bool) => Scalar::Int,
                _ if matches!(math, Math::Mul24 | Math::Mad24) => scalar.promoted(),
                _ => scalar,
            };
        }
        let is_shuffle = returns == Returns::Shuffled;
        let fits = (domain == Domain::Numbers || scalar.is_float() == (domain == Domain::Floats))
            && (math != Math::Cross || matches!(lanes, 3 | 4))
            && (returns != Returns::Wider || scalar.bits() < 64)
            && (!is_shuffle || (lanes > 1 && lanes.is_power_of_two()));
        fits.then_some(())?;
        let mut converted = Vec::new();
        for (parameter, &ty) in parameters.iter().zip(given) {
            converted.push(match parameter {
                Parameter::Generic => types.numeric(scalar, lanes),
                Parameter::Ints => types.numeric(Scalar::Int, lanes),
                Parameter::Mask => types
                    .lanes(ty)
                    .filter(|&(mask, own)| !mask.is_float() && (is_shuffle || own == lanes))
                    .map(|_| ty)?,
                Parameter::Output => {
                    let is_float = matches!(math, Math::Fract | Math::Modf | Math::Sincos);
                    let second = (if is_float { scalar } else { Scalar::Int }, lanes);
                    (types.lanes(types.pointee(ty)?)? == second).then_some(ty)?
                }
            });
        }
        let bits = scalar.bits();
        let result = match returns {
            Returns::Same => (scalar, lanes),
            Returns::Element => (scalar, 1),
            Returns::Truth => return Some((converted, self.truth_type((scalar, lanes)))),
            Returns::Unsigned => (Scalar::integer(bits, false), lanes),
            Returns::IntLanes => (Scalar::Int, lanes),
            Returns::Int => (Scalar::Int, 1),
            Returns::Wider => (Scalar::integer(2 * bits, scalar.is_signed()), lanes),
            Returns::Floating => (
                [Scalar::Half, Scalar::Float, Scalar::Double].into_iter().find(|to| to.bits() == bits)?,
                lanes,
            ),
            Returns::Shuffled => (scalar, types.lanes(*given.last()?)?.1),
        };
        Some((converted, types.numeric(result.0, result.1)))
    }
}

fn atomic_signature(op: Atomic, pointer: TypeId, types: &Types, given: usize) -> Option<Signature> {
    let value = types.pointee(pointer)?;
    let is_move = matches!(op, Atomic::Exchange | Atomic::Load | Atomic::Store | Atomic::CompareExchangeC11);
    types.scalar(value).filter(|scalar| scalar.bits() >= 32 && (is_move || !scalar.is_float()))?;
    let (parameters, returns) = match op {
        Atomic::Increment | Atomic::Decrement | Atomic::Load => (vec![pointer], value),
        Atomic::TestAndSet => (vec![pointer], Types::BOOL),
        Atomic::Clear => (vec![pointer], Types::VOID),
        Atomic::Store => (vec![pointer, value], Types::VOID),
        Atomic::CompareExchange => (vec![pointer, value, value], value),
        // An unknown type leaves the pointer to the expected value as it is.
        Atomic::CompareExchangeC11 => (vec![pointer, Types::UNKNOWN, value], Types::BOOL),
        _ => (vec![pointer, value], value),
    };
    (given >= parameters.len()).then_some((parameters, returns))
}

fn channel_signature(op: ChannelOp, channel: TypeId, rest: &[TypeId], types: &Types) -> Option<Signature> {
    use ChannelOp::*;
    let Type::Channel(element) = types[channel] else { return None };
    Some(match (op, rest) {
        (Read, []) => (vec![], element),
        (Write, [_]) => (vec![channel, element], Types::VOID),
        (TryRead, &[status]) if types.is_integer(types.pointee(status)?) => (vec![], element),
        (TryWrite, [_]) => (vec![channel, element], Types::BOOL),
        (ReadPipe | WritePipe | TryReadPipe | TryWritePipe, &[pointer]) => {
            let pointee = types.pointee(pointer)?;
            let is_known = pointee != Types::UNKNOWN && element != Types::UNKNOWN;
            (!is_known || types.size(pointee) == types.size(element)).then_some((vec![], Types::INT))?
        }
        (PacketCount | Capacity, []) => (vec![], Types::UINT),
        _ => return None,
    })
}

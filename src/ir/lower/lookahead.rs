//! Finds the functions that tell whether a channel is empty by reading one value ahead.
//!
//! Intel's channels have no `empty()`. A reader that holds the next value in a variable has one: the variable is one more
//! place at the head of the queue. If nothing else touches either, a proof takes the two functions for `empty` and `read`.

use super::*;
use crate::sema::{Builtin, ChannelOp, ExprKind, Scope};

/// What each such function does, and to which channel.
pub(super) type Lookaheads = FxHashMap<FunctionId, (ChannelOp, ExprId)>;

impl Shared<'_> {
    /// The variables that they use are part of their channels, and so no static ones.
    pub(super) fn find_lookaheads(&mut self) {
        let design = self.design;
        let polls = design.exprs.ids().filter_map(|call| match design.as_builtin(call)? {
            (Builtin::Channel(ChannelOp::TryRead), &[channel, _]) => {
                Some((design[design.stmt_of(call)?].function, channel))
            }
            _ => None,
        });
        for (functions, holder) in
            Vec::from_iter(polls.filter_map(|(function, channel)| self.lookahead(function, channel)))
        {
            self.lookaheads.extend(functions);
            self.kept.vars.remove(&holder);
        }
    }

    fn lookahead(&self, test: FunctionId, channel: ExprId) -> Option<(Lookaheads, VarId)> {
        let (design, types) = (self.design, &self.design.types);
        let &[parameter] = &design[test].parameters[..] else { return None };
        let (pointer, var) = (design[parameter].ty, design.as_var(channel)?);
        let holder = types.pointee(pointer)?;
        let Type::Record(record) = types[holder] else { return None };
        let [value, flag] = &types.records[record].members[..] else { return None };
        let (name, ahead) = (&design[var].name, &design[parameter].name);
        let [held, is_held] = [value, flag].map(|member| format!("{ahead} -> {}", member.name));
        let says = |function: FunctionId, returns: TypeId, body: &str| {
            let words = design[function].body.into_iter().flat_map(|it| design[it].tokens.iter());
            design[function].returns == returns
                && design
                    .exprs_of(function)
                    .filter_map(|it| design.as_var(it))
                    .all(|it| it == var || design[it].ty == pointer)
                && design[function]
                    .parameters
                    .iter()
                    .map(|&it| (design[it].ty, &design[it].name))
                    .eq([(pointer, ahead)])
                && words.map(|token| design.unit.text(token)).eq(body.split(' '))
        };
        let test_body = format!(
            "{{ if ( ! {is_held} ) {held} = read_channel_nb_intel ( {name} , & {is_held} ) ; return ! {is_held} ; }}"
        );
        let read_body = format!(
            "{{ while ( {} ( {ahead} ) ) {{ }} {is_held} = false ; return {held} ; }}",
            design[test].name
        );
        let is_plain = !types.records[record].is_union
            && types.scalar(flag.ty) == Some(Scalar::Bool)
            && types.channel_element(design[var].ty) == Some(value.ty);
        (is_plain && says(test, flag.ty, &test_body)).then_some(())?;
        // A writer in the program could tell that the queue has grown.
        (design.exprs.ids().filter(|&it| design.as_var(it) == Some(var)).count() == 1).then_some(())?;

        let reads = design.functions.ids().filter(|&it| says(it, value.ty, &read_body));
        let found = Lookaheads::from_iter(
            reads.map(|it| (it, (ChannelOp::Read, channel))).chain([(test, (ChannelOp::IsEmpty, channel))]),
        );
        let holder = self.only_holder(holder, pointer, &found)?;
        self.kept.vars.contains(&holder).then_some((found, holder))
    }

    /// The one variable of the type `ty`, if it starts as zeros and all that is done with it is to pass it on to `users`.
    fn only_holder(&self, ty: TypeId, pointer: TypeId, users: &Lookaheads) -> Option<VarId> {
        let design = self.design;
        let is_known = |stmt: StmtId| {
            users.contains_key(&design[stmt].function)
                || design.ancestors(stmt).chain([stmt]).any(|it| self.kept.transfers.contains(&it))
        };
        let others = design.exprs.ids().filter(|&it| [ty, pointer].contains(&design[it].ty));
        let others = Vec::from_iter(others.filter(|&it| !design.stmt_of(it).is_some_and(is_known)));
        let holder = others.iter().filter(|&&it| design[it].ty == ty).find_map(|&it| design.as_var(it))?;
        let ExprKind::Aggregate(parts) = &design[design[holder].init?].kind else { return None };
        let is_harmless = |&expr: &ExprId| match (
            &design[expr].kind,
            design.parent_expr(expr).map(|it| &design[it].kind),
        ) {
            (&ExprKind::Var(var), Some(ExprKind::AddressOf(_))) => {
                var == holder && design.parent_expr(expr).is_some_and(|it| design[it].ty == pointer)
            }
            (ExprKind::Var(_) | ExprKind::AddressOf(_), Some(&ExprKind::Call { function, .. })) => {
                let is_unset =
                    design.as_var(expr).is_some_and(|it| !matches!(design[it].scope, Scope::Parameter(_)));
                design[expr].ty == pointer && !is_unset && design[function].body.is_some()
            }
            _ => Some(expr) == design[holder].init,
        };
        let is_zero =
            |&(_, part): &(u64, ExprId)| design.constant(part, &|_| None).is_some_and(|it| !it.is_true());
        (others.iter().all(is_harmless) && parts.iter().all(is_zero)).then_some(holder)
    }
}

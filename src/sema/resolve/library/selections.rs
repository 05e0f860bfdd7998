//! Bits, ranges and concatenations of `ap_int` and `ap_fixed`.

use super::operators::MOST_RESULT_BITS;
use super::*;

impl Resolver {
    pub(super) fn is_concatenation(&self, expr: ExprId) -> bool {
        matches!(self.program.as_builtin(expr), Some((Builtin::Intrinsic(Intrinsic::Concatenate), _)))
    }

    /// A concatenation can be assigned to if each of its parts can.
    pub(super) fn checked_parts(&mut self, concatenation: ExprId) -> ExprId {
        let mut pending = vec![concatenation];
        while let Some(part) = pending.pop() {
            if self.is_concatenation(part) {
                pending.extend(self.program[part].kind.operands());
            } else {
                self.checked_target(part);
            }
        }
        concatenation
    }

    /// `(a, b)` joins bits if one side is an `ap_int` or a selection from one.
    pub(in crate::sema::resolve) fn library_comma(
        &mut self,
        left: ExprId,
        right: ExprId,
        tokens: Tokens,
    ) -> Option<ExprId> {
        let [a, b] = [self.scalar_of(left)?, self.scalar_of(right)?];
        let is_integer = |scalar: Scalar| !scalar.is_float() && !scalar.is_fixed();
        (is_integer(a) && is_integer(b) && (self.has_bits(left) || self.has_bits(right))).then_some(())?;
        if a.bits() + b.bits() > MOST_RESULT_BITS as u32 {
            return Some(self.invalid(vec![left, right], tokens, "this concatenation is too wide"));
        }
        let parts = vec![self.convert_to_numeric(left, a, 1), self.convert_to_numeric(right, b, 1)];
        let ty = self
            .program
            .types
            .numeric(Scalar::Exact { bits: (a.bits() + b.bits()) as u16, signed: false }, 1);
        Some(self.intrinsic(Intrinsic::Concatenate, parts, ty, tokens))
    }

    pub(in crate::sema::resolve) fn library_subscript(
        &mut self,
        base: ExprId,
        index: ExprId,
        tokens: Tokens,
    ) -> Option<ExprId> {
        self.scalar_of(base).filter(|&scalar| scalar.is_arbitrary()).zip(self.scalar_of(index))?;
        Some(self.bits(base, index, None, tokens))
    }

    pub(super) fn bits(&mut self, base: ExprId, high: ExprId, low: Option<ExprId>, tokens: Tokens) -> ExprId {
        let bits = self.scalar_of(base).map_or(1, Scalar::bits) as u16;
        let ty =
            low.map_or(Types::BOOL, |_| self.program.types.numeric(Scalar::Exact { bits, signed: false }, 1));
        let (high, low) = (self.convert(high, Types::INT), low.map(|low| self.convert(low, Types::INT)));
        self.push(ExprKind::Bits { base, high, low }, ty, tokens)
    }

    /// In AMD's classes `auto r = x(7, 0)` refers to `x`. Here it is a copy, which is the same while neither changes.
    pub(in crate::sema::resolve) fn refuse_changing_selections(&mut self) {
        let program = &self.program;
        let differs = |(var, declared): &(VarId, &Var)| {
            let Some(init) = declared.init.filter(|&init| self.is_selection(init)) else { return false };
            let is_auto =
                program[declared.declaration].specifiers.iter().any(|token| self.text(token) == "auto");
            let Some(scope) = program.stmt_of(init).and_then(|stmt| program[stmt].parent).filter(|_| is_auto)
            else {
                return false;
            };
            let linked: Vec<_> = program
                .subexprs(init)
                .filter(|&part| self.has_bits(part))
                .filter_map(|part| program.root_var(part))
                .chain([*var])
                .collect();
            let mut targets = program
                .exprs_in(scope)
                .filter(|&expr| expr > init)
                .filter_map(|expr| program[expr].kind.target());
            targets.any(|target| program.root_var(target).is_some_and(|root| linked.contains(&root)))
        };
        // So does a parameter whose type is deduced from one.
        let is_changed_copy = |argument: ExprId| {
            let var = program.receiver(argument).filter(|_| self.is_selection(argument))?;
            let Scope::Parameter(function) = program[var].scope else { return None };
            let deduced = &program.cpp.functions.get(&function)?.template_arguments;
            let mut words = program[program[var].declaration].specifiers.iter().map(|it| self.text(it));
            let is_deduced = words.next().is_some_and(|word| deduced.iter().any(|it| it.0 == word));
            let mut targets = program.exprs_of(function).filter_map(|it| program[it].kind.target());
            (is_deduced && targets.any(|it| program.root_var(it) == Some(var)))
                .then_some(program[argument].tokens)
        };
        let passed = program.exprs.ids().find_map(is_changed_copy);
        let found = program.vars.iter().find(differs).map(|(_, declared)| declared.name_token);
        if let Some(name) = found {
            self.error(
                name,
                "hlsport does not read an `auto` selection of bits that changes later: name its type",
            );
        }
        if let Some(argument) = passed {
            self.refuse(argument, "a selection of bits that a template takes by value and then changes");
        }
    }
}

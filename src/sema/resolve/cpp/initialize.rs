//! Initialisation, casts and the conversions of classes.

use super::Operand;
use super::class::Copying;

use super::overload::Call;
use crate::preprocess::Tokens;
use crate::sema::resolve::Resolver;
use crate::sema::resolve::specifier::Qualified;
use crate::sema::*;
use crate::syntax::{Kind, Node};

impl Resolver {
    /// The first value of an object, from what follows its name. None leaves it undefined.
    /// A constructor works on the place `target`, or else on a temporary.
    pub(super) fn initial_value(
        &mut self,
        ty: Qualified,
        node: Option<Node>,
        target: Option<ExprId>,
        tokens: Tokens,
    ) -> Option<ExprId> {
        let Some(node) = node else { return self.default_value(ty.ty, target, tokens) };
        match (node.kind(), self.program.types[ty.ty]) {
            (Kind::Arguments | Kind::InitializerList, _) if self.is_task(ty.ty) => Some(self.task(node)),
            (Kind::Arguments, _) => {
                let operands = self.operands(node);
                self.construct(ty, &operands, target, tokens)
            }
            (Kind::InitializerList, _) if ty.reference.is_none() => self.list_value(node, ty.ty, target),
            (_, Type::Array { .. }) if ty.reference.is_none() => Some(self.initializer(node, ty.ty)),
            _ => {
                let operand = self.operand(node);
                let value = self.pass(operand, ty);
                if let Some(target) = target {
                    self.elide_temporary(value, target);
                }
                Some(value)
            }
        }
    }

    /// Compilers make the temporary of `T x = T(1)` in the variable itself.
    fn elide_temporary(&mut self, value: ExprId, target: ExprId) {
        let program = &self.program;
        if let (&ExprKind::Deref(call), &ExprKind::Var(var)) = (&program[value].kind, &program[target].kind)
            && let ExprKind::Call { function, ref arguments } = program[call].kind
            && program.cpp.functions[&function].is_constructor
            && let ExprKind::AddressOf(object) = program[program.uncast_pointer(arguments[0])].kind
            && matches!(&program[object].kind, ExprKind::Aggregate(parts) if parts.is_empty())
            && self.ty(object) == self.ty(target)
            && self.cpp.bodies.contains_key(&function)
        {
            self.program.exprs[object].kind = ExprKind::Var(var);
        }
    }

    /// A list is worked out whole before any of it is stored, so it may not read its own `place`.
    pub(super) fn refuse_self_reading(&mut self, place: &ExprKind, list: ExprId) {
        let program = &self.program;
        let is_place = |expr: ExprId| match (place, &program[expr].kind) {
            (ExprKind::Var(own), ExprKind::Var(its)) => own == its,
            (&ExprKind::Member { base, member }, &ExprKind::Member { base: its, member: other }) => {
                member == other
                    && self.ty(base) == self.ty(its)
                    && program.root_var(base) == program.root_var(its)
            }
            _ => false,
        };
        let reads = |expr: &ExprId| {
            matches!(program[*expr].kind, ExprKind::Index { base, .. } | ExprKind::Member { base, .. } if is_place(base))
                && !program
                    .parent_expr(*expr)
                    .is_some_and(|it| matches!(program[it].kind, ExprKind::AddressOf(_) | ExprKind::Decay(_)))
        };
        let is_list = matches!(program[list].kind, ExprKind::Aggregate(_));
        let found = program.subexprs(list).filter(|_| is_list).find(reads);
        if let Some(read) = found {
            self.refuse(self.program[read].tokens, "a list that reads the object which it initialises");
        }
    }

    pub(super) fn operand(&mut self, node: Node) -> Operand {
        match node.kind() {
            Kind::InitializerList => Operand::List(node.id()),
            _ => Operand::Value(self.expression(node)),
        }
    }

    pub(super) fn operands(&mut self, list: Node) -> Vec<Operand> {
        list.children().flat_map(|node| self.expanded(node, Self::operand)).collect()
    }

    /// What a parameter, a result or a variable of type `to` gets from `operand`.
    pub(super) fn pass(&mut self, operand: Operand, to: Qualified) -> ExprId {
        let value = match operand {
            Operand::Value(value) => value,
            Operand::List(list) => {
                let tree = self.tree();
                let (list, only) = (tree.node(list), tree.node(list).children().next());
                let is_alias = to.reference.is_some()
                    && list.children().count() == 1
                    && self.program.types.scalar(to.ty).is_some();
                match only.filter(|_| is_alias) {
                    Some(only) => self.expression(only),
                    None => self
                        .list_value(list, to.ty, None)
                        .unwrap_or_else(|| self.refuse(list.tokens(), "a list here")),
                }
            }
        };
        if to.reference.is_some() {
            return self.bind_reference(value, to);
        }
        let (tokens, copying) =
            (self.program[value].tokens, self.cpp.classes.get(&to.ty).map(|class| class.copy_constructor));
        match copying.filter(|_| self.is_lvalue(value) && self.relation(self.ty(value), to.ty).is_some()) {
            Some(Copying::Written) => self.call_constructor(to.ty, &[Operand::Value(value)], None, tokens),
            Some(Copying::Inherited) => {
                self.refuse(tokens, "an implicit copy of a class whose members have copy constructors")
            }
            _ => {
                let value = self.decay(value);
                self.convert(value, to.ty)
            }
        }
    }

    /// `T(operands)`.
    pub(super) fn construct(
        &mut self,
        ty: Qualified,
        operands: &[Operand],
        target: Option<ExprId>,
        tokens: Tokens,
    ) -> Option<ExprId> {
        let values: Vec<_> = operands.iter().filter_map(Operand::value).collect();
        let is_class = self.has_constructor(ty.ty);
        Some(match (operands, self.program.types[ty.ty]) {
            (_, Type::Unknown) => self.push(ExprKind::Invalid(values), ty.ty, tokens),
            (&[only], _) if ty.reference.is_some() => self.pass(only, ty),
            (_, Type::Channel(_)) => return None,
            (&[Operand::Value(only)], Type::Record(_)) if self.relation(self.ty(only), ty.ty).is_some() => {
                self.pass(operands[0], ty)
            }
            _ if is_class => self.call_constructor(ty.ty, operands, target, tokens),
            ([], _) => self.zero_value(ty.ty, tokens),
            (&[only @ Operand::List(_)], _) => self.pass(only, ty),
            (_, kind) => {
                self.library_construct(ty.ty, &values, tokens).unwrap_or_else(|| match (&values[..], kind) {
                    (&[only], _) => self.cast_to(only, ty, tokens),
                    (_, Type::Vector(..)) => self.vector(values, ty.ty, tokens),
                    _ => self.invalid(
                        values,
                        tokens,
                        format!("a `{}` has no such constructor", self.program.types.name(ty.ty)),
                    ),
                })
            }
        })
    }

    pub(in crate::sema::resolve) fn has_constructor(&self, ty: TypeId) -> bool {
        self.cpp.classes.get(&ty).is_some_and(|class| class.has_constructor)
    }

    pub(super) fn call_constructor(
        &mut self,
        class: TypeId,
        operands: &[Operand],
        target: Option<ExprId>,
        tokens: Tokens,
    ) -> ExprId {
        let constructors = self.constructors(class);
        let name = self.program.types.name(class);
        let Some(chosen) = self.choose_or_report(&constructors, Call::of(operands), &name, tokens) else {
            return self.failed(tokens);
        };
        match (self.is_defaulted(chosen.callable), operands) {
            (true, []) => self.zero_value(class, tokens),
            (true, &[only]) => self.pass(only, Qualified::plain(class)),
            _ => {
                let object =
                    target.unwrap_or_else(|| self.push(ExprKind::Aggregate(Vec::new()), class, tokens));
                self.call_chosen(chosen, Some(object), operands, tokens)
            }
        }
    }

    pub(super) fn is_defaulted(&self, callable: super::function::Callable) -> bool {
        self.text(self.tree().node(callable.item).tokens().last) == "default"
    }

    /// The value of `T()`: zero, with the constructors of its parts run on that.
    pub(super) fn zero_value(&mut self, ty: TypeId, tokens: Tokens) -> ExprId {
        if matches!(self.program.types[ty], Type::Record(_) | Type::Array { .. }) {
            return self
                .default_value(ty, None, tokens)
                .unwrap_or_else(|| self.push(ExprKind::Aggregate(Vec::new()), ty, tokens));
        }
        let zero = self.push(ExprKind::Integer(0), Types::INT, tokens);
        self.convert(zero, ty)
    }

    /// The value of `T object;`, if a constructor has anything to do.
    pub(super) fn default_value(
        &mut self,
        ty: TypeId,
        target: Option<ExprId>,
        tokens: Tokens,
    ) -> Option<ExprId> {
        let function = self.default_constructor(ty, tokens)?;
        let object = target.unwrap_or_else(|| self.push(ExprKind::Aggregate(Vec::new()), ty, tokens));
        let (pointer, returns) = (self.address(object), self.program[function].returns);
        let arguments = vec![self.convert(pointer, returns)];
        let call = self.call_with_streams(function, arguments, tokens);
        Some(self.referent(call))
    }

    /// The conversions that involve a class. None if the rules of C apply.
    pub(in crate::sema::resolve) fn convert_class(
        &mut self,
        value: ExprId,
        to: TypeId,
        is_explicit: bool,
    ) -> Option<ExprId> {
        let (from, tokens) = (self.ty(value), self.program[value].tokens);
        match (self.program.types[from], self.program.types[to]) {
            (_, Type::Void) => None,
            // In C++ `true` is 1 in each lane, where OpenCL C makes it -1.
            (Type::Scalar(Scalar::Bool), Type::Vector(..)) => {
                let number = self.convert(value, Types::INT);
                Some(self.convert(number, to))
            }
            (Type::Channel(_), Type::Channel(_)) => self.relation(from, to).map(|_| value),
            (Type::Pointer { to: derived, .. }, Type::Pointer { to: base, .. }) => {
                let is_moved = |this: &Self, derived, base| {
                    let path = this.base_path(derived, base).unwrap_or_default();
                    path.iter().any(|&(member, _)| member > 0)
                };
                if is_moved(self, base, derived) {
                    return Some(self.refuse(tokens, "a cast from a second base to its derived class"));
                }
                is_moved(self, derived, base).then_some(())?;
                let object = self.referent(value);
                let part = self.base_of(object, base)?;
                Some(self.implicit(ExprKind::AddressOf(part), to, part))
            }
            (Type::Record(_), _) | (_, Type::Record(_)) => {
                if let Some(part) = self.base_of(value, to) {
                    return Some(part);
                }
                if let Some(constructor) = self.converting_constructor(value, to) {
                    let object = self.push(ExprKind::Aggregate(Vec::new()), to, tokens);
                    return Some(self.call_chosen(
                        constructor,
                        Some(object),
                        &[Operand::Value(value)],
                        tokens,
                    ));
                }
                let (_, function) = self.conversion_function(value, to, is_explicit)?;
                let result = self.call_chosen(function, Some(value), &[], tokens);
                Some(self.convert(result, to))
            }
            _ => None,
        }
    }

    /// `(T)value`, and the named casts.
    pub(super) fn cast_to(&mut self, value: ExprId, to: Qualified, tokens: Tokens) -> ExprId {
        if to.reference.is_some() {
            let is_converted = to.is_const
                && self.text(tokens.first) != "reinterpret_cast"
                && self.record_of(to.ty).is_none();
            let pointer = if is_converted { self.bind_reference(value, to) } else { self.address(value) };
            let wanted = self.pointer(to);
            let pointer = self.cast_to(pointer, Qualified::plain(wanted), tokens);
            return self.referent(pointer);
        }
        if self.has_constructor(to.ty) && self.ty(value) != Types::UNKNOWN {
            return self.construct(to, &[Operand::Value(value)], None, tokens).unwrap_or(value);
        }
        let value = self.decay(value);
        let types = &self.program.types;
        if let [Some(own), Some(seen)] = [self.ty(value), to.ty].map(|it| types.pointee(it))
            && types.scalar(seen).is_some()
        {
            self.require_known_layout(own, tokens);
        }
        let converts = self.ty(value) != to.ty && self.text(tokens.first) != "reinterpret_cast";
        let value = converts.then(|| self.convert_class(value, to.ty, true)).flatten().unwrap_or(value);
        self.explicit_conversion(value, to.ty, tokens)
    }
}

//! The variables of functions, and their first values.

use super::types::Written;
use super::{Translator, names};
use crate::edit::Expr;
use crate::preprocess::Tokens;
use crate::sema::{DeclarationId, ExprId, ExprKind, FunctionId, Scope, Space, Type, TypeId, Types, VarId};

/// Whether a `whole` is or holds a `part` at `offset`.
fn has_part(types: &Types, whole: TypeId, offset: u64, part: TypeId) -> bool {
    match types[whole] {
        _ if (whole, offset) == (part, 0) => true,
        _ if offset >= types.size(whole) => false,
        Type::Array { element, .. } => has_part(types, element, offset % types.size(element), part),
        Type::Record(record) => types.records[record]
            .members
            .iter()
            .any(|it| it.offset <= offset && has_part(types, it.ty, offset - it.offset, part)),
        _ => false,
    }
}

impl Translator<'_> {
    /// The name of a parameter or a local variable.
    pub(super) fn local_name(&self, var: VarId) -> String {
        self.frame.names.get(&var).unwrap_or(&self.design[var].name).clone()
    }

    /// Renames the variables of `function` that are keywords, or that would hide one of the `outer` names.
    pub(super) fn name_locals(&mut self, function: FunctionId, mut outer: Vec<String>) {
        let design = self.design;
        outer.extend(design.types.records.ids().map(|record| self.record_name(record)));
        for expr in design.exprs_of(function) {
            match design[expr].kind {
                ExprKind::Var(var) if design[var].scope == Scope::Program => {
                    outer.push(design[var].name.clone())
                }
                ExprKind::Integer(_) => {
                    let name = design.unit.text(design[expr].tokens.last);
                    outer.extend(self.declared.enumerators.contains_key(name).then(|| name.into()))
                }
                ExprKind::Call { function, .. } => outer.push(design[function].name.clone()),
                ExprKind::Builtin { builtin: crate::sema::Builtin::Math(math), .. } => {
                    outer.push(math.name().into())
                }
                _ => {}
            }
        }
        let statements = design[function].body.into_iter().flat_map(|body| design.stmts_in(body));
        let declared = statements.flat_map(|stmt| design.declared_by(stmt));
        for var in design[function].parameters.iter().copied().chain(declared) {
            let name = &design[var].name;
            let is_hidden = design.cpp.hidden_vars.contains(&var) && name != "return_value";
            // The parameters that a pack expands to have one name.
            let parameters = &design[function].parameters;
            let is_repeated = parameters.contains(&var)
                && parameters.iter().any(|&it| it < var && design[it].name == *name);
            let wanted = match &name[..] {
                "this" if is_hidden => "self",
                "" => "unused",
                _ if is_hidden || is_repeated || names::is_reserved(name) || outer.contains(name) => name,
                _ => continue,
            };
            let new = crate::edit::numbered(wanted)
                .map(|name| self.names.unused(&name))
                .find(|new| !self.frame.names.values().any(|known| known == new));
            self.names.locals.extend(new.clone());
            self.frame.names.extend(new.map(|new| (var, new)));
        }
    }

    /// How `var` is declared.
    pub(super) fn written(&mut self, id: VarId) -> Written {
        let (design, var) = (self.design, &self.design[id]);
        let extent =
            |extent: &Option<ExprId>| extent.map(|it| self.extent(it).to_string()).unwrap_or_default();
        Written {
            extents: var.extents.iter().map(extent).collect(),
            specifiers: design[var.declaration].type_tokens,
            is_const: var.is_const && !design.cpp.references.contains(&id) && !self.is_set_later(id),
            is_volatile: var.is_itself_volatile,
            is_restrict: var.is_restrict,
        }
    }

    /// OpenCL C takes only an extent that is made of integers alone.
    fn extent(&mut self, extent: ExprId) -> Expr {
        let (design, mut pending) = (self.design, vec![extent]);
        while let Some(part) = pending.pop() {
            if !design.types.is_integer(design[part].ty)
                && let Some(value) = design.constant_integer(extent)
            {
                self.hold(design[extent].tokens);
                return value.into();
            }
            pending.extend(design[part].kind.operands());
            if let ExprKind::Var(var) = design[part].kind {
                pending.extend(design[var].init.filter(|_| design[var].constant.is_some()));
            }
        }
        self.expr(extent)
    }

    /// Whether the port declares `var` where the user did.
    pub(super) fn stays_local(&self, var: VarId) -> bool {
        let var = &self.design[var];
        !var.is_static
            && !self.design.types.is_stream(var.ty)
            && !var.init.is_some_and(|init| self.design.is_task(init))
    }

    /// The statements that declare the variables that stay local, without their semicolons.
    pub(super) fn declaration(&mut self, declaration: DeclarationId) -> Vec<String> {
        let (mut statements, mut open) = (Vec::new(), None);
        for &var in &self.design[declaration].vars {
            if !self.stays_local(var) {
                if let Some(init) = self.design[var].init.filter(|&init| self.design.is_task(init)) {
                    statements.extend(self.task(init));
                    open = None;
                }
                continue;
            }
            let (ty, written, space) = (self.design[var].ty, self.written(var), self.space_of_var(var));
            let (specifiers, mut declarator) = self.specifiers_and_declarator(
                ty,
                &self.local_name(var),
                space.unwrap_or_default(),
                &written,
            );
            declarator += &self.variable_hints(var);
            let (construction, computed) = (self.constructor_call(var), self.computed_array(var));
            if let Some(init) = self.design[var].init.filter(|_| construction.or(computed).is_none()) {
                self.require_space(init, space);
                declarator += &format!(" = {}", self.initializer(init, ty));
            } else if self.design.facts().is_filled_in_parts(var)
                || (construction.is_some() && matches!(self.design.types[ty], Type::Record(_)))
            {
                declarator += &format!(" = {}", self.zero(ty));
            }
            let is_same_type = open.replace(specifiers.clone()).is_some_and(|it| it == specifiers);
            match statements.last_mut().filter(|_| is_same_type) {
                Some(last) => *last += &format!(", {declarator}"),
                None => statements.push(format!("{specifiers} {declarator}")),
            }
            if let Some(call) = construction {
                // The constructor of an array has its length built in.
                self.hold(self.design[var].declarator);
                statements.push(self.expr(call).to_string());
                open = None;
            } else if let Some(value) = computed {
                self.hold(self.design[var].declarator);
                statements.push(
                    self.array_assignment((Expr::name(self.local_name(var)), Space::Private), value)
                        .to_string(),
                );
                open = None;
            }
        }
        statements
    }

    /// The first value of an array, if it is no list.
    fn computed_array(&self, var: VarId) -> Option<ExprId> {
        let design = self.design;
        design[var].init.filter(|&it| {
            design.types.is_array(design[var].ty) && matches!(design[it].kind, ExprKind::Deref(_))
        })
    }

    /// Whether a statement after its declaration gives `var` its value.
    pub(super) fn is_set_later(&self, var: VarId) -> bool {
        self.constructor_call(var).or(self.computed_array(var)).is_some()
    }

    /// The call that makes `var` in place, if a constructor does.
    fn constructor_call(&self, var: VarId) -> Option<ExprId> {
        let design = self.design;
        let ExprKind::Deref(call) = design[design[var].init?].kind else { return None };
        let ExprKind::Call { function, ref arguments } = design[call].kind else { return None };
        let is_constructor = design.cpp.functions.get(&function).is_some_and(|it| it.is_constructor);
        (is_constructor && design.subexprs(*arguments.first()?).any(|it| design.as_var(it) == Some(var)))
            .then_some(call)
    }

    pub(super) fn zero(&self, ty: TypeId) -> &'static str {
        match self.design.types[ty] {
            Type::Scalar(scalar) if !scalar.is_wide() => "0",
            Type::Pointer { .. } => "0",
            _ => "{0}",
        }
    }

    /// What follows the `=` of a variable of type `ty`.
    pub(super) fn initializer(&mut self, value: ExprId, ty: TypeId) -> Expr {
        let design = self.design;
        let tokens: Tokens = design[value].tokens;
        match &design[value].kind {
            ExprKind::Aggregate(parts) => {
                let mut parts = parts.clone();
                parts.sort_by_key(|&(offset, _)| offset);
                let ty = if design.types.size(ty) == 0 { design[value].ty } else { ty };
                if !self.is_trial && self.is_unchanged(tokens, |this| this.list(ty, 0, &parts)) {
                    return Expr::name(self.copy(tokens));
                }
                self.list(ty, 0, &parts)
            }
            _ => self.wide_constant(value).unwrap_or_else(|| self.expr(value).item()),
        }
    }

    /// The value of a `ty` at `offset`, which is zero but for `parts`.
    fn list(&mut self, ty: TypeId, offset: u64, parts: &[(u64, ExprId)]) -> Expr {
        let (design, types) = (self.design, &self.design.types);
        let slots: Vec<(u64, TypeId)> = match (parts, types[ty]) {
            ([], _) => return Expr::name(self.zero(ty)),
            (&[(_, only)], kind)
                if design[only].ty == ty || !matches!(kind, Type::Array { .. } | Type::Record(_)) =>
            {
                return self.initializer(only, ty);
            }
            (&[(_, only)], Type::Array { element, .. })
                if matches!(design[only].kind, ExprKind::String(_)) && types.scalar(element).is_some() =>
            {
                return self.expr(only);
            }
            ([.., (last, _)], Type::Array { element, .. }) => {
                let size = types.size(element).max(1);
                (0..=(last - offset) / size).map(|index| (index * size, element)).collect()
            }
            (_, Type::Record(id)) if types.records[id].is_union => {
                let members = &types.records[id].members;
                let holds_all =
                    |ty| parts.iter().all(|&(at, part)| has_part(types, ty, at - offset, design[part].ty));
                let index = members.iter().position(|it| holds_all(it.ty)).unwrap_or(0);
                let value = self.list(members[index].ty, offset, parts);
                return Expr::name(format!("{{.{} = {value}}}", self.member_name(id, index)));
            }
            ([.., (last, _)], Type::Record(id)) => {
                let members = types.records[id].members.iter().take_while(|it| offset + it.offset <= *last);
                members.map(|member| (member.offset, member.ty)).collect()
            }
            ([(_, first), ..], _) => {
                self.refuse(design[*first].tokens, "a list that gives one element two values");
                Vec::new()
            }
        };
        let (mut rest, mut values) = (parts, Vec::new());
        for (index, (start, inner)) in slots.into_iter().enumerate() {
            if matches!(types[ty], Type::Record(id) if self.takes_no_room(id, index)) {
                continue;
            }
            let own;
            (own, rest) =
                rest.split_at(rest.partition_point(|&(at, _)| at < offset + start + types.size(inner)));
            let value = crate::limits::deep(|| self.list(inner, offset + start, own));
            values.push(match types[ty] {
                Type::Record(id) => {
                    let space = Some(self.member_space(id, index));
                    own.iter()
                        .filter(|_| types.pointee(inner).is_some())
                        .for_each(|&(_, it)| self.require_space(it, space));
                    match self.has_padding_members(id) {
                        true => Expr::name(format!(".{} = {value}", self.member_name(id, index))),
                        false => value,
                    }
                }
                _ => value,
            });
        }
        Expr::list(values)
    }

    /// A pointer to a temporary that holds `value`.
    pub(super) fn temporary(&mut self, value: ExprId) -> Expr {
        let ty = self.design[value].ty;
        let array = self.declare(ty, "[]", Space::Private, &Written::default()).replace(" [", "[");
        // Without the address space, clang gives a pointer that no function takes.
        let array = format!("private {array}");
        Expr::list([self.initializer(value, ty)]).cast(array)
    }
}

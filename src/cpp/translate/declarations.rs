//! Declarations that C allows and C++ does not.

use super::{Translation, closing};
use crate::edit::{Code, Expr, unused_name};
use crate::preprocess::{TokenId, TokenKind, Tokens};
use crate::sema::*;

impl Translation<'_, '_> {
    pub(super) fn declarations(&mut self) {
        let (design, unit) = (self.design, &self.design.unit);
        for declaration in design.declarations.values() {
            self.qualifiers(declaration);
            self.guard(declaration.tokens);
        }
        for token in unit.code() {
            match unit.text(token) {
                "enum" => self.enumeration(token),
                "auto" => self.editor.remove(token),
                _ => {}
            }
        }
        for var in design.vars.values() {
            let is_constant = var.is_const || var.space == Space::Constant;
            let is_extern =
                design[var.declaration].specifiers.iter().any(|token| unit.text(token) == "extern");
            if is_constant && var.init.is_none() && !is_extern && !matches!(var.scope, Scope::Parameter(_)) {
                self.editor.wrap(var.tokens, "", " = {}");
            }
        }
        for (id, function) in design.functions.iter() {
            self.old_style_parameters(function);
            self.jumps_past_initializers(id);
        }
    }

    /// g++ refuses a vector in an anonymous struct. If the program has one, all such structs get names.
    pub(super) fn name_anonymous_structs(&mut self) {
        let (design, unit, types) = (self.design, &self.design.unit, &self.design.types);
        let anonymous = |member: &Member| match types[member.ty] {
            Type::Record(record) if member.name.is_empty() && !types.records[record].is_union => {
                Some(&types.records[record])
            }
            _ => None,
        };
        let inner = types.records.values().flat_map(|record| &record.members).filter_map(anonymous);
        if inner
            .flat_map(|record| &record.members)
            .all(|member| types.scalar(types.dimensions(member.ty).0).is_some())
        {
            return;
        }
        let name = |position: usize| unused_name(&design.unit, &format!("part_{position}"));
        // How many each open brace has held so far.
        let mut counts = Vec::new();
        for token in unit.code() {
            match (unit.text(token), counts.last_mut()) {
                ("{", _) => counts.push(0),
                ("}", _) => _ = counts.pop(),
                ("struct", Some(count)) if unit.text(token.next()) == "{" => {
                    let close = closing(design, token.next());
                    if unit.text(close.next()) == ";" {
                        self.editor.wrap(close, "", format!(" {}", name(*count)));
                        *count += 1;
                    }
                }
                _ => {}
            }
        }
        for expr in design.exprs.values() {
            if let ExprKind::Member { base, member } = expr.kind
                && let Type::Record(record) = types[design[base].ty]
                && anonymous(&types.records[record].members[member]).is_some()
            {
                let position = types.records[record].members[..member].iter().filter_map(anonymous).count();
                self.editor.wrap(expr.tokens.last, format!("{}.", name(position)), "");
            }
        }
    }

    fn qualifiers(&mut self, declaration: &Declaration) {
        let unit = &self.design.unit;
        let own = declaration
            .specifiers
            .iter()
            .filter(|&token| declaration.type_tokens.is_none_or(|ty| !ty.contains(token)));
        let is_const = |token: &TokenId| matches!(unit.text(*token), "const" | "constant" | "__constant");
        let mut constant: Vec<_> = own.filter(is_const).collect();
        constant.sort_by_key(|&token| unit.text(token) != "const");
        constant.into_iter().skip(1).for_each(|token| self.editor.remove(token));
    }

    /// A guard that OpenCL C spells `typedef char NAME[BROKEN ? -1 : 1];` becomes an assertion.
    fn guard(&mut self, Tokens { first, last }: Tokens) {
        let (unit, name) = (&self.design.unit, TokenId(first.0 + 2));
        if name < last
            && let Some(fixed) = unit.text(name).strip_prefix("hlsport_static_assert_")
            && unit.text(first) == "typedef"
        {
            let fixed = fixed
                .rsplit_once('_')
                .map_or(fixed, |(fixed, _line)| fixed)
                .replace("_as_", " as ")
                .replace("_and_", " and ");
            self.editor.replace(Tokens::new(first, name.next()), "static_assert(!(");
            let message = format!("hlsport fixed {fixed}: port the original again");
            self.editor
                .replace(Tokens::new(TokenId(last.0 - 6), last.previous()), format!("), {message:?})"));
        }
    }

    /// Variables of an enum type become integers, since C++ does no arithmetic on the enum itself.
    fn enumeration(&mut self, keyword: TokenId) {
        let (design, unit) = (self.design, &self.design.unit);
        let with_attributes = |token: TokenId| {
            let after = |&token: &TokenId| {
                let has_next =
                    token.next().0 < unit.code_length && unit.text(token.next()).starts_with("__attribute");
                has_next.then(|| closing(design, token.next().next()))
            };
            std::iter::successors(Some(token), after).last().unwrap_or(token)
        };
        let head = with_attributes(keyword);
        let tag = Some(head.next()).filter(|&tag| unit[tag].kind == TokenKind::Identifier);
        let after_name = tag.unwrap_or(head).next();
        if unit.text(after_name) != "{" {
            return self.editor.wrap(Tokens::new(keyword, after_name.previous()), "ocl::enum_value<", ">");
        }
        let close = with_attributes(closing(design, after_name));
        if close.next().0 >= unit.code_length || unit[close.next()].kind != TokenKind::Identifier {
            return;
        }
        let name = match tag {
            Some(tag) => unit.text(tag).to_owned(),
            None => unused_name(&design.unit, &format!("{}_values", unit.text(close.next()))),
        };
        // C keeps tags apart from other names, and C++ does not.
        let is_clashing = unit.text(close.next()) == name;
        let name = if is_clashing { unused_name(&design.unit, &format!("{name}_values")) } else { name };
        let is_specifier = |token: &TokenId| {
            matches!(unit.text(*token), "typedef" | "static" | "const" | "constant" | "__constant")
        };
        let leading: Vec<_> = (0..keyword.0).rev().map(TokenId).take_while(is_specifier).collect();
        let moved: String = leading.iter().rev().map(|&token| format!("{} ", unit.text(token))).collect();
        leading.into_iter().for_each(|token| self.editor.remove(token));
        match tag {
            Some(tag) if is_clashing => {
                let same = unit.code().filter(|&token| {
                    token > tag
                        && unit[token].symbol == unit[tag].symbol
                        && unit.text(token.previous()) == "enum"
                });
                same.chain([tag]).for_each(|token| self.editor.replace(token, &name));
            }
            Some(_) => {}
            None => self.editor.wrap(head, "", format!(" {name}")),
        }
        self.editor.wrap(close, "", format!(";\n{moved}ocl::enum_value<{name}>"));
    }

    /// `f(a, b) int a, b; {` becomes `f(int a, int b) {`.
    fn old_style_parameters(&mut self, function: &Function) {
        let design = self.design;
        let Some(body) = function.body else { return };
        if function.parameters.iter().all(|&var| function.parameter_tokens.contains(design[var].name_token)) {
            return;
        }
        let declare =
            |&var: &VarId| self.editor.declared_as(design, var, &design[var].name, false).to_string();
        let list: Vec<_> = function.parameters.iter().map(declare).collect();
        let Tokens { first, last } = function.parameter_tokens;
        self.editor.replace(Tokens::new(first.next(), last.previous()), list.join(", "));
        self.editor.remove(Tokens::new(last.next(), design[body].tokens.first.previous()));
    }

    /// A `goto` or `case` may not pass an initialiser in C++, but it may pass an assignment.
    fn jumps_past_initializers(&mut self, function: FunctionId) {
        let design = self.design;
        let all = || design[function].body.into_iter().flat_map(|body| design.stmts_in(body));
        let mut jumps = Vec::new();
        for target in all() {
            for label in &design[target].labels {
                let is_source = |stmt: &StmtId| match (&label.kind, &design[*stmt].kind) {
                    (LabelKind::Named(name), StmtKind::Goto(wanted)) => name == wanted,
                    (LabelKind::Named(_), _) => false,
                    (_, kind) => matches!(kind, StmtKind::Switch { .. }),
                };
                match label.kind {
                    LabelKind::Named(_) => {
                        jumps.extend(all().filter(is_source).map(|source| (source, target)))
                    }
                    _ => {
                        jumps.extend(design.ancestors(target).find(is_source).map(|source| (source, target)))
                    }
                }
            }
        }
        for stmt in all().filter(|_| !jumps.is_empty()) {
            let (StmtKind::Declaration(declaration), Some(block)) = (&design[stmt].kind, design[stmt].parent)
            else {
                continue;
            };
            let (scope, vars) = (
                Tokens::new(design[stmt].tokens.last, design[block].tokens.last),
                &design[*declaration].vars,
            );
            let enters = |&(source, target): &(StmtId, StmtId)| {
                scope.contains(design[target].lead) && !scope.contains(design[source].tokens.first)
            };
            let is_assignable = |&var: &VarId| {
                !design[var].is_static && (design[var].init.is_none() || design[var].extents.is_empty())
            };
            if vars.iter().any(|&var| design[var].init.is_some())
                && vars.iter().all(is_assignable)
                && jumps.iter().any(enters)
            {
                let split = |&var: &VarId| {
                    let name = Expr::name(&design[var].name);
                    let declared = Code::from(self.editor.declared_as(design, var, &name, true));
                    declared.then(design[var].init.map(|init| name.assign(self.editor.expr(design, init))))
                };
                let text: Code = vars.iter().map(split).collect();
                self.editor.replace(design[stmt].tokens, text);
            }
        }
    }
}

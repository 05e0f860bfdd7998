//! Changes the user's own text for a line buffer.

use super::Obstacle;
use super::code::Code;
use super::family::{Access, Handover, Usage};
use super::nest::{Nest, Work};
use super::plan::Role;
use super::statements::is_scaffolding;
use super::text::{lines_after, lines_before, plain_statement, statements_after, text_of};
use crate::dialect::{Design, Hint};
use crate::preprocess::{TokenId, Tokens};
use crate::sema::{BinaryOp, ExprId, ExprKind, Scope, StmtId, StmtKind, VarId};
use crate::source::text::{one_line, words};
use crate::source::{Edit, Span};

pub struct Changes {
    pub edits: Vec<Edit>,
    /// The assignments that a new loop has taken over. Their loops may serve other arrays too.
    pub leaving: Vec<StmtId>,
    /// The statements that new ones follow.
    pub anchors: Vec<StmtId>,
}

pub fn changes(usage: &Usage, code: &Code) -> Result<Changes, Obstacle> {
    let mut editor = Editor {
        usage,
        code,
        design: code.design,
        edits: Vec::new(),
        leaving: Vec::new(),
        anchors: Vec::new(),
    };
    editor.declare()?;
    editor.loops()?;
    editor.accesses()?;
    editor.pointers()?;
    editor.block_inactive_uses();
    Ok(Changes { edits: editor.edits, leaving: editor.leaving, anchors: editor.anchors })
}

struct Editor<'a, 'b> {
    usage: &'a Usage<'b>,
    code: &'a Code<'a>,
    design: &'a Design,
    edits: Vec<Edit>,
    leaving: Vec<StmtId>,
    anchors: Vec<StmtId>,
}

impl Editor<'_, '_> {
    /// A helper function is reached from each of its callers, and a macro from each of its uses.
    fn add_once(&mut self, edits: impl IntoIterator<Item = Edit>) {
        let edits: Vec<_> = edits.into_iter().collect();
        if !edits.iter().all(|edit| self.edits.contains(edit)) {
            self.edits.extend(edits);
        }
    }

    fn plain(&self, tokens: Tokens) -> Result<Span, Obstacle> {
        self.design.unit.plain(tokens).ok_or_else(|| Obstacle::at(tokens, "this is written inside a macro"))
    }

    fn shorten(&mut self, span: Span) {
        let opening = format!("{}(", self.code.naming.of_macro("KEPT"));
        self.add_once([Edit::insert_before(span, opening), Edit::insert_after(span, ")")]);
    }

    fn declare(&mut self) -> Result<(), Obstacle> {
        let (design, code, unit) = (self.design, self.code, &self.design.unit);
        let (plan, family) = (code.plan, &code.plan.family);
        let mut macros = vec![code.macros()];
        for changes in [false, true] {
            let is_used = |(access, role): (&Access, &Role)| {
                matches!(role, Role::Roaming(_)) && access.writes == changes
            };
            if family.accesses.iter().zip(&plan.roles).any(is_used) {
                macros.push(code.roaming_macro(changes));
            }
        }
        let scope = family.scope(design);
        if scope.first < design[design[family.arrays[0]].declaration].tokens.first {
            let start = above_remarks(design, self.plain(design[family.functions(design)[0]].tokens)?);
            self.edits.push(lines_before(unit, start, &(std::mem::take(&mut macros).join("\n") + "\n")));
        }
        let mut preamble = [macros, code.guard()].concat();
        for &array in &family.arrays {
            let var = &design[array];
            let declaration = self.plain(design[var.declaration].tokens)?;
            if !parent_of_declaration(design, array)
                .is_some_and(|it| matches!(design[it].kind, StmtKind::Block(_)))
            {
                return Err(Obstacle::at(var.declarator, "it is declared in the header of a loop"));
            }
            if var.declarator.iter().any(|token| self.usage.expansions(token) > 1) {
                return Err(Obstacle::at(var.declarator, "this declaration is compiled more than once"));
            }
            if !preamble.is_empty() {
                self.edits.push(lines_before(unit, declaration, &std::mem::take(&mut preamble).join("\n")));
            }
            if !design.hints(&var.annotations).any(|(_, hint)| matches!(hint, Hint::Partition(_))) {
                self.edits
                    .push(Edit::insert_after(self.plain(var.declarator)?, " __attribute__((register))"));
            }
            let declarations = code.declarations(array);
            if !declarations.is_empty() {
                self.edits.push(lines_after(unit, declaration, &declarations.join("\n")));
            }
        }
        for &var in family.arrays.iter().chain(&family.pointers) {
            let declared = &design[var];
            // `(*rows)[N]` spells one extent less, and a parameter's first one means nothing.
            let unspelled = plan.extents.len() - declared.extents.len().min(plan.extents.len());
            let extent = plan
                .dimension
                .checked_sub(unspelled)
                .and_then(|index| declared.extents.get(index).copied().flatten());
            let has_prototype = matches!(declared.scope, Scope::Parameter(function) if !design[function].prototypes.is_empty());
            let changes_type = plan.dimension > 0 && family.pointers.contains(&var);
            match extent {
                _ if has_prototype && (changes_type || family.displaced.contains(&var)) => {
                    return Err(Obstacle::at(
                        declared.declarator,
                        "this parameter would have to change in a prototype too",
                    ));
                }
                None if changes_type => {
                    return Err(Obstacle::at(declared.declarator, "a typedef holds the length of its rows"));
                }
                Some(extent) if changes_type || family.arrays.contains(&var) => {
                    self.shorten(self.plain(design[extent].outer_tokens())?)
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// The bounds to lower, if the loops of `nest` can stay as they are.
    fn bounds(&self, nest: &Nest) -> Option<Vec<Span>> {
        let (design, plan) = (self.design, self.code.plan);
        let sites = if matches!(nest.work, Work::Shift(_)) { &plan.shifts } else { &plan.fills };
        let is_own = |stmt: StmtId| {
            sites.iter().any(|site| site.nest.stmts.contains(&stmt) && site.nest.bounds.is_some())
        };
        // The subscripts of the taps may be spelled in the same macro.
        let accesses = &plan.family.accesses[plan.family.accesses_in(design, design[nest.top].tokens)];
        accesses
            .iter()
            .all(|access| design.unit[brackets(design, access, plan.dimension)[0]].group.is_none())
            .then_some(())?;
        let bound = |&(stmt, bound): &(StmtId, ExprId)| {
            design.stmts_in(stmt).all(|inner| is_own(inner) || is_scaffolding(design, inner)).then_some(())?;
            design.unit.plain(design[bound].outer_tokens())
        };
        nest.bounds.as_ref()?.iter().map(bound).collect()
    }

    fn loops(&mut self) -> Result<(), Obstacle> {
        let (design, code) = (self.design, self.code);
        let mut after: Vec<(StmtId, Vec<String>)> = Vec::new();
        let mut add =
            |stmt: StmtId, lines: Vec<String>| match after.iter_mut().find(|(known, _)| *known == stmt) {
                Some((_, earlier)) => earlier.extend(lines),
                None => after.push((stmt, lines)),
            };
        for site in code.plan.fills.iter().chain(&code.plan.shifts) {
            let nest = &site.nest;
            if let Some(bounds) = self.bounds(nest) {
                bounds.into_iter().for_each(|bound| self.shorten(bound));
            } else if !self.leaving.contains(&nest.stmts[0]) {
                let refuse = |why: &str| Obstacle::at(design[nest.top].tokens, why);
                let top = plain_statement(design, nest.top).expect("every site has a place in plain code");
                let is_all =
                    design.stmts_in(top).all(|it| nest.stmts.contains(&it) || is_scaffolding(design, it));
                if !is_all && !nest.stmts.iter().all(|&stmt| design.unit.plain(design[stmt].tokens).is_some())
                {
                    return Err(refuse("a macro holds this loop together with other code"));
                }
                add(
                    top,
                    code.rewritten(nest)
                        .ok_or_else(|| refuse("this loop can neither be shortened nor replaced"))?,
                );
                self.leaving.extend(&nest.stmts);
            }
            add(
                site.anchor,
                if matches!(nest.work, Work::Shift(_)) {
                    code.after_shift(nest)
                } else {
                    code.after_fill(nest)
                },
            );
        }
        for (stmt, lines) in after.into_iter().filter(|(_, lines)| !lines.is_empty()) {
            self.anchors.push(stmt);
            self.edits.extend(statements_after(design, stmt, &lines.join("\n")));
        }
        Ok(())
    }

    fn accesses(&mut self) -> Result<(), Obstacle> {
        let (design, unit, plan) = (self.design, &self.design.unit, self.code.plan);
        let mut in_macros: Vec<(TokenId, Vec<Edit>)> = Vec::new();
        for (access, role) in plan.family.accesses.iter().zip(&plan.roles) {
            let [open, close] = brackets(design, access, plan.dimension);
            let is_displaced = plan.family.displaced.contains(&access.var);
            let is_unmoved = |intervals: &Vec<_>| intervals.iter().all(|it| plan.layout.is_unmoved(it));
            let edits = match role {
                Role::InNest => Vec::new(),
                Role::Tap(intervals)
                    if !is_displaced && unit[open].group.is_none() && is_unmoved(intervals) =>
                {
                    continue;
                }
                Role::Tap(_) => self.tap(access)?,
                Role::Roaming(_) => self.roaming(access)?,
            };
            if unit[open].group != unit[close].group || unit[open].synthetic {
                return Err(Obstacle::at(design[access.place].tokens, "macros put this subscript together"));
            }
            in_macros.push((open, edits.clone()));
            self.add_once(edits);
        }
        // One text may be expanded many times, and then each time must need the same change.
        for (open, edits) in
            in_macros.iter().filter(|(open, edits)| !edits.is_empty() && self.usage.expansions(*open) > 1)
        {
            let agrees = |(other, same): &&(TokenId, Vec<Edit>)| {
                unit[*other].span == unit[*open].span && (same.is_empty() || same == edits)
            };
            if in_macros.iter().filter(agrees).count() != self.usage.expansions(*open) {
                return Err(Obstacle::at(
                    (*open).into(),
                    "the macro that indexes it here is used in other ways too",
                ));
            }
        }
        Ok(())
    }

    fn tap(&self, access: &Access) -> Result<Vec<Edit>, Obstacle> {
        let (design, unit, plan) = (self.design, &self.design.unit, self.code.plan);
        let [open, close] = brackets(design, access, plan.dimension).map(|token| unit[token].span);
        let mut rows = Vec::new();
        if plan.layout.is_skewed() {
            let row = access.indexes[1 - plan.dimension];
            if design.has_side_effects(row) || unit.macro_around(open).is_some() {
                return Err(Obstacle::at(
                    design[row].tokens,
                    "the index of this row cannot be written twice",
                ));
            }
            rows.push(one_line(&text_of(design, design[row].outer_tokens())));
        }
        let (mut opening, mut closing) = (self.code.tap_opening(&rows), String::from(")"));
        if let Some(position) = self.code.naming.position(access.var) {
            opening += &format!("{position} + ");
            let index = &design[design.written_expr(access.indexes[0])];
            let binds_loosely = match index.kind {
                ExprKind::Binary(op, ..) => !matches!(
                    op,
                    BinaryOp::Add
                        | BinaryOp::Subtract
                        | BinaryOp::Multiply
                        | BinaryOp::Divide
                        | BinaryOp::Remainder
                ),
                ExprKind::Conditional { .. } => true,
                _ => unit.macro_around(open).is_some(),
            };
            if binds_loosely {
                opening.push('(');
                closing.push(')');
            }
        }
        Ok(vec![Edit::insert_after(open, opening), Edit::insert_before(close, closing)])
    }

    /// `a[r][i]` becomes `A_GET(r, i)`, and `a[i].x = v` becomes `A_UPDATE(i, .x = v)`.
    fn roaming(&self, access: &Access) -> Result<Vec<Edit>, Obstacle> {
        let (design, unit) = (self.design, &self.design.unit);
        let pairs: Vec<_> =
            (0..access.indexes.len()).map(|dimension| brackets(design, access, dimension)).collect();
        let name = design[access.name].tokens.first;
        let is_together = pairs.iter().flatten().all(|&token| unit[token].group == unit[name].group);
        if !is_together || name.next() != pairs[0][0] {
            return Err(Obstacle::at(design[access.place].tokens, "macros put this subscript together"));
        }
        let span = |token: TokenId| unit[token].span;
        let called = self.code.naming.of_macro(if access.writes { "UPDATE" } else { "GET" });
        let mut edits = vec![Edit::replace(span(name).to(span(pairs[0][0])), format!("{called}("))];
        edits.extend(pairs.windows(2).map(|pair| Edit::replace(span(pair[0][1]).to(span(pair[1][0])), ", ")));
        let last = span(pairs[pairs.len() - 1][1]);
        match design.parent_expr(access.place).filter(|_| access.writes) {
            Some(assignment) => {
                let whole = self
                    .plain(design[assignment].tokens)
                    .and_then(|whole| self.plain(name.into()).map(|_| whole))?;
                let comma = if unit.text(pairs[pairs.len() - 1][1].next()) == "." { ", " } else { "," };
                edits.extend([Edit::replace(last, comma), Edit::insert_after(whole, ")")]);
            }
            None => edits.push(Edit::replace(last, ")")),
        }
        Ok(edits)
    }

    /// `p + n` becomes `p, p_at + n`: the arithmetic stays as written, and moves to the integer.
    fn pointers(&mut self) -> Result<(), Obstacle> {
        let (design, naming, plan) = (self.design, self.code.naming, self.code.plan);
        for &(pointer, ref position) in &naming.positions {
            if plan.extents.len() > 1 {
                return Err(Obstacle::at(design[pointer].declarator, "this points at one of its rows"));
            }
            let is_parameter = matches!(design[pointer].scope, Scope::Parameter(_));
            if is_parameter {
                self.edits.push(Edit::insert_after(
                    self.plain(design[pointer].tokens)?,
                    format!(", int {position}"),
                ));
            }
            for &Handover { from, name, value, .. } in
                plan.family.handovers.iter().filter(|it| it.to == pointer)
            {
                let is_last = design[design[pointer].declaration].vars.last() == Some(&pointer);
                let in_block = |stmt: StmtId| design.is_in_block(stmt);
                let can_split = is_parameter || (is_last && design.stmt_of(value).is_some_and(in_block));
                if design[value].outer_tokens().first != design[name].tokens.first || !can_split {
                    return Err(Obstacle::at(
                        design[value].tokens,
                        "this pointer is not written as a name plus a distance",
                    ));
                }
                let start = naming.position(from).map_or_else(|| naming.of_macro("START"), String::from);
                let text =
                    if is_parameter { format!(", {start}") } else { format!("; int {position} = {start}") };
                self.edits.push(Edit::insert_after(self.plain(design[name].tokens)?, text));
            }
        }
        Ok(())
    }

    /// Code that the compiler skips now would index the shortened array as if it were whole.
    fn block_inactive_uses(&mut self) {
        let (design, unit, family) = (self.design, &self.design.unit, &self.code.plan.family);
        let scope_of = |var: VarId| match design[var].scope {
            Scope::Block(function) | Scope::Parameter(function) => Some(unit.locate(design[function].tokens)),
            Scope::Program => None,
        };
        let scopes: Vec<_> = family
            .arrays
            .iter()
            .chain(&family.pointers)
            .filter_map(|&it| Some((&design[it].name, scope_of(it)?)))
            .collect();
        let helper = |&pointer: &VarId| {
            if let Scope::Parameter(function) = design[pointer].scope {
                Some(&design[function].name)
            } else {
                None
            }
        };
        let helpers: Vec<_> = family.pointers.iter().filter_map(helper).collect();
        for skipped in unit.branches.iter().filter(|branch| !branch.taken) {
            let mentions = |(name, scope): &(&String, Span)| {
                scope.contains(skipped.body)
                    && words(unit.sources.text(skipped.body)).any(|word| word == *name)
            };
            let mut taken =
                unit.branches.iter().filter(|it| it.taken && it.conditional == skipped.conditional);
            let is_alternative = taken.any(|arm| self.edits.iter().all(|edit| arm.body.contains(edit.span)));
            let calls_helper = || {
                words(unit.sources.text(skipped.body)).any(|word| helpers.iter().any(|name| word == *name))
            };
            if (scopes.iter().any(mentions) || (!helpers.is_empty() && calls_helper())) && !is_alternative {
                let refusal =
                    self.code.refusal("was made without this branch: port the Intel kernel again with it");
                self.edits.push(lines_after(unit, skipped.directive, &refusal));
            }
        }
    }
}

/// The statement directly around the declaration of a variable in a function.
fn parent_of_declaration(design: &Design, var: VarId) -> Option<StmtId> {
    let Scope::Block(function) = design[var].scope else { return None };
    let declares = |&stmt: &StmtId| matches!(design[stmt].kind, StmtKind::Declaration(it) if it == design[var].declaration);
    design[design.stmts_in(design[function].body?).find(declares)?].parent
}

/// The `[` and the `]` of one subscript.
fn brackets(design: &Design, access: &Access, dimension: usize) -> [TokenId; 2] {
    [
        design[access.indexes[dimension]].outer_tokens().first.previous(),
        design[access.subscripts[dimension]].tokens.last,
    ]
}

/// The start of the comment lines that stand directly above `span`, which belong to it.
fn above_remarks(design: &Design, span: Span) -> Span {
    let file = &design.unit.sources[span.file];
    let mut start = file.line_start(span.start);
    while let Some(previous) = start.checked_sub(1).map(|end| file.line_start(end)).filter(|&it| it < start) {
        if !file.bytes[previous as usize..].trim_ascii_start().starts_with(b"//")
            || file.bytes[previous as usize..start as usize].trim_ascii().is_empty()
        {
            break;
        }
        start = previous;
    }
    if start < file.line_start(span.start) { Span { start, end: start, ..span } } else { span }
}

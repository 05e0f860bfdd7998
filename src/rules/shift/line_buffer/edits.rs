//! Changes the user's own text for a line buffer.

use std::collections::{BTreeMap, BTreeSet};

use super::Obstacle;
use super::code::Writer;
use super::family::{Access, Handover};
use super::nest::{Nest, Work};
use super::plan::Role;
use super::statements::is_scaffolding;
use crate::dialect::{Design, Hint};
use crate::edit::statements::plain_statement;
use crate::edit::{Code, Declaration, Editor, Expr, layout};
use crate::preprocess::{TokenId, Tokens};
use crate::sema::{BinaryOp, ExprId, ExprKind, Scope, StmtId, StmtKind};
use crate::source::Span;

pub struct Changes<'a> {
    design: &'a Design,
    pub editor: Editor<'a>,
    /// The assignments that a new loop has taken over. Their loops may serve other arrays too.
    pub leaving: Vec<StmtId>,
    /// The statements that new ones follow.
    pub anchors: Vec<StmtId>,
}

impl<'a> Changes<'a> {
    pub fn of(design: &'a Design, writer: &Writer) -> Result<Self, Obstacle> {
        let mut changes =
            Self { design, editor: Editor::new(&design.unit), leaving: Vec::new(), anchors: Vec::new() };
        changes.declare(writer)?;
        let shortened = [changes.extents(writer)?, changes.loops(writer)?].concat();
        // A helper function is reached from each of its callers.
        for tokens in BTreeSet::from_iter(shortened) {
            changes.editor.wrap(tokens, writer.naming.of_macro("KEPT") + "(", ")");
        }
        changes.accesses(writer)?;
        changes.pointers(writer)?;
        Ok(changes)
    }

    fn plain(&self, tokens: Tokens) -> Result<Span, Obstacle> {
        self.design.unit.plain(tokens).ok_or_else(|| Obstacle::at(tokens, "this is written inside a macro"))
    }

    fn declare(&mut self, writer: &Writer) -> Result<(), Obstacle> {
        let (design, unit, buffer, family) =
            (self.design, &self.design.unit, writer.buffer, &writer.buffer.family);
        let at_run_time =
            family.accesses.iter().zip(&buffer.roles).filter(|it| matches!(it.1, Role::RunTime(_)));
        let needed: BTreeSet<_> = at_run_time.map(|(access, _)| access.writes).collect();
        let macros =
            needed.into_iter().fold(writer.macros(), |all, changes| all.then(writer.run_time_macro(changes)));
        let first = &design[family.arrays[0]];
        self.editor.add(match design[family.functions(design)[0]].tokens {
            helper if !helper.contains(first.tokens) => {
                layout::lines_above(unit, self.plain(helper)?, macros.then(Code::blank()))
            }
            _ => layout::lines_before(unit, self.plain(design[first.declaration].tokens)?, macros),
        });
        for &array in &family.arrays {
            let (var, declarations) = (&design[array], writer.declarations(array));
            let declaration = self.plain(design[var.declaration].tokens)?;
            let declares = |stmt: StmtId| matches!(design[stmt].kind, StmtKind::Declaration(it) if it == var.declaration);
            if design.loops().any(|(_, parts)| parts.init.is_some_and(declares)) {
                return Err(Obstacle::at(var.declarator, "it is declared in the header of a loop"));
            }
            if design
                .vars
                .values()
                .filter(|it| unit.use_site(it.name_token) == unit.use_site(var.name_token))
                .count()
                > 1
            {
                return Err(Obstacle::at(var.declarator, "this declaration is compiled more than once"));
            }
            if !design.hints(&var.annotations).any(|(_, hint)| matches!(hint, Hint::Partition(_))) {
                self.editor.insert(self.plain(var.declarator)?, " __attribute__((register))");
            }
            if !declarations.is_empty() {
                self.editor.add(layout::lines_after(unit, declaration, declarations));
            }
        }
        Ok(())
    }

    /// The extents that get shorter.
    fn extents(&self, writer: &Writer) -> Result<Vec<Tokens>, Obstacle> {
        let (design, buffer, family, mut extents) =
            (self.design, writer.buffer, &writer.buffer.family, Vec::new());
        for &var in family.arrays.iter().chain(&family.pointers) {
            let declared = &design[var];
            let refuse = |why: &str| Err(Obstacle::at(declared.declarator, why));
            // `(*rows)[N]` spells one extent less, and a parameter's first one means nothing.
            let position = (buffer.dimension + declared.extents.len()).checked_sub(buffer.extents.len());
            let has_prototype =
                matches!(declared.scope, Scope::Parameter(it) if !design[it].prototypes.is_empty());
            let changes_type = buffer.dimension > 0 && family.pointers.contains(&var);
            match position.and_then(|position| *declared.extents.get(position)?) {
                _ if has_prototype && (changes_type || family.displaced.contains(&var)) => {
                    return refuse("this parameter would have to change in a prototype too");
                }
                None if changes_type => return refuse("a typedef holds the length of its rows"),
                Some(extent) if changes_type || family.arrays.contains(&var) => extents
                    .push(self.plain(design[extent].outer_tokens()).and(Ok(design[extent].outer_tokens()))?),
                _ => {}
            }
        }
        Ok(extents)
    }

    /// The bounds to lower, if the loops of `nest` can stay as they are.
    fn bounds(&self, writer: &Writer, nest: &Nest) -> Option<Vec<Tokens>> {
        let (design, buffer) = (self.design, writer.buffer);
        let alike = if matches!(nest.work, Work::Shift(_)) { &buffer.shifts } else { &buffer.fills };
        let is_own = |stmt| alike.iter().any(|it| it.nest.stmts.contains(&stmt) && it.nest.bounds.is_some());
        // The subscripts of the taps may be spelled in the same macro.
        let in_macro =
            |access: &Access| design.unit[brackets(design, access, buffer.dimension)[0]].group.is_some();
        (!buffer.family.accesses_in(design, nest.top).iter().any(in_macro)).then_some(())?;
        let bound = |&(stmt, bound): &(StmtId, ExprId)| {
            design.stmts_in(stmt).all(|inner| is_own(inner) || is_scaffolding(design, inner)).then_some(())?;
            design.unit.plain(design[bound].outer_tokens()).and(Some(design[bound].outer_tokens()))
        };
        nest.bounds.as_ref()?.iter().map(bound).collect()
    }

    /// Gives the bounds that get lower.
    fn loops(&mut self, writer: &Writer) -> Result<Vec<Tokens>, Obstacle> {
        let (design, mut lowered, mut after) =
            (self.design, Vec::new(), BTreeMap::<StmtId, Vec<Code>>::new());
        for anchored in writer.buffer.fills.iter().chain(&writer.buffer.shifts) {
            let nest = &anchored.nest;
            if let Some(bounds) = self.bounds(writer, nest) {
                lowered.extend(bounds);
            } else if !self.leaving.contains(&nest.stmts[0]) {
                let refuse = |why: &str| Obstacle::at(design[nest.top].tokens, why);
                let top = plain_statement(design, nest.top).expect("every nest has a place in plain code");
                let is_all =
                    design.stmts_in(top).all(|it| nest.stmts.contains(&it) || is_scaffolding(design, it));
                if !is_all && !nest.stmts.iter().all(|&stmt| design.unit.plain(design[stmt].tokens).is_some())
                {
                    return Err(refuse("a macro holds this loop together with other code"));
                }
                let rewritten = writer
                    .rewritten(nest)
                    .ok_or_else(|| refuse("this loop can neither be shortened nor replaced"))?;
                after.entry(top).or_default().push(rewritten);
                self.leaving.extend(&nest.stmts);
            }
            let served = if matches!(nest.work, Work::Shift(_)) {
                writer.after_shift(nest)
            } else {
                writer.after_fill(nest)
            };
            after.entry(anchored.anchor).or_default().push(served);
        }
        for (stmt, code) in
            after.into_iter().map(|(stmt, all)| (stmt, Code::from_iter(all))).filter(|it| !it.1.is_empty())
        {
            self.anchors.push(stmt);
            crate::edit::statements::after(design, stmt, code)
                .into_iter()
                .for_each(|edit| self.editor.add(edit));
        }
        Ok(lowered)
    }

    fn accesses(&mut self, writer: &Writer) -> Result<(), Obstacle> {
        let (design, unit, buffer) = (self.design, &self.design.unit, writer.buffer);
        let all = || buffer.family.accesses.iter().zip(&buffer.roles);
        let bracket = |access: &Access| brackets(design, access, buffer.dimension)[0];
        for (access, role) in all() {
            let [open, close] = brackets(design, access, buffer.dimension);
            let in_macro = unit[open].group.is_some();
            let role = match role {
                // A new loop takes its place, so it goes along with the other uses of its macro.
                Role::InNest if in_macro => {
                    let is_twin = |&(other, role): &(&Access, &Role)| {
                        unit[bracket(other)].span == unit[open].span && !matches!(role, Role::InNest)
                    };
                    all().find(is_twin).map_or(role, |(_, role)| role)
                }
                _ => role,
            };
            match role {
                Role::InNest => {}
                _ if unit[open].group != unit[close].group || unit[open].synthetic => {
                    return Err(Obstacle::at(
                        design[access.place].tokens,
                        "macros put this subscript together",
                    ));
                }
                Role::Tap(intervals) => {
                    let is_displaced = buffer.family.displaced.contains(&access.var);
                    if is_displaced || in_macro || !intervals.iter().all(|it| buffer.layout.is_unmoved(it)) {
                        self.tap(writer, access)?
                    }
                }
                Role::RunTime(_) => self.at_run_time(writer, access)?,
            }
        }
        let calls = self.editor.expansions();
        match all().find(|(access, _)| calls.contains(&unit.use_site(bracket(access)))) {
            Some((access, _)) => Err(Obstacle::at(
                bracket(access).into(),
                "the macro that indexes it here is used in other ways too",
            )),
            None => Ok(()),
        }
    }

    /// `a[i]` becomes `a[A_TAP(i)]`.
    fn tap(&mut self, writer: &Writer, access: &Access) -> Result<(), Obstacle> {
        let (design, unit, buffer) = (self.design, &self.design.unit, writer.buffer);
        let [open, close] = brackets(design, access, buffer.dimension);
        let in_body = unit.macro_around(unit[open].span).is_some();
        let (mut opening, mut closing) = (writer.naming.of_macro("TAP") + "(", ")");
        if buffer.layout.is_skewed() {
            let row = access.indexes[1 - buffer.dimension];
            if design.facts().has_side_effects(row) || in_body {
                return Err(Obstacle::at(
                    design[row].tokens,
                    "the index of this row cannot be written twice",
                ));
            }
            opening += &format!("{}, ", Expr::of(design, row));
        }
        if let Some(position) = writer.naming.position(access.var) {
            use BinaryOp::{Add, Divide, Multiply, Remainder, Subtract};
            opening += &format!("{position} + ");
            let binds_loosely = match design[design.written_expr(access.indexes[0])].kind {
                ExprKind::Binary(op, ..) => !matches!(op, Add | Subtract | Multiply | Divide | Remainder),
                ref other => matches!(other, ExprKind::Conditional { .. }),
            };
            if binds_loosely || in_body {
                (opening, closing) = (opening + "(", "))");
            }
        }
        self.editor.wrap(open, "", opening);
        self.editor.wrap(close, closing, "");
        Ok(())
    }

    /// `a[r][i]` becomes `A_GET(r, i)`, and `a[i].x = v` becomes `A_UPDATE(i, .x = v)`.
    fn at_run_time(&mut self, writer: &Writer, access: &Access) -> Result<(), Obstacle> {
        let (design, unit, name) = (self.design, &self.design.unit, self.design[access.name].tokens.first);
        let pairs: Vec<_> =
            (0..access.indexes.len()).map(|dimension| brackets(design, access, dimension)).collect();
        if pairs.iter().flatten().any(|&token| unit[token].group != unit[name].group)
            || name.next() != pairs[0][0]
        {
            return Err(Obstacle::at(design[access.place].tokens, "macros put this subscript together"));
        }
        let called = writer.naming.of_macro(if access.writes { "UPDATE" } else { "GET" });
        self.editor.replace(Tokens::new(name, pairs[0][0]), called + "(");
        pairs.windows(2).for_each(|pair| self.editor.replace(Tokens::new(pair[0][1], pair[1][0]), ", "));
        let last = pairs[pairs.len() - 1][1];
        match design.parent_expr(access.place).filter(|_| access.writes) {
            Some(assignment) => {
                self.plain(name.into()).and(self.plain(design[assignment].tokens))?;
                self.editor.replace(last, if unit.text(last.next()) == "." { ", " } else { "," });
                self.editor.wrap(design[assignment].tokens, "", ")");
            }
            None => self.editor.replace(last, ")"),
        }
        Ok(())
    }

    /// `p + n` becomes `p, p_at + n`: the arithmetic stays as written, and moves to the integer.
    fn pointers(&mut self, writer: &Writer) -> Result<(), Obstacle> {
        let (design, naming, buffer) = (self.design, writer.naming, writer.buffer);
        for &(pointer, ref position) in &naming.positions {
            if buffer.extents.len() > 1 {
                return Err(Obstacle::at(design[pointer].declarator, "this points at one of its rows"));
            }
            let (is_parameter, declared) =
                (matches!(design[pointer].scope, Scope::Parameter(_)), Declaration::new("int", position));
            if is_parameter {
                self.editor.insert(self.plain(design[pointer].tokens)?, format!(", {declared}"));
            }
            for &Handover { from, name, value, .. } in
                buffer.family.handovers.iter().filter(|it| it.to == pointer)
            {
                let is_last = design[design[pointer].declaration].vars.last() == Some(&pointer);
                let can_split = is_parameter
                    || (is_last && design.stmt_of(value).is_some_and(|it| design.is_in_block(it)));
                if design[value].outer_tokens().first != design[name].tokens.first || !can_split {
                    return Err(Obstacle::at(
                        design[value].tokens,
                        "this pointer is not written as a name plus a distance",
                    ));
                }
                let start =
                    Expr::name(naming.position(from).map_or_else(|| naming.of_macro("START"), String::from));
                let text = if is_parameter {
                    format!(", {start}")
                } else {
                    format!("; {}", declared.clone().init(start))
                };
                self.editor.insert(self.plain(design[name].tokens)?, text);
            }
        }
        Ok(())
    }
}

/// The `[` and the `]` of one subscript.
fn brackets(design: &Design, access: &Access, dimension: usize) -> [TokenId; 2] {
    [
        design[access.indexes[dimension]].outer_tokens().first.previous(),
        design[access.subscripts[dimension]].tokens.last,
    ]
}

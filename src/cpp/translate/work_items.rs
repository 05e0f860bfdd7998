//! Writes the loops over work-groups and work-items.

use bstr::ByteSlice;
use rustc_hash::FxHashSet;

use super::{Translation, declared_as, inner_indentation, pragma_lines};
use crate::cpp::explanations::WORK_ITEMS;
use crate::cpp::names::unused;
use crate::cpp::work_items::jumps::{self, Jump, Place};
use crate::cpp::work_items::regions::Regions;
use crate::cpp::work_items::variables::{self, Home, Variables};
use crate::dialect::{Amount, Hint, KernelShape};
use crate::finding::Fidelity;
use crate::preprocess::{TokenId, Tokens};
use crate::sema::*;
use crate::source::Span;
use crate::source::text::words;

struct Emitter<'t, 'a> {
    to: &'t mut Translation<'a>,
    regions: &'t Regions,
    variables: Variables,
    jumps: Vec<Jump>,
    /// The most work-items in a group, as C++.
    capacity: String,
    unroll: Option<String>,
    mask: String,
    /// The arrays that have been declared for per-item variables.
    arrays: Vec<(VarId, String)>,
}

pub(in crate::cpp) fn lower(to: &mut Translation, kernel: FunctionId, shape: KernelShape) {
    let (design, function) = (to.design, &to.design[kernel]);
    let body = function.body.expect("kernels have bodies");
    let regions = match Regions::of(design, to.hardware, body) {
        Ok(regions) => regions,
        Err((at, why)) => return to.report(&WORK_ITEMS, at, Fidelity::Manual, why),
    };
    let is_control = |stmt: StmtId| !matches!(design[stmt].kind, StmtKind::Block(_));
    let branches = regions.shared.iter().filter(|&&stmt| is_control(stmt)).flat_map(|&stmt| {
        design[stmt]
            .kind
            .children()
            .filter(move |&child| design.as_loop(stmt).is_none_or(|parts| parts.body == child))
    });
    let unbraced: Vec<_> = branches.filter(|&child| is_control(child)).collect();
    if !unbraced.is_empty() {
        return to.unbraced.extend(unbraced);
    }
    let variables = variables::analyze(design, to.hardware, &regions);
    if !variables.divergent.is_empty() {
        return to.divergent.extend(variables.divergent);
    }
    let (mut capacity, mut unroll) = ("MAX_WORK_GROUP_SIZE".to_owned(), None);
    for (id, hint) in design.hints(&function.annotations) {
        let product = |sizes: &[Amount]| {
            let factors = sizes
                .iter()
                .filter(|size| size.text != "1")
                .map(|size| Amount { text: to.spell(id, size), ..size.clone() });
            match &factors.collect::<Vec<_>>()[..] {
                [] => "1".into(),
                [only] => only.text.clone(),
                all => all.iter().map(Amount::operand).collect::<Vec<_>>().join(" * "),
            }
        };
        match hint {
            Hint::RequiredGroupSize(sizes) => capacity = product(&sizes),
            Hint::MaxGroupSize(sizes) if shape.required_group_size.is_none() => capacity = product(&sizes),
            Hint::Simd(lanes) => unroll = Some(format!("unroll factor={}", to.spell(id, &lanes))),
            _ => {}
        }
    }
    let (jumps, mask) = (jumps::find(design, &regions), unused(design, "mask"));
    Emitter { to, regions: &regions, variables, jumps, capacity, unroll, mask, arrays: Vec::new() }
        .kernel(shape);
}

impl Emitter<'_, '_> {
    fn kernel(&mut self, shape: KernelShape) {
        let (design, body, item) = (self.to.design, self.regions.body, self.to.item.clone());
        let has_mask = self.jumps.iter().any(|jump| jump.waits_at.is_some());
        let is_bounded = has_mask || self.variables.homes.values().any(|&home| home == Home::PerItem);
        let (start, indentation) =
            (self.after(design[body].tokens.first), inner_indentation(&self.to.plan, design, body));
        if is_bounded && shape.required_group_size.is_none() {
            self.to.plan.lines(
                start,
                &indentation,
                format!("assert({item}.group_size() <= {});", self.capacity),
            );
        }
        self.to.plan.lines(start, &indentation, format!("FOR_EACH_WORK_GROUP({item}) {{"));
        self.to.plan.indent(start, 1);
        if has_mask {
            self.to.plan.lines(
                start,
                &indentation,
                format!("ocl::item_mask<{}> {}({item});", self.capacity, self.mask),
            );
        }
        self.replace_jumps();
        self.block(body);
        let end = self.gap_end(design[body].tokens.last.previous());
        self.to.plan.indent(end, -1);
        self.to.plan.lines(end, &indentation, "}");
        self.guard_inactive_branches();
    }

    fn after(&mut self, token: TokenId) -> Span {
        let at = self.to.plan.after(token);
        self.to.plan.past_comment(at)
    }

    /// The place after `token` that is inside the same `#if` branches as the next token.
    fn gap_end(&mut self, token: TokenId) -> Span {
        let (start, next) = (self.after(token), self.to.plan.before(token.next()));
        let sources = &self.to.design.unit.sources;
        let (file, mut end) = (&sources[start.file], start);
        let limit = if next.file == start.file { next.start } else { start.end };
        let mut line = file.next_line_start(start.end);
        while line < limit {
            let text = file.bytes[line as usize..file.line_end(line) as usize].trim_start();
            let directive = text.strip_prefix(b"#").and_then(|rest| words(rest).next()).unwrap_or("");
            if directive.starts_with("if") || directive.starts_with("el") || directive == "endif" {
                end = Span { start: file.line_end(line), end: file.line_end(line), ..start };
            }
            line = file.next_line_start(line);
        }
        end
    }

    /// A number for each place at which some work-item waits.
    fn number(&self, place: Place) -> Option<usize> {
        self.jumps.iter().position(|jump| jump.waits_at == Some(place)).map(|position| position + 1)
    }

    fn reach(&mut self, place: Place, at: Span, indentation: &[u8]) {
        if let Some(number) = self.number(place) {
            self.to.plan.lines(at, indentation, format!("{}.reach({}, {number});", self.mask, self.to.item));
        }
    }

    fn end_label(&self, region: usize) -> String {
        unused(self.to.design, &format!("next_item_{}", region + 1))
    }

    fn replace_jumps(&mut self) {
        let design = self.to.design;
        for jump in &self.jumps {
            let skip = if jump.is_in_loop {
                format!("goto {};", self.end_label(jump.region))
            } else {
                "continue;".into()
            };
            let text = match jump.waits_at.and_then(|place| self.number(place)) {
                Some(number) => format!("{{ {}.wait_at({}, {number}); {skip} }}", self.mask, self.to.item),
                None => skip,
            };
            self.to.plan.replace(design[jump.stmt].tokens, text);
        }
        for &target in self.regions.far_gotos.values() {
            let is_far = |label: &&Label| {
                self.regions.far_gotos.keys().any(|&goto| matches!((&design[goto].kind, &label.kind), (StmtKind::Goto(a), LabelKind::Named(b)) if a == b))
            };
            let is_bare = matches!(design[target].kind, StmtKind::Empty) && design[target].labels.len() == 1;
            for label in design[target].labels.iter().filter(is_far) {
                self.to.plan.remove(if is_bare {
                    label.tokens.to(design[target].tokens)
                } else {
                    label.tokens
                });
            }
        }
    }

    fn block(&mut self, block: StmtId) {
        let (design, regions) = (self.to.design, self.regions);
        let indentation = inner_indentation(&self.to.plan, design, block);
        for stmt in design[block].kind.children() {
            let lead = design[stmt].lead;
            if regions.is_target(stmt) {
                let at = self.after(lead.previous());
                self.reach(Place::Before(stmt), at, &indentation);
            }
            match regions.at(lead) {
                Some(index) if regions.all[index].stmts[0] == stmt => self.region(index, &indentation),
                Some(_) => {}
                None => crate::limits::deep(|| self.shared(stmt, &indentation)),
            }
        }
    }

    /// A statement that the group runs once.
    fn shared(&mut self, stmt: StmtId, indentation: &[u8]) {
        let design = self.to.design;
        match design[stmt].kind {
            StmtKind::Block(_) => self.block(stmt),
            StmtKind::If { .. } => design[stmt].kind.children().for_each(|branch| self.block(branch)),
            StmtKind::Loop(Loop { body, .. }) => {
                self.block(body);
                let (end, inner) = (
                    self.gap_end(design[body].tokens.last.previous()),
                    inner_indentation(&self.to.plan, design, body),
                );
                self.reach(Place::IterationEnd(stmt), end, &inner);
                if self.jumps.iter().any(|jump| jump.leaves(design, stmt)) {
                    self.to.plan.lines(end, &inner, format!("if ({}.all_wait()) break;", self.mask));
                }
                let after = self.after(design[stmt].tokens.last);
                self.reach(Place::AfterLoop(stmt), after, indentation);
            }
            _ => {
                let tokens = design[stmt].tokens;
                let span = self.to.plan.before(tokens.first).to(self.to.plan.after(tokens.last));
                self.to.plan.replace_span(span, "/* barrier */");
            }
        }
    }

    fn declared(&self, stmt: StmtId) -> Option<&[VarId]> {
        let design = self.to.design;
        if let StmtKind::Declaration(id) = design[stmt].kind { Some(&design[id].vars) } else { None }
    }

    fn is_all_for_group(&self, stmt: StmtId) -> bool {
        self.declared(stmt)
            .is_some_and(|vars| vars.iter().all(|var| self.variables.homes[var] == Home::Group))
    }

    fn region(&mut self, index: usize, indentation: &[u8]) {
        let (design, region, item) = (self.to.design, &self.regions.all[index], self.to.item.clone());
        let in_place = region.stmts.iter().take_while(|&&stmt| self.is_all_for_group(stmt)).count();
        let stmts = &region.stmts[in_place..];
        let Some(&first) = stmts.first() else { return };
        let (start, end) = (self.after(design[first].lead.previous()), self.gap_end(region.tokens.last));
        let (mut before, mut has_work) = (Vec::new(), false);
        for &stmt in stmts {
            has_work |= match design[stmt].kind {
                StmtKind::Declaration(_) => self.declaration(stmt, index, &mut before),
                ref kind => !matches!(kind, StmtKind::Empty),
            };
        }
        self.to.plan.lines(start, indentation, before);
        if !has_work {
            return;
        }
        let hardware = self.to.hardware;
        let is_rolled = |&stmt: &StmtId| {
            hardware.holds_rolled_loop(stmt)
                || (design.as_loop(stmt).is_some() && !hardware.is_unrolled(stmt))
        };
        let pipeline = (!stmts.iter().any(is_rolled)).then(|| "pipeline".to_owned());
        let mut opening = pragma_lines(&Vec::from_iter(pipeline.into_iter().chain(self.unroll.clone())));
        let outermost_loop = design.ancestors(first).filter(|&outer| design.as_loop(outer).is_some()).last();
        let reach = outermost_loop.map_or(region.tokens.first, |outer| design[outer].tokens.last);
        if self.jumps.iter().any(|jump| jump.waits_at.is_some() && design[jump.stmt].tokens.first < reach) {
            opening += &format!("if ({}.is_waiting({item})) continue;\n", self.mask);
        }
        for var in self.variables.needed[index]
            .clone()
            .into_iter()
            .filter(|&var| !region.tokens.contains(design[var].name_token))
        {
            opening += &match self.arrays.iter().find(|(other, _)| *other == var) {
                Some((_, array)) => format!("auto &{} = {array}[{item}];\n", design[var].name),
                None => format!("{}\n", self.alone(var)),
            };
        }
        // A `goto` may not pass a declaration in its label's own block.
        let has_label = self.jumps.iter().any(|jump| jump.region == index && jump.is_in_loop);
        let (open, close) =
            if has_label { ("{", format!("}} {}:;", self.end_label(index))) } else { ("", String::new()) };
        let plan = &mut self.to.plan;
        plan.lines(start, indentation, format!("FOR_EACH_WORK_ITEM({item}) {{"));
        plan.indent(start, 1);
        plan.lines(start, indentation, opening + open);
        plan.break_line(start, indentation);
        plan.lines(end, indentation, close);
        plan.indent(end, -1);
        plan.lines(end, indentation, "}");
        if design.unit.text(region.tokens.last.next()) == "{" {
            plan.break_line(end, indentation);
        }
    }

    /// The declaration of one variable, as a statement of its own.
    fn alone(&mut self, var: VarId) -> String {
        let (design, plan) = (self.to.design, &mut self.to.plan);
        let declared = declared_as(plan, design, var, &design[var].name, false);
        let value = design[var].init.map(|init| format!(" = {}", plan.render(design[init].outer_tokens())));
        format!("{declared}{};", value.unwrap_or_default())
    }

    /// Gives each variable of a declaration its home. Tells whether anything is left in the region.
    fn declaration(&mut self, stmt: StmtId, region: usize, before: &mut Vec<u8>) -> bool {
        let (design, item) = (self.to.design, self.to.item.clone());
        let (tokens, vars) = (
            Tokens::new(design[stmt].lead, design[stmt].tokens.last),
            self.declared(stmt).unwrap_or_default().to_vec(),
        );
        let stays = |var: &VarId| match self.variables.homes[var] {
            Home::Recomputed => self.variables.needed[region].contains(var),
            home => home == Home::Region,
        };
        let staying: FxHashSet<_> = vars.iter().copied().filter(stays).collect();
        if staying.len() == vars.len() && !vars.is_empty() {
            return true;
        }
        let mut span = self.to.plan.before(tokens.first).to(self.to.plan.after(tokens.last));
        let (mut left, mut pragmas) = (Vec::new(), Vec::new());
        if self.is_all_for_group(stmt) {
            // It moves as it is, with its comment.
            let comment = span.after().to(self.to.plan.past_comment(span));
            before.extend(
                [&self.to.plan.verbatim(tokens)[..], design.unit.sources.text(comment), b"\n"].concat(),
            );
            span = span.to(comment);
        }
        for &var in &vars {
            let name = &design[var].name;
            match self.variables.homes[&var] {
                Home::Group => {
                    pragmas.extend(self.to.storage_pragmas.remove(&var).unwrap_or_default());
                    if !self.is_all_for_group(stmt) {
                        before.extend(format!("{}\n", self.alone(var)).bytes());
                    }
                }
                Home::PerItem => {
                    self.to.storage_pragmas.remove(&var);
                    let namesakes =
                        self.arrays.iter().filter(|(other, _)| design[*other].name == *name).count();
                    let array = unused(
                        design,
                        &format!(
                            "{name}_of{}",
                            if namesakes == 0 { String::new() } else { format!("_{namesakes}") }
                        ),
                    );
                    let ty = declared_as(&mut self.to.plan, design, var, "", true);
                    before.extend(format!("ocl::per_item<{ty}, {}> {array};\n", self.capacity).bytes());
                    let is_used_here = self.variables.needed[region].contains(&var);
                    let alias = if is_used_here { format!("auto &{name} = ") } else { String::new() };
                    match design[var].init {
                        Some(init) => left.push(format!(
                            "{alias}{array}.set({item}, {});",
                            self.to.plan.render(design[init].outer_tokens())
                        )),
                        None => left.extend(is_used_here.then(|| format!("{alias}{array}[{item}];"))),
                    }
                    self.arrays.push((var, array));
                }
                _ => left.extend(staying.contains(&var).then(|| self.alone(var))),
            }
        }
        before.extend(pragma_lines(&pragmas).bytes());
        self.to.plan.replace_span(span, left.join("\n"));
        !left.is_empty()
    }

    /// Where variables live was decided without the branches that are switched off, so one that could
    /// change the decision must not be switched on unnoticed.
    fn guard_inactive_branches(&mut self) {
        let (design, unit) = (self.to.design, &self.to.design.unit);
        let body = unit.locate(design[self.regions.body].tokens);
        let is_split = self.regions.shared.len() > 1 || self.regions.all.len() > 1;
        let parameters = &design[design[self.regions.body].function].parameters;
        let names: FxHashSet<_> =
            self.variables.homes.keys().chain(parameters).map(|&var| design[var].name.as_str()).collect();
        let matters = |word: &str| {
            matches!(word.trim_start_matches('_'), "barrier" | "work_group_barrier" | "local")
                || (is_split
                    && (names.contains(word) || matches!(word, "return" | "break" | "continue" | "goto")))
        };
        for branch in unit.branches.iter().filter(|branch| !branch.taken && body.contains(branch.body)) {
            if words(unit.sources.text(branch.body)).any(matters) {
                let at = self.to.plan.past_comment(branch.directive.after());
                self.to.plan.lines(at, b"", "#error \"the work-item loops were made without this branch: port again with it switched on\"");
            }
        }
    }
}

//! Writes the process that runs ahead of the computation and says which elements it will read.

use super::super::Translation;
use super::plan::{Buffer, BurstPorts, Stream};
use super::region::define;
use super::slice::Slice;
use crate::dialect::Unroll;
use crate::edit::{Code, Declaration, Expr, unused_name};
use crate::limits::deep;
use crate::rules::memory::deciding;
use crate::sema::*;

struct Writer<'t, 'r, 'a> {
    translation: &'t mut Translation<'r, 'a>,
    buffer: &'t Buffer,
    /// Those of the buffer that the slice is for.
    loads: &'t [Stream],
    slice: &'t Slice,
    /// The loads of other buffers that it repeats.
    sources: Vec<(&'t Buffer, &'t Stream)>,
    /// The template parameter that picks a load, if there are several.
    load: Option<Expr>,
}

impl Translation<'_, '_> {
    /// The function that runs the `slice` of a region. It takes the slice's inputs, its sources, and then its stream.
    pub(super) fn address_process(
        &mut self,
        name: &str,
        ports: &BurstPorts,
        buffer: &Buffer,
        slice: &Slice,
    ) -> Code {
        let (design, stream) = (self.design, &self.design[buffer.var].name);
        let declare =
            |&var: &VarId| self.editor.declared_as(design, var, &design[var].name, false).to_string();
        let mut parameters = Vec::from_iter(slice.inputs.iter().map(declare));
        let sources = Vec::from_iter(ports.sources(slice));
        for &(source, load) in &sources {
            parameters.extend(load.numbers().map(|number| self.load_parameter(source, number)));
        }
        parameters.push(format!("{}<{}> &{stream}", self.ours("address_stream"), buffer.loads[0].lanes));
        let load = (buffer.load_count() > 1).then(|| Expr::name(unused_name(&design.unit, "Load")));
        let (template, which) = match &load {
            Some(load) => (format!("template <int {load}> "), format!(" in its load number `{load}`")),
            None => Default::default(),
        };
        let mut writer = Writer { translation: self, buffer, loads: &buffer.loads, slice, sources, load };
        let body = writer.all(&ports.parts.region).then(writer.end());
        let function = define(format!("{template}static void"), name, &parameters, body);
        Code::comment(format_args!("The elements of `{stream}` that the computation reads{which}."))
            .then(function)
    }

    /// The block that fills in the request of one load, just before the `stmts` that use it.
    pub(super) fn request_in_place(
        &mut self,
        stmts: &[StmtId],
        buffer: &Buffer,
        load: &Stream,
        slice: &Slice,
    ) -> Code {
        let loads = std::slice::from_ref(load);
        let mut writer = Writer { translation: self, buffer, loads, slice, sources: Vec::new(), load: None };
        let (request, inside) = (writer.request(load), writer.all(stmts));
        let has_names = slice.vars.iter().any(|var| {
            slice.counters.contains(var)
                || stmts.iter().any(|&it| matches!(self.design[it].kind, StmtKind::Declaration(id) if self.design[id].vars.contains(var)))
        });
        request.then(if has_names { Code::block(inside) } else { inside })
    }
}

impl Writer<'_, '_, '_> {
    fn call(&self, function: &str, arguments: impl IntoIterator<Item = Expr>) -> Expr {
        Expr::call(self.translation.ours(function), arguments)
    }

    fn stream(&self) -> Expr {
        Expr::name(&self.translation.design[self.buffer.var].name)
    }

    fn end(&self) -> Code {
        self.call("end_requests", [self.stream()]).into()
    }

    /// `statement`, for the loads from `first` on alone.
    fn only_for(&self, first: Expr, count: i64, statement: Expr) -> Code {
        match self.load.clone() {
            None => statement.into(),
            Some(load) if count == 1 => Code::when_briefly(load.equals(first), statement),
            Some(load) => Code::when_briefly(
                Expr::all([load.clone().ge(first.clone()), load.lt(first + count)]),
                statement,
            ),
        }
    }

    fn all(&mut self, stmts: &[StmtId]) -> Code {
        let (design, editor) = (self.translation.design, &mut self.translation.editor);
        let declare = |&var: &VarId| editor.declared_as(design, var, &design[var].name, true);
        let counters: Code = self.slice.counters.iter().map(declare).collect();
        counters.then(stmts.iter().map(|&stmt| self.statement(stmt)).collect::<Code>())
    }

    fn request(&self, load: &Stream) -> Code {
        let ty = format!("{}<{}>", self.translation.ours("load_request"), load.lanes);
        Declaration::new(ty, &load.request).init(Expr::list([])).into()
    }

    /// A body or a branch, without its braces.
    fn inside(&mut self, stmt: StmtId) -> Code {
        let design = self.translation.design;
        match &design[stmt].kind {
            StmtKind::Block(stmts) => stmts.iter().map(|&inner| self.statement(inner)).collect(),
            _ => self.statement(stmt),
        }
    }

    fn statement(&mut self, stmt: StmtId) -> Code {
        self.cases(stmt).then(self.with_tokens(stmt))
    }

    fn cases(&mut self, stmt: StmtId) -> Code {
        let labels = self.translation.design[stmt].labels.iter();
        let cases = labels.filter(|it| !matches!(it.kind, LabelKind::Named(_)));
        cases.map(|it| Code::written(format!("{};", self.translation.editor.render(it.tokens)))).collect()
    }

    /// A statement with the tokens that begin or end with it.
    fn with_tokens(&mut self, stmt: StmtId) -> Code {
        let (design, buffer, mut code) = (self.translation.design, self.buffer, Code::default());
        let at = |end: usize| {
            let ahead = buffer.loads.iter().filter(|_| buffer.is_streamed);
            ahead.filter(move |it| it.group.range.is_some_and(|it| it[end] == stmt))
        };
        for &(source, load) in
            self.sources.iter().filter(|(_, it)| it.group.range.is_some_and(|it| it[0] == stmt))
        {
            code = code.then(self.translation.streamed_token(source, load));
        }
        code = at(0).fold(code, |code, load| code.then(self.request(load)));
        let is_type = matches!(design[stmt].kind, StmtKind::Declaration(id) if design[id].vars.is_empty());
        if is_type {
            code = code.then(Code::written(self.translation.editor.verbatim(design[stmt].tokens)));
        } else if self.slice.stmts.contains(&stmt) {
            code = code.then(deep(|| self.kept(stmt)));
        }
        at(1).fold(code, |code, load| {
            let write = self.stream().method("write", [Expr::name(&load.request)]);
            code.then(self.only_for(load.first.into(), load.group.rows, write))
        })
    }

    fn kept(&mut self, stmt: StmtId) -> Code {
        let design = self.translation.design;
        let is_control = self.slice.controls.contains(&stmt);
        match design[stmt].kind {
            StmtKind::Declaration(id) => design[id].vars.iter().map(|&var| self.declaration(var)).collect(),
            StmtKind::Block(_) if is_control => Code::block(self.inside(stmt)),
            StmtKind::If { condition, then, otherwise } if is_control => {
                let condition = self.translation.copy(condition);
                branches(condition, self.inside(then), otherwise.map(|it| self.inside(it)).into())
            }
            StmtKind::Switch { value, body } if is_control => {
                let cases = design[body].kind.children().map(|inner| {
                    let is_declaration = matches!(design[inner].kind, StmtKind::Declaration(_));
                    let (cases, code) = (self.cases(inner), self.with_tokens(inner));
                    cases.then(if is_declaration || code.is_empty() { code } else { code.into_statement() })
                });
                let cases: Code = cases.collect();
                Code::braced(format_args!("switch ({})", self.translation.copy(value)), cases)
            }
            StmtKind::Loop(parts) if is_control => self.repeat(stmt, parts),
            StmtKind::Break => Code::jump("break"),
            StmtKind::Continue => Code::jump("continue"),
            StmtKind::Return(_) => self.end().then(Code::returns(None)),
            _ => design.own_exprs(stmt).map(|root| self.effects(root)).collect(),
        }
    }

    fn declaration(&mut self, var: VarId) -> Code {
        let (design, slice) = (self.translation.design, self.slice);
        let init = design[var].init.filter(|it| slice.copied.contains(it));
        if !slice.vars.contains(&var) {
            return design[var].init.map(|init| self.effects(init)).into();
        }
        let declared = self.translation.editor.declared_as(design, var, &design[var].name, init.is_none());
        let pragmas = self.translation.storage_hints(var, &mut Default::default());
        match init {
            Some(init) => Code::from(declared.init(self.translation.copy(init))),
            None => Code::from(design[var].init.map(|init| self.effects(init))).then(declared),
        }
        .then(super::super::pragma_lines(&pragmas))
    }

    fn repeat(&mut self, stmt: StmtId, parts: Loop) -> Code {
        let (design, facts) = (self.translation.design, self.translation.design.facts());
        let is_rolled = |it: StmtId| {
            design.as_loop(it).is_some() && self.slice.controls.contains(&it) && !facts.is_unrolled(it)
        };
        let pragma = match design.unroll(stmt) {
            _ if design.runs_once(stmt) => None,
            Some(Unroll::Full) => Some("HLS unroll"),
            _ if facts.is_unrolled(stmt) => Some("HLS unroll"),
            _ => (!design.stmts_in(parts.body).any(is_rolled)).then_some("HLS pipeline"),
        };
        let body = Code::from(pragma.map(Code::pragma)).then(self.inside(parts.body));
        let [condition, step] =
            [parts.condition, parts.step].map(|part| part.map(|it| self.translation.copy(it)));
        match (parts.form, condition) {
            (LoopForm::While, Some(condition)) => Code::while_loop(condition, body),
            (LoopForm::Do, Some(condition)) => {
                Code::braced("do", body).followed_by(format_args!("while ({condition});"))
            }
            (_, condition) => {
                let init =
                    parts.init.map(|it| Code::written(self.translation.editor.render(design[it].tokens)));
                Code::for_loop(init, condition, step, body)
            }
        }
    }

    /// The requests and the assignments of the slice that `expr` holds, under their conditions.
    fn effects(&mut self, expr: ExprId) -> Code {
        let (design, slice, buffer) = (self.translation.design, self.slice, self.buffer);
        let mut members =
            self.loads.iter().flat_map(|load| load.group.members.iter().map(move |it| (load, it)));
        if !slice.reached.contains(&expr) {
            return Code::default();
        } else if let Some((load, member)) = members.find(|(_, it)| it.element.place == expr && !it.is_repeat)
        {
            let mut index = self.translation.lane_index(expr, buffer.size);
            // What the index counts or takes from a stream happens in every load's copy of the slice.
            let effects = design.facts().effects_of(expr);
            let is_shared =
                !effects.is_pure() || self.sources.iter().any(|(it, _)| effects.reads.contains(&it.var));
            let named = (is_shared && self.load.is_some()).then(|| {
                let name = Expr::name(unused_name(&design.unit, "element"));
                Declaration::new("const long", &name).init(std::mem::replace(&mut index, name.clone()))
            });
            let request = match load.group.range {
                Some(_) if load.group.is_packed => self.call("want_next", [Expr::name(&load.request), index]),
                Some(_) => {
                    let arguments = [Expr::name(&load.request), (&member.lane).into(), index];
                    match member.element.width {
                        1 => self.call("want", arguments),
                        width => Expr::call(
                            format_args!("{}<{width}>", self.translation.ours("want_several")),
                            arguments,
                        ),
                    }
                }
                None => self.call("request_element", [self.stream(), index]),
            };
            let request = self.only_for(load.number(member), 1, request);
            return named.map_or(request.clone(), |it| Code::block(Code::from(it).then(request)));
        } else if slice.copied.contains(&expr) {
            return (!design.facts().effects_of(expr).is_pure()).then(|| self.translation.copy(expr)).into();
        }
        let mut parts = Vec::from_iter(design[expr].kind.operands().map(|it| deep(|| self.effects(it))));
        match (deciding(design, expr).filter(|it| slice.copied.contains(it)), &design[expr].kind) {
            (Some(condition), kind) if parts[1..].iter().any(|it| !it.is_empty()) => {
                parts.push(Code::default());
                if matches!(kind, ExprKind::Binary(BinaryOp::Or, ..)) {
                    parts.swap(1, 2);
                }
                branches(self.translation.copy(condition), parts[1].clone(), parts[2].clone())
            }
            _ => parts.into_iter().collect(),
        }
    }
}

fn branches(condition: Expr, then: Code, otherwise: Code) -> Code {
    match (then.is_empty(), otherwise.is_empty()) {
        (_, true) => Code::when(condition, then),
        (true, false) => Code::when(!condition, otherwise),
        (false, false) => Code::when_else(condition, then, otherwise),
    }
}

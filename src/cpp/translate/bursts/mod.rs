//! Burst ports, through which the code of `runtime/bursts.h` moves a buffer in words of 64 bytes.
//!
//! `plan` picks the buffers, from their `elements`, the `groups` that these form, the `slice` that computes their
//! addresses and the `ordering` that others may observe. This file rewrites the accesses, and `region` adds processes.

mod addresses;
mod elements;
mod groups;
mod irregular;
mod ordering;
mod plan;
mod prologue;
mod region;
mod slice;

pub(super) use irregular::OPTIONS as IRREGULAR_OPTIONS;
pub(in crate::cpp) use irregular::RULE as IRREGULAR;
pub(in crate::cpp) use plan::{Buffer, BurstPorts};
pub(super) use plan::{plan, transfers};
pub(super) use region::Top;

use std::fmt::Display;

use super::Translation;
use crate::dialect::hls::{Interface, Mode, PortOption, Pragma};
use crate::edit::{Assumption, Code, Declaration, Expr, portable_span, portable_text};
use crate::finding::Fidelity;
use crate::preprocess::Tokens;
use crate::rules::memory::RULE;
use crate::sema::*;
use groups::Member;
use plan::Stream;
use region::Processes;

impl Buffer {
    /// The `m_axi` pragmas of its ports, whose numbers are those of `runtime/bursts.h`. `bundle` gives a new name.
    pub(super) fn interfaces(&self, name: &str, mut bundle: impl FnMut() -> String) -> Vec<Pragma> {
        use PortOption::*;
        let mut port = |name: &str, reads: bool, writes: bool| {
            // A direction that is not used gets the smallest buffers.
            let [reading, writing] = if self.is_streamed { [[16, 64], [64, 16]] } else { [[8, 64], [8, 64]] };
            let counts = [if reads { reading } else { [2, 2] }, if writes { writing } else { [2, 2] }];
            let keys = [MaxReadBurstLength, NumReadOutstanding, MaxWriteBurstLength, NumWriteOutstanding];
            Pragma::Interface(Interface {
                bundle: Some(bundle()),
                offset: Some("slave".into()),
                options: keys
                    .into_iter()
                    .zip(counts.concat().into_iter().map(|count: i64| count.into()))
                    .collect(),
                ..Interface::new(Mode::MAxi, name)
            })
        };
        let own = port(name, !self.loads.is_empty(), !self.stores.is_empty() && self.write_port.is_none());
        [own].into_iter().chain(self.write_port.as_ref().map(|added| port(added, false, true))).collect()
    }
}

fn find(streams: &[Stream], place: ExprId) -> Option<(&Stream, &Member)> {
    let mut all = streams.iter().flat_map(|stream| stream.group.members.iter().map(move |it| (stream, it)));
    all.find(|(_, member)| member.element.place == place)
}

impl Translation<'_, '_> {
    /// The plan for a buffer with a burst port.
    pub(super) fn burst_buffer(&self, var: VarId) -> Option<&Buffer> {
        self.burst_ports.values().flat_map(|ports| &ports.buffers).find(|buffer| buffer.var == var)
    }

    /// A name of the header, which one of the user's might hide.
    fn ours(&self, name: &str) -> String {
        if self.design.unit.symbols.find(name).is_some() { format!("ocl::{name}") } else { name.into() }
    }

    /// The user's expression as C++. A macro call around it stays, unless something inside is respelled.
    fn copy(&mut self, expr: ExprId) -> Expr {
        let (design, tokens) = (self.design, self.design[expr].outer_tokens());
        let is_spelled = portable_span(&design.unit, tokens).is_some();
        if design.unit.plain(tokens).is_some() || !is_spelled || self.editor.has_change_in(tokens) {
            self.editor.expr(design, expr)
        } else {
            Expr::spelled(design, expr, portable_text(&design.unit, tokens))
        }
    }

    fn lane_type(&mut self, buffer: &Buffer) -> String {
        let named = self.design[self.design[buffer.var].declaration].type_tokens;
        match (buffer.part, named) {
            (Some(scalar), _) => scalar.to_string(),
            (None, named) => self.editor.render(named.expect("`Elements::of` has looked")),
        }
    }

    fn burst_port(&mut self, buffer: &Buffer, name: impl Display) -> Declaration {
        Declaration::new(format!("{}<{}>", self.ours("burst_port"), self.lane_type(buffer)), name)
    }

    /// Makes the accesses of a kernel use its burst ports, and gives the processes that the streamed ones need.
    pub(super) fn use_burst_ports(&mut self, kernel: FunctionId, ports: &BurstPorts) -> Processes {
        let (design, mut processes, mut places) = (self.design, Processes::default(), Vec::new());
        // Slices copy the user's code, so they are written before any access in it changes.
        for buffer in &ports.buffers {
            let Var { name, name_token, declaration, .. } = &design[buffer.var];
            let (parameter, how) = match buffer.is_streamed {
                true => (
                    self.add_processes(kernel, ports, buffer, &mut processes),
                    "moves in bursts of 64-byte words",
                ),
                false => (
                    self.burst_port(buffer, name).to_string(),
                    "takes one request for all lanes of an access",
                ),
            };
            self.editor.replace(design[*declaration].tokens, parameter);
            self.report(&RULE, *name_token, Fidelity::Exact, format!("`{name}` {how}"));
            self.declare_tokens(buffer);
            let members = buffer.loads.iter().chain(&buffer.stores).flat_map(|it| &it.group.members);
            places.extend(members.map(|member| (member.element.place, buffer)));
        }
        // An index may hold a load, so the inner ones come first.
        places.sort_by_key(|&(place, _)| place);
        places.dedup_by_key(|&mut (place, _)| place);
        places.into_iter().for_each(|(place, buffer)| self.replace_access(place, buffer));
        self.end_stores(kernel, ports);
        let at = design[kernel].name_token;
        self.assume(at, Assumption::Choices(design[kernel].tokens));
        ports.buffers.iter().flat_map(|it| &it.assumptions).for_each(|it| self.assume(at, it.clone()));
        processes
    }

    /// Tells the writers wherever the computation ends.
    fn end_stores(&mut self, kernel: FunctionId, ports: &BurstPorts) {
        let (design, written) = (self.design, ports.streamed().filter(|it| !it.stores.is_empty()));
        let ends: Code =
            written.map(|it| Expr::call(self.ours("end_stores"), [self.store_target(it)])).collect();
        let inside = ports.parts.region.iter().flat_map(|&it| design.stmts_in(it));
        for stmt in inside.filter(|&it| matches!(design[it].kind, StmtKind::Return(_)) && !ends.is_empty()) {
            let leaving = ends.clone().then(Code::returns(None)).into_statement().on_one_line();
            self.editor.replace(design[stmt].tokens, leaving);
        }
        let body = design[kernel].body.expect("kernels have bodies");
        let end = self.editor.gap_after(design[body].tokens.last.previous());
        self.editor.lines(end, &self.editor.inner_indentation(design, body), ends);
    }

    /// The stream or the port that takes a buffer's stores.
    fn store_target(&self, buffer: &Buffer) -> Expr {
        Expr::name(buffer.write_port.as_ref().unwrap_or(&self.design[buffer.var].name))
    }

    fn load_stream(&self, buffer: &Buffer, number: i64) -> Expr {
        let name = Expr::name(&self.design[buffer.var].name);
        if buffer.load_count() > 1 { name.index(number) } else { name }
    }

    /// Reads each token before its statements, or sends it after them.
    fn declare_tokens(&mut self, buffer: &Buffer) {
        let (design, lane, mut slices) = (self.design, self.lane_type(buffer), buffer.slices.iter());
        for load in &buffer.loads {
            let Some([first, _]) = load.group.range else { continue };
            let token = Declaration::new(
                format!("const {}<{lane}, {}>", self.ours("loaded_lanes"), load.lanes),
                &load.token,
            );
            let (request, mut reads) = if buffer.is_streamed {
                let read = |row| self.load_stream(buffer, load.first + row).method("read", []);
                (Code::default(), Vec::from_iter((0..load.group.rows).map(read)))
            } else {
                let slice = slices.next().expect("each range has a slice");
                let read = Expr::call(
                    self.ours("read_lanes"),
                    [&design[buffer.var].name, &load.request].map(Expr::name),
                );
                (self.request_in_place(&load.group.stmts(design), buffer, load, slice), vec![read])
            };
            let token = match load.group.members[0].row {
                Some(_) => token.array(load.group.rows).init(Expr::list(reads)),
                None => token.init(reads.remove(0)),
            };
            self.put_before(first, request.then(token));
        }
        for store in &buffer.stores {
            let Some([first, last]) = store.group.range else { continue };
            let ty = format!("{}<{lane}, {}>", self.ours("stored_lanes"), store.lanes);
            let (target, token) = (self.store_target(buffer), Expr::name(&store.token));
            self.put_before(first, Declaration::new(ty, &token).init(Expr::list([])).into());
            let write = if buffer.is_streamed {
                target.method("write", [token])
            } else {
                Expr::call(self.ours("write_lanes"), [target, token])
            };
            if design.is_in_block(last) {
                self.editor.insert_after(design, last, write);
            }
        }
    }

    fn put_before(&mut self, stmt: StmtId, code: Code) {
        let design = self.design;
        if design.is_in_block(stmt) {
            // The statement's own hints are removed with their lines, so this goes after what precedes them.
            let gap = self.editor.gap_after(design[stmt].lead.previous());
            self.editor.lines(gap, self.editor.indentation(design[stmt].tokens.first), code);
        } else {
            self.unbraced.insert(stmt);
        }
    }

    fn replace_access(&mut self, place: ExprId, buffer: &Buffer) {
        let (design, store) = (self.design, find(&buffer.stores, place));
        let mut has_index = store.is_some();
        let loaded = find(&buffer.loads, place).map(|(load, member)| match load.group.range {
            Some(_) => member
                .row
                .iter()
                .fold(Expr::name(&load.token), Expr::index)
                .member("lane")
                .index(&member.lane),
            None if buffer.is_streamed => {
                Expr::call(self.ours("next_element"), [self.load_stream(buffer, load.first)])
            }
            None => {
                has_index = true;
                Expr::call(
                    self.ours("read_element"),
                    [Expr::name(&design[buffer.var].name), self.lane_index(place, buffer.size)],
                )
            }
        });
        let Some((store, member)) = store else {
            let matters = !design.facts().effects_of(place).is_pure();
            let index = (matters && !has_index).then(|| self.lane_index(place, buffer.size).cast("void"));
            let value = loaded.expect("it is a load or a store");
            let value = index.map_or(value.clone(), |it| Expr::sequence([it, value]).parenthesized());
            return self.editor.replace(design[place].tokens, value);
        };
        let index = self.lane_index(place, buffer.size);
        if store.group.range.is_some() {
            let arguments =
                [Expr::name(&store.token), (&member.lane).into(), index].into_iter().chain(loaded);
            return self.editor.replace(design[place].tokens, Expr::call(self.ours("at"), arguments));
        }
        let (assignment, target) =
            (design.parent_expr(place).expect("it is assigned"), design[place].outer_tokens());
        let function = self.ours(if buffer.is_streamed { "store_element" } else { "write_element" });
        let opening = format!("{function}({}, {index},", self.store_target(buffer));
        self.editor.replace(Tokens::new(target.first, target.last.next()), opening);
        self.editor.wrap(design[assignment].tokens, "", ")");
    }
}

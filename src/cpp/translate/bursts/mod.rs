//! Burst ports, through which the code of `runtime/reads.h` and `writes.h` moves a buffer in words of 64 bytes.
//!
//! `plan` picks the buffers, from their `elements`, the `groups` that these form, the `slice` that computes their
//! addresses and the `ordering` that others may observe. This file rewrites the accesses, and `region` adds processes.

mod addresses;
mod elements;
mod groups;
mod irregular;
mod movers;
mod ordering;
mod plan;
mod prologue;
mod region;
mod slice;

pub(super) use irregular::OPTIONS as IRREGULAR_OPTIONS;
pub(in crate::cpp) use irregular::{CACHE, RULE as IRREGULAR};
pub(in crate::cpp) use movers::{COMBINING, TABLE, WINDOW};
pub(in crate::cpp) use plan::{Buffer, BurstPorts};
pub(super) use plan::{plan, transfers};
pub(super) use region::Top;

use std::collections::BTreeMap;
use std::fmt::Display;

use super::Translation;
use crate::dialect::hls::{Interface, Mode, PortOption, Pragma};
use crate::edit::{Assumption, Code, Declaration, Expr, portable_span, portable_text, unused_name};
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
            let [reading, writing] = if self.is_streamed { [[8, 128], [64, 16]] } else { [[8, 64], [8, 64]] };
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
        let (design, mut processes) = (self.design, Processes::default());
        // Slices copy the user's code. So each is written before its own accesses change, and after those of its sources.
        let mut levels = BTreeMap::<usize, Vec<&Buffer>>::new();
        for buffer in &ports.buffers {
            levels
                .entry(if buffer.is_source() { ports.level(buffer) } else { usize::MAX })
                .or_default()
                .push(buffer);
        }
        for buffers in levels.into_values() {
            let mut places = Vec::new();
            for buffer in buffers {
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
                if parameter.is_empty() {
                    self.remove_parameter(kernel, ports, buffer.var);
                } else {
                    self.editor.replace(design[*declaration].tokens, parameter);
                }
                self.report(&RULE, *name_token, Fidelity::Exact, format!("`{name}` {how}"));
                let (reader, writer) = (buffer.reader, buffer.writer);
                for (rule, function) in
                    [(reader.rule(), reader.function()), (writer.rule(), writer.function())]
                {
                    let Some(rule) = rule else { continue };
                    self.report(
                        rule,
                        *name_token,
                        Fidelity::Exact,
                        format!("`{name}` moves through `{function}`"),
                    );
                }
                self.declare_tokens(buffer);
                let members = buffer.loads.iter().chain(&buffer.stores).flat_map(|it| &it.group.members);
                places.extend(members.map(|member| (member.element.place, buffer)));
            }
            // An index may hold a load, so the inner ones come first.
            places.sort_by_key(|&(place, _)| place);
            places.dedup_by_key(|&mut (place, _)| place);
            places.into_iter().for_each(|(place, buffer)| self.replace_access(place, buffer));
        }
        self.end_stores(kernel, ports);
        let at = design[kernel].name_token;
        self.assume(at, Assumption::Choices(design[kernel].tokens));
        ports.buffers.iter().flat_map(|it| &it.assumptions).for_each(|it| self.assume(at, it.clone()));
        processes
    }

    /// Takes a buffer that only address processes read from the computation's parameters, with one comma.
    fn remove_parameter(&mut self, kernel: FunctionId, ports: &BurstPorts, var: VarId) {
        let (design, tokens) = (self.design, self.design[self.design[var].declaration].tokens);
        let is_removed = |&other: &VarId| {
            ports.streamed().any(|it| it.var == other && it.stores.is_empty() && it.consumed().is_empty())
        };
        let leads = design[kernel].parameters.iter().take_while(|it| is_removed(it)).any(|&it| it == var);
        self.editor.remove(match leads {
            true => Tokens::new(tokens.first, tokens.last.next()),
            false => Tokens::new(tokens.first.previous(), tokens.last),
        });
    }

    /// Tells the writers wherever the computation ends.
    fn end_stores(&mut self, kernel: FunctionId, ports: &BurstPorts) {
        let (design, written) = (
            self.design,
            ports.streamed().flat_map(|it| (0..it.store_count()).map(move |number| (it, number))),
        );
        let ends: Code = written
            .map(|(it, number)| Expr::call(self.ours("end_stores"), [self.store_target(it, number)]))
            .collect();
        let inside = ports.parts.region.iter().flat_map(|&it| design.stmts_in(it));
        for stmt in inside.filter(|&it| matches!(design[it].kind, StmtKind::Return(_)) && !ends.is_empty()) {
            let leaving = ends.clone().then(Code::returns(None)).into_statement().on_one_line();
            self.editor.replace(design[stmt].tokens, leaving);
        }
        let body = design[kernel].body.expect("kernels have bodies");
        let end = self.editor.gap_after(design[body].tokens.last.previous());
        self.editor.lines(end, &self.editor.inner_indentation(design, body), ends);
    }

    /// The port, or else one of `count` streams, which are named after it.
    fn port_or_stream(&self, buffer: &Buffer, port: &str, number: i64, count: i64) -> Expr {
        let is_numbered = buffer.is_streamed && count > 1;
        Expr::name(if is_numbered {
            unused_name(&self.design.unit, &format!("{port}_{number}"))
        } else {
            port.into()
        })
    }

    fn store_target(&self, buffer: &Buffer, number: i64) -> Expr {
        let port = buffer.write_port.as_ref().unwrap_or(&self.design[buffer.var].name);
        self.port_or_stream(buffer, port, number, buffer.store_count())
    }

    fn load_source(&self, buffer: &Buffer, number: i64) -> Expr {
        self.port_or_stream(buffer, &self.design[buffer.var].name, number, buffer.load_count())
    }

    /// The declaration of a group's token, or of one for each of its rows. `kind` is a template of the header.
    fn token(&mut self, buffer: &Buffer, stream: &Stream, qualifier: &str, kind: &str) -> Declaration {
        let ty = format!("{qualifier}{}<{}, {}>", self.ours(kind), self.lane_type(buffer), stream.lanes);
        let token = Declaration::new(ty, &stream.token);
        if stream.has_rows() { token.array(stream.group.rows) } else { token }
    }

    fn streamed_token(&mut self, buffer: &Buffer, load: &Stream) -> Declaration {
        let mut reads =
            Vec::from_iter(load.numbers().map(|number| self.load_source(buffer, number).method("read", [])));
        let token = self.token(buffer, load, "const ", "loaded_lanes");
        token.init(if load.has_rows() { Expr::list(reads) } else { reads.remove(0) })
    }

    /// Reads each token before its statements, or sends it after them.
    fn declare_tokens(&mut self, buffer: &Buffer) {
        let (design, mut slices) = (self.design, buffer.slices.iter());
        let port = || Expr::name(&design[buffer.var].name);
        for load in &buffer.loads {
            let Some([first, _]) = load.group.range.filter(|_| !load.is_only_an_index) else { continue };
            let code = if buffer.is_streamed {
                self.streamed_token(buffer, load).into()
            } else {
                let slice = slices.next().expect("each range has a slice");
                let read = Expr::call(self.ours("read_lanes"), [port(), Expr::name(&load.request)]);
                let read = if load.has_rows() { Expr::list([read]) } else { read };
                let request = self.request_in_place(&load.group.stmts(design), buffer, load, slice);
                request.then(self.token(buffer, load, "const ", "loaded_lanes").init(read))
            };
            self.put_before(first, code);
        }
        for store in &buffer.stores {
            let Some([first, last]) = store.group.range else { continue };
            let declared = self.token(buffer, store, "", "stored_lanes").init(Expr::list([]));
            self.put_before(first, declared.into());
            let write = |number: i64| {
                let token = Expr::name(&store.token);
                let token = if store.has_rows() { token.index(number - store.first) } else { token };
                match buffer.is_streamed {
                    true => self.store_target(buffer, number).method("write", [token]),
                    false => Expr::call(self.ours("write_lanes"), [port(), token]),
                }
            };
            let writes: Code = store.numbers().map(write).collect();
            if design.is_in_block(last) {
                self.editor.insert_after(design, last, writes);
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
        let token =
            |stream: &Stream, member: &Member| member.row.iter().fold(Expr::name(&stream.token), Expr::index);
        let bits_of =
            |member: &Member| Scalar::integer(8 * (buffer.size * member.element.width as u64) as u32, false);
        let mut has_index = store.is_some();
        let loaded = find(&buffer.loads, place).map(|(load, member)| match load.group.range {
            Some(_) if load.group.is_packed => {
                has_index = true;
                Expr::call(
                    self.ours("element_at"),
                    [token(load, member), self.lane_index(place, buffer.size)],
                )
            }
            Some(_) if member.element.width > 1 => {
                let function = format!("{}<{}>", self.ours("joined"), bits_of(member));
                Expr::call(function, [token(load, member), (&member.lane).into()])
            }
            Some(_) => token(load, member).member("lane").index(&member.lane),
            None if buffer.is_streamed => {
                Expr::call(self.ours("next_element"), [self.load_source(buffer, load.first)])
            }
            None => {
                has_index = true;
                let (port, index) = (self.load_source(buffer, 0), self.lane_index(place, buffer.size));
                Expr::call(self.ours("read_element"), [port, index])
            }
        });
        // The field's own type and that of the lanes, where fields of several types move as their bits.
        let bits = design.types.scalar(design[place].ty).zip(buffer.part).filter(|(own, lane)| own != lane);
        let Some((store, member)) = store else {
            let matters = !has_index && !design.facts().effects_of(place).is_pure();
            let index = matters.then(|| self.lane_index(place, buffer.size).cast("void"));
            let value = loaded.expect("it is a load or a store");
            let value =
                bits.iter().fold(value, |value, (own, _)| Expr::call(format_args!("as_{own}"), [value]));
            let value = index.map_or(value.clone(), |it| Expr::sequence([it, value]).parenthesized());
            return self.editor.replace(design[place].tokens, value);
        };
        let (index, assignment) =
            (self.lane_index(place, buffer.size), design.parent_expr(place).expect("it is assigned"));
        let (target, whole) = (design[place].outer_tokens(), design[assignment].tokens);
        let [opening, closing] = bits.map_or_else(Default::default, |(own, _)| {
            [format!(" as_{}({own}(", bits_of(member)), "))".into()]
        });
        let call = match store.group.range {
            None => {
                let function = self.ours(if buffer.is_streamed { "store_element" } else { "write_element" });
                Some(format!("{function}({}", self.store_target(buffer, store.first)))
            }
            Some(_) if member.element.width > 1 => Some(format!(
                "{}({}, {}",
                self.ours("store_split"),
                token(store, member),
                Expr::from(&member.lane)
            )),
            Some(_) => None,
        };
        if let Some(call) = call {
            self.editor
                .replace(Tokens::new(target.first, target.last.next()), format!("{call}, {index},{opening}"));
            return self.editor.wrap(whole, "", closing + ")");
        }
        let lane = (!store.group.is_packed).then(|| Expr::from(&member.lane));
        let function = self.ours(if lane.is_some() { "at" } else { "at_next" });
        let arguments = [token(store, member)].into_iter().chain(lane).chain([index]).chain(loaded);
        self.editor.replace(design[place].tokens, Expr::call(function, arguments));
        if bits.is_some() {
            self.editor.wrap(target.last.next(), "", opening);
            self.editor.wrap(whole, "", closing);
        }
    }
}

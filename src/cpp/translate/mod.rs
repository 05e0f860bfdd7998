//! Plans every change that respells a program of single-work-item kernels as Vitis HLS C++.

mod banks;
mod block_hints;
mod bursts;
mod channel_arrays;
mod channel_calls;
mod declarations;
mod expressions;
mod initializers;
mod kernels;
mod loop_hints;
mod pointers;
mod ports;
mod pragmas;
mod storage_hints;
mod streams;
mod volatile;

pub(super) use bursts::{CACHE, COMBINING, IRREGULAR, TABLE, WINDOW};

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::dialect::Design;
use crate::dialect::graph::ChannelGraph;
use crate::dialect::hls::Pragma;
use crate::dialect::link::Setting;
use crate::edit::{Assumption, Code, Declaration, Editor, Expr};
use crate::finding::Fidelity;
use crate::preprocess::{TokenId, Tokens};
use crate::rules::engine::{Report, Rewriter, Rule};
use crate::rules::hints::{Banks, MemoryPort};
use crate::sema::*;
use crate::source::Span;
use crate::source::text::words;

pub(super) struct Translation<'r, 'a> {
    rw: &'r Rewriter<'a>,
    design: &'a Design,
    pub editor: Editor<'a>,
    pub reports: Vec<(&'static Rule, Report)>,
    pub link: Vec<Setting>,
    /// What the changes at each place rest on.
    pub assumptions: Vec<(Span, Assumption)>,
    /// The names that stand for macros in pragmas, with those macros.
    aliases: BTreeMap<String, String>,
    /// Statements that must become blocks before the changes can be made.
    pub unbraced: BTreeSet<StmtId>,
    pub burst_ports: BTreeMap<FunctionId, Rc<bursts::BurstPorts>>,
    /// The buffers with plain ports that get more outstanding requests.
    pub irregular: BTreeSet<VarId>,
    /// Those that get a cache instead, with its pragma.
    pub caches: BTreeMap<VarId, Pragma>,
    /// The variable that each initialiser is for.
    initialized: FxHashMap<ExprId, VarId>,
    /// What each function needs passed to it beyond its own parameters.
    context: FxHashMap<FunctionId, kernels::Context>,
    graph: std::rc::Rc<ChannelGraph>,
    arrays: channel_arrays::Arrays,
    banks: Banks<'a>,
    memory_ports: Vec<MemoryPort>,
}

impl<'r, 'a> Translation<'r, 'a> {
    pub fn of(rw: &'r Rewriter<'a>) -> Self {
        let (reports, link, assumptions, aliases, unbraced) = Default::default();
        let (design, editor, graph) = (rw.design, rw.editor(), ChannelGraph::of(rw.design));
        let arrays = channel_arrays::Arrays::of(design, &graph);
        let context = kernels::contexts(design, &arrays);
        let initialized = design.vars.iter().filter_map(|(id, var)| Some((var.init?, id))).collect();
        let (burst_ports, notes) = bursts::plan(rw);
        let mut this = Self {
            rw,
            design,
            editor,
            reports,
            link,
            assumptions,
            aliases,
            unbraced,
            burst_ports,
            irregular: BTreeSet::new(),
            caches: BTreeMap::new(),
            initialized,
            context,
            graph: graph.into(),
            arrays,
            banks: Banks::of(design, &rw.options.placement),
            memory_ports: Vec::new(),
        };
        this.reports.extend(notes.into_iter().map(|note| (&crate::rules::memory::RULE, note)));
        this.find_irregular_ports();
        // Later steps copy text with the changes that earlier ones made in it.
        this.pack_tokens();
        this.expressions();
        this.name_anonymous_structs();
        this.pointer_conversions();
        this.volatile_accesses();
        this.channel_calls();
        this.pass_context();
        this.annotations();
        this.initializers();
        this.declarations();
        this.kernels();
        this.connect_banks();
        this
    }

    /// The same, with what only the user needs to know.
    pub fn with_notes(rw: &'r Rewriter<'a>) -> Self {
        let mut this = Self::of(rw);
        this.report_bursts();
        this
    }

    fn report(
        &mut self,
        rule: &'static Rule,
        at: impl Into<Tokens>,
        fidelity: Fidelity,
        message: impl Into<String>,
    ) {
        self.reports.push((rule, Report::new(self.design.unit.locate(at), fidelity, message)));
    }

    /// Reports something that the host program, or whoever builds the port, must act on.
    fn warn(
        &mut self,
        rule: &'static Rule,
        at: impl Into<Tokens>,
        message: impl Into<String>,
        help: impl Into<String>,
    ) {
        let report = Report::new(self.design.unit.locate(at), Fidelity::Approximate, message);
        self.reports.push((rule, report.warning().help(help)));
    }

    fn assume(&mut self, at: impl Into<Tokens>, assumption: Assumption) {
        self.assumptions.push((self.design.unit.locate(at), assumption));
    }

    /// Whether an earlier rule wrote these tokens, and so has reported on them.
    fn is_new(&self, tokens: impl Into<Tokens>) -> bool {
        self.rw.is_generated(self.design.unit.locate(tokens))
    }

    fn open_with_pragmas(&mut self, block: StmtId, pragmas: &[Pragma]) {
        if matches!(self.design[block].kind, StmtKind::Block(_)) {
            let indentation = self.editor.inner_indentation(self.design, block);
            self.pragmas_after(self.design[block].tokens.first, &indentation, pragmas);
        } else if !pragmas.is_empty() {
            self.unbraced.insert(block);
        }
    }

    /// Declares the names that stand for macros in these pragmas.
    fn aliases_in(&self, pragmas: &[Pragma]) -> Code {
        let named: BTreeSet<_> = pragmas
            .iter()
            .flat_map(|it| words(it.to_string().as_bytes()).map(String::from).collect::<Vec<_>>())
            .collect();
        let declare = |alias| {
            Some(Declaration::new("static constexpr int", alias).init(Expr::name(self.aliases.get(alias)?)))
        };
        named.iter().filter_map(declare).collect()
    }

    fn pragmas_after(&mut self, token: TokenId, indentation: &[u8], pragmas: &[Pragma]) {
        let aliases = self.aliases_in(pragmas);
        if self.editor.ends_use(token) {
            let at = self.editor.after(token);
            self.editor.lines(self.editor.past_comment(at), indentation, aliases.then(pragma_lines(pragmas)));
        } else if !pragmas.is_empty() {
            let operators = pragmas.iter().map(|pragma| Code::written(format!("HLS_PRAGMA({pragma})")));
            self.editor.wrap(
                token,
                "",
                format!(" {}", aliases.then(operators.collect::<Code>()).on_one_line()),
            );
        }
    }
}

fn pragma_lines(pragmas: &[Pragma]) -> Code {
    pragmas.iter().map(|pragma| Code::pragma(format_args!("HLS {pragma}"))).collect()
}

/// The bracket that closes the one at `open`. The parser has seen it.
fn closing(design: &Design, open: TokenId) -> TokenId {
    design.unit.closing_bracket(open).unwrap_or(open)
}

/// Whether a type is a struct in C++, as vectors, `half` and exact-width integers are.
fn is_class(types: &Types, ty: TypeId) -> bool {
    matches!(
        types[ty],
        Type::Vector(..) | Type::Record(_) | Type::Scalar(Scalar::Half | Scalar::Exact { .. })
    )
}

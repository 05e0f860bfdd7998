//! The way back from Vitis HLS C and C++ to Intel's OpenCL.
//!
//! The port is one file. It starts from the kernels, and holds a definition of all that they need.
//! Each piece of code is first printed from the typed program, as OpenCL C would spell it. If that gives
//! the tokens that the user wrote, their text is copied, macros and comments included. If not, the
//! printed form takes its place, and its parts get the same treatment.
//!
//! A macro whose expansion does not reach the port under its own name is held to its value by a guard.

mod bits;
mod bursts;
mod calls;
mod copy;
mod declarations;
mod directives;
mod explanations;
mod expressions;
mod fixed;
mod functions;
mod helpers;
mod hints;
mod kernels;
mod layout;
mod memory_calls;
mod names;
mod narrow;
mod numbers;
mod pointers;
mod polling;
mod process_text;
mod processes;
mod records;
mod state;
mod statements;
mod statics;
mod streams;
mod text;
mod types;

use std::cell::OnceCell;
use std::collections::BTreeSet;

pub use explanations::RULES;
use rustc_hash::{FxHashMap, FxHashSet};

use self::copy::{Copier, Replacements};
use self::layout::{Definition, Layout};
use crate::dialect::Design;
use crate::dialect::hls::regions::Regions;
use crate::edit::guard::Guard;
use crate::edit::{Assumption, Text};
use crate::finding::{Fidelity, Finding};
use crate::preprocess::{TokenId, TokenKind, Tokens};
use crate::rules::Options;
use crate::rules::engine::Rule;
use crate::sema::{ExprId, FunctionId, RecordId, Scalar, Space, VarId};
use crate::source::{Diagnostic, Level};

/// A C or C++ program as Intel's OpenCL.
pub struct Translation {
    pub text: Vec<u8>,
    pub findings: Vec<Finding>,
    /// The old and new names of the kernels and stream ports that could not keep theirs.
    pub renamed: Vec<(String, String)>,
}

pub fn translate(design: &Design, options: &Options) -> Result<Translation, Diagnostic> {
    let unit = &design.unit;
    let path = unit.sources[unit.main].path.display();
    if let Some(error) = design.errors.first() {
        return Err(error.clone());
    }
    let tree = design.cpp.tree.as_ref().filter(|_| design.kernels().next().is_some()).ok_or_else(|| {
        Diagnostic::error(format!("`{path}` holds no kernel")).help("name the top function with `--top`")
    })?;
    let written = Text::of(unit);
    let mut directives = directives::Directives::of(design, &written);
    let assumptions = std::mem::take(&mut directives.assumptions);
    let copier = Copier::new(design, directives);
    let ports = streams::Ports::of(design)?;
    let regions = Regions::of(design);
    let module = OnceCell::new();
    let start = |polled| Translator {
        design,
        polled,
        options,
        copier: &copier,
        names: names::Names::new(unit),
        declared: types::Declared::of(design, &copier, tree.root()),
        ports: &ports,
        regions: &regions,
        module: &module,
        declarable: narrow::declarable(design),
        narrow_names: Vec::new(),
        // The first is for the narrow types, which any other may use.
        definitions: vec![Definition::default()],
        known: FxHashMap::default(),
        slices: Vec::new(),
        frame: Frame::default(),
        is_trial: false,
        extensions: BTreeSet::new(),
        assumptions: assumptions.clone(),
        findings: Vec::new(),
        renamed: Vec::new(),
    };
    let mut translator = start(BTreeSet::new());
    translator.kernels();
    // Each read of a stream depends on whether any code asks if it is empty, which only now is known.
    if !translator.polled.is_empty() {
        translator = start(translator.polled);
        translator.kernels();
    }
    translator.report_pragmas();
    translator.definitions[0].text = translator.narrow_typedefs();

    let Translator { definitions, extensions, assumptions, mut findings, renamed, .. } = translator;
    let enable = |name| format!("#pragma OPENCL EXTENSION {name} : enable");
    let prologue = extensions.into_iter().map(enable).collect::<Vec<_>>().join("\n");
    let mut port = Layout::new(unit, &copier, tree.root()).text(&definitions, &prologue);
    port = port.replacen(&format!("{}\n\n", crate::source::own_header::NAMESPACE_COMMENT), "", 1);
    let end = crate::source::Span::new(unit.main, 0, 0);
    if let Some(guard) = Guard::new(design, &written, end, "this port", &assumptions) {
        port += &format!(
            "\n{}\n",
            text::from_bytes(guard.code(unit, false)).replace('\t', text::STEP).trim_ascii_end()
        );
    }
    let mut seen = FxHashSet::default();
    findings.retain(|finding| seen.insert(finding.clone()));
    findings.sort_by(|a, b| (&a.place.path, a.place.line).cmp(&(&b.place.path, b.place.line)));
    Ok(Translation { text: text::to_bytes(&port, unit.sources[unit.main].line_break(0)), findings, renamed })
}

/// What a definition of the port is made from.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Subject {
    Function(functions::Instance),
    Record(RecordId),
    Typedef(String),
    Enumerator(String, i64),
    /// A constant or a channel.
    Variable(VarId),
    State(state::State),
    /// The channel that holds a kernel's state between launches.
    Keeper(FunctionId, state::State),
    /// A function or type that hlsport supplies, by the name that it would like.
    Helper(String),
}

/// What the users of a definition must know about it.
#[derive(Clone, Default)]
struct Defined {
    name: String,
    /// None while it is being written.
    position: Option<usize>,
    uses: Uses,
    /// Where the result of a function points.
    result_space: Space,
}

/// What a function uses, itself or through its calls.
#[derive(Clone, Default)]
struct Uses {
    /// It takes these as further arguments.
    state: BTreeSet<state::State>,
    /// The channels, and whether it reads them.
    ends: BTreeSet<(VarId, bool)>,
}

/// The state of the definition that is being written.
#[derive(Default)]
struct Frame {
    function: Option<FunctionId>,
    is_kernel: bool,
    /// The names of variables, where they are not the user's.
    names: FxHashMap<VarId, String>,
    /// Where each pointer variable points. None while that is being worked out.
    spaces: FxHashMap<VarId, Option<Space>>,
    streams: FxHashMap<VarId, streams::Stream>,
    /// Which statements it keeps, if it runs only some processes of a dataflow region.
    position: Option<processes::Position>,
    /// The label that a kernel's `return` goes to, if there is more to do then.
    exit: Option<String>,
    result_space: Option<Space>,
    uses: Uses,
    needs: Vec<usize>,
    /// The tokens that follow their macros in the port, or that play no part in it.
    kept: FxHashSet<TokenId>,
}

struct Translator<'a> {
    design: &'a Design,
    options: &'a Options,
    copier: &'a Copier<'a>,
    names: names::Names<'a>,
    declared: types::Declared<'a>,
    ports: &'a streams::Ports,
    regions: &'a Regions,
    /// The lowered program, for the values of constants.
    module: &'a OnceCell<Option<crate::ir::Module>>,
    /// The streams that are asked whether they are empty.
    polled: BTreeSet<VarId>,
    /// The numbers that may have Intel's narrow types, and the names of those that are used.
    declarable: FxHashSet<Scalar>,
    narrow_names: Vec<(Scalar, String)>,
    definitions: Vec<Definition>,
    known: FxHashMap<Subject, Defined>,
    slices: Vec<processes::Slice>,
    frame: Frame,
    /// Whether code is printed only to compare it with the user's tokens, and so with its macros expanded.
    is_trial: bool,
    extensions: BTreeSet<&'static str>,
    assumptions: Vec<Assumption>,
    findings: Vec<Finding>,
    renamed: Vec<(String, String)>,
}

impl Translator<'_> {
    /// Makes sure that the port defines `subject` before what is being written. `source` is its original.
    fn define(
        &mut self,
        subject: Subject,
        source: Option<Tokens>,
        name: impl FnOnce(&mut Self) -> String,
        write: impl FnOnce(&mut Self, &str) -> String,
    ) -> Defined {
        if !self.known.contains_key(&subject) {
            let name = name(self);
            self.known.insert(subject.clone(), Defined { name: name.clone(), ..Defined::default() });
            let (position, frame) = self.add_definition(source, |this| write(this, &name));
            let (uses, result_space) = (frame.uses, frame.result_space.unwrap_or_default());
            self.known
                .insert(subject.clone(), Defined { name, position: Some(position), uses, result_space });
        }
        let defined = self.known[&subject].clone();
        match (defined.position, source) {
            (Some(position), _) if !self.frame.needs.contains(&position) => self.frame.needs.push(position),
            (None, Some(tokens)) => self.refuse(tokens.first, "a definition that refers to itself"),
            _ => {}
        }
        defined
    }

    fn add_definition(
        &mut self,
        source: Option<Tokens>,
        write: impl FnOnce(&mut Self) -> String,
    ) -> (usize, Frame) {
        let outer = (std::mem::take(&mut self.frame), std::mem::take(&mut self.is_trial));
        let text = crate::limits::deep(|| write(self));
        let source = source.filter(|tokens| self.copier.is_users(tokens.last));
        source.into_iter().for_each(|tokens| self.hold_lost_macros(tokens));
        let mut frame = std::mem::replace(&mut self.frame, outer.0);
        self.is_trial = outer.1;
        let (origin, needs) = (source.map(|tokens| tokens.last), std::mem::take(&mut frame.needs));
        self.definitions.push(Definition { text, origin, needs });
        (self.definitions.len() - 1, frame)
    }

    /// Guards each macro among `tokens` that the port does not follow.
    fn hold_lost_macros(&mut self, tokens: Tokens) {
        let lost =
            tokens.iter().filter(|it| self.copier.is_from_setting(*it) && !self.frame.kept.contains(it));
        self.assumptions.extend(lost.map(|token| Assumption::Expansion(token.into())));
    }

    /// Guards the macros behind `tokens`, which the port has replaced by their meaning.
    fn hold(&mut self, tokens: Tokens) {
        let (unit, mut pending) = (&self.design.unit, vec![tokens]);
        while let Some(tokens) = pending.pop() {
            if !self.declared.held.insert(tokens) {
                continue;
            }
            for token in tokens.iter() {
                if self.copier.is_from_setting(token) {
                    self.assumptions.push(Assumption::Expansion(token.into()));
                }
                if unit[token].kind == TokenKind::Identifier {
                    pending.extend(self.declared.meanings.remove(unit.text(token)).into_iter().flatten());
                }
            }
        }
    }

    /// Guards the macros that decide the type of `expr`, for which a conversion or an overload was chosen.
    fn hold_type(&mut self, expr: ExprId) {
        let mut tokens = self.design[expr].tokens.iter();
        if !self.is_trial && tokens.any(|token| self.copier.is_from_setting(token)) {
            self.assumptions.push(Assumption::TypeOf(expr));
        }
    }

    /// Notes that the macros among `tokens` have no bearing on what is being written.
    fn excuse(&mut self, tokens: Tokens) {
        let unit = &self.design.unit;
        self.frame.kept.extend(tokens.iter().filter(|&token| unit[token].group.is_some()));
    }

    /// The user's text for `tokens`.
    fn copy(&mut self, tokens: impl Into<Tokens>) -> String {
        self.copy_with(tokens.into(), &Replacements::default())
    }

    fn copy_with(&mut self, tokens: Tokens, replacements: &Replacements) -> String {
        match self.is_trial {
            true => text::from_bytes(self.design.unit.expanded_text(tokens)),
            false => self.copier.copy(tokens, replacements, &mut self.frame.kept),
        }
    }

    /// Whether `print` gives just `tokens`, apart from parentheses that only group.
    fn is_unchanged<T: ToString>(&mut self, tokens: Tokens, print: impl FnOnce(&mut Self) -> T) -> bool {
        let was_trial = std::mem::replace(&mut self.is_trial, true);
        let printed = print(self).to_string();
        self.is_trial = was_trial;
        let written: String = tokens.iter().map(|token| self.design.unit.text(token)).collect();
        text::bare(&printed) == text::bare(&text::from_bytes(written))
    }

    /// Replaces `tokens` by what `print` gives, unless that is the same.
    fn respell<T: ToString>(
        &mut self,
        tokens: Tokens,
        replacements: &mut Replacements,
        print: impl Fn(&mut Self) -> T,
    ) {
        if !self.is_unchanged(tokens, &print) {
            replacements.add(tokens, print(self));
        }
    }

    fn report(
        &mut self,
        rule: &Rule,
        at: impl Into<Tokens>,
        fidelity: Fidelity,
        message: impl Into<String>,
    ) -> &mut Finding {
        let level = if fidelity == Fidelity::Manual { Level::Error } else { Level::Note };
        let mut tokens = at.into();
        // A place in a built-in header tells the user nothing.
        if !self.copier.is_users(tokens.first) {
            tokens = self.design.kernels().next().map_or(tokens, |(_, kernel)| kernel.name_token.into());
        }
        let finding = Finding::new(rule.name, level, self.design.unit.place(tokens), message);
        self.findings.push(Finding { fidelity: Some(fidelity), ..finding });
        self.findings.last_mut().expect("one was just added")
    }

    /// Tells what the host must change.
    fn tell_host(&mut self, rule: &Rule, at: impl Into<Tokens>, message: impl Into<String>) {
        self.report(rule, at, Fidelity::Approximate, message).level = Level::Warning;
    }

    /// Leaves a construct for a person to port.
    fn refuse(&mut self, at: impl Into<Tokens>, construct: &str) {
        let message = format!("{construct} is not ported to OpenCL C");
        self.report(&explanations::LANGUAGE, at, Fidelity::Manual, message);
    }
}

//! What C++ adds to the resolver. It all becomes the program model of OpenCL C.
//!
//! Declarations outside functions are first only entered by name. Each is resolved when something
//! uses it, starting from the kernels, so what no kernel reaches is neither in the program nor refused.

mod aggregate;
mod bit_field;
mod call;
mod class;
mod constexpr;
mod constructor;
mod declare;
mod deduce;
mod enumeration;
mod expression;
mod function;
mod initialize;
mod joined;
mod kernels;
mod lambda;
mod lookup;
mod member;
mod member_streams;
mod operator;
mod outside;
mod overload;
pub(super) mod own_header;
mod reference;
mod spaces;
mod statement;
mod statics;
mod template;
mod twins;
mod unreached;
mod variable;

use std::rc::Rc;
use std::sync::Arc;

use lookup::{NameScope, ScopeId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Resolver;
use super::specifier::Qualified;
use crate::arena::Arena;
use crate::preprocess::{Symbol, TokenId, TokenKind, Tokens};
use crate::sema::*;
use crate::source::Diagnostic;
use crate::syntax::{Kind, Node, NodeId, Tree};

/// Instantiations and declarations that wait for each other.
const DEEPEST_INSTANTIATION: usize = 1024;
const MOST_FUNCTIONS: usize = 100_000;
const GLOBAL: ScopeId = ScopeId(0);

/// A template argument.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Actual {
    Type(Qualified),
    Value(i64),
    Pack(Vec<Actual>),
    /// A class or alias template, by the scope that declares it and its name there.
    Template(ScopeId, Symbol),
}

/// A declaration in a scope, with its template arguments.
type InstanceKey = (NodeId, ScopeId, Vec<Actual>);

/// An argument. A braced list has no type until its parameter is known.
#[derive(Clone, Copy)]
enum Operand {
    Value(ExprId),
    List(NodeId),
}

#[derive(Default)]
pub(super) struct State {
    scopes: Arena<ScopeId, NameScope>,
    scope: ScopeId,
    packs: Vec<Vec<super::Binding>>,
    /// The type that each definition of a class or enum gives in a scope.
    tags: FxHashMap<(NodeId, ScopeId), TypeId>,
    classes: FxHashMap<TypeId, class::Class>,
    enums: FxHashMap<TypeId, enumeration::Enum>,
    /// `signed char`, `long long` and `unsigned long long`.
    twins: Vec<TypeId>,
    /// For each value of a bit-field, the member that holds it.
    bit_field_reads: FxHashMap<ExprId, (ExprId, bit_field::BitField)>,
    /// The stream that stands for a member of a variable, by the member's path.
    member_streams: FxHashMap<(VarId, String), VarId>,
    /// The streams that each lambda captures, with the function that does so.
    captured_streams: FxHashMap<(TypeId, String), (VarId, Option<FunctionId>)>,
    /// The calls that construct an `hls::write_lock` for which a statement writes the block.
    pub(super) released_locks: FxHashSet<ExprId>,
    /// The members that are defined outside their class, by name.
    outside: FxHashMap<Symbol, Vec<declare::Outside>>,
    instances: FxHashMap<InstanceKey, super::Binding>,
    signatures: FxHashMap<InstanceKey, Rc<function::Signature>>,
    functions: FxHashMap<InstanceKey, FunctionId>,
    bodies: FxHashMap<FunctionId, function::Body>,
    default_constructors: FxHashMap<TypeId, Option<FunctionId>>,
    /// The functions of namespaces, among which the kernels are.
    free_functions: Vec<function::Callable>,
    /// The variables outside functions whose first value takes a run to know.
    computed_globals: Vec<(VarId, ExprId)>,
    /// The names that two source files define, each for itself.
    clashes: FxHashSet<(ScopeId, Symbol)>,
    /// The names of nested classes to which a template outside their class adds.
    specialised_outside: FxHashSet<Symbol>,
    assertions: Vec<(NodeId, ScopeId)>,
    pragmas: Vec<NodeId>,
    own_header: own_header::OwnHeader,
    /// The token before which the block around has taken the HLS pragmas.
    pragmas_taken_at: Option<TokenId>,
    depth: usize,
    gave_up: Option<Diagnostic>,
}

impl Resolver {
    pub(super) fn is_cpp(&self) -> bool {
        self.program.is_cpp()
    }

    fn tree(&self) -> Arc<Tree> {
        self.program.cpp.tree.clone().expect("C++ keeps its tree")
    }

    /// `tops` names the kernels, unless it is empty.
    pub(super) fn cpp_unit(&mut self, tops: &[String]) {
        let tree = self.tree();
        self.cpp.scopes.push(NameScope::default());
        self.cpp.own_header =
            own_header::OwnHeader::of(&self.program.unit, &crate::source::own_header::HEADER);
        self.program.cpp.own_header = self.cpp.own_header.body;
        self.make_twins();
        for item in tree.root().children() {
            match item.kind() {
                Kind::Pragma => self.cpp.pragmas.push(item.id()),
                _ => self.declare_item(item, declare::Context::default()),
            }
        }
        let is_joined = !self.program.unit.joined.is_empty();
        if is_joined {
            self.find_clashes();
        }
        for (assertion, scope) in std::mem::take(&mut self.cpp.assertions) {
            // One that cannot be read is about something that no kernel can use.
            let holds =
                self.trial(|this| this.within(scope, |this| this.assertion_holds(tree.node(assertion))));
            if holds == Some(false) {
                self.assertion_failed(tree.node(assertion));
            }
        }
        let kernels = self.choose_kernels(tops);
        self.resolve_reached(kernels);
        self.refuse_unreached_initialisers();
        self.compute_globals();
        self.refuse_unreleased_locks();
        if is_joined {
            self.refuse_shared_statics();
        }
        self.program.errors.extend(self.cpp.gave_up.take());
        let is_invalid = |&expr: &ExprId| matches!(self.program[expr].kind, ExprKind::Invalid(_));
        let unexplained =
            self.program.functions.ids().flat_map(|id| self.program.exprs_of(id)).find(is_invalid);
        if let Some(expr) = unexplained.filter(|_| self.program.errors.is_empty()) {
            self.error(self.program[expr].tokens, "this uses a declaration that hlsport cannot read");
        }
        self.erase_distinct_types();
        spaces::infer(&mut self.program);
        super::library::attach_pragmas(&mut self.program);
    }

    /// Refuses a construct by name.
    pub(super) fn refuse(&mut self, tokens: impl Into<Tokens>, what: &str) -> ExprId {
        let tokens = tokens.into();
        let error = Diagnostic::error(format!("hlsport does not read {what}"));
        self.report(tokens, error.help("docs/hls-cpp.md lists the C++ that it reads"));
        self.failed(tokens)
    }

    /// Stands for an expression whose error has been reported.
    fn failed(&mut self, tokens: Tokens) -> ExprId {
        self.push(ExprKind::Invalid(Vec::new()), Types::UNKNOWN, tokens)
    }

    /// Runs `resolve` and gives the errors that it found, without reporting them.
    fn apart<R>(&mut self, resolve: impl FnOnce(&mut Self) -> R) -> (R, Vec<Diagnostic>) {
        let (errors, undeclared) =
            (std::mem::take(&mut self.program.errors), std::mem::take(&mut self.program.undeclared));
        let (failures, quiet) = (self.failures, std::mem::take(&mut self.quiet));
        let result = resolve(self);
        (self.failures, self.quiet, self.program.undeclared) = (failures, quiet, undeclared);
        (result, std::mem::replace(&mut self.program.errors, errors))
    }

    /// None if `resolve` finds an error, which is not reported: a failed substitution only drops a candidate.
    fn trial<R>(&mut self, resolve: impl FnOnce(&mut Self) -> R) -> Option<R> {
        let (result, errors) = self.apart(resolve);
        errors.is_empty().then_some(result)
    }

    fn report_all(&mut self, errors: Vec<Diagnostic>) {
        self.failures += errors.len();
        if !self.quiet {
            let room = super::MOST_ERRORS.saturating_sub(self.program.errors.len());
            self.program.errors.extend(errors.into_iter().take(room));
        }
    }

    /// Resolves a declaration that something needs, outside any function. None if it has an error.
    /// The caller then keeps nothing of it, so that the next use reports the error too.
    fn on_demand<R>(
        &mut self,
        scope: ScopeId,
        tokens: Tokens,
        resolve: impl FnOnce(&mut Self) -> R,
    ) -> Option<R> {
        if self.cpp.depth > DEEPEST_INSTANTIATION || self.program.functions.len() > MOST_FUNCTIONS {
            let error = Diagnostic::error("this declaration or template needs itself without end");
            self.cpp.gave_up.get_or_insert(error.at(self.program.unit.place(tokens)));
        }
        if let Some(error) = self.cpp.gave_up.clone() {
            self.report_all(vec![error]);
            return None;
        }
        if self.program.errors.len() >= super::MOST_ERRORS {
            self.failures += 1;
            return None;
        }
        let (function, failures) = (self.function.take(), self.failures);
        self.cpp.depth += 1;
        let result = crate::limits::deep(|| self.within(scope, resolve));
        (self.function, self.cpp.depth) = (function, self.cpp.depth - 1);
        (self.failures == failures).then_some(result)
    }

    fn has_keyword(&self, specifiers: Node, keyword: &str) -> bool {
        let is_word = |child: &Node| matches!(child.kind(), Kind::StorageClass | Kind::PrimitiveType);
        specifiers.children().filter(is_word).any(|child| self.text(child.tokens().first) == keyword)
    }

    fn spelled(&self, tokens: Tokens) -> String {
        let is_word = |token| self.program.unit[token].kind != TokenKind::Punctuator;
        let is_apart = |token: TokenId| token != tokens.first && is_word(token) && is_word(token.previous());
        tokens.iter().flat_map(|token| [if is_apart(token) { " " } else { "" }, self.text(token)]).collect()
    }

    /// Enums, `long long`, `signed char` and the numbers of hlsport's header, have types of their own only while overloads are chosen.
    fn erase_distinct_types(&mut self) {
        fn erased(types: &mut Types, own: &FxHashSet<TypeId>, ty: TypeId) -> TypeId {
            let plain = match types[ty] {
                Type::Pointer { to, space, is_const, is_volatile } => {
                    Type::Pointer { to: erased(types, own, to), space, is_const, is_volatile }
                }
                Type::Array { element, length } => {
                    Type::Array { element: erased(types, own, element), length }
                }
                Type::Channel(element) => {
                    // Its handle stays, since that tells its depth.
                    let plain = Type::Channel(erased(types, own, element));
                    return types.redefine(ty, plain);
                }
                other if own.contains(&ty) => other,
                _ => return ty,
            };
            types.intern(plain)
        }
        let twins: FxHashSet<_> = self.cpp.twins.iter().copied().collect();
        let own =
            &self.cpp.enums.keys().chain(self.cpp.own_header.numbers.keys()).chain(&twins).copied().collect();
        let program = &mut self.program;
        for (_, ty, _) in &mut program.cpp.type_names {
            *ty = erased(&mut program.types, &twins, *ty);
        }
        for id in program.exprs.ids() {
            program.exprs[id].ty = erased(&mut program.types, own, program.exprs[id].ty);
        }
        for id in program.vars.ids() {
            program.vars[id].ty = erased(&mut program.types, own, program.vars[id].ty);
        }
        for id in program.functions.ids() {
            program.functions[id].returns = erased(&mut program.types, own, program.functions[id].returns);
        }
        for id in program.types.records.ids() {
            for member in 0..program.types.records[id].members.len() {
                let ty = program.types.records[id].members[member].ty;
                program.types.records[id].members[member].ty = erased(&mut program.types, own, ty);
            }
        }
    }
}

/// The declarators of `outermost`, from the one that applies first to the name.
fn declarators(outermost: Option<Node>) -> impl Iterator<Item = Node> {
    std::iter::successors(outermost, |node| node.field(crate::syntax::Field::Declarator))
}

/// The name that a declarator declares.
fn declared_name(declarator: Option<Node>) -> Option<Node> {
    declarators(declarator).last().filter(|node| is_name(*node))
}

pub(super) fn is_name(node: Node) -> bool {
    use Kind::*;
    matches!(node.kind(), Identifier | QualifiedName | TemplateId | OperatorName | DestructorName)
}

/// The `b<1>` of `a::b<1>`.
fn last_segment(name: Node) -> Node {
    name.children().last().filter(|_| name.kind() == Kind::QualifiedName).unwrap_or(name)
}

/// The `b` of `a::b<1>`.
pub(super) fn bare_name(name: Node) -> Node {
    let last = last_segment(name);
    if last.kind() == Kind::TemplateId { last.child(0) } else { last }
}

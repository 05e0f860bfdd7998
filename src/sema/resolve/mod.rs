//! Builds a [`Program`] from the syntax tree.

mod annotation;
mod call;
mod conversion;
mod cpp;
mod declaration;
mod expression;
mod initializer;
mod library;
mod operator;
mod place;
mod scope;
mod specifier;
mod statement;

pub use library::library_header;
use scope::{Binding, Scopes};

use super::*;
use crate::arena::Arena;
use crate::preprocess::{TokenId, Tokens, Unit};
use crate::source::Diagnostic;
use crate::syntax::{self, Parser, Tree};

/// More errors than this help nobody.
const MOST_ERRORS: usize = 20;

/// Parses and analyses a preprocessed program. Only a syntax error makes it fail.
/// `tops` names the kernels of C and C++.
pub fn analyze(unit: Unit, language: Language, tops: &[String]) -> Result<Program, Diagnostic> {
    let parsed = if language == Language::OpenCl {
        let mut parser = Parser::new(&unit, |name| Type::built_in(name).is_some());
        parser.program().map(|tree| {
            (
                tree,
                unit.pragmas.iter().map(|pragma| annotation::clauses(&unit, pragma, &mut parser)).collect(),
            )
        })
    } else {
        syntax::cpp::parse(&unit, language == Language::C).map(|tree| (tree, Vec::new()))
    };
    let (tree, clauses) = parsed.map_err(|error| match unit.problems.first() {
        // Macros from the missing header may be all that is wrong.
        Some(cause) if !unit.missing_includes.is_empty() => cause.clone(),
        _ => error,
    })?;
    let packing = layout::Packing::of(&unit);
    let program = Program {
        errors: unit.problems.clone(),
        unit,
        language,
        cpp: CppDetails::default(),
        types: Types::new(),
        exprs: Arena::default(),
        stmts: Arena::default(),
        vars: Arena::default(),
        functions: Arena::default(),
        declarations: Arena::default(),
        annotations: Arena::default(),
        undeclared: Vec::new(),
    };
    let mut resolver = Resolver {
        program,
        names: Scopes::default(),
        tags: Scopes::default(),
        clauses,
        packing,
        early_attributes: Default::default(),
        member_positions: Default::default(),
        function: None,
        quiet: false,
        vector_literals: Vec::new(),
        failures: 0,
        cpp: cpp::State::default(),
    };
    if language == Language::OpenCl {
        let helpers = &crate::source::own_header::HELPERS;
        resolver.program.cpp.own_header =
            cpp::own_header::OwnHeader::of(&resolver.program.unit, helpers).body;
        resolver.translation_unit(&tree);
    } else {
        resolver.program.cpp.tree = Some(tree.into());
        resolver.cpp_unit(tops);
        resolver.refuse_changing_selections();
    }
    Ok(resolver.program)
}

struct Resolver {
    program: Program,
    names: Scopes<Binding>,
    tags: Scopes<TypeId>,
    /// The arguments of each pragma, until it has been attached.
    clauses: Vec<Option<Vec<annotation::Clause>>>,
    packing: layout::Packing,
    /// The attributes that a struct or a union was given before its definition.
    early_attributes: rustc_hash::FxHashMap<TypeId, Vec<AnnotationId>>,
    /// For each long struct that has been searched, the positions of its members by their names.
    member_positions: std::cell::RefCell<rustc_hash::FxHashMap<TypeId, rustc_hash::FxHashMap<String, usize>>>,
    function: Option<FunctionId>,
    /// Set inside hints, whose arguments may be bare words.
    quiet: bool,
    /// The casts being read whose parenthesised operand is really a vector literal.
    vector_literals: Vec<(Tokens, TokenId, TypeId)>,
    /// How many errors there were, those that are not reported too.
    failures: usize,
    cpp: cpp::State,
}

impl Resolver {
    fn translation_unit(&mut self, tree: &Tree) {
        for mut item in tree.root().children() {
            let (lead, mut attributes) = (item.tokens().first, Vec::new());
            while item.kind() == syntax::Kind::AttributedItem {
                attributes.extend(self.attributes(item.child(0)));
                let Some(inner) = item.children().nth(1) else { break };
                item = inner;
            }
            match item.kind() {
                syntax::Kind::FunctionDefinition => self.function_definition(item, lead, attributes),
                syntax::Kind::Declaration => _ = self.declaration(item, lead, attributes),
                _ => {}
            }
        }
        for pragma in 0..self.clauses.len() {
            self.pragma(pragma);
        }
    }

    fn text(&self, token: TokenId) -> &str {
        self.program.unit.text(token)
    }

    fn error(&mut self, tokens: impl Into<Tokens>, message: impl Into<String>) {
        self.report(tokens, Diagnostic::error(message));
    }

    fn report(&mut self, tokens: impl Into<Tokens>, error: Diagnostic) {
        self.failures += 1;
        if !self.quiet && self.program.errors.len() < MOST_ERRORS {
            self.program.errors.push(error.at(self.program.unit.place(tokens)));
        }
    }

    /// Reports the first use of a name that nothing declares.
    fn undeclared(&mut self, token: TokenId, what: &str) {
        let name = self.text(token).to_owned();
        self.failures += 1;
        if self.quiet
            || self.program.undeclared.len() >= MOST_ERRORS
            || self.program.undeclared.contains(&name)
        {
            return;
        }
        let is_image =
            !self.is_cpp() && (name == "sampler_t" || name.starts_with("image") || name.contains("_image"));
        let error = if is_image {
            Diagnostic::error(format!("`{name}` is not supported: hlsport has no images, and nor has Vitis"))
        } else {
            not_declared(what, &name)
        };
        self.report(token, error);
        self.program.undeclared.push(name);
    }

    fn scoped<R>(&mut self, body: impl FnOnce(&mut Self) -> R) -> R {
        if self.is_cpp() {
            return self.in_inner_scope(body);
        }
        let (names, tags) = (self.names.open(), self.tags.open());
        let result = body(self);
        self.names.close(names);
        self.tags.close(tags);
        result
    }

    fn push(&mut self, kind: ExprKind, ty: TypeId, tokens: Tokens) -> ExprId {
        let id = ExprId(self.program.exprs.len() as u32);
        for operand in kind.operands() {
            self.program.exprs[operand].parent = Parent::Expr(id);
        }
        self.program.exprs.push(Expr { kind, ty, tokens, parentheses: 0, parent: Parent::None })
    }

    fn ty(&self, expr: ExprId) -> TypeId {
        self.program[expr].ty
    }

    fn type_of(&self, expr: ExprId) -> Type {
        self.program.types[self.ty(expr)]
    }

    /// Reports an error in an expression, unless an earlier one left an operand without a type.
    fn invalid(&mut self, operands: Vec<ExprId>, tokens: Tokens, message: impl Into<String>) -> ExprId {
        if operands.iter().all(|&operand| self.ty(operand) != Types::UNKNOWN) {
            self.error(tokens, message);
        }
        self.push(ExprKind::Invalid(operands), Types::UNKNOWN, tokens)
    }

    fn type_name(&self, expr: ExprId) -> String {
        self.program.types.name(self.ty(expr))
    }
}

/// The error for a name that nothing declares. `what` is its kind, as in `the name`.
pub fn not_declared(what: &str, name: &str) -> Diagnostic {
    Diagnostic::error(format!("{what} `{name}` is not declared"))
        .help(format!("if the build defines it, pass `-D {name}=VALUE`; if a header does, pass `-I DIR`"))
}

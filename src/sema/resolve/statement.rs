//! Statements, with their labels and hints.

use super::Resolver;
use crate::limits::deep;
use crate::preprocess::Tokens;
use crate::sema::*;
use crate::syntax::{Field, Kind, Node};

impl Resolver {
    pub(super) fn statement(&mut self, mut node: Node) -> StmtId {
        let lead = node.tokens().first;
        let (mut labels, mut annotations) = (Vec::new(), Vec::new());
        loop {
            if self.is_cpp() {
                annotations.extend(self.cpp_pragmas(node.tokens().first));
            } else {
                let pragmas = self.program.unit.pragmas_before(node.tokens().first);
                annotations.extend(pragmas.filter_map(|pragma| self.pragma(pragma)));
            }
            let label = match node.kind() {
                Kind::AttributedStatement => {
                    annotations.extend(self.attributes(node.child(0)));
                    None
                }
                Kind::LabeledStatement => Some(LabelKind::Named(self.text(node.tokens().first).into())),
                Kind::CaseStatement => Some(match node.field(Field::Value) {
                    Some(value) => LabelKind::Case(self.required_integer(value, "a case").1.unwrap_or(0)),
                    None => LabelKind::Default,
                }),
                _ => break,
            };
            let body = node.field(Field::Body).expect("a prefix has a statement after it");
            let tokens = Tokens::new(node.tokens().first, body.tokens().first.previous());
            labels.extend(label.map(|kind| Label { kind, tokens }));
            node = body;
        }
        let kind = if node.kind() == Kind::Declaration {
            let is_attribute =
                |id: &mut AnnotationId| matches!(self.program[*id].syntax, Syntax::Attribute { .. });
            let attributes = annotations.extract_if(.., is_attribute).collect();
            let first = labels.last().map_or(lead, |label: &Label| label.tokens.last.next());
            match self.is_cpp() {
                true => self.cpp_declaration(node, first, attributes),
                false => StmtKind::Declaration(self.declaration(node, first, attributes)),
            }
        } else {
            deep(|| {
                let own = self.is_cpp().then(|| self.cpp_statement(node, &mut annotations)).flatten();
                own.unwrap_or_else(|| self.bare_statement(node))
            })
        };
        self.push_statement(kind, node.tokens(), |stmt| Stmt { lead, labels, annotations, ..stmt })
    }

    pub(super) fn push_statement(
        &mut self,
        kind: StmtKind,
        tokens: Tokens,
        finish: impl FnOnce(Stmt) -> Stmt,
    ) -> StmtId {
        let function = self.function.expect("statements stand in functions");
        let stmt = Stmt {
            kind,
            tokens,
            lead: tokens.first,
            labels: vec![],
            annotations: vec![],
            parent: None,
            function,
        };
        let id = self.program.stmts.push(finish(stmt));
        for child in self.program[id].kind.children().collect::<Vec<_>>() {
            self.program.stmts[child].parent = Some(id);
        }
        for expr in self.program.own_exprs(id).collect::<Vec<_>>() {
            self.program.exprs[expr].parent = Parent::Stmt(id);
        }
        id
    }

    fn bare_statement(&mut self, node: Node) -> StmtKind {
        let first = node.children().next();
        match node.kind() {
            Kind::Block => self
                .scoped(|this| StmtKind::Block(node.children().map(|child| this.statement(child)).collect())),
            Kind::If => StmtKind::If {
                condition: self.condition(node.child(0).child(0)),
                then: self.statement(node.child(1)),
                otherwise: node.field(Field::Alternative).map(|otherwise| self.statement(otherwise.child(0))),
            },
            Kind::Switch => {
                let value = self.value(node.child(0).child(0));
                let value = self.as_built_in(value);
                let value =
                    match self.program.types.scalar(self.ty(value)).filter(|scalar| !scalar.is_float()) {
                        // An `ap_int` converts to a built-in integer, so no label is cut to its width.
                        Some(Scalar::Exact { bits, signed }) if self.is_cpp() => {
                            let built_in =
                                Scalar::integer(if bits > 32 { 64 } else { 32 }, signed || bits < 32);
                            self.convert_to_numeric(value, built_in, 1)
                        }
                        Some(scalar) => self.convert_to_numeric(value, scalar.promoted(), 1),
                        None => {
                            self.invalid(vec![value], node.child(0).tokens(), "a switch needs an integer")
                        }
                    };
                StmtKind::Switch { value, body: self.statement(node.child(1)) }
            }
            Kind::While | Kind::Do => StmtKind::Loop(Loop {
                form: if node.kind() == Kind::Do { LoopForm::Do } else { LoopForm::While },
                init: None,
                condition: node.field(Field::Condition).map(|condition| self.condition(condition.child(0))),
                step: None,
                body: self.loop_body(node),
            }),
            Kind::For => self.scoped(|this| {
                StmtKind::Loop(Loop {
                    form: LoopForm::For,
                    init: node.field(Field::Initializer).map(|init| this.loop_initializer(init)),
                    condition: node.field(Field::Condition).map(|condition| this.condition(condition)),
                    step: node.field(Field::Update).map(|step| this.value(step)),
                    body: this.loop_body(node),
                })
            }),
            Kind::Break => StmtKind::Break,
            Kind::Continue => StmtKind::Continue,
            Kind::Goto => StmtKind::Goto(self.text(node.child(0).tokens().first).into()),
            Kind::Return => {
                let returns = self.program[self.function.expect("statements stand in functions")].returns;
                StmtKind::Return(first.map(|value| self.converted(value, returns)))
            }
            _ => first.map_or(StmtKind::Empty, |value| StmtKind::Expr(self.value(value))),
        }
    }

    fn loop_body(&mut self, node: Node) -> StmtId {
        self.statement(node.field(Field::Body).expect("a loop has a body"))
    }

    /// Its tokens end with the `;`, whether it is a declaration or an expression.
    fn loop_initializer(&mut self, node: Node) -> StmtId {
        if node.kind() == Kind::Declaration {
            return self.statement(node);
        }
        let kind = StmtKind::Expr(self.value(node));
        self.push_statement(kind, Tokens::new(node.tokens().first, node.tokens().last.next()), |stmt| stmt)
    }

    fn condition(&mut self, node: Node) -> ExprId {
        let value = self.value(node);
        let value = self.as_truth(value);
        if self.is_testable(value) {
            return value;
        }
        self.invalid(
            vec![value],
            node.tokens(),
            format!("a `{}` cannot be a condition", self.type_name(value)),
        )
    }
}

//! Finds the globals that no kernel names, and whose initialisers may still change what a kernel sees.

use rustc_hash::{FxHashMap, FxHashSet};

use super::lookup::Entity;
use super::{bare_name, declared_name};
use crate::preprocess::{Symbol, TokenId, Tokens};
use crate::sema::resolve::Resolver;
use crate::sema::{Scope, Space};
use crate::syntax::{Field, Kind, Node};

impl Resolver {
    /// They are never resolved, so this goes by names alone.
    pub(super) fn refuse_unreached_initialisers(&mut self) {
        let (tree, unit) = (self.tree(), &self.program.unit);
        let variables = self.program.vars.values().filter(|var| {
            var.scope == Scope::Program
                && !var.is_const
                && var.space != Space::Constant
                && unit.is_users(unit[var.name_token].span)
        });
        let changeable = FxHashSet::from_iter(variables.map(|var| unit[var.name_token].symbol));
        if changeable.is_empty() {
            return;
        }
        let namespaces = self.cpp.scopes.ids().filter(|&it| self.is_namespace(it));
        let all = namespaces.flat_map(|scope| self.cpp.scopes[scope].entries.values());
        let unresolved = all.filter(|entries| !entries.iter().any(|it| matches!(it.1, Entity::Bound(_))));
        let mut globals = Vec::from_iter(unresolved.flatten().filter_map(|&(name, entity)| {
            let Entity::Pending { declaration, item } = entity else { return None };
            let (declaration, item) = (tree.node(declaration), tree.node(item));
            let is_defined = item.kind() != Kind::Alias
                && !self.has_keyword(declaration.child(0), "typedef")
                && !self.is_only_declared(declaration, item);
            is_defined.then(|| (name, declaration.child(0).tokens(), item.tokens()))
        }));
        globals.sort_by_key(|it| it.0);
        let (code, mut seen) = (self.code_by_name(tree.root()), FxHashSet::default());
        let found = globals.into_iter().find_map(|(global, specifiers, item)| {
            let mut pending = vec![(specifiers, false), (item, false)];
            while let Some((tokens, is_run)) = pending.pop() {
                for token in tokens.iter() {
                    let name = unit[token].symbol;
                    if is_run && changeable.contains(&name) {
                        return Some([global, token]);
                    }
                    let run = code.get(&name).filter(|_| seen.insert(name));
                    pending.extend(run.into_iter().flatten().copied());
                }
            }
            None::<[TokenId; 2]>
        });
        if let Some([global, changed]) = found {
            let what = format!(
                "the initialiser of `{}`, which no kernel names, and which may change `{}`",
                self.text(global),
                self.text(changed)
            );
            self.refuse(global, &what);
        }
    }

    /// What naming a function or a class may run, and whether that is a function's code or only leads to more names.
    /// A constructor has its class's name.
    fn code_by_name(&self, root: Node) -> FxHashMap<Symbol, Vec<(Tokens, bool)>> {
        let (unit, mut code) = (&self.program.unit, FxHashMap::<_, Vec<_>>::default());
        let symbol = |name: Node| unit[bare_name(name).tokens().first].symbol;
        for node in root.descendants().filter(|it| unit.is_users(unit[it.tokens().first].span)) {
            match node.kind() {
                Kind::FunctionDefinition => {
                    let Some(name) = declared_name(node.field(Field::Declarator)) else { continue };
                    let parts = node.children_of_kind(Kind::MemberInitializer).chain(node.field(Field::Body));
                    code.entry(symbol(name)).or_default().extend(parts.map(|it| (it.tokens(), true)));
                }
                Kind::StructSpecifier => {
                    let (Some(name), Some(body)) =
                        (node.field(Field::Name), node.child_of_kind(Kind::FieldList))
                    else {
                        continue;
                    };
                    let head = Tokens::new(node.tokens().first, body.tokens().first);
                    let members = body.children_of_kind(Kind::Declaration).filter(|member| {
                        super::declare::items(*member)
                            .all(|it| super::declare::function_declarator(it).is_none())
                    });
                    let parts = members.map(Node::tokens).chain([head]);
                    code.entry(symbol(name)).or_default().extend(parts.map(|it| (it, false)));
                }
                _ => {}
            }
        }
        code
    }
}

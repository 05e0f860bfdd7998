//! Finds the definitions of members that stand outside their class.

use super::declare::Outside;
use super::lookup::CONSTRUCTOR;
use super::{bare_name, declared_name};
use crate::preprocess::Symbol;
use crate::sema::resolve::Resolver;
use crate::sema::*;
use crate::syntax::{Field, Kind, Node};

impl Resolver {
    /// The definitions of a member outside its class. Each one's scope is now inside the class, and
    /// its `template` is the list of the member's own template parameters.
    pub(super) fn outside_definitions(&mut self, class: TypeId, key: Symbol) -> Vec<Outside> {
        let (tree, mut found) = (self.tree(), Vec::new());
        if let Some(known) =
            self.cpp.classes.get(&class).map_or(Some(&found), |class| class.outside.get(&key))
        {
            return known.clone();
        }
        for outside in self.cpp.outside.get(&key).cloned().unwrap_or_default() {
            let Some(name) = declared_name(tree.node(outside.item).field(Field::Declarator)) else {
                continue;
            };
            let templates = std::iter::successors(outside.template.map(|id| tree.node(id)), |outer| {
                outer.child_of_kind(Kind::Template)
            });
            let mut heads = templates.map(|template| template.child(0));
            let owner = name.children().nth(name.children().count().saturating_sub(2)).unwrap_or(name);
            let own_scope = self.cpp.classes[&class].scope;
            let mut is_specialisation = false;
            let scope = self.trial(|this| {
                let (mut outer, mut inner) = (outside.scope, own_scope);
                if owner.kind() == Kind::TemplateId {
                    let head = heads.next()?;
                    is_specialisation = head.children().next().is_none();
                    let values = this.within(outer, |this| this.deduce_instance(head, owner, class))?;
                    outer = this.bind_parameters(head, outer, values.clone())?.0;
                    inner = this.bind_parameters(head, inner, values)?.0;
                }
                let is_constructor = this.program.unit.symbols.find(CONSTRUCTOR) == Some(key);
                let is_near = !is_constructor
                    || this
                        .entries(own_scope, this.program.unit[bare_name(name).tokens().first].symbol)
                        .next()
                        .is_some();
                (is_near && this.within(outer, |this| this.qualifier(name))? == Some(own_scope))
                    .then_some(inner)
            });
            if let Some(scope) = scope.flatten() {
                let at = if is_specialisation { 0 } else { found.len() };
                found.insert(at, Outside { scope, template: heads.next().map(Node::id), ..outside });
            }
        }
        self.class_mut(class).outside.insert(key, found.clone());
        found
    }
}

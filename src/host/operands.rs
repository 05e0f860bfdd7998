//! What a piece of host code names, assigns or defines.

use super::file::{Call, HostFile, ancestors, is_name, parts};
use tree_sitter::Node;

/// What an expression or declarator names: `kernels[0]` for `ocl.kernels[0]`, and `d_in` for `(void *)&d_in`.
pub(super) fn last_name(file: &HostFile, node: Node) -> Option<String> {
    let (mut node, mut subscripts) = (node, String::new());
    while !is_name(node) {
        let field = |name| node.child_by_field_name(name);
        subscripts
            .insert_str(0, &field("indices").map_or("", |it| file.text(it)).replace(char::is_whitespace, ""));
        node = match file.call(node) {
            // The bindings give their handle by `buffer()` or `buffer.get()`.
            Some(call) if call.arguments.is_empty() => call.object.or(field("function"))?,
            Some(call) if call.name.ends_with("_cast") => call.arguments[0],
            Some(_) => return None,
            None if node.kind() == "parenthesized_expression" || node.kind() == "reference_declarator" => {
                *parts(node).last()?
            }
            None => ["field", "argument", "declarator", "value", "name"]
                .into_iter()
                .find_map(field)
                .or_else(|| (node.kind() == "parameter_declaration").then(|| field("type")).flatten())?,
        };
    }
    Some(format!("{}{subscripts}", file.text(node)))
}

/// The name of what a call's result is stored in.
pub(super) fn receiver(file: &HostFile, call: &Call) -> Option<String> {
    let is_wrapper =
        |node: &Node| ["cast_expression", "parenthesized_expression", "argument_list"].contains(&node.kind());
    let stored_in = || {
        let user = ancestors(call.node).find(|node| !is_wrapper(node))?;
        user.child_by_field_name("left")
            .or(user.child_by_field_name("declarator"))
            .or_else(|| file.call(user)?.object)
    };
    last_name(file, call.object.or_else(stored_in)?)
}

/// The two sides of an assignment or an initialisation.
pub(super) fn assignment(node: Node) -> Option<(Node, Node)> {
    let sides = match node.kind() {
        "assignment_expression" if node.child_by_field_name("operator")?.kind() == "=" => ["left", "right"],
        "init_declarator" => ["declarator", "value"],
        _ => return None,
    };
    node.child_by_field_name(sides[0]).zip(node.child_by_field_name(sides[1]))
}

/// The name and the body of a macro without parameters.
pub(super) fn definition(node: Node) -> Option<(Node, Node)> {
    (node.kind() == "preproc_def")
        .then(|| node.child_by_field_name("name").zip(node.child_by_field_name("value")))?
}

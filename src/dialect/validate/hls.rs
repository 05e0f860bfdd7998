//! What Vitis HLS refuses in C++, or builds into other hardware than the text suggests.

use std::collections::BTreeSet;

use super::shapes::{
    cast_between_classes, holds_pointer, holds_union, needs_plain_word, unfit_for_memory_port,
};
use super::{Validator, Violation};
use crate::dialect::graph::{ChannelGraph, Instance};
use crate::dialect::hls::{Interface, Mode, Pragma, is_pragma_keyword};
use crate::dialect::{Design, Target};
use crate::sema::{Builtin, ExprKind, FunctionId, Intrinsic, Scope, Type, TypeId, VarId};
use crate::source::Level;
use crate::source::text::words;
use crate::syntax::{Field, Kind};

pub(super) fn validate(validator: &mut Validator) {
    let design = validator.design;
    unexpanded_macros(validator);
    stored_streams(validator);
    casts(validator);
    design.vars.ids().for_each(|var| stream(validator, var));
    for (kernel, _) in design.kernels() {
        arguments(validator, kernel);
        aliases(validator, kernel);
        assumed_sizes(validator, kernel);
        super::xilinx::kernel_name(validator, kernel);
    }
    stream_directions(validator);
    namesakes(validator);
}

/// The bundle of each `m_axi` port of a kernel.
pub(super) fn bundles(design: &Design, kernel: FunctionId) -> Vec<(VarId, String)> {
    let parameters = &design[kernel].parameters;
    let annotations =
        parameters.iter().map(|&var| &design[var].annotations).chain([&design[kernel].annotations]);
    let bundle = |pragma| {
        let Pragma::Interface(Interface { mode: Mode::MAxi, port: Some(port), bundle, .. }) = pragma else {
            return None;
        };
        Some((*parameters.iter().find(|&&var| design[var].name == port)?, bundle.unwrap_or("gmem".into())))
    };
    annotations.flat_map(|it| design.hls_pragmas(it)).filter_map(bundle).collect()
}

fn unexpanded_macros(validator: &mut Validator) {
    let unit = &validator.design.unit;
    for pragma in unit.pragmas.iter().filter(|it| it.string.is_none()) {
        let text = unit.sources.text(pragma.span);
        let values = text
            .split(|&byte| byte == b'=')
            .skip(1)
            .filter_map(|rest| rest.split(u8::is_ascii_whitespace).next());
        let mut lost =
            values.flat_map(words).filter(|&it| is_pragma_keyword(it) && unit.macro_named(it).is_some());
        if let Some(name) = lost.next().filter(|_| words(text).nth(1) == Some("HLS")) {
            let message =
                format!("Vitis does not expand `{name}` in this pragma, which has a keyword of that name");
            validator.found.push(Violation { at: pragma.span, level: Level::Error, message });
        }
    }
}

fn stored_streams(validator: &mut Validator) {
    let (design, types) = (validator.design, &validator.design.types);
    let refers_to_stream =
        |ty| types.pointee(types.dimensions(ty).0).is_some_and(|it| types.channel_element(it).is_some());
    let classes = design.cpp.classes.iter().filter(|(record, _)| {
        types.records[**record].members.iter().any(|member| refers_to_stream(member.ty))
    });
    let arrays = design
        .vars
        .values()
        .filter(|var| matches!(types[var.ty], Type::Array { .. }) && refers_to_stream(var.ty));
    for token in
        BTreeSet::from_iter(classes.map(|(_, tokens)| tokens.first).chain(arrays.map(|var| var.name_token)))
    {
        validator.error(token, "this stores a reference to a stream, which Vitis cannot follow");
    }
}

fn casts(validator: &mut Validator) {
    let (design, types) = (validator.design, &validator.design.types);
    for (id, expr) in design.exprs.iter() {
        let ExprKind::Convert { operand, is_cast: true } = expr.kind else { continue };
        let Some([from, to]) = cast_between_classes(design, id) else { continue };
        // The compiler takes this one for the address of a first member or lane.
        let first = |&ty: &TypeId| match types[ty] {
            Type::Record(record) => Some(types.dimensions(types.records[record].members.first()?.ty).0),
            _ => None,
        };
        let leading = std::iter::successors(Some(from), first).last().and_then(|it| types.lanes(it));
        let is_lone = |objects: Vec<VarId>| objects.iter().all(|&var| design[var].ty == from);
        let is_own_start = leading.is_some_and(|(lane, _)| types.scalar(to) == Some(lane))
            && design.facts().objects_behind(operand).is_some_and(is_lone);
        let message = format!(
            "this casts a pointer to `{}` to one to `{}`, and Vitis casts pointers only between number types",
            types.name(from),
            types.name(to)
        );
        validator.add(if is_own_start { Level::Warning } else { Level::Error }, expr.tokens, message);
    }
}

fn stream(validator: &mut Validator, id: VarId) {
    let (design, types, var) = (validator.design, &validator.design.types, &validator.design[id]);
    let Some(element) = types.channel_element(types.pointee(var.ty).unwrap_or(var.ty)) else { return };
    let is_port = matches!(var.scope, Scope::Parameter(it) if design[it].is_kernel);
    let (name, bits) = (&var.name, types.size(element).saturating_mul(8));
    // The header's word is read as the type that it holds.
    let is_word = design[var.declaration].tokens.iter().any(|it| design.unit.text(it) == "stream_word");
    let has_methods =
        || design.cpp.functions.values().any(|it| it.class == Some(element) && !it.is_constructor);
    match () {
        _ if !is_port && (types.pointee(var.ty).is_some() || design.cpp.hidden_vars.contains(&id)) => {}
        _ if bits > Target::WIDEST_STREAM => {
            let message =
                format!("`{name}` carries {bits} bits, and a stream at most {}", Target::WIDEST_STREAM);
            validator.error(var.name_token, message)
        }
        _ if holds_pointer(types, element) => {
            validator.error(var.name_token, format!("`{name}` carries a pointer"))
        }
        _ if !is_port || is_word => {}
        _ if holds_union(types, element) => {
            validator.error(var.name_token, format!("`{name}` carries a union, which no port may"))
        }
        _ if has_methods() || needs_plain_word(types, element) && design.cpp.own_header.is_some() => {
            validator.warning(
                var.name_token,
                format!("`{name}` carries a class with member functions, which Vitis may refuse"),
            )
        }
        _ => {}
    }
}

fn arguments(validator: &mut Validator, kernel: FunctionId) {
    let (design, types, function) = (validator.design, &validator.design.types, &validator.design[kernel]);
    for var in function.parameters.iter().map(|&var| &design[var]) {
        let problem = match types.pointee(var.ty) {
            _ if var.name == function.name => Some("has the name of its kernel".into()),
            Some(element) if types.channel_element(element).is_some() => None,
            Some(element) if holds_pointer(types, element) => Some("points to a pointer".into()),
            Some(element) => unfit_for_memory_port(types, element).map(|it| format!("points to {it}")),
            None if holds_union(types, var.ty) => Some("holds a union".into()),
            None => holds_pointer(types, var.ty).then(|| "holds a pointer".into()),
        };
        if let Some(problem) = problem {
            validator
                .error(var.name_token, format!("Vitis can make no port of `{}`, which {problem}", var.name));
        }
    }
}

fn aliases(validator: &mut Validator, kernel: FunctionId) {
    let (design, bundles) = (validator.design, bundles(validator.design, kernel));
    for &id in &design[kernel].annotations {
        let Some(Pragma::Alias { ports, .. }) = design.hls_pragma(id) else { continue };
        let own = Vec::from_iter(
            bundles.iter().filter(|(var, _)| ports.contains(&design[*var].name)).map(|it| &it.1),
        );
        if BTreeSet::from_iter(&own).len() < own.len() {
            validator.error(design[id].tokens, "the ports of an `alias` pragma need a bundle each");
        }
    }
}

/// Finds the assertions that bound an argument. Those of the header have a test in hardware beside them.
fn assumed_sizes(validator: &mut Validator, kernel: FunctionId) {
    let design = validator.design;
    for call in design.exprs_of(kernel) {
        let Some((Builtin::Intrinsic(Intrinsic::Assert), &[condition])) = design.as_builtin(call) else {
            continue;
        };
        let is_argument =
            |it| design.as_var(it).is_some_and(|var| design[var].scope == Scope::Parameter(kernel));
        let written = design.unit.sources.text(design.unit.use_site(design[call].tokens.first));
        if written.starts_with(b"assert") && design.subexprs(condition).any(is_argument) {
            let message =
                "Vitis takes this assertion as a promise, so nothing tests the argument in hardware";
            validator.warning(design[call].tokens, message);
        }
    }
}

fn stream_directions(validator: &mut Validator) {
    let (design, graph) = (validator.design, ChannelGraph::of(validator.design));
    for element in graph.elements().filter(|it| matches!(design[it.channel].scope, Scope::Parameter(_))) {
        let readers: BTreeSet<Instance> = graph.reads(element).map(|it| it.instance).collect();
        if let Some(write) = graph.writes(element).find(|it| readers.contains(&it.instance) && it.is_exact) {
            let (kernel, port) = (&design[write.instance.kernel].name, element.name(design));
            validator.error(
                design[write.call].tokens,
                format!("`{kernel}` both reads and writes its stream port `{port}`"),
            );
        }
    }
}

/// Vitis finds the top function by its bare name, among all functions that are no members.
fn namesakes(validator: &mut Validator) {
    let (design, unit) = (validator.design, &validator.design.unit);
    let kernels = std::collections::BTreeMap::from_iter(design.kernels().map(|(_, it)| (&it.name[..], it)));
    let mut pending = Vec::from_iter(design.cpp.tree.as_ref().map(|tree| tree.root()));
    while let Some(node) = pending.pop() {
        match node.kind() {
            Kind::StructSpecifier => {}
            Kind::FunctionDefinition => {
                let mut head = node.field(Field::Declarator).into_iter().flat_map(|it| it.tokens().iter());
                let name = head.find(|&it| unit.text(it.next()) == "(");
                let is_free = |&it: &_| unit.text(crate::preprocess::TokenId::previous(it)) != "::";
                if let Some(name) =
                    name.filter(is_free).filter(|&it| !unit.sources[unit.use_site(it).file].built_in)
                    && let Some(kernel) = kernels.get(unit.text(name)).filter(|it| it.name_token != name)
                {
                    let message = format!(
                        "another function is called `{}`, and Vitis may take it for the kernel",
                        kernel.name
                    );
                    validator.error(kernel.name_token, message);
                }
            }
            _ => pending.extend(node.children()),
        }
    }
}

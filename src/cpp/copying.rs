//! What the functions that copy a struct member by member have in common.

use crate::dialect::Design;
use crate::edit::{Code, Editor, layout};
use crate::sema::{FunctionId, Member, RecordId, Type, TypeId, Types};
use crate::source::{Edit, Span};

/// Whether new code can name this number, vector or struct.
pub(super) fn has_name(types: &Types, ty: TypeId) -> bool {
    matches!(types[ty], Type::Record(it) if types.records[it].name.is_some()) || types.lanes(ty).is_some()
}

/// The padding of one member of a union may be part of another, so all are copied unless one has none.
pub(super) fn copied_members(types: &Types, record: RecordId) -> &[Member] {
    let record = &types.records[record];
    let fills = |member: &&Member| {
        record.is_union
            && types.size(member.ty) == record.size
            && types.scalar(types.dimensions(member.ty).0).is_some()
    };
    record.members.iter().find(fills).map_or(&record.members[..], std::slice::from_ref)
}

/// Puts definitions before a function and the comment on it.
pub(super) fn above_function(editor: &mut Editor, design: &Design, function: FunctionId, code: Code) {
    let (unit, first) = (&design.unit, design[function].tokens.first);
    if first.0 > 0 && !unit.sources[unit.use_site(first.previous()).file].built_in {
        let gap = editor.gap_after(first.previous());
        return editor.lines(gap, b"", code);
    }
    let top = unit.sources[unit.main].text_start();
    let top = Span::new(unit.main, top, top);
    editor.add(Edit::replace(top, layout::fitted(unit, top, code.then(Code::blank()).then(Code::blank()))));
}

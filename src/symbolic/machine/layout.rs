//! The scalars that make up a type.

use crate::sema::{Scalar, Type, TypeId, Types};

/// A scalar, a pointer, or bytes between them.
#[derive(Clone, Copy)]
pub struct Leaf {
    pub offset: u64,
    pub size: u8,
    pub scalar: Option<Scalar>,
    pub is_padding: bool,
}

/// The size of the smallest scalar in a type.
pub fn grain(types: &Types, ty: TypeId) -> u8 {
    let element = types.dimensions(ty).0;
    match types[element] {
        Type::Record(record) => {
            types.records[record].members.iter().map(|member| grain(types, member.ty)).min().unwrap_or(1)
        }
        Type::Pointer { .. } => 8,
        _ => types.words(element).map_or(1, |(scalar, _)| scalar.size() as u8),
    }
}

/// Leaves that cover each byte of the type once, in order. None if there are more than `most`.
pub fn leaves(types: &Types, ty: TypeId, most: usize) -> Option<Vec<Leaf>> {
    let mut all = Vec::new();
    (types.size(ty) <= most as u64 * 8).then(|| add_leaves(types, ty, 0, &mut all))?;
    (all.len() <= most).then_some(all)
}

fn add_leaves(types: &Types, ty: TypeId, start: u64, all: &mut Vec<Leaf>) {
    let end = start + types.size(ty);
    match (types[ty], types.words(ty)) {
        (_, Some((scalar, lanes))) => {
            let leaf =
                |offset| Leaf { offset, size: scalar.size() as u8, scalar: Some(scalar), is_padding: false };
            all.extend((start..end).step_by(scalar.size() as usize).take(lanes.into()).map(leaf));
        }
        (Type::Array { element, .. }, _) => (start..end)
            .step_by(types.size(element).max(1) as usize)
            .for_each(|offset| add_leaves(types, element, offset, all)),
        (Type::Record(record), _) if !types.records[record].is_union => {
            for member in &types.records[record].members {
                fill(start + member.offset, 8, true, all);
                add_leaves(types, member.ty, start + member.offset, all);
            }
        }
        _ => fill(end, grain(types, ty), false, all),
    }
    fill(end, 8, true, all);
}

/// Covers what is left up to `end` with aligned pieces of at most `grain` bytes.
fn fill(end: u64, grain: u8, is_padding: bool, all: &mut Vec<Leaf>) {
    let mut offset = all.last().map_or(0, |last| last.offset + u64::from(last.size));
    while offset < end {
        let size = 1 << (offset | u64::from(grain)).trailing_zeros().min((end - offset).ilog2());
        all.push(Leaf { offset, size, scalar: None, is_padding });
        offset += u64::from(size);
    }
}

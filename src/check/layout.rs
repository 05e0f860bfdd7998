//! The scalars that make up an element of a buffer, a channel or an argument.

use crate::sema::{Scalar, Type, TypeId, Types};

/// A larger element is taken as plain bytes.
const LARGEST: u64 = 1 << 20;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    pub size: usize,
    /// Each scalar with its offset, in order. What lies between them is padding.
    pub scalars: Vec<(usize, Scalar)>,
}

impl Layout {
    pub fn of_scalar(scalar: Scalar) -> Self {
        Self { size: scalar.size() as usize, scalars: vec![(0, scalar)] }
    }

    pub fn of(types: &Types, ty: TypeId) -> Self {
        let size = types.size(ty);
        if !(1..=LARGEST).contains(&size) {
            return Self::of_scalar(Scalar::UChar);
        }
        let (mut scalars, mut pending) = (Vec::new(), vec![(0, ty)]);
        while let Some((start, ty)) = pending.pop() {
            let size = types.size(ty) as usize;
            match types[ty] {
                Type::Scalar(_) | Type::Vector(..) => {
                    let (scalar, lanes) = types.words(ty).expect("it is a number");
                    let offsets = (start..).step_by(scalar.size() as usize);
                    scalars.extend(offsets.take(lanes.into()).map(|offset| (offset, scalar)));
                }
                Type::Array { element, .. } => {
                    let offsets = (start..start + size).step_by(types.size(element).max(1) as usize);
                    pending.extend(offsets.map(|offset| (offset, element)));
                }
                Type::Record(record) if !types.records[record].is_union => {
                    let members = &types.records[record].members;
                    pending.extend(members.iter().map(|member| (start + member.offset as usize, member.ty)));
                }
                // A union goes by its first member that fills it.
                Type::Record(record) => {
                    let mut members = types.records[record].members.iter();
                    match members.find(|member| types.size(member.ty) as usize == size) {
                        Some(member) => pending.push((start, member.ty)),
                        None => scalars.extend((start..start + size).map(|offset| (offset, Scalar::UChar))),
                    }
                }
                _ => scalars.extend((start..start + size).map(|offset| (offset, Scalar::UChar))),
            }
        }
        scalars.sort_by_key(|&(offset, _)| offset);
        Self { size: size as usize, scalars }
    }

    /// The scalar that holds this byte of an array of elements, and where it starts. None for padding.
    pub fn scalar_at(&self, byte: usize) -> Option<(usize, Scalar)> {
        let within = byte % self.size;
        let position = self.scalars.partition_point(|&(offset, _)| offset <= within).checked_sub(1)?;
        let (offset, scalar) = self.scalars[position];
        (within < offset + scalar.size() as usize).then_some((byte - within + offset, scalar))
    }

    /// The type under which a launch file holds such elements.
    pub fn element(&self) -> Scalar {
        match self.scalars.first() {
            Some(&(_, first)) if self.scalars.iter().all(|&(_, scalar)| scalar == first) => match first {
                Scalar::Bool => Scalar::UChar,
                Scalar::Exact { signed, .. } => Scalar::integer(first.size() * 8, signed),
                _ => first,
            },
            _ => Scalar::UChar,
        }
    }
}

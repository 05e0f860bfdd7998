//! Types and their layout, as on a 64-bit little-endian device.

use rustc_hash::FxHashMap;

use super::FixedPoint;
use crate::arena::{Arena, handle};

handle! {
    /// An interned type: equal handles of one program are equal types.
    TypeId
}
handle! {
    /// A struct or union.
    RecordId
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Scalar {
    Bool,
    Char,
    UChar,
    Short,
    UShort,
    Int,
    UInt,
    Long,
    ULong,
    Half,
    Float,
    Double,
    /// Intel's `__ap_int` or AMD's `ap_int`. Arithmetic does not promote it to `int`.
    Exact {
        bits: u16,
        signed: bool,
    },
    Fixed(FixedPoint),
}

impl Scalar {
    /// The widest that a program may declare. The result of an operator may be wider.
    pub const MOST_BITS: u32 = 4096;

    const NAMED: [(Scalar, &str); 12] = [
        (Scalar::Bool, "bool"),
        (Scalar::Char, "char"),
        (Scalar::UChar, "uchar"),
        (Scalar::Short, "short"),
        (Scalar::UShort, "ushort"),
        (Scalar::Int, "int"),
        (Scalar::UInt, "uint"),
        (Scalar::Long, "long"),
        (Scalar::ULong, "ulong"),
        (Scalar::Half, "half"),
        (Scalar::Float, "float"),
        (Scalar::Double, "double"),
    ];

    pub fn named(name: &str) -> Option<Scalar> {
        Self::NAMED.iter().find(|&&(_, known)| known == name).map(|&(scalar, _)| scalar)
    }

    /// The standard integer type of 8, 16, 32 or 64 bits.
    pub fn integer(bits: u32, signed: bool) -> Scalar {
        let [unsigned_type, signed_type] = match bits {
            ..=8 => [Scalar::UChar, Scalar::Char],
            9..=16 => [Scalar::UShort, Scalar::Short],
            17..=32 => [Scalar::UInt, Scalar::Int],
            _ => [Scalar::ULong, Scalar::Long],
        };
        if signed { signed_type } else { unsigned_type }
    }

    pub const fn bits(self) -> u32 {
        match self {
            Scalar::Bool => 1,
            Scalar::Char | Scalar::UChar => 8,
            Scalar::Short | Scalar::UShort | Scalar::Half => 16,
            Scalar::Int | Scalar::UInt | Scalar::Float => 32,
            Scalar::Long | Scalar::ULong | Scalar::Double => 64,
            Scalar::Exact { bits, .. } | Scalar::Fixed(FixedPoint { bits, .. }) => bits as u32,
        }
    }

    /// In bytes.
    pub fn size(self) -> u32 {
        self.bits().div_ceil(8).next_power_of_two()
    }

    pub const fn is_float(self) -> bool {
        matches!(self, Scalar::Half | Scalar::Float | Scalar::Double)
    }

    pub fn is_fixed(self) -> bool {
        matches!(self, Scalar::Fixed(_))
    }

    pub fn is_wide(self) -> bool {
        self.bits() > 64
    }

    /// Whether it is neither wide nor fixed-point, so that a [`Constant`](super::Constant) can hold its values.
    pub fn is_plain(self) -> bool {
        !self.is_wide() && !self.is_fixed()
    }

    /// Whether it is an `ap_int` or an `ap_fixed`.
    pub fn is_arbitrary(self) -> bool {
        matches!(self, Scalar::Exact { .. } | Scalar::Fixed(_))
    }

    /// The plain type and the count of the words that hold its bits, lowest first.
    pub fn words(self) -> (Scalar, u8) {
        match self {
            _ if self.is_wide() => (Scalar::ULong, self.bits().div_ceil(64) as u8),
            Scalar::Fixed(FixedPoint { bits, signed, .. }) => (Scalar::Exact { bits, signed }, 1),
            _ => (self, 1),
        }
    }

    /// Whether it is a signed integer or fixed-point number.
    pub const fn is_signed(self) -> bool {
        matches!(
            self,
            Scalar::Char
                | Scalar::Short
                | Scalar::Int
                | Scalar::Long
                | Scalar::Exact { signed: true, .. }
                | Scalar::Fixed(FixedPoint { signed: true, .. })
        )
    }

    /// The value that an integer of this type holds after `value` is converted to it.
    /// A `ulong` or a wide integer keeps its low bits, and so may look negative.
    pub fn wrap(self, value: i64) -> i64 {
        let unused = 64u32.saturating_sub(self.bits());
        match self {
            Scalar::Bool => (value != 0).into(),
            _ if self.is_signed() => value << unused >> unused,
            _ => ((value as u64) << unused >> unused) as i64,
        }
    }

    pub fn promoted(self) -> Scalar {
        let is_narrow =
            matches!(self, Scalar::Bool | Scalar::Char | Scalar::UChar | Scalar::Short | Scalar::UShort);
        if is_narrow { Scalar::Int } else { self }
    }

    /// The result of C's usual arithmetic conversions.
    pub fn common(self, other: Scalar) -> Scalar {
        let rank = |scalar: &Scalar| (scalar.is_float(), scalar.bits(), !scalar.is_signed());
        std::cmp::max_by_key(self.promoted(), other.promoted(), rank)
    }
}

impl std::fmt::Display for Scalar {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        if let Scalar::Fixed(format) = self {
            return format.fmt(out);
        }
        match Self::NAMED.iter().find(|(scalar, _)| scalar == self) {
            Some((_, name)) => out.write_str(name),
            None => write!(out, "{}int{}_t", if self.is_signed() { "" } else { "u" }, self.bits()),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Space {
    #[default]
    Private,
    Global,
    Local,
    Constant,
}

impl Space {
    pub fn keyword(self) -> &'static str {
        match self {
            Space::Private => "private",
            Space::Global => "global",
            Space::Local => "local",
            Space::Constant => "constant",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    /// Comes from an error, such as a missing header.
    Unknown,
    Void,
    Scalar(Scalar),
    Vector(Scalar, u8),
    /// The space and the qualifiers are those of what it points to.
    Pointer {
        to: TypeId,
        space: Space,
        is_const: bool,
        is_volatile: bool,
    },
    Array {
        element: TypeId,
        length: Option<u64>,
    },
    Record(RecordId),
    /// An Intel channel or a pipe, with the type of its elements.
    Channel(TypeId),
    Event,
}

impl Type {
    /// The type that OpenCL C predefines under `name`, other than with a keyword.
    pub fn built_in(name: &str) -> Option<Type> {
        let element = name.trim_end_matches(|digit: char| digit.is_ascii_digit());
        let scalar = match element.strip_prefix("atomic_").unwrap_or(element) {
            "size_t" | "uintptr_t" => Scalar::ULong,
            "ptrdiff_t" | "intptr_t" => Scalar::Long,
            "_Bool" => Scalar::Bool,
            "cl_mem_fence_flags" | "memory_order" | "memory_scope" => Scalar::UInt,
            "flag" if name == "atomic_flag" => Scalar::Int,
            "event_t" => return (name == element).then_some(Type::Event),
            other => Scalar::named(other)?,
        };
        match &name[element.len()..] {
            "" => Some(Type::Scalar(scalar)),
            lanes @ ("2" | "3" | "4" | "8" | "16")
                if Scalar::named(element).is_some_and(|s| s != Scalar::Bool) =>
            {
                Some(Type::Vector(scalar, lanes.parse().ok()?))
            }
            _ => None,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Member {
    /// Empty for an anonymous struct or union.
    pub name: String,
    pub ty: TypeId,
    pub offset: u64,
    pub is_volatile: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Record {
    /// How source text can name it: a typedef name, or else `struct TAG`.
    pub name: Option<String>,
    pub is_union: bool,
    pub is_complete: bool,
    /// Its own, or that of a struct inside it.
    pub has_volatile_member: bool,
    pub members: Vec<Member>,
    pub size: u64,
    pub alignment: u64,
}

#[derive(Debug)]
pub struct Types {
    types: Arena<TypeId, Type>,
    ids: FxHashMap<Type, TypeId>,
    pub records: Arena<RecordId, Record>,
    /// The depth of each `hls::stream` type that names one.
    pub stream_depths: FxHashMap<TypeId, u64>,
}

impl Types {
    pub const UNKNOWN: TypeId = TypeId(0);
    pub const VOID: TypeId = TypeId(1);
    pub const BOOL: TypeId = TypeId(2);
    pub const INT: TypeId = TypeId(3);
    pub const UINT: TypeId = TypeId(4);
    pub const LONG: TypeId = TypeId(5);
    pub const ULONG: TypeId = TypeId(6);

    pub(super) fn new() -> Self {
        let mut types = Self {
            types: Arena::default(),
            ids: FxHashMap::default(),
            records: Arena::default(),
            stream_depths: FxHashMap::default(),
        };
        let scalars =
            [Scalar::Bool, Scalar::Int, Scalar::UInt, Scalar::Long, Scalar::ULong].map(Type::Scalar);
        for ty in [Type::Unknown, Type::Void].into_iter().chain(scalars) {
            types.intern(ty);
        }
        types
    }

    pub(super) fn intern(&mut self, ty: Type) -> TypeId {
        *self.ids.entry(ty).or_insert_with(|| self.types.push(ty))
    }

    /// A new handle for `ty`, which equals no other.
    pub(super) fn distinct(&mut self, ty: Type) -> TypeId {
        self.types.push(ty)
    }

    /// Makes the handle `id` stand for `ty`.
    pub(super) fn redefine(&mut self, id: TypeId, ty: Type) -> TypeId {
        self.types[id] = ty;
        id
    }

    /// A scalar for one lane, else a vector.
    pub(super) fn numeric(&mut self, scalar: Scalar, lanes: u8) -> TypeId {
        self.intern(if lanes == 1 { Type::Scalar(scalar) } else { Type::Vector(scalar, lanes) })
    }

    /// The element type and lane count of a scalar or vector.
    pub fn lanes(&self, ty: TypeId) -> Option<(Scalar, u8)> {
        match self[ty] {
            Type::Scalar(scalar) => Some((scalar, 1)),
            Type::Vector(scalar, lanes) => Some((scalar, lanes)),
            _ => None,
        }
    }

    /// The same as a register or a buffer holds it: in lanes of a plain type.
    pub fn words(&self, ty: TypeId) -> Option<(Scalar, u8)> {
        self.lanes(ty).map(|(scalar, lanes)| if lanes == 1 { scalar.words() } else { (scalar, lanes) })
    }

    pub fn scalar(&self, ty: TypeId) -> Option<Scalar> {
        self.lanes(ty).filter(|&(_, lanes)| lanes == 1).map(|(scalar, _)| scalar)
    }

    pub fn is_integer(&self, ty: TypeId) -> bool {
        self.scalar(ty).is_some_and(|scalar| !scalar.is_float() && !scalar.is_fixed())
    }

    pub fn pointee(&self, ty: TypeId) -> Option<TypeId> {
        if let Type::Pointer { to, .. } = self[ty] { Some(to) } else { None }
    }

    /// Whether it points into memory on the card.
    pub fn is_buffer(&self, ty: TypeId) -> bool {
        matches!(self[ty], Type::Pointer { space: Space::Global | Space::Constant, .. })
    }

    /// The innermost element type and the extents of an array, outermost first. An unknown extent is 0.
    /// Any other type is its own element, with no extents.
    pub fn dimensions(&self, mut ty: TypeId) -> (TypeId, Vec<u64>) {
        let mut extents = Vec::new();
        while let Type::Array { element, length } = self[ty] {
            extents.push(length.unwrap_or(0));
            ty = element;
        }
        (ty, extents)
    }

    /// The element type of a channel or of an array of channels.
    pub fn channel_element(&self, ty: TypeId) -> Option<TypeId> {
        if let Type::Channel(element) = self[self.dimensions(ty).0] { Some(element) } else { None }
    }

    pub fn is_array(&self, ty: TypeId) -> bool {
        matches!(self[ty], Type::Array { .. })
    }

    /// Whether `ty` is a channel, an array of them, or a pointer to either.
    pub fn is_stream(&self, ty: TypeId) -> bool {
        self.channel_element(self.pointee(ty).unwrap_or(ty)).is_some()
    }

    /// In bytes. A vector of three takes the room of four.
    pub fn size(&self, mut ty: TypeId) -> u64 {
        let mut count = 1u64;
        while let Type::Array { element, length } = self[ty] {
            (ty, count) = (element, count.saturating_mul(length.unwrap_or(0)));
        }
        count.saturating_mul(match self[ty] {
            Type::Scalar(scalar) => scalar.size().into(),
            Type::Vector(scalar, lanes) => u64::from(scalar.size()) * u64::from(lanes.next_power_of_two()),
            Type::Record(record) => self.records[record].size,
            Type::Pointer { .. } | Type::Channel(_) | Type::Event => 8,
            Type::Unknown | Type::Void | Type::Array { .. } => 1,
        })
    }

    pub fn alignment(&self, ty: TypeId) -> u64 {
        let (element, _) = self.dimensions(ty);
        match self[element] {
            Type::Record(record) => self.records[record].alignment.max(1),
            _ => self.size(element),
        }
    }

    /// The type as OpenCL C names it.
    pub fn name(&self, ty: TypeId) -> String {
        let (element, extents) = self.dimensions(ty);
        let name = match self[element] {
            Type::Unknown | Type::Array { .. } => "<unknown>".into(),
            Type::Void => "void".into(),
            Type::Scalar(scalar) => scalar.to_string(),
            Type::Vector(scalar, lanes) => format!("{scalar}{lanes}"),
            Type::Pointer { to, space, .. } => {
                format!("{} {} *", space.keyword(), crate::limits::deep(|| self.name(to)))
            }
            Type::Record(record) => {
                self.records[record].name.clone().unwrap_or_else(|| "<unnamed struct>".into())
            }
            Type::Channel(element) => format!("channel {}", self.name(element)),
            Type::Event => "event_t".into(),
        };
        extents.iter().fold(name, |name, extent| format!("{name}[{extent}]"))
    }
}

impl std::ops::Index<TypeId> for Types {
    type Output = Type;
    fn index(&self, ty: TypeId) -> &Type {
        &self.types[ty]
    }
}

//! The keywords of OpenCL C, by the part that they play in a declaration.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keyword {
    Typedef,
    /// Storage classes, address spaces and other qualifiers.
    Qualifier,
    PrimitiveType,
    /// `struct`, `union` and `enum`.
    Tag,
    Attribute,
    Other,
}

impl Keyword {
    pub fn of(spelling: &str) -> Option<Keyword> {
        Some(match spelling {
            "typedef" => Keyword::Typedef,
            "extern" | "static" | "auto" | "register" | "__inline__" | "__restrict__" | "__volatile__" => {
                Keyword::Qualifier
            }
            "void" | "char" | "short" | "int" | "long" | "float" | "double" | "signed" | "unsigned" => {
                Keyword::PrimitiveType
            }
            "struct" | "union" | "enum" => Keyword::Tag,
            "__attribute__" | "__attribute" => Keyword::Attribute,
            "if" | "else" | "for" | "while" | "do" | "switch" | "case" | "default" | "break" | "continue"
            | "return" | "goto" | "sizeof" | "vec_step" | "_Alignof" | "__alignof" | "__alignof__" => {
                Keyword::Other
            }
            _ => match spelling.strip_prefix("__").unwrap_or(spelling) {
                "inline" | "kernel" | "const" | "volatile" | "restrict" | "global" | "local" | "constant"
                | "private" | "read_only" | "write_only" | "read_write" => Keyword::Qualifier,
                _ => return None,
            },
        })
    }
}

//! Names in the port, which has one scope for all namespaces and classes, and keywords of its own.

use std::cell::RefCell;

use rustc_hash::FxHashSet;

use crate::dialect::Dialect;
use crate::edit::Numbering;
use crate::preprocess::Unit;
use crate::sema::{Builtin, Type};
use crate::sema::{ExprKind, Program};
use crate::source::text::words;
use crate::syntax::Keyword;

/// What OpenCL C reserves besides its keywords and the types that hlsport knows.
const RESERVED: &str = "channel pipe generic uniform complex imaginary quad image1d_t image2d_t image3d_t sampler_t \
    queue_t ndrange_t clk_event_t reserve_id_t main";

/// Whether no variable, member or label can have this name.
pub(super) fn is_reserved(name: &str) -> bool {
    Keyword::of(name).is_some()
        || Type::built_in(name).is_some()
        || RESERVED.split(' ').any(|it| it == name)
        || Dialect::Intel.predefinition(name).is_some()
}

/// The user's macros that would change what the port itself writes. They are written out, and not defined.
pub(super) fn capturing_macros(program: &Program) -> FxHashSet<&str> {
    const FOR_NUMBERS: [&str; 5] = ["abs", "clamp", "clz", "ldexp", "popcount"];
    let (unit, mut written) = (&program.unit, FxHashSet::default());
    for expr in program.exprs.values() {
        match (&expr.kind, program.types.scalar(expr.ty)) {
            (ExprKind::Builtin { builtin: Builtin::Math(math), .. }, _) => _ = written.insert(math.name()),
            (_, Some(scalar)) if scalar.is_arbitrary() => written.extend(FOR_NUMBERS),
            _ => {}
        }
    }
    let own =
        unit.macros.ids().filter(|&id| !unit.is_predefined(id)).map(|id| &unit.symbols[unit.macros[id].name]);
    own.filter(|name| is_reserved(name) || written.contains(name)).collect()
}

/// A name for what C++ calls `written`, such as `operator+=` or `hls::vector<float, 4>`.
pub(super) fn identifier(written: &str) -> String {
    const OPERATORS: [(&str, &str); 22] = [
        ("[]", "at"),
        ("()", "call"),
        ("<<", "left"),
        (">>", "right"),
        ("++", "increment"),
        ("--", "decrement"),
        ("==", "equal"),
        ("!=", "differ"),
        ("<=", "at_most"),
        (">=", "at_least"),
        ("->", "arrow"),
        ("+", "add"),
        ("-", "subtract"),
        ("*", "multiply"),
        ("/", "divide"),
        ("%", "remainder"),
        ("&", "and"),
        ("|", "or"),
        ("^", "xor"),
        ("<", "less"),
        (">", "greater"),
        ("=", "assign"),
    ];
    let spelled =
        match written.strip_prefix("operator").filter(|rest| words(rest.as_bytes()).next().is_none()) {
            Some(sign) => {
                let named = OPERATORS
                    .iter()
                    .fold(sign.into(), |it: String, (sign, word)| it.replace(sign, &format!(" {word} ")));
                format!("operator {named}")
            }
            None => written.into(),
        };
    let parts = words(spelled.as_bytes()).filter(|word| !matches!(*word, "struct" | "union" | "class"));
    Some(parts.collect::<Vec<_>>().join("_")).filter(|name| !name.is_empty()).unwrap_or("unnamed".into())
}

pub(super) struct Names<'a> {
    unit: &'a Unit,
    given: FxHashSet<String>,
    /// The new names of local variables, which would hide whatever got one of them later.
    pub locals: FxHashSet<String>,
    numbering: RefCell<Numbering>,
}

impl<'a> Names<'a> {
    pub fn new(unit: &'a Unit) -> Self {
        Self {
            unit,
            given: FxHashSet::default(),
            locals: FxHashSet::default(),
            numbering: RefCell::default(),
        }
    }

    /// A name outside functions for what the user called `own`: the same, if it is free there.
    pub fn keep(&mut self, own: &str) -> String {
        let is_taken = is_reserved(own) || Builtin::named(own).is_some() || self.is_users_macro(own);
        if !is_taken && self.given.insert(own.into()) { own.into() } else { self.invent(own) }
    }

    pub fn is_given(&self, name: &str) -> bool {
        self.given.contains(name)
    }

    fn is_users_macro(&self, name: &str) -> bool {
        self.unit.macro_named(name).is_some_and(|id| !self.unit.is_predefined(id))
    }

    /// A name that nothing in the original or outside the port's functions has.
    pub fn invent(&mut self, wanted: &str) -> String {
        loop {
            let name = self.unused(wanted);
            self.given.insert(name.clone());
            if !self.locals.contains(&name) {
                return name;
            }
        }
    }

    /// The same for use inside one function, so that others may have it too.
    pub fn unused(&self, wanted: &str) -> String {
        self.numbering.borrow_mut().next_free(wanted, |name| {
            let is_given = self.given.contains(name) || self.unit.symbols.find(name).is_some();
            is_given || is_reserved(name) || Builtin::named(name).is_some()
        })
    }

    /// The name of a member or a label, which hides nothing.
    pub fn inner(&self, own: &str) -> String {
        if is_reserved(own) { crate::edit::unused_name(self.unit, own) } else { own.into() }
    }
}

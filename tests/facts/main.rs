//! What `facts` says of small programs.

mod counters;
mod effects;
mod flow;
mod traces;

use hlsport::facts::Trace;
use hlsport::sema::{FunctionId, VarId};
use hlsport::{Design, Dialect, Flags, Input};

fn read(text: &str) -> Design {
    let design = Input::from_text("k.cl", text, Flags::default()).read(Dialect::Intel).unwrap();
    assert!(design.errors.is_empty(), "{text}: {:?}", design.errors);
    design
}

fn kernel(design: &Design) -> FunctionId {
    design.kernels().next().unwrap().0
}

fn trace(design: &Design) -> &Trace {
    design.facts().trace(kernel(design))
}

fn var(design: &Design, name: &str) -> VarId {
    design.vars.iter().find(|(_, var)| var.name == name).unwrap().0
}

//! Ports of the corpus, as they are made and then broken, with no launch file.

use std::path::Path;

use hlsport::dialect::{Dialect, Target};
use hlsport::port;

use super::*;

/// The original and its port.
pub fn ported(name: &str) -> (String, String) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("corpus/rodinia").join(name).with_extension("cl");
    let options = port::Options { check: None, ..port::Options::new(Target::Vitis) };
    let port = port::port(&Input::open(&path, Flags::default()).unwrap(), &options).unwrap();
    (std::fs::read_to_string(path).unwrap(), String::from_utf8(port.files[0].text.clone()).unwrap())
}

/// The port with the last index of its last kernel one too high, and the same for the bound nearest to its last store.
pub fn broken(port: &str) -> [String; 2] {
    use hlsport::sema::{BinaryOp, ExprKind, Space};
    let design = Input::from_text("port.cl", port, Flags::default()).read(Dialect::Xilinx).unwrap();
    let add_one = |expr| {
        let expr: &hlsport::sema::Expr = &design.exprs[expr];
        let range = design.unit.written(expr.outer_tokens())?.range();
        Some(format!("{}({}) + 1{}", &port[..range.start], &port[range.clone()], &port[range.end..]))
    };
    let mut stores = design.exprs.values().filter_map(|expr| expr.kind.target());
    let store = stores.rfind(|&target| design.space_of(target) == Some(Space::Global)).unwrap();
    let stmt = design.stmt_of(store).unwrap();
    let tap = design.exprs_of(design[stmt].function).filter_map(|expr| match design[expr].kind {
        ExprKind::Index { index, .. } if expr != store => add_one(index),
        _ => None,
    });
    let bound = design
        .ancestors(stmt)
        .chain([stmt])
        .flat_map(|outer| design.own_exprs(outer))
        .flat_map(|root| design.subexprs(root));
    let mut bound =
        bound.chain(design.exprs_of(design[stmt].function)).filter_map(|expr| match design[expr].kind {
            ExprKind::Binary(BinaryOp::Less | BinaryOp::GreaterEqual, _, right) => add_one(right),
            _ => None,
        });
    [tap.last().unwrap(), bound.next().unwrap()]
}

#[test]
fn a_wrong_tap_or_bound_is_different_and_replays() {
    for name in ["pathfinder", "hotspot", "srad", "cfd"]
        .into_iter()
        .flat_map(|name| [name.into(), format!("{name}_baseline")])
    {
        let (original, port) = ported(&name);
        for wrong in broken(&port) {
            command::assert_replays(&name, &original, &wrong);
        }
    }
}

#[test]
fn pathfinder_is_proved_and_executed() {
    let (original, port) = ported("pathfinder");
    let verdict = check(&original, &port);
    assert!(verdict.outcome == Outcome::Proved && verdict.executed && verdict.coverage >= 0.9, "{verdict}");
}

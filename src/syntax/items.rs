//! Remembers the trees of declarations and functions at file scope.
//!
//! A port reads its program again after each round of edits, and once for each inactive branch, and most items are
//! then as they were. The parser's text has no names or numbers in it, so its tree depends on nothing else.

use std::sync::{Arc, LazyLock, Mutex};

use rustc_hash::FxHashMap;

use super::Tree;
use crate::threads::lock;

/// The bytes of text beyond which all is forgotten. Their trees take about six times as much.
const MOST_BYTES: usize = 2 << 20;

#[derive(Default)]
struct Known {
    trees: FxHashMap<Box<str>, Arc<Tree>>,
    bytes: usize,
}

/// The tree of `text`, in which the first token is number 0.
pub(super) fn tree_of(text: &str, parse: impl FnOnce() -> Option<Tree>) -> Option<Arc<Tree>> {
    static KNOWN: LazyLock<Mutex<Known>> = LazyLock::new(Mutex::default);
    if let Some(tree) = lock(&KNOWN).trees.get(text) {
        return Some(tree.clone());
    }
    let (tree, mut known) = (Arc::new(parse()?), lock(&KNOWN));
    if known.bytes + text.len() > MOST_BYTES {
        *known = Known::default();
    }
    known.bytes += text.len();
    known.trees.insert(text.into(), tree.clone());
    Some(tree)
}

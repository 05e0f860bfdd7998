//! Paths that can be compared, whichever way they were spelled.

use std::path::{Component, Path, PathBuf};

/// The one absolute path of a file, which need not exist yet.
pub fn absolute(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| {
        let mut parts = path.components();
        match (parts.next_back(), parts.as_path()) {
            (None, _) => Path::new(".").canonicalize().unwrap_or_default(),
            (Some(Component::Normal(name)), folder) => absolute(folder).join(name),
            (Some(Component::ParentDir), folder) => absolute(folder).parent().unwrap_or(path).to_owned(),
            _ => path.to_owned(),
        }
    })
}

/// The way from the absolute folder `base` to `path`.
pub fn relative(path: &Path, base: &Path) -> PathBuf {
    let path = absolute(path);
    let shared = path.iter().zip(base).take_while(|(ours, theirs)| ours == theirs).count();
    base.iter()
        .skip(shared)
        .map(|_| Component::ParentDir.as_os_str())
        .chain(path.iter().skip(shared))
        .collect()
}

/// The deepest folder that holds all of these absolute folders.
pub fn common_folder(folders: impl IntoIterator<Item = PathBuf>) -> PathBuf {
    let shared = |all: PathBuf, next: PathBuf| {
        all.iter().zip(&next).take_while(|(ours, theirs)| ours == theirs).map(|(part, _)| part).collect()
    };
    folders.into_iter().reduce(shared).unwrap_or_default()
}

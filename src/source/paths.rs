//! Paths that can be compared, whichever way they were spelled.

use std::path::{Component, Path, PathBuf};

/// The one absolute path of a file, which need not exist yet. Links are followed.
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

/// The path without `.`, and with each `..` undoing the name before it.
pub fn tidy(path: &Path) -> PathBuf {
    let mut parts = Vec::new();
    for part in path.components().filter(|part| *part != Component::CurDir) {
        if parts.pop_if(|last| part == Component::ParentDir && matches!(last, Component::Normal(_))).is_none()
        {
            parts.push(part);
        }
    }
    parts.iter().collect()
}

/// The absolute path as it is spelled: links are not followed, and `..` undoes the name before it.
pub fn spelled(path: &Path) -> PathBuf {
    tidy(&std::env::current_dir().unwrap_or_default().join(path))
}

/// `path` itself if it is a folder, and else the one that holds it, as [`spelled`] gives it.
pub fn folder_at(path: &Path) -> PathBuf {
    let mut folder = spelled(path);
    if !path.is_dir() {
        folder.pop();
    }
    folder
}

/// The way from the absolute folder `base` to the absolute `path`.
pub fn relative(path: &Path, base: &Path) -> PathBuf {
    let shared = path.iter().zip(base).take_while(|(ours, theirs)| ours == theirs).count();
    base.iter()
        .skip(shared)
        .map(|_| Component::ParentDir.as_os_str())
        .chain(path.iter().skip(shared))
        .collect()
}

/// An absolute path as a person would type it: from the working folder, if that is near.
pub fn typed(path: &Path) -> PathBuf {
    let near = relative(path, &spelled(Path::new("")));
    match near.components().filter(|part| *part == Component::ParentDir).count() {
        _ if near.as_os_str().is_empty() => ".".into(),
        0..=2 if near.iter().count() <= path.iter().count() => near,
        _ => path.to_owned(),
    }
}

/// In any letter case.
pub fn has_extension(path: &Path, wanted: &[&str]) -> bool {
    path.extension().is_some_and(|own| wanted.iter().any(|one| own.eq_ignore_ascii_case(one)))
}

/// A path as it stands in a file that any system may read.
pub fn with_slashes(path: &Path) -> String {
    path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}

/// The deepest folder that holds all of these absolute folders.
pub fn common_folder(folders: impl IntoIterator<Item = PathBuf>) -> PathBuf {
    let shared = |all: PathBuf, next: PathBuf| {
        all.iter().zip(&next).take_while(|(ours, theirs)| ours == theirs).map(|(part, _)| part).collect()
    };
    folders.into_iter().reduce(shared).unwrap_or_default()
}

/// The top of the git repository that holds this absolute folder.
pub fn repository_of(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|above| above.join(".git").exists())
}

/// A file's name as a code review knows it: from the top of its repository, or else as it was given.
pub fn in_repository(file: &Path) -> PathBuf {
    let whole = spelled(file);
    repository_of(&whole).map_or_else(|| tidy(file), |top| relative(&whole, top))
}

/// `name` with only such letters as make and shells take as they are.
pub fn plain_name(name: &str) -> String {
    let name = name.replace(|letter: char| !letter.is_alphanumeric() && !"-_".contains(letter), "_");
    name.strip_prefix('-').map_or(name.clone(), |rest| format!("_{rest}"))
}

/// A name as a prerequisite in a Makefile. Make cannot quote all its marks, so a wildcard stands for each.
pub fn make_prerequisite(name: &str) -> String {
    let is_mark = |letter: char| letter.is_ascii_punctuation() && !"-_.+,".contains(letter);
    name.replace(is_mark, "?").replace(' ', "\\ ")
}

/// A word as a shell takes it, for a command that is printed.
pub fn shell_word(word: impl AsRef<Path>) -> String {
    let word = word.as_ref().to_string_lossy();
    let is_plain = word.chars().all(|letter| letter.is_alphanumeric() || "_-./=+,:@".contains(letter));
    let folder = if word.starts_with('-') { "./" } else { "" };
    if is_plain { format!("{folder}{word}") } else { format!("'{folder}{}'", word.replace('\'', r"'\''")) }
}

/// A path that stands in a file. Projects made on Windows write backslashes, and TOML reads the one in
/// `"src\test"` as an escape. No path is meant to hold such a control character, so it is turned back.
pub fn written(name: &str) -> PathBuf {
    let escapes = [
        ('\\', "/"),
        ('\u{8}', "/b"),
        ('\u{1B}', "/e"),
        ('\u{C}', "/f"),
        ('\n', "/n"),
        ('\r', "/r"),
        ('\t', "/t"),
    ];
    escapes.iter().fold(name.to_owned(), |name, &(read, meant)| name.replace(read, meant)).into()
}

/// The file that a system which ignores case would find at `path`.
pub fn ignoring_case(path: &Path) -> Option<PathBuf> {
    if path.exists() || path.as_os_str().is_empty() {
        return Some(path.to_owned());
    }
    let (folder, wanted) =
        (ignoring_case(path.parent()?)?, path.file_name()?.to_string_lossy().to_lowercase());
    let names = absolute(&folder).read_dir().ok()?.flatten().map(|entry| entry.file_name());
    names.filter(|name| name.to_string_lossy().to_lowercase() == wanted).min().map(|name| folder.join(name))
}

//! Keeps a command that runs on a pull request inside the checkout.

use std::env;
use std::path::{Path, PathBuf};

use clap::ArgMatches;

use super::output::MessageFormat;
use crate::report::Format;
use crate::source::{access, paths};

/// Confines the command to the `named` folder, or to the checkout if it works for GitHub.
/// The paths among its `options` are the workflow's own, and stay usable.
pub fn apply(named: Option<&Path>, options: &ArgMatches) {
    let annotates = matches!(options.try_get_one("message_format"), Ok(Some(MessageFormat::Github)));
    let is_pull_request = env::var("GITHUB_EVENT_NAME").is_ok_and(|event| event.starts_with("pull_request"));
    let Some(folder) = named.map(Path::to_owned).or_else(|| (annotates || is_pull_request).then(checkout))
    else {
        return;
    };
    let files = options.ids().filter_map(|id| options.try_get_many::<PathBuf>(id.as_str()).ok()?).flatten();
    let reports = options.try_get_many::<(PathBuf, Format)>("reports").into_iter().flatten().flatten();
    access::confine(&folder, files.chain(reports.map(|(path, _)| path)).map(PathBuf::as_path));
}

/// GitHub's workspace if the working folder is in it, or else that folder's repository, or else itself.
fn checkout() -> PathBuf {
    let here = paths::absolute(Path::new("."));
    let workspace = env::var_os("GITHUB_WORKSPACE").map(|folder| paths::absolute(folder.as_ref()));
    let workspace = workspace.filter(|workspace| here.starts_with(workspace));
    workspace.unwrap_or_else(|| paths::repository_of(&here).unwrap_or(&here).to_owned())
}

//! `hlsport init`.

use std::path::PathBuf;

use super::{Exit, output};
use crate::migrate;
use crate::source::{Diagnostic, Place};

#[derive(clap::Args)]
pub struct Arguments {
    /// The top of the tree
    #[arg(value_name = "DIR", default_value = ".")]
    folder: PathBuf,
}

pub fn run(arguments: &Arguments) -> Result<Exit, Diagnostic> {
    let drafted = migrate::init(&arguments.folder)?;
    let path = drafted.path.display();
    for (kernel, lack) in &drafted.lacking {
        let warning = Diagnostic::warning(format!("this kernel does not compile yet: {lack}"));
        output::tell(&warning.at(Place::top_of(kernel)).help(format!("complete its table in {path}")));
    }
    let (ready, all) = (drafted.kernels - drafted.lacking.len(), drafted.kernels);
    output::say(&format!("wrote {path}; kernels that compile with it: {ready} of {all}\n"));
    Ok(Exit::Done)
}

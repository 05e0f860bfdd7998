//! `completions` and `man`: the help text in the forms that shells and `man` read.

use std::path::PathBuf;

use super::{Exit, output};
use crate::migrate::write;
use crate::source::Diagnostic;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  hlsport completions bash > ~/.local/share/bash-completion/completions/hlsport
  hlsport completions fish > ~/.config/fish/completions/hlsport.fish")]
pub struct Completions {
    shell: clap_complete::Shell,
}

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  hlsport man | man -l -
  hlsport man -o ~/.local/share/man/man1")]
pub struct Man {
    /// Write a page for each command to this folder [default: print the main page]
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
}

pub fn completions(arguments: &Completions, mut command: clap::Command) -> Result<Exit, Diagnostic> {
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut command, "hlsport", &mut script);
    output::print(&script).map(|()| Exit::Done)
}

pub fn man(arguments: &Man, command: clap::Command) -> Result<Exit, Diagnostic> {
    let mut command = command.disable_help_subcommand(true);
    command.build();
    for described in [&command].into_iter().chain(command.get_subcommands()) {
        let (page, mut text) = (clap_mangen::Man::new(described.clone()), Vec::new());
        page.render(&mut text).expect("writing to memory does not fail");
        match &arguments.output {
            Some(folder) => write::file(&folder.join(page.get_filename()), &text)?,
            None => return output::print(&text).map(|()| Exit::Done),
        }
    }
    Ok(Exit::Done)
}

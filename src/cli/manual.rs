//! `completions` and `man`: the help text in the forms that shells and `man` read.

use std::path::PathBuf;

use super::common::Forcing;
use super::{Exit, output};
use crate::source::Diagnostic;
use crate::write::Folder;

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
    #[command(flatten)]
    forcing: Forcing,
}

pub fn completions(arguments: &Completions, mut command: clap::Command) -> Result<Exit, Diagnostic> {
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut command, "hlsport", &mut script);
    output::print(&script).map(|()| Exit::Done)
}

pub fn man(arguments: &Man, command: clap::Command) -> Result<Exit, Diagnostic> {
    let mut command = command.disable_help_subcommand(true);
    command.build();
    let page = |described: &clap::Command| {
        let (page, mut text) = (clap_mangen::Man::new(described.clone()), Vec::new());
        page.render(&mut text).expect("writing to memory does not fail");
        (PathBuf::from(page.get_filename()), text)
    };
    let Some(folder) = &arguments.output else {
        return output::print(&page(&command).1).map(|()| Exit::Done);
    };
    let pages: Vec<_> = [&command].into_iter().chain(command.get_subcommands()).map(page).collect();
    Folder::open(folder, "man", arguments.forcing.force)?.fill(folder, &pages).map(|()| Exit::Done)
}

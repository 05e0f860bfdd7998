//! The options that every command takes.

use std::path::PathBuf;

use crate::preprocess::Flags;

#[derive(clap::Args, Clone, Debug)]
pub struct Common {
    /// Define a macro, as a C compiler does
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    pub defines: Vec<String>,
    /// Look for included files in this folder
    #[arg(short = 'I', value_name = "DIR")]
    pub include_dirs: Vec<PathBuf>,
}

impl Common {
    pub fn flags(&self) -> Flags {
        Flags { defines: self.defines.clone(), include_dirs: self.include_dirs.clone() }
    }
}

//! `hlsport portable`.

use super::rewrite;
use crate::report::{Details, Exit};
use crate::source::Diagnostic;
use crate::tune::portable;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  hlsport portable hotspot.cl            print plain OpenCL C, and its verdict
  hlsport portable device -o gpu         a whole folder")]
pub struct Arguments {
    #[command(flatten)]
    rewriting: rewrite::Arguments,
}

pub fn run(Arguments { rewriting }: &Arguments) -> Result<Exit, Diagnostic> {
    rewriting.run("plain OpenCL C", &rewriting.job("portable", None), &|task| {
        Ok((portable(&task.input.read_detecting()?, task.check.as_ref())?, Details::default()))
    })
}

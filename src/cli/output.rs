//! Standard output, messages and report files, for every command.

use std::io::{ErrorKind, Write};
use std::path::PathBuf;

use crate::report::{Format, Report, annotations, terminal};
use crate::source::Diagnostic;
use crate::write;

/// Writes bytes to standard output as they are. A reader that has gone away is no error.
pub fn print(bytes: &[u8]) -> Result<(), Diagnostic> {
    send(std::io::stdout().lock(), bytes)
}

/// Writes text to standard output, without its colours where they do not belong.
pub fn print_styled(text: &str) -> Result<(), Diagnostic> {
    send(anstream::stdout().lock(), text.as_bytes())
}

fn send(mut stream: impl Write, bytes: &[u8]) -> Result<(), Diagnostic> {
    match stream.write_all(bytes).and_then(|()| stream.flush()) {
        Err(cause) if cause.kind() != ErrorKind::BrokenPipe => {
            Err(Diagnostic::error(format!("cannot write to standard output: {cause}")))
        }
        _ => Ok(()),
    }
}

/// Whether standard output should be coloured: it is a terminal, and `NO_COLOR` is not set.
pub fn is_coloured() -> bool {
    anstream::AutoStream::choice(&std::io::stdout()) != anstream::ColorChoice::Never
}

/// Writes text to standard error, without its colours where they do not belong.
pub fn say(text: &str) {
    // There is nowhere left to tell of a failure.
    _ = anstream::stderr().lock().write_all(text.as_bytes());
}

/// Writes a warning or an error to standard error.
pub fn tell(problem: &Diagnostic) {
    say(&format!("{}\n", problem.render(None)));
}

/// The options of every command that makes a report.
#[derive(clap::Args, Clone, Debug)]
#[command(next_help_heading = "Reports")]
pub struct Reporting {
    /// Write a report: FILE.json, .md, .sarif or .html (may be repeated)
    #[arg(long = "report", value_name = "FILE", value_parser = report_file)]
    pub reports: Vec<(PathBuf, Format)>,
    /// Show findings for people, or as GitHub annotations
    #[arg(long, value_name = "FORMAT", value_enum, default_value_t)]
    pub message_format: MessageFormat,
    /// Show every finding, notes too
    #[arg(short, long)]
    pub verbose: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum MessageFormat {
    #[default]
    Human,
    Github,
}

fn report_file(name: &str) -> Result<(PathBuf, Format), &'static str> {
    let path = PathBuf::from(name);
    let format = Format::of(&path).ok_or("the name must end in .json, .md, .sarif or .html")?;
    Ok((path, format))
}

impl Reporting {
    /// Whether a report will show channel graphs.
    pub fn draws_channels(&self) -> bool {
        self.reports.iter().any(|(_, format)| *format == Format::Html)
    }

    /// Shows the findings, and writes the report files.
    pub fn publish(&self, report: &Report) -> Result<(), Diagnostic> {
        self.publish_beside(report, false)
    }

    /// Annotations go to standard output, unless that `is_taken` by a port or a patch.
    pub fn publish_beside(&self, report: &Report, is_taken: bool) -> Result<(), Diagnostic> {
        match self.message_format {
            MessageFormat::Human => say(&terminal::findings(report, self.verbose)),
            MessageFormat::Github if is_taken => say(&annotations(report, self.verbose)),
            MessageFormat::Github => print(annotations(report, self.verbose).as_bytes())?,
        }
        self.reports
            .iter()
            .try_for_each(|(path, format)| write::file(path, report.render(*format).as_bytes()).map(drop))
    }
}

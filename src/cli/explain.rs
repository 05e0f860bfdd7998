//! `explain`: what the rules do.

use super::{Status, output};
use crate::source::Diagnostic;
use crate::{cpp, rules};

#[derive(clap::Args)]
pub struct Arguments {
    /// A rule, as findings name it in brackets. Without one, all are listed
    rule: Option<String>,
    /// Print the whole reference, as Markdown
    #[arg(long, conflicts_with = "rule")]
    all: bool,
}

pub fn run(arguments: &Arguments) -> Result<Status, Diagnostic> {
    let mut rules = rules::all();
    rules.extend(cpp::RULES);
    let text = match &arguments.rule {
        None if arguments.all => rules::reference(),
        None => {
            let width = rules.iter().map(|rule| rule.name.len()).max().unwrap_or(0);
            rules.iter().map(|rule| format!("{:width$}  {}\n", rule.name, rule.summary())).collect()
        }
        Some(name) => match rules.iter().find(|rule| rule.name == name) {
            Some(rule) => format!("{}: {}\n", rule.name, rule.explanation),
            None => {
                // People ask by the construct too, as in `explain ivdep`.
                let mentions = rules.iter().filter(|rule| rule.explanation.contains(name.as_str()));
                let names: Vec<_> = mentions.map(|rule| format!("`{}`", rule.name)).collect();
                return Err(Diagnostic::error(format!("there is no rule called `{name}`")).help(match names
                    .len()
                {
                    1..=5 => format!("it is spoken of under {}", names.join(", ")),
                    _ => "`hlsport explain` lists the rules".into(),
                }));
            }
        },
    };
    output::print(text.as_bytes())?;
    Ok(Status::Done)
}

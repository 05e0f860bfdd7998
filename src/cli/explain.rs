//! `explain`: what the rules do.

use super::{Exit, output};
use crate::port::all_rules;
use crate::rules::engine::Rule;
use crate::source::Diagnostic;

#[derive(clap::Args)]
pub struct Arguments {
    /// A rule, as findings name it in brackets. Without one, all are listed
    rule: Option<String>,
    /// Print the whole reference, as Markdown
    #[arg(long, conflicts_with = "rule")]
    all: bool,
}

pub fn run(arguments: &Arguments) -> Result<Exit, Diagnostic> {
    let rules = all_rules();
    let text = match &arguments.rule {
        None if arguments.all => reference(&rules),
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
    Ok(Exit::Done)
}

/// The text of docs/rules.md.
fn reference(rules: &[&Rule]) -> String {
    let index = rules.iter().map(|rule| format!("| [{0}](#{0}) | {1} |\n", rule.name, rule.summary()));
    let sections = rules.iter().map(|rule| format!("\n## {}\n\n{}\n", rule.name, rule.explanation));
    let heading = "# Rules\n\n\
        Each finding names its rule, and `hlsport explain RULE` prints that rule's section.\n\
        This page is generated: `hlsport explain --all > docs/rules.md`.\n\n\
        | Rule | What it does |\n|---|---|\n";
    std::iter::once(heading.into()).chain(index).chain(sections).collect()
}

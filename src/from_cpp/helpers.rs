//! The functions and types of helpers.cl, of which a port gets those that it uses.

use super::{Subject, Translator};
use crate::sema::Scalar;

/// Definitions with blank lines between them. Words after a `$` are filled in, and `$W` is a wide type.
const HELPERS: &str = include_str!("helpers.cl");

/// The name that a definition gives, and its text.
fn definitions() -> impl Iterator<Item = (&'static str, &'static str)> {
    HELPERS.split("\n\n").filter_map(|text| {
        let head = text.lines().find(|line| !line.starts_with("//"))?;
        let name = if head.starts_with("typedef") {
            text.trim_end().strip_suffix(';')
        } else {
            head.split('(').next()
        }?
        .rsplit(' ')
        .next()?;
        Some((name, text.trim_end()))
    })
}

fn wide_name(scalar: Scalar) -> String {
    format!("ap_wide{}", scalar.size() * 8)
}

impl Translator<'_> {
    /// Defines the helper that helpers.cl calls `name`, with those that it uses, and gives its name in the port.
    pub(super) fn helper(&mut self, name: &str, values: &[(&str, String)]) -> String {
        let filled =
            |text: &str| values.iter().fold(text.to_string(), |text, (key, value)| text.replace(key, value));
        let write = |this: &mut Self, _: &str| {
            let text = definitions().find(|&(own, _)| own == name).expect("helpers.cl defines it").1;
            let is_used = |other: &str| {
                other != name && [' ', '('].iter().any(|next| text.contains(&format!("{other}{next}")))
            };
            definitions()
                .filter(|(other, _)| is_used(other))
                .for_each(|(other, _)| _ = this.helper(other, values));
            if let Some((_, source)) = values.iter().find(|(key, _)| *key == "$V" && name.contains("$V")) {
                let position = this.known[&Subject::Helper(source.clone())].position;
                this.frame.needs.extend(position);
            }
            filled(text)
        };
        self.define(Subject::Helper(filled(name)), None, |_| filled(name), write).name
    }

    /// The type that holds a wide `scalar`, with `suffix` the function of that type.
    pub(super) fn wide_helper(&mut self, scalar: Scalar, suffix: &str) -> String {
        self.wide_helper_with(scalar, suffix, Vec::new())
    }

    pub(super) fn wide_helper_with(
        &mut self,
        scalar: Scalar,
        suffix: &str,
        mut values: Vec<(&str, String)>,
    ) -> String {
        let bytes = scalar.size();
        values.extend(
            [("$WORDS", bytes / 8), ("$BITS", bytes * 8), ("$BYTES", bytes)]
                .map(|(key, it)| (key, it.to_string())),
        );
        values.push(("$W", wide_name(scalar)));
        self.helper(&format!("$W{suffix}"), &values)
    }
}

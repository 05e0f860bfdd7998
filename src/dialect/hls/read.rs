//! Reads a pragma in any letter case, in today's spelling (`type=cyclic`) or the older one (`cyclic`).

use super::{Inlining, Interface, Mode, PipelineStyle, PortOption, Pragma};
use crate::dialect::hint::Arguments;
use crate::dialect::{Amount, Dependence, Design, Split, SplitKind, Unroll};
use crate::sema::{AnnotationId, Syntax};

#[doc(hidden)]
impl Design {
    /// None for any other annotation, and for a pragma that its `if (...)` switches off.
    pub fn hls_pragma(&self, annotation: AnnotationId) -> Option<Pragma> {
        let hint = &self[annotation];
        (matches!(hint.syntax, Syntax::Pragma(_)) && hint.name.eq_ignore_ascii_case("HLS")).then_some(())?;
        let options = Options(Arguments { program: self, hint });
        if options.amount("if").is_some_and(|condition| condition.value == Some(0)) {
            return None;
        }
        let name = options.bare_words().next()?;
        Some(options.known_pragma(&name).unwrap_or_else(|| options.other(name)))
    }

    /// The HLS pragmas among the annotations of a statement, variable or function.
    pub fn hls_pragmas<'a>(&'a self, annotations: &'a [AnnotationId]) -> impl Iterator<Item = Pragma> + 'a {
        annotations.iter().filter_map(|&annotation| self.hls_pragma(annotation))
    }
}

struct Options<'a>(Arguments<'a>);

impl Options<'_> {
    /// In lower case. The first is the directive's name.
    fn bare_words(&self) -> impl Iterator<Item = String> {
        let bare = self.0.hint.arguments.iter().filter(|argument| argument.key.is_none());
        bare.map(|argument| self.0.program.unit.text(argument.tokens.first).to_ascii_lowercase())
    }

    fn amount(&self, key: &str) -> Option<Amount> {
        self.0.amount(self.0.position(key)?)
    }

    /// With its macros expanded.
    fn text(&self, key: &str) -> Option<String> {
        let tokens = self.0.hint.arguments[self.0.position(key)?].tokens;
        Some(tokens.iter().map(|token| self.0.program.unit.text(token).trim_matches('"')).collect())
    }

    /// The value of `key` and then the bare words, since older tools take a choice without its key.
    fn choices(&self, key: &str) -> impl Iterator<Item = String> {
        self.text(key).map(|word| word.to_ascii_lowercase()).into_iter().chain(self.bare_words().skip(1))
    }

    fn chooses(&self, key: &str, wanted: &str) -> bool {
        self.choices(key).any(|word| word == wanted)
    }

    /// `off`, or `off=true`.
    fn is_set(&self, flag: &str) -> bool {
        self.bare_words().any(|word| word == flag) || self.chooses(flag, "true") || self.chooses(flag, "1")
    }

    fn known_pragma(&self, name: &str) -> Option<Pragma> {
        let variable = || self.text("variable");
        Some(match name {
            "unroll" => Pragma::Unroll {
                factor: match self.amount("factor") {
                    _ if self.is_set("off") => Unroll::Off,
                    Some(factor) if factor.text == "1" => Unroll::Off,
                    factor => {
                        factor.filter(|factor| factor.value != Some(0)).map_or(Unroll::Full, Unroll::By)
                    }
                },
                skip_exit_check: self.is_set("skip_exit_check"),
            },
            "pipeline" if self.is_set("off") => Pragma::PipelineOff,
            "pipeline" => Pragma::Pipeline {
                interval: self.amount("ii"),
                style: (self.choices("style").find_map(|word| PipelineStyle::named(&word)))
                    .or(self.is_set("enable_flush").then_some(PipelineStyle::Flushable)),
                rewind: self.is_set("rewind"),
            },
            "loop_flatten" => Pragma::Flatten(!self.is_set("off")),
            "loop_tripcount" => Pragma::TripCount {
                min: self.amount("min"),
                max: self.amount("max"),
                average: self.amount("avg"),
            },
            "dependence" => Pragma::Dependence(self.dependence()),
            "dataflow" => Pragma::Dataflow,
            "inline" if self.is_set("off") => Pragma::Inline(Inlining::Off),
            "inline" if self.is_set("recursive") => Pragma::Inline(Inlining::Recursive),
            "inline" => Pragma::Inline(Inlining::On),
            "array_partition" if !self.is_set("off") => {
                Pragma::Partition { variable: variable()?, split: self.split()? }
            }
            "array_reshape" if !self.is_set("off") => {
                Pragma::Reshape { variable: variable()?, split: self.split()? }
            }
            "stream" if !self.is_set("off") => {
                Pragma::Stream { variable: variable()?, depth: self.amount("depth") }
            }
            "bind_storage" => Pragma::BindStorage {
                variable: variable()?,
                kind: self.choices("type").next(),
                implementation: self.choices("impl").next(),
                latency: self.amount("latency"),
            },
            "resource" => self.resource()?,
            "interface" => Pragma::Interface(self.interface()?),
            "alias" => Pragma::Alias {
                ports: self.text("ports")?.split(',').map(String::from).collect(),
                distance: self.amount("distance"),
            },
            _ => return None,
        })
    }

    fn dependence(&self) -> Dependence {
        let distance = self.amount("distance");
        let is_direction = |word: &String| matches!(word.as_str(), "raw" | "war" | "waw");
        Dependence {
            within_iteration: self.chooses("type", "intra"),
            direction: self.choices("direction").find(is_direction).map(|word| word.to_ascii_uppercase()),
            exists: self.chooses("dependent", "true")
                || (distance.is_some() && !self.chooses("dependent", "false")),
            distance,
            ..self.0.dependence_on("variable")
        }
    }

    fn split(&self) -> Option<Split> {
        let kind = match () {
            _ if self.chooses("type", "cyclic") => SplitKind::Cyclic(self.amount("factor")?),
            _ if self.chooses("type", "block") => SplitKind::Block(self.amount("factor")?),
            _ => SplitKind::Complete,
        };
        Some(Split { kind, dimension: self.amount("dim").unwrap_or(1.into()) })
    }

    /// A core such as `RAM_S2P_LUTRAM` or `FIFO_SRL` names a kind and an implementation.
    fn resource(&self) -> Option<Pragma> {
        let core = self.choices("core").next()?;
        ["ram", "rom", "fifo"].iter().any(|kind| core.starts_with(kind)).then_some(())?;
        let halves =
            core.rsplit_once('_').filter(|(_, last)| matches!(*last, "bram" | "uram" | "lutram" | "srl"));
        Some(Pragma::BindStorage {
            variable: self.text("variable")?,
            kind: Some(halves.map_or(&*core, |(kind, _)| kind).into()),
            implementation: halves.map(|(_, implementation)| implementation.into()),
            latency: self.amount("latency"),
        })
    }

    fn interface(&self) -> Option<Interface> {
        let keys = self.0.hint.arguments.iter().enumerate();
        let options = keys.filter_map(|(index, argument)| {
            Some((PortOption::named(argument.key.as_deref()?)?, self.0.amount(index)?))
        });
        Some(Interface {
            mode: self.choices("mode").find_map(|word| Mode::named(&word))?,
            port: self.text("port"),
            bundle: self.text("bundle"),
            offset: self.text("offset").map(|offset| offset.to_ascii_lowercase()),
            options: options.collect(),
        })
    }

    fn other(&self, name: String) -> Pragma {
        let keys = self.0.hint.arguments.iter().filter_map(|argument| argument.key.clone());
        let pairs = keys.filter(|key| key != "if").map(|key| (key.clone(), self.amount(&key)));
        Pragma::Other {
            name,
            options: self.bare_words().skip(1).map(|word| (word, None)).chain(pairs).collect(),
        }
    }
}

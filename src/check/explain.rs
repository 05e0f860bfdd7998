//! Tells a difference: where it shows, on what input, and how to replay it.

use std::path::Path;

use bstr::ByteSlice;

use super::expected::{Mismatch, ulp_distance};
use super::pairing::Pairing;
use super::side::Side;
use super::trial::{Difference, Symptom};
use super::{Case, Options, Output, Reason, Results};
use crate::dialect::Design;
use crate::interp::{self, Access, ExternalCall, FaultKind, Item, Memory, MemoryId, Observer, Watch};
use crate::ir::{ChannelId, Site};
use crate::launch::{Number, Value};
use crate::sema::Scalar;
use crate::source::paths::shell_word;
use crate::source::{Diagnostic, Level};

/// Finds the statement that gave one byte of an output its last value.
struct Writer {
    output: Output,
    sink: Option<ChannelId>,
    offset: usize,
    /// The bytes that the sink or the calls have taken so far.
    taken: usize,
    site: Option<Site>,
}

impl Writer {
    fn append(&mut self, site: Site, length: usize) {
        if (self.taken..self.taken + length).contains(&self.offset) {
            self.site = Some(site);
        }
        self.taken += length;
    }
}

impl Observer for Writer {
    fn watches(&mut self, memory: &Memory) -> Watch {
        let is_output = matches!(self.output, Output::Buffer(index) if memory.id == MemoryId::Buffer(index));
        if is_output { Watch::Writes } else { Watch::Nothing }
    }

    fn access(&mut self, _: &Item, access: &Access) {
        self.taken = access.offset as usize;
        self.append(access.site, access.bytes.len());
    }

    fn sent(&mut self, _: &Item, site: Site, channel: ChannelId, element: &[u8]) {
        if self.sink == Some(channel) {
            self.append(site, element.len());
        }
    }

    fn external(&mut self, _: &Item, site: Site, call: &mut ExternalCall) -> bool {
        if self.output == Output::Calls {
            self.append(
                site,
                call.function.name.len() + 1 + call.arguments.iter().map(Vec::len).sum::<usize>(),
            );
        }
        false
    }
}

fn writer(side: &Side, case: &Case, Mismatch { output, offset }: Mismatch) -> Option<Site> {
    let sink = if let Output::Sink(index) = output { Some(case.sinks[index].channel) } else { None };
    let mut writer = Writer { output, sink, offset, taken: 0, site: None };
    interp::run(&side.module, case.job(), &mut writer);
    writer.site
}

fn shown(bytes: &[u8], start: usize, scalar: Scalar) -> Option<String> {
    Some(match Number::from_bytes(bytes.get(start..start + scalar.size() as usize)?, scalar) {
        Number::Float(value) if scalar != Scalar::Double => format!("{:?}", value as f32),
        number => number.to_string(),
    })
}

/// What differs, and the line of the original that produced it.
pub(super) fn mismatch(original: &Side, case: &Case, results: [&Results; 2], mismatch: Mismatch) -> Reason {
    let Mismatch { output, offset } = mismatch;
    let ([own, other], layout) = (results[0].both(results[1], case, output), case.layout(output));
    let (element, within) = (offset / layout.size, offset % layout.size);
    let scalar = layout.scalar_at(offset).map_or(Scalar::UChar, |(_, scalar)| scalar);
    let part =
        if layout.scalars.len() > 1 { format!("the `{scalar}` at byte {within} of ") } else { String::new() };
    let values = || {
        let (own_value, other_value) = (shown(&own, offset, scalar)?, shown(&other, offset, scalar)?);
        let near = ulp_distance([&own, &other], offset, scalar).filter(|&ulp| ulp < 1 << 12);
        let apart = near.map(|ulp| format!(" ({ulp} ulp apart)")).unwrap_or_default();
        Some(format!("is {own_value} in the original and {other_value} in the port{apart}"))
    };
    let message = match output {
        Output::Buffer(index) => {
            format!(
                "{part}`{}[{element}]` {}",
                case.buffers[index].name,
                values().unwrap_or("differs".into())
            )
        }
        Output::Sink(index) => {
            let channel = &original.module.channels[case.sinks[index].channel];
            let [own, other] = [&own, &other].map(|bytes| bytes.len() as u64 / channel.element_size.max(1));
            match values() {
                Some(values) => format!("{part}element {element} written to `{}` {values}", channel.name),
                None => {
                    format!("the original writes {own} elements to `{}`, and the port {other}", channel.name)
                }
            }
        }
        Output::Printed => {
            let start = own[..offset].rfind_byte(b'\n').map_or(0, |end| end + 1);
            let line =
                |text: &[u8]| match text.get(start..).and_then(|rest| rest.lines_with_terminator().next()) {
                    Some(line) => format!("{:?}", line.as_bstr()),
                    None => "nothing more".into(),
                };
            format!("the original prints {} where the port prints {}", line(&own), line(&other))
        }
        Output::Calls => {
            let [own, other] = results.map(|results| call_at(original, results, offset));
            format!("the original calls {own} where the port calls {other}")
        }
    };
    let place = writer(original, case, mismatch).map(|site| original.place(site));
    Reason { place, ..Reason::new(message) }
}

fn call_at(original: &Side, results: &Results, offset: usize) -> String {
    const MOST_ELEMENTS: usize = 32;
    let mut end = 0;
    let Some(call) = results.calls.iter().find(|call| {
        end += call.bytes().len();
        end > offset
    }) else {
        return "nothing more".into();
    };
    let (types, declared) =
        (&original.design.types, original.module.calls.iter().find(|own| own.name == call.name));
    let arguments = call.arguments.iter().enumerate().map(|(index, bytes)| {
        let slot = declared.and_then(|declared| declared.arguments.get(index));
        let ty = slot.map(|slot| types.pointee(slot.ty).unwrap_or(slot.ty));
        let Some(ty) =
            ty.filter(|&ty| !bytes.is_empty() && (bytes.len() as u64).is_multiple_of(types.size(ty)))
        else {
            return Value::Bytes(bytes.clone()).to_string();
        };
        let elements =
            bytes.chunks(types.size(ty) as usize).map(|it| Value::decode(types, ty, it).to_string());
        match &elements.take(MOST_ELEMENTS + 1).collect::<Vec<_>>()[..] {
            [only] => only.clone(),
            all if all.len() > MOST_ELEMENTS => format!("{{{}, ...}}", all[..MOST_ELEMENTS].join(", ")),
            all => format!("{{{}}}", all.join(", ")),
        }
    });
    format!("`{}({})`", call.name, arguments.collect::<Vec<_>>().join(", "))
}

fn from_diagnostic(prefix: &str, diagnostic: Diagnostic) -> Reason {
    let Diagnostic { message, place, help, .. } = diagnostic;
    Reason { message: format!("{prefix}: {message}"), place: place.map(|place| *place), advice: help }
}

/// The reason that tells a difference. Its input is saved if the options ask for that.
pub(super) fn difference(
    pairing: &Pairing,
    difference: &Difference,
    options: &Options,
) -> Result<Reason, Diagnostic> {
    let (original, port) = (pairing.original, pairing.port);
    let translate = |case: &Case| {
        let mut ported = pairing.translate(case).expect("the port has run it");
        ported.settings.steps = ported.settings.steps.saturating_mul(8).saturating_add(1_000_000);
        ported
    };
    let ported = translate(&difference.case);
    let runs = [original.run(&difference.case), port.run(&ported)];
    let mut reason = match &difference.symptom {
        &Symptom::Mismatch(at) => {
            let mut reason = mismatch(original, &difference.case, [&runs[0].results, &runs[1].results], at);
            let places = [reason.place.take(), writer(port, &ported, at).map(|site| port.place(site))];
            reason.advice = match &places {
                [Some(own), Some(_)] => Some(format!("the original's comes from {own}")),
                [Some(_), None] => Some("the original writes it here, and the port does not".into()),
                [None, Some(_)] => Some("the port writes it here, and the original does not".into()),
                [None, None] => None,
            };
            Reason { place: places.into_iter().flatten().last(), ..reason }
        }
        Symptom::Fault(fault) => match fault.kind {
            FaultKind::OutOfSteps { budget } => {
                let (kernel, steps) = (fault.item.describe(&port.module), runs[0].steps);
                let message = format!(
                    "the original ends after {steps} steps, but kernel {kernel} of the port still runs after {budget}"
                );
                Reason::new(message).at(port.place(fault.site))
            }
            _ => from_diagnostic(
                "only the port fails",
                fault.to_diagnostic(Level::Error, port.design, &port.module),
            ),
        },
        Symptom::Race(race) => from_diagnostic(
            "only the port has this",
            race.to_diagnostic(Level::Error, port.design, &port.module),
        ),
        &Symptom::Leftover(channel, count) => {
            let name = &port.module.channels[channel].name;
            Reason::new(format!(
                "only the port leaves {count} element(s) in `{name}`, which the next launch would read"
            ))
            .at(port.channel_place(channel))
        }
        Symptom::FalseClaim(violation) => {
            Reason::new(format!("only the port makes this claim, and it is false: {}", violation.message))
                .at(violation.place.clone())
        }
    };
    let mut lines: Vec<_> = reason.advice.take().into_iter().collect();
    lines.push(format!("input: {}", difference.case.describe(original.design, &original.module)));
    let is_reordered = |launch: &interp::Launch| {
        let [own, other] =
            [(original, launch.kernel), (port, pairing.kernels[launch.kernel].as_ref()?.kernel)].map(
                |(side, kernel)| {
                    side.module.kernels[kernel].parameters.iter().map(|own| &own.name).collect::<Vec<_>>()
                },
            );
        Some(own != other && own.iter().all(|name| other.contains(name)))
    };
    if !options.matches_arguments
        && difference.case.launches.iter().any(|launch| is_reordered(launch) == Some(true))
    {
        lines.push(
            "the port takes its arguments in another order; if its host does too, add `--match-arguments`"
                .into(),
        );
    }
    // `run` does not test claims, so only the check shows a false one again.
    if options.save_failure.is_some() && matches!(difference.symptom, Symptom::FalseClaim(_)) {
        lines
            .push("the runs below make the dependence, and agree: the claim breaks only the hardware".into());
    }
    let Some(folder) = &options.save_failure else {
        lines.push(format!("replay: {}", check_command(original.design, port.design, options)));
        return Ok(reason.advice(lines.join("\n")));
    };
    let fixed = runs[0].fix(&difference.case, &original.module, &runs[1].results.buffers);
    let elements =
        runs.iter().flat_map(|run| run.traffic.values()).map(|traffic| traffic.sent).max().unwrap_or(0);
    let files = [(original, &fixed), (port, &translate(&fixed))]
        .map(|(side, case)| case.launch_file(side.design, &side.module, elements + 1));
    let names = if files[0] == files[1] { ["failure"; 2] } else { ["original", "port"] };
    let mut saved = std::collections::BTreeMap::new();
    for ((side, file), (name, out)) in
        [original, port].iter().zip(&files).zip(names.iter().zip(["original", "port"]))
    {
        let path = folder.join(format!("{name}.launch.toml"));
        let (text, arrays) = file.text_and_arrays(if *name == "port" { "port." } else { "" })?;
        saved.extend(arrays.into_iter().chain([(format!("{name}.launch.toml").into(), text.into_bytes())]));
        let mut command = format!("hlsport run {}{}", shell_word(main_path(side.design)), flags(side.design));
        command += &format!(" --launch {} --out {}", shell_word(&path), shell_word(folder.join(out)));
        let settings = fixed.settings;
        command.extend((settings.undefined != 0).then(|| format!(" --undefined {}", settings.undefined)));
        command.extend((settings.schedule != 0).then(|| format!(" --schedule {}", settings.schedule)));
        command.extend(settings.allows_stray_reads.then_some(" --allow-stray-reads"));
        match &difference.symptom {
            Symptom::Race(_) => command += " --check-races",
            Symptom::Fault(interp::Fault { kind: FaultKind::OutOfSteps { budget }, .. }) => {
                command += &format!(" --max-steps {budget}")
            }
            _ => {}
        }
        lines.push(format!("replay: {command}"));
    }
    let mut folder = crate::write::Folder::open(folder, "check", options.force)?;
    folder.fill(main_path(original.design), &Vec::from_iter(saved))?;
    Ok(reason.advice(lines.join("\n")))
}

fn main_path(design: &Design) -> &Path {
    &design.unit.sources[design.unit.main].path
}

fn flags(design: &Design) -> String {
    let folders = design.flags.include_dirs.iter().map(|folder| format!(" -I {}", shell_word(folder)));
    folders.chain(design.flags.defines.iter().map(|define| format!(" -D {}", shell_word(define)))).collect()
}

/// The command that finds the same difference, and saves its input.
fn check_command(original: &Design, port: &Design, options: &Options) -> String {
    let [from, to] = [original, port].map(main_path);
    // A port in memory has the path of its original, or one beside that.
    let is_written = from != to && (to.exists() || !from.exists());
    let mut command = format!(
        "hlsport check {} {}",
        shell_word(from),
        if is_written { shell_word(to) } else { "PORT".into() }
    );
    command += &flags(original);
    command.extend(options.launch.iter().map(|path| format!(" --launch {}", shell_word(path))));
    command.extend(
        options.matches.iter().map(|(old, new)| format!(" --match {}", shell_word(format!("{old}={new}")))),
    );
    command.extend(options.matches_arguments.then_some(" --match-arguments"));
    command.extend((options.ulp != 0).then(|| format!(" --ulp {}", options.ulp)));
    command.extend((options.budget != 1).then(|| format!(" --budget {}", options.budget)));
    command += &format!(" --seed {} --save-failure failure", options.seed);
    if is_written { command } else { command + ", where PORT is what `--no-check` writes" }
}

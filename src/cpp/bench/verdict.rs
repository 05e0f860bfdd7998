//! Runs a C++ port on the interpreter's cases, and weighs the evidence.

use std::path::Path;

use bstr::ByteSlice;
use rustc_hash::FxHashSet;

use super::case_file::CaseFile;
use super::{Bench, process, source};
use crate::check::{Executed, Execution, Options, Outcome, RULE, Reason, Sample, Samples, Verdict};
use crate::cpp::{Package, port};
use crate::dialect::{Design, Target};
use crate::finding::Finding;
use crate::ir::{KernelId, Module};
use crate::source::paths::shell_word;
use crate::source::text::words;
use crate::source::{Diagnostic, Level, Place, Sources, Span};

/// Unreached places that are listed one by one.
const MOST_LISTED: usize = 5;
/// Processor time for a run: a start, and more for each so many of the interpreter's steps.
const LEAST_SECONDS: u64 = 10;
const STEPS_PER_SECOND: u64 = 1_000_000;

pub struct Checked {
    pub verdict: Verdict,
    /// A test bench for Vitis's C simulation, and the case that it reads.
    pub test_bench: Option<(String, Vec<u8>)>,
}

/// Checks a port that is not written yet. Fails on a bad launch file.
pub fn check_package(original: &Design, package: &Package, options: &Options) -> Result<Checked, Diagnostic> {
    let written = process::temporary_folder().and_then(|(folder, cleanup)| {
        let path = folder.path().join(format!("{}.cpp", package.stem));
        std::fs::write(&path, &package.source)?;
        std::fs::write(folder.path().join(package.header_name()), &package.header)?;
        Ok((folder, path, cleanup))
    });
    let (folder, path, _cleanup) =
        written.map_err(|cause| Diagnostic::error(format!("cannot write a temporary file: {cause}")))?;
    let mut checked = check(original, &path, package.link.join("\n").as_bytes(), options)?;
    for reason in &mut checked.verdict.reasons {
        reason.message = reason.message.replace(&format!("{}/", folder.path().display()), "");
        if let Some(place) = &mut reason.place {
            place.path = place.path.strip_prefix(folder.path()).unwrap_or(&place.path).to_owned();
        }
    }
    Ok(checked)
}

/// Checks a port on disk, which may have been written or edited by hand. Its link settings are in the
/// `.cfg` beside it, or in a comment. Fails if it cannot be read, or on a bad launch file.
pub fn check_file(original: &Design, path: &Path, options: &Options) -> Result<Verdict, Diagnostic> {
    if options.matches_arguments || options.save_failure.is_some() {
        return Err(Diagnostic::error("`--match-arguments` and `--save-failure` do not apply to a C++ port"));
    }
    let (sources, main) = Sources::open(path)?;
    let text = &sources[main].bytes;
    let link = crate::source::access::read(&path.with_extension("cfg")).unwrap_or_else(|_| text.clone());
    let mut verdict = check(original, path, &link, options)?.verdict;
    if verdict.outcome == Outcome::Different {
        let (own, flags) = (original.unit.sources[original.unit.main].path.clone(), &original.flags);
        let defines = flags.defines.iter().map(|define| format!(" -D {}", shell_word(define)));
        let flags: String = defines
            .chain(flags.include_dirs.iter().map(|folder| format!(" -I {}", shell_word(folder))))
            .collect();
        let launch =
            options.launch.as_ref().map(|file| format!(" --launch {}", shell_word(file))).unwrap_or_default();
        let replay = format!(
            "replay it with: hlsport check {} {}{flags}{launch} --seed {}",
            shell_word(own),
            shell_word(path),
            options.seed
        );
        for reason in &mut verdict.reasons {
            reason.advice =
                Some(reason.advice.take().map_or(replay.clone(), |input| format!("{input}\n{replay}")));
        }
    } else if verdict.runs > 0 {
        // A claim changes only the hardware, so no run of the C++ can test one that the original does not make.
        let made = port(original, &crate::rules::Options::new(Target::VitisCpp))?;
        let known: FxHashSet<_> = dependence_claims(&made.source).map(|(_, claim)| claim).collect();
        for (at, _) in dependence_claims(text).filter(|(_, claim)| !known.contains(claim)) {
            let reason =
                Reason::new("the original makes no such dependence claim, and running C++ cannot test it");
            let advice =
                "make the claim in the OpenCL with `#pragma ivdep`, where a check tests it, and port again";
            verdict.doubt(reason.at(sources.place(Span::new(main, at, at))).advice(advice));
        }
    }
    Ok(verdict)
}

/// Each `dependence` pragma with its offset, as its words and those of the loop header before it.
fn dependence_claims(text: &[u8]) -> impl Iterator<Item = (usize, [Vec<String>; 2])> {
    let (mut offset, mut header) = (0, Vec::new());
    text.lines_with_terminator().filter_map(move |line| {
        let code = line.split_once_str("//").map_or(line, |(code, _)| code);
        let own: Vec<_> = words(code).map(str::to_ascii_lowercase).collect();
        let has = |wanted: &[&str]| own.iter().any(|word| wanted.contains(&word.as_str()));
        offset += line.len();
        if has(&["for", "while", "do"]) {
            header.clone_from(&own);
        }
        (has(&["dependence"]) && has(&["hls", "hls_pragma"]))
            .then(|| (offset - line.trim_start().len(), [header.clone(), own]))
    })
}

fn check(original: &Design, path: &Path, link: &[u8], options: &Options) -> Result<Checked, Diagnostic> {
    let unchecked =
        |reason| Ok(Checked { verdict: Verdict::inconclusive(options.seed, vec![reason]), test_bench: None });
    if !original.errors.is_empty() {
        let reason = Reason::new("the original does not compile, so it was not run");
        return unchecked(reason.advice("give the `-D` and `-I` flags that it is built with"));
    }
    let bench = match Bench::build(original, path, link, &options.matches) {
        Ok(bench) => bench,
        Err(reason) => return unchecked(reason),
    };
    let samples = Samples::generate(original, options, &bench.changes.replaced)?;
    let mut runs = Runs {
        bench: &bench,
        module: samples.module(),
        hits: FxHashSet::default(),
        finished: Vec::new(),
        skipped: Vec::new(),
    };
    let (mut verdict, executed) = samples.judge(&mut |sample| runs.execute(sample));
    if verdict.outcome == Outcome::Tested {
        runs.doubts(&samples, &executed).into_iter().for_each(|doubt| verdict.doubt(doubt));
    }
    let main = &original.unit.sources[original.unit.main].path;
    let skips_code = original
        .unit
        .branches
        .iter()
        .find(|branch| !branch.taken && original.unit.sources.text(branch.body).contains(&b';'));
    verdict.findings.extend(skips_code.map(|branch| {
        let message = "this branch, and any other that is not compiled, is unchecked in the port";
        Finding::new(RULE, Level::Note, original.unit.sources.place(branch.directive), message)
            .help("check again with the `-D` that selects it")
    }));
    if bench.source.text.contains_str("hlsport_bench::settle(name") {
        let message = "the port ran with the interpreter's results for functions such as `exp`; Vitis's may differ in the last bits";
        verdict.findings.push(Finding::new(RULE, Level::Note, Place::top_of(main), message));
    }
    let size = |sample: &&Sample| sample.case.buffers.iter().map(|data| data.bytes.len()).sum::<usize>();
    let whole = samples.all.iter().filter(|sample| !sample.case.alone && verdict.runs > 0);
    let whole = whole
        .filter_map(|sample| Some((sample, CaseFile::new(&bench, samples.module(), &sample.case).ok()?)));
    // The longest run that is not too large to keep in a repository.
    let kept = whole.max_by_key(|(sample, _)| {
        if size(sample) < 1 << 20 { (true, sample.steps) } else { (false, u64::MAX - size(sample) as u64) }
    });
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    Ok(Checked {
        test_bench: kept.map(|(sample, file)| (bench.standalone(&stem), file.with_results(&sample.expected))),
        verdict,
    })
}

struct Runs<'a> {
    bench: &'a Bench<'a>,
    module: &'a Module,
    /// The probes that finished runs have reached.
    hits: FxHashSet<usize>,
    /// The kernels of each finished run, and whether that had the whole design.
    finished: Vec<(Vec<KernelId>, bool)>,
    /// The kernels of each case that the port could not take, and why.
    skipped: Vec<(Vec<KernelId>, String)>,
}

impl Runs<'_> {
    fn execute(&mut self, sample: &Sample) -> Execution {
        let kernels = sample.case.launches.iter().map(|launch| launch.kernel).collect();
        let execution = self.run(sample).unwrap_or_else(Execution::Skipped);
        match &execution {
            Execution::Finished(_) => self.finished.push((kernels, !sample.case.alone)),
            Execution::Skipped(cause) => self.skipped.push((kernels, cause.clone())),
            _ => {}
        }
        execution
    }

    fn run(&mut self, sample: &Sample) -> Result<Execution, String> {
        let (file, folder) =
            (CaseFile::new(self.bench, self.module, &sample.case)?, self.bench.folder.path());
        let seconds = LEAST_SECONDS + sample.steps / STEPS_PER_SECOND;
        let ran =
            std::fs::write(folder.join("case"), file.bytes()).and_then(|()| process::run(folder, seconds));
        let (status, errors) = ran.map_err(|cause| format!("the test bench could not be run: {cause}"))?;
        let (errors, ending) = (errors.replace('\n', "; "), status.to_string());
        // The numbers are those of `runtime/scheduler.h` and `runtime/driver.h`.
        Ok(match status.code() {
            Some(0) => {
                let results =
                    std::fs::read(folder.join("results")).ok().and_then(|bytes| file.read_results(&bytes));
                let _ = std::fs::remove_file(folder.join("results"));
                let Some((results, hits)) = results else {
                    return Ok(Execution::Failed("it ends the whole program".into()));
                };
                self.hits.extend((0..hits.len()).filter(|&probe| hits[probe] != 0));
                Execution::Finished(results)
            }
            Some(70) => Execution::Failed(format!("it deadlocks: {errors}")),
            Some(71) => Execution::OutOfBudget,
            Some(72) => return Err(errors),
            Some(_) => Execution::Failed(errors),
            None if ["SIGXCPU", "SIGALRM", "SIGKILL", "SIGXFSZ"]
                .iter()
                .any(|signal| ending.contains(signal)) =>
            {
                Execution::OutOfBudget
            }
            None if ["MAX_WORK_GROUP_SIZE", "LOCAL_ARGUMENT_BYTES"]
                .iter()
                .any(|limit| errors.contains(limit)) =>
            {
                return Err(
                    "the case needs more work-items or local memory than the port has room for".into()
                );
            }
            None if ending.contains("SIGILL") => Execution::Failed(
                "it does something that C++ leaves undefined, such as a shift by too many bits".into(),
            ),
            None => Execution::Failed(format!("it crashes ({ending}) {errors}").trim_end().into()),
        })
    }

    /// What keeps agreeing results from being `tested`.
    fn doubts(&self, samples: &Samples, executed: &Executed) -> Vec<Reason> {
        let (design, changes) = (self.bench.original, &self.bench.changes);
        let has_run = |kernel: &KernelId, must_be_whole: bool| {
            self.finished
                .iter()
                .any(|(kernels, is_whole)| kernels.contains(kernel) && (*is_whole || !must_be_whole))
        };
        if let Some((_, cause)) =
            self.skipped.iter().find(|(kernels, _)| kernels.iter().any(|kernel| !has_run(kernel, false)))
        {
            return vec![Reason::new(format!("a kernel of the port could not be run: {cause}"))];
        }
        let advice = "a launch file with inputs that reach it, or a larger `--budget`, would settle it";
        let missed =
            changes.replaced.iter().filter(|&&stmt| samples.is_live(stmt) && !executed.contains(stmt));
        let mut places: Vec<_> =
            missed.map(|&stmt| ("original", design.unit.place(design[stmt].tokens))).collect();
        let is_excused = |by: &[_]| !by.is_empty() && by.iter().all(|&stmt| !samples.is_live(stmt));
        let unhit = changes
            .probes
            .iter()
            .enumerate()
            .filter(|(number, probe)| !self.hits.contains(number) && !is_excused(&probe.excused_by));
        if places.is_empty() {
            places.extend(unhit.map(|(_, probe)| ("port", self.place(probe.range.start))));
        }
        places.dedup_by_key(|(_, place)| (place.path.clone(), place.line));
        let unreached = |(side, place)| {
            Reason::new(format!("no compared run reached this changed place of the {side}"))
                .at(place)
                .advice(advice)
        };
        let mut doubts: Vec<_> = places.into_iter().take(MOST_LISTED).map(unreached).collect();
        doubts.extend(changes.unseen.iter().map(|(at, message)| Reason::new(message).at(self.place(*at))));
        // A kernel that ran only alone has not tried the link settings.
        for (id, channel) in self.module.channels.iter() {
            let user = |uses: fn(&crate::ir::Kernel) -> &Vec<_>| {
                self.module.kernels.iter().find(|(_, kernel)| uses(kernel).contains(&id)).map(|(id, _)| id)
            };
            let (writer, reader, port) = (
                user(|kernel| &kernel.writes),
                user(|kernel| &kernel.reads),
                super::case_file::channel_port(self.bench, self.module, id),
            );
            let is_joined = |connection: &source::Connection| {
                connection.ends.iter().all(|(_, end)| *end == port)
                    && connection.depth.unwrap_or(2) >= channel.depth
            };
            let has_port =
                |kernel: &&source::Kernel| kernel.parameters.iter().any(|parameter| parameter.name == port);
            let is_between_kernels = self.bench.kernels.iter().filter(has_port).count() > 1;
            if is_between_kernels
                && !writer.iter().chain(&reader).all(|kernel| has_run(kernel, true))
                && !self.bench.connections.iter().any(is_joined)
            {
                doubts.push(Reason::new(format!("no run had the whole design, and the link settings do not join `{port}` as the original does")));
            }
        }
        doubts
    }

    fn place(&self, offset: usize) -> Place {
        let (path, line) = self.bench.source.origin(offset);
        let Ok((sources, file)) = Sources::open(path) else { return Place::top_of(path) };
        let start: usize =
            sources[file].bytes.lines_with_terminator().take(line.saturating_sub(1)).map(<[u8]>::len).sum();
        let start = start + sources[file].indentation(start as u32).len();
        sources.place(Span::new(file, start, sources[file].line_end(start as u32) as usize))
    }
}

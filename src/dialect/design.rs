//! A program as one vendor's compiler sees it.

use std::path::Path;
use std::sync::OnceLock;

use super::hint::Arguments;
use super::{Amount, Dialect, Hint, Language, Unroll, intel, vocabulary, xilinx};
use crate::arena::Arena;
use crate::preprocess::{Branch, Environment, Flags, preprocess};
use crate::sema::{self, AnnotationId, Builtin, FunctionId, Program, StmtId, Syntax, VarId, WorkItemQuery};
use crate::source::{Diagnostic, FileId, Sources};

/// A program's text and the flags to compile it with.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Input {
    #[doc(hidden)]
    pub sources: Sources,
    #[doc(hidden)]
    pub main: FileId,
    pub flags: Flags,
}

impl Input {
    /// Reads `path`, or standard input for `-`.
    pub fn open(path: &Path, flags: Flags) -> Result<Input, Diagnostic> {
        Sources::open(path).map(|(sources, main)| Input { sources, main, flags })
    }

    /// Text that stands for the file at `path`. Its includes are looked for beside that path.
    pub fn from_text(path: impl AsRef<Path>, text: impl Into<Vec<u8>>, flags: Flags) -> Input {
        let mut sources = Sources::default();
        let main = sources.add(path.as_ref(), text);
        Input { sources, main, flags }
    }

    pub fn path(&self) -> &Path {
        &self.sources[self.main].path
    }

    pub fn read(&self, dialect: Dialect) -> Result<Design, Diagnostic> {
        self.read_with_branches(dialect, &[])
    }

    /// Reads it with the `forced` branches taken, whatever their conditions say.
    #[doc(hidden)]
    pub fn read_with_branches(&self, dialect: Dialect, forced: &[Branch]) -> Result<Design, Diagnostic> {
        let language = self.language();
        if language != Language::OpenCl && dialect == Dialect::Intel {
            let path = self.path().display();
            return Err(Diagnostic::error(format!("`{path}` is Vitis HLS C or C++, and not Intel's OpenCL")));
        }
        let read = |sources, joined: &[FileId], tops: &[String]| {
            let (predefined, header) = (language.predefined(dialect), language.header(dialect));
            let environment = Environment { predefined, header, forced, joined, folds_constants: true };
            sema::analyze(preprocess(sources, self.main, &self.flags, &environment)?, language, tops)
        };
        let mut program = read(self.sources.clone(), &[], &self.flags.tops)?;
        // What hlsport's own ports only declare is in an RTL library.
        while language != Language::OpenCl && program.cpp.own_header.is_none() {
            let (mut sources, mut joined) = (program.unit.sources.clone(), program.unit.joined.clone());
            let needed = super::other_files::needed_by(&program, &self.flags.include_dirs);
            joined.extend(needed.iter().filter_map(|path| sources.load(path).ok()));
            if joined == program.unit.joined {
                break;
            }
            // The other files bring no kernels.
            program =
                read(sources, &joined, &Vec::from_iter(program.kernels().map(|(_, it)| it.name.clone())))?;
        }
        super::undefined::report(&mut program);
        let shapes = program.functions.ids().map(|_| OnceLock::new()).collect();
        Ok(Design {
            program,
            dialect,
            flags: self.flags.clone(),
            shapes,
            lowered: OnceLock::new(),
            facts: Default::default(),
        })
    }

    /// Reads it in the dialect that its constructs belong to, and as Intel's if it has none.
    pub fn read_detecting(&self) -> Result<Design, Diagnostic> {
        if self.language() != Language::OpenCl {
            return self.read(Dialect::Xilinx);
        }
        let as_intel = self.read(Dialect::Intel);
        let is_intel =
            |design: &Design| design.errors.is_empty() && design.count_constructs(Dialect::Xilinx) == 0;
        if as_intel.as_ref().is_ok_and(is_intel) {
            return as_intel;
        }
        let misfit = |design: &Design| (design.count_constructs(design.dialect.other()), design.errors.len());
        match (as_intel, self.read(Dialect::Xilinx)) {
            (Ok(intel), Ok(xilinx)) => Ok(std::cmp::min_by_key(intel, xilinx, misfit)),
            (intel, xilinx) => intel.or_else(|error| xilinx.map_err(|_| error)),
        }
    }
}

#[derive(Debug)]
pub struct Design {
    #[doc(hidden)]
    pub program: Program,
    pub dialect: Dialect,
    pub flags: Flags,
    /// Kept, since finding one walks all that the kernel calls.
    shapes: Arena<FunctionId, OnceLock<KernelShape>>,
    lowered: OnceLock<Result<Option<Box<Design>>, Diagnostic>>,
    pub(crate) facts: crate::facts::Cache,
}

#[doc(hidden)]
impl std::ops::Deref for Design {
    type Target = Program;
    fn deref(&self) -> &Program {
        &self.program
    }
}

/// How a kernel is started.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KernelShape {
    /// Whether it is written for exactly one work-item: it asks for no ID, and for no larger group.
    pub is_single_work_item: bool,
    pub is_autorun: bool,
    pub compute_units: [u64; 3],
    pub required_group_size: Option<[u64; 3]>,
    pub max_group_size: Option<[u64; 3]>,
}

#[doc(hidden)]
impl Design {
    pub fn facts(&self) -> crate::facts::Facts<'_> {
        crate::facts::Facts::of(self)
    }

    /// What it was read from, with every file that it includes.
    pub fn input(&self) -> Input {
        Input { sources: self.unit.sources.clone(), main: self.unit.main, flags: self.flags.clone() }
    }

    /// The program that runs: this one, with any `sdf` and `bsp` pipes lowered to channels. That is done once.
    pub fn runnable(&self) -> Result<&Design, Diagnostic> {
        let lowered = self.lowered.get_or_init(|| Ok(super::pipe_models::lowered(self)?.map(Box::new)));
        Ok(lowered.as_ref().map_err(Clone::clone)?.as_deref().unwrap_or(self))
    }

    /// Whether reading or tracing it takes so long that more threads pay.
    pub(crate) fn is_large(&self) -> bool {
        self.unit.code_length > 4_000
    }

    pub fn has_pipe_models(&self) -> bool {
        self.vars.ids().any(|var| super::pipe_models::is_extended(self, var))
    }

    /// What an attribute or pragma means to this dialect's compiler. The other vendor's mean nothing.
    pub fn hint(&self, annotation: AnnotationId) -> Option<Hint> {
        if self.language != Language::OpenCl && self[annotation].name == "HLS" {
            return self.hls_pragma(annotation).map(super::hls::Pragma::hint);
        }
        let arguments = Arguments { program: self, hint: &self[annotation] };
        let is_pragma = matches!(self[annotation].syntax, Syntax::Pragma(_));
        let hint = match (self.dialect, is_pragma, self[annotation].name.as_str()) {
            (_, false, "reqd_work_group_size") => Some(Hint::RequiredGroupSize(arguments.amounts())),
            (Dialect::Intel, false, "opencl_unroll_hint") => Some(arguments.unroll(Unroll::Off)),
            (Dialect::Xilinx, false, "opencl_unroll_hint") => Some(arguments.unroll(Unroll::Full)),
            // On Xilinx the bare pragma only allows unrolling.
            (Dialect::Xilinx, true, "unroll") if arguments.hint.arguments.is_empty() => None,
            (Dialect::Xilinx, true, "unroll" | "nounroll") => intel::read_pragma(&arguments),
            _ if self.vendor_of(annotation) != Some(self.dialect) => return None,
            (Dialect::Intel, true, _) => intel::read_pragma(&arguments),
            (Dialect::Intel, false, _) => intel::read_attribute(&arguments),
            (Dialect::Xilinx, true, _) => None,
            (Dialect::Xilinx, false, _) => xilinx::read_attribute(&arguments),
        };
        Some(hint.unwrap_or(Hint::Other))
    }

    /// One argument of an attribute or pragma, as a number.
    pub fn amount(&self, annotation: AnnotationId, index: usize) -> Option<Amount> {
        Arguments { program: self, hint: &self[annotation] }.amount(index)
    }

    pub fn vendor_of(&self, annotation: AnnotationId) -> Option<Dialect> {
        match self[annotation].syntax {
            Syntax::Pragma(_) => vocabulary::pragma(&self[annotation].name),
            Syntax::Attribute { .. } => vocabulary::attribute(&self[annotation].name),
        }
    }

    /// The hints among the annotations of a statement, variable or function.
    pub fn hints<'a>(
        &'a self,
        annotations: &'a [AnnotationId],
    ) -> impl Iterator<Item = (AnnotationId, Hint)> + 'a {
        annotations.iter().filter_map(|&annotation| Some((annotation, self.hint(annotation)?)))
    }

    /// What a loop's hints say about unrolling it.
    pub fn unroll(&self, stmt: StmtId) -> Option<Unroll> {
        let unroll = |(_, hint)| if let Hint::Unroll(unroll) = hint { Some(unroll) } else { None };
        self.hints(&self[stmt].annotations).find_map(unroll)
    }

    /// Whether a hint allows its loop one iteration at a time.
    pub fn is_serial_hint(&self, hint: AnnotationId) -> bool {
        self[hint].name == "max_concurrency" && self.amount(hint, 0).is_some_and(|cap| cap.value == Some(1))
    }

    /// The depth that a channel or pipe is declared with.
    pub fn declared_depth(&self, channel: VarId) -> Option<Amount> {
        let depth = |(_, hint)| if let Hint::Depth(depth) = hint { Some(depth) } else { None };
        self.hints(&self[channel].annotations).find_map(depth)
    }

    pub fn kernel_shape(&self, kernel: FunctionId) -> KernelShape {
        *self.shapes[kernel].get_or_init(|| self.find_shape(kernel))
    }

    fn find_shape(&self, kernel: FunctionId) -> KernelShape {
        let triple = |amounts: &[Amount]| {
            std::array::from_fn(|axis| {
                amounts.get(axis).and_then(|amount| amount.value).map_or(1, |n| n.max(1) as u64)
            })
        };
        let has_only_streams =
            self[kernel].parameters.iter().all(|&var| self.types.channel_element(self[var].ty).is_some());
        let mut shape = KernelShape {
            is_single_work_item: false,
            is_autorun: false,
            compute_units: [1; 3],
            required_group_size: None,
            max_group_size: None,
        };
        for (_, hint) in self.hints(&self[kernel].annotations) {
            match hint {
                Hint::SingleWorkItem => shape.is_single_work_item = true,
                // In C++ a kernel without a control interface still gets its other arguments from the host.
                Hint::Autorun => shape.is_autorun = self.language == Language::OpenCl || has_only_streams,
                Hint::ComputeUnits(counts) => shape.compute_units = triple(&counts),
                Hint::RequiredGroupSize(sizes) => shape.required_group_size = Some(triple(&sizes)),
                Hint::MaxGroupSize(sizes) => shape.max_group_size = Some(triple(&sizes)),
                _ => {}
            }
        }
        use WorkItemQuery::{GlobalId, GroupId, LocalId};
        let needs_many = |expr| match self.as_builtin(expr) {
            Some((Builtin::WorkItem(GlobalId | LocalId | GroupId), _)) => true,
            Some((Builtin::Barrier, _)) => shape.required_group_size.is_none(),
            // Xilinx runs every work-item that the host asks for, and these let each do its own share.
            // A kernel in C++ has no work-items.
            Some((Builtin::Atomic(_), _)) => {
                (self.dialect, self.language) == (Dialect::Xilinx, Language::OpenCl)
                    && shape.required_group_size.is_none()
            }
            _ => false,
        };
        shape.is_single_work_item |= shape.required_group_size.is_none_or(|size| size == [1; 3])
            && !self.reachable_exprs(kernel).any(needs_many);
        shape
    }

    /// How many of a vendor's hints and built-ins the compiled code holds.
    pub fn count_constructs(&self, vendor: Dialect) -> usize {
        let hints = self.annotations.ids().filter(|&annotation| self.vendor_of(annotation) == Some(vendor));
        let names =
            self.unit.code().filter(|&token| vocabulary::identifier(self.unit.text(token)) == Some(vendor));
        hints.count() + names.count()
    }

    /// False if the kernel says that no host launches it with a global offset.
    pub fn allows_global_offset(&self, kernel: FunctionId) -> bool {
        self.hints(&self[kernel].annotations).all(|(_, hint)| hint != Hint::ZeroGlobalOffset)
    }

    /// Whether all calls on this pipe wait, since its declaration says so.
    pub fn is_blocking(&self, pipe: VarId) -> bool {
        self.hints(&self[pipe].annotations).any(|(_, hint)| hint == Hint::Blocking)
    }
}

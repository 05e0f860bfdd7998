//! The boundary between Rust and native code: making it executable, entering it, and the calls back.
//!
//! Native code is sound for the reasons that the handlers are. It touches the registers of its own kernel,
//! counters, probes and queues of its own module, and objects only after the comparison with an open window.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{LazyLock, Mutex, PoisonError};

use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{AbiParam, Function, InstBuilder, Signature, Value};
use cranelift_codegen::isa::{CallConv, OwnedTargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{Module, default_libcall_names};

use super::turns::Turns;
use crate::interp::channel::Queue;
use crate::interp::comparison::Probe;
use crate::interp::instance::Instance;
use crate::interp::memory::Window;
use crate::interp::{Device, Pause};
use crate::ir::Instruction;

/// The processor that we run on. None if it gets no native code.
pub(super) static HOST: LazyLock<Option<Host>> = LazyLock::new(Host::new);

pub(super) struct Host {
    pub isa: OwnedTargetIsa,
    /// Calls [`assist`] and changes no register, so that a slow path costs the fast one nothing.
    pub assist: Executable,
}

impl Host {
    fn new() -> Option<Self> {
        cfg!(all(target_endian = "little", target_pointer_width = "64")).then_some(())?;
        let mut flags = settings::builder();
        // The bytecode is optimised already, and the tests compare the results with the interpreter's.
        for (name, value) in [
            ("opt_level", "none"),
            ("enable_verifier", "false"),
            ("unwind_info", "false"),
            ("enable_probestack", "true"),
            ("probestack_strategy", "inline"),
        ] {
            flags.set(name, value).expect("Cranelift has this setting");
        }
        let isa = cranelift_native::builder().ok()?.finish(settings::Flags::new(flags)).ok()?;
        let mut function = Function::new();
        function.signature = signature(CallConv::PreserveAll, 3, 0);
        let block = function.dfg.make_block();
        let arguments = [(); 3].map(|()| function.dfg.append_block_param(block, I64));
        let mut cursor = FuncCursor::new(&mut function);
        cursor.insert_block(block);
        call(&mut cursor, signature(isa.default_call_conv(), 3, 0), assist as *const u8, &arguments);
        cursor.ins().return_(&[]);
        Some(Self { assist: Executable::new(&isa, function)?, isa })
    }
}

/// One whose parameters and results are all words.
pub(super) fn signature(call_conv: CallConv, parameters: usize, results: usize) -> Signature {
    let words = |count| vec![AbiParam::new(I64); count];
    Signature { params: words(parameters), returns: words(results), call_conv }
}

pub(super) fn call(
    cursor: &mut FuncCursor,
    signature: Signature,
    callee: *const u8,
    arguments: &[Value],
) -> Option<Value> {
    let known = cursor.func.dfg.signatures.iter().find(|&(_, known)| *known == signature).map(|(id, _)| id);
    let signature = known.unwrap_or_else(|| cursor.func.import_signature(signature));
    let callee = cursor.ins().iconst(I64, callee.expose_provenance() as i64);
    let call = cursor.ins().call_indirect(signature, callee, arguments);
    cursor.func.dfg.inst_results(call).first().copied()
}

/// Machine code in pages of its own, which are never writable and executable at once.
pub(super) struct Executable {
    address: usize,
    pages: Mutex<Option<JITModule>>,
}

impl Executable {
    /// None if Cranelift refuses the function or the system refuses executable memory.
    pub fn new(isa: &OwnedTargetIsa, function: Function) -> Option<Self> {
        let signature = function.signature.clone();
        let mut context = cranelift_codegen::Context::for_function(function);
        let compiled = context.compile(&**isa, &mut ControlPlane::default()).ok()?;
        // A relocation is a call into a library, for an instruction that this processor lacks.
        let bytes = Some(compiled.code_buffer()).filter(|_| compiled.buffer.relocs().is_empty())?;
        let mut executable = Self { address: 0, pages: Mutex::new(None) };
        let builder = JITBuilder::with_isa(isa.clone(), default_libcall_names());
        let pages = executable.pages.get_mut().ok()?.insert(JITModule::new(builder));
        let id = pages.declare_anonymous_function(&signature).ok()?;
        pages.define_function_bytes(id, compiled.buffer.alignment.into(), bytes, &[]).ok()?;
        pages.finalize_definitions().ok()?;
        executable.address = pages.get_finalized_function(id).expose_provenance();
        Some(executable)
    }

    pub fn function(&self) -> *const u8 {
        std::ptr::with_exposed_provenance(self.address)
    }
}

impl Drop for Executable {
    fn drop(&mut self) {
        if let Some(pages) = self.pages.get_mut().unwrap_or_else(PoisonError::into_inner).take() {
            // SAFETY: whoever runs the code holds it.
            unsafe { pages.free_memory() };
        }
    }
}

/// What a routine works with, besides its frame.
pub(super) struct Context<'a, 'b, 'c> {
    pub windows: *const Window,
    pub window_count: usize,
    pub counts: *mut u64,
    pub probes: *mut Probe,
    pub queues: *mut Queue,
    pub transfers: *mut u64,
    pub code: *const Instruction,
    /// There are some if the routine passes turns.
    pub turns: Option<&'a mut Turns>,
    pub undefined: u8,
    /// The instruction at which the routine has stopped.
    pub next: usize,
    /// Whether that is a channel call which the routine could not make.
    pub is_undone: bool,
    /// Whether it has faulted, or its slow path has panicked.
    pub has_failed: bool,
    failure: Option<std::thread::Result<Pause>>,
    instance: *mut Instance<'b>,
    device: *mut Device<'c>,
}

/// Takes the context, the frame, the number of an entry and the deadline, and gives the new deadline.
///
/// The deadline is the fuel plus the position in the code. So only a jump changes it, and yet the steps
/// are known exactly at any instruction.
type Entry = unsafe extern "C" fn(*mut Context, *mut u64, u64, i64) -> i64;

/// Runs a routine from `entry`, which is at `instance.next`, and moves that on. Tells whether it has
/// left the instruction there to the slow path, and fails at a fault.
///
/// # Safety
/// `function` must be that of a live routine which was made for this kernel and suits this launch.
#[inline]
pub(super) unsafe fn enter(
    function: *const u8,
    entry: u16,
    turns: Option<&mut Turns>,
    instance: &mut Instance,
    device: &mut Device,
    fuel: &mut i64,
) -> Result<bool, Pause> {
    let (frame, deadline) = (instance.frame, *fuel + instance.next as i64);
    let mut context = Context {
        windows: instance.windows.as_ptr(),
        window_count: instance.windows.len(),
        counts: device.counts.as_mut_ptr(),
        probes: device.comparisons.as_mut_ptr(),
        queues: device.channels.as_mut_slice().as_mut_ptr(),
        transfers: &raw mut device.transfers,
        code: instance.kernel.code.as_ptr(),
        turns,
        undefined: device.settings.undefined,
        next: 0,
        is_undone: false,
        has_failed: false,
        failure: None,
        instance,
        device,
    };
    // SAFETY: a routine has this signature, and no slow path moves the tables of the context.
    let deadline = unsafe {
        std::mem::transmute::<*const u8, Entry>(function)(&mut context, frame, entry.into(), deadline)
    };
    context.turns.into_iter().for_each(|turns| turns.report(instance, device));
    instance.next = context.next;
    // The instruction that has failed counts too.
    *fuel = deadline - context.next as i64 - i64::from(context.has_failed);
    match context.failure {
        None => Ok(context.is_undone),
        Some(Ok(fault)) => Err(fault),
        Some(Err(panic)) => resume_unwind(panic),
    }
}

/// Runs the instructions from `first` to `last` by the slow path. Their operands are in the frame, and
/// their results go there.
extern "C" fn assist(context: &mut Context, first: usize, last: usize) {
    // SAFETY: `enter` has lent them out until the routine returns.
    let (instance, device) = unsafe { (&mut *context.instance, &mut *context.device) };
    for at in first..=last {
        // A panic, as of an observer, cannot unwind through native code.
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            context.turns.iter_mut().for_each(|turns| turns.report(instance, device));
            instance.run_slowly(device, &instance.kernel.code[at]).err()
        }));
        if let Some(failure) = outcome.transpose() {
            (context.next, context.has_failed, context.failure) = (at, true, Some(failure));
            return;
        }
    }
}

/// The result of a pure instruction that has no native form.
pub(super) extern "C" fn evaluate(instruction: &Instruction, a: u64, b: u64, c: u64) -> u64 {
    instruction.evaluate([a, b, c])
}

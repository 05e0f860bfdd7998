//! A `bsp` pipe is a slot for each work-item that reads it.
//!
//! The writers fill a local array. At a fence one work-item sends the whole array, and at the reader's
//! fence one work-item receives it into a local array there.

use super::*;

/// Intel's largest work-group for a kernel that has a barrier and names no size.
const DEFAULT_SLOTS: u64 = 256;
const FLAG: &str = "CLK_BSP_MEM_FENCE";
const BARRIER: &str = "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);";
const ITEM: &str =
    "(get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) + get_local_id(0)";

pub(super) fn slots(design: &Design, pipe: &Pipe) -> u64 {
    let reads = |kernel: &FunctionId| {
        calls(design).iter().any(|call| {
            call.function == *kernel
                && !call.writes()
                && design.unit.text(call.arguments[0].first) == design[pipe.vars[0]].name
        })
    };
    let shape = design.kernels().map(|(id, _)| id).find(reads).map(|reader| design.kernel_shape(reader));
    let group = shape.and_then(|shape| shape.required_group_size.or(shape.max_group_size));
    group.map_or(DEFAULT_SLOTS, |size| size.into_iter().fold(1, u64::saturating_mul))
}

/// The kernel that writes it and the one that reads it. None if it is not used at all.
pub(super) fn ends(
    design: &Design,
    name: &str,
    pipe: &Pipe,
) -> Result<Option<(FunctionId, FunctionId)>, Refusal> {
    let mut ends = [None; 2];
    for call in &pipe.calls {
        let wanted = if call.writes() { ("write_bsp_pipe", 3) } else { ("read_bsp_pipe", 2) };
        if (&*call.name, call.arguments.len()) != wanted || call.arguments[0].first != call.arguments[0].last
        {
            return Err(call.refusal("does not fit a `bsp` pipe, which takes `write_bsp_pipe(p, value, to)` and `read_bsp_pipe(p, &x)`"));
        } else if !design[call.function].is_kernel {
            return Err(call.refusal("must be called in the kernel itself"));
        } else if *ends[usize::from(call.writes())].get_or_insert(call.function) != call.function {
            return Err(call
                .refusal(format_args!("is called on `{name}` in two kernels; give each a pipe of its own")));
        }
    }
    match (ends, pipe.calls.first()) {
        ([Some(reader), Some(writer)], _) => Ok(Some((writer, reader))),
        (_, Some(call)) => {
            Err(call.refusal(format_args!("has no partner: no kernel uses the other end of `{name}`")))
        }
        _ => Ok(None),
    }
}

impl Lowering<'_> {
    fn fresh(&self, wanted: &str) -> String {
        crate::edit::unused_name(&self.design.unit, wanted)
    }

    /// The fences that may come next after a write, or last before a read.
    fn fences_of(&self, call: &Call, fences: &[StmtId]) -> Vec<StmtId> {
        let design = self.design;
        let mut ordered = fences.to_vec();
        if !call.writes() {
            ordered.reverse();
        }
        let nearest = ordered
            .iter()
            .copied()
            .find(|&fence| (design[fence].tokens.first > call.tokens.first) == call.writes());
        let wrapped = ordered.iter().copied().find(|&fence| {
            let mut loops = design.ancestors(fence).filter(|&outer| design.as_loop(outer).is_some());
            let shared = loops.find(|&outer| design[outer].tokens.contains(call.tokens));
            shared.is_some_and(|outer| {
                nearest.is_none_or(|nearest| !design[outer].tokens.contains(design[nearest].tokens))
            })
        });
        nearest.into_iter().chain(wrapped).collect()
    }

    pub(super) fn bsp_kernel(
        &mut self,
        kernel: FunctionId,
        pipes: &BTreeMap<&str, Pipe>,
    ) -> Result<(), Refusal> {
        let (design, unit) = (self.design, &self.design.unit);
        let Some(body) = design[kernel].body else { return Ok(()) };
        let is_fence = |&stmt: &StmtId| {
            let tokens = design[stmt].tokens;
            matches!(unit.text(tokens.first), "barrier" | "work_group_barrier")
                && tokens.iter().any(|token| unit.text(token) == FLAG)
        };
        let fences: Vec<_> = design.stmts_in(body).filter(is_fence).collect();
        let (item, slot) = (self.fresh("bsp_item"), self.fresh("bsp_slot"));
        // The declarations and the first contents of the arrays, and what each fence sends and receives.
        let (mut arrays, mut clears) = (Vec::new(), Vec::new());
        let mut moves = BTreeMap::<StmtId, [Vec<String>; 2]>::new();
        for (name, pipe) in pipes.iter().filter(|(_, pipe)| pipe.model == Model::BulkSynchronous) {
            let (count, ty) = (slots(design, pipe), self.item_type(pipe));
            let is_number = design
                .types
                .channel_element(design[pipe.vars[0]].ty)
                .is_some_and(|it| design.types.lanes(it).is_some());
            let zero = if is_number { "0".into() } else { format!("({ty}){{0}}") };
            let (outbox, inbox) =
                (self.fresh(&format!("{name}_outbox")), self.fresh(&format!("{name}_inbox")));
            // Intel needs all work-items to go round a loop that holds a channel call, so the test is inside.
            let each = format!("for (uint {slot} = 0; {slot} < {count}; {slot}++)\n\tif ({item} == 0)");
            let is_own = pipe.calls.iter().all(|call| call.function == kernel);
            for call in pipe.calls.iter().filter(|call| call.function == kernel) {
                let (array, lowered, side) = match call.arguments[..] {
                    [_, value, to] => {
                        (&outbox, format!("{outbox}[{}] = {}", text(unit, to), self.item(value)), "after")
                    }
                    _ => (&inbox, format!("{} = {inbox}[{item}]", self.item(call.arguments[1])), "before"),
                };
                self.replace_call(call, lowered)?;
                if !arrays.contains(&format!("__local {ty} {array}[{count}];")) {
                    arrays.push(format!("__local {ty} {array}[{count}];"));
                    clears.push(format!("{each}\n\t\t{array}[{slot}] = {zero};").replace('\n', "\n\t"));
                }
                let send = if is_own {
                    format!("{inbox}[{slot}] = {outbox}[{slot}]")
                } else {
                    format!("write_channel_intel({name}, {outbox}[{slot}])")
                };
                let step = match call.writes() {
                    true => Some(format!("{each} {{\n\t\t{send};\n\t\t{outbox}[{slot}] = {zero};\n\t}}")),
                    false => (!is_own)
                        .then(|| format!("{each}\n\t\t{inbox}[{slot}] = read_channel_intel({name});")),
                };
                let around = self.fences_of(call, &fences);
                around.first().ok_or_else(|| {
                    call.refusal(format_args!("needs a `barrier({FLAG})` {side} it in its kernel"))
                })?;
                for fence in around {
                    let steps = &mut moves.entry(fence).or_default()[usize::from(!call.writes())];
                    steps.extend(step.clone().filter(|step| !steps.contains(step)));
                }
            }
        }
        if !arrays.is_empty() {
            let (open, arrays, clears) =
                (self.span(design[body].tokens.first.into())?, arrays.join("\n\t"), clears.join("\n\t"));
            let start = format!("\n\t{arrays}\n\tconst uint {item} = {ITEM};\n\t{clears}\n\t{BARRIER}");
            self.edits.push(Edit::insert_after(open, self.fitted(open, &start)));
        }
        for fence in fences {
            let [mut steps, receives] = moves.remove(&fence).unwrap_or_default();
            // Intel may otherwise wait to receive before it has sent.
            let is_exchange = !self.is_compact && !steps.is_empty() && !receives.is_empty();
            steps.extend(
                is_exchange.then(|| "mem_fence(CLK_CHANNEL_MEM_FENCE);".into()).into_iter().chain(receives),
            );
            let lines = format!("{BARRIER}\n{}\n{BARRIER}", steps.join("\n"));
            let is_in_block = design.is_in_block(fence);
            self.replace(
                design[fence].tokens,
                &match () {
                    _ if steps.is_empty() => BARRIER.into(),
                    _ if is_in_block => lines,
                    _ => format!("{{\n\t{}\n}}", lines.replace('\n', "\n\t")),
                },
            )?;
        }
        Ok(())
    }
}

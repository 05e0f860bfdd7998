//! A `bsp` pipe is a slot for each work-item that reads it.
//!
//! The writers fill a local array. At a fence one work-item sends the whole array, and at the reader's
//! fence one work-item receives it into a local array there.

use super::*;
use crate::sema::BinaryOp;

/// Intel's largest work-group for a kernel that has a barrier and names no size.
const DEFAULT_SLOTS: u64 = 256;
const FLAG: &str = "CLK_BSP_MEM_FENCE";

fn barrier() -> Code {
    let [local, global] = ["CLK_LOCAL_MEM_FENCE", "CLK_GLOBAL_MEM_FENCE"].map(Expr::name);
    Expr::call("barrier", [local.binary(BinaryOp::BitOr, global)]).into()
}

/// The number of the work-item in its group.
fn item_number() -> Expr {
    let ask = |query, axis: i64| Expr::call(query, [axis.into()]);
    let add_axis = |outer, axis| outer * ask("get_local_size", axis) + ask("get_local_id", axis);
    [1, 0].into_iter().fold(ask("get_local_id", 2), add_axis)
}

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
        let fresh = |wanted: &str| Expr::name(crate::edit::unused_name(unit, wanted));
        let (item, slot) = (fresh("bsp_item"), fresh("bsp_slot"));
        // The declarations and the first contents of the arrays, and what each fence sends and receives.
        let (mut arrays, mut clears) = (Vec::new(), Vec::new());
        let mut moves = BTreeMap::<StmtId, [Vec<Code>; 2]>::new();
        for (name, pipe) in pipes.iter().filter(|(_, pipe)| pipe.model == Model::BulkSynchronous) {
            let (count, ty) = (slots(design, pipe), self.item_type(pipe));
            let is_number = design
                .types
                .channel_element(design[pipe.vars[0]].ty)
                .is_some_and(|it| design.types.lanes(it).is_some());
            let zero = if is_number { 0.into() } else { Expr::list([0.into()]).cast(&ty) };
            let (outbox, inbox) = (fresh(&format!("{name}_outbox")), fresh(&format!("{name}_inbox")));
            let cell = |array: &Expr| array.clone().index(&slot);
            // Intel needs all work-items to go round a loop that holds a channel call, so the test is inside.
            let each_slot = |body: Code| {
                let (init, end) = (Declaration::new("uint", &slot).init(0), Expr::name(count));
                let body = Code::when(item.clone().equals(0), body);
                Code::for_loop(init, slot.clone().lt(end), slot.clone().increment(), body)
            };
            let is_own = pipe.calls.iter().all(|call| call.function == kernel);
            for call in pipe.calls.iter().filter(|call| call.function == kernel) {
                let value = self.item(call.arguments[1]);
                let (array, lowered, side) = match call.arguments[..] {
                    [_, _, to] => {
                        (&outbox, outbox.clone().index(Expr::written(text(unit, to))).assign(value), "after")
                    }
                    _ => (&inbox, value.assign(inbox.clone().index(&item)), "before"),
                };
                self.replace_call(call, lowered)?;
                let declaration =
                    Declaration::new(format_args!("__local {ty}"), array).array(Expr::name(count));
                if !arrays.contains(&declaration) {
                    arrays.push(declaration);
                    clears.push(each_slot(cell(array).assign(&zero).into()));
                }
                let send = match is_own {
                    true => cell(&inbox).assign(cell(&outbox)),
                    false => write_channel(Expr::name(name), cell(&outbox)),
                };
                let step = match call.writes() {
                    true => Some(Code::from(send).then(cell(&outbox).assign(&zero))),
                    false => (!is_own).then(|| cell(&inbox).assign(read_channel(Expr::name(name))).into()),
                };
                let step = step.map(each_slot);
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
            let open = self.span(design[body].tokens.first.into())?;
            let number = Declaration::new("const uint", &item).init(item_number());
            let start = Code::from_iter(arrays).then(number).then(Code::from_iter(clears)).then(barrier());
            let lines = Code::blank().then(start.indented());
            self.edits.push(Edit::insert_after(open, self.fitted(open, &lines.to_string())));
        }
        for fence in fences {
            let [sends, receives] = moves.remove(&fence).unwrap_or_default().map(Code::from_iter);
            // Intel may otherwise wait to receive before it has sent.
            let is_exchange = !self.is_compact && !sends.is_empty() && !receives.is_empty();
            let order = is_exchange.then(|| Expr::call("mem_fence", [Expr::name("CLK_CHANNEL_MEM_FENCE")]));
            let steps = sends.then(order).then(receives);
            let code = if steps.is_empty() { barrier() } else { barrier().then(steps).then(barrier()) };
            let code = if design.is_in_block(fence) { code } else { code.into_statement() };
            self.replace(design[fence].tokens, code)?;
        }
        Ok(())
    }
}

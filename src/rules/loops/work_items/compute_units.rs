//! The compute units of an NDRange kernel become more lanes.

use crate::dialect::{Amount, Hint};
use crate::finding::Fidelity::Approximate;
use crate::rules::engine::{Report, Rewriter, Rule};
use crate::sema::FunctionId;

pub const RULE: Rule = Rule {
    name: "compute-units",
    explanation: "\
Turns the compute units of an NDRange kernel into lanes, for `--target vitis-cpp`.

Intel deals the work-groups out to its copies of a kernel. A C++ kernel is started once, so it gets the same
number of work-items a cycle by unrolling the loops over them, and the host stays as it is. The number is
rounded up to a power of two, which is what memory words and banks hold.

```c
// Before
__attribute__((num_compute_units(2), num_simd_work_items(4))) kernel void scale(...)

// After
for (size_t item = 0; item < global_size_0; item++) {
    #pragma HLS unroll factor=8
```",
    apply: |rw| {
        for (kernel, _) in rw.design.kernels() {
            widen(rw, kernel);
        }
    },
};

fn widen(rw: &mut Rewriter, kernel: FunctionId) -> Option<()> {
    let (design, shape) = (rw.design, rw.design.kernel_shape(kernel));
    let has_copies = shape.compute_units != [1; 3] && !shape.is_single_work_item && !shape.is_autorun;
    (has_copies && rw.may_restructure(kernel)).then_some(())?;
    let (mut lanes, mut units, mut simd) = (Amount::from(1), None, None);
    for (id, hint) in design.hints(&design[kernel].annotations) {
        let factors = match hint {
            Hint::ComputeUnits(counts) => units.replace(id).is_none().then_some(counts)?,
            Hint::Simd(count) => simd.replace(id).is_none().then_some(vec![count])?,
            _ => continue,
        };
        lanes = factors.iter().fold(lanes, |all, factor| all.times(factor));
    }
    let count = u16::try_from(lanes.value?).ok()?;
    let lanes =
        if count.is_power_of_two() { lanes } else { i64::from(count.checked_next_power_of_two()?).into() };

    let (mut editor, units) = (rw.editor(), design[units?].tokens);
    editor.replace(
        simd.map_or(units, |id| design[id].tokens),
        Hint::Simd(lanes.clone()).write(design.dialect)?.inner(),
    );
    if simd.is_some() {
        editor.replace(units, Hint::ComputeUnits(vec![1.into()]).write(design.dialect)?.inner());
    }
    let message = format!("`num_compute_units` became lanes: {} work-items run side by side", lanes.value?);
    rw.restructure(kernel, Report::new(rw.locate(units), Approximate, message), editor).then_some(())
}

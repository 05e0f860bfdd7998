//! Work-items in lock step give what they give one by one.

use hlsport::run::{Options, Run};

use crate::{problems, try_run};

fn run_in(body: &str, sizes: &str, batches_after: Option<u64>) -> Run {
    let source = format!(
        "kernel void k(global int *out, global const int *in) {{
            int id = get_global_id(0) + get_global_size(0) * get_global_id(1), own = get_local_id(0);
            {body}
        }}"
    );
    let launch = format!(
        "buffers.out = {{ type = 'int', len = 400 }}
         buffers.in = {{ type = 'int', len = 400, random = [1, 99] }}
         [[launch]]\nkernel = 'k'\nargs = ['out', 'in']\n{sizes}"
    );
    let mut options = Options::default();
    options.settings.batches_after = batches_after;
    options.settings.steps = 50_000_000;
    try_run(&source, &launch, &options).unwrap_or_else(|error| panic!("{error}\n{source}"))
}

const SIZES: [&str; 4] = [
    "global = [400]\nlocal = [100]",
    "global = [384]\nlocal = [128]",
    "global = [20, 9]\nlocal = [10, 1]",
    "global = [131]",
];

#[test]
fn results_do_not_change() {
    for body in [
        "int n = in[id], steps = 0; while (n != 1) { n = n % 2 ? 3 * n + 1 : n / 2; steps++; } out[id] = steps;",
        "if (in[id] < 30) return; switch (in[id] % 4) { case 0: out[id] = 1; case 1: out[id] += 2; break; default: out[id] = 7; }",
        "int seen[8]; for (int i = 0; i < 8; i++) seen[i] = id + i; seen[in[id] % 8] = 0; out[id] = seen[3] + seen[in[id] % 5];",
        "struct { float4 v; int n; } a = { (float4)(in[id]), id }, b; b = a; out[id] = length(b.v) * exp(0.01f * b.n);",
        "atomic_add(&out[in[id] % 7], get_group_id(0) + get_group_id(1) + own);",
        "local int tile[128]; int size = get_local_size(0), sum = 0;
         for (int round = 0; round < 3; round++) {
             tile[own] = in[id] + sum; barrier(CLK_LOCAL_MEM_FENCE);
             if (own % 3) sum += tile[(own + round + 1) % size];
             barrier(CLK_LOCAL_MEM_FENCE);
         }
         out[id] = sum;",
        "int i = in[id]; again: if (i % 5) { i += id % 4 + 1; goto again; } out[id] = i;",
    ] {
        for sizes in SIZES {
            let [single, batched] = [None, Some(0)].map(|after| run_in(body, sizes, after));
            assert_eq!(problems(&batched), [""; 0], "{body}\n{sizes}");
            assert_eq!(
                single.array("out").unwrap().bytes,
                batched.array("out").unwrap().bytes,
                "{body}\n{sizes}"
            );
        }
    }
}

#[test]
fn faults_and_warnings_name_the_same_work_item() {
    for body in [
        "out[id == 217 ? 400 : id] = 1;",
        "out[id] = 10 / (id - 333);",
        "int unset[2]; unset[0] = 1; out[id] = unset[id == 250];",
        "if (id != 277) barrier(CLK_LOCAL_MEM_FENCE);",
    ] {
        let [single, batched] = [None, Some(0)].map(|after| problems(&run_in(body, SIZES[0], after)));
        assert_eq!((single.len(), &single), (1, &batched), "{body}");
    }
}

/// No device promises this, but work-items in their natural order get through it.
#[test]
fn a_work_item_can_wait_for_the_one_before() {
    let body = "int before = 0; while (id && !(before = atomic_add(&out[id - 1], 0))); atomic_add(&out[id], before + 1);";
    let [single, batched] = [None, Some(0)].map(|after| run_in(body, "global = [20]", after));
    assert_eq!(problems(&batched), [""; 0]);
    assert_eq!(single.array("out").unwrap().bytes, batched.array("out").unwrap().bytes);
}

#[test]
fn lock_step_is_really_taken() {
    // Only in lock step have all read their neighbour before any writes.
    let body = "int left = id ? out[id - 1] : 0; out[id] = left + 1;";
    let last = |after| run_in(body, "global = [40]", after).array("out").unwrap().bytes[39 * 4];
    assert_eq!([last(None), last(Some(0))], [40, 1]);
}

//! What a port must keep although no run of it shows the loss: hints, `volatile`, and the limits of Vitis.

use hlsport::cpp::Package;
use hlsport::dialect::signature::WorkSize;
use hlsport::dialect::{Input, Target};
use hlsport::port::{Options, Status};
use hlsport::preprocess::Flags;

use super::{kernel, port_of, source};

const CHANNELS: &str = "#pragma OPENCL EXTENSION cl_intel_channels : enable\n";

fn manual(package: &Package) -> Vec<&str> {
    package.findings.iter().filter(|it| it.is_manual()).map(|it| &it.message[..]).collect()
}

fn pragmas(text: &str, name: &str) -> Vec<String> {
    let port = source(&port_of(text));
    let all = port.lines().filter_map(|line| line.trim().strip_prefix("#pragma HLS "));
    all.filter(|pragma| pragma.starts_with(name)).map(String::from).collect()
}

#[test]
fn the_signature_records_a_new_name_and_the_added_arguments() {
    let text =
        "__attribute__((num_compute_units(4))) kernel void rows(global int *p) { p[get_group_id(1)] = 1; }
         kernel void write(global int *p) { *p = 2; }";
    let [rows, write] = &super::calls(text, &port_of(text))[..] else { panic!("there are two kernels") };
    assert_eq!((&*rows.name, &*write.original, &*write.name), ("rows", "write", "write_kernel"));
    let added = Vec::from_iter(rows.arguments[1..].iter().map(|&(_, passed)| passed));
    let expected = [WorkSize::Global(0), WorkSize::Global(1), WorkSize::Local(0), WorkSize::Local(1)];
    assert_eq!(added, expected.map(hlsport::port::Passed::Size));
    assert_eq!(write.arguments.len(), 1);
}

#[test]
fn a_claim_covers_what_built_ins_and_helpers_write() {
    let text = "void put(global int *to, int i) { to[i] = i; }
        kernel void k(global int *restrict a, global int *restrict b, global int *restrict c, global int *restrict in, int n) {
        #pragma ivdep
        for (int i = 0; i < n; i++) { vstore2(vload2(i, in), i, a); put(b, i); atomic_inc(c + i); } }";
    let expected = ["a", "b", "c"].map(|name| format!("dependence variable={name} inter false"));
    assert_eq!(pragmas(text, "dependence"), expected);
}

#[test]
fn a_claim_leaves_out_a_shift_register() {
    for clause in ["", "array(line)"] {
        let text = format!(
            "kernel void k(global int *restrict data, int n) {{ int line[1500] = {{0}};
            #pragma ivdep {clause}
            for (int t = 0; t < n; t++) {{
                #pragma unroll
                for (int i = 1499; i > 0; i--) line[i] = line[i - 1];
                line[0] = data[t]; int sum = 0;
                #pragma unroll
                for (int i = 0; i < 1500; i++) sum ^= line[i] + i;
                data[t] = sum; }} }}"
        );
        assert!(pragmas(&text, "dependence").iter().all(|it| !it.contains("=line")), "{clause}");
    }
}

#[test]
fn a_claim_does_not_spread_to_other_loops_or_work_items() {
    let nest = |outer: &str| {
        format!(
            "kernel void k(global int *p, int n) {{\n{outer}\nfor (int pass = 0; pass < n; pass++) {{
            #pragma ivdep
            for (int i = 0; i < 100; i++) p[i] += pass; }} }}"
        )
    };
    assert_eq!(pragmas(&nest(""), "loop_flatten"), ["loop_flatten off"]);
    assert!(pragmas(&nest("#pragma ivdep"), "loop_flatten").is_empty());
    let shared = "kernel void k(global int *p, int n) {
        #pragma ivdep
        for (int i = 0; i < n; i++) { p[get_global_id(0) + i] += 1; barrier(CLK_GLOBAL_MEM_FENCE); } }";
    assert!(pragmas(shared, "dependence").is_empty());
}

#[test]
fn partitions_stay_beside_banks_and_follow_a_variable_across_a_barrier() {
    let banked = "kernel void k(global int *p) {
        int t[8][2][4] __attribute__((numbanks(4), xcl_array_partition(complete, 2)));
        t[p[0]][p[1]][p[2]] = 1; p[3] = t[p[4]][0][0]; }";
    let expected = ["cyclic factor=4 dim=3", "complete dim=2"];
    assert_eq!(
        pragmas(banked, "array_partition"),
        expected.map(|it| format!("array_partition variable=t {it}"))
    );
    let per_item = "__attribute__((reqd_work_group_size(8, 1, 1), num_simd_work_items(4))) kernel void k(global int *p) {
        int pair[2] = {p[get_global_id(0)], 1}; barrier(CLK_GLOBAL_MEM_FENCE); p[get_global_id(0)] = pair[0] + pair[1]; }";
    let expected = ["complete dim=2", "cyclic factor=4 dim=1"];
    let own: Vec<_> = pragmas(per_item, "array_partition variable=pair ");
    assert_eq!(own, expected.map(|it| format!("array_partition variable=pair {it}")));
}

#[test]
fn volatile_stays_wherever_it_stands() {
    let port = source(&port_of(kernel("memory")));
    for kept in
        ["volatile Slot *", "volatile int4 *", "volatile int flag;", "Slot own = load_volatile(slots[0]);"]
    {
        assert!(port.contains(kept), "{kept} in {port}");
    }
    let lanes = port_of("kernel void k(volatile global int4 *p) { p[0].xy = (int2)(1, 2); }");
    assert_eq!(manual(&lanes).len(), 1);
}

#[test]
fn a_channel_that_no_stream_can_stand_for_is_manual() {
    let cases = [
        ("typedef struct { global int *at[2]; } token;", "", "carries a pointer"),
        ("typedef union { int all[129]; char first; } token;", "", "4128 bits"),
        ("typedef int token;", "__attribute__((depth(4194304)))", "4194304 places"),
    ];
    for (ty, depth, cause) in cases {
        let text = format!(
            "{CHANNELS}{ty} channel token c {depth};
            kernel void a() {{ token t; write_channel_intel(c, t); }} kernel void b() {{ read_channel_intel(c); }}"
        );
        let options = Options { check: None, ..Options::new(Target::VitisCpp) };
        let findings =
            hlsport::port(&Input::from_text("k.cl", text, Flags::default()), &options).unwrap().findings;
        let manual = Vec::from_iter(findings.iter().filter(|it| it.is_manual()));
        assert!(!manual.is_empty() && manual.iter().all(|it| it.message.contains(cause)), "{findings:?}");
    }
}

#[test]
fn a_macro_for_a_channel_built_in_stays_a_macro() {
    let port = source(&port_of(format!(
        "{CHANNELS}#define SEND write_channel_intel\n#define POLL read_channel_nb_intel\nchannel int c;
        kernel void a() {{ SEND(c, 1); }} kernel void b(global int *p) {{ bool ok; *p = POLL(c, &ok); }}"
    )));
    assert!(port.contains("{ c.write(1); }") || port.contains(" c.write(1);"), "{port}");
    assert!(port.contains("*p = ocl::read_nb(c, &ok);"), "{port}");
}

#[test]
fn each_port_of_a_channel_array_has_one_direction() {
    let port = source(&port_of(format!(
        "{CHANNELS}channel int hop[2];
        kernel void relay(int n) {{ for (int i = 0; i < n; i++) write_channel_intel(hop[1], read_channel_intel(hop[0])); }}"
    )));
    assert!(port.contains("hop_1.write(hop_0.read());"), "{port}");
}

#[test]
fn pointers_that_may_overlap_are_named_and_one_buffer_for_both_is_manual() {
    let text = |qualifier: &str| {
        format!(
            "kernel void k(global int *{qualifier} to, global int *from, global int *unused) {{ to[1] = from[0]; to[2] = from[1]; }}"
        )
    };
    assert!(source(&port_of(text(""))).contains("// Vitis takes to and from not to overlap"));
    assert!(!source(&port_of(text("restrict"))).contains("overlap"));
    let folder = tempfile::tempdir().unwrap();
    for (arguments, status) in [(r#""a", "a", "b""#, Status::Manual), (r#""a", "b", "a""#, Status::Ported)] {
        let buffers = "[buffers]\na = { type = \"int\", len = 4 }\nb = { type = \"int\", len = 4 }\n";
        let launch = format!("{buffers}[[launch]]\nkernel = \"k\"\nargs = [{arguments}]\n");
        std::fs::write(folder.path().join("k.launch.toml"), launch).unwrap();
        let input = Input::from_text(folder.path().join("k.cl"), text(""), Flags::default());
        let options = Options { check: None, ..Options::new(Target::VitisCpp) };
        assert_eq!(hlsport::port::port(&input, &options).unwrap().status(), status);
    }
}

#[test]
fn a_macro_named_like_a_keyword_of_its_pragma_gets_an_alias() {
    let text = "#define FACTOR 2\n#define Cyclic 4\nkernel void k(global int *p, int n) {
        int a[32] __attribute__((numbanks(Cyclic))), b[32] __attribute__((numbanks(Cyclic)));
        #pragma unroll (2 * FACTOR)
        for (int i = 0; i < n; i++) { a[p[i]] = b[p[i] + 1]; b[p[i]] = a[p[i] + 1]; } }";
    let port = source(&port_of(text));
    assert!(port.contains("static constexpr int loop_factor = 2 * FACTOR;"), "{port}");
    assert!(port.contains("static constexpr int b_cyclic = Cyclic;"), "{port}");
    assert_eq!(pragmas(text, "unroll"), ["unroll factor=loop_factor"]);
    assert!(pragmas(text, "array_partition").iter().all(|it| it.contains("_cyclic dim=1")));
}

#[test]
fn a_bundle_has_one_bank_and_one_width() {
    let text = r#"kernel void k(global int *restrict a __attribute__((buffer_location("DDR0"))),
        global int *restrict b __attribute__((buffer_location("DDR1"))), global int *restrict c,
        global long *restrict d, global int *restrict e) { *a = 1; *b = 2; *c = 3; *d = 4; *e = 5; }"#;
    let bundle = |pragma: &String| pragma.split("gmem").nth(1).unwrap()[..1].to_owned();
    assert_eq!(
        pragmas(text, "interface m_axi").iter().map(bundle).collect::<Vec<_>>(),
        ["0", "1", "2", "3", "2"]
    );
}

#[test]
fn a_long_kernel_name_gets_a_short_compute_unit() {
    let [fits, long] = [30, 31].map(|length| "x".repeat(length));
    let package = port_of(format!(
        "{CHANNELS}channel int c; kernel void {fits}() {{ write_channel_intel(c, 1); }}
        kernel void {long}(global int *p) {{ *p = read_channel_intel(c); }}"
    ));
    assert_eq!(
        package.link_lines(),
        [format!("nk={fits}:1"), format!("nk={long}:1:k2"), format!("stream_connect={fits}_1.c:k2.c")]
    );
    let longest = format!("kernel void {}(global int *p) {{ *p = 1; }}", "x".repeat(61));
    let port =
        hlsport::port(&Input::from_text("k.cl", longest, Flags::default()), &Options::new(Target::VitisCpp));
    assert_eq!(port.unwrap().status(), Status::Manual);
}

#[test]
fn a_copy_for_the_group_is_made_by_one_work_item() {
    let port = source(&port_of(kernel("pipes")));
    assert_eq!(port.matches("(item == 0) * ").count(), port.matches("async_work_group_copy(").count());
}

#[test]
fn hints_on_blocks_tables_and_ports_are_kept() {
    let intel = "constant int table[4] __attribute__((numbanks(2), bankwidth(4))) = {2, 3, 5, 7};
        kernel void k(global int *p, int n) {
            local int one[64] __attribute__((simple_dual_port, memory(\"MLAB\")));
            local int many[64] __attribute__((max_replicates(4)));
            #pragma loop_fuse
            {
                for (int i = 0; i < 64; i++) one[i] = p[i];
                for (int i = 0; i < 64; i++) many[i] = table[i & 3];
            }
            p[0] = one[n & 63] + many[n & 63];
        }";
    assert_eq!(pragmas(intel, "loop_merge").len(), 1);
    assert_eq!(pragmas(intel, "array_partition"), ["array_partition variable=table cyclic factor=2 dim=1"]);
    assert_eq!(
        pragmas(intel, "bind_storage"),
        ["bind_storage variable=one type=ram_s2p impl=lutram", "bind_storage variable=many type=ram_1wnr"]
    );
    let xilinx = "kernel void k(global int *p) {
            __attribute__((xcl_latency(2, 9))) for (int i = 0; i < 8; i++) p[i]++;
            __attribute__((xcl_latency(1, 4))) { p[9] = 1; }
        }";
    assert_eq!(pragmas(xilinx, "latency"), ["latency min=2 max=9", "latency min=1 max=4"]);
    for text in [intel, xilinx] {
        let input = Input::from_text("k.cl", text, Flags::default());
        let verdict = hlsport::port(&input, &Options::new(Target::VitisCpp)).unwrap().verdict.unwrap();
        assert!(verdict.outcome <= hlsport::check::Outcome::Tested, "{verdict}");
    }
}

//! `sdf` and `bsp` pipes.

use crate::Folder;

/// A kernel that takes two tokens a work-item, in a ring with one that takes one. `@` stands for initial tokens.
const RING: &str = "
kernel void pairs(__attribute__((sdf)) pipe int back, __attribute__((sdf)) pipe int forth, int n)
{
    for (int i = 0; i < n; i++) {
        int a, b;
        read_pipe(back, &a);
        read_pipe(back, &b);
        int sum = a + b;
        write_pipe(forth, &b);
        write_pipe(forth, &sum);
    }
}

kernel void singles(global int *out, __attribute__((sdf)) pipe int forth, __attribute__((sdf)) pipe int back, int n)
{
    @
    for (int i = 0; i < 2 * n; i++) {
        int value;
        while (read_pipe(forth, &value) != 0);
        out[i] = value;
        write_pipe(back, &value);
    }
}
";
const RING_LAUNCH: &str = "[buffers]\nout = { type = \"int\", len = 8 }\n[[launch]]\nkernel = \"pairs\"\nargs = [4]\n\
    [[launch]]\nkernel = \"singles\"\nargs = [\"out\", 4]\nqueue = 1\n";

const SCATTER: &str = "
kernel void scatter(global const int *step, __attribute__((bsp)) pipe int mail)
{
    int me = get_local_id(0);
    write_bsp_pipe(mail, 10 * me, (me + step[0]) % 4);
    barrier(CLK_BSP_MEM_FENCE);
}

__attribute__((reqd_work_group_size(4, 1, 1)))
kernel void gather(__attribute__((bsp)) pipe int mail, global int *out)
{
    int letter;
    barrier(CLK_BSP_MEM_FENCE);
    read_bsp_pipe(mail, &letter);
    out[get_global_id(0)] = letter;
}
";
const SCATTER_LAUNCH: &str = "[buffers]\nstep = { type = \"int\", len = 1, fill = 1 }\nout = { type = \"int\", len = 8 }\n\
    [[launch]]\nkernel = \"scatter\"\nargs = [\"step\"]\nglobal = [8]\nlocal = [4]\n\
    [[launch]]\nkernel = \"gather\"\nargs = [\"out\"]\nglobal = [8]\nqueue = 1\n";

/// The source and its ports to both vendors all give `expected`. One command is `checked` too.
fn runs_and_ports(folder: &Folder, expected: &[i64], checked: &str) {
    assert_eq!(folder.results("k.cl", "out"), expected);
    for command in ["intel2xilinx", "xilinx2intel"] {
        let check = if command == checked { "--verbose" } else { "--no-check" };
        let outcome = folder.done(&[command, "k.cl", check, "-o", "port.cl"]);
        assert!(
            command != checked || matches!(outcome.entry()["verdict"].as_str(), Some("tested" | "proved"))
        );
        let port = folder.read("port.cl");
        assert!(!["(sdf)", "(bsp)", "_bsp_", "BSP"].iter().any(|word| port.contains(word)), "{port}");
        assert_eq!(folder.results("port.cl", "out"), expected);
    }
}

#[test]
fn a_ring_without_initial_tokens_is_told_so() {
    let folder = Folder::with(&[("k.cl", &RING.replace('@', "")), ("k.launch.toml", RING_LAUNCH)]);
    for command in ["analyze", "intel2xilinx", "xilinx2intel"] {
        let outcome =
            folder.run(&[command, "k.cl", if command == "analyze" { "--verbose" } else { "--no-check" }]);
        assert!(outcome.status == 1 && outcome.err.contains("has no initial tokens"), "{}", outcome.err);
    }
    assert!(folder.run(&["run", "k.cl"]).err.contains("k.cl:6"));
}

#[test]
fn a_ring_with_initial_tokens_is_sized_and_ported() {
    let text = RING.replace('@', "int one = 1; write_pipe(back, &one); write_pipe(back, 1);");
    let folder = Folder::with(&[("k.cl", &text), ("k.launch.toml", RING_LAUNCH)]);
    let analysis = folder.done(&["analyze", "k.cl"]);
    assert_eq!(analysis.entry()["dataflow"]["repetitions"][1]["times"], 2);
    runs_and_ports(&folder, &[1, 2, 2, 3, 3, 5, 5, 8], "xilinx2intel");
    assert!(folder.read("port.cl").contains("channel int back __attribute__((depth(2)));"));
    let warnings = folder.done(&["xilinx2intel", "k.cl"]).err;
    assert!(warnings.contains("so a second round can hang"), "{warnings}");
}

#[test]
fn rates_that_are_not_fixed_are_an_error() {
    let text = "pipe int p __attribute__((sdf));\n\
        kernel void some(global int *in) { int x = in[get_global_id(0)];\nif (x > 0) write_pipe(p, &x); }\n\
        kernel void all(global int *out) { read_pipe(p, out + get_global_id(0)); }";
    for command in ["analyze", "intel2xilinx"] {
        let outcome = Folder::with(&[("k.cl", text)]).run(&[command, "k.cl"]);
        assert!(
            outcome.status == 1
                && outcome.err.contains("must be fixed, but the channel calls in line 3 depend on data"),
            "{}",
            outcome.err
        );
    }
}

#[test]
fn any_work_item_can_send_to_any_other() {
    let folder = Folder::with(&[("k.cl", SCATTER), ("k.launch.toml", SCATTER_LAUNCH)]);
    runs_and_ports(&folder, &[30, 0, 10, 20, 30, 0, 10, 20], "xilinx2intel");
    folder.done(&["run", "k.cl", "--check-races", "--schedule", "3"]);
}

#[test]
fn one_kernel_can_take_many_supersteps() {
    let text = "__attribute__((reqd_work_group_size(4, 1, 1)))\nkernel void turn(global int *out, __attribute__((bsp)) pipe int next) {\n\
        int me = get_local_id(0), held = me;\nfor (int step = 0; step < 3; step++) {\nwrite_bsp_pipe(next, held, (me + 1) % 4);\n\
        barrier(CLK_BSP_MEM_FENCE);\nread_bsp_pipe(next, &held);\n}\nout[me] = held;\n}\n";
    let launch = "[buffers]\nout = { type = \"int\", len = 4 }\n[[launch]]\nkernel = \"turn\"\nargs = [\"out\"]\nglobal = [4]";
    runs_and_ports(
        &Folder::with(&[("k.cl", text), ("k.launch.toml", launch)]),
        &[1, 2, 3, 0],
        "intel2xilinx",
    );
}

#[test]
fn faults_are_reported_in_the_users_lines() {
    let run =
        |text: &str| Folder::with(&[("k.cl", text), ("k.launch.toml", SCATTER_LAUNCH)]).run(&["run", "k.cl"]);
    let astray = run(&SCATTER.replace("% 4", "% 5"));
    assert!(astray.status == 1 && astray.err.contains("k.cl:5:"), "{}", astray.err);
    let unfenced = run(&SCATTER.replace("int letter;\n    barrier(CLK_BSP_MEM_FENCE);", "int letter;\n"));
    assert!(
        unfenced.status == 2 && unfenced.err.contains("k.cl:14:") && unfenced.err.contains("before it"),
        "{}",
        unfenced.err
    );
}

//! Platforms, and the `sp` lines that put ports in their banks.

use hlsport::port::{HostBuffer, Options};
use hlsport::{Flags, Input, Target};

use super::Project;

const BLEND: &str = "kernel void blend(global const int *restrict left, global const int *restrict right,
                   global int *restrict mixed, int n) {
    for (int i = 0; i < n; i++) mixed[i] = left[i] + right[i];
}
";

/// The bank of each port, in the order of the lines.
fn banks(config: &str) -> Vec<&str> {
    config.lines().filter_map(|line| Some(line.strip_prefix("sp=")?.split_once(':')?.1)).collect()
}

fn link_of(project: &Project, options: &str) -> String {
    project.port(format!("k.cl --target vitis-cpp --literal -o out {options}").trim_end()).exits(0);
    project.read("out/k.cfg")
}

#[test]
fn ports_are_spread_only_over_a_card_that_is_known() {
    let project = Project::new(&[("k.cl", BLEND)]);
    for (options, wanted) in [
        ("", &[][..]),
        ("--platform xilinx_zcu104_base_202310_1", &[]),
        ("--platform u250", &["DDR[0]", "DDR[1]", "DDR[2]"]),
        (
            "--platform /opt/cards/xilinx_u55c_gen3x16_xdma_2_202110_1.xpfm",
            &["HBM[0:7]", "HBM[8:15]", "HBM[16:23]"],
        ),
        ("--platform u200 --bank blend.mixed=DDR[0]", &["DDR[1]", "DDR[2]", "DDR[0]"]),
        ("--bank blend.right=plram[1]", &["PLRAM[1]"]),
    ] {
        assert_eq!(banks(&link_of(&project, options)), wanted, "{options}");
    }
}

#[test]
fn a_port_for_speed_is_placed_as_on_a_u250() {
    let project =
        Project::new(&[("k.cl", &format!("{BLEND}kernel void clear(global int *flag) {{ *flag = 0; }}"))]);
    project.port("k.cl --target vitis-cpp -o out").exits(0).says("the banks of a U250");
    assert_eq!(banks(&project.read("out/k.cfg")), ["DDR[0]", "DDR[1]", "DDR[2]"]);
}

#[test]
fn arguments_that_get_one_buffer_share_a_bank() {
    let launch =
        |first, last| format!("[[launch]]\nkernel = 'blend'\nargs = ['{first}', 'b', '{last}', 4]\n");
    let buffers = ["a", "b", "c"].map(|name| format!("{name} = {{ type = 'int', len = 4 }}\n")).concat();
    let file = format!("[buffers]\n{buffers}{}{}", launch('a', 'c'), launch('c', 'a'));
    let project = Project::new(&[("k.cl", BLEND), ("k.launch.toml", &file)]);
    assert_eq!(banks(&link_of(&project, "--platform u250")), ["DDR[0]", "DDR[1]", "DDR[0]"]);
    assert_eq!(banks(&link_of(&project, "--bank blend.left=DDR[3]")), ["DDR[3]", "DDR[3]"]);
}

#[test]
fn intels_flags_and_locations_name_banks_that_the_card_has() {
    let text = BLEND.replace("restrict right", "restrict __attribute__((buffer_location(\"DDR3\"))) right");
    for target in [Target::Vitis, Target::VitisCpp] {
        let mut options = Options { check: None, ..Options::new(target) };
        options.rules.literal = true;
        options.rules.placement.platform = "u280".parse().ok();
        options.rules.placement.buffers =
            vec![HostBuffer { arguments: vec![("blend".into(), 0), ("blend".into(), 2)], channel: Some(0) }];
        let port = hlsport::port(&Input::from_text("k.cl", &text[..], Flags::default()), &options).unwrap();
        assert_eq!(banks(&port.link.join("\n")), ["DDR[0]", "DDR[1]", "DDR[0]"]);
        let needs_ports =
            port.findings.iter().any(|it| it.message.contains("by default they share one port"));
        assert_eq!(needs_ports, target == Target::Vitis);
    }
}

#[test]
fn the_settings_file_names_the_card_and_banks_and_the_command_line_wins() {
    let settings = "platform = 'u250'\nbanks = { blend.left = 'DDR[3]', 'blend.right' = 'DDR[2]' }\n";
    let project = Project::new(&[("k.cl", BLEND), ("hlsport.toml", settings)]);
    assert_eq!(banks(&link_of(&project, "")), ["DDR[3]", "DDR[2]", "DDR[0]"]);
    assert_eq!(banks(&link_of(&project, "--bank blend.left=DDR[0]")), ["DDR[0]", "DDR[2]", "DDR[1]"]);
    project.run("sweep k.cl --unroll 3=1 --target vitis-cpp --no-check -o variants").exits(0);
    assert_eq!(
        banks(&project.read(&format!(
            "variants/{}/k.cfg",
            project.names("variants").iter().find_map(|it| it.strip_suffix("/k.cfg")).unwrap()
        ))),
        ["DDR[3]", "DDR[2]", "DDR[0]"]
    );
    project.write("hlsport.toml", settings.replace("DDR[2]", "2"));
    project.port("k.cl").exits(2).says("hlsport.toml:2").says("`2` is no bank");
}

#[test]
fn more_ports_than_a_bank_takes_are_spread_unasked() {
    let kernels =
        (0..18).map(|at| format!("kernel void fill{at}(global int *cell{at}) {{ *cell{at} = 1; }}\n"));
    let config = link_of(&Project::new(&[("k.cl", &kernels.collect::<String>())]), "");
    let in_first = banks(&config).iter().filter(|&&bank| bank == "DDR[0]").count();
    assert_eq!((banks(&config).len(), in_first), (18, 5));
}

#[test]
fn a_wrong_platform_or_bank_is_refused_with_its_cause() {
    let project = Project::new(&[("k.cl", BLEND)]);
    for (options, cause) in [
        ("--platform u25O", "use one of u50"),
        ("--platform xilinx_$(id)", "is no platform"),
        ("--bank blend=DDR[0]", "KERNEL.ARGUMENT=BANK"),
        ("--bank blend.left=QDR[0]", "is no bank"),
        ("--bank blind.left=DDR[0]", "no kernel `blind`"),
        ("--bank blend.n=DDR[0]", "left, right, mixed"),
        ("--platform u50 --bank blend.left=DDR[0]", "it has HBM[0:31]"),
    ] {
        project.port(&format!("k.cl --target vitis-cpp -o out {options}")).exits(2).says(cause);
        assert!(!project.path("out/k.cpp").exists());
    }
}

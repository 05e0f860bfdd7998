//! What users stored with release 0.1.0 still works. That release read or wrote each file in `released_0_1`.

use serde_json::Value;

use super::*;

fn stored() -> Project {
    let (project, root) = (Project::new(&[]), concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/released_0_1"));
    project.tree(root).into_iter().for_each(|(name, bytes)| project.write(&name, bytes));
    project
}

#[test]
fn launch_files_give_the_same_results() {
    let project = stored();
    project.run("run device/chain.cl --out again").exits(0);
    assert_eq!(project.tree("again")["out.npy"], project.tree("results")["out.npy"]);
    project.write("device/wrong.cl", project.read("device/chain.cl").replace("* GAIN", "* 4"));
    for kernel in ["chain", "wrong"] {
        project
            .run(&format!("run device/{kernel}.cl --launch failure/failure.launch.toml --out {kernel}"))
            .exits(0);
    }
    assert_ne!(project.tree("chain")["out.npy"], project.tree("wrong")["out.npy"]);
}

#[test]
fn ports_in_both_languages_are_still_checked() {
    let project = stored();
    for kernel in ["blur", "chain"] {
        for port in [format!("opencl/{kernel}.cl"), format!("cpp/{kernel}.cpp")] {
            let line = format!("check device/{kernel}.cl {port}");
            project.run(&line).exits(0);
            project.write(&port, project.read(&port).replace("* GAIN", "* 4"));
            project.run(&line).exits(1);
        }
    }
}

#[test]
fn the_comments_of_a_port_lead_back_to_its_original() {
    let project = stored();
    for kernel in ["blur", "chain"] {
        let back = project.run(&format!("xilinx2intel opencl/{kernel}.cl --no-check")).exits(0);
        assert_eq!(back.out, project.read(&format!("device/{kernel}.cl")));
    }
}

/// Each field of `old` is in `new`, with a value of the same kind.
#[track_caller]
fn assert_fields_kept(old: &Value, new: &Value, path: &str) {
    assert_eq!(std::mem::discriminant(old), std::mem::discriminant(new), "{path}");
    for (name, field) in old.as_object().into_iter().flatten() {
        assert_fields_kept(
            field,
            new.get(name).unwrap_or_else(|| panic!("no {path}.{name}")),
            &format!("{path}.{name}"),
        );
    }
    // Items of one kind have the same fields, whatever rule made them.
    let kind = |item: &Value| ["help", "fidelity"].map(|name| item.get(name).map(Value::is_null));
    for item in old.as_array().into_iter().flatten() {
        let twin = new
            .as_array()
            .unwrap()
            .iter()
            .find(|twin| twin["path"] == item["path"] && kind(twin) == kind(item));
        assert_fields_kept(item, twin.unwrap_or_else(|| panic!("nothing like {item} in {path}")), path);
    }
}

#[test]
fn the_settings_port_the_tree_and_the_report_keeps_its_fields() {
    let project = stored();
    project.run("intel2xilinx device -o again --report again.json").exits(0);
    assert_eq!(project.json("again.json")["version"], 1);
    assert_fields_kept(&project.json("report.json"), &project.json("again.json"), "report");
}

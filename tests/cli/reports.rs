use serde_json::json;

use super::*;

/// A construct that no rule ports, on a line with text that a report must not take for markup.
const MANUAL: &str = "#define KEEP __attribute__((io(\"</script><img src=x onerror=alert(1)>\"))) // ```\n";

fn reviewed(options: &str) -> (Project, Run) {
    let project =
        Project::new(&[("src/good.cl", KERNEL), ("src/a,b &[x]_@c.cl", &format!("{MANUAL}{KERNEL}"))]);
    let run = project.port(&format!("src {options}")).exits(1);
    (project, run)
}

#[test]
fn json_has_the_fields_of_the_contract() {
    let (project, _) = reviewed("--report r.json");
    let report = project.json("r.json");
    assert_eq!((&report["version"], &report["files"][0]["status"]), (&json!(1), &json!("manual")));
    let pick = |value: &serde_json::Value, names: &[&str]| {
        json!(names.iter().map(|name| &value[name]).collect::<Vec<_>>())
    };
    let entry = &report["files"][1];
    assert_eq!(
        pick(entry, &["path", "status", "verdict", "executed", "coverage"]),
        json!(["src/good.cl", "ported", "skipped", false, 0.0])
    );
    let unroll =
        entry["findings"].as_array().unwrap().iter().find(|finding| finding["rule"] == "unroll").unwrap();
    assert_eq!(
        pick(unroll, &["level", "fidelity", "path", "line"]),
        json!(["note", "exact", "src/good.cl", 5])
    );
    assert!(unroll["column"].is_u64() && unroll["message"].is_string());
}

#[test]
fn markdown_leads_with_what_needs_a_person() {
    let markdown = reviewed("--report r.md").0.read("r.md");
    let lead = "## hlsport, Intel to Xilinx: 1 file needs a person\n\n### Needs a person\n\n\
                - [ ] <code>src/a,b &amp;\\[x\\]\\_@\u{200B}c.cl</code>: **manual**\n";
    assert!(markdown.starts_with(lead), "{markdown}");
}

#[test]
fn markdown_fits_a_comment_and_its_fences_hold() {
    let project = Project::new(&[]);
    let kernel = KERNEL.replace("    #pragma", "    // ```\n    #pragma");
    (0..300).for_each(|number| {
        project.write(&format!("{}{number}.cl", "k".repeat(150)), format!("{MANUAL}{kernel}"))
    });
    project.port(". --report r.md").exits(1);
    let markdown = project.read("r.md");
    assert!(
        markdown.len() < 65_536 && markdown.contains("more did not fit") && markdown.contains("300 programs")
    );
    assert!(markdown.contains("````diff\n"));
}

#[test]
fn sarif_results_point_at_their_rules_and_files() {
    let log = reviewed("--report r.sarif").0.json("r.sarif");
    let run = &log["runs"][0];
    let error = run["results"].as_array().unwrap().iter().find(|result| result["level"] == "error").unwrap();
    assert_eq!(
        run["tool"]["driver"]["rules"][error["ruleIndex"].as_u64().unwrap() as usize]["id"],
        error["ruleId"]
    );
    assert!(run["results"].as_array().unwrap().iter().all(|result| result["level"] != "note"));
    for rule in run["tool"]["driver"]["rules"].as_array().unwrap() {
        let length = |key: &str| rule[key]["text"].as_str().unwrap().len();
        assert!(length("shortDescription") > 0 && length("help") > 0, "{rule}");
        assert!((1..1000).contains(&length("fullDescription")), "{rule}");
    }
    let place = &error["locations"][0]["physicalLocation"];
    assert_eq!(place["artifactLocation"]["uri"], "src/a%2Cb%20%26%5Bx%5D_%40c.cl");
    assert_eq!(place["region"]["startLine"], 1);
}

#[test]
fn annotations_escape_their_properties() {
    let (_, run) = reviewed("--message-format github");
    assert!(run.out.starts_with("::error file=src/a%2Cb &[x]_@c.cl,line=1,col="), "{}", run.out);
    let (_, run) = reviewed("--message-format github --diff");
    assert!(run.out.starts_with("--- a/") && run.err.starts_with("::error"));
}

#[test]
fn html_is_one_file_in_which_text_stays_text() {
    let page = reviewed("--report r.html").0.read("r.html");
    assert!(page.contains("&lt;/script&gt;&lt;img") && !page.contains("<img"));
    assert!(!page.contains("http:") && !page.contains("https:") && !page.contains("href="));
    let row = page.lines().find(|line| line.contains("class=\"old\"") && line.contains("unroll")).unwrap();
    assert!(row.contains("class=\"finding note\""), "{row}");
}

#[test]
fn html_draws_each_kernel_and_channel() {
    let project = Project::new(&[("k.cl", host::PIPELINE)]);
    project.port("k.cl --report r.html");
    let page = project.read("r.html");
    let height = |label: &str| {
        let found =
            regex::Regex::new(&format!("y=\"(\\d+)\">{label}</text>")).unwrap().captures(&page).unwrap();
        found[1].parse::<u32>().unwrap()
    };
    assert!(["feed", "raw, depth 16", "twice", "doubled, depth 16", "drain"].map(height).is_sorted());
}

#[test]
fn html_draws_a_kernel_with_a_name_of_one_letter() {
    let project = Project::new(&[("k.cl", &host::PIPELINE.replace("feed", "f"))]);
    project.port("k.cl --report r.html");
    assert!(project.read("r.html").contains(">f</text>"));
}

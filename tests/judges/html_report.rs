//! The HTML report in headless Chromium, which must be on the PATH as `chromium` or named by `CHROMIUM`.

use std::process::Command;

use crate::opencl::wait_for;

/// Uses the page as a reader would, and leaves what it saw in the title.
const READER: &str = r#"<script>
const shown = () => [...document.querySelectorAll(".file")].filter((file) => file.offsetHeight > 0).length;
const seen = [shown()];
document.querySelector("button[value=manual]").click();
seen.push(shown());
document.querySelector("button[value=manual]").click();
document.querySelector("input").value = "GOOD";
document.querySelector("input").dispatchEvent(new Event("input"));
seen.push(shown(), document.images.length, document.body.textContent.includes("<img src=x>"));
document.title = `seen ${seen}`;
</script>"#;

#[test]
fn filters_work_and_text_stays_text() {
    let scratch = tempfile::tempdir().unwrap();
    let at = |name: &str| scratch.path().join(name);
    let kernel = "kernel void k(global int *a) {\n#pragma unroll\nfor (int i = 0; i < 4; i++) a[i]++; // <img src=x>\n}\n";
    std::fs::write(at("good1.cl"), kernel).unwrap();
    std::fs::write(at("good2.cl"), kernel).unwrap();
    std::fs::write(at("manual.cl"), "#define PORT __attribute__((io(\"<img src=x>\")))\n").unwrap();
    let mut port = Command::new(env!("CARGO_BIN_EXE_hlsport"));
    port.args(["intel2xilinx", ".", "--report", "report.html"]).current_dir(scratch.path()).output().unwrap();
    std::fs::write(at("read.html"), std::fs::read_to_string(at("report.html")).unwrap() + READER).unwrap();

    let mut browser = Command::new(std::env::var_os("CHROMIUM").unwrap_or("chromium".into()));
    browser.args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]);
    browser.args(["--disable-background-networking", "--disable-component-update", "--dump-dom"]);
    // Chromium does not start as root with its sandbox on.
    if std::os::unix::fs::MetadataExt::uid(&scratch.path().metadata().unwrap()) == 0 {
        browser.arg("--no-sandbox");
    }
    browser.arg(format!("--user-data-dir={}", at("profile").display())).arg(at("read.html"));
    wait_for(browser, &at("log")).unwrap();
    let page = std::fs::read_to_string(at("log")).unwrap();
    assert_eq!(
        page.lines().find(|line| line.starts_with("<title>")),
        Some("<title>seen 3,1,2,0,true</title>")
    );
}

//! Compiles the generated OpenCL parser.

fn main() {
    let parser = "grammars/opencl/src/parser.c";
    println!("cargo::rerun-if-changed={parser}");
    cc::Build::new()
        .file(parser)
        .include("grammars/opencl/src")
        .opt_level(2)
        .warnings(false)
        .compile("tree-sitter-opencl");
}

fn main() -> std::process::ExitCode {
    hlsport::cli::main()
}

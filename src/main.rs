//! The `yarnfit` command.

fn main() -> std::process::ExitCode {
    yarnfit::cli::main(std::env::args_os()).into()
}

//! The `yarnfit` command.

// These panic if their stream is closed or full, which would lose the result.
#![deny(clippy::print_stderr, clippy::print_stdout)]

mod cli;

fn main() -> std::process::ExitCode {
    cli::main()
}

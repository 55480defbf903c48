//! The `launch` command: cases + site + profilers -> plan -> run -> reports.

mod case;
mod cli;
mod error;
mod expression;
mod judge;
mod machine;
mod plan;
mod profiler;
mod report;
mod run;
mod site;
mod stored;
mod template;
mod text;
mod version;
mod yaml;

fn main() -> std::process::ExitCode {
    cli::main().into()
}

//! The `launch` command: cases + site + profilers -> plan -> run -> reports.
//!
//! Each module uses only those above it in this list; a test holds them to that.
//!
//! | Module | Job |
//! |---|---|
//! | `base` | Errors, text, YAML, templates, and the names of hardware and MPIs |
//! | `stored` | What a run directory holds: jobs, expectations, verdicts and costs |
//! | `process` | Running one command, and ending all that it started |
//! | `profiler` | The profilers that can be run |
//! | `site` | How a machine launches things |
//! | `case` | Case files, expanded into cases |
//! | `machine` | What this machine has |
//! | `plan` | From a case and the machine to a job and its expectations |
//! | `select` | Which cases a command is about |
//! | `execute` | Running a job, directly or through a queue |
//! | `judge` | From a finished job to a verdict |
//! | `cost` | Measuring a profiler's overhead |
//! | `schedule` | Running many cases side by side |
//! | `compare` | What differs between two runs |
//! | `present` | The terminal's text, the page and JUnit |
//! | `bundle` | Packing evidence without environments |
//! | `cli` | The command line |

mod base;
mod bundle;
mod case;
mod cli;
mod compare;
mod cost;
mod execute;
mod judge;
mod machine;
mod plan;
mod present;
mod process;
mod profiler;
mod schedule;
mod select;
mod site;
mod stored;

fn main() -> std::process::ExitCode {
    cli::main().into()
}

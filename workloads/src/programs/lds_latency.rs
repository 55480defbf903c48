//! The latency of shared memory, by width, stride and workgroup, beside a model of it.

use std::io::Write;
use std::process::ExitCode;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::error::ErrorKind::ArgumentConflict;
use clap::{CommandFactory, Parser, ValueEnum};

use crate::backend;
use crate::gpu::{Gpu, Stream, Vendor};
use crate::lds::measure;
use crate::lds::model::amd::{Body, Instruction, Wave};
use crate::lds::model::{Arch, Case, Direction};
use crate::lds::report::{Report, Run};
use crate::session::{self, ABSENT, FAILED, Session};

/// Times accesses to a GPU's local data share (shared memory) by the device's own clock, and holds
/// them against a model of its banks.
#[derive(Parser)]
#[command(name = "lds-latency", version)]
struct Args {
    /// What runs the kernels [default: the first of these that is present]
    #[arg(long, value_enum)]
    backend: Option<Vendor>,
    /// The model [default: the GPU's]
    #[arg(long, value_enum)]
    arch: Option<Arch>,
    /// Only print the predictions; this needs no GPU and writes no ledger
    #[arg(long, requires = "arch", conflicts_with_all = ["backend", "tolerance", "runs"])]
    model_only: bool,
    /// Predict each instruction of one of rocRoller's sequences instead (AMD)
    #[arg(long, value_enum, ignore_case = true, requires = "model_only", conflicts_with = "json")]
    body: Option<Body>,
    /// Fail if a prediction is off by more [default: 1 where the model is calibrated, else never]
    #[arg(long, value_name = "CYCLES", value_parser = cycles)]
    tolerance: Option<f64>,
    /// Exit with 77 if the model is uncalibrated for this GPU, and so could not be verified
    #[arg(long, conflicts_with_all = ["model_only", "tolerance"])]
    require_calibrated: bool,
    /// Runs of each case, of which the median counts
    #[arg(long, value_name = "ODD", default_value_t = 5, value_parser = odd)]
    runs: u16,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    sweep: Sweep,
    #[command(flatten)]
    session: session::Options,
}

#[derive(clap::Args)]
#[command(next_help_heading = "The sweep")]
struct Sweep {
    /// Reads depend on each other and show latency; writes show their rate
    #[arg(
        long,
        value_name = "LIST",
        value_enum,
        value_delimiter = ',',
        default_value = "read,write"
    )]
    directions: Vec<Direction>,
    /// Widths of an access
    #[arg(long, value_name = "LIST", value_delimiter = ',', default_value = "32,64,128")]
    #[arg(value_parser = one_of(["32", "64", "128"]))]
    bits: Vec<u32>,
    /// Distances between work-items, in accesses, up to 64; 0 is a broadcast
    #[arg(long, value_name = "LIST", value_delimiter = ',', default_value = "1,2,4,8,16")]
    #[arg(value_parser = clap::value_parser!(u32).range(0..=64))]
    strides: Vec<u32>,
    /// Work-items in the workgroup
    #[arg(long, value_name = "LIST", value_delimiter = ',', default_value = "64,128,256")]
    #[arg(value_parser = one_of(["64", "128", "256"]))]
    workgroups: Vec<u32>,
}

impl Sweep {
    fn cases(&self) -> Vec<Case> {
        let mut cases = Vec::new();
        for &direction in &self.directions {
            for &bits in &self.bits {
                for &stride in &self.strides {
                    let case = |&workgroup| Case { direction, bits, stride, workgroup };
                    cases.extend(self.workgroups.iter().map(case));
                }
            }
        }
        cases
    }
}

fn one_of(numbers: [&'static str; 3]) -> impl TypedValueParser<Value = u32> {
    PossibleValuesParser::new(numbers).try_map(|number| number.parse::<u32>())
}

fn odd(text: &str) -> Result<u16, &'static str> {
    text.parse().ok().filter(|runs| runs % 2 == 1).ok_or("expected an odd number, up to 65535")
}

fn cycles(text: &str) -> Result<f64, &'static str> {
    let valid = |cycles: &f64| cycles.is_finite() && *cycles >= 0.0;
    text.parse().ok().filter(valid).ok_or("expected a number that is not negative")
}

pub fn main() -> ExitCode {
    let mut args = Args::parse();
    if let Some(arch) = args.arch.filter(|_| args.model_only) {
        let cases = args.sweep.cases();
        let text = match args.body {
            Some(_) if arch == Arch::Sm90 => {
                Args::command().error(ArgumentConflict, "--body needs an AMD model").exit()
            }
            Some(body) => instructions(arch, body, &cases),
            None => render(&Report::predict(arch, arch.is_calibrated(), &cases), args.json),
        };
        return print(&text).map_or_else(
            |error| {
                eprintln!("lds-latency: error: {error}");
                FAILED.into()
            },
            |()| ExitCode::SUCCESS,
        );
    }
    args.session.no_banner = args.json;
    let choose = || backend::choose(args.backend, Vendor::value_variants(), |&v| Gpu::open(v));
    session::run_on("lds-latency", &args.session, choose, |session, gpu| {
        sweep(session, &args, &gpu)
    })
}

fn sweep(session: &Session, args: &Args, gpu: &Gpu) {
    let own = Arch::from_str(gpu.device.arch(), false).ok();
    // NVIDIA's banks are alike in all its recent GPUs. AMD's RDNA has other waves and instructions.
    let own = own.or(gpu.device.vendor.pick(Some(Arch::Sm90), None)).unwrap_or_else(|| {
        session.fail(ABSENT, format_args!("no model and no kernels are made for {gpu}"))
    });
    let model = args.arch.unwrap_or(own);
    let calibrated = model.is_calibrated() && model.to_string() == gpu.device.arch();
    if args.require_calibrated && !calibrated {
        session
            .fail(ABSENT, format_args!("the model is not verified: it is uncalibrated for {gpu}"));
    }
    let stream = Stream::new(session, &gpu.device);
    let (module, runs) = (gpu.load(&stream, measure::SOURCE), args.runs.into());
    session.phase("run");
    let mut report = Report::predict(model, calibrated, &args.sweep.cases());
    let backend = gpu.device.vendor.pick("cuda", "hip").into();
    report.run = Some(Run { backend, device: gpu.to_string(), runs });
    let verdict =
        report.compare(args.tolerance, |case| measure::cycles(&stream, &module, case, runs));
    print(&render(&report, args.json)).unwrap_or_else(|error| session.fail(FAILED, error));
    verdict.unwrap_or_else(|reason| session.wrong_result(reason));
}

fn render(report: &Report, json: bool) -> String {
    if json {
        serde_json::to_string(report).expect("it is plain data") + "\n"
    } else {
        report.to_string()
    }
}

/// A reader that has seen enough, as `head` does, is no failure.
fn print(text: &str) -> Result<(), String> {
    match std::io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => {
            Err(format!("cannot write the report: {error}"))
        }
        _ => Ok(()),
    }
}

fn instructions(arch: Arch, body: Body, cases: &[Case]) -> String {
    let mut text = format!("model: {arch}\n");
    for &case in cases {
        text += &format!("{case}\n");
        let mut wave = Wave::new(arch, case);
        for instruction in body.instructions() {
            let name = match instruction {
                Instruction::Access => format!("ds_{}_b{}", case.direction, case.bits),
                Instruction::Wait(count) => format!("s_waitcnt lgkmcnt({count})"),
                Instruction::Barrier => "s_barrier".into(),
                Instruction::ScalarAdd => "s_add_u32".into(),
            };
            text += &format!("  {name}, model {}\n", wave.execute(instruction));
        }
    }
    text
}

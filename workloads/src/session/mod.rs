//! A workload's life: its ledger, its markers, and how it ends.

mod collection;
mod markers;
mod ranges;
mod restart;

use std::ffi::CStr;
use std::fmt::Display;
use std::io::Write;
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};

use clap::builder::FalseyValueParser;
use tracewitness_ledger::{Event, Header, Layer, Outcome, WriteError, Writer, now};
use tracewitness_session::{Destination, Environment, Placement, Profiler};

pub(crate) use self::collection::Switch;
use self::markers::Markers;
use crate::backend::Backend;

/// A wrong answer, or a failed call.
pub(crate) const FAILED: u8 = 1;
pub(crate) const WRONG_USAGE: u8 = 2;
/// The runtime or the device is absent.
pub(crate) const ABSENT: u8 = 77;

/// Options of every workload.
#[derive(clap::Args)]
#[command(next_help_heading = "Witnessing")]
pub(crate) struct Options {
    /// Directory of the ledger; %rank% is expanded [default: the profiler's, if that is one per
    /// rank, else rank.%rank%]
    #[arg(long, global = true, value_name = "DIR", env = "TRACEWITNESS_OUT")]
    out: Option<String>,
    /// Write no ledger
    #[arg(long, global = true, env = "TRACEWITNESS_NO_LEDGER", value_parser = FalseyValueParser::new())]
    no_ledger: bool,
    /// Wrap no call in a ROCTx or NVTX range
    #[arg(long, global = true, env = "TRACEWITNESS_NO_MARKERS", value_parser = FalseyValueParser::new())]
    no_markers: bool,
    /// Do not start again with marker tracing on when rocprofv3 was given no tracing option
    #[arg(long, global = true, env = "TRACEWITNESS_NO_REEXEC", value_parser = FalseyValueParser::new())]
    no_reexec: bool,
    /// Leaves standard output to the workload, which names its back end itself.
    #[arg(skip)]
    pub(crate) no_banner: bool,
    /// The rank started this process, whose ledger lies beside the rank's.
    #[arg(skip)]
    pub(crate) is_child: bool,
}

pub(crate) struct Session {
    workload: &'static str,
    pub(crate) placement: Placement,
    ledger: Option<Writer>,
    /// A forked child opens its own ledger there.
    destination: Destination,
    /// The exit code of a rank that could not open its ledger. Under MPICH the others would wait
    /// for ever for one that left before `MPI_Init`, so it ends the job once the phase `run` begins.
    doomed: Option<u8>,
    markers: Option<Markers>,
    /// Whether the profiler has been told not to collect.
    is_paused: AtomicBool,
    /// The first wrong result.
    wrong: Mutex<Option<String>>,
    /// Ends all ranks with an exit code. Set by the runtime that can.
    abort: OnceLock<fn(u8)>,
}

/// Runs a workload from its header to its end line.
pub(crate) fn run(
    workload: &'static str,
    options: &Options,
    body: impl FnOnce(&Session),
) -> ExitCode {
    run_with(workload, options, |_| (), |session, ()| body(session))
}

/// Runs a workload on the back end that `choose` opens, which the ledger's header and the first
/// line of output name. Without one it leaves a ledger that is incomplete, and exits with 77.
pub(crate) fn run_on<T: Display>(
    workload: &'static str,
    options: &Options,
    choose: impl FnOnce() -> Result<Backend<T>, String>,
    body: impl FnOnce(&Session, T),
) -> ExitCode {
    let prepare = |header: &mut Header| {
        choose().inspect(|backend| {
            header.backend = Some(backend.name.clone());
            header.device = Some(backend.runtime.to_string());
        })
    };
    run_with(workload, options, prepare, |session, chosen| {
        let backend = chosen.unwrap_or_else(|reason| session.fail(ABSENT, reason));
        if session.placement.rank == 0 && !options.no_banner {
            println!("backend: {}, device: {}", backend.name, backend.runtime);
        }
        session.phase("init");
        body(session, backend.runtime);
    })
}

/// `prepare` may add to the header, and hands its result to `body`.
fn run_with<T>(
    workload: &'static str,
    options: &Options,
    prepare: impl FnOnce(&mut Header) -> T,
    body: impl FnOnce(&Session, T),
) -> ExitCode {
    let (session, prepared): (&'static Session, T) =
        match Session::start(workload, options, prepare) {
            Ok((session, prepared)) => (Box::leak(Box::new(session)), prepared),
            Err((code, reason)) => {
                say(format!("{workload}: error: {reason}"));
                return code.into();
            }
        };
    // Unwinding would leave the other ranks waiting for this one for ever.
    let report_panic = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        report_panic(panic);
        session.fail(FAILED, "panicked; ending the job");
    }));
    body(session, prepared);
    session.finish().into()
}

/// Writes a line to stderr in one piece, so that the ranks' lines do not interleave.
fn say(line: String) {
    // If stderr is gone too, the exit code is all that is left.
    let _ = std::io::stderr().write_all((line + "\n").as_bytes());
}

impl Session {
    fn start<T>(
        workload: &'static str,
        options: &Options,
        prepare: impl FnOnce(&mut Header) -> T,
    ) -> Result<(Self, T), (u8, String)> {
        let env = Environment::current();
        let placement = Placement::of(&env).map_err(|error| (WRONG_USAGE, error.to_string()))?;
        let mut header = placement.header(workload);
        let idle = Profiler::detect(&env, &header).is_some_and(|p| restart::is_needed(&env, &p));
        if idle && !options.no_reexec && !options.no_markers {
            if placement.rank == 0 {
                say(format!(
                    "{workload}: rocprofv3 has no tracing option and would record nothing; starting \
                     again with {}=1 (--no-reexec turns this off)",
                    restart::MARKER_TRACE
                ));
            }
            let error = restart::with_markers();
            return Err((FAILED, format!("cannot start again: {error}; pass --marker-trace")));
        }
        header.no_plt = cfg!(no_plt);
        let prepared = prepare(&mut header);
        let destination = Destination::new(&env, header, options.out.as_deref());
        let open = if options.is_child { Destination::open_in_child } else { Destination::open };
        let ledger = (!options.no_ledger).then(|| open(&destination));
        let ledger = ledger.transpose().map_err(|error| match error {
            WriteError::Io { .. } => {
                (FAILED, format!("{error}; choose another directory with --out"))
            }
            _ => (WRONG_USAGE, error.to_string()),
        });
        let (ledger, doomed) = match ledger {
            Ok(ledger) => (ledger, None),
            Err(failure) if placement.size == 1 => return Err(failure),
            Err((code, reason)) => {
                say(format!("{workload}: rank {}: error: {reason}", placement.rank));
                (None, Some(code))
            }
        };
        let markers =
            (!options.no_markers).then(|| Markers::find(&env, destination.profiler())).flatten();
        let session = Self {
            workload,
            placement,
            ledger,
            destination,
            doomed,
            markers,
            is_paused: AtomicBool::new(false),
            wrong: Mutex::default(),
            abort: OnceLock::new(),
        };
        Ok((session, prepared))
    }

    /// For a process that has just been forked: a session with a ledger of its own.
    pub(crate) fn in_child(&self) -> Self {
        let ledger = self.ledger.as_ref().map(|_| self.destination.open_in_child());
        Self {
            ledger: ledger.transpose().unwrap_or_else(|error| self.fail(FAILED, error)),
            destination: self.destination.clone(),
            placement: self.placement.clone(),
            is_paused: self.is_paused.load(Ordering::Relaxed).into(),
            wrong: Mutex::default(),
            abort: OnceLock::new(),
            ..*self
        }
    }

    /// Makes a call inside its bracket and its range, then records both.
    #[inline(always)]
    pub(crate) fn witness<'a, R>(
        &self,
        layer: Layer,
        name: &'static CStr,
        describe: impl FnOnce(&mut Event<'a>),
        call: impl FnOnce() -> R,
    ) -> R {
        let markers = self.markers.as_ref().filter(|markers| markers.around_calls);
        if self.ledger.is_none() && markers.is_none() {
            return call();
        }
        let range = markers.map(|markers| {
            let before = now();
            markers.push(name);
            (markers, before)
        });
        let t0 = now();
        let result = call();
        let t1 = now();
        let range = range.and_then(|(markers, before)| {
            markers.pop(name);
            markers.received.then(|| (before, now()))
        });
        if let Some(ledger) = self.ledger_for_events() {
            let name = name.to_string_lossy();
            let mut event = Event::new(layer, name.clone(), t0, t1);
            describe(&mut event);
            self.written(ledger.record(&event));
            if let Some((before, after)) = range {
                let mut marker = Event::new(Layer::Marker, name, before, after);
                marker.min = t1 - t0;
                self.written(ledger.record(&marker));
            }
        }
        result
    }

    #[inline(always)]
    fn ledger_for_events(&self) -> Option<&Writer> {
        self.ledger.as_ref().filter(|_| !self.is_paused.load(Ordering::Relaxed))
    }

    /// Records an event that the caller has timed.
    pub(crate) fn record(&self, event: &Event<'_>) {
        if let Some(ledger) = self.ledger_for_events() {
            self.written(ledger.record(event));
        }
    }

    pub(crate) fn phase(&self, name: &str) {
        if let Some(code) = self.doomed.filter(|_| name == "run") {
            self.fail(code, "it has no ledger; ending the job");
        }
        if let Some(ledger) = &self.ledger {
            self.written(ledger.phase(name));
        }
    }

    /// Notes how many nanoseconds of processor time a function took.
    pub(crate) fn planted(&self, function: &str, cpu: u64) {
        if let Some(ledger) = &self.ledger {
            self.written(ledger.planted(function, cpu));
        }
    }

    fn written(&self, result: Result<(), WriteError>) {
        if let Err(error) = result {
            self.fail(FAILED, error);
        }
    }

    /// Compares a result exactly. After a wrong one the run goes on, to keep the ranks in step.
    #[inline]
    pub(crate) fn check<T: PartialEq + Display>(&self, what: &str, actual: &[T], expected: &[T]) {
        if actual != expected {
            self.wrong_result(match actual.iter().zip(expected).position(|(a, e)| a != e) {
                Some(i) => format!("{what}: element {i} is {}, not {}", actual[i], expected[i]),
                None => format!("{what}: {} elements, not {}", actual.len(), expected.len()),
            });
        }
    }

    #[cold]
    pub(crate) fn wrong_result(&self, message: String) {
        let mut first = self.wrong.lock().unwrap_or_else(PoisonError::into_inner);
        if first.is_none() {
            self.complain(format_args!("wrong result: {message}"));
            *first = Some(message);
        }
    }

    /// Whether no result has been wrong so far.
    pub(crate) fn is_right(&self) -> bool {
        self.wrong.lock().unwrap_or_else(PoisonError::into_inner).is_none()
    }

    pub(crate) fn warn(&self, text: impl Display) {
        say(format!("{}: rank {}: warning: {text}", self.workload, self.placement.rank));
    }

    fn complain(&self, reason: impl Display) {
        say(format!("{}: rank {}: error: {reason}", self.workload, self.placement.rank));
    }

    pub(crate) fn on_failure(&self, abort: fn(u8)) {
        self.abort.get_or_init(|| abort);
    }

    /// Ends the whole job, leaving a ledger that is incomplete and shows how far it came.
    #[cold]
    pub(crate) fn fail(&self, code: u8, reason: impl Display) -> ! {
        self.complain(reason);
        if let Some(ledger) = &self.ledger {
            // The ledger may be the very thing that failed.
            let _ = ledger.flush();
        }
        if let Some(abort) = self.abort.get() {
            abort(code);
        }
        std::process::exit(code.into())
    }

    /// Writes the end line, and gives the exit code.
    pub(crate) fn finish(&self) -> u8 {
        let wrong = self.wrong.lock().unwrap_or_else(PoisonError::into_inner).take();
        let outcome = wrong.map_or(Outcome::Ok, Outcome::WrongResult);
        if let Some(ledger) = &self.ledger {
            self.written(ledger.finish(&outcome));
        }
        self.doomed.unwrap_or(if outcome == Outcome::Ok { 0 } else { FAILED })
    }
}

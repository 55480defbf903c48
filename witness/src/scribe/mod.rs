//! The process that writes the ledger. It lives as long as the program, and a moment longer.

mod guest;
mod pen;

use std::error::Error;
use std::ffi::{CStr, c_int};
use std::fs::File;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::thread;

use preload::channel::{CHANNEL_FD, Channel, News, SLOTS};
use preload::warn;
use tracewitness_ledger::Header;

use self::guest::Guest;
use self::pen::{Pen, Stop};
use crate::options::Options;
use crate::sys;

/// Run under this name, `witness` is the scribe.
pub const NAME: &CStr = c"witness-scribe";

pub fn run(options: &Options) -> c_int {
    let open = || {
        sys::set_name(NAME)?;
        sys::close_inherited()?;
        let path = format!("/proc/self/fd/{CHANNEL_FD}");
        Channel::map(&File::options().read(true).write(true).open(path)?)
    };
    let channel = match open() {
        Ok(channel) => channel,
        Err(error) => {
            warn(format_args!("no MPI call is recorded: {error}"));
            return 1;
        }
    };
    if let Err(error) = write_ledger(options, channel) {
        warn(format_args!("{error}; the program goes on, and the ledger is incomplete or absent"));
    }
    channel.tell(News::Closed);
    // A script may start more programs, which load the library from this process.
    let launched = channel.launched.load(SeqCst);
    if !channel.says(News::Exiting) || ![0, launched].contains(&channel.owner.load(SeqCst)) {
        sys::wait_for_end(launched);
    }
    0
}

fn write_ledger(options: &Options, channel: &'static Channel) -> Result<(), Box<dyn Error>> {
    let header = Header::new("", 0, 1);
    let launched_is_over = watch(channel, channel.launched.load(SeqCst))?;
    let attached = || channel.says(News::Attached);
    channel.serve(|| (attached() || launched_is_over()).then_some(()));
    if !attached() {
        let mut pen = Pen::open(&Guest::unseen(options, channel, header), options, channel)?;
        return pen.stop(Stop::NoCall);
    }

    let guest = Guest::attached(channel, header);
    let is_over = watch(channel, guest.pid)?;
    guest.tools().iter().map(String::as_bytes).for_each(channel.tools.writer());
    channel.tell(News::Welcome);
    if channel.says(News::UnknownAbi) {
        warn(
            "this MPI has the ABI of neither Open MPI nor MPICH, so calls are recorded without their arguments",
        );
    }
    // The header says where the profiler stands, which shows when MPI starts.
    let is_due = || channel.says(News::Starting) || channel.backlog() >= SLOTS / 2 || is_over();
    channel.serve(|| is_due().then_some(()));
    let mut pen = Pen::open(&guest, options, channel)?;
    let ending = channel.serve(|| {
        let at_end = is_over();
        pen.catch_up(at_end).map(|()| at_end.then_some(())).transpose()
    });
    match ending {
        Ok(()) => pen.finish(channel.says(News::Orderly)),
        Err(stop) => pen.stop(stop),
    }
}

/// Returns a test of whether the program is exiting, or this process of it has ended. A thread
/// wakes the scribe when it does.
fn watch(channel: &'static Channel, pid: u32) -> std::io::Result<impl Fn() -> bool> {
    let has_ended = Arc::new(AtomicBool::new(false));
    let flag = Arc::clone(&has_ended);
    thread::Builder::new().spawn(move || {
        sys::wait_for_end(pid);
        flag.store(true, SeqCst);
        channel.wake_scribe();
    })?;
    Ok(move || has_ended.load(SeqCst) || channel.says(News::Exiting))
}

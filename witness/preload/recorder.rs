//! A process's time with the scribe, from its first MPI call to its exit.
//!
//! The launched program may be a script, so every process below it has this library. The first to
//! call MPI is the one that is recorded.

use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicI32};
use std::{env, process};

use crate::callers::{self, Callers, Origin};
use crate::channel::{CHANNEL_FD, Channel, News};
use crate::describe::Comms;
use crate::entry::{Binding, Effect, Entry};
use crate::mpi::Mpi;
use crate::wildcards::Wildcards;
use crate::{objects, sys};

static RECORDER: OnceLock<Option<Recorder>> = OnceLock::new();
/// This is a forked copy of the process that is recorded.
static IS_COPY: AtomicBool = AtomicBool::new(false);

pub struct Recorder {
    pub channel: &'static Channel,
    pub callers: Callers,
    pub mpi: Option<Mpi>,
    pub comms: Comms,
    pub wildcards: Wildcards,
    /// How many more calls have started MPI than have ended it.
    running: AtomicI32,
}

impl Recorder {
    /// `None` if calls are only to be passed on.
    #[inline]
    pub fn get() -> Option<&'static Self> {
        let recorder = RECORDER.get_or_init(|| sys::keeping_errno(Self::attach)).as_ref()?;
        (!IS_COPY.load(Relaxed) && !recorder.channel.says(News::Closed)).then_some(recorder)
    }

    /// No call has yet made this process ask to be the one that is recorded.
    #[inline]
    pub fn is_unasked() -> bool {
        RECORDER.get().is_none()
    }

    #[cold]
    fn attach() -> Option<Self> {
        let library = own_path()?;
        leave_preload(&library);
        let channel = open_channel(&library)
            .inspect_err(|error| sys::warn(format_args!("no MPI call is recorded: {error}")))
            .ok()?;
        if channel.owner.compare_exchange(0, process::id(), SeqCst, SeqCst).is_err() {
            if channel.tell(News::Crowded) {
                sys::warn(
                    "more than one process calls MPI, and only the first is recorded; \
                     witness belongs after mpirun, directly before the program",
                );
            }
            return None;
        }
        extern "C" fn in_child() {
            IS_COPY.store(true, Relaxed);
        }
        // It fails only for want of memory. The scribe then sees a process end without a word.
        if sys::pthread_atfork(None, None, Some(in_child)) != 0 {
            return None;
        }
        let mpi = Mpi::find();
        if mpi.is_none() {
            channel.tell(News::UnknownAbi);
        }
        sys::each_variable(channel.environment.writer());
        channel.tell(News::Attached);
        channel.wait_until(|| channel.says(News::Welcome)).then(|| Self {
            channel,
            callers: Callers::new(channel.tools.read()),
            mpi,
            comms: Comms::default(),
            wildcards: Wildcards::default(),
            running: AtomicI32::new(0),
        })
    }

    /// Before a call that starts MPI. Every profiler hooks that one, so it shows where they stand.
    #[cold]
    pub fn starting(&self, entry: &Entry, origin: Origin, caller: usize) {
        self.running.fetch_add(1, Relaxed);
        if self.channel.says(News::Starting) {
            return;
        }
        let facts = [
            (News::Hooked, origin == Origin::Hook),
            (News::Overtaken, objects::is_defined_earlier(callers::symbol(entry))),
            (News::Wrapped, self.callers.is_wrapped(entry)),
            (News::Fortran, entry.binding != Binding::C),
            (News::NoPlt, callers::bypasses_plt(entry, caller)),
            (News::Starting, true),
        ];
        for (news, _) in facts.into_iter().filter(|&(_, holds)| holds) {
            self.channel.tell(news);
        }
    }

    /// After a call that starts or ends MPI. No handler can keep a failed start from being fatal.
    #[cold]
    pub fn changed(&self, effect: Effect) {
        if effect == Effect::Ends {
            self.running.fetch_sub(1, Relaxed);
        } else if effect == Effect::Starts
            && let Some(mpi) = &self.mpi
            // SAFETY: the world exists once `MPI_Init` has returned.
            && let Some((rank, size)) = unsafe { mpi.place(mpi.world) }
        {
            self.channel.rank.store(rank as u32, SeqCst);
            self.channel.size.store(size, SeqCst);
        }
    }
}

/// Has the ledger written before the process is gone. MPICH's `MPI_Abort` exits inside the call.
pub fn exiting(is_in_call: bool) {
    let (channel, running) = match RECORDER.get() {
        Some(Some(recorder)) if !IS_COPY.load(Relaxed) => {
            (recorder.channel, recorder.running.load(Relaxed))
        }
        Some(_) => return,
        None => match own_path().and_then(|library| open_channel(&library).ok()) {
            Some(channel) if is_launched_and_unused(channel) => (channel, 0),
            _ => return,
        },
    };
    if running <= 0 && !is_in_call {
        channel.tell(News::Orderly);
    }
    channel.tell(News::Exiting);
    channel.wait_until(|| channel.says(News::Closed));
}

fn is_launched_and_unused(channel: &Channel) -> bool {
    channel.launched.load(SeqCst) == process::id() && channel.owner.load(SeqCst) == 0
}

/// `/proc/SCRIBE/fd/N`.
fn own_path() -> Option<PathBuf> {
    objects::find(|object| {
        object.is_this_library().then(|| OsStr::from_bytes(object.path()).into())
    })
}

fn open_channel(library: &Path) -> std::io::Result<&'static Channel> {
    let path = library.with_file_name(CHANNEL_FD.to_string());
    Channel::map(&File::options().read(true).write(true).open(path)?)
}

/// Gives `LD_PRELOAD` the value that it would have without `witness`, for the program's children.
fn leave_preload(library: &Path) {
    let Some(list) = env::var_os("LD_PRELOAD") else { return };
    let (items, own) =
        (list.as_bytes().split(|&byte| byte == b':'), library.as_os_str().as_bytes());
    let others: Vec<&[u8]> = items.clone().filter(|&item| item != own).collect();
    // SAFETY: this is the first MPI call, and `MPI_Init` changes the environment too.
    unsafe {
        if others.is_empty() {
            env::remove_var("LD_PRELOAD");
        } else if others.len() < items.count() {
            env::set_var("LD_PRELOAD", OsStr::from_bytes(&others.join(&b':')));
        }
    }
}

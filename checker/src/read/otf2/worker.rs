//! The forked process that runs libotf2, which can crash or loop on a damaged archive.

use std::ffi::{CStr, CString};
use std::io::{self, PipeReader};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::ptr::null_mut;

use super::callbacks::{DEFINITIONS, EVENTS, State, stay_silent};
use super::library::{Callback, Handle, Otf2};
use super::pipe::{Kind, Sender};
use super::{definitions_file, location_file};

/// A running worker. Dropping it ends and reaps the process.
pub(super) struct Worker(libc::pid_t);

impl Worker {
    /// Starts reading. To `resume` is to skip the definitions and that many locations.
    pub(super) fn start(
        otf2: &'static Otf2,
        anchor: &Path,
        resume: Option<usize>,
        seconds: u64,
    ) -> io::Result<(Self, PipeReader)> {
        let (reader, writer) = io::pipe()?;
        // SAFETY: the child runs only libotf2, the allocator, which the C library keeps usable
        // across a fork, and code here that takes no lock. It leaves by `_exit`.
        match unsafe { libc::fork() } {
            -1 => Err(io::Error::last_os_error()),
            0 => {
                let _ = catch_unwind(AssertUnwindSafe(|| {
                    let confined =
                        confine(writer.as_raw_fd(), seconds).map_err(|error| error.to_string());
                    let mut state = State::new(otf2, Sender::new(writer));
                    if let Err(reason) = confined.and_then(|()| read(&mut state, anchor, resume)) {
                        state.sender.send(Kind::Failure, &[], reason.as_bytes())?;
                    }
                    state.sender.send(Kind::Done, &[], b"")?;
                    state.sender.flush()
                }));
                // SAFETY: the parent learns the result from the pipe; nothing else may run here.
                unsafe { libc::_exit(0) }
            }
            pid => Ok((Self(pid), reader)),
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        // SAFETY: the id is that of our own child, which is not reaped before this. Both calls
        // fail only if it is gone already, which is what they are for.
        unsafe {
            libc::kill(self.0, libc::SIGKILL);
            libc::waitpid(self.0, null_mut(), 0);
        }
    }
}

/// Limits processor time, and lets go of every file but the pipe: of stderr, where a crash would
/// print, and of other workers' pipes, which would otherwise not signal their end.
fn confine(pipe: libc::c_int, seconds: u64) -> io::Result<()> {
    for (resource, value) in [(libc::RLIMIT_CPU, seconds), (libc::RLIMIT_CORE, 0)] {
        let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
        // SAFETY: `limit` is valid for both calls.
        let failed = unsafe {
            libc::getrlimit(resource, &mut limit) != 0 || {
                limit.rlim_cur = value.min(limit.rlim_max);
                libc::setrlimit(resource, &limit) != 0
            }
        };
        if failed {
            return Err(io::Error::last_os_error());
        }
    }
    for descriptor in (0..1024.max(2 * pipe)).filter(|&descriptor| descriptor != pipe) {
        // SAFETY: their owners never run in this process. Most are not open, which is no fault.
        unsafe { libc::close(descriptor) };
    }
    Ok(())
}

fn size(path: &Path) -> u64 {
    path.metadata().map_or(0, |file| file.len())
}

/// libotf2 would wait for ever on a FIFO.
fn regular(path: &Path) -> Result<(), String> {
    if path.metadata().is_ok_and(|file| !file.is_file()) {
        let name = path.file_name().unwrap_or_default().display();
        return Err(format!("{name} is not a regular file"));
    }
    Ok(())
}

fn present(handle: Handle, what: &str) -> Result<Handle, String> {
    if handle.is_null() { Err(format!("libotf2 cannot open {what}")) } else { Ok(handle) }
}

fn callbacks(
    otf2: &Otf2,
    set: Handle,
    family: &str,
    list: &[(&str, Callback)],
) -> Result<Handle, String> {
    let set = present(set, "its callbacks")?;
    for (record, callback) in list {
        if let Some(setter) =
            otf2.setter(&format!("OTF2_{family}ReaderCallbacks_Set{record}Callback"))
        {
            // SAFETY: `set` is of this family, and each callback fits the record that names it.
            otf2.check(unsafe { setter(set, *callback) })?;
        }
    }
    Ok(set)
}

fn send(state: &mut State, kind: Kind, words: &[u64], text: &[u8]) -> Result<(), String> {
    state
        .sender
        .send(kind, words, text)
        .and_then(|()| state.sender.flush())
        .map_err(|e| e.to_string())
}

/// Nothing is closed or freed at the end: the process exits.
fn read(state: &mut State, anchor: &Path, resume: Option<usize>) -> Result<(), String> {
    let otf2 = state.otf2;
    let path = CString::new(anchor.as_os_str().as_bytes()).map_err(|error| error.to_string())?;
    let mut creator = null_mut();
    // SAFETY: the calls follow the documented order, each with a handle that was checked.
    let (archive, events) = unsafe {
        (otf2.on_error)(stay_silent as Callback, null_mut());
        let archive = present((otf2.open)(path.as_ptr()), "the anchor file")?;
        otf2.check((otf2.set_serial)(archive))?;
        otf2.check((otf2.creator)(archive, &mut creator))?;
        if !creator.is_null() && resume.is_none() {
            send(state, Kind::Creator, &[], CStr::from_ptr(creator).to_bytes())?;
        }
        state.muted = resume.is_some();
        if let Err(reason) = read_definitions(state, archive, anchor)
            && resume.is_none()
        {
            send(state, Kind::Failure, &[], reason.as_bytes())?;
        }
        state.muted = false;
        state.locations.iter().try_for_each(|&id| otf2.check((otf2.select)(archive, id)))?;
        otf2.check((otf2.open_definition_files)(archive))?;
        otf2.check((otf2.open_event_files)(archive))?;
        (archive, callbacks(otf2, (otf2.new_event_callbacks)(), "Evt", &EVENTS)?)
    };
    for (position, id) in state.locations.clone().into_iter().enumerate().skip(resume.unwrap_or(0))
    {
        send(state, Kind::BeginLocation, &[position as u64, id], b"")?;
        state.category = u32::MAX;
        // SAFETY: both handles are live, and the location was selected.
        match unsafe { read_location(state, archive, events, id, anchor) } {
            Ok(count) => send(state, Kind::EndLocation, &[count], b"")?,
            Err(reason) => send(state, Kind::Failure, &[], reason.as_bytes())?,
        }
    }
    for ((record, _), count) in EVENTS.iter().zip(state.counts).filter(|(_, count)| *count > 0) {
        send(state, Kind::Records, &[count], record.as_bytes())?;
    }
    Ok(())
}

/// # Safety
/// `archive` is an open reader.
unsafe fn read_definitions(
    state: &mut State,
    archive: Handle,
    anchor: &Path,
) -> Result<(), String> {
    let (otf2, mut count, mut declared) = (state.otf2, 0, 0);
    regular(&definitions_file(anchor))?;
    // SAFETY: `state` is not touched while the callbacks have it.
    unsafe {
        let reader = present((otf2.global_reader)(archive), "the definitions")?;
        let set = callbacks(otf2, (otf2.new_global_callbacks)(), "GlobalDef", &DEFINITIONS)?;
        otf2.check((otf2.register_global)(archive, reader, set, (&raw mut *state).cast()))?;
        // A record takes at least a byte, so the file's size bounds a reader that goes in circles.
        otf2.check((otf2.read_global)(
            archive,
            reader,
            size(&definitions_file(anchor)),
            &mut count,
        ))?;
        otf2.check((otf2.declared_definitions)(archive, &mut declared))?;
    }
    if count < declared {
        return Err(format!(
            "it has {count} of the {declared} definitions that the anchor declares"
        ));
    }
    Ok(())
}

/// Gives the number of records.
///
/// # Safety
/// `archive` is an open reader that has selected the location, and `set` holds event callbacks.
unsafe fn read_location(
    state: &mut State,
    archive: Handle,
    set: Handle,
    id: u64,
    anchor: &Path,
) -> Result<u64, String> {
    let (otf2, most, mut count) = (state.otf2, size(&location_file(anchor, id, "evt")), 0);
    ["def", "evt"].iter().try_for_each(|ending| regular(&location_file(anchor, id, ending)))?;
    // SAFETY: `state` is not touched while the callbacks have it, and no closed reader is used.
    unsafe {
        // Local definitions are optional. They map ids and correct the clock.
        if location_file(anchor, id, "def").exists() {
            let local = present((otf2.local_reader)(archive, id), "its definitions")?;
            otf2.check((otf2.read_local)(archive, local, &mut count))?;
            otf2.check((otf2.close_local_reader)(archive, local))?;
        }
        let reader = present((otf2.event_reader)(archive, id), "it")?;
        otf2.check((otf2.register_events)(archive, reader, set, (&raw mut *state).cast()))?;
        let read = otf2.check((otf2.read_events)(archive, reader, most, &mut count));
        otf2.check((otf2.close_event_reader)(archive, reader)).and(read)?;
    }
    if count >= most { Err("its records go in circles".into()) } else { Ok(count) }
}

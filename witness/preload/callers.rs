//! Whose call it is, judged by the object that holds its return address.

use std::ffi::CStr;
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use crate::entry::Entry;
use crate::objects::{self, Object};

/// Code that belongs to no object was compiled at run time, and is noted in pieces of this size.
const PIECE: usize = 1 << 16;

#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    Program,
    /// The program's call, passed on by a profiler that stands outside this library.
    Hook,
    /// MPI's or the profiler's own.
    Other,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// MPI, or this library where MPI ends in a tail call.
    Runtime,
    Tool,
    Unknown,
}

struct Caller {
    extent: Range<usize>,
    kind: Kind,
    /// It has called MPI from outside any MPI call, so it is part of the program.
    is_program: AtomicBool,
    next: OnceLock<Box<Caller>>,
}

pub struct Callers {
    /// The starts of the file names of the profiler's libraries.
    tools: Vec<Vec<u8>>,
    /// A list that only grows, and is read without a lock.
    first: OnceLock<Box<Caller>>,
}

impl Callers {
    pub fn new(tools: Vec<Vec<u8>>) -> Self {
        Self { tools, first: OnceLock::new() }
    }

    /// A call inside another is the program's only if it comes from one of the program's callbacks.
    #[inline]
    pub fn origin(&self, entry: &Entry, address: usize, is_nested: bool) -> Origin {
        let caller = self.holding(address);
        match caller.kind {
            Kind::Tool if !is_nested && passes_on(caller, entry) => Origin::Hook,
            Kind::Tool => Origin::Other,
            Kind::Runtime if is_nested => Origin::Other,
            _ if caller.is_program.load(Relaxed) => Origin::Program,
            _ if is_nested => Origin::Other,
            _ => {
                caller.is_program.store(true, Relaxed);
                Origin::Program
            }
        }
    }

    #[inline]
    fn holding(&self, address: usize) -> &Caller {
        let mut link = &self.first;
        loop {
            let caller = link.get_or_init(|| self.look_up(address));
            if caller.extent.contains(&address) {
                return caller;
            }
            link = &caller.next;
        }
    }

    #[cold]
    fn look_up(&self, address: usize) -> Box<Caller> {
        let found = with_object(address, |object| (object.extent(), self.kind_of(object)));
        let piece = address / PIECE * PIECE;
        let (extent, kind) = found.unwrap_or((piece..piece + PIECE, Kind::Unknown));
        Box::new(Caller { extent, kind, is_program: false.into(), next: OnceLock::new() })
    }

    fn kind_of(&self, object: &Object) -> Kind {
        let name = object.path().rsplit(|&byte| byte == b'/').next().unwrap_or_default();
        let of_mpi = [c"PMPI_Init", c"pmpi_init_", c"pmpi_init_f08_"];
        if object.is_this_library() || of_mpi.iter().any(|own| object.definition(own).is_some()) {
            Kind::Runtime
        } else if self.tools.iter().any(|start| name.starts_with(start)) {
            Kind::Tool
        } else {
            Kind::Unknown
        }
    }
}

/// A hook goes on through the pointer that it has replaced. A call of the profiler's own goes by name.
#[inline]
fn passes_on(tool: &Caller, entry: &Entry) -> bool {
    let start = tool.extent.start;
    if entry.forwarder.load(Relaxed) != start {
        if with_object(start, |object| object.imports(symbol(entry))) != Some(false) {
            return false;
        }
        entry.forwarder.store(start, Relaxed);
    }
    true
}

/// Whether a call by name has gone past the PLT, where a profiler may have waited for it.
pub fn bypasses_plt(entry: &Entry, address: usize) -> bool {
    let name = symbol(entry);
    with_object(address, |object| object.imports(name) && !object.has_plt_slot(name)) == Some(true)
}

pub fn symbol(entry: &Entry) -> &CStr {
    // SAFETY: it is a literal in `entries.c`.
    unsafe { CStr::from_ptr(entry.symbol) }
}

fn with_object<T>(address: usize, ask: impl Fn(&Object) -> T) -> Option<T> {
    objects::find(|object| object.extent().contains(&address).then(|| ask(object)))
}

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
    /// This library, if the function that it has called ends in a tail call.
    Witness,
    Mpi,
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
            Kind::Tool if !is_nested && (!names(caller, entry) || has_hooked(caller, entry)) => {
                Origin::Hook
            }
            Kind::Tool | Kind::Witness => Origin::Other,
            Kind::Mpi if is_nested && names(caller, entry) => Origin::Other,
            Kind::Mpi => Origin::Program,
            _ if caller.is_program.load(Relaxed) => Origin::Program,
            _ if is_nested => Origin::Other,
            _ => {
                caller.is_program.store(true, Relaxed);
                Origin::Program
            }
        }
    }

    /// Whether a call goes from here to a profiler's wrapper.
    pub fn is_wrapped(&self, entry: &Entry) -> bool {
        self.holding(entry.next.load(Relaxed)).kind == Kind::Tool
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
        if object.is_this_library() {
            Kind::Witness
        } else if of_mpi.iter().any(|own| object.definition(own).is_some()) {
            Kind::Mpi
        } else if self.tools.iter().any(|start| name.starts_with(start)) {
            Kind::Tool
        } else {
            Kind::Unknown
        }
    }
}

/// Whether the caller may have made the call by name. If not, it went through a pointer, or came
/// from a function that the caller has called and that ended in a tail call.
#[inline]
fn names(caller: &Caller, entry: &Entry) -> bool {
    let (start, known) = (caller.extent.start, entry.last_caller.load(Relaxed));
    if known & !1 == start {
        return known & 1 == 1;
    }
    let answer = with_object(start, |object| object.refers_to(symbol(entry))) != Some(false);
    entry.last_caller.store(start | usize::from(answer), Relaxed);
    answer
}

/// Whether a profiler has turned another object's calls to itself. One that is linked with MPI's C++
/// bindings names most functions, and still only passes them on. It may hook a function late, so
/// only a yes is kept.
#[cold]
fn has_hooked(tool: &Caller, entry: &Entry) -> bool {
    let is_turned = |object: &Object| {
        object.extent() != tool.extent
            && object.slots(symbol(entry)).any(|to| tool.extent.contains(&to))
    };
    let answer = objects::find(|object| is_turned(object).then_some(())).is_some();
    if answer {
        entry.last_caller.store(tool.extent.start, Relaxed);
    }
    answer
}

/// Whether an object names a function and is neither MPI nor a set of wrappers for it.
#[cold]
pub fn is_used(entry: &Entry) -> bool {
    let uses = |object: &Object| {
        object.refers_to(symbol(entry)) && object.definition(c"MPI_Init").is_none()
    };
    objects::find(|object| uses(object).then_some(())).is_some()
}

/// Whether a call by name has gone past the PLT, where a profiler may have waited for it.
pub fn bypasses_plt(entry: &Entry, address: usize) -> bool {
    let name = symbol(entry);
    with_object(address, |object| object.refers_to(name) && !object.has_plt_slot(name))
        == Some(true)
}

pub fn symbol(entry: &Entry) -> &CStr {
    // SAFETY: it is a literal in `entries.c`.
    unsafe { CStr::from_ptr(entry.symbol) }
}

fn with_object<T>(address: usize, ask: impl Fn(&Object) -> T) -> Option<T> {
    objects::find(|object| object.extent().contains(&address).then(|| ask(object)))
}

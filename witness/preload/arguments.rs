//! A call's arguments by their roles, the same for C and Fortran.
//!
//! Every read here relies on the call being a correct use of MPI. So all but the handles that a
//! call consumes are read only after it has succeeded.

use crate::entry::{Binding, Entry, Role};
use crate::mpi::{Handle, Kind, Mpi};

/// As many as `entries.c` passes.
pub type Words = [usize; 16];

#[derive(Clone, Copy)]
pub struct Arguments<'a> {
    pub entry: &'a Entry,
    pub words: &'a Words,
    pub mpi: &'a Mpi,
}

/// # Safety
/// The array must be that long.
#[inline]
unsafe fn element<T>(array: usize, index: usize) -> T {
    // SAFETY: the caller's word.
    unsafe { (array as *const T).add(index).read_unaligned() }
}

impl Arguments<'_> {
    #[inline]
    pub fn is_fortran(&self) -> bool {
        self.entry.binding != Binding::C
    }

    #[inline]
    pub fn word(&self, role: Role) -> Option<usize> {
        self.words.get(usize::from(self.entry.positions[role as usize])).copied()
    }

    /// `false` for a function in which nothing has a role. In `mpi_f08` the error code is optional.
    #[inline]
    pub fn succeeded(&self, returned: usize) -> bool {
        match self.words.get(usize::from(self.entry.parameters)) {
            _ if self.entry.parameters == 0 => false,
            Some(&code) if self.is_fortran() => {
                // SAFETY: it is the address of the error code.
                code == 0 || unsafe { element::<i32>(code, 0) } == 0
            }
            _ => returned as i32 == 0,
        }
    }

    /// An `int` that goes in.
    #[inline]
    pub fn int(&self, role: Role) -> Option<i32> {
        if self.is_fortran() { self.int_at(role, 0) } else { Some(self.word(role)? as i32) }
    }

    /// An `int` that comes out, or one of an array.
    #[inline]
    pub fn int_at(&self, role: Role, index: usize) -> Option<i32> {
        // SAFETY: see the module.
        Some(unsafe { element(self.word(role).filter(|&address| address != 0)?, index) })
    }

    #[inline]
    pub fn count(&self, role: Role) -> Option<u64> {
        let count = match (self.entry.large, self.is_fortran()) {
            (_, true) => return self.count_at(role, 0),
            (true, _) => self.word(role)? as i64,
            _ => self.int(role)?.into(),
        };
        count.try_into().ok()
    }

    pub fn count_at(&self, role: Role, index: usize) -> Option<u64> {
        let count = if self.entry.large {
            // SAFETY: see the module.
            unsafe { element::<i64>(self.word(role)?, index) }
        } else {
            self.int_at(role, index)?.into()
        };
        count.try_into().ok()
    }

    /// A handle that goes in.
    #[inline]
    pub fn handle(&self, role: Role, kind: Kind) -> Option<Handle> {
        if self.is_fortran() {
            self.handle_at(role, kind, 0)
        } else {
            Some(self.mpi.passed(self.word(role)?))
        }
    }

    /// A handle that the call may change, or one of an array.
    #[inline]
    pub fn handle_at(&self, role: Role, kind: Kind, index: usize) -> Option<Handle> {
        let array = self.word(role).filter(|&address| address != 0)?;
        // SAFETY: see the module.
        Some(unsafe { self.mpi.stored(kind, self.is_fortran(), array, index) })
    }

    /// The source and the tag in a status, unless the program ignores it.
    pub fn envelope(&self, role: Role, index: usize) -> Option<(i32, i32)> {
        self.word(role).filter(|&status| !self.mpi.is_ignored(status, self.is_fortran()))?;
        let source = index * self.mpi.status_length + self.mpi.source_in_status;
        self.int_at(role, source).zip(self.int_at(role, source + 1))
    }

    pub fn is_in_place(&self) -> bool {
        let Some(mut buffer) = self.word(Role::Buffer) else { return false };
        if self.entry.binding == Binding::Descriptors {
            // SAFETY: a descriptor begins with the buffer's address.
            buffer = unsafe { element(buffer, 0) };
        }
        self.mpi.is_in_place(buffer, self.is_fortran())
    }
}

//! The MPI that the program has loaded: its family's constants, and the few questions put to it.
//!
//! The questions go straight to the addresses of its `PMPI_` functions, where no profiler sees them.

use std::ffi::{CStr, c_int};

use crate::objects::{self, Object};

/// A C handle: a pointer in Open MPI, and an `int` in MPICH.
pub type Handle = usize;

type Ask<T> = unsafe extern "C" fn(Handle, *mut T) -> c_int;
type FromFortran = unsafe extern "C" fn(c_int) -> Handle;

#[derive(Clone, Copy)]
pub enum Kind {
    Comm,
    Type,
    Request,
}

pub struct Mpi {
    pub world: Handle,
    /// A few calls succeed on it, but MPI would not answer a question about it.
    pub comm_null: Handle,
    pub proc_null: i32,
    pub any_source: i32,
    /// A status has so many `int`s. The tag comes after the source.
    pub status_length: usize,
    pub source_in_status: usize,
    status_ignore: usize,
    in_place: usize,
    /// By [`Kind`]. `None` where a handle is the same `int` in both languages.
    from_fortran: Option<[FromFortran; 3]>,
    /// Variables that hold the addresses of Fortran's `MPI_STATUS_IGNORE` and the like.
    fortran_ignores: Vec<usize>,
    /// Fortran's `MPI_IN_PLACE`, and in MPICH a variable that holds its address in `mpif.h`.
    fortran_in_place: [Option<usize>; 2],
    type_size: Ask<i64>,
    comm_size: Ask<c_int>,
    comm_rank: Ask<c_int>,
    comm_test_inter: Ask<c_int>,
}

pub const ANY_TAG: i32 = -1;

impl Mpi {
    /// `None` unless it is of Open MPI's family or of MPICH's.
    pub fn find() -> Option<Self> {
        let is_mpich = objects::find(|object| {
            let has = |name| object.definition(name).is_some();
            has(c"PMPI_Type_size_x").then(|| has(c"MPIR_Dup_fn"))
        })?;
        let mut mpi = Self {
            world: 0x4400_0000,
            comm_null: 0x0400_0000,
            proc_null: -1,
            any_source: -2,
            status_length: 5,
            source_in_status: 2,
            status_ignore: 1,
            in_place: usize::MAX,
            from_fortran: None,
            fortran_ignores: [
                c"MPI_F_STATUS_IGNORE",
                c"MPI_F_STATUSES_IGNORE",
                c"MPI_F08_STATUS_IGNORE",
                c"MPI_F08_STATUSES_IGNORE",
            ]
            .into_iter()
            .filter_map(objects::address_of)
            .collect(),
            fortran_in_place: [c"MPIR_F08_MPI_IN_PLACE", c"MPIR_F_MPI_IN_PLACE"]
                .map(objects::address_of),
            type_size: function(c"PMPI_Type_size_x")?,
            comm_size: function(c"PMPI_Comm_size")?,
            comm_rank: function(c"PMPI_Comm_rank")?,
            comm_test_inter: function(c"PMPI_Comm_test_inter")?,
        };
        if !is_mpich {
            let converters = [c"PMPI_Comm_f2c", c"PMPI_Type_f2c", c"PMPI_Request_f2c"];
            let [comm, datatype, request] = converters.map(function);
            mpi = Self {
                world: objects::address_of(c"ompi_mpi_comm_world")?,
                comm_null: objects::address_of(c"ompi_mpi_comm_null")?,
                proc_null: -2,
                any_source: -1,
                status_length: 6,
                source_in_status: 0,
                status_ignore: 0,
                in_place: 1,
                from_fortran: Some([comm?, datatype?, request?]),
                fortran_in_place: [objects::address_of(c"mpi_fortran_in_place_"), None],
                ..mpi
            };
        }
        Some(mpi)
    }

    /// A handle from the word in which C passed it, whose upper half an `int` leaves undefined.
    #[inline]
    pub fn passed(&self, word: usize) -> Handle {
        if self.from_fortran.is_some() { word } else { word as u32 as Handle }
    }

    /// The handle at `index` in a C or Fortran array.
    ///
    /// # Safety
    /// The array must be that long, and MPI initialised.
    #[inline]
    pub unsafe fn stored(&self, kind: Kind, fortran: bool, array: usize, index: usize) -> Handle {
        // SAFETY: the caller's word. Open MPI converts an invalid handle to null, and raises no error.
        unsafe {
            let int = || (array as *const c_int).add(index).read();
            match self.from_fortran {
                None => int() as u32 as Handle,
                Some(convert) if fortran => convert[kind as usize](int()),
                Some(_) => (array as *const Handle).add(index).read(),
            }
        }
    }

    pub fn is_ignored(&self, status: usize, fortran: bool) -> bool {
        let holds = |&variable: &usize| read(variable) == status;
        status == 0
            || status == self.status_ignore
            || fortran && self.fortran_ignores.iter().any(holds)
    }

    pub fn is_in_place(&self, buffer: usize, fortran: bool) -> bool {
        let [own, variable] = self.fortran_in_place;
        buffer == self.in_place || fortran && [own, variable.map(read)].contains(&Some(buffer))
    }

    /// # Safety
    /// The type must be valid, or MPI would raise an error in the program.
    #[inline]
    pub unsafe fn type_size(&self, datatype: Handle) -> Option<u64> {
        // SAFETY: the caller's word.
        unsafe { answer(self.type_size, datatype) }?.try_into().ok()
    }

    /// This process's rank and the size; `None` for an intercommunicator.
    ///
    /// # Safety
    /// The communicator must be valid.
    pub unsafe fn place(&self, comm: Handle) -> Option<(i32, u32)> {
        // SAFETY: the caller's word.
        let ask = |question| unsafe { answer(question, comm) };
        ask(self.comm_test_inter).filter(|&is_inter| is_inter == 0)?;
        Some((ask(self.comm_rank)?, ask(self.comm_size)?.try_into().ok()?))
    }
}

#[inline]
unsafe fn answer<T: Default>(question: Ask<T>, handle: Handle) -> Option<T> {
    let mut value = T::default();
    // SAFETY: the handle is valid by the caller's word, and `value` is a valid place.
    (unsafe { question(handle, &mut value) } == 0).then_some(value)
}

fn read(variable: usize) -> usize {
    // SAFETY: it is the address of one of MPI's pointer variables.
    unsafe { (variable as *const usize).read() }
}

/// MPI's own definition: a profiler may define `PMPI_` names too, but not the predefined objects.
fn function<F: Copy>(name: &CStr) -> Option<F> {
    let is_mpi = |object: &Object| {
        [c"MPIR_Dup_fn", c"ompi_mpi_comm_world"].iter().any(|own| object.definition(own).is_some())
    };
    let address = objects::find(|object| object.definition(name).filter(|_| is_mpi(object)))?;
    // SAFETY: `F` is the pointer type of the function that the standard defines under this name.
    Some(unsafe { std::mem::transmute_copy(&address) })
}

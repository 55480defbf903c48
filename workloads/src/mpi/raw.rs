//! Any function of MPI, witnessed under its own name and with the arguments that C would give it.

use std::ffi::{c_int, c_void};

use mpi::ffi::*;

/// `call!(on, MPI_Name(arguments))`, or `call!(on, describe, MPI_Name(arguments))`. `on` is the
/// library or the call's communicator. It is as unsafe as the function.
macro_rules! call {
    ($on:expr, $function:ident($($argument:expr),* $(,)?)) => {
        call!($on, |_| {}, $function($($argument),*))
    };
    ($on:expr, $describe:expr, $function:ident($($argument:expr),* $(,)?)) => {
        $on.call(
            const { $crate::mpi::raw::name(concat!(stringify!($function), "\0")) },
            $describe,
            || ::mpi::ffi::$function($($crate::mpi::raw::Pass::pass($argument)),*),
        )
    };
}
pub(super) use call;

pub(super) const fn name(with_nul: &'static str) -> &'static std::ffi::CStr {
    match std::ffi::CStr::from_bytes_with_nul(with_nul.as_bytes()) {
        Ok(name) => name,
        Err(_) => unreachable!(),
    }
}

/// C's own conversions of an argument: an array is a pointer, and data is a `void *`.
pub(super) trait Pass<To> {
    fn pass(self) -> To;
}

macro_rules! passes {
    ($([$($generics:tt)*] $from:ty => $to:ty: |$value:ident| $converted:expr;)*) => {
        $(impl<$($generics)*> Pass<$to> for $from {
            fn pass(self) -> $to {
                let $value = self;
                $converted
            }
        })*
    };
}

passes! {
    [T] T => T: |value| value;
    [T] &T => *const T: |place| place;
    [T] &mut T => *mut T: |place| place;
    [T] &Vec<T> => *const T: |list| list.as_ptr();
    [T, const N: usize] &[T; N] => *const T: |list| list.as_ptr();
    [T, const N: usize] &mut [T; N] => *mut T: |list| list.as_mut_ptr();
    [] &c_int => *const c_void: |place| std::ptr::from_ref(place).cast();
    [] &mut c_int => *mut c_void: |place| std::ptr::from_mut(place).cast();
    [] &Vec<c_int> => *const c_void: |data| data.as_ptr().cast();
    [] &mut Vec<c_int> => *mut c_void: |data| data.as_mut_ptr().cast();
    [const N: usize] &[c_int; N] => *const c_void: |data| data.as_ptr().cast();
    [const N: usize] &mut [c_int; N] => *mut c_void: |data| data.as_mut_ptr().cast();
}

/// Those of `shims/mpi_constants.c`.
macro_rules! constants {
    ($($type:ty: $($name:ident)*;)*) => {
        unsafe extern "C" {
            $($(#[link_name = concat!("witnessed_", stringify!($name))]
            pub(super) safe static $name: $type;)*)*
        }
    };
}

constants! {
    *mut c_void: IN_PLACE;
    *mut MPI_Status: STATUS_IGNORE STATUSES_IGNORE;
    MPI_Comm: COMM_WORLD COMM_NULL;
    MPI_Datatype: INT DATATYPE_NULL;
    MPI_Op: SUM OP_NULL;
    MPI_File: FILE_NULL;
    MPI_Group: GROUP_NULL;
    MPI_Info: INFO_NULL;
    MPI_Message: MESSAGE_NULL;
    MPI_Request: REQUEST_NULL;
    MPI_Win: WIN_NULL;
    c_int: ANY_SOURCE ANY_TAG PROC_NULL BSEND_OVERHEAD CART COMM_TYPE_SHARED CONGRUENT
        LOCK_EXCLUSIVE MODE_CREATE MODE_DELETE_ON_CLOSE MODE_RDWR ORDER_C SEEK_SET;
}

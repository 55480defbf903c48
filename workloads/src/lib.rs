//! The workloads' shared code. The programs are the product; this library is no public interface.
//!
//! A program reaches a runtime only through a wrapper, which makes the call and records it in one
//! step, so that the calls and the ledger cannot drift apart.

mod backend;
mod data;
mod dynamic;
mod gpu;
mod hold;
mod lds;
mod mpi;
mod npb;
mod openmp;
#[doc(hidden)]
pub mod programs;
mod rocm;
mod session;
mod shmem;
mod stress;

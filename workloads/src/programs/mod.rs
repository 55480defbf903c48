//! The programs. With the arguments of ROCm's reference programs they make the same calls in the
//! same order and print the same lines; `docs/workloads.md` lists where they differ on purpose.

pub mod all2all;
pub mod allgather;
pub mod allreduce;
pub mod bcast;
pub mod lds_latency;
pub mod mpi_example;
pub mod openmp_cg;
pub mod openmp_fortran_host;
pub mod openmp_fortran_offload;
pub mod openmp_hybrid;
pub mod openmp_lu;
pub mod openmp_target;
mod options;
pub mod reduce;
pub mod rocshmem_demo;
pub mod scatter_gather;
pub mod send_recv;
pub mod shmem_hello;
pub mod shmem_pingpong;
pub mod stress;
pub mod stress_openmp;
pub mod stress_shmem;

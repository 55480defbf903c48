//! `launch`, through its command line. Tests of real workloads and of Slurm are marked as ignored.

mod case_files;
mod judging;
mod live;
mod machine;
mod reference;
mod running;
mod selection;
mod slurm;
mod support;
mod tensile;

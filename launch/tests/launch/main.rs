//! `launch`, through its command line. Tests of real workloads and of Slurm are marked as ignored.

mod blame;
mod bundle;
mod captures;
mod case_files;
mod judging;
mod layout;
mod live;
mod machine;
mod qualify;
mod queue;
mod reference;
mod release;
mod reported;
mod running;
mod selection;
mod signing;
mod slurm;
mod support;
mod tensile;
mod versions;
mod waits;

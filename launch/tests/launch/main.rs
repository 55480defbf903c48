//! `launch`, through its command line. Tests of real workloads and of Slurm are marked as ignored.

mod applications;
mod blame;
mod bundle;
mod captures;
mod case_files;
mod cluster;
mod inputs;
mod judging;
mod layout;
mod limits;
mod live;
mod machine;
mod nsys;
mod on_nodes;
mod qualify;
mod queue;
mod reference;
mod release;
mod reported;
mod running;
mod selection;
mod slurm;
mod support;
mod tensile;
mod versions;
mod waits;

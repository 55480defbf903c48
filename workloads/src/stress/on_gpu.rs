//! The scenarios that need a GPU.

use std::process::ExitCode;

use super::{allocations, collective, kernels, shapes, spins, workers};
use crate::backend;
use crate::gpu::{Gpu, Vendor};
use crate::session::{self, Session};

pub(crate) trait Scenario {
    fn run(&self, session: &Session, gpu: &Gpu);
}

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Tiny kernels, and then exit
    Kernels(OnGpu<kernels::Options>),
    /// Kernels that time themselves: of many lengths, on an idle GPU, and on two streams
    Timed(OnGpu<spins::Timed>),
    /// Kernels with grids and groups of many shapes, for counters too
    Shapes(OnGpu<shapes::Options>),
    /// A graph of kernels, launched many times
    Graph(OnGpu<spins::Graph>),
    /// Kernels from worker processes
    Workers(OnGpu<workers::Options>),
    /// Kernels on each GPU
    Devices(OnGpu<spins::Devices>),
    /// An allreduce among all GPUs, through RCCL or NCCL
    Collective(OnGpu<collective::Options>),
    /// Allocations and frees of a GPU's memory
    Allocations(OnGpu<allocations::Options>),
}

#[derive(clap::Args)]
pub(crate) struct OnGpu<S: clap::Args> {
    /// What runs the kernels [default: the first of these that reaches a GPU]
    #[arg(long, value_enum)]
    backend: Option<Vendor>,
    #[command(flatten)]
    scenario: S,
}

impl Command {
    pub(crate) fn main(&self, mut session: session::Options) -> ExitCode {
        match self {
            Self::Kernels(command) => command.main(&session),
            Self::Timed(command) => command.main(&session),
            Self::Shapes(command) => command.main(&session),
            Self::Graph(command) => command.main(&session),
            Self::Devices(command) => command.main(&session),
            Self::Collective(command) => command.main(&session),
            Self::Allocations(command) => command.main(&session),
            Self::Workers(command) => {
                let is_worker = command.scenario.is_worker();
                (session.is_child, session.no_banner) = (is_worker, is_worker);
                command.main(&session)
            }
        }
    }
}

impl<S: clap::Args + Scenario> OnGpu<S> {
    fn main(&self, options: &session::Options) -> ExitCode {
        let vendors = [Vendor::Amd, Vendor::Nvidia];
        let choose = || backend::choose(self.backend, &vendors, |&vendor| Gpu::open(vendor));
        session::run_on("stress", options, choose, |session, gpu| self.scenario.run(session, &gpu))
    }
}

//! The kinds of hardware and software that cases, sites and machines all speak of.

use strum::{Display, EnumString, IntoStaticStr, VariantArray, VariantNames};

#[derive(Clone, Copy, Debug, PartialEq, Display, EnumString, VariantArray, VariantNames)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Vendor {
    Amd,
    Nvidia,
}

/// The classes of AMD GPUs in ROCm's tests. An MI300A is both an Instinct and an APU.
#[derive(Clone, Copy, Debug, PartialEq, Display, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum GpuCategory {
    Instinct,
    Radeon,
    Apu,
}

/// A family of MPIs that share a binary interface and a launcher.
#[derive(Clone, Copy, Debug, PartialEq, Display, EnumString, VariantArray, VariantNames)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum MpiFamily {
    OpenMpi,
    Mpich,
}

impl MpiFamily {
    pub(crate) fn title(self) -> &'static str {
        match self {
            Self::OpenMpi => "Open MPI",
            Self::Mpich => "MPICH",
        }
    }
}

/// What starts the ranks of a program.
#[derive(Clone, Copy, Debug, PartialEq, Display, EnumString, IntoStaticStr, VariantNames)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum LauncherKind {
    Mpi,
    Shmem,
}

/// A part of the system whose version a case can ask for.
#[derive(Clone, Copy, Debug, PartialEq, Display)]
pub(crate) enum Component {
    #[strum(to_string = "ROCm")]
    Rocm,
    #[strum(to_string = "rocprofiler-sdk")]
    RocprofilerSdk,
    #[strum(to_string = "the amdgpu driver")]
    Amdgpu,
    #[strum(to_string = "amd-smi")]
    AmdSmi,
    #[strum(to_string = "oshrun")]
    Oshrun,
}

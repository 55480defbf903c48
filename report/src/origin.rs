//! When and where a workload ran.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use tracewitness_ledger::Header;

use crate::words::{counted, list, some_of};

const MOST_NAMED: usize = 4;

/// What the ledgers' headers say. Without a ledger, it is empty.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Origin {
    /// The earliest start, in milliseconds since 1970.
    pub started_ms: Option<u64>,
    /// The first few hosts, by name.
    pub hosts: Vec<String>,
    /// How many there are.
    pub host_count: u64,
    /// The devices that the workload used.
    pub devices: BTreeSet<String>,
    /// The files of the first few MPI libraries that it had loaded.
    pub mpi_libraries: BTreeSet<String>,
}

impl Origin {
    /// Sums up the headers of the ledgers that were judged.
    pub fn of<'a>(headers: impl IntoIterator<Item = &'a Header>) -> Self {
        let (mut own, mut hosts) = (Self::default(), BTreeSet::new());
        for header in headers {
            own.started_ms = own.started_ms.into_iter().chain(header.started_ms).min();
            own.devices.extend(header.device.clone());
            if own.mpi_libraries.len() < MOST_NAMED {
                own.mpi_libraries.extend(header.mpi_library.clone());
            }
            hosts.insert(&header.host);
        }
        own.host_count = hosts.len() as u64;
        own.hosts = hosts.into_iter().take(MOST_NAMED).cloned().collect();
        own
    }

    /// The MPI, if it is known.
    pub fn mpi(&self) -> Option<String> {
        (!self.mpi_libraries.is_empty()).then(|| list(&Vec::from_iter(&self.mpi_libraries)))
    }

    /// The hosts and their devices, if any is known.
    pub fn machine(&self) -> Option<String> {
        let hosts = some_of(&self.hosts, self.host_count, ", ");
        let mut text = match self.host_count {
            0 => return None,
            1 => hosts,
            count => format!("{}: {hosts}", counted(count, "host")),
        };
        if !self.devices.is_empty() {
            text += &format!("; {}", list(&Vec::from_iter(self.devices.iter().take(MOST_NAMED))));
        }
        Some(text)
    }
}

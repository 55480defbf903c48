//! When and where a workload ran.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use tracewitness_ledger::Header;

use crate::words::{counted, list, some_of};

const HOSTS_KEPT: usize = 4;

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
}

impl Origin {
    /// Sums up the headers of the ledgers that were judged.
    pub fn of<'a>(headers: impl IntoIterator<Item = &'a Header>) -> Self {
        let (mut own, mut hosts) = (Self::default(), BTreeSet::new());
        for header in headers {
            own.started_ms = own.started_ms.into_iter().chain(header.started_ms).min();
            own.devices.extend(header.device.clone());
            hosts.insert(&header.host);
        }
        own.host_count = hosts.len() as u64;
        own.hosts = hosts.into_iter().take(HOSTS_KEPT).cloned().collect();
        own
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
            text += &format!("; {}", list(&Vec::from_iter(self.devices.iter().take(HOSTS_KEPT))));
        }
        Some(text)
    }
}

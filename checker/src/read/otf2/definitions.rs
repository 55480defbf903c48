//! An archive's global definitions, and the processes that they describe.

use super::pipe::{Kind, Message};
use tracewitness_trace::collections::{HashMap, HashSet, List, TextId};
use tracewitness_trace::{DamageKind, Position, Process, Trace};

const PROCESS_GROUP: u64 = 1;
const COMM_LOCATIONS: u64 = 4;
const COMM_GROUP: u64 = 5;
const MPI_PARADIGM: u64 = 4;

pub(super) struct Location {
    pub(super) name: u64,
    pub(super) declared_events: u64,
    group: u64,
}

#[derive(Default)]
pub(super) struct Definitions {
    pub(super) ticks_per_second: u64,
    /// To ids in the trace's texts.
    pub(super) strings: HashMap<u64, TextId>,
    /// To strings.
    pub(super) regions: HashMap<u64, u64>,
    pub(super) locations: HashMap<u64, Location>,
    /// Name, type and creating group.
    location_groups: Vec<(u64, [u64; 3])>,
    /// The location of each world rank.
    ranks: Vec<u64>,
    /// The world ranks in each group.
    groups: HashMap<u64, Vec<u64>>,
    /// Name and group.
    comms: HashMap<u64, (u64, u64)>,
    /// EZTrace gives the program's name as a system tree node's name and class.
    program: Option<u64>,
    seen: HashSet<(Kind, u64)>,
    /// Location groups to the trace's processes.
    processes: HashMap<u64, usize>,
}

impl Definitions {
    pub(super) fn add(&mut self, message: &Message<'_>, trace: &mut Trace) {
        let [id, a, b, c] = [0, 1, 2, 3].map(|index| message.word(index));
        if !self.seen.insert((message.kind, id)) {
            trace.damaged(
                DamageKind::DefinedTwice,
                Position::part(format!("{:?} {id}", message.kind)),
            );
        }
        match message.kind {
            Kind::Clock => self.ticks_per_second = id,
            Kind::String => drop(self.strings.insert(id, trace.texts.add(message.text))),
            Kind::Node if a == b => self.program = Some(a),
            Kind::LocationGroup => self.location_groups.push((id, [a, b, c])),
            Kind::Location => {
                self.locations.insert(id, Location { name: a, declared_events: b, group: c });
            }
            Kind::Region => drop(self.regions.insert(id, a)),
            Kind::Group if (a, b) == (COMM_LOCATIONS, MPI_PARADIGM) => {
                self.ranks = message.words_from(3)
            }
            Kind::Group if a == COMM_GROUP => drop(self.groups.insert(id, message.words_from(3))),
            Kind::Comm => drop(self.comms.insert(id, (a, b))),
            _ => {}
        }
    }

    pub(super) fn text<'t>(&self, string: u64, trace: &'t Trace) -> Option<&'t str> {
        self.strings.get(&string).map(|&text| &trace.texts[text])
    }

    /// Adds a process to the trace for each location group that is one.
    pub(super) fn make_processes(&mut self, trace: &mut Trace) {
        let is_world = |(_, (name, _)): &(&u64, &(u64, u64))| {
            self.text(*name, trace) == Some("MPI_COMM_WORLD")
        };
        let world = self.comms.iter().filter(is_world).map(|(&id, _)| id as i64).min();
        let group_of = |location: &u64| Some(self.locations.get(location)?.group);
        let ranks: HashMap<u64, u32> =
            self.ranks.iter().zip(0..).filter_map(|(l, rank)| Some((group_of(l)?, rank))).collect();
        for &(id, [name, kind, _]) in &self.location_groups {
            if kind != PROCESS_GROUP || self.processes.contains_key(&id) {
                continue;
            }
            let name = self.text(name, trace).unwrap_or_default();
            let numbered = name.strip_prefix("P#").or(name.strip_prefix("MPI Rank "));
            let rank = ranks.get(&id).copied().or(numbered.and_then(|number| number.parse().ok()));
            let program = self.program.and_then(|name| self.text(name, trace)).map(str::to_owned);
            self.processes.insert(id, trace.processes.len());
            let mut process = Process::default();
            (process.rank, process.program) = (rank, program);
            (process.world, process.messages) = (world, world.map(|_| List::default()));
            trace.processes.push(process);
        }
        // A device's group belongs to the process that made it.
        for &(id, [_, _, creator]) in &self.location_groups {
            let owner = self.processes.get(&creator).copied().unwrap_or(0);
            self.processes.entry(id).or_insert(owner);
        }
        if trace.processes.is_empty() {
            trace.processes.push(Process::default());
        }
    }

    pub(super) fn process_of(&self, location: &Location) -> Option<usize> {
        self.processes.get(&location.group).copied()
    }

    /// The world rank of a communicator's member.
    pub(super) fn world_rank(&self, comm: u64, rank: u64) -> Option<u32> {
        let members = self.groups.get(&self.comms.get(&comm)?.1)?;
        members.get(rank as usize).map(|&rank| rank as u32)
    }
}

//! AMD's local data share: its banks, and the queues between them and a wave.
//!
//! The model is that of rocRoller's tests. It predicts the latency of each instruction as a thread
//! trace reports it.

use std::collections::VecDeque;
use std::iter::repeat_n;

use super::{ACCESSES, Arch, Case, Direction, Prediction};

const WAVE: u32 = 64;
/// The cycles of one instruction. Stalls count in whole steps.
const STEP: u64 = 4;
const COMMAND_ENTRIES: usize = 8;
const DATA_SLOTS: usize = 10;
const ROUND_TRIP: u64 = 40;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Instruction {
    Access,
    /// Waits until at most so many accesses are outstanding.
    Wait(usize),
    Barrier,
    ScalarAdd,
}

/// The instruction sequences of rocRoller's tests.
#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub(crate) enum Body {
    /// Up to 4 accesses, then a wait for all and a barrier
    A,
    /// 16 accesses, then a wait for ever fewer
    B,
    /// Up to 8 accesses, then a wait for each
    C,
    /// Accesses among ever more scalar additions
    D,
    /// 32 accesses
    E,
}

impl Body {
    pub(crate) fn instructions(self) -> Vec<Instruction> {
        use Instruction::{Access, Barrier, ScalarAdd, Wait};
        let accesses = |count| repeat_n(Access, count);
        match self {
            Self::A => (1..=4).flat_map(|i| accesses(i).chain([Wait(0), Barrier])).collect(),
            Self::B => (0..8).flat_map(|i| accesses(16).chain([Wait(i)])).collect(),
            Self::C => (1..=8).flat_map(|i| accesses(i).chain((0..i).rev().map(Wait))).collect(),
            Self::D => {
                let weave = (1..=7).flat_map(|i| accesses(4).chain(repeat_n(ScalarAdd, i)));
                accesses(14).chain(weave).collect()
            }
            Self::E => accesses(32).collect(),
        }
    }
}

/// For each group of lanes that is served together, how often it touches each bank. Equal
/// addresses count each time: the model has no broadcast.
fn touches(arch: Arch, case: Case, addresses: &[u32]) -> Vec<Vec<u32>> {
    let (lanes, banks) = match (arch, case.direction, case.words()) {
        (Arch::Gfx950, Direction::Read, 2) => (16, 64),
        (Arch::Gfx950, Direction::Read, 4) => (8, 64),
        (_, _, 1) => (16, 32),
        (_, _, 2) => (8, 32),
        _ => (4, 32),
    };
    let count = |group: &[u32]| {
        let mut counts = vec![0; banks];
        let words = group.iter().flat_map(|address| address / 4..address / 4 + case.words());
        words.for_each(|word| counts[word as usize % banks] += 1);
        counts
    };
    addresses.chunks(lanes).map(count).collect()
}

fn data_cycles(groups: &[Vec<u32>]) -> u32 {
    groups.iter().filter_map(|counts| counts.iter().max()).sum()
}

/// Two waves share the banks, and overlap if their groups can be paired without a common bank.
fn effective_data_cycles(arch: Arch, case: Case) -> u64 {
    let groups = touches(arch, case, &case.addresses()[..case.workgroup.min(2 * WAVE) as usize]);
    let disjoint =
        |(a, b): (&Vec<u32>, &Vec<u32>)| a.iter().zip(b).all(|(&a, &b)| a == 0 || b == 0);
    let pairs_up = |rotation| groups.iter().zip(groups.iter().cycle().skip(rotation)).all(disjoint);
    let overlap = case.workgroup > WAVE && (1..groups.len()).any(pairs_up);
    u64::from(data_cycles(&groups)) / if overlap { 2 } else { 1 }
}

/// A wave's clock, and when each entry of its queues completes.
pub(crate) struct Wave {
    case: Case,
    data_cycles: u64,
    /// How many waves take turns at one pair of queues.
    sharers: usize,
    now: u64,
    commands: VecDeque<u64>,
    data: VecDeque<u64>,
    outstanding: VecDeque<u64>,
}

impl Wave {
    pub(crate) fn new(arch: Arch, case: Case) -> Self {
        Self {
            case,
            data_cycles: effective_data_cycles(arch, case),
            sharers: if case.workgroup > 2 * WAVE { 2 } else { 1 },
            now: 0,
            commands: VecDeque::new(),
            data: VecDeque::new(),
            outstanding: VecDeque::new(),
        }
    }

    /// The slots of the data queue that an access takes: its address, and what it writes.
    fn slots(&self) -> usize {
        if self.case.direction == Direction::Write { 1 + self.case.words() as usize } else { 1 }
    }

    /// Runs an instruction, and gives its latency.
    pub(crate) fn execute(&mut self, instruction: Instruction) -> u64 {
        // The time until a queue has no more than `most` entries. A write to an idle data queue
        // leaves an entry that is done at once. As in rocRoller, it takes no room but keeps its
        // place in the line until the next instruction has run.
        let until = |queue: &VecDeque<u64>, most: usize| {
            let pending = queue.len() - queue.partition_point(|&done| done <= self.now);
            pending.checked_sub(most + 1).map_or(0, |index| queue[index] - self.now)
        };
        let (stall, steps) = match instruction {
            Instruction::Access => {
                let commands = until(&self.commands, COMMAND_ENTRIES - self.sharers);
                let slots = self.slots() * self.sharers;
                (commands.max(until(&self.data, DATA_SLOTS - slots)), slots as u64)
            }
            Instruction::Wait(count) => (until(&self.outstanding, count), 1),
            Instruction::Barrier | Instruction::ScalarAdd => (0, 1),
        };
        let latency = STEP * (steps + stall / STEP);
        self.now += latency;
        for queue in [&mut self.commands, &mut self.data, &mut self.outstanding] {
            queue.drain(..queue.partition_point(|&done| done <= self.now));
        }
        if instruction == Instruction::Access {
            (0..self.sharers).for_each(|_| self.enqueue());
        }
        latency
    }

    fn enqueue(&mut self) {
        let last = |queue: &VecDeque<u64>| queue.back().copied().unwrap_or(self.now);
        let (command, data) = (last(&self.commands) + self.data_cycles, last(&self.data));
        let returned = last(&self.outstanding).max(self.now + ROUND_TRIP) + self.data_cycles;
        self.commands.push_back(command);
        self.outstanding.push_back(returned);
        if self.case.direction == Direction::Read {
            self.data.push_back(command);
        } else {
            self.data.push_back(data);
            self.data.extend(repeat_n(data + self.data_cycles, self.case.words() as usize));
        }
    }
}

/// Runs the kernels' own sequence through the model.
pub(super) fn predict(arch: Arch, case: Case) -> Prediction {
    let each: &[Instruction] = match case.direction {
        Direction::Read => &[Instruction::Access, Instruction::Wait(0)],
        Direction::Write => &[Instruction::Access],
    };
    let mut wave = Wave::new(arch, case);
    let total: u64 = (0..ACCESSES).flat_map(|_| each).map(|&next| wave.execute(next)).sum();
    Prediction {
        passes: data_cycles(&touches(arch, case, &case.addresses()[..WAVE as usize])),
        cycles: total as f64 / f64::from(ACCESSES),
    }
}

#[cfg(test)]
mod tests {
    use super::Direction::{Read, Write};
    use super::*;

    fn case(direction: Direction, bits: u32, stride: u32, workgroup: u32) -> Case {
        Case { direction, bits, stride, workgroup }
    }

    fn latencies(case: Case, body: Body) -> Vec<u64> {
        let mut wave = Wave::new(Arch::Gfx950, case);
        body.instructions().into_iter().map(|next| wave.execute(next)).collect()
    }

    #[test]
    fn data_cycles_by_stride() {
        let row = |arch, direction, bits| {
            [1, 2, 4, 8, 16, 32, 64].map(|s| predict(arch, case(direction, bits, s, 64)).passes)
        };
        for (bits, read, write) in [
            (32, [4, 4, 8, 16, 32, 64, 64], [4, 4, 8, 16, 32, 64, 64]),
            (64, [4, 4, 8, 16, 32, 64, 64], [8, 8, 16, 32, 64, 64, 64]),
            (128, [8, 8, 16, 32, 64, 64, 64], [16, 16, 32, 64, 64, 64, 64]),
        ] {
            assert_eq!(row(Arch::Gfx950, Read, bits), read, "{bits}");
            assert_eq!(row(Arch::Gfx950, Write, bits), write, "{bits}");
            assert_eq!(row(Arch::Gfx942, Read, bits), write, "{bits}");
            assert_eq!(row(Arch::Gfx942, Write, bits), write, "{bits}");
        }
    }

    #[test]
    fn equal_addresses_are_not_merged() {
        assert_eq!(predict(Arch::Gfx950, case(Read, 32, 0, 64)).passes, 64);
    }

    #[test]
    fn decreasing_waits() {
        let expected = [8, 60, 8, 8, 52, 16, 8, 8, 8, 44, 16, 16, 8, 8, 8, 8, 36, 16, 16, 16];
        assert_eq!(latencies(case(Write, 32, 8, 64), Body::C)[..20], expected);
    }

    #[test]
    fn waits_for_all() {
        let expected = [4, 52, 4, 4, 4, 56, 4, 4, 4, 4, 60, 4, 4, 4, 4, 4, 64, 4];
        assert_eq!(latencies(case(Read, 128, 1, 64), Body::A), expected);
    }

    #[test]
    fn steady_states() {
        let vectors: [(Case, &[u64], u64); 7] = [
            (case(Read, 32, 8, 64), &[4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 16, 16], 392),
            (case(Read, 128, 1, 64), &[], 200),
            (case(Write, 128, 4, 64), &[20, 20, 32, 32], 1000),
            (case(Read, 64, 1, 128), &[], 128),
            (case(Read, 64, 2, 128), &[], 200),
            (case(Read, 128, 1, 256), &[8, 8, 8, 8, 8, 8, 16, 16], 464),
            (case(Write, 64, 2, 256), &[24, 24, 48, 24, 48, 24], 1128),
        ];
        for (case, first, sum) in vectors {
            let found = latencies(case, Body::E);
            assert_eq!((&found[..first.len()], found.iter().sum()), (first, sum), "{case}");
        }
    }

    #[test]
    fn a_stream_of_writes_settles_at_the_greater_of_issue_and_data() {
        for (bits, stride, steady) in [(32, 1, 8.0), (32, 16, 32.0), (128, 1, 20.0), (128, 8, 64.0)]
        {
            let cycles = predict(Arch::Gfx950, case(Write, bits, stride, 64)).cycles;
            assert!((cycles - steady).abs() < 0.05, "b{bits} s{stride}: {cycles}");
        }
    }
}

//! Findings grouped by cause, over ranks, files and cases. Nothing here grows with their number.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use tracewitness_trace::collections::{HashMap, IndexMap, IndexSet};

use crate::cause::Cause;
use crate::finding::Finding;
use crate::kind::Kind;
use crate::sentence::Sentence;
use crate::words::{self, counted, some_of};

/// The one-line result names this many kinds.
const KINDS_SHOWN: usize = 4;

/// A finding, and the case that it is of. Outside `launch` that is empty.
pub type Sighting<'a> = (&'a str, &'a Finding);

/// All findings of one cause.
pub struct Fault<'a> {
    /// The one that stands for all: rather a new one than a known defect, and the largest.
    pub example: Sighting<'a>,
    /// How many events they concern. One that several formats get wrong counts once.
    pub events: u64,
    sightings: Vec<Sighting<'a>>,
}

/// The faults of one verification, the worst first.
pub fn of<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> Vec<Fault<'a>> {
    of_cases(findings.into_iter().map(|finding| ("", finding)))
}

/// The faults of several cases, the worst first.
pub fn of_cases<'a>(sightings: impl IntoIterator<Item = Sighting<'a>>) -> Vec<Fault<'a>> {
    let mut groups: IndexMap<_, Vec<Sighting<'_>>> = IndexMap::default();
    for sighting in sightings {
        let cause = &sighting.1.cause;
        // These values say what is wrong. Those of other causes only say how much, or where.
        let values = matches!(
            cause,
            Cause::WrongValue { .. }
                | Cause::Misnamed { .. }
                | Cause::OtherName { .. }
                | Cause::WrongDirection { .. }
                | Cause::LayerAbsent { .. }
                | Cause::FormatAbsent { .. }
        );
        let key = (cause.severity(), cause.kind(), cause.word(), values.then_some(cause));
        groups.entry(key).or_default().push(sighting);
    }
    let mut faults: Vec<Fault<'_>> = groups.into_values().map(Fault::new).collect();
    faults.sort_by_key(|own| (own.cause().severity(), own.kind().place(), Reverse(own.events)));
    faults
}

/// The kinds of some faults in a few words, the worst first, as in "12 missing events, clock skew".
pub fn digest<'a>(faults: impl IntoIterator<Item = &'a Fault<'a>>) -> String {
    let mut kinds: BTreeMap<usize, (Kind, u64)> = BTreeMap::new();
    for fault in faults {
        let (kind, events) = kinds.entry(fault.kind().place()).or_insert((fault.kind(), 0));
        if matches!(kind, Kind::Missing | Kind::Surplus) && fault.claim().is_some() {
            *events = events.saturating_add(fault.events);
        }
    }
    let phrase = |&(kind, events): &(Kind, u64)| match events {
        0 => kind.phrase().to_owned(),
        _ => counted(events, &format!("{kind} event")),
    };
    let first: Vec<String> = kinds.values().take(KINDS_SHOWN).map(phrase).collect();
    some_of(&first, kinds.len() as u64, ", ")
}

/// Drops all timelines but those that a page would show: the one of each fault's example, among the
/// known defects and among the rest.
pub fn thin_timelines(findings: &mut [Finding]) {
    let mut kept = Vec::new();
    for is_known in [false, true] {
        let faults = of(findings.iter().filter(|own| own.defect.is_some() == is_known));
        kept.extend(faults.iter().map(|fault| std::ptr::from_ref(fault.example.1)));
    }
    for finding in findings.iter_mut().filter(|own| own.timeline.is_some()) {
        if !kept.contains(&std::ptr::from_ref(finding)) {
            finding.timeline = None;
        }
    }
}

impl<'a> Fault<'a> {
    fn new(sightings: Vec<Sighting<'a>>) -> Self {
        let weight = |(_, own): &&Sighting<'_>| {
            Reverse((own.defect.is_none(), own.timeline.is_some(), own.count))
        };
        let example = *sightings.iter().min_by_key(weight).expect("a group has a member");
        let mut cases: HashMap<&str, HashMap<_, u64>> = HashMap::default();
        for (case, finding) in &sightings {
            let sum = cases.entry(case).or_default().entry(finding.format).or_default();
            *sum = sum.saturating_add(finding.count);
        }
        let most = cases.values().filter_map(|formats| formats.values().copied().max());
        Self { example, events: most.fold(0, u64::saturating_add), sightings }
    }

    /// The example's cause.
    pub fn cause(&self) -> &'a Cause {
        &self.example.1.cause
    }

    /// The family of its cause.
    pub fn kind(&self) -> Kind {
        self.cause().kind()
    }

    /// Whether it fails a verdict that is not strict.
    pub fn is_error(&self) -> bool {
        self.example.1.is_error()
    }

    /// All of its findings.
    pub fn findings(&self) -> impl ExactSizeIterator<Item = &'a Finding> {
        self.sightings.iter().map(|sighting| sighting.1)
    }

    /// The same, each with its case.
    pub fn sightings(&self) -> &[Sighting<'a>] {
        &self.sightings
    }

    /// The cases that show it.
    pub fn cases(&self) -> IndexSet<&'a str> {
        self.sightings.iter().map(|sighting| sighting.0).filter(|case| !case.is_empty()).collect()
    }

    /// The names that it concerns, those with the most events first.
    pub fn names(&self) -> Vec<&'a str> {
        names_of(self.findings())
    }

    /// What is wrong with its events, if its cause is about single events.
    fn claim(&self) -> Option<String> {
        match self.cause().says(self.events) {
            Sentence::OfCalls(text) => Some(match self.cause() {
                Cause::WrongValue { field } => format!("with a wrong {field}"),
                _ => text,
            }),
            Sentence::OfExtraEvents(text) => Some(format!("beyond the ledger's {text}")),
            _ => None,
        }
    }

    /// What is wrong, in a few words: the sum if there is one, and else the example.
    pub fn headline(&self) -> String {
        self.claim().map_or_else(
            || self.example.1.message(),
            |claim| format!("{} {}", counted(self.events, "event"), claim.trim_end()),
        )
    }

    /// Whether the [headline](Self::headline) is the example's message.
    pub fn is_told_by_example(&self) -> bool {
        self.claim().is_none()
    }

    /// As in "ranks 0-3". `None` if no finding is a single rank's.
    pub fn ranks(&self) -> Option<String> {
        let ranks: BTreeSet<u32> = self.findings().filter_map(|finding| finding.rank).collect();
        (!ranks.is_empty()).then(|| words::ranks(&ranks))
    }

    /// As in "10 events of MPI_Send, MPI_Recv on ranks 0-3". `None` if the example is all.
    pub fn extent(&self) -> Option<String> {
        let amount = match self.claim() {
            _ if self.sightings.len() == 1 => return None,
            Some(_) => counted(self.events, "event"),
            None => counted(self.sightings.len(), "finding"),
        };
        let names = Some(self.names()).filter(|names| !names.is_empty());
        let names = names.map(|names| format!(" of {}", words::names(names))).unwrap_or_default();
        let ranks = self.ranks().map(|ranks| format!(" on {ranks}")).unwrap_or_default();
        Some(amount + &names + &ranks)
    }

    /// The example and the extent, for a list that has one line for each fault.
    pub fn line(&self) -> String {
        let extent = self.extent().map(|extent| format!(" (in all: {extent})"));
        self.example.1.line() + &extent.unwrap_or_default()
    }

    /// A line for each known defect behind it, and one for what they leave unexplained.
    pub fn defects(&self) -> Vec<String> {
        let mut parts: IndexMap<Option<&str>, Vec<&Finding>> = IndexMap::default();
        for finding in self.findings() {
            parts.entry(finding.defect.as_ref().map(|own| &*own.text)).or_default().push(finding);
        }
        let line = |(defect, findings): (&Option<&str>, &Vec<&Finding>)| {
            let names = Some(names_of(findings.iter().copied())).filter(|all| !all.is_empty());
            match (defect, names.filter(|_| parts.len() > 1).map(words::names)) {
                (Some(text), None) => Some(format!("known defect of {text}")),
                (Some(text), Some(names)) => Some(format!("{names}: known defect of {text}")),
                (None, Some(names)) => Some(format!("{names}: no known defect")),
                (None, None) => (parts.len() > 1).then(|| "some of it is no known defect".into()),
            }
        };
        parts.iter().filter_map(line).collect()
    }
}

fn names_of<'a>(findings: impl Iterator<Item = &'a Finding>) -> Vec<&'a str> {
    let mut names: IndexMap<&str, u64> = IndexMap::default();
    for (name, count) in findings.filter_map(|own| Some((own.name.as_deref()?, own.count))) {
        let sum = names.entry(name).or_default();
        *sum = sum.saturating_add(count);
    }
    names.sort_by(|_, a, _, b| b.cmp(a));
    names.into_keys().collect()
}

#[cfg(test)]
mod tests {
    use tracewitness_ledger::Layer;
    use tracewitness_trace::Format;

    use super::*;
    use crate::KnownDefect;
    use crate::timeline::Timeline;

    fn lost(rank: u32, name: &str, count: u64, format: Format) -> Finding {
        let finding = Finding::new(Cause::Lost, count).about(Some(Layer::Mpi), Some(name));
        Finding { rank: Some(rank), format: Some(format), expected: 30, ..finding }
    }

    #[test]
    fn lost_calls_come_before_a_skew_and_count_once_in_two_formats() {
        let skew = Cause::ReceivedBeforeSent { from: 0, to: 1, lead_ns: 5 };
        let findings = [
            Finding::new(skew, 9000),
            lost(0, "MPI_Send", 1, Format::Csv),
            lost(0, "MPI_Send", 1, Format::Rocpd),
            lost(1, "MPI_Recv", 4, Format::Csv),
        ];
        let faults = of(&findings);
        assert_eq!(digest(&faults), "5 missing events, clock skew");
        assert_eq!(faults[0].extent().unwrap(), "5 events of MPI_Recv, MPI_Send on ranks 0-1");
        assert_eq!((faults.len(), faults[1].extent()), (2, None));
        assert_eq!(of_cases([("a", &findings[1]), ("b", &findings[2])])[0].events, 2);
    }

    #[test]
    fn a_known_defect_hides_no_new_one_and_takes_no_picture_from_it() {
        let defect = Some(KnownDefect { id: None, text: "p 1: sends".into() });
        let mut findings = [
            Finding { defect: defect.map(Box::new), ..lost(0, "MPI_Send", 20, Format::Csv) },
            lost(0, "MPI_Recv", 1, Format::Csv),
            lost(1, "MPI_Recv", 2, Format::Csv),
        ];
        findings.iter_mut().for_each(|own| own.timeline = Some(Timeline::of_absence(1, 1).into()));
        thin_timelines(&mut findings);
        assert_eq!(findings.each_ref().map(|own| own.timeline.is_some()), [true, false, true]);
        let fault = &of(&findings)[0];
        assert_eq!(fault.example.1, &findings[2]);
        assert_eq!(
            fault.defects(),
            ["MPI_Send: known defect of p 1: sends", "MPI_Recv: no known defect"]
        );
    }
}

//! A finding: a cause, a place, and a few examples.

use std::path::Path;

use serde::{Deserialize, Serialize};
use tracewitness_ledger::{Layer, Outcome, Summary};
use tracewitness_trace::{Damage, Format, Harm, time};

use crate::cause::Cause;
use crate::example::Example;
use crate::kind::{Kind, Severity};
use crate::sentence::Sentence;
use crate::timeline::Timeline;
use crate::words::{self, counted, list, some_of};

/// Something that is wrong. In JSON it also has the words that follow from its cause.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "Stored", into = "Stored")]
pub struct Finding {
    /// Why it is wrong.
    pub cause: Cause,
    /// The number of events concerned.
    pub count: u64,
    /// The rank, unless it concerns several.
    pub rank: Option<u32>,
    /// The pid, if the process is a child of the rank.
    pub child: Option<u64>,
    /// The thread that all its events share, if they do.
    pub thread: Option<u64>,
    /// The file in which it shows.
    pub file: Option<String>,
    /// That file's format.
    pub format: Option<Format>,
    /// The layer that all its events share, if they do.
    pub layer: Option<Layer>,
    /// The name that all its events share, if they do.
    pub name: Option<String>,
    /// How many events of that name, or else of that layer, the ledger has.
    pub expected: u64,
    /// How many a profile without events counts.
    pub actual: Option<u64>,
    /// How many threads make them.
    pub threads: usize,
    /// The first few events.
    pub examples: Vec<Example>,
    /// All the damage behind a [`Cause::Damaged`].
    pub damage: Vec<Damage>,
    /// What the profiler's data knows of it. It never changes the verdict.
    pub defect: Option<Box<KnownDefect>>,
    /// Its picture, if one was asked for.
    pub timeline: Option<Box<Timeline>>,
}

/// A defect that a profiler's data lists.
#[derive(Clone, Debug, PartialEq)]
pub struct KnownDefect {
    /// `PROFILER/ID`. Findings that the first release stored have none.
    pub id: Option<String>,
    /// The profiler, the versions and what it does wrong.
    pub text: String,
}

impl Finding {
    /// A finding that has no place yet.
    pub fn new(cause: Cause, count: u64) -> Self {
        Self {
            cause,
            count,
            rank: None,
            child: None,
            thread: None,
            file: None,
            format: None,
            layer: None,
            name: None,
            expected: 0,
            actual: None,
            threads: 0,
            examples: Vec::new(),
            damage: Vec::new(),
            defect: None,
            timeline: None,
        }
    }

    /// What a ledger says is wrong with its own process. The findings have no place yet.
    pub fn of_ledger(summary: &Summary) -> Vec<Self> {
        let damaged = summary.bad_lines.iter().map(|lines| {
            Self::new(Cause::LedgerDamaged { first: lines.first.clone() }, lines.count)
        });
        let ending = match &summary.outcome {
            Some(Outcome::WrongResult(message)) => {
                Some(Cause::WrongResult { message: message.clone() })
            }
            // A bad line may have been the end line.
            None if summary.bad_lines.is_none() => Some(Cause::Unfinished {
                phase: summary.last_phase.clone(),
                after_ns: summary.span.map_or(0, |(start, end)| time(end) - time(start)),
            }),
            _ => None,
        };
        damaged.chain(ending.map(|cause| Self::new(cause, 0))).collect()
    }

    /// Gives it a rank and a file.
    #[must_use]
    pub fn at(self, rank: Option<u32>, file: &Path) -> Self {
        Self { rank, file: Some(file.display().to_string()), ..self }
    }

    /// Gives it a layer and a name.
    #[must_use]
    pub fn about(self, layer: Option<Layer>, name: Option<&str>) -> Self {
        Self { layer, name: name.map(str::to_owned), ..self }
    }

    /// The family of its cause.
    pub fn kind(&self) -> Kind {
        self.cause.kind()
    }

    /// Whether it fails a verdict that is not strict.
    pub fn is_error(&self) -> bool {
        self.cause.severity() == Severity::Error
    }

    /// As in `error[missing]`.
    pub fn title(&self) -> String {
        format!("{}[{}]", self.cause.severity(), self.kind())
    }

    /// The title and the message, for a list that shows no file: so it always names the rank.
    pub fn line(&self) -> String {
        let is_stored = matches!(self.cause, Cause::Unstated { .. });
        let lacks_rank = !is_stored && matches!(self.cause.says(self.count), Sentence::Whole(_));
        let rank = self.process().filter(|_| lacks_rank).map(|process| process + ": ");
        format!("{} {}{}", self.title(), rank.unwrap_or_default(), self.message())
    }

    /// What is wrong, in one sentence that is not yet [safe](crate::safe) to print.
    pub fn message(&self) -> String {
        let Self { count, expected, .. } = *self;
        let layer = || self.layer.map_or("events".into(), |layer| format!("{layer} events"));
        let what = self.name.as_deref().map_or_else(layer, words::name);
        match self.cause.says(count) {
            Sentence::Whole(_) if !self.damage.is_empty() => self.of_damage(),
            Sentence::Whole(text) => text,
            Sentence::OfCalls(text) => {
                self.of_events(&format!("{count} of {expected} {what} {text}"))
            }
            Sentence::OfExtraEvents(text) => {
                self.of_events(&format!("{count} {what} beyond the ledger's {expected} {text}"))
            }
            Sentence::InRank(text) => {
                self.process().map(|who| who + ": ").unwrap_or_default() + &text
            }
            Sentence::OfRank(text) => {
                format!("{} {text}", self.process().as_deref().unwrap_or("a rank"))
            }
        }
    }

    fn process(&self) -> Option<String> {
        let child = self.child.map(|pid| format!("'s child {pid}")).unwrap_or_default();
        Some(format!("rank {}{child}", self.rank?))
    }

    fn of_events(&self, claim: &str) -> String {
        let is_concurrent = self.name.is_some() && self.threads > 1;
        let threads = match self.thread {
            _ if is_concurrent => Some(counted(self.threads, "thread")),
            tid => tid.map(|tid| format!("thread {tid}")),
        };
        let place: Vec<String> = self.process().into_iter().chain(threads).collect();
        let with_thread = is_concurrent || self.thread.is_none();
        let examples = self.examples.iter().map(|e| e.text(self.name.is_none(), with_thread));
        let examples: Vec<String> = examples.collect();
        let evidence = match self.actual {
            Some(actual) => format!("the profile counts {actual}"),
            None if examples.is_empty() => String::new(),
            None => some_of(&examples, self.count, "; "),
        };
        let parts = [&list(&place), claim.trim_end(), &evidence];
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(": ")
    }

    fn of_damage(&self) -> String {
        let text = some_of(&self.damage, 0, "; ");
        let may_lose = self.damage.iter().any(|damage| damage.kind.harm() != Harm::None);
        match self.expected {
            lost @ 1.. if may_lose => {
                format!("{text}; this took {}", counted(lost, "witnessed event"))
            }
            _ => text,
        }
    }
}

/// A finding in JSON.
#[derive(Serialize, Deserialize)]
struct Stored {
    kind: Kind,
    severity: Severity,
    #[serde(flatten)]
    cause: Option<Cause>,
    rank: Option<u32>,
    file: Option<String>,
    layer: Option<Layer>,
    name: Option<String>,
    #[serde(default)]
    count: u64,
    message: String,
    #[serde(default)]
    advice: String,
    format: Option<Format>,
    defect: Option<String>,
    known_defect: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    child: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    thread: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    threads: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    expected: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    actual: Option<u64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    examples: Vec<Example>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    damage: Vec<Damage>,
    #[serde(skip_serializing_if = "Option::is_none")]
    timeline: Option<Box<Timeline>>,
}

impl From<Finding> for Stored {
    fn from(finding: Finding) -> Self {
        let message = finding.message();
        let (defect, known_defect) = finding.defect.map(|known| (known.id, known.text)).unzip();
        Self {
            kind: finding.cause.kind(),
            severity: finding.cause.severity(),
            advice: finding.cause.advice().to_owned(),
            cause: Some(finding.cause),
            rank: finding.rank,
            file: finding.file,
            layer: finding.layer,
            name: finding.name,
            count: finding.count,
            message,
            format: finding.format,
            defect: defect.flatten(),
            known_defect,
            child: finding.child,
            thread: finding.thread,
            threads: Some(finding.threads).filter(|&threads| threads > 0),
            expected: Some(finding.expected).filter(|&expected| expected > 0),
            actual: finding.actual,
            examples: finding.examples,
            damage: finding.damage,
            timeline: finding.timeline,
        }
    }
}

impl From<Stored> for Finding {
    fn from(stored: Stored) -> Self {
        let Stored { kind, severity, message, advice, .. } = stored;
        Self {
            cause: stored.cause.unwrap_or(Cause::Unstated { kind, severity, message, advice }),
            count: stored.count,
            rank: stored.rank,
            child: stored.child,
            thread: stored.thread,
            file: stored.file,
            format: stored.format,
            layer: stored.layer,
            name: stored.name,
            expected: stored.expected.unwrap_or(0),
            actual: stored.actual,
            threads: stored.threads.unwrap_or(0),
            examples: stored.examples,
            damage: stored.damage,
            defect: stored.known_defect.map(|text| KnownDefect { id: stored.defect, text }.into()),
            timeline: stored.timeline,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use tracewitness_trace::{DamageKind, Position};

    use super::*;
    use crate::{Detail, Property};

    #[test]
    fn a_finding_survives_its_json() {
        let detail = Some(Detail::Value { field: Property::Tag, actual: Some(1), expected: 2 });
        let example =
            Example { name: "MPI_Send".into(), ordinal: Some(3), thread: None, at_ns: 9, detail };
        let wrong = Finding::new(Cause::WrongValue { field: Property::Tag }, 1);
        let damage =
            Damage { kind: DamageKind::absent("a header"), at: Position::Line(1), count: 1 };
        let damaged = Finding::new(Cause::Damaged(damage.kind.clone()), 0);
        for (finding, word) in [
            (Finding::new(Cause::Lost, 1), "lost"),
            (Finding::new(Cause::Damaged(DamageKind::CutShort), 1), "cut-short"),
            (Finding { examples: vec![example], ..wrong }, "wrong-value"),
            (Finding { damage: vec![damage], ..damaged }, "part-absent"),
        ] {
            let stored = serde_json::to_value(&finding).unwrap();
            assert_eq!((stored["cause"].as_str(), finding.cause.word()), (Some(word), word));
            assert_eq!(serde_json::from_value::<Finding>(stored).unwrap(), finding);
        }
    }

    #[test]
    fn a_finding_without_a_known_cause_keeps_its_words() {
        let mut stored =
            json!({"kind": "time", "severity": "warning", "message": "m", "advice": "a"});
        for cause in [json!(null), json!("of-a-later-release")] {
            stored["cause"] = cause;
            let finding: Finding = serde_json::from_value(stored.clone()).unwrap();
            assert_eq!((finding.line(), finding.cause.advice()), ("warning[time] m".into(), "a"));
        }
    }

    #[test]
    fn no_two_causes_share_a_word() {
        let words: std::collections::BTreeSet<_> = Cause::words().collect();
        assert_eq!(words.len(), Cause::words().count());
    }
}

//! What was verified: each name against each property.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use tracewitness_ledger::Layer;
use tracewitness_trace::Format;
use tracewitness_trace::collections::IndexMap;

use crate::not_checked::Reason;
use crate::property::Property;

/// What the check of one property says.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Answer {
    /// It is right, and a wrong value would have failed.
    Verified,
    /// There is a finding.
    Faulty,
    /// A wrong value could have passed.
    Skipped(Reason),
}

/// The answers for some events. A property that they do not have, such as a barrier's tag, has none.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Answers(BTreeMap<Property, Answer>);

impl Answers {
    /// Takes in the answer for further events. A fault outweighs a skip, and a skip a verification.
    pub fn add(&mut self, property: Property, answer: Answer) {
        let known = self.0.entry(property).or_insert(Answer::Verified);
        if *known == Answer::Verified || answer == Answer::Faulty {
            *known = answer;
        }
    }

    /// Takes in all the answers for further events.
    pub fn merge(&mut self, other: &Self) {
        other.iter().for_each(|(property, answer)| self.add(property, answer.clone()));
    }

    /// The answer for one property.
    pub fn get(&self, property: Property) -> Option<&Answer> {
        self.0.get(&property)
    }

    /// Each property with its answer.
    pub fn iter(&self) -> impl Iterator<Item = (Property, &Answer)> {
        self.0.iter().map(|(&property, answer)| (property, answer))
    }

    /// Each skipped property with its reason.
    pub fn skipped(&self) -> impl Iterator<Item = (Property, &Reason)> {
        self.iter().filter_map(|(property, answer)| match answer {
            Answer::Skipped(reason) => Some((property, reason)),
            _ => None,
        })
    }

    /// Gives the skipped properties another answer, now that the whole run is known.
    pub fn revise_skipped(&mut self, answer: impl Fn(Property, &Reason) -> Option<Answer>) {
        for (&property, known) in &mut self.0 {
            if let Answer::Skipped(reason) = known
                && let Some(revised) = answer(property, reason)
            {
                *known = revised;
            }
        }
    }

    fn with(&self, wanted: &Answer) -> Vec<Property> {
        self.iter().filter(|(_, answer)| *answer == wanted).map(|(property, _)| property).collect()
    }
}

/// One name in one format, summed over ranks.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "Stored", into = "Stored")]
pub struct Coverage {
    /// The profiler that wrote the format.
    pub profiler: String,
    /// The format.
    pub format: Format,
    /// The events' layer.
    pub layer: Layer,
    /// `None` stands for the rest of a layer that has very many names.
    pub name: Option<String>,
    /// How many the ledgers have.
    pub events: u64,
    /// What was verified of them.
    pub answers: Answers,
}

/// One property over several rows of coverage, as a cell of a scorecard shows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// Some row is faulty.
    Faulty,
    /// Each name that has the property has it verified, in some format.
    Verified,
    /// Some names have it verified, and others do not.
    Partly,
    /// No name has it verified.
    NotTested,
}

/// How a property stands in some rows; `None` if none of them has it.
pub fn standing<'a>(
    rows: impl IntoIterator<Item = &'a Coverage>,
    property: Property,
) -> Option<Standing> {
    let mut names: IndexMap<_, bool> = IndexMap::default();
    for row in rows {
        match row.answers.get(property) {
            None => {}
            Some(Answer::Faulty) => return Some(Standing::Faulty),
            Some(answer) => {
                *names.entry((row.layer, &row.name)).or_default() |= *answer == Answer::Verified
            }
        }
    }
    match names.values().filter(|&&verified| verified).count() {
        _ if names.is_empty() => None,
        0 => Some(Standing::NotTested),
        verified if verified < names.len() => Some(Standing::Partly),
        _ => Some(Standing::Verified),
    }
}

/// A row in JSON.
#[derive(Serialize, Deserialize)]
struct Stored {
    profiler: String,
    format: Format,
    layer: Layer,
    name: Option<String>,
    events: u64,
    verified: Vec<Property>,
    faulty: Vec<Property>,
    skipped: BTreeMap<Property, String>,
    /// The reasons of `skipped` as values. One of a later release does not parse as a [`Reason`].
    #[serde(default)]
    skipped_causes: BTreeMap<Property, serde_json::Value>,
}

impl From<Coverage> for Stored {
    fn from(Coverage { profiler, format, layer, name, events, answers }: Coverage) -> Self {
        let value = |reason| serde_json::to_value(reason).unwrap_or_default();
        Self {
            profiler,
            format,
            layer,
            name,
            events,
            verified: answers.with(&Answer::Verified),
            faulty: answers.with(&Answer::Faulty),
            skipped: answers.skipped().map(|(p, reason)| (p, reason.to_string())).collect(),
            skipped_causes: answers.skipped().map(|(p, reason)| (p, value(reason))).collect(),
        }
    }
}

impl From<Stored> for Coverage {
    fn from(mut stored: Stored) -> Self {
        let verified = stored.verified.into_iter().map(|property| (property, Answer::Verified));
        let faulty = stored.faulty.into_iter().map(|property| (property, Answer::Faulty));
        let skipped = stored.skipped.into_iter().map(|(property, text)| {
            let cause = stored.skipped_causes.remove(&property).unwrap_or_default();
            let reason = serde_json::from_value(cause).unwrap_or(Reason::Unstated { text });
            (property, Answer::Skipped(reason))
        });
        let answers = Answers(verified.chain(faulty).chain(skipped).collect());
        let Stored { profiler, format, layer, name, events, .. } = stored;
        Self { profiler, format, layer, name, events, answers }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn row(name: &str, format: Format, answers: &[Answer]) -> Coverage {
        let mut sum = Answers::default();
        answers.iter().for_each(|answer| sum.add(Property::Time, answer.clone()));
        let (profiler, name) = ("p".into(), Some(name.into()));
        Coverage { profiler, format, layer: Layer::Mpi, name, events: 1, answers: sum }
    }

    #[test]
    fn a_property_is_verified_only_if_it_is_for_every_rank_and_name() {
        let (verified, skipped) = (Answer::Verified, Answer::Skipped(Reason::CountsOnly));
        let clean = row("a", Format::Csv, &[verified.clone(), verified.clone()]);
        let counted = row("a", Format::TimemoryText, std::slice::from_ref(&skipped));
        let uneven = row("b", Format::Csv, &[skipped.clone(), verified.clone()]);
        let faulty = row("c", Format::Csv, &[verified, Answer::Faulty, skipped]);
        for (rows, expected) in [
            (vec![&clean, &counted], Standing::Verified),
            (vec![&uneven], Standing::NotTested),
            (vec![&clean, &uneven], Standing::Partly),
            (vec![&clean, &faulty], Standing::Faulty),
        ] {
            assert_eq!(standing(rows, Property::Time), Some(expected));
        }
        assert_eq!(standing([&clean], Property::Tag), None);
        let stored = serde_json::to_value(&uneven).unwrap();
        assert_eq!(serde_json::from_value::<Coverage>(stored).unwrap(), uneven);
    }
}

//! Which of the trace's numbers stands for which of the ledger's communicators.

use std::collections::BTreeMap;

use tracewitness_report::Property;
use tracewitness_trace::collections::{HashMap, IdVec, IndexMap, TextId};
use tracewitness_trace::{Event, Span, Time};

use crate::align::Aligned;
use crate::subject::Subject;
use crate::truth::NameId;

/// The trace numbers communicators in its own way. The world must be the world, each other one
/// must keep one number, and two that are in use at once must not share it.
#[derive(Default)]
pub(crate) struct Numbering {
    /// The name of the argument in the trace.
    argument: Option<TextId>,
    numbers: HashMap<TextId, i64>,
    /// Whether each name's calls all have a number, and no call of any name has a wrong one.
    is_sound: IdVec<NameId, bool>,
}

impl Numbering {
    /// Where the calls disagree, the most frequent pairing is taken for the right one.
    pub(crate) fn new(subject: &Subject<'_>, aligned: &Aligned) -> Self {
        let Subject { truth, process, reading, .. } = *subject;
        let mut numbering = Self { argument: reading.trace.texts.find("comm"), ..Self::default() };
        let mut uses: IndexMap<(TextId, i64), (usize, Span)> = IndexMap::default();
        let has_any =
            |&name: &NameId| numbering.argument.is_some() && truth.has_field(name, Property::Comm);
        let mut is_sound: IdVec<NameId, bool> = truth.names.ids().map(|it| has_any(&it)).collect();
        let mut latest = 0;
        for (id, lane) in truth.lanes.iter().filter(|(_, lane)| has_any(&lane.name)) {
            aligned.in_brackets(
                truth,
                id,
                #[inline(always)]
                |_, entry, event| {
                    let Some(real) = truth.arguments_of(entry).and_then(|it| it.comm) else {
                        return;
                    };
                    let Some(given) = numbering.given(subject, event) else {
                        is_sound[lane.name] = false;
                        return;
                    };
                    let (pairing, (t0, t1)) = ((real, given), entry.bracket());
                    if uses.get_index(latest).is_none_or(|known| *known.0 != pairing) {
                        let place = uses.entry(pairing);
                        latest = place.index();
                        place.or_insert((0, (t0, t1)));
                    }
                    let (count, period) = &mut uses[latest];
                    (*count, *period) = (*count + 1, (period.0.min(t0), period.1.max(t1)));
                },
            );
        }
        uses.sort_by(|_, a, _, b| b.0.cmp(&a.0));
        numbering.numbers.extend(truth.texts.find("world").zip(process.world));
        // Each number's periods, which do not overlap: their ends by their starts.
        let mut in_use: HashMap<i64, BTreeMap<Time, Time>> = HashMap::default();
        for (&(real, given), &(_, (from, to))) in &uses {
            let periods = in_use.entry(given).or_default();
            let is_free = Some(given) != process.world
                && periods.range(..=to).next_back().is_none_or(|(_, &end)| end < from);
            if is_free && !numbering.numbers.contains_key(&real) {
                numbering.numbers.insert(real, given);
                periods.insert(from, to);
            }
        }
        if uses.keys().all(|&(real, given)| numbering.is_right(real, given)) {
            numbering.is_sound = is_sound;
        }
        numbering
    }

    /// Whether all of a name's events in their brackets are known to have the right number.
    pub(crate) fn is_sound(&self, name: NameId) -> bool {
        self.is_sound.get(name) == Some(&true)
    }

    /// The number that an event has for its communicator.
    #[inline]
    pub(crate) fn given(&self, subject: &Subject<'_>, event: &Event) -> Option<i64> {
        subject.process.argument(event, self.argument)
    }

    #[inline]
    pub(crate) fn is_right(&self, real: TextId, given: i64) -> bool {
        self.numbers.get(&real) == Some(&given)
    }
}

//! Which events of the ledger and of the output can be compared at all.

use tracewitness_ledger::Layer;
use tracewitness_profile::OwnEvents;
use tracewitness_report::Reason;
use tracewitness_trace::collections::{HashSet, IdVec, IndexSet, id_vec};
use tracewitness_trace::{LabelId, Span};

use crate::names::{c_binding, is_local_call, plain_name};
use crate::subject::Subject;
use crate::truth::{LaneId, NameId, Truth};

/// What an output owes one lane of the ledger.
#[derive(Clone, PartialEq)]
pub(crate) enum Demand {
    All,
    /// Any may be absent, but those that are there must be right.
    Optional(Box<Reason>),
    /// The lane is not compared.
    Nothing(Box<Reason>),
}

pub(crate) struct Scope {
    /// Each label's layer.
    pub(crate) layers: IdVec<LabelId, Option<Layer>>,
    /// Each label's name in the ledger, if it is compared.
    pub(crate) names: IdVec<LabelId, Option<NameId>>,
    /// The labels that this process uses, and whose name the ledger does not.
    pub(crate) unwitnessed: IndexSet<LabelId>,
    /// The labels whose events are only marks within the calls that they stand for.
    pub(crate) marks: HashSet<LabelId>,
    /// Whether the output has any event of each of the ledger's names.
    pub(crate) present: IdVec<NameId, bool>,
    pub(crate) own_events: IdVec<NameId, Option<OwnEvents<NameId>>>,
    pub(crate) demands: IdVec<LaneId, Demand>,
    /// The layers of which the output has any event.
    pub(crate) shown: Vec<Layer>,
}

impl Scope {
    pub(crate) fn new(subject: &Subject<'_>) -> Self {
        let Subject { reading, process, truth, .. } = *subject;
        let mut used: IdVec<LabelId, bool> = id_vec![false; reading.layers.len()];
        process.occurrences().for_each(|(label, _)| used[label] = true);
        let own_events = truth.names.ids().map(|name| {
            reading
                .rules
                .own_events(truth.name(name), |call| truth.find_name(truth.layer(name), call))
        });
        let mut scope = Self {
            layers: reading.layers.keys().map(|label| layer_of(subject, label)).collect(),
            names: id_vec![None; used.len()],
            unwitnessed: IndexSet::default(),
            marks: HashSet::default(),
            present: id_vec![false; truth.names.count()],
            own_events: own_events.collect(),
            demands: IdVec::new(),
            shown: Vec::new(),
        };
        used.keys().filter(|&label| used[label]).for_each(|label| scope.add(subject, label));
        scope.demands = truth.lanes.ids().map(|lane| scope.demand(subject, lane)).collect();
        scope.excuse_local_layers(truth);
        let is_compared =
            |name: &NameId| truth.lanes_by_name[*name].iter().any(|&lane| scope.compares(lane));
        scope.names = scope.names.iter().map(|name| name.filter(is_compared)).collect();
        scope
    }

    fn add(&mut self, subject: &Subject<'_>, label: LabelId) {
        let Subject { reading, truth, .. } = *subject;
        // A profile has no categories, so it can show only the layers that its data lists.
        let can_show = |layer: &Layer| {
            reading.trace.capabilities.events
                || reading.profiler.layers(reading.format).contains(layer)
        };
        let layer = self.layers[label];
        let is_new = |layer: &Layer| !self.shown.contains(layer);
        self.shown.extend(layer.filter(can_show).filter(is_new));
        let text = plain_name(layer, reading.trace.name(label));
        let name = layer.and_then(|layer| {
            let aliased = || {
                let in_ledger = |(alias, is_mark): (String, bool)| {
                    Some((truth.find_name(layer, &alias)?, is_mark))
                };
                let (name, is_mark) = reading.rules.aliases((layer, text)).find_map(in_ledger)?;
                self.marks.extend(is_mark.then_some(label));
                Some(name)
            };
            let from_fortran = || truth.find_name(layer, &c_binding(text)?);
            truth.find_name(layer, text).or_else(aliased).or_else(from_fortran)
        });
        self.names[label] = name;
        match name {
            Some(name) => self.present[name] = true,
            None if reading.is_sample(label) => {}
            None => drop(self.unwitnessed.insert(label)),
        }
    }

    fn demand(&self, subject: &Subject<'_>, lane: LaneId) -> Demand {
        let Subject { reading, truth, .. } = *subject;
        let (profiler, lane) = (reading.profiler, truth.lanes[lane]);
        let (layer, name) = truth.name(lane.name);
        let has_stand_ins = || {
            reading.rules.stand_ins.iter().filter(|rule| rule.layer == layer).any(|rule| {
                let is_one = |&label: &LabelId| {
                    self.layers[label] == Some(rule.source_layer())
                        && rule.trace.allow(reading.trace.name(label))
                };
                self.unwitnessed.iter().any(is_one)
            })
        };
        let shown = self.shown.contains(&layer) || has_stand_ins();
        if !shown && !profiler.layers(reading.format).contains(&layer) {
            let format = profiler.can_record(layer).then_some(reading.format);
            return Demand::Nothing(
                Reason::LayerNotRecorded { profiler: profiler.name.clone(), format }.into(),
            );
        }
        // An exclusion is as narrow as its evidence: it does not hold for a name that is recorded.
        match reading.rules.unrecorded((layer, name), lane.instant) {
            Some((rule, reason)) if rule.instants || !shown || !self.present[lane.name] => {
                Demand::Nothing(reason.into())
            }
            Some((rule, reason)) if rule.sometimes => Demand::Optional(reason.into()),
            _ if shown => Demand::All,
            _ => Demand::Nothing(Reason::LayerAbsent.into()),
        }
    }

    /// A layer is not absent if the ledger has nothing but local calls in it.
    fn excuse_local_layers(&mut self, truth: &Truth) {
        let is_absent = |demand: &Demand| matches!(demand, Demand::Nothing(reason) if **reason == Reason::LayerAbsent);
        let absent = truth
            .lanes
            .iter()
            .filter(|(id, _)| is_absent(&self.demands[*id]))
            .map(|(_, lane)| truth.name(lane.name));
        let owed: HashSet<Layer> =
            absent.filter(|&name| !is_local_call(name)).map(|(layer, _)| layer).collect();
        for (demand, lane) in self.demands.iter_mut().zip(truth.lanes.values()) {
            if is_absent(demand) && !owed.contains(&truth.layer(lane.name)) {
                *demand = Demand::Nothing(Reason::LocalCall.into());
            }
        }
    }

    #[inline]
    pub(crate) fn compares(&self, lane: LaneId) -> bool {
        !matches!(self.demands[lane], Demand::Nothing(_))
    }

    /// The lanes of a name that are compared.
    pub(crate) fn lanes(&self, truth: &Truth, name: NameId) -> Vec<LaneId> {
        truth.lanes_by_name[name].iter().copied().filter(|&lane| self.compares(lane)).collect()
    }

    /// Whether an event without a partner lies where the runtime makes such events itself. `lanes`
    /// are those of its name and thread.
    pub(crate) fn is_the_runtimes_own(
        &self,
        truth: &Truth,
        name: NameId,
        lanes: &[LaneId],
        (start, end): Span,
    ) -> bool {
        let is_within =
            |lanes: &[LaneId]| lanes.iter().any(|&lane| truth.is_within(lane, (start, end)));
        let is_before = |&lane: &LaneId| end < truth.entries.get(truth.range(lane).start).t0;
        match self.own_events[name] {
            Some(OwnEvents::Early) => truth.lanes_by_name[name].iter().all(is_before),
            Some(OwnEvents::During(call)) => is_within(&truth.lanes_by_name[call]),
            Some(OwnEvents::Outside) => !is_within(lanes),
            Some(OwnEvents::Any) => true,
            Some(OwnEvents::First) | None => false,
        }
    }
}

/// A writer that gives its events no category cannot mark a range as one, except by its name.
fn layer_of(subject: &Subject<'_>, label: LabelId) -> Option<Layer> {
    let trace = subject.reading.trace;
    let is_range = || {
        trace.category(label).is_empty()
            && subject.reading.profiler.layers(subject.reading.format).contains(&Layer::Marker)
            && subject.truth.find_name(Layer::Marker, trace.name(label)).is_some()
    };
    subject.reading.layers[label].or_else(|| is_range().then_some(Layer::Marker))
}

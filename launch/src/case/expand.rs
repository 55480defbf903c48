//! From a file's axes to its cases.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::path::Path;

use super::budget::{Budget, Tally};
use super::settings::{Axis, Choice, ExpectedFailure, OTHERS};
use super::{Case, Kind, Mark, Point, Settings};
use crate::base::error::Mistake;
use crate::base::platform::LauncherKind;
use crate::base::text;
use crate::profiler::{BASELINE, Profilers, Runnable};

/// A point in the making.
#[derive(Clone)]
struct Draft {
    point: Point,
    settings: Settings,
    /// The same, without what the profiler and its mode add.
    baseline: Option<Settings>,
    /// The words of its id.
    label: Vec<String>,
}

pub(super) struct Expansion<'a> {
    pub(super) profilers: &'a Profilers,
    /// In place of each case's own.
    pub(super) ranks: &'a [u32],
    pub(super) budget: Budget,
}

impl Expansion<'_> {
    /// `stem` is a case that has the file's own settings and no point yet.
    pub(super) fn cases(&self, stem: &Case) -> Result<Vec<Case>, Mistake> {
        let settings = stem.settings.clone();
        let mut drafts =
            vec![Draft { point: Point::default(), settings, baseline: None, label: Vec::new() }];
        for axis in [Axis::Workload, Axis::Backend] {
            self.tally(&drafts, axis)?;
            drafts = self.along(drafts, axis);
        }
        let (mut profiled, mut tally) = (Vec::new(), Tally::default());
        for draft in drafts {
            for next in self.profiled(draft)? {
                tally.add(&next.settings, &[Choice::plain(String::new())])?;
                profiled.push(next);
            }
        }
        self.tally(&profiled, Axis::Ranks)?;
        drafts = self.along(profiled, Axis::Ranks);
        self.budget.take(self.tally(&drafts, Axis::Threads)?)?;
        drafts = self.along(drafts, Axis::Threads);
        Ok(drafts.into_iter().map(|draft| draft.finish(stem)).collect())
    }

    /// The values that a draft takes on an axis, if it has that axis.
    fn choices<'d>(&self, draft: &'d Draft, axis: Axis) -> Option<Cow<'d, [Choice]>> {
        let own = draft.settings.axis(axis)?;
        if axis != Axis::Ranks || self.ranks.is_empty() {
            return Some(own.into());
        }
        let chosen = |count: &u32| {
            let plain = Choice::plain(count.to_string());
            own.iter().find(|choice| choice.value == plain.value).cloned().unwrap_or(plain)
        };
        Some(self.ranks.iter().map(chosen).collect())
    }

    /// The size of what `along` would give.
    fn tally(&self, drafts: &[Draft], axis: Axis) -> Result<Tally, Mistake> {
        let (mut tally, alone) = (Tally::default(), [Choice::plain(String::new())]);
        for draft in drafts {
            tally.add(&draft.settings, self.choices(draft, axis).as_deref().unwrap_or(&alone))?;
        }
        Ok(tally)
    }

    /// For each draft, one for each of its values on the axis.
    fn along(&self, drafts: Vec<Draft>, axis: Axis) -> Vec<Draft> {
        let along = |draft: Draft| {
            let Some(choices) = self.choices(&draft, axis) else { return vec![draft] };
            let has_several = draft.settings.axis(axis).is_some_and(|own| own.len() > 1);
            choices.iter().map(|choice| draft.clone().at(axis, choice, has_several)).collect()
        };
        drafts.into_iter().flat_map(along).collect()
    }

    /// The baseline, and each profiler in each of the modes that it has.
    fn profiled(&self, draft: Draft) -> Result<Vec<Draft>, Mistake> {
        let modes = draft.settings.axis(Axis::Mode);
        let own = modes.and_then(|modes| modes.iter().find(|mode| mode.value == BASELINE));
        let baseline = own.iter().fold(draft.settings.clone(), |settings, own| settings.with(own));
        let mut drafts = Vec::new();
        if modes.is_none() || own.is_some() {
            let mut plain = Draft { settings: baseline.clone(), ..draft.clone() };
            plain.point.mode = Some(BASELINE.to_owned());
            plain.label.extend(draft.settings.axis(Axis::Profiler).map(|_| BASELINE.to_owned()));
            drafts.push(plain);
        }
        let choices = draft.settings.axis(Axis::Profiler).unwrap_or_default();
        for choice in choices {
            let settings = draft.settings.clone().with(choice);
            for profiler in self.meant_by(choice, choices, &settings) {
                let chosen = modes_of(&profiler, choice, &settings)?;
                for mode in chosen {
                    let settings = settings.clone().with(&mode);
                    check_layers(&profiler, &settings)
                        .map_err(|why| Mistake::new(choice.line, why))?;
                    let mut next =
                        Draft { settings, baseline: Some(baseline.clone()), ..draft.clone() };
                    next.label.extend([profiler.name().to_owned(), mode.value.clone()]);
                    next.point.profiler = Some(profiler.name().to_owned());
                    next.point.mode = Some(mode.value);
                    drafts.push(next);
                }
            }
        }
        let is_used =
            |mode: &&Choice| drafts.iter().any(|d| d.point.mode.as_ref() == Some(&mode.value));
        match modes.unwrap_or_default().iter().find(|mode| !is_used(mode)) {
            Some(mode) => Err(Mistake::new(
                mode.line,
                format!(
                    "no profiler of this case runs in the mode `{}`; add one under `profiler`",
                    mode.value
                ),
            )),
            None => Ok(drafts),
        }
    }

    fn meant_by(&self, choice: &Choice, all: &[Choice], settings: &Settings) -> Vec<Runnable<'_>> {
        let is_meant = |profiler: &Runnable<'_>| match &*choice.value {
            OTHERS => {
                all.iter().all(|named| named.value != profiler.name())
                    && if settings.samples == Some(true) {
                        profiler.data.takes_samples()
                    } else {
                        profiler.data.is_readable()
                    }
                    && check_layers(profiler, settings).is_ok()
            }
            name => name == profiler.name(),
        };
        self.profilers.iter().filter(is_meant).collect()
    }
}

fn modes_of(
    profiler: &Runnable<'_>,
    choice: &Choice,
    settings: &Settings,
) -> Result<Vec<Choice>, Mistake> {
    let Some(modes) = settings.axis(Axis::Mode) else {
        return Ok(vec![Choice::plain(profiler.launch().default_mode.clone())]);
    };
    let (has, lacks): (Vec<Choice>, Vec<Choice>) =
        modes.iter().cloned().partition(|mode| profiler.launch().modes.contains_key(&mode.value));
    let are_its_own = choice.settings.as_ref().is_some_and(|own| own.axis(Axis::Mode).is_some());
    match lacks.first() {
        Some(mode) if choice.value != OTHERS && (are_its_own || has.is_empty()) => {
            let kind = format!("mode of {}", profiler.name());
            Err(Mistake::new(
                mode.line,
                text::unknown(&kind, &mode.value, profiler.launch().modes.keys()),
            ))
        }
        _ => Ok(has),
    }
}

/// A profiled run that is held against nothing must say so, with `expect: []`.
fn check_layers(profiler: &Runnable<'_>, settings: &Settings) -> Result<(), String> {
    let name = profiler.name();
    let layers: Vec<&str> = profiler.launch().layers.keys().map(|layer| layer.as_str()).collect();
    let advice = format!("give it an `expect` from [{}]", layers.join(", "));
    if settings.expect.is_none() && profiler.data.is_readable() && settings.ledger != Some(false) {
        return Err(format!("the case does not say what {name} should trace; {advice}"));
    }
    match settings.expected().iter().find(|&&layer| !profiler.traces(layer)) {
        Some(layer) => Err(format!("{name} cannot trace the layer `{layer}`; {advice}")),
        None => Ok(()),
    }
}

impl Choice {
    /// A value that no line of the file gives.
    fn plain(value: String) -> Self {
        Self { value, line: 0, settings: None }
    }
}

impl Draft {
    fn at(mut self, axis: Axis, choice: &Choice, is_one_of_several: bool) -> Self {
        let value = choice.value.clone();
        match axis {
            Axis::Workload => {
                let name = Path::new(&value).file_name().unwrap_or_default().to_string_lossy();
                self.label.extend(is_one_of_several.then(|| name.into_owned()));
                self.point.workload = Some(value);
            }
            Axis::Ranks => {
                self.label.push(format!("np{value}"));
                self.point.ranks = value.parse().ok();
            }
            Axis::Threads => {
                self.label.push(format!("t{value}"));
                self.point.threads = value.parse().ok();
            }
            _ => {
                self.label.push(value.clone());
                self.point.backend = Some(value);
            }
        }
        self.settings = self.settings.with(choice);
        self.baseline = self.baseline.map(|settings| settings.with(choice));
        self
    }

    fn finish(self, stem: &Case) -> Case {
        let is_plain = |c: char| c.is_alphanumeric() || "-_+".contains(c);
        let label = self.label.join("-").replace(|c| !is_plain(c), "_");
        let id =
            if label.is_empty() { stem.name.clone() } else { format!("{}/{label}", stem.name) };
        let marks = marks(&stem.marks, &self.point, &self.settings);
        let Self { point, settings, mut baseline, .. } = self;
        // A file without a baseline among its modes speaks of the profiler's output alone.
        let is_baseline = |modes: &[Choice]| modes.iter().any(|mode| mode.value == BASELINE);
        if let Some(plain) = &mut baseline
            && !plain.axis(Axis::Mode).is_none_or(is_baseline)
        {
            (plain.pass, plain.fail, plain.files, plain.contains, plain.checks) =
                Default::default();
        }
        Case { id, marks, point, settings, baseline: baseline.map(Box::new), ..stem.clone() }
    }
}

fn marks(of_file: &BTreeSet<String>, point: &Point, settings: &Settings) -> BTreeSet<String> {
    let launcher = settings.launcher.unwrap_or(LauncherKind::Mpi).into();
    let is_validated = point.profiler.is_some() && !settings.expected().is_empty();
    let described = settings.known_defects().map(|defect| &defect.profiler);
    let mut with_defects = described.chain(settings.provokes.iter().map(|own| &own.profiler));
    let has_defect = with_defects.any(|name| Some(name) == point.profiler.as_ref());
    let facts = [
        (launcher, point.ranks.is_some()),
        ("validate", is_validated),
        ("known_defect", has_defect),
        (Mark::Xfail.into(), settings.xfail.iter().any(|f| matches!(f, ExpectedFailure::Any))),
    ];
    let facts = facts.into_iter().filter_map(|(mark, holds)| holds.then_some(mark));
    let axes = [&point.backend, &point.profiler, &point.mode].into_iter().flatten();
    let named = of_file.iter().chain(&settings.marks).chain(axes).map(String::as_str);
    named.chain(facts).chain(settings.requires.marks()).map(str::to_owned).collect()
}

/// The cases of a file that has no workload: one for each run of `runs` that its axes allow.
pub(super) fn checks_of(stem: &Case, runs: &[&Case]) -> Vec<Case> {
    let check = |run: &&Case| {
        let mut settings = stem.settings.clone();
        for &axis in Axis::ALL {
            if let Some(choices) = settings.axes[axis as usize].clone() {
                let value = run.point.value(axis)?;
                settings = settings.with(choices.iter().find(|choice| choice.value == value)?);
            }
        }
        // It is selected with its run, but does not share that run's fate or its expectations.
        let not_shared = ["xfail", "skip", "known_defect", "validate", "serialize"];
        let shared = run.marks.iter().filter(|mark| !not_shared.contains(&mark.as_str()));
        let mut marks = marks(&stem.marks, &Point { ranks: None, ..run.point.clone() }, &settings);
        marks.extend(shared.filter(|mark| super::marks::conditional(mark).is_none()).cloned());
        Some(Case {
            id: format!("{}{}", stem.name, &run.id[run.name.len()..]),
            kind: Kind::Check,
            point: run.point.clone(),
            depends_on: vec![run.id.clone()],
            marks,
            settings,
            ..stem.clone()
        })
    };
    runs.iter().filter_map(check).collect()
}

impl Point {
    fn value(&self, axis: Axis) -> Option<String> {
        match axis {
            Axis::Workload => self.workload.clone(),
            Axis::Backend => self.backend.clone(),
            Axis::Profiler => self.profiler.clone(),
            Axis::Mode => self.mode.clone(),
            Axis::Ranks => self.ranks.map(|ranks| ranks.to_string()),
            Axis::Threads => self.threads.map(|threads| threads.to_string()),
        }
    }

    /// Whether the two agree on every axis that both have. Their workloads may differ.
    pub(super) fn agrees_with(&self, other: &Self) -> bool {
        let agree =
            |&axis: &Axis| self.value(axis).zip(other.value(axis)).is_none_or(|(a, b)| a == b);
        Axis::ALL[1..].iter().all(agree)
    }
}

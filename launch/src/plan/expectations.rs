//! What must hold after a case's job.

use tracewitness_ledger::FILE_NAME;
use tracewitness_profile::Version;
use tracewitness_profile::launch::SetupError;

use super::{Planner, Resolved};
use crate::base::modules;
use crate::case::{Kind, Mark, Requires};
use crate::machine::Gpu;
use crate::stored::{Check, Contents, Defect, Expectations, Invocation, Provoked, Verify, Xfail};

const PROFILER_FILE: &str = "profiler.toml";

fn rules_file(index: usize) -> String {
    format!("rules.{index}.json")
}

impl Resolved<'_> {
    pub(super) fn rules(&self) -> &[String] {
        self.settings.rules.as_deref().unwrap_or_default()
    }

    pub(super) fn attachments(&self) -> Vec<(String, String)> {
        let rules =
            self.rules().iter().enumerate().map(|(index, text)| (rules_file(index), text.clone()));
        let own =
            self.profiler.as_ref().and_then(|profiler| profiler.file.own_text()).map(str::to_owned);
        rules.chain(own.map(|text| (PROFILER_FILE.to_owned(), text))).collect()
    }

    /// One path for each rank if the template has `{rank}`, else one.
    fn for_each_rank(&self, template: &str) -> Vec<String> {
        let mut paths: Vec<String> =
            (0..self.ranks).map(|rank| self.for_rank(template, rank)).collect();
        paths.dedup();
        paths
    }
}

impl Planner<'_> {
    pub(super) fn expectations(&self, resolved: &Resolved<'_>) -> Expectations {
        let (settings, runs) = (&resolved.settings, resolved.case.kind == Kind::Run);
        let aborts = resolved.launch().into_iter().flat_map(|launch| &launch.abort_patterns);
        let aborts = aborts.filter(|_| settings.abort_patterns.unwrap_or(runs));
        let converted = resolved.mode().and_then(|mode| mode.convert.as_ref()?.stdout.as_ref());
        let files = settings.files.iter().flatten().chain(converted);
        let has_ledgers = runs && settings.ledger != Some(false) && !resolved.lacks_its_witness();
        let ledgers = if has_ledgers { resolved.ranks } else { 0 };
        let checks = settings.checks.iter().flatten().flat_map(|check| {
            resolved
                .for_each_rank(&check.file)
                .into_iter()
                .map(|file| Check { file, ..check.clone() })
        });
        let contains = settings.contains.iter().flatten().flat_map(|own| {
            resolved
                .for_each_rank(&own.file)
                .into_iter()
                .map(|file| Contents { file, ..own.clone() })
        });
        let (xfail, not_excused) = self.xfail(resolved);
        Expectations {
            profiler: resolved.profiler.as_ref().map(|profiler| profiler.name().to_owned()),
            may_skip: runs && resolved.case.program.is_none(),
            pass: settings.pass.clone().unwrap_or_default(),
            fail: settings.fail.iter().flatten().cloned().chain(aborts.cloned()).collect(),
            files: files.flat_map(|template| resolved.for_each_rank(template)).collect(),
            ledgers: (0..ledgers).map(|rank| resolved.rank_dir(rank) + "/" + FILE_NAME).collect(),
            witnessed: resolved.witness.is_some(),
            invocation: runs
                .then(|| Invocation { program: resolved.workload(), args: resolved.args() }),
            setup_errors: self.setup_errors(resolved),
            // The witness knows nothing of teams.
            threads: if resolved.witness.is_some() { 1 } else { resolved.threads() },
            verify: self.verify(resolved),
            checks: checks.collect(),
            xfail,
            contains: contains.collect(),
            provoked: self.provoked(resolved),
            excuses_provoked: self.qualifying.is_none(),
            not_excused,
        }
    }

    fn setup_errors(&self, resolved: &Resolved<'_>) -> Vec<SetupError> {
        let of_modules = (!self.machine.site.modules.is_empty()).then(|| SetupError {
            pattern: modules::FAILURE.into(),
            advice: "the site's modules must load on the nodes too".into(),
        });
        let of_profiler = resolved.launch().into_iter().flat_map(|own| &own.setup_errors);
        of_modules.into_iter().chain(of_profiler.cloned()).collect()
    }

    pub(super) fn verify(&self, resolved: &Resolved<'_>) -> Option<Verify> {
        if resolved.lacks_its_witness() {
            return None;
        }
        let samples = resolved.settings.samples == Some(true);
        let profiler =
            resolved.profiler.as_ref().filter(|profiler| profiler.data.is_readable() || samples)?;
        let (settings, runs) = (&resolved.settings, resolved.case.kind == Kind::Run);
        let layers: Vec<&str> = settings.expected().iter().map(|layer| layer.as_str()).collect();
        if !runs && layers.is_empty() && resolved.rules().is_empty() {
            return None;
        }
        let own = profiler.file.own_text().map(|_| format!("{{case}}/{PROFILER_FILE}"));
        let mut args =
            vec![".".into(), "--profiler".into(), own.unwrap_or(profiler.name().to_owned())];
        let has_ledger = settings.ledger != Some(false) && (runs || !layers.is_empty());
        let must_compare = has_ledger && !layers.is_empty();
        if has_ledger || !layers.is_empty() {
            args.push(format!(
                "--expect={}",
                if layers.is_empty() { "none".into() } else { layers.join(",") }
            ));
        }
        args.extend(
            profiler.data.version.as_ref().map(|version| format!("--profiler-version={version}")),
        );
        args.extend((!has_ledger).then(|| "--no-ledger".into()));
        let strict = settings.strict == Some(true);
        args.extend(strict.then(|| "--strict".into()));
        if !resolved.rules().is_empty() {
            args.extend(
                (0..resolved.rules().len()).map(|i| format!("--rules={{case}}/{}", rules_file(i))),
            );
            let categories = self.machine.gpus().of(None).flat_map(Gpu::categories);
            args.extend(categories.map(|category| format!("--gpu-category-to-skip={category}")));
        }
        Some(Verify { args, strict, must_compare: must_compare || samples })
    }

    /// The case's `provokes`, as far as this version has them and this machine shows them.
    fn provoked(&self, resolved: &Resolved<'_>) -> Vec<Provoked> {
        let Some(profiler) = &resolved.profiler else { return Vec::new() };
        let (name, is_met) = (profiler.name(), |needs| self.unmet(needs, resolved).is_empty());
        let listed = resolved.settings.provokes.iter();
        let listed = listed.filter(|own| own.profiler == name && is_met(&own.only_if));
        // Nothing is excused in a version that is unknown. If only the output gives the version,
        // only the checker can name a defect, and none has to show.
        let is_known = profiler.data.version.is_some();
        let listed = listed.filter(|_| is_known || profiler.launch().version.is_empty());
        let provoked = listed.filter_map(|own| {
            let defect = profiler.data.defects().find(|defect| defect.id == own.defect)?;
            Some(Provoked {
                id: format!("{name}/{}", defect.id),
                text: format!("{name} {}: {}", defect.versions, defect.text),
                causes: if is_known { defect.causes.clone() } else { Vec::new() },
                log: defect.log.clone(),
                claims_findings: defect.only_if_provoked,
                optional: !is_known
                    || defect.sometimes
                    || own.sometimes.as_ref().is_some_and(is_met),
            })
        });
        provoked.collect()
    }

    fn xfail(&self, resolved: &Resolved<'_>) -> (Option<Xfail>, Option<String>) {
        let is_baseline_of_another =
            resolved.profiler.is_none() && resolved.case.point.profiler.is_some();
        if resolved.case.is(Mark::Xfail) && !is_baseline_of_another {
            return (Some(Xfail::AnyFailure), None);
        }
        let Some(profiler) = resolved.profiler.as_ref().filter(|_| self.qualifying.is_none())
        else {
            return (None, None);
        };
        let listed = resolved.settings.known_defects();
        let listed: Vec<_> = listed
            .filter(|d| d.profiler == profiler.name() && d.min_ranks <= resolved.ranks)
            .collect();
        if listed.is_empty() {
            return (None, None);
        }
        let version = &profiler.data.version;
        let known =
            listed.iter().filter(|d| version.as_ref().is_some_and(|v| d.versions.contains(v)));
        let is_met = |needs: &Requires| self.unmet(needs, resolved).is_empty();
        let defects = known.map(|known| Defect {
            optional: known.sometimes.as_ref().is_some_and(is_met),
            ..known.defect.clone()
        });
        let defects: Vec<Defect> = defects.collect();
        let version = version.as_ref().map_or("of an unknown version".into(), Version::to_string);
        let not_excused = (defects.len() < listed.len()).then(|| {
            format!(
                "the case lists known defects of other versions than {} {version}",
                profiler.name()
            )
        });
        ((!defects.is_empty()).then_some(Xfail::Defects(defects)), not_excused)
    }
}

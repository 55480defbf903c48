//! The commands that convert and check a large case on its own nodes.

use std::collections::BTreeMap;
use std::path::Path;

use super::environment::{LIBRARY_PATH, OWN_RANK, OWN_SIZE};
use super::job::{RANK, is_for_each_rank, shielded, step_values};
use super::{Planner, Resolved};
use crate::base::template::Values;
use crate::case::Kind;
use crate::process::RUN_VARIABLE;
use crate::stored::layout::PARTS;
use crate::stored::{OnNodes, Role, Step};

/// Each shard lists the whole run's directory, which is what a shared file system does worst.
const MOST_SHARDS: u32 = 1024;

impl Planner<'_> {
    /// `case_dir` has the files that came with the case. The rest is the job's.
    pub(super) fn on_nodes(
        &self,
        resolved: &Resolved<'_>,
        case_dir: &Path,
        dir: &Path,
        values: &Values,
        env: &BTreeMap<String, String>,
    ) -> Option<OnNodes> {
        let site = &self.machine.site;
        let large = site.check_on_nodes.filter(|_| resolved.case.kind == Kind::Run)?;
        // A shard takes no rules files.
        let verify = self.verify(resolved).filter(|_| resolved.rules().is_empty())?;
        let step = |words| Step { role: Role::Convert, words, env: BTreeMap::new(), stdout: None };
        let launched = |tasks: u32, each| {
            let launcher = resolved.launcher.map_or(&site.single, |own| &own.command);
            let launcher = self.located(values.clone().with("ranks", tasks).words(launcher));
            step([launcher, shielded(each, resolved.rank_variable())].concat())
        };

        let bytes = u64::from(large.megabytes) * 1_000_000;
        let is_large = match resolved.ranks >= large.ranks {
            true => words(&["true"]),
            false => words(&["sh", "-c", &format!(r#"[ "$(du -sb . | cut -f 1)" -ge {bytes} ]"#)]),
        };

        let convert = resolved.mode().and_then(|mode| mode.convert.as_ref()).map(|convert| {
            let values = step_values(resolved, values).with("rank", RANK);
            let redirection = convert.stdout.as_ref().map(|file| {
                words(&["sh", "-c", r#"exec "$@" > "$0""#, &resolved.for_rank(file, RANK)])
            });
            let each = [redirection.unwrap_or_default(), self.located(values.words(&convert.run))];
            match is_for_each_rank(convert) {
                true => launched(resolved.ranks, each.concat()),
                false => step(each.concat()),
            }
        });

        // The case's variables could put the checker itself under the profiler.
        let is_needed = |name: &str| {
            [RUN_VARIABLE, LIBRARY_PATH].contains(&name) || site.env.iter().any(|own| own.0 == name)
        };
        let unwanted = env.keys().map(String::as_str).filter(|name| !is_needed(name));
        let mut each = words(&["env"]);
        each.extend(
            unwanted.chain(["TRACEWITNESS_PROFILERS"]).flat_map(|name| words(&["-u", name])),
        );
        let shards = resolved.ranks.min(MOST_SHARDS);
        each.extend([
            format!("{OWN_RANK}={RANK}"),
            format!("{OWN_SIZE}={shards}"),
            // No task is bound to its cores, so each would take all of its node's.
            format!("RAYON_NUM_THREADS={}", resolved.threads()),
            std::env::current_exe().ok()?.display().to_string(),
        ]);
        each.extend(words(&["checker", "verify", "--shard", "auto", "--part"]));
        each.push(dir.join(PARTS).join("%rank%.part").display().to_string());
        each.extend(Values::default().with("case", case_dir.display()).words(&verify.args));

        Some(OnNodes { is_large: step(is_large), convert, examine: launched(shards, each), shards })
    }
}

fn words(words: &[&str]) -> Vec<String> {
    words.iter().map(|&word| word.to_owned()).collect()
}

//! A case's commands.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use tracewitness_profile::launch::{Convert, Mode};
use tracewitness_report::safe;

use super::environment::{OWN_RANK, OWN_SIZE, Variables};
use super::{Planner, Resolved};
use crate::base::absolute;
use crate::base::template::{self, Values};
use crate::case::Kind;
use crate::stored::layout::{JOB_SCRIPT, OUT};
use crate::stored::{Job, Role, Step};

const DEFAULT_TIMEOUT: f64 = 300.0;
/// Tensile's own harness has no limit, and its long tests compile for many minutes.
const TENSILE_TIMEOUT: f64 = 4.0 * 3600.0;
/// For the first run of the user's own program. Later ones get a multiple of what that one took.
const PROGRAM_TIMEOUT: f64 = 3600.0;
/// Stands for the rank until a shell on that rank fills it in. No argument can hold it.
pub(super) const RANK: char = '\0';

impl Resolved<'_> {
    pub(super) fn mode(&self) -> Option<&Mode> {
        self.launch()?.modes.get(self.case.point.mode.as_ref()?)
    }

    pub(super) fn rank_variable(&self) -> &str {
        self.launcher.map_or(OWN_RANK, |launcher| &launcher.rank_variable)
    }
}

impl Planner<'_> {
    pub(super) fn job(
        &self,
        resolved: &Resolved<'_>,
        case_dir: &Path,
        dir: &Path,
        run: &str,
    ) -> Job {
        let kind = resolved.case.kind;
        let usual = match kind {
            Kind::Tensile => TENSILE_TIMEOUT,
            _ if resolved.case.program.is_some() => PROGRAM_TIMEOUT,
            _ => DEFAULT_TIMEOUT,
        };
        let timeout = self.timeout.or(resolved.settings.timeout).unwrap_or(usual);
        let out = dir.join(OUT);
        let gpus = Some(self.gpus(resolved).0).filter(|&count| count > 0);
        let mpirun = self.machine.mpi.mpirun.as_ref().map_or("mpirun", |found| &found.name);
        let values = Values::default()
            .with("out", out.display())
            .with("run", run)
            .with("workload", resolved.workload())
            .with("workloads", self.machine.workloads.display())
            .with("rank_variable", resolved.rank_variable())
            .with("mpi", self.machine.mpi.family())
            .with("prefix", self.prefix(resolved).unwrap_or("/usr".into()).display())
            .with("mpirun", mpirun)
            .with("ranks", resolved.ranks)
            .with("threads", resolved.threads())
            .with_words("gpus", gpus.iter().map(u32::to_string).collect())
            // The queue's own limit is only a net below ours.
            .with("minutes", (timeout / 60.0).ceil() + 2.0)
            .with("script", dir.join(JOB_SCRIPT).display());
        let Variables { env, unset, from_shell, not_from_shell, overridden } =
            self.variables(resolved, &values);
        let on_nodes = self.on_nodes(resolved, case_dir, dir, &values, &env);
        let (steps, cwd) = match kind {
            Kind::Run => (self.workload_steps(resolved, &values), out),
            Kind::Check => (Vec::new(), out),
            // The command may hold paths from where the user stands.
            Kind::Tensile => {
                (vec![self.tensile_step(resolved, &values, &out)], absolute(Path::new(".")))
            }
        };
        let ranks = if kind == Kind::Run { resolved.ranks } else { 0 };
        let batch = self.machine.site.batch.as_ref();
        Job {
            dir: dir.to_owned(),
            cwd,
            workspace: resolved.workspace(),
            modules: self.machine.site.modules.clone(),
            rank_dirs: (0..ranks).map(|rank| resolved.rank_dir(rank)).collect(),
            env,
            unset,
            from_shell,
            not_from_shell,
            overridden,
            steps,
            submit: batch.map(|batch| self.located(values.words(&batch.submit))),
            timeout,
            ends_by: resolved.settings.ends_by,
            on_nodes,
        }
    }

    /// The directory in which the profiler is installed: the one above its programs.
    fn prefix(&self, resolved: &Resolved<'_>) -> Option<PathBuf> {
        let program = self.machine.find(resolved.launch()?.version.first()?)?;
        Some(program.canonicalize().ok()?.parent()?.parent()?.to_owned())
    }

    fn tensile_step(&self, resolved: &Resolved<'_>, values: &Values, out: &Path) -> Step {
        let config = absolute(&resolved.case.file);
        let values = values.clone().with("config", config.display()).with("tmpdir", out.display());
        let command = values.words(self.command.as_deref().unwrap_or_default());
        let words = [self.located(values.words(&self.machine.site.single)), command].concat();
        Step { role: Role::Run, words, env: BTreeMap::new(), stdout: None }
    }

    fn workload_steps(&self, resolved: &Resolved<'_>, values: &Values) -> Vec<Step> {
        let values = step_values(resolved, values);
        let step = |role, template: &[String], values: &Values, stdout| Step {
            role,
            words: self.located(values.words(template)),
            env: BTreeMap::new(),
            stdout,
        };
        let mode = resolved.mode();
        let prepare = |mode: &Mode| {
            let env =
                mode.prepare_env.iter().map(|(name, value)| (name.clone(), values.word(value)));
            Some(Step {
                env: env.collect(),
                ..step(Role::Prepare, mode.prepare.as_ref()?, &values, None)
            })
        };
        let mut steps = Vec::from_iter(mode.and_then(prepare));
        steps.push(Step {
            role: Role::Run,
            words: resolved.with_stdin(self.run_words(resolved, &values)),
            env: BTreeMap::new(),
            stdout: None,
        });
        if let Some(convert) = mode.and_then(|mode| mode.convert.as_ref()) {
            for rank in 0..if is_for_each_rank(convert) { resolved.ranks } else { 1 } {
                let stdout = convert.stdout.as_ref().map(|file| resolved.for_rank(file, rank));
                steps.push(step(
                    Role::Convert,
                    &convert.run,
                    &values.clone().with("rank", rank),
                    stdout,
                ));
            }
        }
        steps
    }

    /// The launcher, the case's prefix, the profiler, the program.
    fn run_words(&self, resolved: &Resolved<'_>, values: &Values) -> Vec<String> {
        let values =
            values.clone().with("rank", if resolved.launcher.is_some() { RANK } else { '0' });
        let mut each = Vec::new();
        if resolved.launcher.is_some_and(|launcher| !launcher.standard_variables) {
            let size = format!("{OWN_SIZE}={}", resolved.ranks);
            each.extend(["env".to_owned(), format!("{OWN_RANK}={RANK}"), size]);
        }
        each.extend(values.words(resolved.settings.prefix.as_deref().unwrap_or_default()));
        each.extend(match resolved.mode() {
            Some(mode) => self.located(values.words(&mode.run)),
            None => values.words(&["{program}".into(), "{args}".into()]),
        });
        let launcher = resolved.launcher.map_or(&self.machine.site.single, |own| &own.command);
        let each =
            if launcher.is_empty() { each } else { shielded(each, resolved.rank_variable()) };
        [self.located(values.words(launcher)), each].concat()
    }

    /// Spells out the path of a program that the PATH would not find from the case's directory.
    pub(super) fn located(&self, mut words: Vec<String>) -> Vec<String> {
        if let Some(word) = words.first().and_then(|name| self.machine.word_for(name)) {
            words[0] = word;
        }
        words
    }
}

/// With the placeholders of a profiler's commands.
pub(super) fn step_values(resolved: &Resolved<'_>, values: &Values) -> Values {
    let (program, args) = resolved.command(values);
    let options = resolved.application().into_iter().flat_map(|own| &own.options);
    let options = options.chain(resolved.settings.options.iter().flatten());
    values
        .clone()
        .with("program", program)
        .with_words("args", args)
        .with_words("options", options.cloned().collect())
        .with_words("layers", layer_words(resolved, values))
        .with_words("checker", own_checker())
}

pub(super) fn is_for_each_rank(convert: &Convert) -> bool {
    template::uses(&[&convert.run, convert.stdout.as_slice()].concat(), "rank")
}

/// `launch` is the checker too, wherever it is installed.
fn own_checker() -> Vec<String> {
    let launch = std::env::current_exe().unwrap_or("launch".into());
    vec![launch.to_string_lossy().into_owned(), "checker".into()]
}

/// The profiler's words that ask for the expected layers.
fn layer_words(resolved: &Resolved<'_>, values: &Values) -> Vec<String> {
    let Some(profiler) = resolved.launch() else { return Vec::new() };
    let each = resolved.settings.expected().iter().filter_map(|layer| profiler.layers.get(layer));
    let mut each: Vec<Vec<String>> = each.map(|words| values.words(words)).collect();
    each.dedup();
    match &profiler.layer_separator {
        Some(separator) => vec![each.concat().join(separator)],
        None => each.concat(),
    }
}

/// Puts into a shell script the words that need the rank, and those that a launcher would take
/// for its own: `:` starts another program, and Open MPI reads `--mca` wherever it stands.
pub(super) fn shielded(mut words: Vec<String>, rank_variable: &str) -> Vec<String> {
    let is_taken = |word: &str| word == ":" || word.starts_with('-') && word.ends_with("mca");
    let Some(last) = words.iter().rposition(|word| word.contains(RANK) || is_taken(word)) else {
        return words;
    };
    let rest = words.split_off(last + 1);
    let in_script = |word: &String| {
        if !word.contains(RANK) {
            return safe::word(word);
        }
        let escape = |text: String, c: char| text.replace(c, &format!("\\{c}"));
        let escaped = ['\\', '"', '$', '`'].into_iter().fold(word.clone(), escape);
        format!("\"{}\"", escaped.replace(RANK, &format!("${{{rank_variable}}}")))
    };
    // 127 is also what a shell gives for a command that is not there: the job could not be set up.
    let guard = format!(
        "[ -n \"${rank_variable}\" ] || {{ echo \"error: the site's rank_variable {rank_variable} is not set\" >&2; exit 127; }}; "
    );
    let guard = if words.iter().any(|word| word.contains(RANK)) { &guard } else { "" };
    let script =
        format!("{guard}exec {} \"$@\"", words.iter().map(in_script).collect::<Vec<_>>().join(" "));
    ["sh".to_owned(), "-c".to_owned(), script, "sh".to_owned()].into_iter().chain(rest).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 100, rng_seed: RngSeed::Fixed(1), ..Default::default() })]
        #[test]
        fn words_survive_being_shielded_and_pasted(
            args in prop::collection::vec("[a :'\"$`\\\\*?#~{}!\n\r\u{0}\u{1b}é]{0,5}", 1..6),
        ) {
            let words = [vec!["printf".into(), "<%s>".into()], args.clone()].concat();
            let line = safe::command(shielded(words, "R"));
            let output = std::process::Command::new("sh").args(["-c", &line]).env("R", "7").output();
            let expected: String = args.iter().map(|arg| format!("<{}>", arg.replace(RANK, "7"))).collect();
            prop_assert_eq!(String::from_utf8(output.unwrap().stdout).unwrap(), expected);
        }
    }
}

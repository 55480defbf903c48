//! A case's variables: site < the caller's shell < profiler < named environments < case < `--env`.

use std::collections::BTreeMap;

use super::{Planner, Resolved};
use crate::base::template::{self, ENV_PLACEHOLDERS, Values};
use crate::base::{text, variable, variables_like};
use crate::case::Kind;
use crate::process::RUN_VARIABLE;

pub(super) const OWN_RANK: &str = "TRACEWITNESS_RANK";
pub(super) const OWN_SIZE: &str = "TRACEWITNESS_SIZE";
const OWN_OUT: &str = "TRACEWITNESS_OUT";
pub(super) const LIBRARY_PATH: &str = "LD_LIBRARY_PATH";
/// From the caller's shell, these would change what the workloads do or record.
const NEVER_INHERITED: [&str; 3] = [OWN_RANK, OWN_SIZE, "TRACEWITNESS_NO_*"];

/// The fields are those of the job.
pub(super) struct Variables {
    pub(super) env: BTreeMap<String, String>,
    pub(super) unset: Vec<String>,
    pub(super) from_shell: Vec<String>,
    pub(super) not_from_shell: Vec<String>,
    pub(super) overridden: Vec<String>,
}

/// Reads `NAME=VALUE`.
pub(crate) fn parse_override(word: &str) -> Result<(String, String), String> {
    let (name, value) = word.split_once('=').ok_or("expected NAME=VALUE")?;
    if [RUN_VARIABLE, OWN_OUT, OWN_RANK, OWN_SIZE].contains(&name) {
        return Err(format!("launch sets {name} itself"));
    }
    template::check(value, ENV_PLACEHOLDERS)?;
    Ok((text::variable_name(name)?, value.to_owned()))
}

impl Planner<'_> {
    pub(super) fn variables(&self, resolved: &Resolved<'_>, values: &Values) -> Variables {
        let mut own = self.of_case(resolved);
        let protected = resolved.launch().map_or(&[][..], |launch| &launch.protected);
        let fixed = fixed_variables(resolved, values);
        let overrides = self.overrides.iter().cloned();
        let overrides: BTreeMap<_, _> = overrides
            .filter(|(name, _)| !protected.contains(name) && !fixed.contains_key(name))
            .collect();
        own.extend(overrides.clone());

        // A site only gives defaults for the machine, unless its value is made for this job.
        let mut env: BTreeMap<_, _> = self.machine.site.env.iter().cloned().collect();
        env.retain(|name, _| !own.contains_key(name) && !fixed.contains_key(name));
        let names = env.keys().chain(own.keys()).chain(fixed.keys()).map(String::as_str);
        let names: Vec<&str> = names.filter(|name| !name.starts_with("OMPI_")).collect();
        let values = values.clone().with("names", names.join(";"));
        let yields_to_shell = |name: &String, value: &mut String| {
            name != LIBRARY_PATH
                && values.word(value) == *value
                && variable(name).is_some_and(|inherited| inherited != *value)
        };
        let mut from_shell = Vec::new();
        env.retain(|name, value| {
            let yields = yields_to_shell(name, value);
            from_shell.extend(yields.then(|| name.clone()));
            !yields
        });

        env.extend(own);
        env.values_mut().for_each(|value| *value = values.word(value));
        env.extend(fixed);
        if let Some((path, inherited)) = env.get_mut(LIBRARY_PATH).zip(variable(LIBRARY_PATH)) {
            *path = format!("{path}:{inherited}");
        }

        let unwanted = resolved.launch().into_iter().flat_map(|launch| &launch.unset);
        let unwanted: Vec<&str> = unwanted.map(String::as_str).chain(NEVER_INHERITED).collect();
        let mut unset = variables_like(&unwanted);
        let inherited = resolved.launch().map_or(&[][..], |launch| &launch.inherited);
        unset.retain(|name| !env.contains_key(name) && !inherited.contains(name));
        let differs = |(name, value): &(&String, &String)| {
            *name != LIBRARY_PATH
                && !overrides.contains_key(*name)
                && variable(name).is_some_and(|inherited| inherited != **value)
        };
        let replaced = env.iter().filter(differs).map(|(name, _)| name);
        let not_from_shell = replaced.chain(&unset).cloned().collect();
        let overridden = overrides.into_keys().collect();
        Variables { env, unset, from_shell, not_from_shell, overridden }
    }

    fn of_case(&self, resolved: &Resolved<'_>) -> BTreeMap<String, String> {
        let mut env = BTreeMap::new();
        let names = resolved.settings.environment.iter();
        for set in names.flat_map(|name| self.environments.parts(name)) {
            if self.unmet(&set.only_if, resolved).is_empty() {
                env.extend(set.env.iter().cloned());
            }
        }
        env.extend(resolved.settings.env.iter().cloned());
        let of_mode = resolved.mode().into_iter().flat_map(|mode| &mode.env);
        let of_application = resolved.application().into_iter().flat_map(|own| &own.env);
        let of_profiler = resolved.launch().into_iter().flat_map(|own| &own.env);
        for (name, value) in of_mode.chain(of_application).chain(of_profiler) {
            match env.get_mut(name) {
                Some(path) if name == LIBRARY_PATH => *path = format!("{path}:{value}"),
                Some(_) => {}
                None => _ = env.insert(name.clone(), value.clone()),
            }
        }
        env
    }
}

/// What `launch` itself depends on, or an axis promises.
fn fixed_variables(resolved: &Resolved<'_>, values: &Values) -> BTreeMap<String, String> {
    let mut fixed = vec![(RUN_VARIABLE, values.word("{run}"))];
    if resolved.case.kind == Kind::Run {
        // A program may write a ledger of its own, which must not meet the witness's.
        let dir = match resolved.settings.witness_options() {
            Some(_) => resolved.for_rank("{work}/own-ledger.{rank}", "%rank%"),
            None => resolved.rank_dir("%rank%"),
        };
        fixed.push((OWN_OUT, values.word("{out}/") + &dir));
        let threads = resolved.case.point.threads;
        fixed.extend(threads.map(|count| ("OMP_NUM_THREADS", count.to_string())));
        if resolved.launcher.is_none() {
            fixed.extend([(OWN_RANK, "0".into()), (OWN_SIZE, "1".into())]);
        }
    }
    fixed.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
}

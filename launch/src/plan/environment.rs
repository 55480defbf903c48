//! A case's variables: site < profiler < named environments < case < the caller's shell.

use std::collections::BTreeMap;

use super::{Placed, Planner};
use crate::case::Kind;
use crate::machine;
use crate::template::Values;

pub(super) const OWN_RANK: &str = "TRACEWITNESS_RANK";
const LIBRARY_PATH: &str = "LD_LIBRARY_PATH";
/// From the caller's shell, these would keep the workloads from writing a true ledger.
const NEVER_INHERITED: [&str; 3] = [OWN_RANK, "TRACEWITNESS_SIZE", "TRACEWITNESS_NO_LEDGER"];

pub(super) struct Variables {
    pub(super) env: BTreeMap<String, String>,
    pub(super) unset: Vec<String>,
    pub(super) from_shell: Vec<String>,
}

impl Planner<'_> {
    pub(super) fn variables(&self, placed: &Placed<'_>, values: &Values) -> Variables {
        let mut env = self.settings_of(placed);
        let fixed = fixed_variables(placed, values);
        env.retain(|name, _| !fixed.contains_key(name));
        let names: Vec<&str> = env.keys().chain(fixed.keys()).map(String::as_str).collect();
        let names: Vec<&str> =
            names.into_iter().filter(|name| !name.starts_with("OMPI_")).collect();
        let values = values.clone().with("names", names.join(";"));

        let protected = placed.profiler.map_or(&[][..], |profiler| &profiler.protected);
        let mut from_shell = Vec::new();
        for (name, value) in &mut env {
            *value = values.word(value);
            match machine::variable(name) {
                Some(own) if name == LIBRARY_PATH => *value = format!("{value}:{own}"),
                Some(own) if own != *value && name != "LD_PRELOAD" && !protected.contains(name) => {
                    from_shell.push(name.clone());
                    *value = own;
                }
                _ => {}
            }
        }
        env.extend(fixed);

        let unwanted =
            placed.profiler.iter().flat_map(|profiler| &profiler.unset).map(String::as_str);
        let is_inherited =
            |name: &&str| !env.contains_key(*name) && std::env::var_os(name).is_some();
        let unset =
            unwanted.chain(NEVER_INHERITED).filter(is_inherited).map(str::to_owned).collect();
        Variables { env, unset, from_shell }
    }

    fn settings_of(&self, placed: &Placed<'_>) -> BTreeMap<String, String> {
        let mut env: BTreeMap<String, String> = self.machine.site.env.iter().cloned().collect();
        env.extend(placed.profiler.iter().flat_map(|profiler| profiler.env.clone()));
        for part in
            placed.settings.environment.iter().flat_map(|name| self.environments.parts(name))
        {
            if part.only_if.lacks(self.machine, placed.ranks, placed.program.as_deref()).is_empty()
            {
                env.extend(part.env.iter().cloned());
            }
        }
        env.extend(placed.settings.env.iter().cloned());
        env
    }
}

/// What `launch` itself depends on, or an axis promises.
fn fixed_variables(placed: &Placed<'_>, values: &Values) -> BTreeMap<String, String> {
    let mut fixed = vec![("TRACEWITNESS_RUN", values.word("{run}"))];
    if placed.case.kind == Kind::Run {
        fixed.push(("TRACEWITNESS_OUT", values.word("{out}/") + &placed.rank_dir("%rank%")));
        fixed.extend(placed.case.point.threads.map(|count| ("OMP_NUM_THREADS", count.to_string())));
        if placed.launcher.is_none() {
            fixed.extend([(OWN_RANK, "0".into()), ("TRACEWITNESS_SIZE", "1".into())]);
        }
    }
    fixed.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
}

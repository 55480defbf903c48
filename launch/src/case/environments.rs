//! Named sets of variables, which extend each other.

use std::collections::BTreeMap;

use super::Requires;
use crate::base::error::Mistake;
use crate::base::template::ENV_PLACEHOLDERS;
use crate::base::text;
use crate::base::yaml::Node;

/// The key that makes a file one of environments.
pub(super) const KEY: &str = "environments";
const VERSION: u32 = 1;

#[derive(Clone, Debug)]
pub(crate) struct VariableSet {
    pub(crate) env: Vec<(String, String)>,
    /// It is left out on a machine that lacks this.
    pub(crate) only_if: Requires,
}

/// Each environment as its parts, ancestors first.
#[derive(Default)]
pub(crate) struct Environments(BTreeMap<String, Vec<VariableSet>>);

/// A definition, and the index of the file that holds it.
type Definitions<'a> = BTreeMap<&'a str, (usize, &'a Node)>;

impl Environments {
    /// Adds the sets of a tree's files. They may extend each other in any order, and may replace
    /// the sets that are there already. A mistake comes with the index of its file.
    pub(super) fn add(&mut self, files: &[&Node]) -> Result<(), (usize, Mistake)> {
        let mut definitions = Definitions::new();
        for (file, root) in files.iter().enumerate() {
            collect(file, root, &mut definitions).map_err(|mistake| (file, mistake))?;
        }
        let resolve = |&name: &&str| Ok((name.to_owned(), self.resolve(&definitions, &[name])?));
        let resolved: Result<Vec<_>, _> = definitions.keys().map(resolve).collect();
        self.0.extend(resolved?);
        Ok(())
    }

    /// The parts of the last name in `path`, which the names before it extend.
    fn resolve(
        &self,
        definitions: &Definitions<'_>,
        path: &[&str],
    ) -> Result<Vec<VariableSet>, (usize, Mistake)> {
        let own_name = path[path.len() - 1];
        let (file, set) = definitions[own_name];
        let here = |mistake| (file, mistake);
        set.only(&["about", "extends", "only_if", "env"]).map_err(here)?;
        let mut parts = Vec::new();
        for parent in set.get("extends").map_or(&[][..], Node::items) {
            let name = parent.text().map_err(here)?;
            let longer = [path, &[name]].concat();
            match (definitions.contains_key(name), self.0.get(name)) {
                // A set that replaces a built-in one may extend it.
                (redefined, Some(earlier)) if !redefined || name == own_name => {
                    parts.extend_from_slice(earlier);
                }
                (true, _) if path.contains(&name) => {
                    let circle = longer.join(" -> ");
                    return Err(here(parent.mistake(format!("these extend each other: {circle}"))));
                }
                (true, _) => parts.extend(self.resolve(definitions, &longer)?),
                (false, _) => {
                    let known = self.names().chain(definitions.keys().copied());
                    return Err(here(parent.mistake(text::unknown("environment", name, known))));
                }
            }
        }
        let env = set.optional("env", |env| env.variables(ENV_PLACEHOLDERS)).map_err(here)?;
        let only_if = set.optional("only_if", Requires::read).map_err(here)?;
        parts.push(VariableSet {
            env: env.unwrap_or_default(),
            only_if: only_if.unwrap_or_default(),
        });
        Ok(parts)
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    pub(crate) fn parts(&self, name: &str) -> &[VariableSet] {
        self.0.get(name).map_or(&[], Vec::as_slice)
    }
}

fn collect<'a>(
    file: usize,
    root: &'a Node,
    definitions: &mut Definitions<'a>,
) -> Result<(), Mistake> {
    root.versioned(KEY, VERSION)?;
    for (name, set) in root.only(&[KEY, "sets"])?.required("sets")?.entries()? {
        if definitions.insert(name.text()?, (file, set)).is_some() {
            return Err(name.mistake("another file defines this environment too; rename one"));
        }
    }
    Ok(())
}

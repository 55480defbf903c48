//! Reducing a file's TOML to what holds for one version, before any schema sees it.
//!
//! So every key of every table can depend on the version, in one of two ways:
//! - A table with the key `versions` is there only for those.
//! - A table whose keys are all ranges, as in `{ "before 1.0" = "a", "from 1.0" = "b" }`, stands for
//!   the value of the first range that fits. If none does, the key or the list item is left out.

use toml::Spanned;
use toml::de::{DeArray, DeTable, DeValue};

use crate::version::{Version, Versions};

const KEY: &str = "versions";

pub(crate) struct Selection<'a> {
    /// `None` keeps the tables of every version, and takes the newest version's values.
    version: Option<&'a Version>,
    /// Every range that was met.
    pub(crate) ranges: Vec<Versions>,
}

impl<'a> Selection<'a> {
    pub(crate) fn new(version: Option<&'a Version>) -> Self {
        Self { version, ranges: Vec::new() }
    }

    /// Reduces each of a table's values.
    pub(crate) fn table<'i>(&mut self, table: DeTable<'i>) -> Result<DeTable<'i>, String> {
        let mut selected = DeTable::new();
        for (key, value) in table {
            selected.extend(self.value(value)?.map(|value| (key, value)));
        }
        Ok(selected)
    }

    fn value<'i>(
        &mut self,
        value: Spanned<DeValue<'i>>,
    ) -> Result<Option<Spanned<DeValue<'i>>>, String> {
        let span = value.span();
        let selected = match value.into_inner() {
            DeValue::Array(items) => {
                let mut selected = DeArray::new();
                for item in items {
                    self.value(item)?.into_iter().for_each(|item| selected.push(item));
                }
                DeValue::Array(selected)
            }
            DeValue::Table(mut table) => {
                let ranges: Result<Vec<Versions>, _> =
                    table.keys().map(|key| key.get_ref().parse()).collect();
                if let Some(ranges) = ranges.ok().filter(|ranges| !ranges.is_empty()) {
                    return self.alternative(ranges, table);
                }
                if !table.remove(KEY).map_or(Ok(true), |range| self.holds(range.get_ref()))? {
                    return Ok(None);
                }
                DeValue::Table(self.table(table)?)
            }
            plain => plain,
        };
        Ok(Some(Spanned::new(span, selected)))
    }

    fn holds(&mut self, range: &DeValue<'_>) -> Result<bool, String> {
        let range: Versions = range.as_str().ok_or("`versions` must be text in quotes")?.parse()?;
        let holds = self.version.is_none_or(|version| range.contains(version));
        self.ranges.push(range);
        Ok(holds)
    }

    fn alternative<'i>(
        &mut self,
        ranges: Vec<Versions>,
        table: DeTable<'i>,
    ) -> Result<Option<Spanned<DeValue<'i>>>, String> {
        let [_, newest] = Version::extremes();
        let version = self.version.unwrap_or(&newest);
        let fitting = table.into_iter().zip(&ranges).filter(|(_, range)| range.contains(version));
        // The parser sorts a table's keys, so "first" is by place in the file.
        let first = fitting.map(|(entry, _)| entry).min_by_key(|(key, _)| key.span().start);
        self.ranges.extend(ranges);
        first.map_or(Ok(None), |(_, value)| self.value(value))
    }
}

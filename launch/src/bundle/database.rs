//! Cleaning the copy of a profiler's SQLite database.

use std::path::Path;

use rusqlite::types::ValueRef;
use rusqlite::{Connection, Result};
use wildmatch::WildMatch;

use super::json;
use super::kind::Kind;
use super::secrets::{Masks, Secrets};

/// The tables of Nsight Systems that keep rows. Among the others are the host's processes and
/// threads, whose names can be parts of their command lines and environments.
const NSYS_TABLES: [&str; 19] = [
    "MPI_*",
    "OPENMP_*",
    "NVTX_*",
    "CUPTI_*",
    "CUDA_*",
    "OSRT_API",
    "ENUM_*",
    "ANALYSIS_DETAILS",
    "DIAGNOSTIC_EVENT",
    "PROFILER_OVERHEAD",
    "TARGET_INFO_GPU",
    "TARGET_INFO_CUDA_*",
    "TARGET_INFO_SESSION_START_TIME",
    "META_DATA_EXPORT",
    "EXPORT_META_DATA",
    "sqlite_sequence",
    // These three keep only some.
    STRINGS,
    CAPTURE,
    SYSTEM,
];
const STRINGS: &str = "StringIds";
const CAPTURE: &str = "META_DATA_CAPTURE";
const SYSTEM: &str = "TARGET_INFO_SYSTEM_ENV";
/// The columns by which events name a string.
const STRING_COLUMNS: [&str; 6] =
    ["textId", "nameId", "jsonTextId", "demangledName", "shortName", "mangledName"];
/// The rows that say what was traced, and those that describe the machine.
const TRACING_OPTIONS: &str = "name NOT LIKE '%ENV%' AND (name GLOB '*COLLECT_*' \
    OR name GLOB '*_OPTIONS:*' OR name GLOB 'START_*' OR name GLOB 'STOP_*' \
    OR name = 'CAPTURE_EVENT_TYPE' OR value IN ('true', 'false'))";
const MACHINE: &str = "name IN ('Hostname', 'CpuArchitecture', 'CpuCores', 'CpuDescription', \
    'KernelVersion', 'OsDescription', 'CudaDriverVersion', 'NvDriverVersion')";

fn quoted(name: &str) -> String {
    format!("`{}`", name.replace('`', "``"))
}

pub(super) struct Database(Connection);

impl Database {
    /// A write-ahead log beside the file becomes part of it.
    pub(super) fn open(path: &Path) -> Result<Self> {
        let own = Self(Connection::open(path)?);
        own.0.pragma_update(None, "journal_mode", "OFF")?;
        own.0.execute_batch("PRAGMA synchronous = OFF; PRAGMA foreign_keys = OFF")?;
        // A trigger could put back what is deleted.
        for name in own.texts("SELECT name FROM sqlite_master WHERE type = 'trigger'")? {
            own.0.execute_batch(&format!("DROP TRIGGER {}", quoted(&name)))?;
        }
        Ok(own)
    }

    /// The first column of a query's rows.
    fn texts(&self, query: &str) -> Result<Vec<String>> {
        let text = |row: &rusqlite::Row<'_>| {
            Ok(String::from_utf8_lossy(row.get_ref(0)?.as_bytes().unwrap_or_default()).into_owned())
        };
        self.0.prepare(query)?.query_map([], text)?.collect()
    }

    fn tables(&self) -> Result<Vec<String>> {
        self.texts("SELECT name FROM sqlite_master WHERE type = 'table'")
    }

    fn columns(&self, table: &str) -> Result<Vec<String>> {
        let query = self.0.prepare(&format!("SELECT * FROM {}", quoted(table)))?;
        Ok(query.column_names().map(str::to_owned).collect())
    }

    /// Empties the tables that fit no pattern, and gives the others.
    fn keep_only(&self, patterns: &[&str]) -> Result<Vec<String>> {
        let fits = |table: &String| patterns.iter().any(|own| WildMatch::new(own).matches(table));
        let (kept, others): (Vec<_>, Vec<_>) = self.tables()?.into_iter().partition(fits);
        others.iter().try_for_each(|table| self.keep_rows(table, "0"))?;
        Ok(kept)
    }

    fn keep_rows(&self, table: &str, condition: &str) -> Result<()> {
        let table = quoted(table);
        self.0.execute_batch(&format!("DELETE FROM {table} WHERE ({condition}) IS NOT TRUE"))
    }

    pub(super) fn clean_rocpd(&self, secrets: &mut Secrets) -> Result<()> {
        for table in self.keep_only(&["rocpd_*", "sqlite_sequence"])? {
            for column in self.columns(&table)? {
                if column == "tag" {
                    self.keep_rows(&table, "tag NOT LIKE '%env%'")?;
                } else if column.to_lowercase().contains("env") {
                    let (table, column) = (quoted(&table), quoted(&column));
                    for text in self.texts(&format!("SELECT {column} FROM {table}"))? {
                        secrets.learn_environment(&serde_json::from_str(&text).unwrap_or_default());
                    }
                    self.0.execute_batch(&format!("UPDATE {table} SET {column} = '{{}}'"))?;
                }
            }
        }
        // Any column of JSON, such as `extdata`, can have one as a member.
        self.change_texts(|text| json::empty_environments(text, secrets))
    }

    pub(super) fn clean_nsys(&self, secrets: &mut Secrets) -> Result<()> {
        let tables = self.keep_only(&NSYS_TABLES)?;
        // The names of MPI's calls say which of them this version can trace.
        let mut used = "(value GLOB 'MPI_*' AND value NOT GLOB '*[^A-Za-z0-9_]*')".to_owned();
        for table in &tables {
            for column in self.columns(table)?.iter().filter(|c| STRING_COLUMNS.contains(&&***c)) {
                used += &format!(" OR id IN (SELECT {column} FROM {})", quoted(table));
            }
        }
        if tables.iter().any(|table| table == CAPTURE) {
            let query = format!("SELECT value FROM {CAPTURE} WHERE name LIKE '%ENV%'");
            self.texts(&query)?.iter().for_each(|text| secrets.learn_assignment(text));
        }
        [(STRINGS, &*used), (CAPTURE, TRACING_OPTIONS), (SYSTEM, MACHINE)]
            .into_iter()
            .filter(|(table, _)| tables.iter().any(|own| own == table))
            .try_for_each(|(table, kept)| self.keep_rows(table, kept))
    }

    /// Writes the rows to a new file, which thus has nothing of what was deleted.
    pub(super) fn mask_into(&self, masks: &Masks, kind: Kind, path: &Path) -> Result<()> {
        for table in self.tables()?.iter().filter(|_| masks.arguments.is_some()) {
            if self.columns(table)?.iter().any(|column| column == "command") {
                self.0.execute_batch(&format!("UPDATE {} SET command = ''", quoted(table)))?;
            }
        }
        self.change_texts(|text| masks.apply(text, kind))?;
        let path = ValueRef::Text(path.as_os_str().as_encoded_bytes());
        self.0.execute("VACUUM INTO ?", [path]).map(drop)
    }

    /// Offers every text and blob to `change`, which says whether it has changed it.
    fn change_texts(&self, mut change: impl FnMut(&mut [u8]) -> bool) -> Result<()> {
        for table in self.tables()? {
            let (columns, table) = (self.columns(&table)?, quoted(&table));
            let mut changed = Vec::new();
            let mut query = self.0.prepare(&format!("SELECT *, rowid FROM {table}"))?;
            let mut rows = query.query([])?;
            while let Some(row) = rows.next()? {
                for (index, column) in columns.iter().enumerate() {
                    let (mut bytes, storage) = match row.get_ref(index)? {
                        ValueRef::Text(bytes) => (bytes.to_vec(), "TEXT"),
                        ValueRef::Blob(bytes) => (bytes.to_vec(), "BLOB"),
                        _ => continue,
                    };
                    if change(&mut bytes) {
                        let id: i64 = row.get(columns.len())?;
                        changed.push((quoted(column), storage, bytes, id));
                    }
                }
            }
            for (column, storage, bytes, id) in changed {
                let update = format!(
                    "UPDATE OR REPLACE {table} SET {column} = CAST(? AS {storage}) WHERE rowid = ?"
                );
                self.0.execute(&update, (bytes, id))?;
            }
        }
        Ok(())
    }
}

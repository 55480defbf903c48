//! ROCm's rocpd rules files: tables that must exist, and queries that must give a certain value.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use indicatif::ProgressBar;
use rusqlite::ErrorCode;
use rusqlite::types::ValueRef;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use tracewitness_report::{Cause, Finding};

use crate::error::Error;
use crate::read::input;
use crate::read::sqlite::{Budget, Database, quoted};

/// By default a query may run this long, and a second more for each 10 MB of database.
const BASE_TIMEOUT: Duration = Duration::from_secs(10);
const BYTES_PER_SECOND: u64 = 10_000_000;

/// Keys that only describe a rule. So does any that starts with `_`.
const REMARKS: [&str; 3] = ["commit", "comment", "description"];

type OtherKeys = BTreeMap<String, IgnoredAny>;

#[derive(Deserialize)]
struct File {
    required_tables: Vec<Table>,
    #[serde(flatten)]
    other: OtherKeys,
}

impl File {
    fn unknown_keys(&self) -> BTreeSet<&String> {
        let tables = self.required_tables.iter();
        let queries = tables.clone().flat_map(|table| &table.validation_queries);
        let others = tables.map(|table| &table.other).chain(queries.map(|query| &query.other));
        let keys = others.chain([&self.other]).flat_map(OtherKeys::keys);
        keys.filter(|key| !key.starts_with('_') && !REMARKS.contains(&key.as_str())).collect()
    }
}

#[derive(Deserialize)]
struct Table {
    name: Option<String>,
    name_prefix: Option<String>,
    required_columns: Vec<String>,
    min_rows: Option<i64>,
    #[serde(default)]
    validation_queries: Vec<Query>,
    #[serde(flatten)]
    other: OtherKeys,
}

#[derive(Deserialize)]
struct Query {
    description: String,
    error_message: String,
    query: String,
    expected_result: Value,
    #[serde(default)]
    comparison: Comparison,
    /// A GPU metric. Whether the GPU has it is not probed, so the query always runs.
    requires: Option<String>,
    #[serde(default)]
    gpu_category_to_skip: Vec<String>,
    #[serde(flatten)]
    other: OtherKeys,
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Comparison {
    #[default]
    Equals,
    NotEquals,
    GreaterThan,
    LessThan,
    GreaterThanOrEqual,
    LessThanOrEqual,
}

pub(crate) enum Outcome {
    Passed(String),
    Skipped(String),
    Failed(String),
    /// The rule could not be decided at all.
    Broken(String),
}

impl Outcome {
    pub(crate) fn failure(self) -> Option<String> {
        match self {
            Self::Failed(message) | Self::Broken(message) => Some(message),
            Self::Passed(_) | Self::Skipped(_) => None,
        }
    }
}

#[derive(Clone, clap::Args)]
pub(crate) struct Settings {
    /// Skip the queries that are marked for these kinds of GPU: instinct, radeon, apu
    #[arg(long, value_name = "CATEGORY", num_args = 0..)]
    gpu_category_to_skip: Vec<String>,
    /// Skip the queries that require these GPU metrics
    #[arg(long, value_name = "METRIC", num_args = 1..)]
    absent_metrics: Vec<String>,
    /// Stop a query after this long [default: 10, and 1 more for each 10 MB of database]
    #[arg(long, value_name = "SECONDS")]
    query_timeout: Option<u32>,
}

pub(crate) struct Rules {
    tables: Vec<Table>,
    settings: Settings,
    /// One for each unknown key. The reference ignores those, so they cannot be refused.
    pub(crate) warnings: Vec<Finding>,
}

impl Rules {
    pub(crate) fn load(files: &[PathBuf], settings: Settings) -> Result<Self, Error> {
        let (mut tables, mut warnings) = (Vec::new(), Vec::new());
        for path in files {
            let text = std::io::BufReader::new(input::text(path, &ProgressBar::hidden())?);
            let file: File = serde_json::from_reader(text)
                .map_err(|error| Error::file(path, format!("not a rules file: {error}")))?;
            if file.required_tables.is_empty() {
                return Err(Error::file(path, "it holds no rule, so nothing would be checked"));
            }
            if file
                .required_tables
                .iter()
                .any(|table| table.name.is_some() == table.name_prefix.is_some())
            {
                return Err(Error::file(
                    path,
                    "each entry needs exactly one of \"name\" and \"name_prefix\"",
                ));
            }
            let warning = |key: &String| {
                Finding::new(Cause::UnknownRuleKey { key: key.clone() }, 1).at(None, path)
            };
            warnings.extend(file.unknown_keys().into_iter().map(warning));
            tables.extend(file.required_tables);
        }
        Ok(Self { tables, settings, warnings })
    }

    pub(crate) fn apply(&self, path: &Path) -> Result<Vec<Outcome>, Error> {
        let opened = Database::open(path)?
            .map_err(|damage| damage.to_string())
            .and_then(|database| Ok((database.tables().map_err(|e| e.to_string())?, database)));
        let (names, database) = match opened {
            Ok(opened) => opened,
            Err(reason) => {
                return Ok(vec![Outcome::Broken(format!("the database cannot be read: {reason}"))]);
            }
        };
        let scaled = BASE_TIMEOUT + Duration::from_secs(database.bytes / BYTES_PER_SECOND);
        let timeout = self
            .settings
            .query_timeout
            .map_or(scaled, |seconds| Duration::from_secs(seconds.into()));
        let run = Run { database: &database, settings: &self.settings, timeout };
        let mut outcomes = Vec::new();
        if database.hot_journal {
            outcomes.push(Outcome::Failed(
                "the database's writer died in mid-transaction and left a hot journal".into(),
            ));
        }
        for table in &self.tables {
            let fits = |name: &&String| {
                table.name.as_ref() == Some(name)
                    || table.name_prefix.as_ref().is_some_and(|p| name.starts_with(p))
            };
            if !names.iter().any(|name| fits(&name)) {
                let wanted = table
                    .name
                    .clone()
                    .or(table.name_prefix.as_ref().map(|prefix| format!("{prefix}*")));
                outcomes.push(Outcome::Failed(format!(
                    "there is no table or view {}",
                    wanted.unwrap_or_default()
                )));
            }
            outcomes.extend(names.iter().filter(fits).flat_map(|name| run.table(table, name)));
        }
        Ok(outcomes)
    }
}

struct Run<'a> {
    database: &'a Database,
    settings: &'a Settings,
    timeout: Duration,
}

impl Run<'_> {
    fn timed<T>(&self, work: impl FnOnce() -> rusqlite::Result<T>) -> Result<T, String> {
        self.database.allow(Budget::Until(Instant::now() + self.timeout));
        work().map_err(|error| match error.sqlite_error_code() {
            Some(ErrorCode::OperationInterrupted) => {
                format!("it was stopped after {} s", self.timeout.as_secs())
            }
            _ => format!("SQLite says: {error}"),
        })
    }

    fn table(&self, table: &Table, name: &str) -> Vec<Outcome> {
        let least = table.min_rows.unwrap_or(1);
        let shape = self.timed(|| Ok((self.database.columns(name)?, self.database.count(name)?)));
        let fault = match shape {
            Err(reason) => reason,
            Ok((columns, rows)) => {
                let absent: Vec<&str> = table
                    .required_columns
                    .iter()
                    .filter(|c| !columns.contains(c))
                    .map(String::as_str)
                    .collect();
                if !absent.is_empty() {
                    format!("it lacks the columns {}", absent.join(", "))
                } else if rows < least {
                    format!("it has {rows} rows, and needs at least {least}")
                } else {
                    let queries =
                        table.validation_queries.iter().map(|query| self.query(query, name));
                    return [Outcome::Passed(format!("{name}: columns, and {rows} rows"))]
                        .into_iter()
                        .chain(queries)
                        .collect();
                }
            }
        };
        vec![Outcome::Failed(format!("{name}: {fault}"))]
    }

    fn query(&self, query: &Query, table: &str) -> Outcome {
        let title = format!("{table}: {}", query.description);
        let for_other_gpu = query
            .gpu_category_to_skip
            .iter()
            .any(|c| self.settings.gpu_category_to_skip.contains(c));
        if for_other_gpu
            || query
                .requires
                .as_ref()
                .is_some_and(|metric| self.settings.absent_metrics.contains(metric))
        {
            return Outcome::Skipped(title);
        }
        // A name comes from the database, and must not become SQL.
        let plain = table.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        let sql = query
            .query
            .replace("{table_name}", &if plain { table.to_owned() } else { quoted(table) });
        let actual = match self.timed(|| self.first_value(&sql)) {
            Ok(actual) => actual,
            Err(reason) => return Outcome::Failed(format!("{title}: {reason}")),
        };
        let (comparison, expected) = (query.comparison, &query.expected_result);
        match holds(comparison, &actual, expected) {
            Some(true) => Outcome::Passed(title),
            Some(false) => Outcome::Failed(format!(
                "{table}: {}: got {actual}, expected {} {expected}",
                query.error_message,
                comparison.sign()
            )),
            None => Outcome::Broken(format!("{title}: {actual} and {expected} cannot be ordered")),
        }
    }

    /// From the first row: the column `count` if there is one, else the first.
    fn first_value(&self, sql: &str) -> rusqlite::Result<Value> {
        let mut statement = self.database.connection.prepare(sql)?;
        let column = statement.column_names().position(|name| name == "count").unwrap_or(0);
        let mut rows = statement.query([])?;
        let Some(row) = rows.next()? else { return Ok(Value::Null) };
        Ok(match row.get_ref(column)? {
            ValueRef::Null => Value::Null,
            ValueRef::Integer(value) => value.into(),
            ValueRef::Real(value) => value.into(),
            ValueRef::Text(text) => String::from_utf8_lossy(text).into(),
            ValueRef::Blob(bytes) => serde_json::json!({ "blob_bytes": bytes.len() }),
        })
    }
}

impl Comparison {
    fn sign(self) -> &'static str {
        ["==", "!=", ">", "<", ">=", "<="][self as usize]
    }
}

/// Compares as Python does: 4 equals 4.0 but not "4", and true is 1. `None` where it would raise.
fn holds(comparison: Comparison, actual: &Value, expected: &Value) -> Option<bool> {
    let whole = |value: &Value| value.as_i64().or(value.as_bool().map(i64::from));
    let real = |value: &Value| value.as_f64().or(whole(value).map(|whole| whole as f64));
    let order = (whole(actual).zip(whole(expected)).map(|(a, b)| a.cmp(&b)))
        .or_else(|| real(actual)?.partial_cmp(&real(expected)?))
        .or_else(|| Some(actual.as_str()?.cmp(expected.as_str()?)));
    let equal = order == Some(Ordering::Equal) || actual.is_null() && expected.is_null();
    match comparison {
        Comparison::Equals => Some(equal),
        Comparison::NotEquals => Some(!equal),
        Comparison::GreaterThan => order.map(Ordering::is_gt),
        Comparison::LessThan => order.map(Ordering::is_lt),
        Comparison::GreaterThanOrEqual => order.map(Ordering::is_ge),
        Comparison::LessThanOrEqual => order.map(Ordering::is_le),
    }
}

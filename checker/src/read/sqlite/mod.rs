//! Opening SQLite files without ever changing them.

mod pages;
mod rows;

use std::cmp::Reverse;
use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use indicatif::ProgressBar;
use rusqlite::limits::Limit;
use rusqlite::{Connection, ErrorCode, OpenFlags};
use tempfile::TempDir;

use self::pages::Visited;
pub(super) use self::rows::Cells;
use super::input::{self, MAX_ITEM_BYTES};
use crate::error::Error;
use tracewitness_trace::{DamageKind, Position, Trace};

/// A read takes far fewer of SQLite's steps per byte of file, unless a view never ends.
const STEPS_PER_BYTE: u64 = 100;
const STEPS_PER_CHECK: u64 = 1000;

pub(crate) struct Database {
    pub(crate) connection: Connection,
    pub(crate) bytes: u64,
    /// The writer died in a transaction.
    pub(crate) hot_journal: bool,
    budget: Arc<Mutex<Budget>>,
    /// The file that is really open, and whether it is opened as immutable.
    file: (PathBuf, bool),
    /// Holds the copy of a file that cannot be opened in place.
    _copy: Option<TempDir>,
}

/// How much work queries may still do.
#[derive(Clone, Copy)]
pub(crate) enum Budget {
    /// The same on a slow machine as on a fast one.
    Steps(u64),
    Until(Instant),
}

impl Budget {
    fn to_read(bytes: u64) -> Arc<Mutex<Self>> {
        Arc::new(Mutex::new(Self::Steps((bytes + (1 << 20)) * STEPS_PER_BYTE)))
    }

    fn is_spent(&mut self) -> bool {
        match self {
            Self::Steps(steps) => {
                *steps = steps.saturating_sub(STEPS_PER_CHECK);
                *steps == 0
            }
            Self::Until(deadline) => Instant::now() > *deadline,
        }
    }
}

/// `Err` is the file's fault.
pub(crate) type Opened = Result<Database, DamageKind>;

fn beside(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

fn has_content(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.len() > 0)
}

impl Database {
    /// Even a read-only connection may roll back a journal or create `-shm` files. An immutable
    /// one touches nothing, but ignores a write-ahead log, so a file that has one is copied.
    pub(crate) fn open(path: &Path) -> Result<Opened, Error> {
        let gzip =
            input::open(path).and_then(|mut f| input::is_gzip(&mut f)).map_err(Error::io(path))?;
        let (log, mut file, mut copy) = (beside(path, "-wal"), path.to_owned(), None);
        if gzip || has_content(&log) {
            let dir = tempfile::tempdir().map_err(Error::io(&std::env::temp_dir()))?;
            file = dir.path().join("trace.db");
            let mut target = File::create(&file).map_err(Error::io(&file))?;
            match io::copy(&mut input::bytes(path, &ProgressBar::hidden())?, &mut target) {
                Err(error) if error.raw_os_error().is_some() => {
                    return Err(Error::io(&file)(error));
                }
                Err(error) => return Ok(Err(input::read_failed(&error))),
                Ok(_) => {}
            }
            if !gzip {
                fs::copy(&log, beside(&file, "-wal")).map_err(Error::io(&log))?;
            }
            copy = Some(dir);
        }
        let bytes = file.metadata().map_err(Error::io(&file))?.len();
        let (budget, immutable) = (Budget::to_read(bytes), copy.is_none() || gzip);
        let connection =
            connect(&file, immutable, Arc::clone(&budget)).map_err(|error| rejected(&error));
        let hot_journal = is_hot(&beside(path, "-journal"));
        Ok(connection.map(|connection| Self {
            connection,
            bytes,
            hot_journal,
            budget,
            file: (file, immutable),
            _copy: copy,
        }))
    }

    /// A further connection, for another thread. It must not outlive this one.
    pub(super) fn again(&self) -> rusqlite::Result<Self> {
        let (file, budget) = (self.file.clone(), Budget::to_read(self.bytes));
        let connection = connect(&file.0, file.1, Arc::clone(&budget))?;
        Ok(Self { connection, budget, file, _copy: None, ..*self })
    }

    pub(crate) fn allow(&self, budget: Budget) {
        *self.budget.lock().unwrap_or_else(PoisonError::into_inner) = budget;
    }

    /// The columns of a table or view; none if it does not exist.
    pub(crate) fn columns(&self, table: &str) -> rusqlite::Result<Vec<String>> {
        let mut query = self.connection.prepare("SELECT name FROM pragma_table_xinfo(?1)")?;
        query.query_map([table], |row| row.get(0))?.collect()
    }

    /// The names of all tables and views.
    pub(crate) fn tables(&self) -> rusqlite::Result<Vec<String>> {
        let sql = "SELECT name FROM sqlite_master WHERE type IN ('table', 'view')";
        self.connection.prepare(sql)?.query_map([], |row| row.get(0))?.collect()
    }

    /// Visits the rows of a table, if it exists. A column that it lacks reads as NULL; `a|b` is
    /// the first of those that it has.
    pub(super) fn each_row(
        &self,
        table: &str,
        wanted: &[&str],
        visit: impl FnMut(Cells<'_>),
    ) -> rusqlite::Result<()> {
        self.each_row_of(table, "", wanted, visit)
    }

    /// As [`each_row`](Self::each_row), with a clause such as `WHERE`.
    pub(super) fn each_row_of(
        &self,
        table: &str,
        clause: &str,
        wanted: &[&str],
        mut visit: impl FnMut(Cells<'_>),
    ) -> rusqlite::Result<()> {
        let present = self.columns(table)?;
        if present.is_empty() {
            return Ok(());
        }
        let position = |name: &str| present.iter().position(|p| p.eq_ignore_ascii_case(name));
        let found = |(place, choices): (usize, &&str)| {
            Some((choices.split('|').find_map(position)?, place))
        };
        let mut found = Vec::from_iter(wanted.iter().enumerate().filter_map(found));
        let mut query = format!("SELECT * FROM {}{clause}", quoted(table));
        let mut places = vec![None; present.len()];
        let is_once_each = found.iter().all(|&(at, place)| places[at].replace(place).is_none());
        if clause.is_empty() && is_once_each {
            match pages::visit(self, table, &places, &mut visit) {
                Visited::All => return Ok(()),
                Visited::First(0) => {}
                Visited::First(visited) => {
                    query += &format!(" NOT INDEXED LIMIT -1 OFFSET {visited}")
                }
            }
        }
        // With the last column first, SQLite decodes a row's header in one go.
        found.sort_by_key(|&(position, _)| Reverse(position));
        let columns =
            Vec::from_iter(found.iter().map(|&(at, place)| (place, quoted(&present[at]))));
        rows::visit(&self.connection, &query, &columns, &mut |row| {
            visit(row);
            Ok(())
        })
    }

    /// Visits some columns of a query's rows, until `visit` fails.
    pub(super) fn try_each_row(
        &self,
        query: &str,
        columns: &[&str],
        mut visit: impl FnMut(Cells<'_>) -> rusqlite::Result<()>,
    ) -> rusqlite::Result<()> {
        let columns = Vec::from_iter(columns.iter().map(|name| quoted(name)).enumerate());
        rows::visit(&self.connection, query, &columns, &mut visit)
    }

    pub(super) fn has_rows(&self, table: &str) -> bool {
        let sql = format!("SELECT 1 FROM {} LIMIT 1", quoted(table));
        self.connection.query_row(&sql, [], |_| Ok(())).is_ok()
    }

    pub(crate) fn count(&self, table: &str) -> rusqlite::Result<i64> {
        self.connection
            .query_row(&format!("SELECT count(*) FROM {}", quoted(table)), [], |row| row.get(0))
    }
}

/// A committed transaction leaves no journal, an empty one, or one whose whole header is zero.
fn is_hot(journal: &Path) -> bool {
    let mut header = [0; 28];
    input::open(journal).and_then(|mut f| io::Read::read_exact(&mut f, &mut header)).is_ok()
        && header != [0; 28]
}

fn connect(
    path: &Path,
    immutable: bool,
    budget: Arc<Mutex<Budget>>,
) -> rusqlite::Result<Connection> {
    let escaped: String =
        path.as_os_str().as_bytes().iter().map(|byte| format!("%{byte:02x}")).collect();
    let uri = format!("file:{escaped}?mode=ro&immutable={}", u8::from(immutable));
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY
        | OpenFlags::SQLITE_OPEN_URI
        | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let mut connection = Connection::open_with_flags(uri, flags)?;
    let is_spent = move || budget.lock().unwrap_or_else(PoisonError::into_inner).is_spent();
    connection.progress_handler(STEPS_PER_CHECK as i32, Some(is_spent))?;
    // With nothing attachable, no query can reach another file, not even by VACUUM INTO.
    connection.set_limit(Limit::SQLITE_LIMIT_ATTACHED, 0)?;
    connection.set_limit(Limit::SQLITE_LIMIT_LENGTH, MAX_ITEM_BYTES as i32)?;
    rows::register(&connection)?;
    Ok(connection)
}

/// A name as an SQL identifier.
pub(crate) fn quoted(name: &str) -> String {
    format!("`{}`", name.replace('`', "``"))
}

/// The statements that made a database's tables; `None` if it is too damaged to say.
pub(super) fn schema(path: &Path) -> Option<String> {
    let sql = "SELECT coalesce(group_concat(sql), '') FROM sqlite_master";
    Database::open(path).ok()?.ok()?.connection.query_row(sql, [], |row| row.get(0)).ok()
}

/// Reads a database with `reader`, and notes in the trace where that failed.
pub(super) fn read(
    path: &Path,
    trace: &mut Trace,
    progress: &ProgressBar,
    reader: fn(&Database, &mut Trace),
) -> Result<(), Error> {
    match Database::open(path)? {
        Ok(database) => {
            if database.hot_journal {
                trace.damaged(DamageKind::HotJournal, Position::Whole);
            }
            if attempt(trace, "its schema", |_| database.tables()).is_some() {
                reader(&database, trace);
            }
        }
        Err(kind) => trace.damaged(kind, Position::Whole),
    }
    progress.inc(path.metadata().map_or(0, |file| file.len()));
    Ok(())
}

/// Runs one part of a read. If it fails, the other parts can still go ahead.
pub(super) fn attempt<T>(
    trace: &mut Trace,
    part: &str,
    read: impl FnOnce(&mut Trace) -> rusqlite::Result<T>,
) -> Option<T> {
    read(trace).map_err(|error| trace.damaged(rejected(&error), Position::part(part))).ok()
}

fn rejected(error: &rusqlite::Error) -> DamageKind {
    match error.sqlite_error_code() {
        Some(ErrorCode::OperationInterrupted) => {
            DamageKind::ReaderFailed { library: "SQLite".into() }
        }
        _ => DamageKind::Rejected { library: "SQLite".into(), error: error.to_string() },
    }
}

//! The rows of a query, through SQLite's C interface. rusqlite makes five calls for each cell, which
//! takes a quarter of a large read.

use std::ffi::{CStr, CString, c_int};
use std::marker::PhantomData;
use std::ptr::{self, NonNull};

use rusqlite::types::{FromSql, ValueRef};
use rusqlite::{Connection, ffi};

/// A prepared statement.
pub(crate) struct Query<'c> {
    statement: NonNull<ffi::sqlite3_stmt>,
    /// The current row. Its texts are SQLite's, and last only until the next step.
    cells: Vec<ValueRef<'static>>,
    /// For each of the statement's columns, its place in `cells`.
    places: Vec<usize>,
    connection: PhantomData<&'c Connection>,
}

impl<'c> Query<'c> {
    pub(crate) fn new(connection: &'c Connection, sql: &str) -> rusqlite::Result<Self> {
        let (sql, mut statement) = (CString::new(sql)?, ptr::null_mut());
        // SAFETY: the connection is open, and the text ends with a zero.
        unsafe {
            let handle = connection.handle();
            let code =
                ffi::sqlite3_prepare_v2(handle, sql.as_ptr(), -1, &mut statement, ptr::null_mut());
            let statement = NonNull::new(statement).ok_or_else(|| error(handle, code))?;
            let columns = ffi::sqlite3_column_count(statement.as_ptr()) as usize;
            let (cells, places) = (vec![ValueRef::Null; columns], (0..columns).collect());
            Ok(Self { statement, cells, places, connection: PhantomData })
        }
    }

    /// Moves the columns to other places in a row, whose other cells are NULL.
    pub(super) fn spread(mut self, places: &[usize], cells: usize) -> Self {
        self.places.truncate(places.len());
        self.places.copy_from_slice(places);
        self.cells.resize(cells, ValueRef::Null);
        self
    }

    /// Starts again, with this value for the one parameter.
    pub(crate) fn restart(&mut self, value: i64) -> rusqlite::Result<()> {
        let statement = self.statement.as_ptr();
        // SAFETY: the statement is prepared. Resetting only repeats the code of the last step.
        unsafe {
            ffi::sqlite3_reset(statement);
            match ffi::sqlite3_bind_int64(statement, 1, value) {
                ffi::SQLITE_OK => Ok(()),
                code => Err(error(ffi::sqlite3_db_handle(statement), code)),
            }
        }
    }

    #[inline(always)]
    pub(crate) fn next(&mut self) -> rusqlite::Result<Option<Cells<'_>>> {
        let statement = self.statement.as_ptr();
        // SAFETY: the statement is prepared, and only this thread has its connection. The cells are
        // read right after a step that gave a row, and are lent until the next one.
        unsafe {
            match ffi::sqlite3_step(statement) {
                ffi::SQLITE_ROW => {}
                ffi::SQLITE_DONE => return Ok(None),
                code => return Err(error(ffi::sqlite3_db_handle(statement), code)),
            }
            for (&place, column) in self.places.iter().zip(0..) {
                let value = ffi::sqlite3_column_value(statement, column);
                match ffi::sqlite3_value_type(value) {
                    ffi::SQLITE_INTEGER => {
                        self.cells[place] = ValueRef::Integer(ffi::sqlite3_value_int64(value))
                    }
                    ffi::SQLITE_NULL => self.cells[place] = ValueRef::Null,
                    kind => self.cells[place] = other_cell(value, kind),
                }
            }
        }
        Ok(Some(Cells(&self.cells)))
    }
}

impl Drop for Query<'_> {
    fn drop(&mut self) {
        // SAFETY: the statement is not used again. The code only repeats that of the last step.
        unsafe { ffi::sqlite3_finalize(self.statement.as_ptr()) };
    }
}

/// A value that is no integer. Kept apart, because a jump through a table slows those down.
///
/// # Safety
///
/// The value must be of a current row, and the result must not outlast that.
#[inline(never)]
unsafe fn other_cell<'a>(value: *mut ffi::sqlite3_value, kind: c_int) -> ValueRef<'a> {
    // SAFETY: SQLite gives the length of the bytes that it has just given, or null for none.
    unsafe {
        let bytes = |start: *const u8| match NonNull::new(start.cast_mut()) {
            Some(_) => std::slice::from_raw_parts(start, ffi::sqlite3_value_bytes(value) as usize),
            None => &[],
        };
        match kind {
            ffi::SQLITE_TEXT => ValueRef::Text(bytes(ffi::sqlite3_value_text(value))),
            ffi::SQLITE_FLOAT => ValueRef::Real(ffi::sqlite3_value_double(value)),
            ffi::SQLITE_BLOB => ValueRef::Blob(bytes(ffi::sqlite3_value_blob(value).cast())),
            _ => ValueRef::Null,
        }
    }
}

/// # Safety
///
/// The connection must be open.
#[cold]
unsafe fn error(connection: *mut ffi::sqlite3, code: c_int) -> rusqlite::Error {
    // SAFETY: an open connection always has a message, which ends with a zero.
    let message = unsafe { CStr::from_ptr(ffi::sqlite3_errmsg(connection)) };
    rusqlite::Error::SqliteFailure(ffi::Error::new(code), Some(message.to_string_lossy().into()))
}

/// One row, read leniently: a cell of the wrong type is absent.
#[derive(Clone, Copy)]
pub(crate) struct Cells<'a>(&'a [ValueRef<'a>]);

impl<'a> Cells<'a> {
    #[inline]
    pub(crate) fn integer(self, column: usize) -> Option<i64> {
        match *self.0.get(column)? {
            ValueRef::Integer(value) => Some(value),
            _ => None,
        }
    }

    #[inline]
    pub(crate) fn id(self, column: usize) -> Option<u64> {
        self.integer(column).map(|id| id as u64)
    }

    pub(crate) fn real(self, column: usize) -> Option<f64> {
        f64::column_result(*self.0.get(column)?).ok()
    }

    #[inline]
    pub(crate) fn bytes(self, column: usize) -> Option<&'a [u8]> {
        match *self.0.get(column)? {
            ValueRef::Text(bytes) | ValueRef::Blob(bytes) => Some(bytes),
            _ => None,
        }
    }

    pub(crate) fn text(self, column: usize) -> Option<String> {
        self.bytes(column).map(|bytes| String::from_utf8_lossy(bytes).into_owned())
    }
}

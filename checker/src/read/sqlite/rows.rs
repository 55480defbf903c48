//! The rows of a query, handed over by an aggregate function. Stepping through them and asking for
//! each cell takes a third longer.

use std::any::Any;
use std::cell::Cell;
use std::ffi::{CStr, CString, c_int, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::ptr::{self, NonNull};

use rusqlite::types::{FromSql, ValueRef};
use rusqlite::{Connection, ffi};

const FUNCTION: &CStr = c"tracewitness_visit";

thread_local! {
    /// The [`Visitor`] of the statement that this thread is running, unless it is busy with a row.
    static VISITOR: Cell<*mut c_void> = const { Cell::new(ptr::null_mut()) };
}

struct Visitor<'a> {
    visit: &'a mut dyn FnMut(Cells<'_>) -> rusqlite::Result<()>,
    /// For each argument, its place in `cells`.
    places: &'a [usize],
    /// The current row. Its texts are SQLite's, and last only until the function returns.
    cells: Vec<ValueRef<'static>>,
    /// Why `visit` gave up.
    stop: Option<Result<rusqlite::Error, Box<dyn Any + Send>>>,
}

/// Readies a connection for [`visit`]. A file's own views and triggers cannot call the function.
pub(super) fn register(connection: &Connection) -> rusqlite::Result<()> {
    extern "C" fn finish(_: *mut ffi::sqlite3_context) {}
    let flags = ffi::SQLITE_UTF8 | ffi::SQLITE_DIRECTONLY;
    // SAFETY: the connection is open, and the name ends with a zero.
    unsafe {
        let (handle, name) = (connection.handle(), FUNCTION.as_ptr());
        let (data, step, finish) = (ptr::null_mut(), Some(step as _), Some(finish as _));
        match ffi::sqlite3_create_function_v2(
            handle, name, -1, flags, data, None, step, finish, None,
        ) {
            ffi::SQLITE_OK => Ok(()),
            code => Err(error(handle, code)),
        }
    }
}

/// Visits the rows of a `query` in its order. Each of `columns` is a place in a row and a column of
/// the query; the other cells are NULL.
pub(super) fn visit(
    connection: &Connection,
    query: &str,
    columns: &[(usize, String)],
    visit: &mut dyn FnMut(Cells<'_>) -> rusqlite::Result<()>,
) -> rusqlite::Result<()> {
    let places = Vec::from_iter(columns.iter().map(|column| column.0));
    let cells = vec![ValueRef::Null; places.iter().max().map_or(0, |last| last + 1)];
    let mut visitor = Visitor { visit, places: &places, cells, stop: None };
    let arguments = Vec::from_iter(columns.iter().map(|(_, name)| name.as_str())).join(", ");
    let sql = format!("SELECT {}({arguments}) FROM ({query})", FUNCTION.to_string_lossy());
    let (sql, mut statement) = (CString::new(sql)?, ptr::null_mut());
    // SAFETY: the connection is open, and the text ends with a zero. The visitor outlives the
    // statement, and only `step` touches it meanwhile. Finalizing just repeats the last code.
    let result = unsafe {
        let (handle, visitor) = (connection.handle(), (&raw mut visitor).cast());
        let mut code =
            ffi::sqlite3_prepare_v2(handle, sql.as_ptr(), -1, &mut statement, ptr::null_mut());
        if code == ffi::SQLITE_OK {
            VISITOR.set(visitor);
            code = ffi::sqlite3_step(statement);
            VISITOR.take();
        }
        let result = if code == ffi::SQLITE_ROW { Ok(()) } else { Err(error(handle, code)) };
        ffi::sqlite3_finalize(statement);
        result
    };
    visitor.stop.map_or(result, |stop| Err(stop.unwrap_or_else(|panic| resume_unwind(panic))))
}

/// SQLite calls this for each row.
unsafe extern "C" fn step(
    context: *mut ffi::sqlite3_context,
    count: c_int,
    values: *mut *mut ffi::sqlite3_value,
) {
    // SAFETY: SQLite passes `count` values, which last until this returns, and the cells are lent
    // for no longer. Only `visit` sets the pointer, and nothing else has it until it is put back.
    unsafe {
        let pointer = VISITOR.take();
        let Some(visitor) = pointer.cast::<Visitor<'_>>().as_mut() else {
            return ffi::sqlite3_result_error_code(context, ffi::SQLITE_MISUSE);
        };
        let cells = visitor.cells.as_mut_slice();
        for (&place, argument) in visitor.places.iter().zip(0..count as usize) {
            let (cell, value) = (&mut cells[place], *values.add(argument));
            match ffi::sqlite3_value_type(value) {
                ffi::SQLITE_INTEGER => *cell = ValueRef::Integer(ffi::sqlite3_value_int64(value)),
                ffi::SQLITE_NULL => *cell = ValueRef::Null,
                kind => *cell = other_cell(value, kind),
            }
        }
        // Unwinding must not pass through SQLite.
        visitor.stop = match catch_unwind(AssertUnwindSafe(|| (visitor.visit)(Cells(cells)))) {
            Ok(Ok(())) => return VISITOR.set(pointer),
            Ok(Err(error)) => Some(Ok(error)),
            Err(panic) => Some(Err(panic)),
        };
        ffi::sqlite3_result_error_code(context, ffi::SQLITE_ABORT);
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
pub(crate) struct Cells<'a>(pub(crate) &'a [ValueRef<'a>]);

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

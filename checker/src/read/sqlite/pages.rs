//! The rows of a plain table, straight from its pages. SQLite takes three times as long for them,
//! which would be over a quarter of all that checking an export of Nsight Systems costs.
//!
//! This is only a head start. It stops at whatever is unusual, SQLite gives the other rows, and so
//! SQLite alone says what is damaged. The format is at <https://sqlite.org/fileformat.html>.

use std::fs::File;
use std::os::unix::fs::FileExt;

use rusqlite::types::ValueRef;

use super::{Cells, Database};
use crate::read::input;

const INTERIOR_PAGE: u8 = 5;
const LEAF_PAGE: u8 = 13;
/// As in SQLite.
const MOST_LEVELS: usize = 20;
/// A row that leaves less than this of a page has a part on another.
const LEAST_SPARE_BYTES: usize = 35;
/// Zeros after a page, so that every integer in it starts a whole word.
const PADDING: usize = size_of::<i64>();

#[derive(Debug, PartialEq)]
pub(super) enum Visited {
    All,
    /// So many rows, and there may be more.
    First(u64),
}

/// Visits the first rows of a table. `places` has, for each of its columns, the cell that it fills.
pub(super) fn visit(
    database: &Database,
    table: &str,
    places: &[Option<usize>],
    visit: impl FnMut(Cells<'_>),
) -> Visited {
    let open = |root| Some((root, Pages::of(database)?));
    let Some((root, pages)) = root_of_plain(database, table, places).and_then(open) else {
        return Visited::First(0);
    };
    let mut scan = Scan { pages, places, visit, rows: 0, latest_id: None };
    scan.tree(root, MOST_LEVELS).map_or(Visited::First(scan.rows), |()| Visited::All)
}

/// A table's first page, if its rows are stored just as a query gives them. They are not with a
/// primary key or a computed column, and a column of reals stores the whole ones as integers.
fn root_of_plain(database: &Database, table: &str, places: &[Option<usize>]) -> Option<u32> {
    let wanted = places.iter().enumerate().filter(|(_, place)| place.is_some());
    let wanted = Vec::from_iter(wanted.map(|(column, _)| column.to_string())).join(", ");
    let sql = format!(
        "SELECT rootpage FROM sqlite_master WHERE type = 'table' AND name = ?1 AND NOT EXISTS (
            SELECT 1 FROM pragma_table_xinfo(?1)
            WHERE pk OR hidden OR cid IN ({wanted}) AND type NOT IN ('INTEGER', 'INT', 'TEXT'))"
    );
    database.connection.query_row(&sql, [table], |row| row.get(0)).ok()
}

struct Pages {
    file: File,
    size: usize,
    count: u32,
}

impl Pages {
    /// `None` if some are in a log, have bytes reserved, or have their texts in UTF-16.
    fn of(database: &Database) -> Option<Self> {
        const RESERVED: usize = 20;
        const ENCODING: usize = 56;
        let (path, true) = &database.file else { return None };
        let (file, mut header) = (input::open(path).ok()?, [0; 100]);
        file.read_exact_at(&mut header, 0).ok()?;
        (header[RESERVED] == 0 && header[ENCODING..].starts_with(&[0, 0, 0, 1])).then_some(())?;
        let ask = |name| {
            database.connection.pragma_query_value(None, name, |row| row.get::<_, u32>(0)).ok()
        };
        Some(Self { file, size: ask("page_size")? as usize, count: ask("page_count")? })
    }

    /// They count from 1, and the first is the schema's.
    fn read(&self, number: u32) -> Option<Vec<u8>> {
        (2..=self.count).contains(&number).then_some(())?;
        let (mut page, offset) =
            (vec![0; self.size + PADDING], u64::from(number - 1) * self.size as u64);
        self.file.read_exact_at(&mut page[..self.size], offset).ok().map(|()| page)
    }
}

struct Scan<'a, Visit> {
    pages: Pages,
    places: &'a [Option<usize>],
    visit: Visit,
    rows: u64,
    /// Ids must rise, which also ends a loop among the pages.
    latest_id: Option<i64>,
}

impl<Visit: FnMut(Cells<'_>)> Scan<'_, Visit> {
    fn tree(&mut self, root: u32, levels: usize) -> Option<()> {
        let (page, size) = (self.pages.read(root)?, self.pages.size);
        let &[kind, _, _, high, low, _, _, _, ref last_child @ ..] = page.first_chunk::<12>()?;
        let count = usize::from(u16::from_be_bytes([high, low]));
        // SQLite takes a page for damaged if it has no cell, or more than the smallest would fit.
        (levels > 0 && (1..=(size - 8) / 6).contains(&count)).then_some(())?;
        let starts = page[if kind == LEAF_PAGE { 8 } else { 12 }..].as_chunks().0[..count].iter();
        let mut cells = starts.map(|&start| page.get(usize::from(u16::from_be_bytes(start))..));
        match kind {
            LEAF_PAGE => {
                let mut row = vec![ValueRef::Null; self.places.iter().flatten().max()? + 1];
                cells.try_for_each(|cell| self.row(cell?, &mut row))
            }
            INTERIOR_PAGE => {
                for cell in cells {
                    let child = cell.filter(|cell| cell.len() >= 4 + PADDING)?.first_chunk()?;
                    self.tree(u32::from_be_bytes(*child), levels - 1)?;
                }
                self.tree(u32::from_be_bytes(*last_child), levels - 1)
            }
            _ => None,
        }
    }

    /// A cell has its record's length, the row's id, and the record: the length of its header, each
    /// column's type, and their values.
    #[inline(always)]
    fn row<'p>(&mut self, mut cell: &'p [u8], row: &mut [ValueRef<'p>]) -> Option<()> {
        let (len, id) = (varint(&mut cell)?, varint(&mut cell)? as i64);
        (len <= self.pages.size - LEAST_SPARE_BYTES && self.latest_id < Some(id)).then_some(())?;
        let record = cell.get(..len + PADDING)?;
        let (header, mut values) = record.split_at_checked(record[0].into())?;
        let [..0x80, ref types @ ..] = *header else { return None };
        let mut types = types;
        for place in self.places {
            let value = value(varint(&mut types)?, &mut values)?;
            if let Some(place) = *place {
                row[place] = value;
            }
        }
        (types.is_empty() && values.len() == PADDING).then_some(())?;
        (self.rows, self.latest_id) = (self.rows + 1, Some(id));
        (self.visit)(Cells(row));
        Some(())
    }
}

/// Takes a value of a serial type.
#[inline(always)]
fn value<'p>(kind: usize, values: &mut &'p [u8]) -> Option<ValueRef<'p>> {
    const INTEGER_BYTES: [usize; 6] = [1, 2, 3, 4, 6, 8];
    let word = i64::from_be_bytes(*values.first_chunk()?);
    if let Some(&len) = INTEGER_BYTES.get(kind.wrapping_sub(1)) {
        *values = &values[len.min(PADDING)..];
        return Some(ValueRef::Integer(word >> (64 - 8 * len)));
    }
    match kind {
        0 => Some(ValueRef::Null),
        8 | 9 => Some(ValueRef::Integer(kind as i64 - 8)),
        7 => {
            values.split_off(..size_of::<f64>())?;
            Some(f64::from_bits(word as u64)).filter(|real| !real.is_nan()).map(ValueRef::Real)
        }
        _ => {
            let bytes = values.split_off(..kind.checked_sub(12)? / 2)?;
            Some(if kind.is_multiple_of(2) { ValueRef::Blob(bytes) } else { ValueRef::Text(bytes) })
        }
    }
}

/// Takes a number of up to four bytes, with seven bits in each and the highest first.
#[inline(always)]
fn varint(bytes: &mut &[u8]) -> Option<usize> {
    let mut number = 0;
    for _ in 0..4 {
        let byte = *bytes.split_off_first()?;
        number = number << 7 | usize::from(byte & 0x7f);
        if byte < 0x80 {
            return Some(number);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use proptest::prelude::*;
    use rusqlite::Connection;

    use super::*;

    const COLUMNS: [&str; 3] = ["c", "a", "b"];
    const PLAIN: &str = "CREATE TABLE t (a INTEGER, other REAL, b TEXT, c INTEGER)";
    /// Every length of integer with either sign, and every other type, on three levels of pages.
    const ROWS: &str = "
        WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 1999)
        INSERT INTO t (a, other, b, c) SELECT
            iif(i % 2, -i, i) << iif(i < 1900, 0, 1 + i % 52), i / 4.0, substr(hex(zeroblob(50)) || 'é', 1 + i % 102),
            CASE i % 6 WHEN 0 THEN NULL WHEN 1 THEN 0 WHEN 2 THEN 1 WHEN 3 THEN i + 0.5 WHEN 4 THEN x'00ff' ELSE 'x' END
        FROM n";

    fn write(path: &Path, sql: &str) {
        let sql = format!("PRAGMA page_size = 512; PRAGMA synchronous = OFF; {sql}");
        Connection::open(path).unwrap().execute_batch(&sql).unwrap();
    }

    /// The rows, and any error. A clause leaves all rows to SQLite.
    fn rows(database: &Database, clause: &str) -> (Vec<String>, Option<String>) {
        let mut rows = Vec::new();
        let read =
            database.each_row_of("t", clause, &COLUMNS, |row| rows.push(format!("{:?}", row.0)));
        (rows, read.err().map(|error| error.to_string()))
    }

    #[test]
    fn the_rows_are_sqlites_and_it_gives_those_that_are_not_plain() {
        let long = "UPDATE t SET b = hex(zeroblob(500)) WHERE rowid = 701";
        let added = "ALTER TABLE t DROP COLUMN c; ALTER TABLE t ADD COLUMN c INTEGER DEFAULT 5";
        for (before, after, expected) in [
            (PLAIN.into(), "", Visited::All),
            (PLAIN.into(), "DELETE FROM t WHERE rowid % 7 < 3", Visited::All),
            (PLAIN.into(), long, Visited::First(700)),
            (format!("{PLAIN}; CREATE INDEX i ON t (c, b, a, other)"), long, Visited::First(700)),
            (PLAIN.into(), added, Visited::First(0)),
            (
                PLAIN.into(),
                "ALTER TABLE t RENAME TO u; CREATE VIEW t AS SELECT * FROM u",
                Visited::First(0),
            ),
            (format!("PRAGMA page_size = 65536; {PLAIN}"), "", Visited::All),
            (format!("PRAGMA encoding = 'UTF-16'; {PLAIN}"), "", Visited::First(0)),
            (PLAIN.replace("a INTEGER", "a INTEGER PRIMARY KEY"), "", Visited::First(0)),
            (PLAIN.replace("a INTEGER", "a REAL"), "", Visited::First(0)),
            (PLAIN.replace("b TEXT", "twice INTEGER AS (2 * a), b TEXT"), "", Visited::First(0)),
        ] {
            let dir = tempfile::tempdir().unwrap();
            let (path, sql) = (dir.path().join("t.db"), format!("{before}; {ROWS}; {after}"));
            write(&path, &sql);
            let database = Database::open(&path).unwrap().unwrap();
            let places = [Some(1), None, Some(2), Some(0)];
            assert_eq!(visit(&database, "t", &places, |_| {}), expected, "{before}; {after}");
            let theirs = rows(&database, " NOT INDEXED");
            assert!(theirs.0.len() > 1000 && theirs.1.is_none());
            assert_eq!(rows(&database, ""), theirs, "{before}; {after}");
        }
    }

    #[test]
    fn a_damaged_table_gives_the_rows_and_the_error_that_sqlite_gives() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("t.db");
        write(
            &path,
            &format!("{PLAIN}; {ROWS}; DELETE FROM t WHERE rowid BETWEEN 60 AND 1940; VACUUM"),
        );
        let sound = std::fs::read(&path).unwrap();
        // A page says most at its start.
        let place = (0..sound.len() / 512, prop_oneof![0..24_usize, 0..512_usize]);
        let changes = prop::collection::vec((place, prop_oneof![0..32_u8, any::<u8>()]), 1..4);
        let config = ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        };
        proptest!(config, |(changes in changes)| {
            let mut bytes = sound.clone();
            changes.into_iter().for_each(|((page, at), byte)| bytes[512 * page + at] = byte);
            std::fs::write(&path, bytes).unwrap();
            if let Ok(database) = Database::open(&path).unwrap() {
                prop_assert_eq!(rows(&database, ""), rows(&database, " NOT INDEXED"));
            }
        });
    }
}

//! A generated run's trace in each format, spelt as its profiler spells it.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;

use rusqlite::types::Null;
use rusqlite::{Connection, params};
use serde_json::{Value, json};

use crate::Result;
use crate::runs::{Range, Run, START, THREADS, pid};

/// The handle of `MPI_COMM_WORLD`.
const WORLD: u64 = 94_619_381_520_064;

impl Run {
    pub fn json(self, rank: u32, real: &Path, path: &Path) -> Result<()> {
        let mut root: Value = serde_json::from_slice(&fs::read(real)?)?;
        let tool = &mut root["rocprofiler-sdk-tool"][0];
        tool["metadata"]["pid"] = pid(rank).into();
        tool["metadata"]["fini_time"] = self.end().into();
        tool["strings"]["marker_api"] = json!(["@"]);
        tool["buffer_records"]["marker_api"] = json!(["@"]);
        // `Value` sorts keys, and rocprofv3 writes its tables before its records.
        let tool = tool.as_object_mut().ok_or("the capture has changed")?;
        let records = tool.remove("buffer_records").unwrap_or_default();
        let (root, end) = (root.to_string(), "}]}");
        let text =
            format!(r#"{},"buffer_records":{records}{end}"#, &root[..root.len() - end.len()]);
        let [head, middle, tail] = text.split(r#""@""#).collect::<Vec<_>>()[..] else {
            return Err("the capture has changed".into());
        };

        let mut out = BufWriter::new(File::create(path)?);
        let commas = || std::iter::once("").chain(std::iter::repeat(","));
        write!(out, "{head}")?;
        for (Range { id, name, .. }, comma) in self.recorded(rank).zip(commas()) {
            write!(out, r#"{comma}{{"key":{id},"value":"{name}"}}"#)?;
        }
        write!(out, "{middle}")?;
        for (Range { id, tid, start, end, .. }, comma) in self.recorded(rank).zip(commas()) {
            write!(
                out,
                r#"{comma}{{"size":64,"kind":32,"operation":1,"correlation_id":{{"internal":{id},"external":0,"ancestor":0}},"start_timestamp":{start},"end_timestamp":{end},"thread_id":{tid}}}"#
            )?;
        }
        write!(out, "{tail}")?;
        Ok(out.flush()?)
    }

    pub fn csv(self, rank: u32, real: &Path, path: &Path) -> Result<()> {
        let mut out = BufWriter::new(File::create(path)?);
        writeln!(out, "{}", fs::read_to_string(real)?.lines().next().unwrap_or_default())?;
        let pid = pid(rank);
        for Range { id, name, tid, start, end, .. } in self.recorded(rank) {
            writeln!(out, r#""MARKER_CORE_RANGE_API","{name}",{pid},{tid},{id},{start},{end}"#)?;
        }
        Ok(out.flush()?)
    }

    pub fn rocpd(self, rank: u32, real: &Path, path: &Path) -> Result<()> {
        fs::copy(real, path)?;
        let database = Connection::open(path)?;
        let number = |sql: &str| database.query_row(sql, [], |row| row.get::<_, i64>(0));
        let name = number("SELECT name_id FROM rocpd_region")?;
        let category = number("SELECT category_id FROM rocpd_event")?;
        let node = number("SELECT id FROM rocpd_info_node")?;
        let uuid = "SELECT value FROM rocpd_metadata WHERE tag = 'uuid'";
        let suffix: String = database.query_row(uuid, [], |row| row.get(0))?;
        let (pid, end) = (pid(rank), self.end());
        database.execute_batch(&format!(
            "PRAGMA foreign_keys = OFF; PRAGMA synchronous = OFF; BEGIN;
             DELETE FROM rocpd_region{suffix}; DELETE FROM rocpd_sample{suffix};
             DELETE FROM rocpd_event{suffix}; DELETE FROM rocpd_info_thread{suffix};
             UPDATE rocpd_info_process{suffix} SET id = {pid}, pid = {pid}, fini = {end};"
        ))?;
        for tid in pid..pid + THREADS {
            database.execute_batch(&format!(
                "INSERT INTO rocpd_info_thread{suffix} (id, nid, pid, tid)
                 VALUES ({tid}, {node}, {pid}, {tid})"
            ))?;
        }
        let mut event = database.prepare(&format!(
            "INSERT INTO rocpd_event{suffix}
             (id, category_id, stack_id, parent_stack_id, correlation_id, extdata)
             VALUES (?1, {category}, ?1, 0, 0, json_object('message', ?2))"
        ))?;
        let mut region = database.prepare(&format!(
            "INSERT INTO rocpd_region{suffix} (nid, pid, name_id, event_id, tid, start, end)
             VALUES ({node}, {pid}, {name}, ?, ?, ?, ?)"
        ))?;
        for range in self.recorded(rank) {
            event.execute(params![range.id as i64, range.name])?;
            region.execute([range.id, range.tid, range.start, range.end].map(|n| n as i64))?;
        }
        Ok(database.execute_batch("COMMIT")?)
    }

    /// NVTX ranges and any MPI calls, on a clock that starts with the session.
    pub fn nsys(self, rank: u32, real: &Path, path: &Path) -> Result<()> {
        fs::copy(real, path)?;
        let (database, global) = (Connection::open(path)?, |tid| 1 << 48 | pid(rank) << 24 | tid);
        database.execute_batch(&format!(
            "PRAGMA synchronous = OFF; BEGIN; DELETE FROM NVTX_EVENTS; DELETE FROM MPI_P2P_EVENTS;
             DELETE FROM MPI_COLLECTIVES_EVENTS; DELETE FROM MPI_OTHER_EVENTS;
             UPDATE MPI_RANKS SET globalTid = {}, rank = {rank};
             UPDATE MPI_COMMUNICATORS SET rank = {rank}, size = {}, commHandle = {WORLD};
             UPDATE TARGET_INFO_SYSTEM_ENV SET value = 'node01' WHERE name = 'Hostname';
             CREATE TEMP TABLE names (name PRIMARY KEY, id);
             INSERT INTO names SELECT value, min(id) FROM StringIds GROUP BY value;",
            global(pid(rank)),
            self.ranks
        ))?;
        let insert = |table: &str, columns: &str, values: &str| {
            database.prepare(&format!(
                "INSERT INTO {table} (start, end, globalTid, {columns}) VALUES (?1, ?2, ?3, {values})"
            ))
        };
        let call = format!("(SELECT id FROM names WHERE name = ?4), {WORLD}, ?5");
        let mut marker = insert("NVTX_EVENTS", "text, eventType, domainId", "?4, 59, 0")?;
        let columns = "textId, commHandle, size, tag, remoteRank";
        let mut message = insert("MPI_P2P_EVENTS", columns, &format!("{call}, 0, {rank}"))?;
        let columns = "textId, commHandle, size, recvSize";
        let mut collective = insert("MPI_COLLECTIVES_EVENTS", columns, &format!("{call}, ?5"))?;
        for range @ Range { name, tid, start, end, .. } in self.recorded(rank) {
            let numbers = [start - START, end - START, global(tid), range.bytes()];
            let [start, end, thread, bytes] = numbers.map(|number| number as i64);
            match name {
                _ if !self.is_call(name) => marker.execute(params![start, end, thread, name]),
                "MPI_Barrier" => collective.execute(params![start, end, thread, name, Null]),
                "MPI_Allreduce" => collective.execute(params![start, end, thread, name, bytes]),
                _ => message.execute(params![start, end, thread, name, bytes]),
            }?;
        }
        Ok(database.execute_batch("COMMIT")?)
    }

    /// Complete events of an unknown profiler, on a clock of its own. One file can take all ranks.
    pub fn chrome(self, ranks: impl Iterator<Item = u32>, path: &Path) -> Result<()> {
        let mut out = BufWriter::new(File::create(path)?);
        write!(out, r#"{{"traceEvents":[{{}}"#)?;
        for rank in ranks {
            for Range { name, tid, start, end, .. } in self.recorded(rank) {
                let [(ts, ts_ns), (dur, dur_ns)] =
                    [start - START, end - start].map(|time| (time / 1000, time % 1000));
                write!(
                    out,
                    ",\n{{\"ph\":\"X\",\"cat\":\"marker\",\"name\":\"{name}\",\"pid\":{},\"tid\":{tid},\
                     \"ts\":{ts}.{ts_ns:03},\"dur\":{dur}.{dur_ns:03}}}",
                    pid(rank)
                )?;
            }
        }
        write!(out, "]}}")?;
        Ok(out.flush()?)
    }

    /// As in rocprofv3, each range has a flow and eight annotations, and interns its name anew.
    pub fn perfetto(self, rank: u32, path: &Path) -> Result<()> {
        const ANNOTATIONS: [&str; 8] = [
            "begin_ns",
            "end_ns",
            "delta_ns",
            "tid",
            "kind",
            "operation",
            "corr_id",
            "ancestor_id",
        ];
        const UUID: u64 = 10_032_276_332_282_000_000;
        let mut out = BufWriter::new(File::create(path)?);
        let mut packet = |fields: Message| {
            let fields = fields.number(3, 0).number(10, 2).number(13, 2).number(79, 0);
            out.write_all(&Message::default().nested(1, fields).0)
        };
        let new = Message::default;
        let mut interned = new();
        for (table, texts) in [(1, &["marker_api"][..]), (3, &ANNOTATIONS)] {
            for (text, id) in texts.iter().zip(1..) {
                interned = interned.nested(table, new().number(1, id).bytes(2, text.as_bytes()));
            }
        }
        packet(new().nested(12, interned))?;
        for tid in pid(rank)..pid(rank) + THREADS {
            let thread = new().number(1, pid(rank)).number(2, tid);
            packet(new().nested(60, new().number(1, UUID + tid).nested(4, thread)))?;
        }
        for (Range { id, name, tid, start, end, .. }, name_id) in self.recorded(rank).zip(1..) {
            let event = |kind| new().number(9, kind).number(11, UUID + tid);
            let mut begin = event(1).number(3, 1).number(10, name_id).fixed(47, UUID ^ id);
            for (value, name) in [start, end, end - start, tid, 32, 1, id, 0].into_iter().zip(1..) {
                let field = if ANNOTATIONS[name as usize - 1] == "operation" { 4 } else { 3 };
                begin = begin.nested(4, new().number(1, name).number(field, value));
            }
            let name = new().nested(2, new().number(1, name_id).bytes(2, name.as_bytes()));
            let at = |time| new().number(8, time).number(58, 6);
            packet(at(start).nested(11, begin).nested(12, name))?;
            packet(at(end).nested(11, event(2)))?;
        }
        Ok(out.flush()?)
    }
}

/// A protocol buffer.
#[derive(Default)]
struct Message(Vec<u8>);

impl Message {
    fn varint(mut self, mut value: u64) -> Self {
        while value >= 0x80 {
            self.0.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.0.push(value as u8);
        self
    }

    fn number(self, field: u64, value: u64) -> Self {
        self.varint(field << 3).varint(value)
    }

    fn fixed(self, field: u64, value: u64) -> Self {
        let mut message = self.varint(field << 3 | 1);
        message.0.extend(value.to_le_bytes());
        message
    }

    fn bytes(self, field: u64, bytes: &[u8]) -> Self {
        let mut message = self.varint(field << 3 | 2).varint(bytes.len() as u64);
        message.0.extend_from_slice(bytes);
        message
    }

    fn nested(self, field: u64, inner: Self) -> Self {
        self.bytes(field, &inner.0)
    }
}

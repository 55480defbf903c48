//! Unpacking a fixture, damaging it, and reading the checker's verdict.

use std::collections::BTreeSet;
use std::fs;
use std::io::{BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

pub const LEDGER: &str = "rank.0/ledger.jsonl";
pub const CSV: &str = "rank.0/out_marker_api_trace.csv";
pub const JSON: &str = "rank.0/out_results.json";
pub const ROCPD: &str = "rank.0/out_results.db";
pub const PFTRACE: &str = "rank.0/out_results.pftrace";
pub const CHROME: &str = "rank.0/trace.json";
pub const PROTO: &str = "rank.0/perfetto-trace-0.proto";

pub struct Capture {
    _parent: TempDir,
    dir: PathBuf,
}

pub struct Output {
    pub code: i32,
    pub out: String,
    pub err: String,
}

pub fn checker(dir: &Path, args: &[&str]) -> Output {
    let output =
        Command::new(env!("CARGO_BIN_EXE_checker")).args(args).current_dir(dir).output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(!err.contains("panicked"), "{err}");
    Output { code: output.status.code().expect("no signal"), out, err }
}

impl Capture {
    pub fn open(name: &str) -> Self {
        let archive =
            Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/fixtures/{name}.tar.xz"));
        let (parent, mut bytes) = (tempfile::tempdir().unwrap(), Vec::new());
        lzma_rs::xz_decompress(&mut BufReader::new(fs::File::open(archive).unwrap()), &mut bytes)
            .unwrap();
        tar::Archive::new(&bytes[..]).unpack(parent.path()).unwrap();
        Self { dir: parent.path().join(name), _parent: parent }
    }

    /// An empty directory.
    pub fn empty() -> Self {
        let parent = tempfile::tempdir().unwrap();
        Self { dir: parent.path().to_owned(), _parent: parent }
    }

    /// A run of one rank, with the pid 100, that has these lines in its ledger and no trace yet.
    pub fn with_ledger(lines: impl IntoIterator<Item = Value>) -> Self {
        let header = r#"{"ledger":1,"workload":"demo","run":"r","rank":0,"size":1,"host":"node01","pid":100,"clock":"boottime"}"#;
        let lines: String = lines.into_iter().map(|line| format!("{line}\n")).collect();
        let capture = Self::empty();
        capture.write(LEDGER, format!("{header}\n{lines}{{\"end\":\"ok\",\"t\":9000000000}}\n"));
        capture
    }

    pub fn path(&self, file: &str) -> PathBuf {
        self.dir.join(file)
    }

    pub fn read(&self, file: &str) -> Vec<u8> {
        fs::read(self.path(file)).unwrap()
    }

    pub fn text(&self, file: &str) -> String {
        String::from_utf8(self.read(file)).unwrap()
    }

    pub fn write(&self, file: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(file).parent().unwrap()).unwrap();
        fs::write(self.path(file), bytes).unwrap();
    }

    pub fn remove(&self, file: &str) {
        fs::remove_file(self.path(file)).or_else(|_| fs::remove_dir_all(self.path(file))).unwrap();
    }

    pub fn rename(&self, from: &str, to: &str) {
        fs::create_dir_all(self.path(to).parent().unwrap()).unwrap();
        fs::rename(self.path(from), self.path(to)).unwrap();
    }

    pub fn replace(&self, file: &str, old: &str, new: &str) {
        let text = self.text(file);
        assert!(text.contains(old), "{file} lacks {old}");
        self.write(file, text.replace(old, new));
    }

    pub fn lines(&self, file: &str, edit: impl FnOnce(&mut Vec<String>)) {
        let mut lines = self.text(file).lines().map(str::to_owned).collect();
        edit(&mut lines);
        self.write(file, lines.join("\n") + "\n");
    }

    /// Edits a ledger's lines as values.
    pub fn ledger(&self, file: &str, edit: impl FnOnce(&mut Vec<Value>)) {
        self.lines(file, |lines| {
            let mut values = lines.iter().map(|line| serde_json::from_str(line).unwrap()).collect();
            edit(&mut values);
            *lines = values.iter().map(Value::to_string).collect();
        });
    }

    /// Moves every time in a ledger.
    pub fn retime(&self, file: &str, new: impl Fn(i64) -> i64) {
        self.ledger(file, |lines| {
            for (line, key) in
                (0..lines.len()).flat_map(|line| ["t", "t0", "t1"].map(|key| (line, key)))
            {
                if let Some(time) = lines[line][key].as_i64() {
                    lines[line][key] = new(time).into();
                }
            }
        });
    }

    /// The result has its keys sorted, which puts rocprofv3's records before their tables.
    pub fn json(&self, file: &str, edit: impl FnOnce(&mut Value)) {
        let mut value = serde_json::from_slice(&self.read(file)).unwrap();
        edit(&mut value);
        self.write(file, value.to_string());
    }

    /// Edits the records of rank 0's rocprofv3 JSON.
    pub fn records(&self, edit: impl FnOnce(&mut Vec<Value>)) {
        self.json(JSON, |root| {
            edit(
                root["rocprofiler-sdk-tool"][0]["buffer_records"]["marker_api"]
                    .as_array_mut()
                    .unwrap(),
            )
        });
    }

    /// In rocpd, `@` stands for the suffix of the tables' names.
    pub fn sql(&self, file: &str, sql: &str) {
        let database = rusqlite::Connection::open(self.path(file)).unwrap();
        let suffix =
            database.query_row("SELECT value FROM rocpd_metadata WHERE tag = 'uuid'", [], |row| {
                row.get::<_, String>(0)
            });
        database.execute_batch("PRAGMA foreign_keys = OFF").unwrap();
        database.execute_batch(&sql.replace('@', &suffix.unwrap_or_default())).unwrap();
    }

    pub fn run(&self, args: &str) -> Output {
        checker(&self.dir, &args.split_whitespace().collect::<Vec<_>>())
    }

    #[track_caller]
    pub fn verify(&self, args: &str) -> Report {
        let output = self.run(&format!("verify --json {args}"));
        let report =
            Report(serde_json::from_str(&output.out).unwrap_or_else(|_| panic!("{}", output.err)));
        let is_in_doubt = !report.0["no_verdict"].is_null();
        assert_eq!(
            output.code,
            if is_in_doubt { 2 } else { i32::from(report.0["verdict"] == "fail") }
        );
        report
    }

    /// Counts by layer and name.
    pub fn summary(&self, args: &str) -> Vec<(String, String, u64)> {
        let summary: Value =
            serde_json::from_str(&self.run(&format!("summary --json {args}")).out).unwrap();
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        let row =
            |row: &Value| (text(&row["layer"]), text(&row["name"]), row["count"].as_u64().unwrap());
        summary["events"].as_array().unwrap().iter().map(row).collect()
    }

    /// Does the damage, which must add exactly one finding: an error of this cause and count.
    #[track_caller]
    pub fn damaged(&self, cause: &str, count: u64, damage: impl FnOnce(&Self)) -> Value {
        self.damaged_with(".", cause, count, damage)
    }

    #[track_caller]
    pub fn damaged_with(
        &self,
        args: &str,
        cause: &str,
        count: u64,
        damage: impl FnOnce(&Self),
    ) -> Value {
        let key = |finding: &Value| {
            ["cause", "severity", "rank", "file", "name"].map(|key| finding[key].clone())
        };
        let before: Vec<_> = self.verify(args).findings().iter().map(key).collect();
        damage(self);
        let after = self.verify(args);
        let new: Vec<&Value> =
            after.findings().iter().filter(|finding| !before.contains(&key(finding))).collect();
        let expected = |finding: &Value| {
            finding["cause"] == cause && finding["severity"] == "error" && finding["count"] == count
        };
        assert!(
            matches!(new[..], [only] if expected(only)),
            "expected {count} {cause}, got {new:#?}"
        );
        new[0].clone()
    }
}

pub struct Report(pub Value);

impl Report {
    pub fn findings(&self) -> &[Value] {
        self.0["findings"].as_array().unwrap()
    }

    pub fn errors(&self) -> Vec<&Value> {
        self.findings().iter().filter(|finding| finding["severity"] == "error").collect()
    }

    /// The distinct causes of the errors, in alphabetical order.
    pub fn causes(&self) -> Vec<&str> {
        let causes = self.errors().into_iter().map(|finding| finding["cause"].as_str().unwrap());
        causes.collect::<BTreeSet<_>>().into_iter().collect()
    }

    #[track_caller]
    pub fn passed(&self, compared: u64) {
        assert!(self.0["verdict"] == "pass" && self.0["compared"] == compared, "{:#}", self.0);
    }

    /// How many entries of `not_checked` have a cause.
    pub fn left_unchecked(&self, cause: &str) -> usize {
        self.0["not_checked"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|entry| entry["cause"] == cause)
            .count()
    }

    /// What the coverage says of one property: `verified`, `faulty`, or the cause of its skip.
    #[track_caller]
    pub fn answer(
        &self,
        format: &str,
        (layer, name): (&str, &str),
        property: &str,
    ) -> Option<&str> {
        let mut rows = self.0["coverage"].as_array().unwrap().iter();
        let row = rows
            .find(|row| row["format"] == format && row["layer"] == layer && row["name"] == name)
            .unwrap();
        let lists =
            |list: &&str| row[*list].as_array().unwrap().iter().any(|listed| listed == property);
        ["verified", "faulty"]
            .into_iter()
            .find(lists)
            .or(row["skipped_causes"][property]["cause"].as_str())
    }
}

/// Asserts that a value has all that `expected` has. Arrays are compared as far as `expected` goes.
#[track_caller]
pub fn has(value: &Value, expected: Value) {
    fn contains(value: &Value, expected: &Value) -> bool {
        match expected {
            Value::Object(members) => {
                members.iter().all(|(key, member)| contains(&value[key], member))
            }
            Value::Array(items) => {
                items.iter().enumerate().all(|(index, item)| contains(&value[index], item))
            }
            plain => value == plain,
        }
    }
    assert!(contains(value, &expected), "{value:#}\nlacks {expected}");
}

/// Asserts that a finding's first example has all that `expected` has.
#[track_caller]
pub fn first_example(finding: &Value, expected: Value) {
    has(&finding["examples"][0], expected);
}

/// The index of the `n`-th line, from 1, that contains a text.
pub fn nth(lines: &[String], n: usize, text: &str) -> usize {
    (0..lines.len()).filter(|&index| lines[index].contains(text)).nth(n - 1).unwrap()
}

/// The `n`-th event of a name in a ledger, from 1.
pub fn event<'a>(lines: &'a mut [Value], n: usize, name: &str) -> &'a mut Value {
    lines.iter_mut().filter(|line| line["name"] == name).nth(n - 1).unwrap()
}

pub fn add(value: &mut Value, amount: i64) {
    *value = (value.as_i64().unwrap() + amount).into();
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

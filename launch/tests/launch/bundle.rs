//! `launch bundle`: no planted secret gets into an archive, and no verdict changes in it.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, SystemTime};

use regex::bytes::Regex;
use rusqlite::Connection;
use serde_json::{Value, json};

use crate::archives::{holds, members, project, unxz};
use crate::support::{Done, Tree};

/// No mask covers a value as short as this one, so only removing its place hides it.
const SECRET: &str = "s3cr3t";
const LONG_SECRET: &str = "s3cr3t-of-some-length";

/// A tree with one of the checker's fixtures in `run`.
fn fixture(name: &str) -> Tree {
    let tree = Tree::new();
    let bytes = unxz(&project().join(format!("checker/tests/fixtures/{name}.tar.xz")));
    tar::Archive::new(&bytes[..]).unpack(tree.path("")).unwrap();
    fs::rename(tree.path(name), tree.path("run")).unwrap();
    tree
}

fn files(dir: &Path) -> BTreeMap<PathBuf, (Vec<u8>, SystemTime)> {
    let paths = walkdir::WalkDir::new(dir).into_iter().map(|entry| entry.unwrap().into_path());
    let state =
        |path: &Path| (fs::read(path).unwrap(), path.metadata().unwrap().modified().unwrap());
    paths.filter(|path| path.is_file()).map(|path| (path.clone(), state(&path))).collect()
}

/// Bundles `path`, which lies in `run`. Then it moves `run` away and unpacks the bundle to `b`.
fn bundle(tree: &Tree, path: &str) -> Value {
    let before = files(&tree.path("run"));
    let manifest = tree.launch(&format!("bundle {path} -o b.tar.gz --json")).exits(0).json();
    assert!(before == files(&tree.path("run")), "the input has changed");
    let archive = flate2::read::GzDecoder::new(File::open(tree.path("b.tar.gz")).unwrap());
    for (name, bytes) in members(archive) {
        assert!(!holds(&bytes, SECRET), "{name} holds the secret");
    }
    fs::rename(tree.path("run"), tree.path("gone")).unwrap();
    let tar = Command::new("tar").args(["-xf", "b.tar.gz"]).current_dir(tree.path("")).status();
    assert!(tar.unwrap().success());
    manifest
}

fn verify(tree: &Tree, path: &str) -> Done {
    tree.launch(&format!("checker verify --json {path}"))
}

/// The exit code, the number of events compared, and the causes of the findings.
fn verdict(tree: &Tree, path: &str) -> (Option<i32>, Value, Vec<Value>) {
    let done = verify(tree, path);
    let report = done.json();
    let causes = report["findings"].as_array().unwrap().iter().map(|own| own["cause"].clone());
    (done.code, report["compared"].clone(), causes.collect())
}

fn bundle_with_the_same_verdict(tree: &Tree, code: i32) -> Value {
    let before = verdict(tree, "run");
    let manifest = bundle(tree, "run");
    assert_eq!(before.0, Some(code));
    assert_eq!(verdict(tree, "b"), before);
    manifest
}

fn left_out(manifest: &Value) -> BTreeMap<&str, &str> {
    let files = manifest["left_out"].as_array().unwrap().iter();
    files.map(|own| (own["file"].as_str().unwrap(), own["reason"].as_str().unwrap())).collect()
}

fn rocpd_table(database: &Connection, name: &str) -> String {
    let query = "SELECT name FROM sqlite_master WHERE type = 'table' AND name LIKE ? || '%'";
    database.query_row(query, [name], |row| row.get(0)).unwrap()
}

fn plant_in_rocpd(path: &Path) -> Connection {
    let database = Connection::open(path).unwrap();
    let table = rocpd_table(&database, "rocpd_info_process");
    let environment = json!({"A": SECRET, "B": LONG_SECRET});
    let extdata = json!({"environment": {"A": SECRET}});
    let script = format!(
        "UPDATE `{table}` SET environment = '{environment}', extdata = '{extdata}',
             command = 'witness {LONG_SECRET}';
         CREATE TABLE notes AS SELECT '{SECRET}' AS note;
         CREATE TABLE freed AS SELECT hex(zeroblob(9000)) || '{SECRET}' AS note;
         DROP TABLE freed"
    );
    database.execute_batch(&script).unwrap();
    database
}

#[test]
fn rocprofv3s_environments_are_removed() {
    let tree = fixture("rocprofv3-ring");
    plant_in_rocpd(&tree.path("run/rank.0/out_results.db"));
    let environment = format!(r#""metadata":{{"environment":{{"A":"}}\"","B":"{SECRET}"}},"#);
    let with_environment = |rank| {
        let name = format!("run/rank.{rank}/out_results.json");
        let text = tree.read(&name).replacen(r#""metadata":{"#, &environment, 1);
        assert!(text.contains(SECRET));
        fs::remove_file(tree.path(&name)).unwrap();
        text
    };
    tree.write("run/rank.0/out_results.json", with_environment(0));
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packed.write_all(with_environment(1).as_bytes()).unwrap();
    tree.write("run/rank.1/out_results.json.gz", packed.finish().unwrap());
    tree.write("run/rank.0/core.17", SECRET).write("run/job.sh", SECRET);
    tree.write("run/.git/log", SECRET).write("run/log", format!("started with {LONG_SECRET}"));

    let manifest = bundle_with_the_same_verdict(&tree, 0);
    for file in ["rank.0/core.17", "job.sh", ".git"] {
        assert_eq!(left_out(&manifest)[file], "unknown");
        assert!(tree.read("b/BUNDLE.txt").contains(file));
    }
    assert_eq!(tree.read("b/log"), format!("started with {}", "X".repeat(LONG_SECRET.len())));
    assert!(tree.read("b/report.html").starts_with("<!DOCTYPE"));
    assert!(manifest["profilers"][0].as_str().unwrap().starts_with("rocprofv3"));
}

#[test]
fn rocprof_syss_metadata_keeps_all_but_the_environment() {
    let tree = fixture("rocprofsys-ring");
    let environment = json!([{"key": "A", "value": SECRET}]);
    let metadata = json!({"info": {"USER": SECRET, "CPU": "EPYC"}, "environment": environment});
    let text = json!({"rocprofiler-systems": {"metadata": metadata}}).to_string();
    tree.write("run/rank.0/metadata-0.json", &text);
    tree.write("run/rank.1/metadata-1.json", &text[..text.find(SECRET).unwrap() + SECRET.len()]);
    tree.write("run/metadata.json", json!({"mine": SECRET}).to_string());
    bundle_with_the_same_verdict(&tree, 0);
    let kept: Value = serde_json::from_str(&tree.read("b/rank.0/metadata-0.json")).unwrap();
    assert_eq!(kept["rocprofiler-systems"]["metadata"]["info"]["CPU"], "EPYC");
}

#[test]
fn nsys_keeps_its_options_and_its_host_but_nothing_of_any_process() {
    let tree = fixture("nsys-ring");
    let script = format!(
        "INSERT INTO META_DATA_CAPTURE VALUES ('PROCESS_0:ENVIRONMENT_VARIABLE', 'A=\"{SECRET}\"');
         UPDATE TARGET_INFO_SYSTEM_ENV SET value = 'A={SECRET}' WHERE name = 'DeviceEnvironment';
         INSERT INTO StringIds VALUES (9001, 'A={SECRET}'), (9002, 'login --with {SECRET}');
         INSERT INTO ThreadNames (nameId) VALUES (9002);
         INSERT INTO PROCESSES (pid, name) VALUES (1, 'login --with {SECRET}')"
    );
    Connection::open(tree.path("run/rank.0/out.sqlite")).unwrap().execute_batch(&script).unwrap();
    tree.write("run/rank.0/out.nsys-rep", format!("NVIDIA Tegra Profiler Report {SECRET}"));

    let manifest = bundle_with_the_same_verdict(&tree, 0);
    assert_eq!(left_out(&manifest)["rank.0/out.nsys-rep"], "opaque");
    assert!(!tree.path("b/rank.0/out.nsys-rep").exists());
    let database = fs::read(tree.path("b/rank.0/out.sqlite")).unwrap();
    for kept in ["COLLECT_MPI_TRACE", "START_TRIGGER", "START_DELAY_MS", "Hostname"] {
        assert!(holds(&database, kept), "{kept}");
    }
}

#[test]
fn a_write_ahead_log_is_merged() {
    let tree = fixture("rocprofv3-per-rank");
    fs::copy(tree.path("run/rank.0/out_results.db"), tree.path("open.db")).unwrap();
    Connection::open(tree.path("open.db"))
        .unwrap()
        .pragma_update(None, "journal_mode", "WAL")
        .unwrap();
    // Only the log has the secret, and the loss of an event.
    let writer = plant_in_rocpd(&tree.path("open.db"));
    let regions = rocpd_table(&writer, "rocpd_region");
    writer.execute_batch(&format!("DELETE FROM `{regions}` WHERE rowid = 3")).unwrap();
    for end in ["", "-wal", "-shm"] {
        let to = tree.path(&format!("run/rank.0/out_results.db{end}"));
        fs::copy(tree.path(&format!("open.db{end}")), to).unwrap();
    }
    bundle_with_the_same_verdict(&tree, 1);
}

#[test]
fn a_hot_journal_is_still_reported() {
    let tree = fixture("rocprofv3-per-rank");
    tree.write("run/rank.0/out_results.db-journal", SECRET.repeat(100));
    bundle_with_the_same_verdict(&tree, 1);
}

#[test]
fn a_database_that_cannot_be_cleaned_is_left_out_and_still_fails() {
    let tree = fixture("rocprofv3-per-rank");
    let path = tree.path("run/rank.0/out_results.db");
    plant_in_rocpd(&path);
    let bytes = fs::read(&path).unwrap();
    fs::write(&path, [&bytes[..bytes.len() / 2], SECRET.as_bytes()].concat()).unwrap();
    verify(&tree, "run").exits(1);
    let manifest = bundle(&tree, "run");
    assert_eq!(left_out(&manifest)["rank.0/out_results.db"], "damaged");
    verify(&tree, "b").exits(1);
}

#[test]
fn files_keep_their_times_to_the_nanosecond() {
    let tree = fixture("uftrace-ring");
    let time = SystemTime::UNIX_EPOCH + Duration::new(1_700_000_000, 123_456_789);
    let name = "rank.0/trace.json";
    File::open(tree.path(&format!("run/{name}"))).unwrap().set_modified(time).unwrap();
    bundle(&tree, "run");
    assert_eq!(tree.path(&format!("b/{name}")).metadata().unwrap().modified().unwrap(), time);
}

#[test]
fn outputs_that_a_header_names_come_along() {
    for is_absolute in [false, true] {
        let tree = fixture("rocprofv3-per-rank");
        fs::create_dir(tree.path("run/traces")).unwrap();
        let database = tree.path("run/traces/out_results.db");
        fs::rename(tree.path("run/rank.0/out_results.db"), &database).unwrap();
        plant_in_rocpd(&database);
        let ledger = tree.read("run/rank.0/ledger.jsonl");
        let (header, events) = ledger.split_once('\n').unwrap();
        let mut header: Value = serde_json::from_str(header).unwrap();
        let output = if is_absolute { tree.path("run/traces") } else { "../traces".into() };
        header["attached"] = json!({"profiler": "rocprofv3", "output": output});
        tree.write("run/rank.0/ledger.jsonl", format!("{header}\n{events}"));
        tree.write("run/traces/log", SECRET);

        let before = verdict(&tree, "run/rank.0");
        let manifest = bundle(&tree, "run/rank.0");
        assert_eq!(manifest["checks"][0]["command"], "checker verify ./rank.0");
        assert_eq!((before.0, verdict(&tree, "b/rank.0")), (Some(0), before));
    }
}

#[test]
fn links_lead_nowhere_outside_the_bundle() {
    let tree = fixture("rocprofv3-per-rank");
    fs::rename(tree.path("run/rank.1"), tree.path("scratch")).unwrap();
    tree.write("private/log", SECRET);
    for (target, link) in [
        (tree.path("scratch"), "rank.1"),
        (tree.path("run/rank.0"), "same"),
        (tree.path("private"), "home"),
        (tree.path("private/log"), "notes"),
        (tree.path("nothing"), "dangling"),
        (".".into(), "loop"),
    ] {
        symlink(target, tree.path("run").join(link)).unwrap();
    }
    let manifest = bundle_with_the_same_verdict(&tree, 0);
    assert_eq!(fs::read_link(tree.path("b/same")).unwrap(), Path::new("rank.0"));
    assert!(!tree.path("b/rank.1").is_symlink());
    assert_eq!(left_out(&manifest)["home"], "link");
}

#[test]
fn a_run_and_a_case_keep_their_verdicts_and_lose_the_shells_values() {
    let case = "run/cases/talks.d";
    for (path, code) in [("run", 1), (case, 1), ("run/cases/judges.d", 0)] {
        let mut shell = Tree::new();
        shell.env("A", SECRET).env("LD_LIBRARY_PATH", format!("/opt/{SECRET}"));
        let script = "env; echo error: $B; echo $A > $TRACEWITNESS_OUT.core; exit 3";
        shell.script(
            "talks",
            script,
            "env: {LD_LIBRARY_PATH: /own, OF_THE_CASE: stays-in-the-bundle}",
        );
        shell.script("writes", "echo $A > $T/run/cases/writes.d/out/a.bin", "files: a.bin");
        shell.case("judges", "depends_on: writes\nfiles: a.bin");
        shell.run(&format!("--out run --env B={LONG_SECRET}")).exits(1);
        assert!(shell.read(&format!("{case}/command.sh")).contains(SECRET));

        shell.write(&format!("{case}/work/log"), SECRET);

        // The bundle is made in another shell.
        shell.env("A", "").env("LD_LIBRARY_PATH", "");
        let manifest = bundle(&shell, path);
        let command = manifest["checks"][0]["command"].as_str().unwrap();
        let place = command.strip_prefix("launch check ").unwrap();
        let again = shell.launch(&format!("check --json b/{place}")).exits(code);
        assert!(shell.path(&format!("b/{place}/report.html")).exists());
        if path == "run" {
            assert_eq!(again.case("writes")["outcome"], "passed");
            assert!(shell.read("b/cases/talks.d/command.sh").contains("stays-in-the-bundle"));
        }
    }
}

/// Gives the ledgers of a fixture a command line. The first argument is too short to be masked
/// anywhere but in such a line.
fn with_arguments(name: &str) -> Tree {
    let tree = fixture(name);
    for ledger in ["run/rank.0/ledger.jsonl", "run/rank.1/ledger.jsonl"] {
        let argv = format!(r#"{{"argv":["./ring","-q7","--in={SECRET}","time"],"#);
        tree.write(ledger, tree.read(ledger).replacen('{', &argv, 1));
    }
    tree
}

#[test]
fn arguments_are_masked_in_ledgers_traces_and_the_names_of_files() {
    let tree = with_arguments("rocprofv3-ring");
    let database = Connection::open(tree.path("run/rank.0/out_results.db")).unwrap();
    let table = rocpd_table(&database, "rocpd_info_process");
    let update = format!("UPDATE `{table}` SET command = './ring -q7 --in={SECRET} time'");
    database.execute_batch(&update).unwrap();
    let command =
        format!(r#""metadata":{{"command":["ring", "--", "-q7", "--in={SECRET}", "time"],"#);
    let trace = tree.read("run/rank.1/out_results.json").replacen(r#""metadata":{"#, &command, 1);
    fs::remove_file(tree.path("run/rank.1/out_results.json")).unwrap();
    tree.write(&format!("run/rank.1/{SECRET}_results.json"), trace);
    tree.write(&format!("run/{SECRET}.out"), "the program's own");

    let before = verdict(&tree, "run");
    let manifest = bundle(&tree, "run --hide-args");
    assert_eq!((before.0, verdict(&tree, "b")), (Some(0), before));
    assert_eq!(left_out(&manifest)["XXXXXX.out"], "unknown");
    for (path, (bytes, _)) in files(&tree.path("b")) {
        let path = path.display().to_string();
        assert!(!holds(&bytes, "-q7") && !path.contains(SECRET), "{path}");
    }
}

#[test]
fn the_command_lines_that_real_profilers_store_are_masked() {
    let stored = Regex::new(r"(?s-u)witness.{1,4}ring.{1,4}20").unwrap();
    for name in ["rocprofv3-ring", "rocprofsys-ring", "uftrace-ring"] {
        let (tree, ledger) = (fixture(name), "run/rank.0/ledger.jsonl");
        tree.write(
            ledger,
            tree.read(ledger).replacen('{', r#"{"argv":["witness","ring","20"],"#, 1),
        );
        let count =
            |dir| files(&tree.path(dir)).values().filter(|own| stored.is_match(&own.0)).count();
        let before = verdict(&tree, "run");
        assert!(count("run") >= 3, "{name}");
        bundle(&tree, "run --hide-args");
        assert_eq!((count("b"), verdict(&tree, "b")), (0, before), "{name}");
    }
}

#[test]
fn arguments_that_cannot_be_masked_are_not_packed() {
    let tree = with_arguments("rocprofv3-ring");
    let mut packets = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
    packets.write_all(SECRET.as_bytes()).unwrap();
    let packets = packets.finish().unwrap();
    let (length, file) = (packets.len() as u8, "rank.0/out_results.pftrace");
    let trace = fs::read(tree.path(&format!("run/{file}"))).unwrap();
    let field = [0x0a, length + 3, 0x92, 0x03, length];
    tree.write(&format!("run/{file}"), [&trace[..], &field, &packets].concat());
    let manifest = tree.launch("bundle run --hide-args -o b.tar.gz --json").json();
    assert_eq!(left_out(&manifest)[file], "arguments");

    let tree = fixture("uftrace-ring");
    tree.launch("bundle run --hide-args -o b.tar.gz").exits(2).says("cannot be hidden");
    assert!(!tree.path("b.tar.gz").exists());
}

#[test]
fn a_run_that_hides_its_arguments_does_so_in_every_report_and_bundle() {
    // The profiler stores the command line and loses the call. The program quotes an argument.
    let script = r#""$@"; echo "warning: $2 is odd"; trace
        sed -i "s/MPI_Barrier/MPI_Send/; s|]}|],\"command_line\":\"$*\"}|" rank.0/trace.json"#;
    for (path, early) in [("run", true), ("run/cases/a/mine-trace.d", true), ("run", false)] {
        let tree = crate::blame::profiled(script, "", &format!("pass: '{SECRET} is odd'"));
        tree.write(
            "cases/a.yaml",
            tree.read("cases/a.yaml").replace("[30]", &format!("[{SECRET}]")),
        );
        let [first, later] = if early { ["--hide-args", ""] } else { ["", "--hide-args"] };
        tree.run(&format!("--out run {first} {}", crate::blame::DATA)).exits(1);
        tree.launch(&format!("report {path} {later} --html page.html --junit junit.xml")).exits(1);
        for file in ["page.html", "junit.xml"] {
            assert!(tree.read(file).contains("XXXXXX is odd") && !tree.read(file).contains(SECRET));
        }
        for file in ["run/report.html", "run/junit.xml"] {
            assert_eq!(tree.read(file).contains(SECRET), !early, "{file}");
        }
        assert!(tree.read("run/cases/a/mine-trace.d/out/rank.0/trace.json").contains(SECRET));
        bundle(&tree, &format!("{path} {later}"));
        let case = &tree.launch("check --json b").exits(1).cases()[0];
        assert!(case["blame"] == "profiler" && case["problems"] == json!([]), "{case:#}");
    }
}

#[test]
fn a_verdict_that_cleaning_changes_is_told() {
    let mut tree = Tree::new();
    tree.env("A", LONG_SECRET).script("greets", "echo $A", "pass: some-length");
    tree.run("--out run").exits(0);
    let manifest = tree.launch("bundle run -o b.tar.gz --json").exits(1).json();
    let check = &manifest["checks"][0];
    assert_eq!((&check["original_verdict"], &check["verdict"]), (&json!("pass"), &json!("fail")));
}

#[test]
fn only_a_bundle_is_replaced_and_a_failure_leaves_nothing() {
    let mut tree = fixture("uftrace-ring");
    fs::create_dir(tree.path("tmp")).unwrap();
    let tmp = tree.path("tmp");
    tree.env("TMPDIR", tmp);
    let tar =
        Command::new("tar").args(["-czf", "own.tar.gz", "run"]).current_dir(tree.path("")).status();
    assert!(tar.unwrap().success());
    let before = files(&tree.path(""));
    for line in [
        "run -o own.tar.gz",
        "run -o run/rank.0/ledger.jsonl",
        "run -o run",
        "cases -o b.tar.gz",
        "run -o no/b.tar.gz",
    ] {
        tree.launch(&format!("bundle {line}")).exits(2);
    }
    assert!(before == files(&tree.path("")));
    tree.launch("bundle run -o b.tar.gz").exits(0).says("command.txt");
    tree.launch("bundle run -o b.tar.gz").exits(0);
    assert_eq!(tree.path("tmp").read_dir().unwrap().count(), 0);
}

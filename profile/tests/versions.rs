//! Versions as data, and the files of the first release.

use std::path::Path;

use tracewitness_ledger::Layer;
use tracewitness_profile::{Catalogue, ProfilerFile, Support};
use tracewitness_report::{Cause, Finding};
use tracewitness_trace::{DamageKind, Format};

const FILE: &str = r#"
profiler = 1
name = "tracer"
tried = ["1.2"]
read = ["1.0 to 1.9"]
clock = { "before 1.2" = "offset", "from 1.2" = "boottime" }

[formats.chrome]
layers = ["mpi", { "from 1.5" = "shmem" }]

[formats.rocpd]
versions = "1.2 to 1.9"
layers = []

[[defects]]
id = "drops"
versions = "1.2 to 1.9"
causes = ["lost"]
text = "it drops calls"
"#;

fn resolve(version: Option<&str>) -> std::sync::Arc<tracewitness_profile::Profiler> {
    ProfilerFile::parse(FILE.into()).unwrap().resolve(version.map(|v| v.parse().unwrap()).as_ref())
}

#[test]
fn tables_values_and_list_items_hold_for_their_versions() {
    for (version, database, layers) in [("1.0", false, 1), ("1.2.7", true, 1), ("1.5", true, 2)] {
        let profiler = resolve(Some(version));
        assert_eq!(
            (profiler.writes(Format::Rocpd), profiler.layers(Format::Chrome).len()),
            (database, layers)
        );
    }
}

#[test]
fn an_untried_version_gets_the_nearest_rules_but_not_their_defects() {
    let nearest = |version: &str| Support::Untried(version.parse().unwrap());
    for (version, support) in [
        ("1.2.7", Support::Tried),
        ("1.5", nearest("1.5")),
        ("0.3", nearest("1.0")),
        ("4.0", nearest("1.9")),
    ] {
        assert_eq!(resolve(Some(version)).support, support);
    }
    let (lost, future) = (Finding::new(Cause::Lost, 1), resolve(Some("4.0")));
    assert!(future.writes(Format::Rocpd) && future.known_defect(&lost).is_none());
    let known = resolve(Some("1.9.3")).known_defect(&lost).unwrap();
    assert_eq!(known.id.as_deref(), Some("tracer/drops"));
    assert!(resolve(Some("1.9.3")).known_defect(&Finding::new(Cause::ThreadLost, 1)).is_none());
}

#[test]
fn an_unknown_version_gets_every_table_and_the_newest_values() {
    let profiler = resolve(None);
    assert_eq!(profiler.support, Support::Unknown);
    assert!(profiler.writes(Format::Rocpd) && profiler.can_record(Layer::Shmem));
    assert!(profiler.known_defect(&Finding::new(Cause::Lost, 1)).is_some());
}

#[test]
fn a_mistake_is_refused_whichever_version_it_is_for() {
    for (old, new, named) in [
        ("\"offset\"", "\"ofset\"", "line 6"),
        ("from 1.2\" = \"boot", "1.2 to 1.4\" = \"boot", "clock"),
        ("versions = \"1.2 to 1.9\"\nlayers", "versions = \"1.2+\"\nlayers", "1.2+"),
        ("[\"lost\"]", "[\"lots\"]", "lots"),
        ("profiler = 1", "profiler = 2", "newer"),
    ] {
        let error = ProfilerFile::parse(FILE.replace(old, new)).err().unwrap();
        assert!(error.contains(named), "{error}");
    }
}

#[test]
fn the_first_releases_files_open_and_their_defects_still_match() {
    let dir = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/release-0.1");
    let catalogue = Catalogue::load(&[dir]).unwrap();
    let file = catalogue.named("rocprofv3").unwrap();
    assert!(file.own_text().is_some() && file.any_version().launch.is_some());
    let finding = Finding::new(Cause::Damaged(DamageKind::HotJournal), 0);
    let known =
        file.any_version().known_defect(&Finding { format: Some(Format::Rocpd), ..finding });
    assert_eq!(known.unwrap().id.as_deref(), Some("rocprofv3/4"));

    let free_text =
        FILE.replace("id = \"drops\"\nversions = \"1.2 to 1.9\"", "versions = \"all so far\"");
    let profiler = ProfilerFile::parse(free_text).unwrap().resolve(Some(&"7.0".parse().unwrap()));
    assert!(profiler.known_defect(&Finding::new(Cause::Lost, 1)).is_some());
}

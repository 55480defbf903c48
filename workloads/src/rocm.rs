//! Where ROCm is installed. The build script uses this file too.

use std::path::{Path, PathBuf};

/// The directory with ROCm's `bin`, `include` and `lib`. `named` is the user's choice.
///
/// Up to ROCm 7.2 that is `/opt/rocm`. From 7.14 it is `core` or `core-X.Y` below it, and
/// `/opt/rocm` has links to some of its parts.
pub(crate) fn root(named: Option<&str>) -> PathBuf {
    let top = Path::new(named.unwrap_or("/opt/rocm"));
    let version = |dir: &Path| -> Option<Vec<u32>> {
        let numbers = dir.file_name()?.to_str()?.strip_prefix("core-")?.split('.');
        numbers.map(|number| number.parse().ok()).collect()
    };
    let inside = top.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let newest = inside.filter_map(|dir| Some((version(&dir)?, dir))).max().map(|found| found.1);
    let mut candidates = [top.join("core"), top.to_owned()].into_iter().chain(newest);
    candidates.find(|dir| dir.join("lib").is_dir()).unwrap_or(top.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_layout_is_found() {
        for (dirs, expected) in [
            (&["lib"][..], ""),
            (&["lib", "core/lib", "core-10.0/lib"], "core"),
            (&["core-7.14/lib", "core-10.0/lib"], "core-10.0"),
            (&[], ""),
        ] {
            let top = tempfile::tempdir().unwrap();
            dirs.iter().for_each(|dir| std::fs::create_dir_all(top.path().join(dir)).unwrap());
            assert_eq!(root(top.path().to_str()), top.path().join(expected));
        }
    }
}

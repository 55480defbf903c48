//! The build script and the scripts around the tests.

mod ci;
mod rocshmem;
mod script;
#[path = "../support/mod.rs"]
mod support;

use self::support::{Mpi, Site};

/// A scratch directory with these files in it. All are executable.
fn site_with(files: &[(&str, &str)]) -> Site {
    let site = Site::new(&Mpi::default());
    for (name, text) in files {
        std::fs::create_dir_all(site.path(name).parent().unwrap()).unwrap();
        std::fs::write(site.path(name), text).unwrap();
    }
    site.sh("chmod -R +x .").ok();
    site
}

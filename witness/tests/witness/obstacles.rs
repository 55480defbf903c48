//! Where it cannot work, it says why, and nobody is blamed.

use std::fs;

use crate::support::Site;

const TINY_MPI: &str =
    "int MPI_Init(void *c, void *v) { return 0; } int MPI_Finalize(void) { return 0; }
    int MPI_Barrier(long comm) { return comm != 77; }";
const USER: &str = "int MPI_Init(void *, void *), MPI_Finalize(void), MPI_Barrier(long);
    int main(void) { return MPI_Init(0, 0) + MPI_Barrier(77) + MPI_Finalize(); }";

fn with_tiny_mpi() -> Site {
    let site = Site::new();
    fs::write(site.path("tiny.c"), TINY_MPI).unwrap();
    fs::write(site.path("user.c"), USER).unwrap();
    site
}

#[test]
fn a_static_mpi_gives_no_verdict() {
    let site = with_tiny_mpi();
    for linking in ["", "-static"] {
        site.sh(&format!("cc {linking} -o user user.c tiny.c")).ok();
        site.sh("witness ./user").ok().warns_once("linked statically");
        let report = site.verify();
        assert_eq!(report.0["no_verdict"]["cause"], "ledger-empty", "{:#}", report.0);
        assert!(report.errors().is_empty(), "{:#}", report.0);
    }
}

#[test]
fn another_abi_gives_calls_without_arguments() {
    let site = with_tiny_mpi();
    site.sh("cc -shared -fPIC -Wl,--hash-style=sysv -o libtiny.so tiny.c && cc -o user user.c ./libtiny.so").ok();
    site.sh("witness ./user").ok().warns_once("ABI");
    let events = site.events(0);
    assert!(events.len() == 3 && events[1]["name"] == "MPI_Barrier" && events[1]["comm"].is_null());
}

#[test]
fn only_the_first_process_that_calls_mpi_is_recorded() {
    let site = Site::new().build("guest");
    let done = site.sh("witness -- $MPIRUN -np 2 ./guest end 1").ok();
    done.warns_once("after mpirun");
    assert_eq!(done.out, "done\ndone\n");
}

#[test]
fn wrong_usage() {
    let site = Site::new();
    fs::write(site.path("text"), "echo script").unwrap();
    let cases = [
        ("", 2, "PROGRAM"),
        ("--leave-out mpi_send true", 2, "such as MPI_Send"),
        ("--max-size 1X true", 2, "such as 500M"),
        ("no-such-program", 127, "cannot run no-such-program"),
        ("./text", 126, "Permission denied"),
    ];
    for (arguments, code, text) in cases {
        let done = site.sh(&format!("witness {arguments}"));
        assert!(done.code == code && done.err.contains(text), "{arguments}: {}", done.err);
    }
    assert!(!site.path("rank.0").exists());
    assert_eq!(site.sh("chmod +x text && witness ./text").ok().out, "script\n");
    assert!(site.sh("witness --version").ok().out.starts_with("witness "));
}

#[test]
fn a_profiler_that_is_loaded_first_is_not_blamed() {
    let site = with_tiny_mpi();
    let wrapper = "void *dlsym(void *, const char *);
        int MPI_Init(void *c, void *v) { return ((int (*)())dlsym((void *)-1, \"MPI_Init\"))(); }";
    fs::write(site.path("wrapper.c"), wrapper).unwrap();
    site.sh("cc -shared -fPIC -o libtiny.so tiny.c && cc -o user user.c ./libtiny.so").ok();
    site.sh("cc -shared -fPIC -o libwrapper.so wrapper.c -ldl").ok();
    let done = site.sh("witness sh -c 'LD_PRELOAD=./libwrapper.so:$LD_PRELOAD exec ./user'").ok();
    assert!(done.err.contains("put witness after the profiler"), "{}", done.err);
    assert_eq!(site.verify().0["no_verdict"]["cause"], "ledger-empty");
}

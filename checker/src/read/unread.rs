//! Profilers' files that are known and not read, so that a report can say what each is.

/// By their first bytes.
const BEGINNINGS: [(&str, &str); 12] = [
    ("@ mpiP", "a report of mpiP (`checker counts` converts it)"),
    ("NVR\0", "a report of Nsight Compute"),
    ("==PROF==", "a log of Nsight Compute"),
    ("gmon\x01", "a profile for gprof"),
    ("# callgrind format", "a profile of Callgrind"),
    ("__rec=", "a file of Caliper"),
    ("#Paraver", "a Paraver trace"),
    ("HPCRUN-", "a measurement of HPCToolkit"),
    ("HPCTOOLKIT", "a database of HPCToolkit"),
    ("HPCPROF-", "a database of HPCToolkit"),
    ("##IPMv", "a report of IPM"),
    ("CrayPat/X:", "a report of CrayPat"),
];

pub(crate) const COUNTERS: &str = "a table of rocprofv3's counters";
pub(crate) const STATISTICS: &str = "a table of statistics of rocprofv3 or rocprof";
const NSYS_STATS: &str = "a table of `nsys stats`";

/// By words that are all in one of their first lines, as a table's columns are.
const HEADINGS: [(&[&str], &str); 12] = [
    (&["Sample_Timestamp", "Exec_Mask"], "a table of rocprofv3's samples"),
    (&["Name", "Calls", "TotalDurationNs"], STATISTICS),
    (&["Index", "KernelName", "gpu-id"], "a table of the old rocprof"),
    (&["Dispatch_ID", "Kernel_Name", "GPU_ID"], "a table of rocprofv2 or rocprof-compute"),
    (&["Start (ns)", "Duration (ns)"], NSYS_STATS),
    (&["Start(ns)", "Duration(ns)"], NSYS_STATS),
    (&["Total Time (ns)"], NSYS_STATS),
    (&["Total (MB)", "Operation"], NSYS_STATS),
    (&["Kernel Name", "Process ID", "Host Name"], "a table of Nsight Compute"),
    (&["NVPROF is profiling"], "a log of nvprof"),
    (&[" templated_functions"], "a profile of TAU"),
    (&["<ipm_job_profile"], "a profile of IPM"),
];
const HEADING_LINES: usize = 4;

/// By the end of their names, where the content is an archive or has no mark.
const ENDINGS: [(&str, &str); 6] = [
    (".cubex", "a profile of Score-P"),
    (".qdstrm", "a raw stream of Nsight Systems that its importer has not converted"),
    (".darshan", "a log of Darshan"),
    (".xplane.pb", "a profile of TensorFlow or JAX"),
    (".ap2", "a profile of CrayPat"),
    (".ppk", "a profile of TAU"),
];

pub(super) fn by_beginning(head: &[u8]) -> Option<&'static str> {
    BEGINNINGS.iter().find(|(start, _)| head.starts_with(start.as_bytes())).map(|known| known.1)
}

/// For a file that is no trace by its content.
pub(super) fn by_heading_or_name(text: &[u8], name: &str) -> Option<&'static str> {
    let text = String::from_utf8_lossy(text);
    // A script or a page that only speaks of such a table has its words among much else.
    let is_prose =
        [".py", ".sh", ".md", ".json", ".ipynb", ".html"].iter().any(|end| name.ends_with(end));
    let mut lines = text.lines().take(HEADING_LINES).filter(|_| !is_prose);
    let heading = lines.find_map(|line| {
        HEADINGS.iter().find(|(words, _)| words.iter().all(|word| line.contains(word)))
    });
    let ending = || ENDINGS.iter().find(|(end, _)| name.ends_with(end)).map(|known| known.1);
    heading.map(|known| known.1).or_else(ending)
}

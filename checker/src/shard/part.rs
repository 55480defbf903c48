//! The file that a shard leaves.
//!
//! Its first line names the release, as no other can read it. Two gzip streams of JSON lines follow,
//! whose checksums show any damage: a [`Head`] with the [`Sighted`] files, and the [`Record`]s.

use std::fs::{self, File, Permissions};
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use flate2::Compression;
use flate2::bufread::GzDecoder;
use flate2::write::GzEncoder;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tracewitness_ledger::Summary;

use super::{Done, Shard};
use crate::digest::Examined;
use crate::discover::{Beyond, Inventory, Ledger, Request, Sighting, Site, Stamp, checksum};
use crate::error::Error;
use crate::paths::stored;
use crate::profilers::{Choice, Profilers};
use crate::read::input;

const MAGIC: &str = "Tracewitness part, by checker ";
const RELEASE: &str = env!("CARGO_PKG_VERSION");
/// The first line is no longer.
const FIRST_LINE_BYTES: u64 = 128;

const IN_MEMORY: &str = "plain values can be written to memory";

/// What a verification was asked, as far as that can change its verdict.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Options {
    pub(crate) request: Request,
    pub(crate) profilers: Choice,
    pub(crate) strict: bool,
    /// With expectations of the caller's own, the lack of a ledger is no mistake.
    pub(crate) needs_ledger: bool,
    /// The command line after the program's name, to show on the page.
    #[serde(skip)]
    pub(crate) words: Vec<String>,
}

impl Options {
    /// Refuses a run that does not fit what was asked.
    pub(crate) fn admit(&self, inventory: &Inventory, profilers: &Profilers) -> Result<(), Error> {
        if self.needs_ledger && !inventory.has_ledgers {
            let advice = "run a Tracewitness workload under the profiler, or pass --no-ledger to check the traces alone";
            return Err(Error::Usage(format!("no ledger was found in the given paths: {advice}")));
        }
        let sound = inventory
            .sources
            .iter()
            .filter(|located| located.given && !located.source.by_name_only());
        profilers.check_choice(sound.map(|located| located.format()))
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct Head {
    pub(super) shard: Shard,
    /// Checksums of the paths as given and as they really are, and of all options.
    pub(super) place: u64,
    pub(super) options: u64,
    /// Only the first shard has the options themselves, as they may name every rank.
    pub(super) setting: Option<(Options, Vec<String>, Site)>,
    /// Why the shard gave up.
    pub(super) failure: Option<String>,
}

pub(super) struct Content {
    pub(super) sighted: Sighted,
    /// As [`Records`] has compressed them.
    pub(super) records: Vec<u8>,
    pub(super) done: Done,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Sighted {
    /// The shard knew only its own ledgers.
    pub(super) is_partial: bool,
    /// It has a piece of each file that may hold all ranks.
    pub(super) reads_shared: bool,
    pub(super) files: Vec<Sighting>,
    pub(super) beyond: Beyond,
    /// Files that some shard must have sighted.
    #[serde(with = "stored")]
    pub(super) due: Vec<PathBuf>,
    pub(super) samples: Vec<Sample>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Sample {
    #[serde(with = "stored")]
    pub(super) path: PathBuf,
    pub(super) stamp: Stamp,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Record {
    Ledger {
        #[serde(with = "stored")]
        path: PathBuf,
        summary: Box<Summary>,
    },
    Piece(Box<Piece>),
}

/// What a shard found in one source, and what it took for granted.
#[derive(Serialize, Deserialize)]
pub(super) struct Piece {
    #[serde(with = "stored")]
    pub(super) path: PathBuf,
    /// How many files the source has.
    pub(super) files: usize,
    /// Otherwise other shards have compared some of its processes.
    pub(super) is_whole: bool,
    #[serde(with = "stored")]
    pub(super) home: Option<PathBuf>,
    pub(super) attached: Option<Attached>,
    /// The ledgers that the ids in `examined` stand for.
    #[serde(with = "stored")]
    pub(super) owners: Vec<PathBuf>,
    pub(super) examined: Examined,
}

/// A profiler and its version.
pub(super) type Attached = (String, Option<String>);

pub(super) fn attached(ledger: &Ledger) -> Option<Attached> {
    ledger.header.attached.as_ref().map(|own| (own.profiler.clone(), own.version.clone()))
}

/// Records from any thread, compressed as they come.
pub(super) struct Records(Mutex<BufWriter<GzEncoder<Vec<u8>>>>);

impl Records {
    pub(super) fn new() -> Self {
        Self(Mutex::new(BufWriter::new(GzEncoder::new(Vec::new(), Compression::fast()))))
    }

    pub(super) fn add(&self, record: &Record) {
        let mut line = Vec::new();
        write_line(&mut line, record).expect(IN_MEMORY);
        self.0.lock().unwrap_or_else(PoisonError::into_inner).write_all(&line).expect(IN_MEMORY);
    }

    pub(super) fn finish(self) -> Vec<u8> {
        let buffered = self.0.into_inner().unwrap_or_else(PoisonError::into_inner);
        buffered.into_inner().expect(IN_MEMORY).finish().expect(IN_MEMORY)
    }
}

/// The place for a part.
pub(crate) struct PartFile(PathBuf);

impl PartFile {
    /// Removes an earlier part, so that a shard that is killed leaves none.
    pub(crate) fn clear(path: PathBuf) -> Result<Self, Error> {
        let file = Self(path);
        fs::create_dir_all(file.dir()).map_err(Error::io(file.dir()))?;
        if file.holds_a_part()? {
            fs::remove_file(&file.0).map_err(Error::io(&file.0))?;
        }
        Ok(file)
    }

    fn dir(&self) -> &Path {
        self.0.parent().filter(|dir| !dir.as_os_str().is_empty()).unwrap_or(Path::new("."))
    }

    /// Anything else in its place is an error, but for an empty file.
    fn holds_a_part(&self) -> Result<bool, Error> {
        let Ok(there) = self.0.symlink_metadata() else { return Ok(false) };
        let mut start = Vec::new();
        if there.is_file() {
            let read = File::open(&self.0).map(|file| file.take(MAGIC.len() as u64));
            read.and_then(|mut file| file.read_to_end(&mut start)).map_err(Error::io(&self.0))?;
        }
        if !there.is_file() || !start.is_empty() && start != MAGIC.as_bytes() {
            return Err(Error::file(&self.0, "it is not a part, so it will not be replaced"));
        }
        Ok(true)
    }

    /// The part appears whole, or not at all.
    pub(super) fn write(
        self,
        shard: Shard,
        options: &Options,
        site: &Site,
        content: Result<&Content, &Error>,
    ) -> Result<(), Error> {
        let head = Head {
            shard,
            place: fingerprint(&(site, stored::Paths::to_text(&options.request.paths))),
            options: fingerprint(options),
            setting: (shard.index == 0)
                .then(|| (options.clone(), options.words.clone(), site.clone())),
            failure: content.err().map(Error::to_string),
        };
        let write = || -> io::Result<_> {
            let mut builder = tempfile::Builder::new();
            let builder = builder.prefix(".part").permissions(Permissions::from_mode(0o666));
            let mut file = builder.tempfile_in(self.dir())?;
            writeln!(file, "{MAGIC}{RELEASE}")?;
            let mut out = BufWriter::new(GzEncoder::new(file, Compression::fast()));
            write_line(&mut out, &head)?;
            write_line(&mut out, content.map_or(&Sighted::default(), |own| &own.sighted))?;
            let mut file = out.into_inner()?.finish()?;
            file.write_all(content.map_or(&Records::new().finish(), |own| &own.records))?;
            file.as_file().sync_all().map(|()| file)
        };
        let file = write().map_err(Error::io(&self.0))?;
        self.holds_a_part()?;
        file.persist(&self.0).map(drop).map_err(|failed| Error::io(&self.0)(failed.error))
    }
}

fn fingerprint(value: &impl Serialize) -> u64 {
    checksum(&serde_json::to_vec(value).expect(IN_MEMORY))
}

fn write_line(out: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer(&mut *out, value)?;
    out.write_all(b"\n")
}

pub(super) struct Reader<'a> {
    path: &'a Path,
    lines: BufReader<GzDecoder<BufReader<File>>>,
    line: Vec<u8>,
}

impl<'a> Reader<'a> {
    /// The head and the sighted files of a part that is sound to its end.
    pub(super) fn outline(path: &'a Path) -> Result<(Head, Sighted), Error> {
        Self::open(path)?.next_stream()?.next_stream()?;
        let mut reader = Self::open(path)?;
        reader.next()?.zip(reader.next()?).ok_or_else(|| damaged(path))
    }

    /// Its [`next`](Self::next) line is the first record.
    pub(super) fn records(path: &'a Path) -> Result<Self, Error> {
        Self::open(path)?.next_stream()
    }

    fn next_stream(mut self) -> Result<Self, Error> {
        io::copy(&mut self.lines, &mut io::sink()).map_err(|_| damaged(self.path))?;
        let file = self.lines.into_inner().into_inner();
        Ok(Self { lines: BufReader::new(GzDecoder::new(file)), ..self })
    }

    fn open(path: &'a Path) -> Result<Self, Error> {
        let (mut file, mut first) =
            (BufReader::new(input::open(path).map_err(Error::io(path))?), Vec::new());
        (&mut file)
            .take(FIRST_LINE_BYTES)
            .read_until(b'\n', &mut first)
            .map_err(Error::io(path))?;
        let first = String::from_utf8_lossy(&first);
        match first.strip_prefix(MAGIC).map(|rest| rest.strip_suffix('\n')) {
            Some(Some(RELEASE)) => {
                Ok(Self { path, lines: BufReader::new(GzDecoder::new(file)), line: Vec::new() })
            }
            Some(Some(other)) => Err(Error::file(
                path,
                format!(
                    "this part is by release {other}, and this checker is {RELEASE}: merge with the checker that ran the shards"
                ),
            )),
            None if !MAGIC.starts_with(&*first) => {
                Err(Error::file(path, "this is not a part that `checker verify --shard` wrote"))
            }
            _ => Err(damaged(path)),
        }
    }

    pub(super) fn next<T: DeserializeOwned>(&mut self) -> Result<Option<T>, Error> {
        self.line.clear();
        if self.lines.read_until(b'\n', &mut self.line).map_err(|_| damaged(self.path))? == 0 {
            return Ok(None);
        }
        serde_json::from_slice(&self.line).map(Some).map_err(|error| {
            Error::file(self.path, format!("this part is by another build of the checker: {error}"))
        })
    }
}

pub(super) fn damaged(part: &Path) -> Error {
    Error::file(part, "this part is cut short or damaged: run its shard again")
}

//! The cost of recording an event, beside two clock reads plus writing the same bytes.

use std::error::Error;
use std::fs::{self, File};
use std::hint::black_box;
use std::io::{BufWriter, Write};
use std::path::Path;

use tracewitness_ledger::{Event, FILE_NAME, Header, Layer, Writer, now};

const EVENTS: u64 = 500_000;
const ROUNDS: usize = 41;

/// Nanoseconds per event through the writer.
fn through_the_writer(dir: &Path) -> Result<f64, Box<dyn Error>> {
    let ledger = Writer::create(dir, &Header::new("bench", 0, 1))?;
    let start = now();
    for _ in 0..EVENTS {
        let mut event = Event::new(Layer::Mpi, black_box("MPI_Send"), now(), now());
        event.comm = Some(black_box("world").into());
        (event.peer, event.tag, event.bytes) = black_box((Some(1), Some(7), Some(64)));
        ledger.record(&event)?;
    }
    ledger.flush()?;
    Ok((now() - start) as f64 / EVENTS as f64)
}

/// Nanoseconds per event for a line that is already formatted, with a buffer of the same size.
fn floor(path: &Path, line: &[u8]) -> Result<f64, Box<dyn Error>> {
    let mut file = BufWriter::with_capacity(64 * 1024, File::create(path)?);
    let start = now();
    for _ in 0..EVENTS {
        black_box((now(), now()));
        file.write_all(black_box(line))?;
    }
    file.flush()?;
    Ok((now() - start) as f64 / EVENTS as f64)
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn main() -> Result<(), Box<dyn Error>> {
    let dir = tempfile::tempdir()?;
    let path = dir.path().join(FILE_NAME);
    through_the_writer(dir.path())?;
    let text = fs::read_to_string(&path)?;
    let line = text.split_inclusive('\n').next_back().ok_or("no event was written")?;
    // Each side writes into the pages that the other has just freed. Fresh ones cost far more in a
    // virtual machine.
    let (mut ours, mut floors) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        fs::remove_file(&path)?;
        floors.push(floor(&path, line.as_bytes())?);
        fs::remove_file(&path)?;
        ours.push(through_the_writer(dir.path())?);
    }
    let (ours, floor) = (median(ours), median(floors));
    println!(
        "ledger: {ours:.1} ns per event; two clock reads and a write: {floor:.1} ns; \
         ratio {:.2} (target: at most 1.5)",
        ours / floor
    );
    Ok(())
}

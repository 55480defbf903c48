//! Files as editors, spreadsheets and archivers save them give the result of the original.

use crate::support::*;

fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[test]
fn any_text_file() {
    for (name, file, compared) in [
        ("rocprofv3-ring", LEDGER, 936),
        ("rocprofv3-ring", JSON, 936),
        ("rocprofv3-ring", CSV, 936),
        ("uftrace-ring", CHROME, 126),
        ("rocprofsys-ring", "rank.0/wall_clock-0.txt", 372),
        ("rocprofsys-ring", "rank.0/wall_clock-0.json", 372),
    ] {
        let capture = Capture::open(name);
        let text = capture.text(file);
        for variant in [
            text.replace('\n', "\r\n").into_bytes(),
            format!("\u{feff}{text}").into_bytes(),
            text.trim_end().into(),
            format!("\n{text}\n\n").into_bytes(),
            utf16(&text),
        ] {
            capture.write(file, variant);
            capture.verify(".").passed(compared);
        }
    }
}

#[test]
fn json_with_other_spacing_and_key_order() {
    for (name, file, compared) in [("rocprofv3-ring", JSON, 936), ("uftrace-ring", CHROME, 126)] {
        let capture = Capture::open(name);
        let value: serde_json::Value = serde_json::from_slice(&capture.read(file)).unwrap();
        for text in [format!("{value:#}"), format!("{value:#}").replace("\":", "\" :")] {
            capture.write(file, text);
            capture.verify(".").passed(compared);
        }
    }
}

#[test]
fn chrome_json_as_a_bare_array_that_is_left_open() {
    let capture = Capture::open("uftrace-ring");
    capture.lines(CHROME, |lines| {
        lines.truncate(lines.len() - 5);
        lines[0] = "[".into();
        lines.last_mut().unwrap().push(',');
    });
    capture.verify(".").passed(126);
}

#[test]
fn csv_from_a_spreadsheet() {
    let capture = Capture::open("rocprofv3-ring");
    let text = capture.text(CSV);
    let (header, rows) = text.split_once('\n').unwrap();
    let plain = text.replace('"', "");
    for variant in [
        plain.replace(',', ";"),
        plain.replace(',', "\t"),
        format!("sep=;\r\n{};;;;;;\r\n", plain.replace(',', ";").replace('\n', "\r\n;;;;;;\r\n")),
        format!("Run of Monday\n\n{}\n{rows}", header.to_uppercase()),
        plain.replace('\n', ",,\n"),
        plain.replace('\n', "\r"),
        text.replace(',', ", "),
    ] {
        capture.write(CSV, variant);
        capture.verify(".").passed(936);
    }
}

#[test]
fn timestamps_that_a_spreadsheet_rounded_are_called_so() {
    let respell = |spell: fn(u64) -> String| {
        move |c: &Capture| {
            c.lines(CSV, |lines| {
                for line in &mut lines[1..] {
                    let cell = |cell: &str| {
                        cell.parse().ok().filter(|&n| n > 1 << 32).map_or(cell.to_owned(), spell)
                    };
                    *line = line.split(',').map(cell).collect::<Vec<_>>().join(",");
                }
            });
        }
    };
    let scientific: fn(u64) -> String = |time| format!("{:.5}E+12", time as f64 / 1e12);
    let fifteen_digits: fn(u64) -> String =
        |time| ((time + 1_000_000_000_000_000) / 10 * 10).to_string();
    let grouped: fn(u64) -> String = |time| format!("\"{},{:03}\"", time / 1000, time % 1000);
    for (spell, cause) in [
        (scientific, "reformatted-number"),
        (grouped, "reformatted-number"),
        (fifteen_digits, "rounded-numbers"),
    ] {
        Capture::open("rocprofv3-ring").damaged(cause, 93, respell(spell));
    }
}

#[test]
fn compressed_files() {
    let capture = Capture::open("rocprofv3-ring");
    for file in [LEDGER, JSON, CSV, ROCPD, PFTRACE] {
        capture.write(&format!("{file}.gz"), gzip(&capture.read(file)));
        capture.remove(file);
    }
    capture.verify(".").passed(936);
}

#[test]
fn a_database_whose_rows_are_still_in_its_write_ahead_log() {
    let capture = Capture::open("nsys-ring");
    let writer = rusqlite::Connection::open(capture.path("rank.0/out.sqlite")).unwrap();
    capture.damaged("lost", 1, |_| {
        writer
            .execute_batch("PRAGMA journal_mode = WAL; DELETE FROM MPI_P2P_EVENTS WHERE rowid = 7")
            .unwrap();
    });
}

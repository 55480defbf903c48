//! Numbers as trace files spell them.

use crate::model::{Time, time};

/// A whole number: decimal, or hexadecimal after `0x`. Pointers wrap into the signed range.
pub(crate) fn argument_value(text: &[u8]) -> Option<i64> {
    let text = str::from_utf8(text).ok()?.trim();
    match text.strip_prefix("0x").or_else(|| text.strip_prefix("0X")) {
        Some(digits) => u64::from_str_radix(digits, 16).ok().map(|value| value as i64),
        None => text.parse().ok().or_else(|| text.parse::<u64>().ok().map(|value| value as i64)),
    }
}

/// Microseconds as nanoseconds. A plain decimal stays exact, which an `f64` would not.
pub(super) fn microseconds(text: &[u8]) -> Option<Time> {
    let exact = || {
        let (whole, len) = atoi_simd::parse_prefix_pos::<u64, false>(text).ok()?;
        let fraction = if len == text.len() { &[] } else { text[len..].strip_prefix(b".")? };
        fraction.iter().all(u8::is_ascii_digit).then_some(())?;
        let digit = |i: usize| fraction.get(i).map_or(0, |digit| i128::from(digit - b'0'));
        let tenths = digit(0) * 1000 + digit(1) * 100 + digit(2) * 10 + digit(3);
        Some(time(i128::from(whole) * 1000 + (tenths + 5) / 10))
    };
    exact().or_else(|| {
        let value: f64 = str::from_utf8(text).ok()?.parse().ok()?;
        value.is_finite().then(|| time((value * 1000.0).round() as i128))
    })
}

/// Why a cell is no whole number.
#[derive(Debug, PartialEq)]
pub(super) enum BadCell {
    /// It is in scientific notation and has lost digits.
    Rounded,
    NotANumber,
}

/// A whole number, also as a spreadsheet saves one: padded, grouped, or with a zero fraction.
#[inline]
pub(super) fn cell(text: &[u8]) -> Result<i128, BadCell> {
    match atoi_simd::parse_pos::<u64, false>(text) {
        Ok(value) => Ok(value.into()),
        Err(_) => respelt_cell(String::from_utf8_lossy(text).trim()),
    }
}

#[cold]
fn respelt_cell(text: &str) -> Result<i128, BadCell> {
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|b| b.is_ascii_digit());
    if let Ok(value) = text.parse::<i64>() {
        return Ok(value.into());
    }
    if let Some((mantissa, exponent)) = text.split_once(['e', 'E']) {
        let (whole, fraction) = mantissa.split_once(['.', ',']).unwrap_or((mantissa, ""));
        let digits = format!("{whole}{fraction}");
        return match exponent.parse::<usize>() {
            Ok(n) if is_digits(&digits) && n == fraction.len() => {
                digits.parse::<u64>().map(i128::from).map_err(|_| BadCell::NotANumber)
            }
            Ok(_) if is_digits(&digits) => Err(BadCell::Rounded),
            _ => Err(BadCell::NotANumber),
        };
    }
    let whole = match text.rsplit_once(['.', ',']) {
        Some((whole, "0" | "00")) => whole,
        _ => text,
    };
    let groups: Vec<&str> = whole.split([',', '.', '\'', '’', ' ', '\u{a0}', '\u{202f}']).collect();
    let grouped =
        groups.len() == 1 || groups[0].len() <= 3 && groups[1..].iter().all(|g| g.len() == 3);
    let value = groups.concat().parse::<u64>().ok();
    let value = value.filter(|_| grouped && groups.iter().all(|group| is_digits(group)));
    value.map(i128::from).ok_or(BadCell::NotANumber)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn microseconds_keep_every_nanosecond() {
        assert_eq!(microseconds(b"90071992547409.931"), Some(90_071_992_547_409_931));
        assert_eq!(microseconds(b"1.9996"), Some(2000));
        assert_eq!(microseconds(b"-1.5e3"), Some(-1_500_000));
        assert_eq!(microseconds(b"1.2.3"), None);
    }

    #[test]
    fn cells_as_spreadsheets_save_them() {
        for same in
            ["3446787475", " 3446787475 ", "3,446,787,475", "3.446.787.475,00", "3.446787475E+9"]
        {
            assert_eq!(cell(same.as_bytes()), Ok(3_446_787_475), "{same}");
        }
        assert_eq!(cell(b"3,44679E+12"), Err(BadCell::Rounded));
        assert_eq!(cell(b"34467.5"), Err(BadCell::NotANumber));
    }
}

//! Numbers as trace files spell them.

use tracewitness_trace::{DamageKind, Time, time};

/// A whole number: decimal, or hexadecimal after `0x`. Pointers wrap into the signed range.
#[inline]
pub(crate) fn argument_value(text: &[u8]) -> Option<i64> {
    atoi_simd::parse_pos::<u64, false>(text)
        .map_or_else(|_| any_value(text), |plain| Some(plain as i64))
}

fn any_value(text: &[u8]) -> Option<i64> {
    // Most are names or paths, and long.
    if text.first().is_some_and(|byte| byte.is_ascii_graphic() && !b"0123456789+-".contains(byte)) {
        return None;
    }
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
        let digit = |i: usize| fraction.get(i).map_or(0, |digit| u32::from(digit - b'0'));
        let tenths = digit(0) * 1000 + digit(1) * 100 + digit(2) * 10 + digit(3);
        Some(time(i128::from(whole) * 1000 + i128::from((tenths + 5) / 10)))
    };
    exact().or_else(|| {
        let value: f64 = str::from_utf8(text).ok()?.parse().ok()?;
        value.is_finite().then(|| time((value * 1000.0).round() as i128))
    })
}

/// A CSV cell as a whole number. Any other spelling is damage, never a guess.
#[inline]
pub(super) fn cell(text: &[u8]) -> Result<i128, Box<DamageKind>> {
    match atoi_simd::parse_pos::<u64, false>(text) {
        Ok(value) => Ok(value.into()),
        Err(_) => unusual_cell(String::from_utf8_lossy(text).trim()),
    }
}

#[cold]
fn unusual_cell(text: &str) -> Result<i128, Box<DamageKind>> {
    // What a spreadsheet puts into a number: separators of thousands, a fraction, an exponent.
    let is_numeric = |c: char| c.is_ascii_digit() || c.is_whitespace() || ",.'’eE+".contains(c);
    text.parse::<i64>().map(i128::from).or(text.parse::<u64>().map(i128::from)).map_err(|_| {
        if text.starts_with(|c: char| c.is_ascii_digit()) && text.chars().all(is_numeric) {
            Box::new(DamageKind::ReformattedNumber)
        } else {
            Box::new(DamageKind::incomplete("a row", "a number where a time or an id belongs"))
        }
    })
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
    fn a_reformatted_cell_is_named_and_not_guessed() {
        assert_eq!(cell(b" 3446787475 "), Ok(3_446_787_475));
        for text in ["3,446,787,475", "3.446.787.475,00", "3.446787475E+9", "3,44679E+12"] {
            assert_eq!(cell(text.as_bytes()), Err(DamageKind::ReformattedNumber.into()), "{text}");
        }
        assert!(matches!(*cell(b"n/a").unwrap_err(), DamageKind::IncompleteRecord { .. }));
    }
}

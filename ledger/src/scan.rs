//! The two steps that take most of the time in reading a ledger or a trace, eight bytes at once.

const ONES: u64 = u64::from_le_bytes([1; 8]);
const HIGH_BITS: u64 = 0x80 * ONES;
const POWERS: [u64; 9] = [1, 10, 100, 1_000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000];

/// The value and the number of the digits that a text starts with. `None` if it has none, or more
/// than fit, or if it ends within the words of eight bytes that are looked at.
#[inline(always)]
pub fn digits(text: &[u8]) -> Option<(u64, usize)> {
    let (first, count) = leading_digits(text)?;
    if count < 8 {
        return (count > 0).then_some((first, count));
    }
    let (second, count) = leading_digits(&text[8..])?;
    let value = first * POWERS[count] + second;
    if count < 8 {
        return Some((value, 8 + count));
    }
    let (third, count) = leading_digits(&text[16..]).filter(|found| found.1 < 8)?;
    Some((value.checked_mul(POWERS[count])?.checked_add(third)?, 16 + count))
}

/// The same within one word.
#[inline(always)]
fn leading_digits(text: &[u8]) -> Option<(u64, usize)> {
    let word = u64::from_le_bytes(*text.first_chunk()?) ^ (u64::from(b'0') * ONES);
    // A carry can spoil only the bytes after the first that is no digit.
    let others = (word.wrapping_add(0x76 * ONES) | word) & HIGH_BITS;
    if others == 0 {
        return Some((eight_digits(word), 8));
    }
    let bits = others.trailing_zeros();
    Some((eight_digits(word << 8 << (63 - bits)), bits as usize / 8))
}

/// Joins neighbours three times: digits to pairs, those to fours, and those to all eight.
#[inline(always)]
fn eight_digits(word: u64) -> u64 {
    let pairs = word.wrapping_mul(10 << 8 | 1) >> 8 & 0x00ff_00ff_00ff_00ff;
    let fours = pairs.wrapping_mul(100 << 16 | 1) >> 16 & 0x0000_ffff_0000_ffff;
    fours.wrapping_mul(10_000 << 32 | 1) >> 32
}

/// The length up to the next quote, if only printable ASCII without a backslash comes before it.
/// `None` too if the text ends within the eight bytes that are looked at.
#[inline(always)]
pub fn plain_text(text: &[u8]) -> Option<usize> {
    let below = |word: u64, limit: u8| word.wrapping_sub(u64::from(limit) * ONES) & !word;
    let mut len = 0;
    loop {
        let word = u64::from_le_bytes(*text.get(len..)?.first_chunk()?);
        let equal = |byte: u8| below(word ^ (u64::from(byte) * ONES), 1);
        let stops = (equal(b'"') | equal(b'\\') | below(word, b' ') | word) & HIGH_BITS;
        if stops != 0 {
            let place = stops.trailing_zeros() / 8;
            return ((word >> (8 * place)) as u8 == b'"').then_some(len + place as usize);
        }
        len += 8;
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::with_cases(2000)
        })]

        #[test]
        fn they_agree_with_a_look_at_each_byte(number: u128, shift in 56..128_u32, next: u8) {
            let number = (number >> shift).to_string();
            let text = [number.as_bytes(), &[next], b"\"        "].concat();
            let len = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
            let value = str::from_utf8(&text[..len]).unwrap().parse().ok();
            prop_assert_eq!(digits(&text), value.map(|value| (value, len)));
            let plain = (b' '..0x80).contains(&next) && next != b'\\';
            prop_assert_eq!(plain_text(&text), plain.then(|| number.len() + usize::from(next != b'"')));
        }
    }
}

//! The two steps that take most of the time in reading a ledger or a trace, sixteen bytes at once.

use bytemuck::cast;
use wide::{i8x16, i16x8, i32x8, u8x16, u16x8};

const LANES: usize = 16;
const _: () = assert!(cfg!(target_endian = "little"), "bytes are joined to wider lanes");

/// For each number of digits, a mask of their lanes.
static FIRST_LANES: [u128; LANES + 1] = {
    let (mut masks, mut count) = ([0; LANES + 1], 1);
    while count <= LANES {
        masks[count] = masks[count - 1] << 8 | 0xff;
        count += 1;
    }
    masks
};

/// The inverses of the powers of five, modulo 2^64. Multiplying by one is an exact division.
static INVERSES: [u64; LANES] = {
    let (mut powers, mut exponent) = ([1_u64; LANES], 1);
    while exponent < LANES {
        powers[exponent] = powers[exponent - 1].wrapping_mul(0xcccc_cccc_cccc_cccd);
        exponent += 1;
    }
    powers
};

/// The value and the number of the digits that a text starts with. `None` if it has none, or more
/// than fit, or if it ends within the sixteen bytes that are looked at.
#[inline(always)]
pub fn digits(text: &[u8]) -> Option<(u64, usize)> {
    let values = u8x16::new(*text.first_chunk()?) ^ u8x16::splat(b'0');
    let others = values.saturating_add(u8x16::splat(0x80 - 10)).to_bitmask() as u16;
    let count = others.trailing_zeros() as usize;
    if count == LANES {
        return more_digits(sixteen_digits(values), &text[LANES..]);
    }
    // Clearing the other lanes appends zeros to the number. Each is divided out as 2 times 5.
    let zeros = LANES - count;
    let inverse = INVERSES.get(zeros)?;
    let padded = sixteen_digits(values & cast::<_, u8x16>(FIRST_LANES[count]));
    Some(((padded >> zeros).wrapping_mul(*inverse), count))
}

/// Joins neighbours four times: digits to pairs, those to fours, to eights and to all.
#[inline(always)]
fn sixteen_digits(values: u8x16) -> u64 {
    let weights = |high: i16| i16x8::new([high, 1, high, 1, high, 1, high, 1]);
    let pairs: u16x8 = (cast::<_, u16x8>(values) * u16x8::splat(10 << 8 | 1)) >> 8;
    let fours = cast::<_, i16x8>(pairs).dot(weights(100));
    let eights = i16x8::from_i32x8_saturate(cast::<_, i32x8>([fours; 2])).dot(weights(10_000));
    let [high, low, ..] = cast::<_, [u32; 4]>(eights);
    u64::from(high) * 100_000_000 + u64::from(low)
}

#[inline]
fn more_digits(mut value: u64, rest: &[u8]) -> Option<(u64, usize)> {
    for (&byte, count) in rest.iter().zip(LANES..2 * LANES) {
        if !byte.is_ascii_digit() {
            return Some((value, count));
        }
        value = value.checked_mul(10)?.checked_add((byte - b'0').into())?;
    }
    None
}

/// The length up to the next quote, if only printable ASCII without a backslash comes before it.
/// `None` too if the text ends within the sixteen bytes that are looked at.
#[inline(always)]
pub fn plain_text(text: &[u8]) -> Option<usize> {
    let mut rest = text;
    loop {
        let (chunk, after) = rest.split_first_chunk::<LANES>()?;
        let (bytes, all) = (cast::<_, i8x16>(*chunk), |byte: u8| i8x16::splat(byte as i8));
        // What is not ASCII is negative, and so below a space too.
        let stops = bytes.simd_eq(all(b'"')) | bytes.simd_eq(all(b'\\')) | bytes.simd_lt(all(b' '));
        let place = (stops.to_bitmask() as u16).trailing_zeros() as usize;
        if let Some(&stop) = chunk.get(place) {
            return (stop == b'"').then_some(text.len() - rest.len() + place);
        }
        rest = after;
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
            let text = [number.as_bytes(), &[next], b"\"                "].concat();
            let len = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
            let value = str::from_utf8(&text[..len]).unwrap().parse().ok();
            prop_assert_eq!(digits(&text), value.map(|value| (value, len)));
            let plain = (b' '..0x80).contains(&next) && next != b'\\';
            prop_assert_eq!(plain_text(&text), plain.then(|| number.len() + usize::from(next != b'"')));
        }
    }
}

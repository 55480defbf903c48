//! Points and spans of time.

/// Nanoseconds on the clock of the file that they come from.
pub type Time = i64;

/// From a start to an end.
pub type Span = (Time, Time);

/// Times are clamped to this, so that no sum of three can overflow. It is the year 2043 on a
/// clock that counts from 1970.
pub const TIME_LIMIT: Time = 1 << 61;

/// A number of nanoseconds, clamped to [`TIME_LIMIT`].
#[inline]
pub fn time(nanoseconds: impl Into<i128>) -> Time {
    nanoseconds.into().clamp(-i128::from(TIME_LIMIT), TIME_LIMIT.into()) as Time
}

//! Clocks and identities from the kernel.

use std::ffi::CStr;
use std::fs;

#[inline]
fn read_clock(clock: libc::clockid_t) -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is a valid place for the result.
    let status = unsafe { libc::clock_gettime(clock, &mut time) };
    assert_eq!(status, 0, "this kernel lacks clock {clock}");
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

/// The ledger's clock, `CLOCK_BOOTTIME`, in nanoseconds.
#[inline]
pub fn now() -> u64 {
    read_clock(libc::CLOCK_BOOTTIME)
}

/// Bounds on how far [`now`] is ahead of `CLOCK_MONOTONIC`, which stops during a suspend.
pub(crate) fn monotonic_offset() -> [i64; 2] {
    let (mut least, mut most) = (i64::MIN, i64::MAX);
    for _ in 0..16 {
        let before = now() as i64;
        let monotonic = read_clock(libc::CLOCK_MONOTONIC) as i64;
        let after = now() as i64;
        least = least.max(before - monotonic);
        most = most.min(after - monotonic);
    }
    // No suspend lasts nanoseconds: bounds that admit zero mean zero.
    if least <= 0 && 0 <= most { [0, 0] } else { [least, most] }
}

pub(crate) fn thread_id() -> u64 {
    // SAFETY: `gettid` takes no argument and cannot fail. Older C libraries have no wrapper.
    unsafe { libc::syscall(libc::SYS_gettid) as u64 }
}

/// The host's name; empty if the kernel will not say.
pub(crate) fn host_name() -> String {
    let mut name = [0_u8; 256];
    // SAFETY: the length given leaves the buffer's last zero in place.
    let status = unsafe { libc::gethostname(name.as_mut_ptr().cast(), name.len() - 1) };
    match CStr::from_bytes_until_nul(&name) {
        Ok(name) if status == 0 => name.to_string_lossy().into_owned(),
        _ => String::new(),
    }
}

/// The boot id, followed by the time namespace's shift of the boot clock.
pub(crate) fn clock_id() -> Option<String> {
    let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?;
    let offsets = fs::read_to_string("/proc/self/timens_offsets").unwrap_or_default();
    let shift = offsets.lines().find_map(|line| line.strip_prefix("boottime"));
    let shift: Vec<&str> = shift.unwrap_or("0 0").split_whitespace().collect();
    Some(format!("{}/{}", boot.trim(), shift.join(":")))
}

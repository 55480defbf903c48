//! Functions that a binary instrumenter must not disturb. Their symbols are plain, so that an
//! instrumenter can be told to take them and nothing else.

use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::{count, on_threads};
use crate::session::{ABSENT, FAILED, Session};

#[derive(clap::Args)]
pub(crate) struct AvxLoop {
    /// How often to call the function `avx_loop`
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = count(1 << 20))]
    calls: usize,
}

impl AvxLoop {
    #[cfg(target_arch = "x86_64")]
    pub(crate) fn run(&self, session: &Session) {
        const ROUNDS: u32 = 1000;
        if !is_x86_feature_detected!("avx") {
            session.fail(ABSENT, "this processor has no AVX");
        }
        session.phase("run");
        for _ in 0..self.calls {
            let (steps, mut sums) = ([1.0, 2.0, 3.0, 4.0], [0.5; 4]);
            // SAFETY: the processor has AVX, and there is at least one round.
            session.range(c"AVX loop", || unsafe { avx_loop(&mut sums, &steps, ROUNDS) });
            session.check(
                "the sums of avx_loop",
                &sums,
                &steps.map(|s| 0.5 + s * f64::from(ROUNDS)),
            );
        }
    }

    #[cfg(not(target_arch = "x86_64"))]
    pub(crate) fn run(&self, session: &Session) {
        session.fail(ABSENT, format_args!("{} calls of avx_loop need an x86-64", self.calls));
    }
}

/// Adds `steps` to `sums` so many times. Both stay in 256-bit registers across the loop's entry and
/// exit, where an instrumenter puts its calls. It is assembly, so that no compiler can change that.
///
/// # Safety
/// The processor must have AVX, and `rounds` must not be zero.
#[cfg(target_arch = "x86_64")]
#[unsafe(no_mangle)]
#[inline(never)]
#[target_feature(enable = "avx")]
unsafe extern "C" fn avx_loop(sums: &mut [f64; 4], steps: &[f64; 4], rounds: u32) {
    // SAFETY: both arrays have 32 bytes, and the registers are declared as changed.
    unsafe {
        std::arch::asm!(
            "vmovupd ymm0, [rdi]",
            "vmovupd ymm1, [rsi]",
            "2:",
            "vaddpd ymm0, ymm0, ymm1",
            "dec edx",
            "jnz 2b",
            "vmovupd [rdi], ymm0",
            in("rdi") sums,
            in("rsi") steps,
            inout("edx") rounds => _,
            out("ymm0") _,
            out("ymm1") _,
            options(nostack),
        );
    }
}

#[derive(clap::Args)]
pub(crate) struct KeyDestructor {
    /// How many threads end with a value, one after another
    #[arg(long, value_name = "N", default_value_t = 8, value_parser = count(1_000_000))]
    threads: usize,
}

/// The sum of the values that `key_destructor` was given.
static DESTROYED: AtomicUsize = AtomicUsize::new(0);

/// The C library calls this after a thread's C++ `thread_local` objects are gone, a tool's too.
#[unsafe(no_mangle)]
#[inline(never)]
extern "C" fn key_destructor(value: *mut c_void) {
    DESTROYED.fetch_add(value.addr(), Relaxed);
}

impl KeyDestructor {
    pub(crate) fn run(&self, session: &Session) {
        let succeeded = |call: &str, status: c_int| {
            if status != 0 {
                let error = std::io::Error::from_raw_os_error(status);
                session.fail(FAILED, format_args!("{call} failed: {error}"));
            }
        };
        let mut key = 0;
        // SAFETY: `key` is a valid place, and the destructor takes any value.
        let status = unsafe { libc::pthread_key_create(&mut key, Some(key_destructor)) };
        succeeded("pthread_key_create", status);
        session.phase("run");
        for value in 1..=self.threads {
            on_threads(session, 1, |_| {
                // SAFETY: the key exists, and its value is only a number.
                let set = || unsafe {
                    libc::pthread_setspecific(key, std::ptr::without_provenance(value))
                };
                succeeded("pthread_setspecific", session.range(c"set the key", set));
            });
        }
        let sum = self.threads * (self.threads + 1) / 2;
        session.check("the sum of the destroyed values", &[DESTROYED.load(Relaxed)], &[sum]);
    }
}

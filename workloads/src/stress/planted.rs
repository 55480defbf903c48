//! Processor time in known places, for samplers.

use std::hint::black_box;
use std::time::Duration;

use crate::data::Stream;
use crate::session::Session;

/// About a tenth of a millisecond, beside which reading the clock is nothing.
const STEPS_PER_CALL: u32 = 100_000;
const LONGEST_TURN: f32 = 4e6;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Processor time in all three functions together
    #[arg(long, default_value_t = 4, value_parser = clap::value_parser!(u32).range(1..=3600))]
    seconds: u32,
}

/// A function under a plain symbol. Each has its own odd factor, so that no linker merges them.
macro_rules! burner {
    ($name:ident, $factor:literal, $share:literal) => {{
        #[unsafe(no_mangle)]
        #[inline(never)]
        extern "C" fn $name(mut word: u64) -> u64 {
            // Unoptimised, a `for` loop would spend its time in an iterator's functions.
            let mut left = STEPS_PER_CALL;
            while left > 0 {
                // SAFETY: it is empty; it only keeps the compiler from skipping steps.
                unsafe { std::arch::asm!("/* {} */", inout(reg) word, options(nomem, nostack)) };
                (word, left) = ((word as u128 * $factor) as u64, left - 1);
            }
            word
        }
        Burner { name: stringify!($name), burn: $name, factor: $factor, share: $share, spent: 0 }
    }};
}

struct Burner {
    name: &'static str,
    burn: extern "C" fn(u64) -> u64,
    factor: u64,
    share: f64,
    /// Nanoseconds so far.
    spent: u64,
}

impl Options {
    /// The functions take turns of seeded length, so that no sampler's period can fall into step
    /// with them, and so that a busy host slows all alike.
    pub(crate) fn run(&self, session: &Session) {
        let mut burners = [
            burner!(burn_half, 3, 0.5),
            burner!(burn_three_tenths, 5, 0.3),
            burner!(burn_fifth, 7, 0.2),
        ];
        let total = Duration::from_secs(self.seconds.into()).as_nanos() as u64;
        let mut lengths = Stream::new(1, 0).fractions(usize::MAX);
        session.phase("run");
        while burners.iter().map(|burner| burner.spent).sum::<u64>() < total {
            let progress = |burner: &&mut Burner| (burner.spent as f64 / burner.share) as u64;
            let behind = burners.iter_mut().min_by_key(progress).expect("there are three");
            behind.take_turn(session, (lengths.next().unwrap_or(1.0) * LONGEST_TURN) as u64);
        }
        burners.iter().for_each(|burner| session.planted(burner.name, burner.spent));
    }
}

impl Burner {
    fn take_turn(&mut self, session: &Session, nanoseconds: u64) {
        let (start, mut word, mut calls) = (thread_time(), 1, 0);
        let spent = loop {
            (word, calls) = (black_box(self.burn)(word), calls + 1);
            let spent = thread_time() - start;
            if spent >= nanoseconds {
                break spent;
            }
        };
        self.spent += spent;
        session.check(
            self.name,
            &[word],
            &[self.factor.wrapping_pow(STEPS_PER_CALL).wrapping_pow(calls)],
        );
    }
}

fn thread_time() -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is a valid place for the result.
    let status = unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
    assert_eq!(status, 0, "this kernel has no clock for a thread");
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

//! Names that writers forget to escape, cut or count.

use std::ffi::{CStr, CString};

use super::{count, spin};
use crate::session::Session;

const AWKWARD: [&CStr; 11] = [
    c"double \"quotes\"",
    c"a single ' quote",
    c"a, comma",
    c"a; semicolon",
    c"two\nlines",
    c"a\ttab",
    c"a back\\slash",
    c"%s and %n",
    c"<b>markup</b> &amp;",
    c" spaces around ",
    c"größe 時間 🦀",
];

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Bytes in the longest name
    #[arg(long, value_name = "N", default_value_t = 4000, value_parser = count(1 << 20))]
    longest: usize,
    /// How many further names, all different
    #[arg(long, value_name = "N", default_value_t = 20_000, value_parser = count(1 << 24))]
    distinct: usize,
}

impl Options {
    pub(crate) fn run(&self, session: &Session) {
        let range = |name: &CStr| {
            let given = name.to_owned();
            session.range(&given, || spin(200));
            session.check("a name, after the tool has had it", given.to_bytes(), name.to_bytes());
        };
        let made = |name: String| CString::new(name).expect("it holds no NUL");
        session.phase("awkward names");
        AWKWARD.into_iter().for_each(range);
        session.phase("a long name");
        range(&made("long-".chars().cycle().take(self.longest).collect()));
        session.phase("distinct names");
        (0..self.distinct).for_each(|number| range(&made(format!("name {number}"))));
    }
}

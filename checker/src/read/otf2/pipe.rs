//! What the process that runs libotf2 tells the checker: a kind, some words, and some text.

use std::io::{self, BufWriter, PipeWriter, Write};

use crate::read::input::Window;

macro_rules! kinds {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub(super) enum Kind { $($(#[$doc])* $name,)* }

        const KINDS: &[Kind] = &[$(Kind::$name,)*];
    };
}

kinds! {
    /// Text.
    Creator,
    /// Ticks per second.
    Clock,
    /// Id; text.
    String,
    /// Id, name, class.
    Node,
    /// Id, name, type, creating group.
    LocationGroup,
    /// Id, name, declared events, group.
    Location,
    /// Id, name.
    Region,
    /// Id, type, paradigm, then the members.
    Group,
    /// Id, name, group.
    Comm,
    /// The location's position among the definitions, and its id. Its events follow.
    BeginLocation,
    /// The string that is the category of the regions entered from here on.
    Category,
    /// Time, region.
    Enter,
    /// Time, region.
    Leave,
    /// Time.
    Fork,
    /// Time.
    Join,
    /// Time, peer, communicator, tag, bytes.
    Send,
    /// As `Send`.
    Receive,
    /// Request.
    PostReceive,
    /// As `Send`, then the request.
    CompleteReceive,
    /// Communicator, root, bytes sent, bytes received.
    Collective,
    /// The number of records read.
    EndLocation,
    /// Count; the record type as text.
    Records,
    /// Text. It concerns the current location, or else the archive.
    Failure,
    /// Nothing follows.
    Done,
}

pub(super) struct Sender(BufWriter<PipeWriter>);

impl Sender {
    pub(super) fn new(pipe: PipeWriter) -> Self {
        Self(BufWriter::with_capacity(64 << 10, pipe))
    }

    #[inline(always)]
    pub(super) fn send(&mut self, kind: Kind, words: &[u64], text: &[u8]) -> io::Result<()> {
        let head = kind as u64 | (words.len() as u64) << 8 | (text.len() as u64) << 36;
        self.0.write_all(&head.to_le_bytes())?;
        words.iter().try_for_each(|word| self.0.write_all(&word.to_le_bytes()))?;
        self.0.write_all(text)
    }

    pub(super) fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

pub(super) struct Message<'a> {
    pub(super) kind: Kind,
    words: &'a [[u8; 8]],
    pub(super) text: &'a [u8],
}

impl<'a> Message<'a> {
    /// `None` once the sender is gone.
    #[inline(always)]
    pub(super) fn receive(window: &'a mut Window) -> Option<Self> {
        let head = u64::from_le_bytes(*window.want(8).first_chunk()?);
        let (words, text) = (8 * (head >> 8 & 0xfff_ffff) as usize, (head >> 36) as usize);
        if window.want(8 + words + text).len() < 8 + words + text {
            return None;
        }
        let (words, text) = window.take(8 + words + text)[8..].split_at(words);
        Some(Self { kind: *KINDS.get(head as u8 as usize)?, words: words.as_chunks().0, text })
    }

    #[inline(always)]
    pub(super) fn word(&self, index: usize) -> u64 {
        self.words.get(index).map_or(0, |word| u64::from_le_bytes(*word))
    }

    pub(super) fn words_from(&self, index: usize) -> Vec<u64> {
        (index..self.words.len()).map(|index| self.word(index)).collect()
    }
}

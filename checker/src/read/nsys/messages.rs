//! The ends of messages on `MPI_COMM_WORLD`, from the rows of point-to-point calls.

use tracewitness_trace::collections::Recent;
use tracewitness_trace::{Message, Process, Time};

/// A call that sends one message, receives one, or does both.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Call {
    Send,
    Receive,
    Both,
}

impl Call {
    pub(super) fn named(name: &str) -> Option<Self> {
        match name.strip_prefix("MPI_")? {
            "Send" | "Bsend" | "Ssend" | "Rsend" | "Isend" | "Ibsend" | "Issend" | "Irsend" => {
                Some(Self::Send)
            }
            "Recv" | "Irecv" | "Mrecv" | "Imrecv" => Some(Self::Receive),
            "Sendrecv" | "Sendrecv_replace" => Some(Self::Both),
            _ => None,
        }
    }
}

pub(super) struct Row {
    pub(super) thread: u64,
    pub(super) start: Time,
    pub(super) comm: Option<i64>,
    pub(super) peer: Option<i64>,
    pub(super) tag: Option<i64>,
}

#[derive(Default)]
pub(super) struct Messages {
    /// A matched receive names no communicator, so with others it need not be on the world.
    pub(super) has_other_communicators: bool,
    /// For each `MPI_Sendrecv` that has had one row, by thread and start: where its two ends are.
    halves: Recent<(u64, Time), usize>,
}

impl Messages {
    /// A row that cannot be accounted for, as of a wildcard or a persistent request, ends the
    /// process's account.
    pub(super) fn add(&mut self, process: &mut Process, call: Option<Call>, row: &Row) {
        if row.comm.is_some() && row.comm != process.world {
            return;
        }
        let (peer, tag) =
            (row.peer.and_then(|peer| peer.try_into().ok()), row.tag.filter(|&tag| tag >= 0));
        let (Some(call), Some(peer), Some(tag), Some(messages), Some(_)) =
            (call, peer, tag, &mut process.messages, process.world)
        else {
            process.messages = None;
            return;
        };
        let is_certain = row.comm.is_some() || !self.has_other_communicators;
        let end =
            |sent, is_certain| Message { sent, peer, comm: 0, tag, time: row.start, is_certain };
        if call != Call::Both {
            messages.push(end(call == Call::Send, is_certain));
            return;
        }
        // The send's row comes first, then the receive's. There is only one if they are alike, or if
        // one peer is `MPI_PROC_NULL`, so a single row may stand for either or both.
        if let Some(first) = self.halves.remove(&(row.thread, row.start)) {
            messages.get_mut(first).is_certain = is_certain;
            messages.set(first + 1, end(false, is_certain));
        } else {
            self.halves.insert((row.thread, row.start), messages.len());
            messages.extend([end(true, false), end(false, false)]);
        }
    }
}

//! The field numbers and constants that the reader needs, by message, as in Perfetto's `.proto` files.

/// `Trace`, which is also what a compressed packet unpacks to.
pub(super) mod trace {
    pub(crate) const PACKET: u64 = 1;
}

pub(super) mod packet {
    pub(crate) const CLOCK_SNAPSHOT: u64 = 6;
    pub(crate) const TIMESTAMP: u64 = 8;
    pub(crate) const SEQUENCE_ID: u64 = 10;
    pub(crate) const TRACK_EVENT: u64 = 11;
    pub(crate) const INTERNED_DATA: u64 = 12;
    pub(crate) const SEQUENCE_FLAGS: u64 = 13;
    pub(crate) const TRACE_STATS: u64 = 35;
    pub(crate) const INCREMENTAL_STATE_CLEARED: u64 = 41;
    pub(crate) const PREVIOUS_PACKET_DROPPED: u64 = 42;
    pub(crate) const COMPRESSED_PACKETS: u64 = 50;
    pub(crate) const TIMESTAMP_CLOCK_ID: u64 = 58;
    pub(crate) const DEFAULTS: u64 = 59;
    pub(crate) const TRACK_DESCRIPTOR: u64 = 60;
    pub(crate) const FIRST_PACKET_ON_SEQUENCE: u64 = 87;
    pub(crate) const ZSTD_COMPRESSED_PACKETS: u64 = 133;
}

/// `TracePacketDefaults`, and the `TrackEventDefaults` in it.
pub(super) mod defaults {
    pub(crate) const TRACK_EVENT: u64 = 11;
    pub(crate) const TIMESTAMP_CLOCK_ID: u64 = 58;
    pub(crate) const TRACK_UUID: u64 = 11;
}

/// `TraceStats`, and the `BufferStats` in it.
pub(super) mod stats {
    pub(crate) const BUFFER_STATS: u64 = 1;
    pub(crate) const CHUNKS_OVERWRITTEN: u64 = 3;
    pub(crate) const CHUNKS_DISCARDED: u64 = 18;
}

/// `TrackDescriptor`, and the descriptors of a process and a thread in it.
pub(super) mod descriptor {
    pub(crate) const UUID: u64 = 1;
    pub(crate) const NAME: u64 = 2;
    pub(crate) const PROCESS: u64 = 3;
    pub(crate) const THREAD: u64 = 4;
    pub(crate) const PARENT_UUID: u64 = 5;
    pub(crate) const COUNTER: u64 = 8;
    pub(crate) const STATIC_NAME: u64 = 10;
    pub(crate) const ATRACE_NAME: u64 = 13;
    pub(crate) const PID: u64 = 1;
    pub(crate) const TID: u64 = 2;
}

pub(super) mod event {
    pub(crate) const CATEGORY_IIDS: u64 = 3;
    pub(crate) const DEBUG_ANNOTATIONS: u64 = 4;
    pub(crate) const TYPE: u64 = 9;
    pub(crate) const NAME_IID: u64 = 10;
    pub(crate) const TRACK_UUID: u64 = 11;
    pub(crate) const CATEGORIES: u64 = 22;
    pub(crate) const NAME: u64 = 23;
    pub(crate) const COUNTER_VALUE: u64 = 30;
    pub(crate) const DOUBLE_COUNTER_VALUE: u64 = 44;
}

/// The values of an event's `TYPE`.
pub(super) mod event_type {
    pub(crate) const SLICE_BEGIN: u64 = 1;
    pub(crate) const SLICE_END: u64 = 2;
    pub(crate) const INSTANT: u64 = 3;
    pub(crate) const COUNTER: u64 = 4;
}

/// The tables of `InternedData`, and the fields of their entries.
pub(super) mod interned {
    pub(crate) const CATEGORIES: u64 = 1;
    pub(crate) const NAMES: u64 = 2;
    pub(crate) const ANNOTATION_NAMES: u64 = 3;
    pub(crate) const ANNOTATION_STRINGS: u64 = 29;
    pub(crate) const IID: u64 = 1;
    pub(crate) const TEXT: u64 = 2;
}

pub(super) mod annotation {
    pub(crate) const NAME_IID: u64 = 1;
    pub(crate) const BOOL: u64 = 2;
    pub(crate) const UINT: u64 = 3;
    pub(crate) const INT: u64 = 4;
    pub(crate) const STRING: u64 = 6;
    pub(crate) const POINTER: u64 = 7;
    pub(crate) const NAME: u64 = 10;
    pub(crate) const STRING_IID: u64 = 17;
}

/// `ClockSnapshot`, and the clocks in it.
pub(super) mod snapshot {
    pub(crate) const CLOCKS: u64 = 1;
    pub(crate) const CLOCK_ID: u64 = 1;
    pub(crate) const TIMESTAMP: u64 = 2;
    pub(crate) const IS_INCREMENTAL: u64 = 3;
    pub(crate) const UNIT_MULTIPLIER_NS: u64 = 4;
}

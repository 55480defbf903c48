//! The fields and constants that the reader needs, by message, as in Perfetto's `.proto` files.

use super::wire::Key;

/// `Trace`, which is also what a compressed packet unpacks to.
pub(super) mod trace {
    use super::Key;

    pub(crate) const PACKET: Key = Key::bytes(1);
}

pub(super) mod packet {
    use super::Key;

    pub(crate) const CLOCK_SNAPSHOT: Key = Key::bytes(6);
    pub(crate) const TIMESTAMP: Key = Key::varint(8);
    pub(crate) const SEQUENCE_ID: Key = Key::varint(10);
    pub(crate) const TRACK_EVENT: Key = Key::bytes(11);
    pub(crate) const INTERNED_DATA: Key = Key::bytes(12);
    pub(crate) const SEQUENCE_FLAGS: Key = Key::varint(13);
    pub(crate) const TRACE_STATS: Key = Key::bytes(35);
    pub(crate) const INCREMENTAL_STATE_CLEARED: Key = Key::varint(41);
    pub(crate) const PREVIOUS_PACKET_DROPPED: Key = Key::varint(42);
    pub(crate) const COMPRESSED_PACKETS: Key = Key::bytes(50);
    pub(crate) const TIMESTAMP_CLOCK_ID: Key = Key::varint(58);
    pub(crate) const DEFAULTS: Key = Key::bytes(59);
    pub(crate) const TRACK_DESCRIPTOR: Key = Key::bytes(60);
    pub(crate) const FIRST_PACKET_ON_SEQUENCE: Key = Key::varint(87);
    pub(crate) const ZSTD_COMPRESSED_PACKETS: Key = Key::bytes(133);
}

/// `TracePacketDefaults`, and the `TrackEventDefaults` in it.
pub(super) mod defaults {
    use super::Key;

    pub(crate) const TRACK_EVENT: Key = Key::bytes(11);
    pub(crate) const TIMESTAMP_CLOCK_ID: Key = Key::varint(58);
    pub(crate) const TRACK_UUID: Key = Key::varint(11);
}

/// `TraceStats`, and the `BufferStats` in it.
pub(super) mod stats {
    use super::Key;

    pub(crate) const BUFFER_STATS: Key = Key::bytes(1);
    pub(crate) const CHUNKS_OVERWRITTEN: Key = Key::varint(3);
    pub(crate) const CHUNKS_DISCARDED: Key = Key::varint(18);
}

/// `TrackDescriptor`, and the descriptors of a process and a thread in it.
pub(super) mod descriptor {
    use super::Key;

    pub(crate) const UUID: Key = Key::varint(1);
    pub(crate) const NAME: Key = Key::bytes(2);
    pub(crate) const PROCESS: Key = Key::bytes(3);
    pub(crate) const THREAD: Key = Key::bytes(4);
    pub(crate) const PARENT_UUID: Key = Key::varint(5);
    pub(crate) const COUNTER: Key = Key::bytes(8);
    pub(crate) const STATIC_NAME: Key = Key::bytes(10);
    pub(crate) const ATRACE_NAME: Key = Key::bytes(13);
    pub(crate) const PID: Key = Key::varint(1);
    pub(crate) const TID: Key = Key::varint(2);
}

pub(super) mod event {
    use super::Key;

    pub(crate) const CATEGORY_IIDS: Key = Key::varint(3);
    pub(crate) const PACKED_CATEGORY_IIDS: Key = Key::bytes(3);
    pub(crate) const DEBUG_ANNOTATIONS: Key = Key::bytes(4);
    pub(crate) const TYPE: Key = Key::varint(9);
    pub(crate) const NAME_IID: Key = Key::varint(10);
    pub(crate) const TRACK_UUID: Key = Key::varint(11);
    pub(crate) const CATEGORIES: Key = Key::bytes(22);
    pub(crate) const NAME: Key = Key::bytes(23);
    pub(crate) const COUNTER_VALUE: Key = Key::varint(30);
    pub(crate) const DOUBLE_COUNTER_VALUE: Key = Key::fixed64(44);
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
    use super::Key;

    pub(crate) const CATEGORIES: Key = Key::bytes(1);
    pub(crate) const NAMES: Key = Key::bytes(2);
    pub(crate) const ANNOTATION_NAMES: Key = Key::bytes(3);
    pub(crate) const ANNOTATION_STRINGS: Key = Key::bytes(29);
    pub(crate) const IID: Key = Key::varint(1);
    pub(crate) const TEXT: Key = Key::bytes(2);
}

pub(super) mod annotation {
    use super::Key;

    pub(crate) const NAME_IID: Key = Key::varint(1);
    pub(crate) const BOOL: Key = Key::varint(2);
    pub(crate) const UINT: Key = Key::varint(3);
    pub(crate) const INT: Key = Key::varint(4);
    pub(crate) const STRING: Key = Key::bytes(6);
    pub(crate) const POINTER: Key = Key::varint(7);
    pub(crate) const NAME: Key = Key::bytes(10);
    pub(crate) const STRING_IID: Key = Key::varint(17);
}

/// `ClockSnapshot`, and the clocks in it.
pub(super) mod snapshot {
    use super::Key;

    pub(crate) const CLOCKS: Key = Key::bytes(1);
    pub(crate) const CLOCK_ID: Key = Key::varint(1);
    pub(crate) const TIMESTAMP: Key = Key::varint(2);
    pub(crate) const IS_INCREMENTAL: Key = Key::varint(3);
    pub(crate) const UNIT_MULTIPLIER_NS: Key = Key::varint(4);
}

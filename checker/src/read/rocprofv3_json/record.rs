//! One record of any kind.

use tracewitness_trace::{Argument, Launch, Trace};

use crate::read::device::launch;
use crate::read::json::{Json, Result};
use crate::read::number::argument_value;

// The numbers of a record that matter.
pub(super) const KIND: usize = 0;
pub(super) const OPERATION: usize = 1;
pub(super) const START: usize = 2;
pub(super) const END: usize = 3;
pub(super) const THREAD: usize = 4;
pub(super) const CORRELATION: usize = 5;
pub(super) const KERNEL: usize = 6;
pub(super) const QUEUE: usize = 7;
pub(super) const STREAM: usize = 8;
pub(super) const BYTES: usize = 9;
pub(super) const AGENT: usize = 10;
/// The grid in x, y and z, and then the group.
const SIZES: usize = 11;
const SLOTS: usize = 17;

#[derive(Default)]
pub(super) struct Record {
    pub(super) slots: [Option<i128>; SLOTS],
    /// Where in the file each slot's number was.
    pub(super) offsets: [Option<u64>; SLOTS],
    pub(super) arguments: Vec<Argument>,
}

impl Record {
    #[inline]
    pub(super) fn id(&self, slot: usize) -> Option<u64> {
        self.slots[slot].map(|value| value as u64)
    }

    pub(super) fn launch(&self) -> Option<Launch> {
        launch(std::array::from_fn(|axis| self.id(SIZES + axis)))
    }

    pub(super) fn read(&mut self, json: &mut Json, trace: &mut Trace) -> Result<()> {
        json.object()?;
        while let Some(key) = json.key()? {
            match key {
                b"kind" => self.number(json, KIND)?,
                b"operation" => self.number(json, OPERATION)?,
                b"start_timestamp" => self.number(json, START)?,
                b"end_timestamp" => self.number(json, END)?,
                b"thread_id" => self.number(json, THREAD)?,
                b"kernel_id" => self.number(json, KERNEL)?,
                b"bytes" | b"allocation_size" => self.number(json, BYTES)?,
                b"agent_id" => self.nested(json, "handle", AGENT)?,
                b"grid_size" => self.axes(json, SIZES)?,
                b"workgroup_size" => self.axes(json, SIZES + 3)?,
                b"correlation_id" => self.nested(json, "internal", CORRELATION)?,
                b"queue_id" => self.nested(json, "handle", QUEUE)?,
                b"stream_id" => self.nested(json, "handle", STREAM)?,
                b"dispatch_info" => self.read(json, trace)?,
                b"args" => json.each(|json| self.argument(json, trace))?,
                _ => json.skip()?,
            }
        }
        Ok(())
    }

    fn number(&mut self, json: &mut Json, slot: usize) -> Result<()> {
        json.peek()?;
        self.offsets[slot] = Some(json.window.offset());
        self.slots[slot] = json.integer()?;
        Ok(())
    }

    fn axes(&mut self, json: &mut Json, first: usize) -> Result<()> {
        if json.peek()? != b'{' {
            return json.skip();
        }
        json.object()?;
        while let Some(key) = json.key()? {
            match *key {
                [axis @ b'x'..=b'z'] => self.number(json, first + usize::from(axis - b'x'))?,
                _ => json.skip()?,
            }
        }
        Ok(())
    }

    /// An id that some versions wrap in an object.
    fn nested(&mut self, json: &mut Json, key: &str, slot: usize) -> Result<()> {
        if json.peek()? != b'{' {
            return self.number(json, slot);
        }
        json.member(key, |json| self.number(json, slot)).map(drop)
    }

    fn argument(&mut self, json: &mut Json, trace: &mut Trace) -> Result<()> {
        let (mut name, mut value) = (None, None);
        json.object()?;
        while let Some(key) = json.key()? {
            match key {
                b"name" => name = Some(trace.texts.add(json.string()?)),
                b"value" => {
                    value = match json.peek()? {
                        b'"' => argument_value(json.string()?),
                        _ => json.integer()?.map(|value| value as i64),
                    };
                }
                _ => json.skip()?,
            }
        }
        self.arguments.extend(name.map(|name| Argument { name, value }));
        Ok(())
    }
}

//! The loaded ELF objects and their dynamic symbols, read from memory.
//!
//! `dlsym` would not do. It misses an MPI that was opened with `RTLD_LOCAL`, as a Python module's
//! may be, and GOTCHA replaces it with one that answers with the profiler's own hooks.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ops::Range;
use std::slice;

const PT_LOAD: u32 = 1;
const PT_DYNAMIC: u32 = 2;
const DT_PLTRELSZ: i64 = 2;
const DT_HASH: i64 = 4;
const DT_STRTAB: i64 = 5;
const DT_SYMTAB: i64 = 6;
const DT_RELA: i64 = 7;
const DT_RELASZ: i64 = 8;
const DT_JMPREL: i64 = 23;
const DT_GNU_HASH: i64 = 0x6fff_fef5;

/// The start of `struct dl_phdr_info`.
#[repr(C)]
pub struct Object {
    base: usize,
    path: *const c_char,
    segments: *const Segment,
    segment_count: u16,
}

/// `Elf64_Phdr`.
#[repr(C)]
struct Segment {
    kind: u32,
    _flags: u32,
    _offset: usize,
    address: usize,
    _physical_address: usize,
    _size_in_file: usize,
    size: usize,
    _alignment: usize,
}

/// `Elf64_Sym`.
#[repr(C)]
struct Symbol {
    name: u32,
    _kind_and_visibility: u16,
    /// 0 if it is undefined.
    section: u16,
    value: usize,
    _size: usize,
}

/// `Elf64_Rela`.
#[repr(C)]
struct Relocation {
    offset: usize,
    symbol_and_kind: usize,
    _addend: isize,
}

type Visit<'a> = &'a mut dyn FnMut(&Object) -> bool;

unsafe extern "C" {
    fn dl_iterate_phdr(
        each: unsafe extern "C" fn(&Object, usize, *mut c_void) -> c_int,
        value: *mut c_void,
    ) -> c_int;
}

/// The first answer of an object, in the order in which they were loaded.
pub fn find<T>(mut ask: impl FnMut(&Object) -> Option<T>) -> Option<T> {
    unsafe extern "C" fn each(object: &Object, _: usize, visit: *mut c_void) -> c_int {
        // SAFETY: it is the `Visit` below.
        unsafe { (*visit.cast::<Visit<'_>>())(object).into() }
    }
    let mut answer = None;
    let mut visit: Visit<'_> = &mut |object| {
        answer = ask(object);
        answer.is_some()
    };
    // SAFETY: `visit` outlives the call. The result is only that of the last visit.
    unsafe { dl_iterate_phdr(each, (&raw mut visit).cast()) };
    answer
}

/// The address that the program has for a symbol.
pub fn address_of(symbol: &CStr) -> Option<usize> {
    find(|object| object.definition(symbol))
}

/// The first definition after this library's own.
pub fn next_definition(symbol: &CStr) -> Option<usize> {
    let mut is_after = false;
    find(|object| {
        let found = is_after.then(|| object.definition(symbol)).flatten();
        is_after |= object.is_this_library();
        found
    })
}

/// Whether the program finds another definition before this library's own.
pub fn is_defined_earlier(symbol: &CStr) -> bool {
    find(|object| object.definition(symbol).map(|_| object.is_this_library())) == Some(false)
}

impl Object {
    /// As the loader was given it. The program's own is empty.
    pub fn path(&self) -> &[u8] {
        // SAFETY: the loader gives every object a name.
        unsafe { CStr::from_ptr(self.path) }.to_bytes()
    }

    pub fn is_this_library(&self) -> bool {
        self.extent().contains(&(next_definition as *const () as usize))
    }

    /// From its first byte in memory to its last.
    pub fn extent(&self) -> Range<usize> {
        let loaded = self.segments().iter().filter(|segment| segment.kind == PT_LOAD);
        let ranges = loaded.map(|segment| segment.address..segment.address + segment.size);
        let all = ranges.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)).unwrap_or(0..0);
        self.base.wrapping_add(all.start)..self.base.wrapping_add(all.end)
    }

    pub fn definition(&self, name: &CStr) -> Option<usize> {
        let candidates = self.gnu_chain(name).or_else(|| self.all_symbols())?;
        let symbol = candidates.filter_map(self.finder(name)).find(|symbol| symbol.section != 0)?;
        Some(self.base.wrapping_add(symbol.value))
    }

    /// What it has now in each place where the loader has looked up a symbol for it.
    pub fn slots(&self, name: &CStr) -> impl Iterator<Item = usize> {
        self.relocated(name, DT_JMPREL, DT_PLTRELSZ).chain(self.relocated(name, DT_RELA, DT_RELASZ))
    }

    pub fn refers_to(&self, name: &CStr) -> bool {
        self.slots(name).next().is_some()
    }

    /// Whether its procedure linkage table has a slot for a function.
    pub fn has_plt_slot(&self, name: &CStr) -> bool {
        self.relocated(name, DT_JMPREL, DT_PLTRELSZ).next().is_some()
    }

    fn relocated(&self, name: &CStr, table: i64, size: i64) -> impl Iterator<Item = usize> {
        let all: &[Relocation] =
            self.table(table).zip(self.dynamic(size)).map_or(&[], |(at, bytes)| {
                // SAFETY: the dynamic section gives the table's place and size.
                unsafe { slice::from_raw_parts(at, bytes / size_of::<Relocation>()) }
            });
        let find = self.finder(name);
        let own = all.iter().filter(move |it| find((it.symbol_and_kind >> 32) as u32).is_some());
        // SAFETY: a relocation of a function's address is a word within the object.
        own.map(|it| unsafe {
            (self.base.wrapping_add(it.offset) as *const usize).read_unaligned()
        })
    }

    fn segments(&self) -> &[Segment] {
        // SAFETY: the loader gives their place and number.
        unsafe { slice::from_raw_parts(self.segments, self.segment_count.into()) }
    }

    fn dynamic(&self, tag: i64) -> Option<usize> {
        let section = self.segments().iter().find(|segment| segment.kind == PT_DYNAMIC)?;
        let start = self.base.wrapping_add(section.address) as *const [i64; 2];
        // SAFETY: the section is loaded, and holds pairs of a tag and a value.
        let pairs = unsafe { slice::from_raw_parts(start, section.size / size_of::<[i64; 2]>()) };
        let found = pairs.iter().take_while(|pair| pair[0] != 0).find(|pair| pair[0] == tag);
        found.map(|pair| pair[1] as usize)
    }

    /// The loader adds the base to these addresses, unless the section is read-only.
    fn table<T>(&self, tag: i64) -> Option<*const T> {
        let given = self.dynamic(tag)?;
        let is_absolute = self.extent().contains(&given);
        Some(if is_absolute { given } else { self.base.wrapping_add(given) } as *const T)
    }

    /// Returns a function that gives the symbol with an index, if it has this name.
    fn finder<'a>(&'a self, name: &CStr) -> impl Fn(u32) -> Option<&'a Symbol> {
        let tables = self.table::<Symbol>(DT_SYMTAB).zip(self.table::<c_char>(DT_STRTAB));
        move |index| {
            let (symbols, texts) = tables.filter(|_| index > 0)?;
            // SAFETY: each index comes from one of the object's own tables.
            unsafe {
                let symbol = &*symbols.add(index as usize);
                (CStr::from_ptr(texts.add(symbol.name as usize)) == name).then_some(symbol)
            }
        }
    }

    /// For an object that has only the System V hash table, whose second word counts the symbols.
    fn all_symbols(&self) -> Option<Range<u32>> {
        // SAFETY: the table has at least two words.
        self.table::<u32>(DT_HASH).map(|table| 0..unsafe { *table.add(1) })
    }

    /// The symbols that share a bucket of the GNU hash table with a name.
    fn gnu_chain(&self, name: &CStr) -> Option<Range<u32>> {
        let table = self.table::<u32>(DT_GNU_HASH)?;
        let mix = |hash: u32, &byte: &u8| hash.wrapping_mul(33).wrapping_add(byte.into());
        let hash = name.to_bytes().iter().fold(5381, mix);
        // SAFETY: the table has four words of header, a filter of 64-bit words, the buckets, and a
        // word for each symbol from `first` on, which is odd for the last of a bucket.
        unsafe {
            let [bucket_count, first, filter_words] = table.cast::<[u32; 3]>().read();
            let buckets = table.add(4 + 2 * filter_words as usize);
            let start = *buckets.add(hash.checked_rem(bucket_count)? as usize);
            if start == 0 {
                return Some(0..0);
            }
            let is_last =
                |&index: &u32| *buckets.add((bucket_count + index - first) as usize) & 1 == 1;
            Some(start..(start..).find(is_last)? + 1)
        }
    }
}

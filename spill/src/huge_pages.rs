//! Touching fresh memory page by page takes as long as checking the events in it, so a large
//! column gets a mapping of its own, on huge pages. `malloc` would keep the first from being one.

use std::alloc::Layout;
use std::ptr::{NonNull, null_mut};

use allocator_api2::alloc::{AllocError, Allocator, Global};

const HUGE_PAGE: usize = 2 << 20;

pub(crate) type Vec<T> = allocator_api2::vec::Vec<T, HugePages>;

/// The memory that so many bytes take.
pub(crate) fn footprint(bytes: usize) -> usize {
    if is_mapped(bytes) { bytes.next_multiple_of(HUGE_PAGE) } else { bytes }
}

fn is_mapped(bytes: usize) -> bool {
    bytes >= HUGE_PAGE / 2
}

#[derive(Clone, Copy, Default)]
pub(crate) struct HugePages;

/// What `mmap` or `mremap` gave.
fn mapped(start: *mut libc::c_void, layout: Layout) -> Result<NonNull<[u8]>, AllocError> {
    let start = NonNull::new(start).filter(|_| start != libc::MAP_FAILED).ok_or(AllocError)?;
    Ok(NonNull::slice_from_raw_parts(start.cast(), layout.size()))
}

// SAFETY: a block's size alone says whether it is a mapping or `Global`'s, and it is given back
// with the size that it was asked for. A mapping starts on a page, which suits any item.
unsafe impl Allocator for HugePages {
    fn allocate(&self, layout: Layout) -> Result<NonNull<[u8]>, AllocError> {
        if !is_mapped(layout.size()) {
            let block = Global.allocate(layout)?;
            return Ok(NonNull::slice_from_raw_parts(block.cast(), layout.size()));
        }
        let (bytes, access) = (footprint(layout.size()), libc::PROT_READ | libc::PROT_WRITE);
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        // SAFETY: the kernel chooses the place. The advice fails only on a kernel without huge
        // pages, where the small ones serve.
        unsafe {
            let block = mapped(libc::mmap(null_mut(), bytes, access, flags, -1, 0), layout)?;
            _ = libc::madvise(block.as_ptr().cast(), bytes, libc::MADV_HUGEPAGE);
            Ok(block)
        }
    }

    unsafe fn deallocate(&self, start: NonNull<u8>, layout: Layout) {
        // SAFETY: the caller gives up a block of this layout. A mapping that cannot be removed
        // only stays unused.
        unsafe {
            if is_mapped(layout.size()) {
                _ = libc::munmap(start.as_ptr().cast(), footprint(layout.size()));
            } else {
                Global.deallocate(start, layout);
            }
        }
    }

    unsafe fn grow(
        &self,
        start: NonNull<u8>,
        old: Layout,
        new: Layout,
    ) -> Result<NonNull<[u8]>, AllocError> {
        // SAFETY: the caller has a block of the old layout, and the new one is no smaller.
        unsafe {
            if is_mapped(old.size()) {
                let [from, to] = [old, new].map(|layout| footprint(layout.size()));
                let moved = libc::mremap(start.as_ptr().cast(), from, to, libc::MREMAP_MAYMOVE);
                return mapped(moved, new);
            }
            let block = self.allocate(new)?;
            start.copy_to_nonoverlapping(block.cast(), old.size());
            self.deallocate(start, old);
            Ok(block)
        }
    }
}

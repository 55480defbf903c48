//! Hints for memory that is read from end to end, again and again. None changes a result.

/// An empty vector with room for `capacity` items, on huge pages where the system has them.
pub(super) fn on_huge_pages<T>(capacity: usize) -> Vec<T> {
    const HUGE_PAGE: usize = 2 << 20;
    let mut items = Vec::<T>::with_capacity(capacity);
    let start = items.as_mut_ptr().cast::<u8>();
    let skipped = start.align_offset(HUGE_PAGE);
    let length = (capacity * size_of::<T>()).saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
    if length > 0 {
        // SAFETY: the range lies within the vector's own memory, and this advice changes no byte.
        // It fails on a system without huge pages, where small ones must do.
        unsafe { libc::madvise(start.add(skipped).cast(), length, libc::MADV_HUGEPAGE) };
    }
    items
}

/// Asks for the memory some way after an item of one or two cache lines. The processor does not
/// look far enough ahead by itself.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
pub(super) fn prefetch_beyond<T>(item: &T) {
    #[cfg(target_arch = "x86_64")]
    for bytes in [0, size_of::<T>() / 2] {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        const DISTANCE: usize = 2048;
        let address = std::ptr::from_ref(item).cast::<i8>().wrapping_add(DISTANCE + bytes);
        // SAFETY: a prefetch accepts any address, and every x86-64 has the instruction.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(address) };
    }
}

//! Touching fresh memory page by page takes as long as checking the events in it.

const HUGE_PAGE: usize = 2 << 20;
/// Addresses cost nothing until they are used, and moving a buffer splits its huge pages.
const HEADROOM: usize = 8;

/// Makes room for `len` items, on huge pages if they are many.
pub(crate) fn reserve<T>(items: &mut Vec<T>, len: usize) {
    if len <= items.capacity() {
        return;
    }
    let is_large = len * size_of::<T>() >= HUGE_PAGE;
    let is_growing = is_large && !items.is_empty();
    if !is_growing || items.try_reserve_exact(HEADROOM * len).is_err() {
        items.reserve_exact(len - items.len());
    }
    if is_large {
        // SAFETY: the function has no preconditions.
        let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) };
        let Ok(page @ 1..) = usize::try_from(page) else { return };
        let (start, bytes) = (items.as_mut_ptr().cast::<u8>(), items.capacity() * size_of::<T>());
        let before = start.addr() % page;
        // SAFETY: these pages are mapped, and this advice does not change their content. It fails
        // only on a kernel without huge pages, where the small ones serve.
        _ = unsafe {
            libc::madvise(start.wrapping_sub(before).cast(), before + bytes, libc::MADV_HUGEPAGE)
        };
    }
}

//! The element-wise product of `kernels/vmul.cu`.

use std::fmt::Display;
use std::time::Instant;

use super::stream::Queue;
use super::{Buffer, Kernel, Launch, Module, Pinned, Plain, Stream};

pub(crate) const SOURCE: &str = include_str!("../../kernels/vmul.cu");
/// Keeps every index within the kernels' `int`.
pub(crate) const MOST_ELEMENTS: usize = 1 << 30;

// As in the source.
const GROUP: usize = 256;
const PACK_BYTES: usize = 16;

pub(crate) trait Element: Plain + Default + PartialEq + Display {
    /// Its letter in a mangled name.
    const CODE: u8;
    const NAME: &'static str;
    fn from_index(index: usize) -> Self;
    fn times(self, other: Self) -> Self;
}

macro_rules! element {
    ($type:ty, $code:literal, $name:literal, $times:path) => {
        impl Element for $type {
            const CODE: u8 = $code;
            const NAME: &'static str = $name;

            fn from_index(index: usize) -> Self {
                index as Self
            }

            fn times(self, other: Self) -> Self {
                $times(self, other)
            }
        }
    };
}

element!(i32, b'i', "int", i32::wrapping_mul);
element!(f32, b'f', "float", std::ops::Mul::mul);
element!(f64, b'd', "double", std::ops::Mul::mul);

/// How a kernel's name ends, after the numbers that identify its source file.
pub(super) fn name_ending<T: Element>() -> String {
    format!("__Z4vmulI{}EvPT_S1_S1_i_l51", char::from(T::CODE))
}

/// The kernel for one type, with its three arrays on the device.
struct Product<'s, T> {
    kernel: Kernel,
    arrays: [Buffer<'s, T>; 3],
    len: usize,
}

impl<'s, T: Element> Product<'s, T> {
    fn new(stream: &'s Stream<'s>, module: &Module, len: usize) -> Self {
        assert!(len <= MOST_ELEMENTS);
        let kernel = stream.kernel(module, format!("__omp_offloading_0_0{}", name_ending::<T>()));
        Self { kernel, arrays: [(); 3].map(|()| Buffer::new(stream, len)), len }
    }

    fn enqueue<'q>(&'q self, queue: &mut Queue<'q>) {
        let groups = (self.len * size_of::<T>()).div_ceil(PACK_BYTES * GROUP) as u32;
        let (launch, arrays) = (Launch { groups, items: GROUP as u32 }, self.arrays.each_ref());
        // SAFETY: the kernel takes three arrays of its type and their length.
        unsafe { queue.launch(&self.kernel, launch, &arrays.map(Into::into), self.len as u32) }
    }

    /// Does what a target region does: two copies in, the kernel, and one copy out.
    fn compute(&self, stream: &Stream<'_>, a: &[T], b: &[T], c: &mut [T]) {
        let [a, b, mut product] = [a, b, c].map(|host| Pinned::new(stream, host.iter().copied()));
        stream.run(|queue| {
            queue.upload(&self.arrays[0], &a);
            queue.upload(&self.arrays[1], &b);
            self.enqueue(queue);
            queue.download(&mut product, &self.arrays[2]);
        });
        c.copy_from_slice(&product);
    }
}

pub(crate) fn vmul<T: Element>(
    stream: &Stream<'_>,
    module: &Module,
    a: &[T],
    b: &[T],
    c: &mut [T],
) {
    Product::new(stream, module, c.len()).compute(stream, a, b, c);
}

/// Bytes read and written per second.
pub(crate) struct Bandwidth {
    pub(crate) vmul: f64,
    pub(crate) copy: f64,
}

/// Computes the product, then times its kernel beside the runtime's own copy of as much traffic.
/// Each figure is the median of batches that take turns.
pub(crate) fn bandwidth<T: Element>(
    stream: &Stream<'_>,
    module: &Module,
    (a, b, c): (&[T], &[T], &mut [T]),
) -> Bandwidth {
    const TURNS: usize = 5;
    const BATCH: usize = 10;
    let product = Product::new(stream, module, c.len());
    product.compute(stream, a, b, c);
    let [from, to] = [(); 2].map(|()| Buffer::<T>::new(stream, (3 * c.len()).div_ceil(2)));
    let traffic = (BATCH * 3 * size_of_val(c)) as f64;
    let rate = |copying: bool| {
        let start = Instant::now();
        stream.run(|queue| {
            for _ in 0..BATCH {
                if copying { queue.copy(&to, &from) } else { product.enqueue(queue) }
            }
        });
        traffic / start.elapsed().as_secs_f64()
    };
    let turns = [(); TURNS].map(|()| [false, true].map(rate));
    let [vmul, copy] = [0, 1].map(|which| {
        let mut rates = turns.map(|turn| turn[which]);
        rates.sort_by(f64::total_cmp);
        rates[TURNS / 2]
    });
    Bandwidth { vmul, copy }
}

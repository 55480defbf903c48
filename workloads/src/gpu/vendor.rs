//! NVIDIA and AMD, and the functions that both have.

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Vendor {
    /// AMD's GPUs
    #[value(name = "hip")]
    Amd,
    /// NVIDIA's GPUs
    #[value(name = "cuda")]
    Nvidia,
}

impl Vendor {
    pub(crate) fn pick<T>(self, nvidia: T, amd: T) -> T {
        if self == Self::Nvidia { nvidia } else { amd }
    }
}

/// Declares a table of C functions that NVIDIA and AMD both have, under different names. Each row
/// is `field: NVIDIA's name, AMD's name, signature`; the signature must be right for both.
macro_rules! twin_functions {
    (struct $table:ident {
        $($field:ident: $nvidia:literal, $amd:literal, fn($($argument:ty),*) $(-> $result:ty)?;)*
    }) => {
        #[allow(clippy::type_complexity, reason = "they are the vendors' signatures")]
        pub(super) struct $table {
            $(pub(super) $field:
                $crate::dynamic::Function<unsafe extern "C" fn($($argument),*) $(-> $result)?>,)*
        }

        impl $table {
            /// The vendor's library must be open.
            pub(super) fn find(vendor: $crate::gpu::Vendor) -> Result<Self, String> {
                Ok(Self {$($field: {
                    let name = vendor.pick($nvidia, $amd);
                    // SAFETY: the row gives the function's signature.
                    let call = unsafe { $crate::dynamic::function(name) }?;
                    $crate::dynamic::Function { name, call }
                },)*})
            }
        }
    };
}

pub(crate) use twin_functions;

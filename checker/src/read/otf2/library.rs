//! libotf2, loaded at run time so that the checker builds and runs without it.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::sync::OnceLock;

use libloading::Library;

/// Names the library's file, where the loader would not find it.
const PATH_VARIABLE: &str = "TRACEWITNESS_LIBOTF2";
const FILES: [&str; 6] = [
    "libotf2.so",
    "libotf2.so.10",
    "libopen-trace-format2.so.10",
    "libotf2.so.11",
    "libotf2.so.7",
    "libopen-trace-format2.so.7",
];

/// Any of the library's opaque objects.
pub(super) type Handle = *mut c_void;
/// `OTF2_ErrorCode`; 0 is success.
pub(super) type Code = c_int;
/// A callback, whose true signature is the one that its setter documents.
pub(super) type Callback = *const c_void;

macro_rules! functions {
    ($($field:ident = $symbol:literal: fn($($argument:ty),*) -> $result:ty;)*) => {
        pub(super) struct Otf2 {
            $(pub(super) $field: unsafe extern "C" fn($($argument),*) -> $result,)*
            library: Library,
        }

        impl Otf2 {
            fn bind(library: Library) -> Result<Self, libloading::Error> {
                // SAFETY: the signatures are those of the headers of OTF2 2 and 3, and the
                // pointers live no longer than the library beside them.
                unsafe { Ok(Self { $($field: *library.get($symbol)?,)* library }) }
            }
        }
    };
}

functions! {
    on_error = "OTF2_Error_RegisterCallback": fn(Callback, Handle) -> Callback;
    describe = "OTF2_Error_GetDescription": fn(Code) -> *const c_char;
    open = "OTF2_Reader_Open": fn(*const c_char) -> Handle;
    set_serial = "OTF2_Reader_SetSerialCollectiveCallbacks": fn(Handle) -> Code;
    creator = "OTF2_Reader_GetCreator": fn(Handle, *mut *mut c_char) -> Code;
    declared_definitions = "OTF2_Reader_GetNumberOfGlobalDefinitions": fn(Handle, *mut u64) -> Code;
    global_reader = "OTF2_Reader_GetGlobalDefReader": fn(Handle) -> Handle;
    new_global_callbacks = "OTF2_GlobalDefReaderCallbacks_New": fn() -> Handle;
    register_global = "OTF2_Reader_RegisterGlobalDefCallbacks": fn(Handle, Handle, Handle, Handle) -> Code;
    read_global = "OTF2_Reader_ReadGlobalDefinitions": fn(Handle, Handle, u64, *mut u64) -> Code;
    select = "OTF2_Reader_SelectLocation": fn(Handle, u64) -> Code;
    open_definition_files = "OTF2_Reader_OpenDefFiles": fn(Handle) -> Code;
    open_event_files = "OTF2_Reader_OpenEvtFiles": fn(Handle) -> Code;
    local_reader = "OTF2_Reader_GetDefReader": fn(Handle, u64) -> Handle;
    read_local = "OTF2_Reader_ReadAllLocalDefinitions": fn(Handle, Handle, *mut u64) -> Code;
    close_local_reader = "OTF2_Reader_CloseDefReader": fn(Handle, Handle) -> Code;
    event_reader = "OTF2_Reader_GetEvtReader": fn(Handle, u64) -> Handle;
    new_event_callbacks = "OTF2_EvtReaderCallbacks_New": fn() -> Handle;
    register_events = "OTF2_Reader_RegisterEvtCallbacks": fn(Handle, Handle, Handle, Handle) -> Code;
    read_events = "OTF2_Reader_ReadLocalEvents": fn(Handle, Handle, u64, *mut u64) -> Code;
    close_event_reader = "OTF2_Reader_CloseEvtReader": fn(Handle, Handle) -> Code;
    has_attribute = "OTF2_AttributeList_TestAttributeByID": fn(Handle, u32) -> bool;
    string_attribute = "OTF2_AttributeList_GetStringRef": fn(Handle, u32, *mut u32) -> Code;
}

impl Otf2 {
    /// The library, or how to get it.
    pub(super) fn get() -> Result<&'static Self, String> {
        static LOADED: OnceLock<Result<Otf2, String>> = OnceLock::new();
        LOADED.get_or_init(Self::load).as_ref().map_err(String::clone)
    }

    fn load() -> Result<Self, String> {
        // SAFETY: libotf2 has no initialiser with effects outside itself.
        let open = |file: &std::ffi::OsStr| unsafe { Library::new(file) }.and_then(Self::bind).ok();
        match std::env::var_os(PATH_VARIABLE) {
            Some(file) => open(&file).ok_or(format!("{PATH_VARIABLE}={file:?} is not a loadable libotf2")),
            None => FILES.iter().find_map(|file| open(file.as_ref())).ok_or(format!(
                "libotf2 was not found: install it (Debian: libotf2-trace-dev) or name its file in {PATH_VARIABLE}"
            )),
        }
    }

    /// A function that sets one callback; `None` if this version has no such record.
    pub(super) fn setter(
        &self,
        name: &str,
    ) -> Option<unsafe extern "C" fn(Handle, Callback) -> Code> {
        // SAFETY: all setters take the set of callbacks and one function pointer.
        unsafe { self.library.get(name).ok().map(|symbol| *symbol) }
    }

    pub(super) fn check(&self, code: Code) -> Result<(), String> {
        if code == 0 {
            return Ok(());
        }
        // SAFETY: the library has a static description for every code, known or not.
        let description = unsafe { CStr::from_ptr((self.describe)(code)) };
        Err(format!("libotf2 says: {}", description.to_string_lossy()))
    }
}

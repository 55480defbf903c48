//! Paths as they are compared, shown and stored.

use std::path::{Path, PathBuf};

/// The directory that holds a file, without links and dots, so that places can be compared.
pub(crate) fn real_dir(file: &Path) -> PathBuf {
    let dir = file.parent().filter(|dir| !dir.as_os_str().is_empty()).unwrap_or(Path::new("."));
    dir.canonicalize().unwrap_or_else(|_| dir.to_owned())
}

/// A real path as the user would write it.
pub(crate) fn for_display(path: &Path) -> PathBuf {
    seen_from(&std::env::current_dir().unwrap_or_default(), path)
}

/// A real path as a user in the directory `here` would write it.
pub(crate) fn seen_from(here: &Path, path: &Path) -> PathBuf {
    match path.strip_prefix(here) {
        Ok(inside) if inside.as_os_str().is_empty() => ".".into(),
        Ok(inside) => inside.to_owned(),
        Err(_) => path.to_owned(),
    }
}

/// The whole numbers in a file's or a directory's name.
pub(crate) fn numbers_in(name: &str) -> impl Iterator<Item = u64> {
    name.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse().ok())
}

/// The number that a name starts with, as in `4242_results.db`.
pub(crate) fn leading_number(name: &str) -> Option<u64> {
    name.split_once('_')?.0.parse().ok()
}

/// The number in a file's name that is most likely a pid or a rank.
pub(crate) fn number_of(name: &str) -> Option<u64> {
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    leading_number(name).or_else(|| numbers_in(stem).last())
}

/// The rank in the name of a directory such as `rank.3`.
pub(crate) fn rank_of_dir(dir: &Path) -> Option<u32> {
    let rest = dir.file_name()?.to_str()?.strip_prefix("rank")?;
    rest.trim_start_matches(['.', '-', '_']).parse().ok()
}

/// For `#[serde(with)]`. A path need not be UTF-8, so each of its bytes is stored as one character.
pub(crate) mod stored {
    use std::ffi::OsString;
    use std::os::unix::ffi::{OsStrExt, OsStringExt};
    use std::path::PathBuf;

    use serde::de::DeserializeOwned;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub(crate) trait Paths {
        type Text: Serialize + DeserializeOwned;

        fn to_text(&self) -> Self::Text;
        fn from_text(text: Self::Text) -> Self;
    }

    impl Paths for PathBuf {
        type Text = String;

        fn to_text(&self) -> String {
            self.as_os_str().as_bytes().iter().copied().map(char::from).collect()
        }

        fn from_text(text: String) -> Self {
            OsString::from_vec(text.chars().map(|byte| byte as u8).collect()).into()
        }
    }

    impl<T: Paths> Paths for Option<T> {
        type Text = Option<T::Text>;

        fn to_text(&self) -> Self::Text {
            self.as_ref().map(T::to_text)
        }

        fn from_text(text: Self::Text) -> Self {
            text.map(T::from_text)
        }
    }

    impl<T: Paths> Paths for Vec<T> {
        type Text = Vec<T::Text>;

        fn to_text(&self) -> Self::Text {
            self.iter().map(T::to_text).collect()
        }

        fn from_text(text: Self::Text) -> Self {
            text.into_iter().map(T::from_text).collect()
        }
    }

    pub(crate) fn serialize<T: Paths, S: Serializer>(paths: &T, to: S) -> Result<S::Ok, S::Error> {
        paths.to_text().serialize(to)
    }

    pub(crate) fn deserialize<'de, T: Paths, D: Deserializer<'de>>(from: D) -> Result<T, D::Error> {
        T::Text::deserialize(from).map(T::from_text)
    }
}

//! The files that settings name.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::Error;
use super::text::MIB;

const LARGEST_FILE: usize = 4 * MIB;

/// A path, and the setting that gave it.
#[derive(Clone, Copy)]
pub(super) struct NamedFile<'a> {
    pub setting: &'a str,
    pub path: &'a str,
}

impl NamedFile<'_> {
    pub fn bytes(self) -> Result<Vec<u8>, Error> {
        let mut bytes = Vec::new();
        File::open(self.path)
            .and_then(|file| file.take(LARGEST_FILE as u64 + 1).read_to_end(&mut bytes))
            .map_err(|error| self.unusable(&error.to_string()))?;
        if bytes.len() > LARGEST_FILE {
            return Err(self.unusable(&format!("the file is over {} MiB", LARGEST_FILE / MIB)));
        }
        Ok(bytes)
    }

    /// The text, without the byte order mark and the newline that editors add.
    pub fn text(self) -> Result<String, Error> {
        let bytes = self.bytes()?;
        let text = str::from_utf8(&bytes).map_err(|_| self.unusable("the file is not UTF-8"))?;
        match text.trim_start_matches('\u{feff}').trim() {
            "" => Err(self.unusable("the file is empty")),
            text => Ok(text.to_owned()),
        }
    }

    /// Shows the path only if something is there: a secret can look just like a file's name.
    pub fn unusable(self, why: &str) -> Error {
        let Self { setting, path } = self;
        Error::Setup(if Path::new(path).exists() {
            format!("{setting} {path:?}: {why}")
        } else {
            format!(
                "{setting} names no file that can be read: {why}. It takes a file's path, not the \
                 file's contents. Its value is not shown, since it may be a secret."
            )
        })
    }
}

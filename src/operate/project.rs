//! A new crate with a contract in it.

use std::fs;
use std::path::Path;

use super::OperateError;

const FILES: [(&str, &str); 6] = [
    ("Cargo.toml", include_str!("../../template/Cargo.toml.in")),
    (".gitignore", "/target\n*.key\n"),
    ("README.md", include_str!("../../template/README.md")),
    ("src/lib.rs", include_str!("../../template/src/lib.rs")),
    ("src/tests.rs", include_str!("../../template/src/tests.rs")),
    ("src/main.rs", include_str!("../../template/src/main.rs")),
];

/// The words that Rust or Cargo keep for themselves, and this library's own name.
const RESERVED: &str = "abstract alloc as async await become box break build const continue core \
    covenantry crate deps do dyn else enum examples extern false final fn for gen if impl in \
    incremental let loop macro match mod move mut override priv proc_macro pub ref return self \
    static std struct super test trait true try type typeof unsafe unsized use virtual where while \
    yield";

/// Makes a crate in the new folder `path`, named as that is. It has a contract, tests that use the
/// checking tools, and a binary that writes the artifacts.
///
/// It depends on Covenantry at `library`, a checkout's path or a git URL. Without one it takes the
/// checkout that this was built from if that is still there, and otherwise this release's version.
///
/// # Errors
/// If the name is no crate's, `library` is no checkout, or the folder exists or cannot be made.
pub fn new_project(path: impl AsRef<Path>, library: Option<&str>) -> Result<(), OperateError> {
    let path = path.as_ref();
    let name = path.file_name().and_then(|name| name.to_str()).unwrap_or_default();
    let module = name.replace('-', "_");
    let is_name = name.starts_with(|first: char| first.is_ascii_alphabetic())
        && module.chars().all(|it| it.is_ascii_alphanumeric() || it == '_');
    if !is_name || RESERVED.split(' ').any(|word| word == module) {
        let why = "a crate's name starts with a letter, has only letters, digits, `-` and `_`, and is no reserved word";
        return Err(OperateError::in_file(path, why));
    }
    let dependency = dependency(library)?;
    let write = || -> std::io::Result<()> {
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        fs::create_dir(path)?;
        fs::create_dir(path.join("src"))?;
        FILES.into_iter().try_for_each(|(file, text)| {
            let text = text.replace("project_name", &module).replace("project-name", name);
            fs::write(path.join(file), text.replace("LIBRARY", &dependency))
        })
    };
    write().map_err(|why| OperateError::in_file(path, why))
}

/// What Cargo is told of where the library is. A JSON string is also one of TOML.
fn dependency(library: Option<&str>) -> Result<String, OperateError> {
    let quoted = |text: &str| serde_json::Value::from(text).to_string();
    let checkout = |path: &str| {
        let folder = fs::canonicalize(path).ok().filter(|it| it.join("Cargo.toml").is_file())?;
        Some(format!("path = {}", quoted(folder.to_str()?)))
    };
    match library {
        Some(url) if url.contains("://") => Ok(format!("git = {}", quoted(url))),
        Some(path) => checkout(path).ok_or_else(|| {
            OperateError::in_file(Path::new(path), "this is no checkout of Covenantry")
        }),
        None => Ok(checkout(env!("CARGO_MANIFEST_DIR"))
            .unwrap_or_else(|| format!("version = {}", quoted(env!("CARGO_PKG_VERSION"))))),
    }
}

use anyhow::{Result, bail, ensure};
use provium::ErrorKind;

/// Checks that `result` is an error of `kind` whose message has each of `words`.
///
/// # Errors
///
/// It is not.
pub fn ensure_error<T>(
    result: provium::Result<T>,
    kind: ErrorKind,
    words: &[&str],
) -> Result<provium::Error> {
    let Err(error) = result else { bail!("it succeeded where {kind:?} was due") };
    let message = error.to_string();
    ensure!(error.kind() == kind, "{error:?} is not {kind:?}");
    ensure!(words.iter().all(|word| message.contains(word)), "{message:?} lacks one of {words:?}");
    Ok(error)
}

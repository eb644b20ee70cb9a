//! What ends the process, other than the CLI's own call to shut down.

use std::io::{self, Write};
use std::time::Duration;

use tokio::time::sleep;

const PROBE_INTERVAL: Duration = Duration::from_secs(1);

/// Returns once the CLI has died. The CLI reads and discards our standard output for as long as it
/// lives, so a write that fails shows its death on every platform, and through a wrapper script.
pub async fn cli_gone() {
    while writeln!(io::stdout()).is_ok() {
        sleep(PROBE_INTERVAL).await;
    }
}

/// Takes over the signals, and gives a future that ends at SIGTERM.
///
/// Ctrl-C reaches the whole process group. Dying of it would lose the object being created, so it
/// is ignored, and the CLI calls StopProvider.
#[cfg(unix)]
pub fn terminated() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let ignored = signal(SignalKind::interrupt())?;
    let mut terminations = signal(SignalKind::terminate())?;
    Ok(async move {
        let _ignored = ignored;
        terminations.recv().await;
    })
}

/// Takes over Ctrl-C. Windows has no SIGTERM, so the future never ends.
#[cfg(windows)]
pub fn terminated() -> io::Result<impl Future<Output = ()>> {
    let ignored = tokio::signal::windows::ctrl_c()?;
    Ok(async move {
        let _ignored = ignored;
        std::future::pending().await
    })
}

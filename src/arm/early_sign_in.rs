//! Exchanging an OIDC token that nobody renews, before its few minutes are over.

use std::time::{Duration, SystemTime};

use tokio_util::sync::CancellationToken;

use super::sign_in::jwt;
use super::{Client, Deadline, Error, Secret};

/// No OIDC token that is worth hurrying for lives longer.
const GIVE_UP_AFTER: Duration = Duration::from_secs(10 * 60);
/// Most commands have ended by then, and so ask for no token that they do not use.
const LONGEST_DELAY: Duration = Duration::from_secs(60);

impl Client {
    /// If the settings give an OIDC token, exchanges it in the background while it is valid, for
    /// Resource Manager and for `later_scope`. A failure is left for the first caller who needs the
    /// token to report.
    pub fn sign_in_early(&self, later_scope: String, cancel: CancellationToken) {
        let settings = self.settings();
        let is_given = |name| settings.text(name).is_some();
        if settings.flag("use_oidc") != Some(true)
            || !(is_given("oidc_token") || is_given("oidc_token_file_path"))
        {
            return;
        }
        let (client, deadline) = (self.clone(), Deadline::new(GIVE_UP_AFTER, cancel));
        tokio::spawn(async move {
            if let Err(error) = client.exchange_given_token(&later_scope, &deadline).await {
                tracing::info!("could not sign in ahead of need: {error}");
            }
        });
    }

    async fn exchange_given_token(&self, later: &str, deadline: &Deadline) -> Result<(), Error> {
        let session = self.session(deadline).await?;
        let Some(given) = session.sign_in.given_oidc_token() else { return Ok(()) };
        let own = session.cloud.scope();
        if self.settings().text("oidc_token").is_some() {
            self.token(&own, deadline).await?;
        }
        deadline.sleep(safe_delay(&given)).await?;
        self.token(&own, deadline).await?;
        self.token(later, deadline).await.map(drop)
    }
}

/// Half of what is left of the token's life, at most.
fn safe_delay(token: &Secret) -> Duration {
    let Some(expiry) = jwt::claim(token, "exp").and_then(|seconds| seconds.as_u64()) else {
        return LONGEST_DELAY;
    };
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    (Duration::from_secs(expiry).saturating_sub(now) / 2).min(LONGEST_DELAY)
}

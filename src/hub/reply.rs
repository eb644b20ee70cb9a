//! From a hub's reply to a value or an error.

use std::io::{self, BufReader, Read};

use http::Response;
use http_body_util::BodyExt;
use kube::client::Body;
use serde::de::DeserializeOwned;
use tokio::sync::mpsc;

use super::HubError;
use super::client::SILENCE_TIMEOUT;

/// More than any Kubernetes `Status` that is worth reading.
const LONGEST_ERROR_BODY: usize = 256 * 1024;
const BUFFERED_CHUNKS: usize = 4;

/// Parses the body while it arrives. One placement's status can take over a megabyte, so a list
/// of them is never held as text.
pub(super) async fn read<T: DeserializeOwned + Send + 'static>(
    response: Response<Body>,
    host: &str,
    token: &str,
) -> Result<T, HubError> {
    let (status, mut body) = (response.status(), response.into_body());
    if !status.is_success() {
        let mut text = Vec::new();
        while text.len() < LONGEST_ERROR_BODY
            && let Ok(Some(chunk)) = next_chunk(&mut body, host).await
        {
            text.extend(chunk);
        }
        // A proxy's error page may quote the request's headers.
        let text = String::from_utf8_lossy(&text).replace(token, "<token>");
        return Err(HubError::from_reply(status, &text));
    }

    let (sender, receiver) = mpsc::channel(BUFFERED_CHUNKS);
    let reader = BufReader::new(Chunks { receiver, current: io::Cursor::default() });
    let parser = tokio::task::spawn_blocking(|| serde_json::from_reader(reader));
    while let Some(chunk) = next_chunk(&mut body, host).await?
        && sender.send(chunk).await.is_ok()
    {}
    drop(sender);
    parser.await.map_err(HubError::malformed)?.map_err(HubError::malformed)
}

async fn next_chunk(body: &mut Body, host: &str) -> Result<Option<Vec<u8>>, HubError> {
    let frame = tokio::time::timeout(SILENCE_TIMEOUT, body.frame()).await;
    let frame = frame.map_err(|_| HubError::silent(host))?.transpose();
    let frame = frame.map_err(|error| HubError::from_kube(error, host))?;
    Ok(frame.map(|frame| frame.into_data().unwrap_or_default().into()))
}

/// A body as a blocking reader, which ends when its sender is dropped.
struct Chunks {
    receiver: mpsc::Receiver<Vec<u8>>,
    current: io::Cursor<Vec<u8>>,
}

impl Read for Chunks {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.current.position() == self.current.get_ref().len() as u64 {
            let Some(chunk) = self.receiver.blocking_recv() else { return Ok(0) };
            self.current = io::Cursor::new(chunk);
        }
        self.current.read(buffer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn an_error_never_quotes_the_token() {
        let page = Body::from(b"Blocked: Authorization: Bearer s3cret".to_vec());
        let response = Response::builder().status(403).body(page).unwrap();
        let error = read::<()>(response, "hub", "s3cret").await.unwrap_err().to_string();
        assert!(error.ends_with("Blocked: Authorization: Bearer <token>"), "{error}");
    }
}

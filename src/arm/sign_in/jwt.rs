//! Reading a token's claims as hints. Nothing is verified, so nothing may be trusted.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde_json::Value;

use crate::arm::Secret;

pub fn claim(token: &Secret, name: &str) -> Option<Value> {
    let payload = URL_SAFE_NO_PAD.decode(token.expose().split('.').nth(1)?).ok()?;
    serde_json::from_slice::<Value>(&payload).ok()?.get_mut(name).map(Value::take)
}

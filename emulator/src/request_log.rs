//! The log of requests that tests inspect.

use std::collections::{HashSet, VecDeque};

use serde::Serialize;
use serde_json::{Value, json};

use crate::http::{Kind, Request};
use crate::sign_in;

/// Older entries are dropped, so that an emulator left running does not grow without end.
const CAPACITY: usize = 200_000;

#[derive(Serialize)]
struct Entry {
    sequence: u64,
    at_ms: i64,
    connection: u64,
    kind: Kind,
    method: String,
    path: String,
    query: String,
    if_match: Option<String>,
    if_none_match: Option<String>,
    user_agent: Option<String>,
    client_id: Option<String>,
    authorized: bool,
    body: Value,
    status: Option<u16>,
    fault: Option<&'static str>,
}

#[derive(Default)]
pub struct RequestLog {
    entries: VecDeque<Entry>,
    last_sequence: u64,
}

impl RequestLog {
    /// Adds an entry with no status yet, and returns its sequence number.
    pub fn add(
        &mut self,
        request: &Request,
        at_ms: i64,
        client_id: Option<String>,
        fault: Option<&'static str>,
    ) -> u64 {
        let kind = Kind::of(&request.path);
        let header = |name| request.header(name).map(String::from);
        self.last_sequence += 1;
        if self.entries.len() == CAPACITY {
            self.entries.pop_front();
        }
        self.entries.push_back(Entry {
            sequence: self.last_sequence,
            at_ms,
            connection: request.connection,
            kind,
            method: request.method.to_string(),
            path: request.path.clone(),
            query: request.query.clone(),
            if_match: header("if-match"),
            if_none_match: header("if-none-match"),
            user_agent: header("user-agent"),
            client_id,
            authorized: request.headers.contains_key("authorization"),
            body: match kind {
                Kind::Token | Kind::Msi => sign_in::describe(request, kind),
                _ => serde_json::from_slice(&request.body).unwrap_or_default(),
            },
            status: None,
            fault,
        });
        self.last_sequence
    }

    pub fn set_status(&mut self, sequence: u64, status: u16) {
        if let Some(entry) = self.entries.iter_mut().rev().find(|entry| entry.sequence == sequence)
        {
            entry.status = Some(status);
        }
    }

    pub fn since(&self, sequence: u64) -> Value {
        let first = self.entries.partition_point(|entry| entry.sequence <= sequence);
        let requests: Vec<&Entry> = self.entries.range(first..).collect();
        let connections: HashSet<u64> = requests.iter().map(|entry| entry.connection).collect();
        json!({ "requests": requests, "connections": connections.len() })
    }

    pub fn clear(&mut self) {
        self.entries.clear();
    }
}

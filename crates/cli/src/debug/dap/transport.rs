//! The protocol's messages on standard input and output.
//!
//! The library's own server drops the number of a request that it cannot read, which then gets no answer.

use std::io::{self, BufRead, Read, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver};

use emmy_dap_types::base_message::{BaseMessage, Sendable};
use emmy_dap_types::events::Event;
use emmy_dap_types::requests::{Command, Request};
use emmy_dap_types::responses::{Response, ResponseBody, ResponseMessage};
use serde_json::{Value, json};

pub struct Incoming {
    pub number: i64,
    pub name: String,
    pub command: Result<Command, String>,
}

/// Reads on a thread of its own, so that a request to pause or to end can set the flag during a move.
pub fn requests(is_paused: Arc<AtomicBool>) -> Receiver<io::Result<Incoming>> {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        while let Some(request) = read(&mut io::stdin().lock()).transpose() {
            let (goes_on, name) = (request.is_ok(), request.as_ref().map_or("", |request| &request.name));
            is_paused.fetch_or(["pause", "disconnect", "terminate"].contains(&name), Relaxed);
            if sender.send(request).is_err() || !goes_on {
                break;
            }
        }
        is_paused.store(true, Relaxed);
    });
    receiver
}

fn read(input: &mut impl BufRead) -> io::Result<Option<Incoming>> {
    let mut length = None;
    loop {
        let Some(line) = input.lines().next().transpose()? else { return Ok(None) };
        match line.split_once(':') {
            Some((name, value)) if name.eq_ignore_ascii_case("Content-Length") => length = value.trim().parse().ok(),
            Some(_) => {}
            None => break,
        }
    }
    let length = length.ok_or_else(|| io::Error::other("a message lacks its Content-Length"))?;
    let mut message: serde_json::Map<String, Value> = serde_json::from_reader(input.take(length))?;
    let arguments = message.entry("arguments").or_insert(Value::Null);
    if arguments.is_null() {
        *arguments = json!({});
    }
    let message = Value::Object(message);
    let (number, name) =
        (message["seq"].as_i64().unwrap_or_default(), message["command"].as_str().unwrap_or_default().to_owned());
    let command =
        serde_json::from_value::<Request>(message).map(|request| request.command).map_err(|error| error.to_string());
    Ok(Some(Incoming { number, name, command }))
}

/// A client that has gone is noticed by the end of its requests.
#[derive(Default)]
pub struct Sender(std::cell::Cell<i64>);

impl Sender {
    pub fn event(&self, event: Event) {
        self.send(Sendable::Event(event), None);
    }

    pub fn respond(&self, request_seq: i64, command: &str, outcome: Result<ResponseBody, String>) {
        let (success, message) = (outcome.is_ok(), outcome.as_ref().err().cloned().map(ResponseMessage::Error));
        self.send(
            Sendable::Response(Response { request_seq, success, message, body: outcome.ok(), error: None }),
            Some(command),
        );
    }

    fn send(&self, message: Sendable, command: Option<&str>) {
        self.0.set(self.0.get() + 1);
        let mut message = json!(BaseMessage { seq: self.0.get(), message });
        if let Some(command) = command {
            message["command"] = command.into();
        }
        drop_nulls(&mut message);
        let (text, mut out) = (message.to_string(), io::stdout().lock());
        let _ = write!(out, "Content-Length: {}\r\n\r\n{text}", text.len()).and_then(|()| out.flush());
    }
}

/// The protocol has a field left out where the library writes a null.
fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => fields.retain(|_, field| {
            drop_nulls(field);
            !field.is_null()
        }),
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}

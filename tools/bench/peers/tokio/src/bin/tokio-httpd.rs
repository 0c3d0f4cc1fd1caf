//! weft-httpd's routes, but for `/metrics`, on tokio's work-stealing runtime:
//! `tokio-httpd --port N --cores N [--rwlock]`. It reads only a request's first line, and takes no
//! bodies. `/count` and `/tally` share a map of 1,024 mutexes, or read-write locks with `--rwlock`.

use std::collections::hash_map::{DefaultHasher, HashMap};
use std::hash::{Hash, Hasher};
use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::sync::{Mutex, RwLock};
use std::time::{Duration, Instant};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::runtime::Builder;

const LOCKS: usize = 1024;
const LONGEST_HEAD: usize = 16 << 10;
const LONGEST_SPIN_US: u64 = 1_000_000;
const END_OF_HEAD: &[u8] = b"\r\n\r\n";

type Counts = HashMap<String, u64>;

#[repr(align(64))]
enum Lock {
    Plain(Mutex<Counts>),
    ReadWrite(RwLock<Counts>),
}

impl Lock {
    fn write(&self, work: impl FnOnce(&mut Counts) -> u64) -> u64 {
        match self {
            Lock::Plain(lock) => work(&mut lock.lock().unwrap()),
            Lock::ReadWrite(lock) => work(&mut lock.write().unwrap()),
        }
    }

    fn read(&self, work: impl FnOnce(&Counts) -> u64) -> u64 {
        match self {
            Lock::Plain(lock) => work(&lock.lock().unwrap()),
            Lock::ReadWrite(lock) => work(&lock.read().unwrap()),
        }
    }
}

enum Body {
    Text(&'static str),
    Count(u64),
}

fn lock_of<'a>(locks: &'a [Lock], key: &str) -> &'a Lock {
    let mut hasher = DefaultHasher::new();
    key.hash(&mut hasher);
    &locks[hasher.finish() as usize % LOCKS]
}

fn spin(microseconds: u64) {
    if microseconds > 0 {
        let until = Instant::now() + Duration::from_micros(microseconds);
        while Instant::now() < until {}
    }
}

fn increment(counts: &mut Counts, key: &str) -> u64 {
    match counts.get_mut(key) {
        Some(count) => {
            *count += 1;
            *count
        }
        None => *counts.entry(key.to_owned()).or_insert(1),
    }
}

/// The status and the body.
fn answer(head: &[u8], locks: &[Lock]) -> (&'static str, Body) {
    let mut words = head.split(|byte| *byte == b' ');
    if words.next() != Some(b"GET") {
        return ("405 Method Not Allowed", Body::Text("only GET"));
    }
    let target = String::from_utf8_lossy(words.next().unwrap_or_default());
    let (path, text) = target.split_once("?us=").unwrap_or((&target, "0"));
    let microseconds = match text.parse() {
        Ok(value @ 0..=LONGEST_SPIN_US) => value,
        _ => return ("400 Bad Request", Body::Text("us is out of range")),
    };
    let body = match path.rsplit_once('/') {
        Some(("", "" | "spin")) => {
            spin(microseconds);
            Body::Text("ok")
        }
        Some(("/count" | "/tally", key)) => Body::Count(lock_of(locks, key).write(|counts| {
            spin(microseconds);
            increment(counts, key)
        })),
        Some(("/peek", key)) => Body::Count(lock_of(locks, key).read(|counts| {
            spin(microseconds);
            counts.get(key).copied().unwrap_or(0)
        })),
        _ => return ("404 Not Found", Body::Text("not found")),
    };
    ("200 OK", body)
}

fn write_reply(output: &mut Vec<u8>, status: &str, body: &str) -> io::Result<()> {
    let length = body.len();
    Write::write_fmt(
        output,
        format_args!("HTTP/1.1 {status}\r\nContent-Length: {length}\r\n\r\n{body}"),
    )
}

fn head_size(input: &[u8]) -> Option<usize> {
    let start = input.windows(END_OF_HEAD.len()).position(|bytes| bytes == END_OF_HEAD)?;
    Some(start + END_OF_HEAD.len())
}

/// As in weft-httpd, replies are sent when the requests that have arrived are all answered.
async fn converse(mut client: TcpStream, locks: &[Lock]) -> io::Result<()> {
    let mut input = Vec::with_capacity(4096);
    let mut output = Vec::new();
    while input.len() < LONGEST_HEAD && client.read_buf(&mut input).await? > 0 {
        let mut used = 0;
        while let Some(size) = head_size(&input[used..]) {
            match answer(&input[used..used + size], locks) {
                (status, Body::Text(text)) => write_reply(&mut output, status, text)?,
                (status, Body::Count(count)) => {
                    write_reply(&mut output, status, &count.to_string())?
                }
            }
            used += size;
        }
        input.drain(..used);
        client.write_all(&output).await?;
        output.clear();
    }
    Ok(())
}

fn main() -> io::Result<()> {
    let words = peers::arguments();
    let port = peers::option(&words, "--port");
    let cores: NonZeroUsize = peers::option(&words, "--cores");
    let runtime = Builder::new_multi_thread().worker_threads(cores.get()).enable_io().build()?;
    let new_lock = |_| match words.iter().any(|word| word == "--rwlock") {
        true => Lock::ReadWrite(RwLock::default()),
        false => Lock::Plain(Mutex::default()),
    };
    let locks: &'static [Lock] = (0..LOCKS).map(new_lock).collect::<Vec<_>>().leak();
    // Spawned, so that only the workers run anything.
    runtime.block_on(runtime.spawn(peers::serve(port, move |client| converse(client, locks))))?
}

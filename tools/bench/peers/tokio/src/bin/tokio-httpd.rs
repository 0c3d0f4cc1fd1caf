//! weft-httpd's `GET /` and `GET /spin?us=N` on tokio's work-stealing runtime:
//! `tokio-httpd --port N --cores N`. It reads only a request's first line, and takes no bodies.

use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::time::{Duration, Instant};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::runtime::Builder;

const LONGEST_HEAD: usize = 16 << 10;
const LONGEST_SPIN_US: u64 = 1_000_000;
const END_OF_HEAD: &[u8] = b"\r\n\r\n";

fn spin(span: Duration) {
    let until = Instant::now() + span;
    while Instant::now() < until {}
}

/// The status and the body.
fn answer(head: &[u8]) -> (&'static str, &'static str) {
    let mut words = head.split(|byte| *byte == b' ');
    if words.next() != Some(b"GET") {
        return ("405 Method Not Allowed", "only GET");
    }
    let target = String::from_utf8_lossy(words.next().unwrap_or_default());
    match target.strip_prefix("/spin?us=").map(str::parse) {
        Some(Ok(microseconds @ 0..=LONGEST_SPIN_US)) => spin(Duration::from_micros(microseconds)),
        Some(_) => return ("400 Bad Request", "us is out of range"),
        None if target == "/" => {}
        None => return ("404 Not Found", "not found"),
    }
    ("200 OK", "ok")
}

fn head_size(input: &[u8]) -> Option<usize> {
    let start = input.windows(END_OF_HEAD.len()).position(|bytes| bytes == END_OF_HEAD)?;
    Some(start + END_OF_HEAD.len())
}

/// As in weft-httpd, replies are sent when the requests that have arrived are all answered.
async fn converse(mut client: TcpStream) -> io::Result<()> {
    let mut input = Vec::with_capacity(4096);
    let mut output = Vec::new();
    while input.len() < LONGEST_HEAD && client.read_buf(&mut input).await? > 0 {
        let mut used = 0;
        while let Some(size) = head_size(&input[used..]) {
            let (status, body) = answer(&input[used..used + size]);
            let length = body.len();
            Write::write_fmt(
                &mut output,
                format_args!("HTTP/1.1 {status}\r\nContent-Length: {length}\r\n\r\n{body}"),
            )?;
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
    // Spawned, so that only the workers run anything.
    runtime.block_on(runtime.spawn(peers::serve(port, converse)))?
}

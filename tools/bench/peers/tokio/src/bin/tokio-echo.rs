//! A TCP echo server on one thread: `tokio-echo --port N`.

use std::io;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::runtime::Builder;

async fn echo(mut client: TcpStream) -> io::Result<()> {
    let mut buffer = vec![0; 4096];
    loop {
        match client.read(&mut buffer).await? {
            0 => return Ok(()),
            size => client.write_all(&buffer[..size]).await?,
        }
    }
}

fn main() -> io::Result<()> {
    let port = peers::option(&peers::arguments(), "--port");
    let runtime = Builder::new_current_thread().enable_io().build()?;
    runtime.block_on(peers::serve(port, echo))
}

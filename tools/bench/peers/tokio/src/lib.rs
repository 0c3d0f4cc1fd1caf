//! What the tokio peers share: their command line, and accepting connections.

use std::future::Future;
use std::io;
use std::str::FromStr;
use tokio::net::{TcpListener, TcpStream};

pub fn fail(message: &str) -> ! {
    eprintln!("{message}");
    std::process::exit(1)
}

/// The arguments, with `--name=value` taken as two. Answers `--version` and exits.
pub fn arguments() -> Vec<String> {
    let words: Vec<String> = std::env::args()
        .skip(1)
        .flat_map(|word| word.splitn(2, '=').map(String::from).collect::<Vec<_>>())
        .collect();
    if words == ["--version"] {
        println!("{}", env!("PEER_VERSION"));
        std::process::exit(0);
    }
    words
}

/// The number that follows `name`.
pub fn option<T: FromStr>(words: &[String], name: &str) -> T {
    let value = words.iter().skip_while(|word| *word != name).nth(1);
    value
        .and_then(|text| text.parse().ok())
        .unwrap_or_else(|| fail(&format!("expected {name} N")))
}

/// Gives each connection a task. Port 0 picks a free one.
pub async fn serve<F>(port: u16, handler: impl Fn(TcpStream) -> F) -> io::Result<()>
where
    F: Future<Output = io::Result<()>> + Send + 'static,
{
    let listener = TcpListener::bind(("127.0.0.1", port)).await?;
    println!("listening on {}", listener.local_addr()?);
    loop {
        let (client, _) = listener.accept().await?;
        client.set_nodelay(true)?;
        tokio::spawn(handler(client));
    }
}

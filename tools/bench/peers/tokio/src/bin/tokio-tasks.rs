//! The primitives on tokio's single-threaded runtime: `tokio-tasks WORK MILLISECONDS`.

use std::future::Future;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};
use tokio::runtime::Builder;
use tokio::sync::mpsc;
use tokio::task::yield_now;
use tokio::time::sleep;

/// As in timing.hpp.
async fn time_batches<F: Future>(length: Duration, operations: u32, batch: fn() -> F) {
    let mut nanoseconds = 0.0;
    for span in [length / 5, length] {
        let start = Instant::now();
        let mut done = 0.0;
        while done == 0.0 || start.elapsed() < span {
            batch().await;
            done += f64::from(operations);
        }
        nanoseconds = start.elapsed().as_secs_f64() * 1e9 / done;
    }
    println!("ns {nanoseconds}");
}

async fn spawn_and_join() {
    for _ in 0..1000 {
        tokio::spawn(async {}).await.unwrap();
    }
}

async fn start_all_then_join<F>(count: usize, body: impl Fn() -> F)
where
    F: Future<Output = ()> + Send + 'static,
{
    let all: Vec<_> = (0..count).map(|_| tokio::spawn(body())).collect();
    for each in all {
        each.await.unwrap();
    }
}

async fn yield_often() {
    for _ in 0..1000 {
        yield_now().await;
    }
}

async fn ping_pong() {
    let (there, mut arrivals) = mpsc::channel(1);
    let (back, mut returns) = mpsc::channel(1);
    tokio::spawn(async move {
        while let Some(ball) = arrivals.recv().await {
            back.send(ball).await.unwrap();
        }
    });
    for ball in 0..10_000 {
        there.send(ball).await.unwrap();
        returns.recv().await.unwrap();
    }
}

async fn short_sleeps(length: Duration) {
    const ASKED: Duration = Duration::from_micros(100);
    let mut taken = Vec::new();
    let end = Instant::now() + length;
    while taken.is_empty() || Instant::now() < end {
        let start = Instant::now();
        sleep(ASKED).await;
        taken.push(start.elapsed());
    }
    taken.sort();
    println!("median_us {}", taken[(taken.len() - 1) / 2].as_secs_f64() * 1e6);
    println!("early {}", taken.partition_point(|each| *each < ASKED));
}

fn resident_bytes() -> f64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let mut words = status.split_whitespace().skip_while(|word| *word != "VmRSS:");
    words.nth(1).unwrap().parse::<f64>().unwrap() * 1024.0
}

async fn sleepers() {
    const COUNT: usize = 1_000_000;
    static STARTED: AtomicUsize = AtomicUsize::new(0);
    let before = resident_bytes();
    for _ in 0..COUNT {
        tokio::spawn(async {
            STARTED.fetch_add(1, Relaxed);
            sleep(Duration::from_secs(3600)).await;
        });
    }
    while STARTED.load(Relaxed) < COUNT {
        yield_now().await;
    }
    println!("bytes {}", (resident_bytes() - before) / COUNT as f64);
}

fn main() {
    const USAGE: &str = "expected WORK MILLISECONDS, or --version";
    let words = peers::arguments();
    let (work, length) = match (words.len(), words.get(1).map(|text| text.parse())) {
        (2, Some(Ok(milliseconds))) => (words[0].clone(), Duration::from_millis(milliseconds)),
        _ => peers::fail(USAGE),
    };
    // A driver that the work does not need would only slow the scheduler.
    let mut builder = Builder::new_current_thread();
    if work.starts_with("sleep") {
        builder.enable_time();
    }
    let runtime = builder.build().unwrap();
    // In a task, which is cheaper to wake than the future that `block_on` is given.
    let task = runtime.spawn(async move {
        match work.as_str() {
            "spawn" => time_batches(length, 1000, spawn_and_join).await,
            "burst" => {
                time_batches(length, 10_000, || start_all_then_join(10_000, || async {})).await
            }
            "yield" => {
                time_batches(length, 100 * 1000, || start_all_then_join(100, yield_often)).await
            }
            "ping-pong" => time_batches(length, 10_000, ping_pong).await,
            "sleep" => short_sleeps(length).await,
            "sleepers" => sleepers().await,
            _ => peers::fail(USAGE),
        }
    });
    runtime.block_on(task).unwrap();
}

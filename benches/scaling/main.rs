//! Runs each public operation at one size and at ten times it, and fails if the larger takes over
//! fifteen times the time or the memory.
//!
//! Run with `cargo bench --features cli --bench scaling`, and add `-- WORD` for only the operations
//! whose names have that word. Each measurement has a process of its own.

mod contracts;
mod operations;

use std::io::{self, Write};
use std::process::{Command, ExitCode, Stdio};
use std::time::{Duration, Instant};

use operations::{Operation, all};

const FACTOR: usize = 10;
const MOST_GROWTH: f64 = 15.0;
/// Below this, memory is the allocator's and the program's own, and not the operation's.
const LEAST_MEGABYTES: f64 = 1.0;
/// An operation is repeated for at least this many seconds, and the mean counts.
const REPEATING: f64 = 0.3;
/// A measurement that takes longer is stopped, and fails.
const PATIENCE: Duration = Duration::from_secs(60);

/// A figure of `/proc/self/status`, in megabytes.
fn megabytes(key: &str) -> Option<f64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix(key))?;
    Some(line.split_whitespace().next()?.parse::<f64>().ok()? / 1024.0)
}

/// The processor time of this process and its children, which other work on the machine leaves alone.
fn processor_seconds() -> Option<f64> {
    const TICKS_A_SECOND: f64 = 100.0;
    let stat = std::fs::read_to_string("/proc/self/stat").ok()?;
    // After the name come 11 other fields, and then the user and system ticks of each.
    let ticks = stat.rsplit_once(") ")?.1.split(' ').skip(11).take(4);
    Some(ticks.map(|ticks| ticks.parse::<f64>().ok()).sum::<Option<f64>>()? / TICKS_A_SECOND)
}

/// The seconds of one run, and the most megabytes that it and its inputs held.
fn measure(operation: &Operation, size: usize) -> [f64; 2] {
    let at_start = megabytes("VmRSS:");
    let mut run = (operation.prepare)(size);
    // This resets the peak, so that what the preparation held and freed does not count.
    drop(std::fs::write("/proc/self/clear_refs", "5"));
    let (clock, processor) = (Instant::now(), processor_seconds());
    let spent = || match processor.zip(processor_seconds()) {
        Some((before, now)) => now - before,
        None => clock.elapsed().as_secs_f64(),
    };
    run();
    let held = megabytes("VmHWM:").zip(at_start).map_or(0.0, |(peak, start)| peak - start);
    let mut runs: u32 = 1;
    while spent() < REPEATING {
        let more = runs.div_ceil(4);
        (0..more).for_each(|_| run());
        runs += more;
    }
    [spent() / f64::from(runs), held.max(LEAST_MEGABYTES)]
}

/// Nothing, if the process fails or is too slow.
fn measure_apart(name: &str, size: usize) -> io::Result<Option<[f64; 2]>> {
    let mut command = Command::new(std::env::current_exe()?);
    let mut child =
        command.args(["--one", name, &size.to_string()]).stdout(Stdio::piped()).spawn()?;
    let start = Instant::now();
    while child.try_wait()?.is_none() {
        if start.elapsed() > PATIENCE {
            child.kill()?;
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    Ok(serde_json::from_slice(&child.wait_with_output()?.stdout).ok())
}

/// The figures at both sizes. A busy machine only adds time, so a failing pair is measured again.
fn compare(operation: &Operation) -> io::Result<Option<[[f64; 2]; 2]>> {
    const TRIES: usize = 3;
    let mut best = [[f64::MAX; 2]; 2];
    for _ in 0..TRIES {
        for (best, size) in best.iter_mut().zip([operation.size, FACTOR * operation.size]) {
            let Some(found) = measure_apart(operation.name, size)? else { return Ok(None) };
            *best = [best[0].min(found[0]), best[1].min(found[1])];
        }
        if !(MOST_GROWTH..3.0 * MOST_GROWTH).contains(&(best[1][0] / best[0][0])) {
            break;
        }
    }
    Ok(Some(best))
}

fn main() -> io::Result<ExitCode> {
    let arguments: Vec<String> =
        std::env::args().skip(1).filter(|word| word != "--bench").collect();
    let mut out = io::stdout();
    if let [flag, name, size] = arguments.as_slice()
        && flag == "--one"
    {
        let operation = all().into_iter().find(|each| each.name == name).expect("it is listed");
        writeln!(out, "{:?}", measure(&operation, size.parse().expect("a size is a number")))?;
        return Ok(ExitCode::SUCCESS);
    }
    let is_wanted = |each: &Operation| {
        arguments.is_empty() || arguments.iter().any(|word| each.name.contains(word))
    };
    let operations: Vec<Operation> = all().into_iter().filter(is_wanted).collect();
    writeln!(out, "{:36}{:>8}{:>11}{:>8}{:>8}{:>8}", "", "size", "ms", "growth", "MB", "growth")?;
    let mut passed = 0;
    for operation in &operations {
        write!(out, "{:36}{:>8}", operation.name, FACTOR * operation.size)?;
        let Some([small, [seconds, megabytes]]) = compare(operation)? else {
            writeln!(out, "  FAILED, or took over {PATIENCE:?}")?;
            continue;
        };
        let (time, memory) = (seconds / small[0], megabytes / small[1]);
        let is_linear = time.max(memory) <= MOST_GROWTH;
        let (milliseconds, verdict) = (1e3 * seconds, if is_linear { "" } else { "  FAILED" });
        writeln!(out, "{milliseconds:>11.3}{time:>8.1}{megabytes:>8.0}{memory:>8.1}{verdict}")?;
        passed += usize::from(is_linear);
    }
    writeln!(out, "{passed} of {} grow at most {MOST_GROWTH} times", operations.len())?;
    Ok(if passed == operations.len() && passed > 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

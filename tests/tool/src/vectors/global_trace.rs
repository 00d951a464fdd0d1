//! The files of SP1's Global trace. `tests/vectors/global/README.md` describes them.

use anyhow::{Context, Result, bail, ensure};
use provium::{Backend, Device, KoalaBear, Stream};
use provium_sp1::{GlobalEvent, GlobalTrace};
use provium_testkit::SplitMix64;
use serde::Deserialize;
use serde_json::Value;

use crate::sha256_of_values;

#[derive(Deserialize)]
struct Case {
    num_events: usize,
    width: usize,
    height: usize,
    events: Option<Vec<[u32; 10]>>,
    generator: Option<Generator>,
    digest: Point,
    trace_sha256: String,
    #[serde(default)]
    columns: Vec<Vec<u32>>,
    #[serde(default)]
    column_sha256_prefix: Vec<String>,
}

#[derive(Deserialize)]
struct Generator {
    name: String,
    seed: u64,
}

#[derive(Deserialize)]
struct Point {
    x: [u32; 7],
    y: [u32; 7],
}

pub fn run(device: &Device, case: &Value) -> Result<()> {
    let case = Case::deserialize(case)?;
    let stream = device.stream();
    let trace = GlobalTrace::generate(&stream, &events(&case)?)?.wait()?;
    let matrix = trace.matrix();
    let shape = (trace.event_count(), matrix.rows(), matrix.columns());
    let wanted = (case.num_events, case.height, case.width);
    ensure!(shape == wanted, "events, rows and columns are {shape:?} instead of {wanted:?}");

    let cells = stream.download(matrix.into_slice())?;
    for (index, column) in cells.chunks(case.height).enumerate() {
        if let Some(wanted) = case.columns.get(index) {
            let found: Vec<_> = column.iter().map(|cell| cell.value()).collect();
            ensure!(found == *wanted, "column {index} is {found:?} instead of {wanted:?}");
        }
        if let Some(prefix) = case.column_sha256_prefix.get(index) {
            ensure!(
                sha256_of_values(column).starts_with(prefix),
                "column {index} has another hash"
            );
        }
    }
    let hash = sha256_of_values(&cells);
    let digest = trace.digest().to_words();
    ensure!(hash == case.trace_sha256, "the SHA-256 is {hash} instead of {}", case.trace_sha256);
    ensure!(digest == *[case.digest.x, case.digest.y].as_flattened(), "the digest is {digest:?}");
    Ok(())
}

fn events(case: &Case) -> Result<Vec<GlobalEvent>> {
    match (&case.events, &case.generator) {
        (Some(events), _) => events.iter().copied().map(event).collect(),
        (None, Some(Generator { name, seed })) => {
            ensure!(name == "splitmix64", "the generator {name:?} is unknown");
            let mut random = SplitMix64(*seed);
            let mut events = Vec::new();
            events.try_reserve_exact(case.num_events).context("the events do not fit in memory")?;
            for _ in 0..case.num_events {
                let mut words = [0; 10];
                words[..8].fill_with(|| random.element::<KoalaBear>().value());
                let last = random.draw();
                (words[8], words[9]) = ((last % 2) as u32, (last / 2 % 64) as u32);
                events.push(event(words)?);
            }
            Ok(events)
        }
        (None, None) => bail!("the case has neither \"events\" nor a \"generator\""),
    }
}

fn event([message @ .., is_receive, kind]: [u32; 10]) -> Result<GlobalEvent> {
    let kind = u8::try_from(kind).with_context(|| format!("the kind {kind} is not a byte"))?;
    match is_receive {
        0 => Ok(GlobalEvent::send(message, kind)),
        1 => Ok(GlobalEvent::receive(message, kind)),
        _ => bail!("is_receive is {is_receive} instead of 0 or 1"),
    }
}

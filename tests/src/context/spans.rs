//! Operations show up in `tracing`.

use std::sync::Arc;

use anyhow::{Result, ensure};
use parking_lot::Mutex;
use provium::prelude::*;
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Metadata, Subscriber};

use super::{Sample, private};
use crate::harness::{Rig, Target, Trial};

pub fn trials() -> Vec<Trial> {
    vec![Trial::new("context/spans", Target::BACKENDS, spans).alone()]
}

struct Names(Arc<Mutex<Vec<&'static str>>>);

impl Subscriber for Names {
    fn enabled(&self, _: &Metadata<'_>) -> bool {
        true
    }

    fn new_span(&self, span: &Attributes<'_>) -> Id {
        self.0.lock().push(span.metadata().name());
        Id::from_u64(1)
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}

    fn record_follows_from(&self, _: &Id, _: &Id) {}

    fn event(&self, _: &Event<'_>) {}

    fn enter(&self, _: &Id) {}

    fn exit(&self, _: &Id) {}
}

fn spans(rig: &Rig) -> Result<()> {
    let (names, sample) = (Arc::new(Mutex::new(Vec::new())), Sample::new(4)?);
    tracing::subscriber::with_default(Names(names.clone()), || {
        let device = rig.open(&private())?;
        sample.check(&device)?;
        device.stream().zeros::<u8>(1)?;
        device.stream().synchronize()?;
        device.stream().record()?.wait()?;
        device.dry_run()?;
        anyhow::Ok(device.trim()?)
    })?;
    let names = names.lock();
    let wanted = ["open", "allocate", "copy", "ntt", "clear", "wait", "dry_run", "trim"];
    ensure!(wanted.iter().all(|name| names.contains(name)), "only {names:?}");
    Ok(())
}

use anyhow::{Result, bail};
use provium::Device;
use serde_json::Value;

pub fn run(_: &Device, _: &Value) -> Result<()> {
    bail!("not built")
}

//! The names of the GPU and the processor.

/// The first GPU, or the processor if there is none.
pub fn device() -> String {
    let gpu = provium::devices().ok().and_then(|gpus| gpus.into_iter().next());
    gpu.map_or_else(processor, |gpu| gpu.name)
}

pub fn processor() -> String {
    let info = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let model = info.lines().find_map(|line| line.strip_prefix("model name")?.split_once(':'));
    let model = model.map_or(std::env::consts::ARCH, |(_, model)| model.trim());
    format!("{model}, {} threads", rayon::current_num_threads())
}

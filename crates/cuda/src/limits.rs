use crate::methods::Methods;

/// For tests: the planners' thresholds. Changing them takes small inputs down the paths of large ones.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// The most stages in one pass.
    pub max_log_points: u32,
    /// The scratch that a group of columns may take. A single column takes what it needs.
    pub group_bytes: usize,
    /// The number of blocks that keeps the GPU busy. With 0 it follows the GPU.
    pub min_blocks: u32,
    /// The fewest terms that an MSM sums apart in order to hide the upload of the rest. Fewer cost
    /// more in summing their buckets than they hide.
    pub leading_terms: usize,
    /// The fewest bits, from 2 to 20, in a window of an MSM.
    pub min_window_bits: u32,
    /// The methods to use, in place of those that suit the GPU.
    pub methods: Option<Methods>,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            max_log_points: u32::MAX,
            group_bytes: 256 << 20,
            min_blocks: 0,
            leading_terms: 1 << 20,
            min_window_bits: 2,
            methods: None,
        }
    }
}

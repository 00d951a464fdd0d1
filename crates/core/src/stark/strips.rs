//! Uploads of a row-major matrix by groups of columns, so that work on one overlaps the next one's copy.

use std::ops::Range;

use crate::__private::check_stream;
use crate::hal::{BackendId, Space};
use crate::{Backend, Element, Error, Matrix, MatrixLayout, Result, SliceMut};

/// The name in messages.
pub const NAME: &str = "upload";

/// Some columns of a row-major matrix on the host, and their place in the backend's memory.
#[derive(Debug)]
pub struct Strip<'a, T: Element> {
    /// The whole matrix.
    pub source: Matrix<'a, T>,
    /// The columns to copy: at least one.
    pub columns: Range<usize>,
    /// Its start receives those columns as a row-major matrix.
    pub target: SliceMut<'a, T>,
}

impl<T: Element> Strip<'_, T> {
    fn fits(&self) -> bool {
        let Self { source, columns, target } = self;
        source.layout() == MatrixLayout::RowMajor
            && source.into_slice().region().space() == Space::Host
            && !columns.is_empty()
            && columns.end <= source.columns()
            && target.region().space() != Space::Host
            && target.len() >= source.rows() * columns.len()
    }
}

/// Takes a strip's index and target, as soon as work on it may be queued.
pub type Arrived<'a, T> = &'a mut dyn FnMut(usize, SliceMut<'_, T>) -> Result<()>;

/// A backend that takes matrices of `T` by strips.
pub trait StripBackend<T: Element>: Backend {
    /// Queues a checked job. This is what a backend implements.
    ///
    /// # Errors
    ///
    /// As for [`upload_strips`](Self::upload_strips).
    fn run_strips(&self, stream: &Self::Stream, job: StripJob<'_, T>) -> Result<()>;

    /// Uploads the strips in order, and calls `arrived` for each on the calling thread. That must not
    /// start another such upload.
    ///
    /// # Errors
    ///
    /// A strip is not as its documentation says, a target or the stream belongs to another backend,
    /// the device failed, or `arrived` did.
    fn upload_strips<'a>(
        &self,
        stream: &Self::Stream,
        strips: Vec<Strip<'a, T>>,
        arrived: Arrived<'a, T>,
    ) -> Result<()> {
        check_stream(NAME, self, stream)?;
        if !strips.iter().all(Strip::fits) {
            return Err(Error::invalid(format!(
                "{NAME}: a strip does not fit its matrix or target"
            )));
        }
        self.run_strips(stream, StripJob { strips, arrived })
    }
}

/// Strips that are as their documentation says.
#[allow(missing_debug_implementations)]
pub struct StripJob<'a, T: Element> {
    strips: Vec<Strip<'a, T>>,
    arrived: Arrived<'a, T>,
}

impl<'a, T: Element> StripJob<'a, T> {
    /// The strips, and what to call for each.
    ///
    /// # Errors
    ///
    /// A target is not one of `backends`'.
    pub fn into_parts(self, backends: &[BackendId]) -> Result<(Vec<Strip<'a, T>>, Arrived<'a, T>)> {
        self.strips.iter().try_for_each(|one| one.target.region().check_owner(NAME, backends))?;
        Ok((self.strips, self.arrived))
    }
}

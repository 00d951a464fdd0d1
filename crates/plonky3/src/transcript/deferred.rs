//! Plonky3's transcripts hash a description of themselves when they are made, which takes as long as a small
//! commitment. So each is made only when the engine has given a GPU something to do.

pub(super) struct Deferred<'a, T> {
    make: Option<Box<dyn FnOnce() -> T + 'a>>,
    made: Option<T>,
}

impl<'a, T> Deferred<'a, T> {
    pub fn new(make: impl FnOnce() -> T + 'a) -> Self {
        Self { make: Some(Box::new(make)), made: None }
    }

    pub fn get(&mut self) -> &mut T {
        self.made.get_or_insert_with(|| self.make.take().expect("it is made once")())
    }

    /// The transcript, unless it was never needed.
    pub fn into_made(self) -> Option<T> {
        self.made
    }
}

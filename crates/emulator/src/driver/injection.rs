//! Making calls fail on purpose.

/// A failure to [inject](crate::Emulator::inject).
///
/// The failed call does nothing, except that one that destroys, frees or releases something still
/// does so. After a failed wait the work stays queued.
#[derive(Clone, Debug)]
pub struct Failure {
    trigger: Trigger,
    code: u32,
    sticky: bool,
}

#[derive(Clone, Debug)]
enum Trigger {
    /// How many calls are still to succeed.
    After(u64),
    Name(String),
}

impl Failure {
    /// Fails the call numbered `index`, where 0 is the next, with any `code`.
    pub fn of_call(index: u64, code: u32) -> Self {
        Self { trigger: Trigger::After(index), code, sticky: false }
    }

    /// Fails the next call of a function, named with or without its `_v2`.
    pub fn of_next(function: &str, code: u32) -> Self {
        let name = function.trim_end_matches("_v2").into();
        Self { trigger: Trigger::Name(name), code, sticky: false }
    }

    /// Fails every later call too, and runs no more queued work, until
    /// [`recover`](crate::Emulator::recover).
    pub fn sticky(self) -> Self {
        Self { sticky: true, ..self }
    }
}

#[derive(Default)]
pub(crate) struct Injector {
    armed: Option<Failure>,
    /// The code of a sticky failure that has struck.
    pub(super) stuck: Option<u32>,
    pub struck: Option<&'static str>,
    /// Whether a failure has kept the program from binding a context, and so from cleaning up.
    pub(super) hindered: bool,
}

impl Injector {
    pub fn arm(&mut self, failure: Failure) {
        self.armed = Some(failure);
        self.stuck = None;
        self.struck = None;
    }

    pub fn disarm(&mut self) {
        self.armed = None;
        self.stuck = None;
    }

    /// The code that this call must fail with, if any.
    pub(super) fn intercept(&mut self, name: &'static str) -> Option<u32> {
        let code = self.stuck.or_else(|| self.strike(name))?;
        self.hindered |= matches!(name, "cuCtxSetCurrent" | "cuCtxGetCurrent");
        Some(code)
    }

    fn strike(&mut self, name: &'static str) -> Option<u32> {
        let failure = self.armed.take_if(|failure| match &mut failure.trigger {
            Trigger::After(0) => true,
            Trigger::After(calls) => {
                *calls -= 1;
                false
            }
            Trigger::Name(wanted) => wanted == name.trim_end_matches("_v2"),
        })?;
        self.struck = Some(name);
        self.stuck = failure.sticky.then_some(failure.code);
        Some(failure.code)
    }
}

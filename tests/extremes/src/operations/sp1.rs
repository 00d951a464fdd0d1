//! SP1's Global chip.

use provium::KoalaBear;
use provium_sp1::{Digest, GlobalEvent, GlobalTrace};

use crate::harness::{Case, Expect, modulus_of};

pub fn global_traces(case: &Case<'_>) -> Option<()> {
    let modulus = modulus_of::<KoalaBear>();
    let p = KoalaBear::MODULUS;
    let words = case.words::<[u32; 14]>(1, &modulus)[0];
    let expect = Expect::only_if(words.iter().all(|&word| word < p));
    case.check("Digest::from_words", &words, expect, || Digest::from_words(words));

    let len = if case.target.is_dry() { case.len() } else { case.tiny() };
    let events = case.operand::<GlobalEvent>(len, &modulus)?;
    case.check("a trace of any bytes", &events, Expect::only_if(len <= 1 << 30), || {
        GlobalTrace::generate(&case.stream, events.read())?.wait()
    });

    let event = |_| GlobalEvent::send([case.pick(&[0, p - 1]); 8], case.pick(&[0, 63]));
    let events: Vec<_> = (0..case.below(3)).map(event).collect();
    let trace = case.check("a trace of extreme events", &events, true, || {
        GlobalTrace::generate(&case.stream, &events)?.wait()
    })?;
    case.check("merge", &events, true, || trace.digest().merge(trace.digest()).map(drop))
}

//! SP1's Global chip.

use provium::{KoalaBear, MatrixLayout};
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

    let shape = case.shape_like((len, GlobalTrace::WIDTH));
    if let Some(mut cells) = case.matrix::<KoalaBear>(shape, case.layout()) {
        let fits = shape.1 == GlobalTrace::WIDTH && (len.max(1)..=1 << 30).contains(&shape.0);
        let expect = Expect::only_if(fits && cells.layout == MatrixLayout::ColumnMajor);
        case.check("generate_into", &format!("{events:?} in {cells:?}"), expect, || {
            GlobalTrace::generate_into(&case.stream, events.read(), cells.write())?.wait()
        });
    }
    // Events without bytes can be any number.
    let count = case.pick(&[case.tiny(), case.impossible()]);
    case.check("GlobalEvent::upload", &count, Expect::Either, || {
        GlobalEvent::upload(&case.stream, &[(); usize::MAX][..count], |()| {
            GlobalEvent::send([0; 8], 0)
        })
    });

    let event = |_| GlobalEvent::send([case.pick(&[0, p - 1]); 8], case.pick(&[0, 63]));
    let events: Vec<_> = (0..case.below(3)).map(event).collect();
    let trace = case.check("a trace of extreme events", &events, true, || {
        GlobalTrace::generate(&case.stream, &events)?.wait()
    })?;
    case.check("merge", &events, true, || trace.digest().merge(trace.digest()).map(drop))
}

use crate::{Error, Result};

/// A cap on memory.
pub(super) enum Cap {
    Bytes(usize),
    Millionths(u32),
}

/// Reads a size, a share such as `80%`, or nothing.
///
/// # Errors
///
/// The text is none of those.
pub(super) fn parse_cap(text: &str) -> Result<Option<Cap>> {
    let bare = text.trim().trim_matches(['"', '\'']).trim();
    let number = |text: &str| text.trim().parse::<f64>().ok();
    if let Some(percent) = bare.strip_suffix('%') {
        return match number(percent) {
            Some(percent @ 0.0..=100.0) => {
                Ok(Some(Cap::Millionths((percent * 1e4).round() as u32)))
            }
            _ => Err(Error::invalid(format!("{text:?} is not a share from 0 to 100, like 80%"))),
        };
    }
    if let Some(share) = number(bare).filter(|&share| share > 0.0 && share <= 1.0) {
        let percent = (share * 1e6).round() / 1e4;
        return Err(Error::invalid(format!(
            "{text:?} has no unit; for a share of the memory, write {percent}%"
        )));
    }
    (!bare.is_empty()).then(|| parse_bytes(text).map(Cap::Bytes)).transpose()
}

/// Reads a size as people type it: `8GiB`, `8 GB`, `8g`, `1.5G`, `512Mi` or `4096`.
///
/// Letter case does not matter. `KB`, `MB`, `GB` and `TB` are powers of 1000. The forms with an `i`
/// and the bare letters are powers of 1024. A bare number is bytes.
///
/// # Errors
///
/// The text is not such a size, or the size overflows.
fn parse_bytes(text: &str) -> Result<usize> {
    let invalid = |why: &str| {
        Error::invalid(format!("{text:?} is not a size: {why}; write it like 8GiB, 8 GB or 512m"))
    };
    let lower = text.trim().trim_matches(['"', '\'']).trim().replace('_', "").to_ascii_lowercase();
    let (number, unit) =
        lower.split_at(lower.find(|c: char| c.is_alphabetic()).unwrap_or(lower.len()));
    if number.contains(',') {
        return Err(invalid("a comma could mean thousands or a fraction"));
    }
    let (whole, fraction) = number.trim_end().split_once('.').unwrap_or((number.trim_end(), ""));
    let digits = [whole, fraction].concat();
    if digits.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return Err(invalid("it does not start with a plain number"));
    }

    let power = unit.chars().next().and_then(|letter| "kmgt".find(letter));
    let multiplier: u128 = match (power, unit) {
        (None, "" | "b" | "byte" | "bytes") => 1,
        (Some(power), _) if matches!(&unit[1..], "" | "i" | "ib") => 1024 << (10 * power),
        (Some(power), _) if &unit[1..] == "b" => 1000u128.pow(power as u32 + 1),
        _ => return Err(invalid("the unit is unknown")),
    };
    let bytes = || {
        let scaled = digits.parse::<u128>().ok()?.checked_mul(multiplier)?;
        usize::try_from(scaled / 10u128.checked_pow(fraction.len().try_into().ok()?)?).ok()
    };
    bytes().ok_or_else(|| invalid("it is too large"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_spellings_that_people_type() {
        for text in ["8GiB", "8 gib", "8g", "8G", "8Gi", " 8192 M\r\n", "\"8GiB\"", "8_589_934_592"]
        {
            assert_eq!(parse_bytes(text).unwrap(), 8 << 30, "{text}");
        }
        for text in ["8 GB", "8gb", "8000MB", "8.0\u{a0}GB", "8000000000 bytes"] {
            assert_eq!(parse_bytes(text).unwrap(), 8_000_000_000, "{text}");
        }
        assert_eq!(parse_bytes("1.5g").unwrap(), 3 << 29);
        assert_eq!(parse_bytes(".5k").unwrap(), 512);
    }

    #[test]
    fn says_why_it_refuses() {
        for (text, why) in [
            ("", "number"),
            ("-1g", "number"),
            ("80%", "number"),
            ("1.2.3g", "number"),
            ("1,5GB", "comma"),
            ("8 gigs", "unit"),
            ("8é", "unit"),
            ("99999999999T", "too large"),
        ] {
            let message = parse_bytes(text).unwrap_err().to_string();
            assert!(message.contains(why) && message.contains(text), "{message}");
        }
    }
}

//! Numbers for people.

/// A number to some significant digits, with an exponent only where that is shorter.
pub(crate) fn number(value: f64, digits: usize) -> String {
    let rounded = format!("{value:.*e}", digits - 1);
    match rounded.parse::<f64>() {
        Ok(plain) if plain == 0.0 || (1e-3..1e6).contains(&plain.abs()) => format!("{}", plain + 0.0),
        _ => rounded,
    }
}

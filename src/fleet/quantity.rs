//! Kubernetes resource quantities, such as `500m` and `1.5Gi`.

use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;

const LONGEST_TEXT: usize = 64;
const NANO_DIGITS: i64 = 9;
const NANOS_IN_ONE: i128 = 1_000_000_000;
const LARGEST_NANOS: i128 = i64::MAX as i128 * NANOS_IN_ONE;
const BINARY_SUFFIXES: [(&str, u8); 6] =
    [("Ki", 1), ("Mi", 2), ("Gi", 3), ("Ti", 4), ("Pi", 5), ("Ei", 6)];
const DECIMAL_SUFFIXES: [(&str, i32); 10] = [
    ("n", -9),
    ("u", -6),
    ("m", -3),
    ("", 0),
    ("k", 3),
    ("M", 6),
    ("G", 9),
    ("T", 12),
    ("P", 15),
    ("E", 18),
];

/// An exact quantity. It compares by value, so `1Gi` equals `1024Mi`, and displays as it was
/// written, without spaces.
///
/// As in Kubernetes, anything finer than `1n` is rounded away from zero.
#[derive(Clone, Debug)]
pub struct Quantity {
    nanos: i128,
    text: String,
}

/// Why text is not a quantity.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum QuantityError {
    #[error("A quantity can have at most {LONGEST_TEXT} characters.")]
    TooLong,
    #[error(
        "{0:?} is not a Kubernetes quantity: write a number with an optional suffix, such as 2, \
         0.5, 500m or 4Gi."
    )]
    NoNumber(String),
    #[error(
        "{text:?} has the unknown suffix {suffix:?}. Letter case matters: use Ki, Mi, Gi, Ti, Pi \
         or Ei for powers of 1024; n, u, m, k, M, G, T, P or E for powers of 1000; or an exponent \
         such as e3."
    )]
    UnknownSuffix { text: String, suffix: String },
    #[error("{0:?} is too large: a quantity must be below 8Ei.")]
    TooLarge(String),
}

impl Quantity {
    /// Whether the value is below zero.
    pub fn is_negative(&self) -> bool {
        self.nanos < 0
    }

    /// The nearest floating-point number.
    pub fn to_f64(&self) -> f64 {
        (self.nanos / NANOS_IN_ONE) as f64 + (self.nanos % NANOS_IN_ONE) as f64 / 1e9
    }
}

impl FromStr for Quantity {
    type Err = QuantityError;

    fn from_str(text: &str) -> Result<Self, QuantityError> {
        let text = text.trim();
        if text.len() > LONGEST_TEXT {
            return Err(QuantityError::TooLong);
        }
        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
        let (whole, rest) = leading_digits(unsigned);
        let (fraction, rest) = rest.strip_prefix('.').map_or(("", rest), leading_digits);
        if whole.is_empty() && fraction.is_empty() {
            return Err(QuantityError::NoNumber(text.to_owned()));
        }
        let suffix = rest.trim_start();
        let (power_of_1024, power_of_ten) = scale(suffix).ok_or_else(|| {
            QuantityError::UnknownSuffix { text: text.to_owned(), suffix: suffix.to_owned() }
        })?;

        let mut digits = Digits::new(whole, fraction);
        for _ in 0..power_of_1024 {
            digits.multiply_by_1024();
        }
        let magnitude = digits
            .shifted(i64::from(power_of_ten) + NANO_DIGITS - fraction.len() as i64)
            .filter(|nanos| *nanos <= LARGEST_NANOS)
            .ok_or_else(|| QuantityError::TooLarge(text.to_owned()))?;
        let nanos = if text.starts_with('-') { -magnitude } else { magnitude };
        Ok(Self { nanos, text: text.split_whitespace().collect() })
    }
}

fn leading_digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}

/// The powers of 1024 and of ten that a suffix stands for.
fn scale(suffix: &str) -> Option<(u8, i32)> {
    if let Some((_, power)) = BINARY_SUFFIXES.iter().find(|(name, _)| *name == suffix) {
        return Some((*power, 0));
    }
    if let Some((_, power)) = DECIMAL_SUFFIXES.iter().find(|(name, _)| *name == suffix) {
        return Some((0, *power));
    }
    Some((0, suffix.strip_prefix(['e', 'E'])?.parse().ok()?))
}

/// A whole number's decimal digits, lowest first. Before rounding it can outgrow any integer type.
struct Digits(Vec<u16>);

impl Digits {
    fn new(whole: &str, fraction: &str) -> Self {
        let digits = whole.bytes().chain(fraction.bytes()).rev();
        Self(digits.map(|digit| u16::from(digit - b'0')).collect())
    }

    fn multiply_by_1024(&mut self) {
        self.0.extend([0; 4]);
        let mut carry = 0;
        for digit in &mut self.0 {
            let product = *digit * 1024 + carry;
            (*digit, carry) = (product % 10, product / 10);
        }
    }

    /// The number times ten to the power of `places`, rounded up. `None` if that overflows.
    fn shifted(&self, places: i64) -> Option<i128> {
        let dropped = usize::try_from(-places).unwrap_or(0).min(self.0.len());
        let (lost, kept) = self.0.split_at(dropped);
        let value = kept
            .iter()
            .rev()
            .try_fold(0_i128, |sum, digit| sum.checked_mul(10)?.checked_add(i128::from(*digit)))?;
        if places > 0 && value != 0 {
            return value.checked_mul(10_i128.checked_pow(u32::try_from(places).ok()?)?);
        }
        value.checked_add(i128::from(lost.iter().any(|digit| *digit != 0)))
    }
}

impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl PartialEq for Quantity {
    fn eq(&self, other: &Self) -> bool {
        self.nanos == other.nanos
    }
}

impl Eq for Quantity {}

impl PartialOrd for Quantity {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Quantity {
    fn cmp(&self, other: &Self) -> Ordering {
        self.nanos.cmp(&other.nanos)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::fleet::testing::seeded;

    fn quantity(text: &str) -> Quantity {
        text.parse().unwrap()
    }

    #[test]
    fn spellings_of_one_value_are_equal() {
        for (left, right) in [
            ("1Gi", "1024Mi"),
            ("1.5Gi", "1610612736"),
            ("0.5", "500m"),
            (".5", "+5e-1"),
            ("1.", "1"),
            ("1E", "1E18"),
            ("-0", "0e999999"),
            ("0.1n", "1n"),
            ("-1e-2000000000", "-1n"),
            ("0.000000000000000000000000000000000000000000000000000001Ei", "1n"),
            ("1.0000000000000000000000000000000000000000000000000Ei", "1024Pi"),
        ] {
            assert_eq!(quantity(left), quantity(right), "{left} and {right}");
        }
        assert!(quantity("1G") < quantity("1Gi"));
        assert!(quantity("9007199254740992") < quantity("9007199254740993"));
        assert!(quantity("-1m").is_negative() && !quantity("-0").is_negative());
        assert_eq!(quantity(" 4 Gi\n").to_string(), "4Gi");
    }

    #[test]
    fn a_refusal_names_its_cause() {
        let error = |text: &str| text.parse::<Quantity>().unwrap_err();
        for text in ["", "Gi", ".", "--1", "- 1", "٣"] {
            assert!(matches!(error(text), QuantityError::NoNumber(_)), "{text}");
        }
        for text in ["1GB", "1gi", "1K", "1,5", "1.2.3", "1e", "1e1.5", "1 2"] {
            assert!(matches!(error(text), QuantityError::UnknownSuffix { .. }), "{text}");
        }
        for text in ["8Ei", "9223372036854775808", "1e2147483647", &"9".repeat(64)] {
            assert!(matches!(error(text), QuantityError::TooLarge(_)), "{text}");
        }
        assert_eq!(error(&"0".repeat(65)), QuantityError::TooLong);
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_binary_suffix_multiplies_exactly(millis in -7999_i128..8000, at in 0..6_usize) {
            let (suffix, power) = BINARY_SUFFIXES[at];
            let sign = if millis < 0 { "-" } else { "" };
            let text = format!("{sign}{}.{:03}{suffix}", millis.abs() / 1000, millis.abs() % 1000);
            prop_assert_eq!(quantity(&text).nanos, millis * 1_000_000 * 1024_i128.pow(power.into()));
        }

        #[test]
        fn order_is_that_of_the_numbers(left: i32, right: i64) {
            let order = quantity(&format!("{left}k")).cmp(&quantity(&format!("{right}u")));
            prop_assert_eq!(order, (i64::from(left) * 1_000_000_000).cmp(&right));
        }

        #[test]
        fn whatever_parses_displays_as_itself(text in "[-+]?[0-9.]{0,30} ?[-eEKMinmé0-9]{0,3}") {
            if let Ok(parsed) = text.parse::<Quantity>() {
                prop_assert_eq!(quantity(&parsed.to_string()), parsed);
            }
        }
    }
}

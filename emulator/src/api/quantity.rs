use std::fmt;

const NANO: i128 = 1_000_000_000;
const DECIMAL: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
const BINARY: [&str; 7] = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];

/// A Kubernetes quantity. It prints in Kubernetes' canonical form.
#[derive(Clone, Copy, Debug)]
pub struct Quantity {
    /// The value in billionths, rounded away from zero.
    pub nanos: i128,
    is_binary: bool,
}

impl Quantity {
    pub fn parse(text: &str) -> Option<Self> {
        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
        let suffix = unsigned.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
        let number = unsigned.strip_suffix(suffix)?;
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let digits: u128 = format!("{whole}{fraction}").parse().ok()?;

        let position =
            |suffixes: &[&str]| (0u8..).zip(suffixes).find(|(_, s)| **s == suffix).map(|(n, _)| n);
        let (factor, exponent) = match (position(&DECIMAL), position(&BINARY)) {
            (Some(step), _) => (1, i32::from(step) * 3),
            (_, Some(step)) => (1024u128.pow(step.into()), 9),
            _ => (1, i32::from(suffix.strip_prefix(['e', 'E'])?.parse::<i16>().ok()?) + 9),
        };
        let exponent = exponent.checked_sub(fraction.len().try_into().ok()?)?;
        let (scaled, power) =
            (digits.checked_mul(factor)?, 10u128.checked_pow(exponent.unsigned_abs())?);
        let magnitude =
            if exponent < 0 { scaled.div_ceil(power) } else { scaled.checked_mul(power)? };
        let sign = if text.starts_with('-') { -1 } else { 1 };
        Some(Self { nanos: sign * i128::try_from(magnitude).ok()?, is_binary: factor > 1 })
    }
}

impl fmt::Display for Quantity {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (mut number, base, suffixes) = match self.nanos {
            0 => return out.write_str("0"),
            nanos if self.is_binary && nanos % NANO == 0 => (nanos / NANO, 1024, &BINARY[..]),
            nanos => (nanos, 1000, &DECIMAL[..]),
        };
        let mut suffixes = suffixes.iter();
        let mut suffix = suffixes.next();
        for larger in suffixes {
            if number % base != 0 {
                break;
            }
            (number, suffix) = (number / base, Some(larger));
        }
        write!(out, "{number}{}", suffix.unwrap_or(&""))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::Quantity;

    #[test]
    fn prints_the_canonical_form() {
        let cases = [
            ("1024Mi", "1Gi"),
            ("0.5", "500m"),
            ("2000m", "2"),
            ("1.5Gi", "1536Mi"),
            ("1e3", "1k"),
            ("1E", "1E"),
            ("-.1", "-100m"),
            ("0Gi", "0"),
        ];
        for (text, canonical) in cases {
            assert_eq!(Quantity::parse(text).unwrap().to_string(), canonical);
        }
    }

    #[test]
    fn refuses_what_kubernetes_refuses() {
        for text in ["", "Gi", "1GB", "1 Gi", "1.2.3", "1e", "--1", "1K", "."] {
            assert!(Quantity::parse(text).is_none(), "{text}");
        }
    }

    proptest! {
        #![proptest_config(crate::tests::seeded())]

        #[test]
        fn printing_keeps_the_value(
            text in r"-?[0-9]{1,6}(\.[0-9]{1,4})?(n|u|m|k|M|G|Ki|Mi|Gi|e-?[0-9])?",
        ) {
            let quantity = Quantity::parse(&text).unwrap();
            prop_assert_eq!(Quantity::parse(&quantity.to_string()).unwrap().nanos, quantity.nanos);
        }

        #[test]
        fn no_text_overflows(text in "[-+0-9.eEKi]{0,50}") {
            if let Some(quantity) = Quantity::parse(&text) {
                prop_assert!(Quantity::parse(&quantity.to_string()).is_some());
            }
        }
    }
}

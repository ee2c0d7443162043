use std::fmt;

/// Text that does not name a preset, a hierarchy or an affinity mask.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParseError {
    pub(crate) what: &'static str,
    pub(crate) text: String,
    pub(crate) expected: String,
}

impl fmt::Display for ParseError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} is not {}; expected {}", self.text, self.what, self.expected)
    }
}

impl std::error::Error for ParseError {}

/// Finds the choice whose name is `text`.
pub(crate) fn one_of<T: Copy + fmt::Display>(
    what: &'static str,
    choices: &[T],
    text: &str,
) -> Result<T, ParseError> {
    let names: Vec<String> = choices.iter().map(T::to_string).collect();
    match names.iter().position(|name| name == text) {
        Some(index) => Ok(choices[index]),
        None => Err(ParseError {
            what,
            text: text.into(),
            expected: format!("one of {}", names.join(", ")),
        }),
    }
}

//! Writing for people: aligned columns, in which a driver's text stays text.

use std::fmt::Display;
use std::io::{self, Write};
use tabwriter::TabWriter;

/// Escapes whatever a terminal would obey rather than show.
pub(crate) fn visible(text: impl Display) -> String {
    let mut shown = String::new();
    for character in text.to_string().chars() {
        match character {
            '"' | '\'' | '\\' => shown.push(character),
            _ => shown.extend(character.escape_debug()),
        }
    }
    shown
}

pub(crate) fn table(out: &mut dyn Write, rows: &[Vec<String>]) -> io::Result<()> {
    let mut writer = TabWriter::new(out);
    for row in rows {
        let cells: Vec<String> = row.iter().map(visible).collect();
        writeln!(writer, "{}", cells.join("\t").trim_end())?;
    }
    writer.flush()
}

pub(crate) fn json(out: &mut dyn Write, value: &impl serde::Serialize) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *out, value)?;
    writeln!(out)
}

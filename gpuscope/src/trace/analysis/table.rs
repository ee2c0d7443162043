//! Aligned columns that fit a terminal, and numbers as people read them.

use super::short_name;
use crate::trace::text::fitted_names;

const NARROWEST_NAMES: usize = 16;
const GUTTER: &str = "  ";
/// The columns that go on a line of their own, under each row, in a table that is too wide.
const MOVABLE: [&str; 2] = ["GRID", "BLOCK"];

/// A column of names, which takes the width that the columns of numbers leave.
pub(super) struct Table {
    headings: Vec<&'static str>,
    rows: Vec<Line>,
    /// How many rows there are, shown or not.
    count: usize,
}

pub(super) struct Line {
    name: String,
    is_kernel: bool,
    cells: Vec<String>,
}

impl Line {
    pub(super) fn new(name: &str, cells: impl Into<Vec<String>>) -> Self {
        Self { name: name.to_owned(), is_kernel: false, cells: cells.into() }
    }

    /// Shortens the name, as that of a kernel.
    pub(super) fn shortened(self, is_kernel: bool) -> Self {
        Self { is_kernel, ..self }
    }
}

impl Table {
    /// Takes the first `top` of the items.
    pub(super) fn new<T>(
        headings: &[&'static str],
        items: &[T],
        top: usize,
        line: impl FnMut(&T) -> Line,
    ) -> Self {
        let rows = items.iter().take(top).map(line).collect();
        Self { headings: headings.to_vec(), rows, count: items.len() }
    }

    /// Gives nothing for a table with no rows. A column whose cells are all empty is left out.
    pub(super) fn render(&self, width: usize) -> Option<String> {
        let text = self.render_moving(&[], width)?;
        let fits = text.lines().all(|line| line.chars().count() <= width);
        if fits { Some(text) } else { self.render_moving(&MOVABLE, width) }
    }

    /// The cells with the `moved` headings go under their rows, as in `grid 64x2, block 256`.
    fn render_moving(&self, moved: &[&str], width: usize) -> Option<String> {
        let (&title, headings) = self.headings.split_first().filter(|_| !self.rows.is_empty())?;
        let columns = Vec::from_iter(headings.iter().enumerate().filter_map(|(index, heading)| {
            let widest = self.rows.iter().map(|row| row.cells[index].chars().count()).max()?;
            (widest > 0 && !moved.contains(heading)).then_some((index, widest.max(heading.len())))
        }));
        let taken = columns.iter().map(|(_, width)| GUTTER.len() + width).sum();
        let names = self.rows.iter().map(|Line { name, is_kernel, .. }| {
            (name.as_str(), if *is_kernel { short_name(name) } else { name.clone() })
        });
        let names = fitted_names(names, width.saturating_sub(taken).max(NARROWEST_NAMES));
        let name_width = names.iter().map(|it| it.chars().count()).fold(title.len(), usize::max);

        let line = |name: &str, cells: Vec<&str>| {
            let cells = columns.iter().map(|&(at, width)| format!("{GUTTER}{:>width$}", cells[at]));
            format!("{name:name_width$}{}", String::from_iter(cells)).trim_end().to_owned() + "\n"
        };
        let mut text = line(title, headings.to_vec());
        for (name, row) in names.iter().zip(&self.rows) {
            text += &line(name, row.cells.iter().map(String::as_str).collect());
            let under = Vec::from_iter(
                (headings.iter().zip(&row.cells))
                    .filter(|(heading, cell)| moved.contains(heading) && !cell.is_empty())
                    .map(|(heading, cell)| format!("{} {cell}", heading.to_lowercase())),
            );
            if !under.is_empty() {
                text += &format!("{GUTTER}{}\n", under.join(", "));
            }
        }
        if self.count > self.rows.len() {
            text += &format!("and {} more\n", self.count - self.rows.len());
        }
        Some(text)
    }
}

/// Three digits, in the largest unit that leaves one before the point.
fn scaled(mut value: f64, step: f64, units: &[&str]) -> String {
    let mut unit = 0;
    while value >= 999.5 && unit + 1 < units.len() {
        (value, unit) = (value / step, unit + 1);
    }
    let decimals = match value {
        _ if unit == 0 => 0,
        ..9.995 => 2,
        ..99.95 => 1,
        _ => 0,
    };
    format!("{value:.decimals$} {}", units[unit])
}

pub(super) fn time(ns: u64) -> String {
    scaled(ns as f64, 1e3, &["ns", "µs", "ms", "s"])
}

/// A moment, in the seconds that select a window.
pub(super) fn moment(ns: u64) -> String {
    format!("{:.4} s", ns as f64 / 1e9)
}

pub(super) fn size(bytes: u64) -> String {
    scaled(bytes as f64, 1024.0, &["B", "KiB", "MiB", "GiB", "TiB"])
}

pub(super) fn bandwidth(bytes_per_second: f64) -> String {
    scaled(bytes_per_second, 1e3, &["B/s", "kB/s", "MB/s", "GB/s", "TB/s"])
}

pub(super) fn energy(joules: f64) -> String {
    scaled(joules * 1e3, 1e3, &["mJ", "J", "kJ", "MJ"])
}

pub(super) fn share(part: u64, whole: u64) -> String {
    if whole == 0 { "-".to_owned() } else { format!("{:.1}%", 100.0 * part as f64 / whole as f64) }
}

/// Such as `64x2`, without the sizes of 1 at its end.
pub(super) fn shape(sizes: Option<[u32; 3]>) -> String {
    match sizes {
        None => String::new(),
        Some([x, 1, 1]) => x.to_string(),
        Some([x, y, 1]) => format!("{x}x{y}"),
        Some([x, y, z]) => format!("{x}x{y}x{z}"),
    }
}

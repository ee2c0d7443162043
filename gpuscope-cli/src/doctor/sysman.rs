//! The probe of Level Zero's sysman: whether it starts, and which sensors this process may read.

use crate::terminal::table;
use std::io::{self, Write};
use ze::sysman::{Card, Scope};

pub(super) const NAME: &str = "level_zero_sysman";

pub(super) fn probe(out: &mut dyn Write) -> io::Result<()> {
    let drivers = match ze::sysman::drivers() {
        Ok(drivers) => drivers,
        Err(ze::Error::LibraryNotFound(_)) => return writeln!(out, "no Level Zero loader"),
        Err(error) => return writeln!(out, "unavailable: {error}"),
    };
    let mut count = 0;
    for driver in drivers {
        match driver.cards() {
            Ok(cards) => {
                count += cards.len();
                cards.into_iter().try_for_each(|card| table(out, &rows(card)))?;
            }
            Err(error) => writeln!(out, "a driver lists no cards: {error}")?,
        }
    }
    if count == 0 { writeln!(out, "started, but has no card") } else { Ok(()) }
}

fn rows(card: Card) -> Vec<Vec<String>> {
    let memory = Scope::from(card).memory_use().map(|memory| memory.free_bytes.is_some());
    let readings = [
        ("load", first(card.engines(), |it| it.activity().and(Ok(true)))),
        ("memory", memory),
        ("power", first(card.power_domains(), |it| it.energy().and(Ok(true)))),
        ("temperature", first(card.temperature_sensors(), |it| Ok(it.celsius()?.is_some()))),
        ("clock", first(card.frequency_domains(), |it| Ok(it.state()?.actual_mhz.is_some()))),
        ("processes", card.processes().and(Ok(true))),
    ];
    let name = card.properties().map_or_else(|error| error.to_string(), |it| it.name);
    let mut rows = vec![vec!["card".to_owned(), name]];
    for (label, reading) in readings {
        let verdict = match reading {
            Ok(true) => "readable".to_owned(),
            Ok(false) => {
                "none: the card has no such reading, or hides it from this user".to_owned()
            }
            Err(error) if error.is_denied() => {
                "denied: try as root, or with CAP_PERFMON".to_owned()
            }
            Err(error) => error.to_string(),
        };
        rows.push(vec![label.to_owned(), verdict]);
    }
    rows
}

/// Whether the first of these sensors gives a value.
fn first<T>(sensors: ze::Result<Vec<T>>, read: fn(&T) -> ze::Result<bool>) -> ze::Result<bool> {
    sensors?.first().map_or(Ok(false), read)
}

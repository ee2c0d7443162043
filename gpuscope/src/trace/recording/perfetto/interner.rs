//! Writes each text once, and a small number for it from then on.

use super::schema::{Interned, InternedData};
use foldhash::HashMap;

/// Past this, the writer and the reader both forget every text.
const MOST_BYTES: usize = 1 << 20;
const ENTRY_BYTES: usize = 64;

#[derive(Clone, Copy)]
pub(super) enum Table {
    Categories,
    Names,
    Keys,
    Values,
}

#[derive(Default)]
pub(super) struct Interner {
    tables: [HashMap<Box<str>, u64>; 4],
    bytes: usize,
    news: Option<Box<InternedData>>,
}

impl Interner {
    /// Whether the tables are now empty, which the reader must be told.
    pub(super) fn start_again_if_due(&mut self) -> bool {
        if self.bytes > MOST_BYTES {
            *self = Self::default();
        }
        self.bytes == 0
    }

    pub(super) fn id(&mut self, table: Table, text: &str) -> u64 {
        let ids = &mut self.tables[table as usize];
        if let Some(&id) = ids.get(text) {
            return id;
        }
        let id = ids.len() as u64 + 1;
        ids.insert(text.into(), id);
        self.bytes += ENTRY_BYTES + text.len();
        let news = self.news.get_or_insert_default();
        let entries = match table {
            Table::Categories => &mut news.event_categories,
            Table::Names => &mut news.event_names,
            Table::Keys => &mut news.annotation_names,
            Table::Values => &mut news.annotation_string_values,
        };
        entries.push(Interned { iid: Some(id), text: Some(text.to_owned()) });
        id
    }

    /// The texts that the reader has not been given yet.
    pub(super) fn take_news(&mut self) -> Option<Box<InternedData>> {
        self.news.take()
    }
}

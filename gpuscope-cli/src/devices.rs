//! `devices`: a tree of cards and tiles, and why an adapter has none.

use crate::terminal::{table, visible};
use bytesize::ByteSize;
use gpuscope::{Device, FpConfig, FpFlags, Inventory, Memory, Pci};
use serde_json::Value;
use std::io::{self, Write};

const UNKNOWN: &str = "-";

pub(crate) fn print(out: &mut dyn Write, inventory: &Inventory, verbose: bool) -> io::Result<()> {
    let mut tree = Tree::default();
    for device in &inventory.devices {
        match inventory.composites.iter().find(|card| card.components.contains(&device.id)) {
            None => tree.add(device, "", ""),
            Some(card) if card.components[0] == device.id => {
                let name = card.name.as_deref().unwrap_or(UNKNOWN);
                // Empty cells keep the columns aligned across this row.
                let cells = ["(composite)", "card", name, "", "", "", "", UNKNOWN];
                tree.rows.push(cells.map(String::from).to_vec());
                let tiles = inventory.devices.iter().filter(|it| card.components.contains(&it.id));
                tree.add_children(&tiles.collect::<Vec<_>>(), "");
            }
            Some(_) => {}
        }
    }
    if tree.rows.is_empty() {
        writeln!(out, "No devices.")?;
    } else {
        let header = ["ID", "TYPE", "NAME", "ARCH", "MEMORY", "PCI", "LINK", "FLOATS"];
        tree.rows.insert(0, header.map(String::from).to_vec());
        table(out, &tree.rows)?;
    }

    let mut remarks = Vec::new();
    for device in tree.devices {
        if verbose {
            writeln!(out, "\n{}", visible(&device.id))?;
            table(out, &facts(device))?;
        } else {
            remarks.extend(device_remarks(device));
        }
    }
    for adapter in &inventory.adapters {
        let remark =
            |kind: &str, text: &String| vec![adapter.name.clone(), kind.into(), text.clone()];
        remarks.extend(adapter.reason.iter().map(|why| remark(&adapter.status.to_string(), why)));
        remarks.extend(adapter.warnings.iter().map(|text| remark("warning", text)));
        if verbose {
            remarks.extend(adapter.library.iter().map(|path| remark("library", path)));
        }
    }
    if !remarks.is_empty() {
        writeln!(out)?;
    }
    table(out, &remarks)
}

#[derive(Default)]
struct Tree<'a> {
    rows: Vec<Vec<String>>,
    devices: Vec<&'a Device>,
}

impl<'a> Tree<'a> {
    fn add(&mut self, device: &'a Device, branch: &str, indent: &str) {
        let cells = [
            Some(format!("{branch}{}", device.id)),
            device.device_type.map(|kind| kind.to_string()),
            device.name.clone(),
            device.architecture.clone(),
            device.memory.map(memory),
            device.pci.map(|pci| pci.address.to_string()),
            device.pci.and_then(link),
            device.fp.and_then(floats),
        ];
        self.rows.push(cells.map(|cell| cell.unwrap_or(UNKNOWN.into())).to_vec());
        self.devices.push(device);
        self.add_children(&device.sub_devices.iter().collect::<Vec<_>>(), indent);
    }

    fn add_children(&mut self, children: &[&'a Device], indent: &str) {
        for (index, child) in children.iter().enumerate() {
            let is_last = index + 1 == children.len();
            let (branch, below) = if is_last { ("└─ ", "   ") } else { ("├─ ", "│  ") };
            self.add(child, &format!("{indent}{branch}"), &format!("{indent}{below}"));
        }
    }
}

fn memory(memory: Memory) -> String {
    let shared = if memory.shared_with_host { " shared" } else { "" };
    format!("{}{shared}", ByteSize(memory.total_bytes))
}

fn link(pci: Pci) -> Option<String> {
    let parts = [pci.generation.map(|it| format!("gen{it}")), pci.width.map(|it| format!("x{it}"))];
    parts.into_iter().flatten().reduce(|generation, width| format!("{generation} {width}"))
}

fn floats(fp: FpConfig) -> Option<String> {
    let types = [("f16", fp.half), ("f32", fp.single), ("f64", fp.double)].into_iter();
    let names = types.filter(|(_, flags)| !flags.is_empty()).map(|(name, flags)| {
        let emulated = if flags.contains(FpFlags::SOFT_FLOAT) { "(emulated)" } else { "" };
        format!("{name}{emulated}")
    });
    names.reduce(|names, name| format!("{names} {name}"))
}

fn device_remarks(device: &Device) -> Vec<Vec<String>> {
    let remark = |kind: &str, text: String| vec![device.id.to_string(), kind.into(), text];
    let mut remarks: Vec<_> =
        device.notes.iter().map(|note| remark("note", note.clone())).collect();
    for twin in device.same_hardware.iter().filter(|twin| **twin < device.id) {
        remarks.push(remark("same hardware", format!("as {twin}")));
    }
    if !device.errors.is_empty() {
        let fields: Vec<&str> = device.errors.keys().map(String::as_str).collect();
        remarks.push(remark("unknown", format!("{} (--verbose says why)", fields.join(", "))));
    }
    remarks
}

/// Every fact of the JSON form, one to a row, so that the two cannot drift apart.
fn facts(device: &Device) -> Vec<Vec<String>> {
    let mut rows = Vec::new();
    if let Ok(Value::Object(fields)) = serde_json::to_value(device) {
        for (key, value) in &fields {
            match key.as_str() {
                "id" | "sub_devices" => {}
                "details" => flatten("", value, &mut rows),
                _ => flatten(key, value, &mut rows),
            }
        }
    }
    rows
}

fn flatten(path: &str, value: &Value, rows: &mut Vec<Vec<String>>) {
    let mut descend = |key: &str, inner| {
        flatten(format!("{path}.{key}").trim_start_matches('.'), inner, rows);
    };
    match value {
        Value::Object(fields) => fields.iter().for_each(|(key, inner)| descend(key, inner)),
        Value::Array(items) if items.iter().any(Value::is_object) => {
            items.iter().enumerate().for_each(|(index, item)| descend(&index.to_string(), item));
        }
        _ => rows.push(vec![format!("  {path}"), plain(value)]),
    }
}

fn plain(value: &Value) -> String {
    match value {
        Value::Null => UNKNOWN.to_owned(),
        Value::String(text) => text.clone(),
        Value::Array(items) if items.is_empty() => "none".to_owned(),
        Value::Array(items) => items.iter().map(plain).collect::<Vec<_>>().join(" "),
        other => other.to_string(),
    }
}

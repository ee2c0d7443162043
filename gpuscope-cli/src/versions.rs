//! `versions`: each version decoded, and why the others are unknown.

use gpuscope::Versions;

pub(crate) fn rows(versions: &Versions) -> Vec<Vec<String>> {
    let found = versions.found.iter().map(|(key, version)| {
        let raw = version.as_number().map(|number| format!(" ({number})")).unwrap_or_default();
        vec![key.clone(), format!("{version}{raw}")]
    });
    let missing =
        versions.missing.iter().map(|(key, why)| vec![key.clone(), format!("unknown: {why}")]);
    found.chain(missing).collect()
}

//! Where PTI is looked for. Each search runs in a child, as the first success stands.

use gpu_tests::child;
use gpu_tests::mock::Mock;
use gpu_tests::pti::mock;
use std::path::Path;
use std::{env, fs};
use tempfile::TempDir;
use xpupti::{Error, Library, Version};

const BUILD_VARIABLES: [&str; 4] = ["PATH", "CC", "GPU_TESTS_CC", "CARGO_TARGET_DIR"];

/// A folder that holds a mock of each version under each name.
fn tree(files: &[(&str, [u32; 3])]) -> TempDir {
    let root = tempfile::tempdir().unwrap();
    for &(file, version) in files {
        install(mock(version), &root.path().join(file));
    }
    root
}

fn install(mock: Mock, file: &Path) {
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::copy(mock.library(file.file_name().unwrap().to_str().unwrap()), file).unwrap();
}

/// Runs `body` in `root`, where only these variables steer the search. Each names a path below it.
fn inside(root: &TempDir, variables: &[(&str, &str)], body: impl FnOnce()) {
    // The system's search stops at these empty files, before any PTI that this machine has.
    let decoys = tempfile::tempdir().unwrap();
    for suffix in ["", ".0", ".0.10", ".1"] {
        fs::write(decoys.path().join(format!("libpti_view.so{suffix}")), "").unwrap();
    }
    let launch = |program: &Path| {
        let mut command = child::command(program);
        command.env_clear().current_dir(root).env("LD_LIBRARY_PATH", decoys.path());
        // The child compiles the mocks again.
        command
            .envs(env::vars_os().filter(|(name, _)| BUILD_VARIABLES.iter().any(|it| name == it)));
        command.envs(variables.iter().map(|(name, path)| (name, root.path().join(path))));
        command
    };
    child::run(launch, body);
}

fn found_version() -> Version {
    Library::system().unwrap().version()
}

#[test]
fn pip_conda_and_oneapi_folders_are_searched() {
    for (variable, value, file) in [
        ("VIRTUAL_ENV", "venv", "venv/lib/libpti_view.so.1"),
        ("CONDA_PREFIX", "conda", "conda/lib/libpti_view.so.0.10"),
        ("HOME", "home", "home/.local/lib/libpti_view.so.0"),
        ("ONEAPI_ROOT", "oneapi", "oneapi/pti/latest/lib/libpti_view.so.0.12"),
        ("LD_LIBRARY_PATH", "lib", "lib/libpti_view.so.1"),
    ] {
        inside(&tree(&[(file, [1, 0, 0])]), &[(variable, value)], || {
            assert!(Library::system().unwrap().path().ends_with(file));
        });
    }
}

#[test]
fn the_newer_of_two_copies_wins() {
    let root = tree(&[("lib/libpti_view.so.0", [0, 17, 0]), ("lib/libpti_view.so.1", [1, 2, 0])]);
    inside(&root, &[("VIRTUAL_ENV", "")], || assert_eq!(found_version(), Version::new(1, 2, 0)));
}

#[test]
fn a_copy_that_the_process_already_has_is_reused() {
    let root = tree(&[("host/libpti_view.so.0", [0, 17, 0]), ("lib/libpti_view.so.1", [1, 2, 0])]);
    inside(&root, &[("LD_PRELOAD", "host/libpti_view.so.0"), ("LD_LIBRARY_PATH", "lib")], || {
        assert_eq!(found_version(), Version::new(0, 17, 0));
    });
}

#[test]
fn a_named_file_wins_and_never_falls_back() {
    let root = tree(&[("mine.so", [0, 12, 3]), ("lib/libpti_view.so.1", [1, 2, 0])]);
    inside(&root, &[("PTI_LIBRARY", "mine.so"), ("VIRTUAL_ENV", "")], || {
        assert_eq!(found_version(), Version::new(0, 12, 3));
    });
    inside(&root, &[("PTI_LIBRARY", "absent.so"), ("VIRTUAL_ENV", "")], || {
        let message = Library::system().unwrap_err().to_string();
        assert!(message.contains("absent.so (from PTI_LIBRARY)"), "{message}");
    });
}

#[test]
fn a_broken_copy_is_passed_over_and_recorded() {
    let root = tree(&[("lib/libpti_view.so.0", [0, 17, 0])]);
    fs::write(root.path().join("lib/libpti_view.so.1"), "not a library").unwrap();
    inside(&root, &[("VIRTUAL_ENV", "")], || {
        let library = Library::system().unwrap();
        assert_eq!(library.version(), Version::new(0, 17, 0));
        let last = library.skipped().last().unwrap().to_string();
        assert!(last.contains("lib/libpti_view.so.1 does not load"), "{last}");
    });
}

#[test]
fn the_compiler_runtime_is_found_beside_a_library_that_has_no_path_to_it() {
    let root = tempfile::tempdir().unwrap();
    let runtime = Mock::new("answer.c").define("ANSWER=0").library("libsvml.so");
    let needy = mock([0, 17, 0]).argument("-Wl,--no-as-needed").argument(&runtime);
    install(needy, &root.path().join("lib/libpti_view.so.0"));
    inside(&root, &[("PTI_LIBRARY", "lib/libpti_view.so.0")], || {
        let message = Library::system().unwrap_err().to_string();
        assert!(message.contains("libsvml.so"), "{message}");
    });
    fs::copy(runtime, root.path().join("lib/libsvml.so")).unwrap();
    inside(&root, &[("VIRTUAL_ENV", "")], || assert_eq!(found_version(), Version::new(0, 17, 0)));
}

#[test]
fn a_miss_lists_the_places_tried_and_the_working_folder_is_not_one() {
    let root = tree(&[("libpti_view.so.1", [9, 9, 9])]);
    inside(
        &root,
        &[("VIRTUAL_ENV", "venv"), ("LD_LIBRARY_PATH", "lib")],
        || match Library::system() {
            Err(Error::LibraryNotFound(search)) => {
                assert!(search.is_absent());
                let message = search.to_string();
                for place in ["libpti_view.so.0.10", "venv/lib", "/opt/intel/oneapi", "PTI_LIBRARY"]
                {
                    assert!(message.contains(place), "{message}");
                }
            }
            // This machine has a PTI of its own.
            found => assert_ne!(found.unwrap().version(), Version::new(9, 9, 9)),
        },
    );
}

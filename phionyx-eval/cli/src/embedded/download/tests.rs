use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::thread;

use tempfile::TempDir;

use super::*;

const ABC: Pinned = Pinned {
    name: "abc.txt",
    bytes: 3,
    sha256: "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad",
};
const WHOLE: &str = "HTTP/1.1 200 OK\r\nContent-Length: 3\r\n\r\nabc";
const CUT: &str = "HTTP/1.1 200 OK\r\nContent-Length: 3\r\n\r\nab";

/// A hub with an empty cache, whose server gives each reply once, waits, and hangs up.
fn hub(replies: &'static [&'static str], linger: Duration) -> (Hub, TempDir) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let endpoint = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for reply in replies {
            let (mut stream, _) = listener.accept().unwrap();
            let request = BufReader::new(&stream).lines().map_while(Result::ok);
            request.take_while(|line| !line.is_empty()).for_each(drop);
            stream.write_all(reply.as_bytes()).unwrap();
            thread::sleep(linger);
        }
        // Keeps the port, so that a request too many reaches nobody else, and fails.
        listener.incoming().for_each(drop);
    });
    let cache = tempfile::tempdir().unwrap();
    let hub = Hub { cache: cache.path().into(), endpoint, offline: false, stall: STALL };
    (hub, cache)
}

fn content(hub: &Hub) -> String {
    fs::read_to_string(hub.open(&ABC).unwrap().path).unwrap()
}

#[test]
fn many_callers_share_one_download() {
    let (hub, _cache) = hub(&[WHOLE], Duration::ZERO);
    thread::scope(|scope| {
        for _ in 0..6 {
            scope.spawn(|| assert_eq!(content(&hub), "abc"));
        }
    });
}

#[test]
fn a_faulty_download_is_refused_and_the_next_one_works() {
    let replies = &[
        CUT,
        "HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n",
        "HTTP/1.1 200 OK\r\nContent-Length: 3\r\n\r\nabd",
        "HTTP/1.1 200 OK\r\nContent-Length: 4\r\n\r\nabcd",
        WHOLE,
    ];
    let (hub, _cache) = hub(replies, Duration::ZERO);
    assert!(matches!(hub.open(&ABC), Err(Error::Download { .. })));
    assert!(hub.open(&ABC).unwrap_err().to_string().contains("404"));
    assert!(matches!(hub.open(&ABC), Err(Error::CorruptDownload { .. })));
    assert!(matches!(hub.open(&ABC), Err(Error::CorruptDownload { .. })));
    assert_eq!(content(&hub), "abc");
}

#[test]
fn a_stalled_download_times_out() {
    let (mut hub, _cache) = hub(&[CUT], Duration::from_secs(60));
    hub.stall = Duration::from_millis(200);
    let message = hub.open(&ABC).unwrap_err().to_string();
    assert!(message.contains("timeout"), "{message}");
}

#[test]
fn a_damaged_cache_is_never_used() {
    let (mut hub, _cache) = hub(&[WHOLE, WHOLE], Duration::ZERO);
    let path = hub.open(&ABC).unwrap().path;
    fs::write(&path, "abd").unwrap();
    fs::write(path.with_added_extension("incomplete"), "left by a killed process").unwrap();
    hub.offline = true;
    assert!(matches!(hub.open(&ABC), Err(Error::Offline { .. })));
    hub.offline = false;
    assert_eq!(content(&hub), "abc");
}

#[test]
fn a_named_folder_must_hold_the_pinned_files() {
    let folder = tempfile::tempdir().unwrap();
    let source = Source::Folder(folder.path().into());
    assert!(matches!(source.open(&ABC), Err(Error::WrongFile { .. })));
    fs::write(folder.path().join(ABC.name), "abd").unwrap();
    assert!(matches!(source.open(&ABC), Err(Error::WrongFile { .. })));
    fs::write(folder.path().join(ABC.name), "abc").unwrap();
    assert!(source.open(&ABC).is_ok());
}

#[test]
fn the_most_specific_variable_names_the_cache() {
    let cache = |variables: &[(&str, &str)]| {
        let lookup = |name: &str| Some(variables.iter().find(|pair| pair.0 == name)?.1.into());
        Hub::new(lookup, Some("/home".into())).unwrap().cache
    };
    assert_eq!(cache(&[("HF_HOME", "")]), Path::new("/home/.cache/huggingface/hub"));
    assert_eq!(cache(&[("XDG_CACHE_HOME", "/x")]), Path::new("/x/huggingface/hub"));
    assert_eq!(cache(&[("XDG_CACHE_HOME", "/x"), ("HF_HOME", "~/h")]), Path::new("/home/h/hub"));
    assert_eq!(cache(&[("HF_HOME", "/h"), ("HF_HUB_CACHE", "/c")]), Path::new("/c"));
    assert!(matches!(Hub::new(|_| None, None), Err(Error::NoCache)));
}

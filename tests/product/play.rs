//! The live viewer's server. `tests/browser` tests its page.

use crate::support::*;
use std::io::{Read, Write};
use yarnfit::{Player, Scene};

/// The status and the rest of the reply.
fn ask(address: &str, line: &str, headers: &str, body: &str) -> (u16, String) {
    let (mut stream, mut reply) = (std::net::TcpStream::connect(address).unwrap(), Vec::new());
    write!(stream, "{line} HTTP/1.1\r\n{headers}Connection: close\r\nContent-Length: {}\r\n\r\n{body}", body.len())
        .unwrap();
    stream.read_to_end(&mut reply).unwrap();
    let reply = String::from_utf8_lossy(&reply).into_owned();
    (reply[9..12].parse().unwrap(), reply)
}

#[test]
fn it_serves_its_own_page_and_refuses_other_hosts_origins_and_files() {
    let player = Player::new(&Scene::load("banner").unwrap(), 0).unwrap();
    let address = player.url()["http://".len()..].trim_end_matches('/').to_owned();
    assert!(address.starts_with("127.0.0.1:"));
    std::thread::spawn(|| player.serve());
    let own = format!("Host: {address}\r\nContent-Type: application/json\r\n");
    let (status, page) = ask(&address, "GET /", &own, "");
    assert!(status == 200 && page.contains("default-src 'none'") && !page.contains("//"));
    let changes = r#"{"seconds": 0.01, "solver": "hybrid", "material": "silk", "wind": [0, 2, 0]}"#;
    assert_mentions(
        ask(&address, "POST /frame", &own, changes).1,
        &["\"triangles\":4608", "\"material\":\"silk\"", "[0.0,2.0,0.0]"],
    );
    for (line, headers, body, status) in [
        ("GET /", "Host: elsewhere.example\r\n", "", 403),
        ("GET /", "", "", 403),
        ("POST /frame", &format!("{own}Origin: http://elsewhere.example\r\n"), changes, 403),
        ("POST /frame", &format!("{own}Origin: null\r\n"), changes, 403),
        ("POST /frame", &format!("Host: {address}\r\nContent-Type: text/plain\r\n"), changes, 415),
        ("GET /../Cargo.toml", &own, "", 404),
        ("POST /frame", &own, r#"{"seconds": 0, "material": "Cargo.toml"}"#, 400),
        ("POST /frame", &own, "{", 400),
        ("POST /frame", &own, r#"{"seconds": 1e9}"#, 200),
    ] {
        assert_eq!(ask(&address, line, headers, body).0, status, "{line} {headers} {body}");
    }
}

//! The live viewer's server. `tests/browser` tests its page.

use crate::support::*;
use serde_json::{Value, json};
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

/// The address of a scene's viewer.
fn served(scene: &str) -> String {
    let player = Player::new(&Scene::load(scene).unwrap(), 0).unwrap();
    let address = player.url()["http://".len()..].trim_end_matches('/').to_owned();
    assert!(address.starts_with("127.0.0.1:"));
    std::thread::spawn(|| player.serve());
    address
}

/// A frame's header, and the cloth's vertices.
fn frame(address: &str, events: Value) -> (Value, Vec<[f64; 3]>) {
    let agent = ureq::Agent::from(ureq::Agent::config_builder().proxy(None).build());
    let request = agent.post(format!("http://{address}/frame")).content_type("application/json");
    let reply = request.send(events.to_string()).unwrap().body_mut().read_to_vec().unwrap();
    let (header, meshes) = reply[4..].split_at(u32::from_le_bytes(reply[..4].try_into().unwrap()) as usize);
    let header: Value = serde_json::from_slice(header).unwrap();
    let numbers: Vec<f64> = meshes.as_chunks().0.iter().map(|&bytes| f32::from_ne_bytes(bytes).into()).collect();
    let vertices = numbers.as_chunks().0[..header["parts"][0]["vertices"].as_u64().unwrap() as usize].to_vec();
    (header, vertices)
}

#[test]
fn the_cloth_follows_the_clock_however_many_pages_ask_and_the_first_to_take_hold_keeps_it() {
    let (start, address) = (std::time::Instant::now(), served("banner"));
    let held = frame(&address, json!({"page": 1, "grab": [0, 0, 0.5]})).0;
    assert_eq!(held["grabbed"], 162);
    let (other, since) = (frame(&address, json!({"page": 2, "grab": [1, 0, 1]})).0, start.elapsed());
    // After a second of silence a page has let go, which a busy machine may bring about.
    assert!(other["grabbed"] == 162 || since.as_secs() >= 1);
    let times: Vec<f64> =
        (0..200).map(|page| frame(&address, json!({"page": page % 2})).0["time"].as_f64().unwrap()).collect();
    assert!(times.is_sorted() && times[0] < times[199] && times[199] < start.elapsed().as_secs_f64());

    let paused = frame(&address, json!({"paused": true, "wind": [20, 0, 0], "solver": "yarn"})).0;
    assert_eq!(frame(&address, json!({"seconds": 0.01})).0["time"], paused["time"]);
    assert_eq!([&paused["asked"], &paused["solver"]], ["yarn", "realtime"]);
    let restarted = frame(&address, json!({"restart": true})).0;
    assert!(restarted["wind"] == json!([0.5, -1.5, 0.0]) && restarted["began"] != paused["began"]);
}

#[test]
fn a_curtain_that_is_pulled_far_away_swings_back() {
    let address = served("curtain");
    let run = |frames: usize, grab: Option<[f64; 3]>| {
        (0..frames).fold(Vec::new(), |_, _| frame(&address, json!({"seconds": 1.0 / 30.0, "grab": grab})).1)
    };
    frame(&address, json!({"wind": [0, 0, 0], "seconds": 0}));
    let (hanging, lower_middle) = (run(45, None), 40 * 41 + 20);
    run(1, Some(hanging[lower_middle]));
    let pulled = run(45, Some([1.4, -0.9, 1.2]));
    assert!(distance(pulled[lower_middle], hanging[lower_middle]) > 0.5);
    // Its rest length from the ring above it is 1.2 m.
    assert!(distance(pulled[lower_middle], pulled[20]) < 1.25);
    let after = run(150, None);
    let highest_of_hem = after[50 * 41..].iter().map(|node| node[2]).fold(0.0, f64::max);
    assert!(highest_of_hem < 0.12, "{highest_of_hem}");
}

#[test]
fn it_serves_its_own_page_and_refuses_other_hosts_origins_and_files() {
    let address = served("banner");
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

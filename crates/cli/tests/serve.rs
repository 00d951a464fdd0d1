//! `provium serve`: its replies, limits, log and end.
#![cfg(all(target_os = "linux", feature = "serve"))]

mod support;

use std::fs;
use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};
use support::sections::{patched, widened};
use support::server::{Server, assert_proves_33, head, post};
use support::{CURVES, fixture, folder, outcome, provium};

const KEYS: &str = "bn254=bn254.zkey bls12-381=bls12-381.zkey";

fn read(name: &str) -> Vec<u8> {
    fs::read(fixture(name)).unwrap()
}

fn prove(server: &Server, curve: &str) {
    let reply = post(&server.address, &format!("/prove/{curve}"), &read(&format!("{curve}.wtns")));
    assert_proves_33(curve, &reply);
}

#[test]
fn concurrent_requests_all_get_valid_proofs() {
    let folder = folder();
    let server = Server::start(&folder, KEYS);
    let health = minreq::get(format!("http://{}/health", server.address)).send().unwrap();
    let health: Value = serde_json::from_slice(health.as_bytes()).unwrap();
    assert!(health["keys"] == json!(["bls12-381", "bn254"]) && health["backend"].is_string());
    thread::scope(|scope| {
        for curve in CURVES.repeat(8) {
            scope.spawn(|| prove(&server, curve));
        }
    });
    server.terminate();
    let log = server.finish();
    assert!(log.len() == 17 && log.iter().all(|line| line.contains("\" 200 ")), "{log:?}");
}

#[test]
fn after_bad_requests_the_next_good_one_works() {
    let folder = folder();
    let server = Server::start(&folder, KEYS);
    let witness = read("bn254.wtns");
    let secret = 1_234_567_891;
    let bodies = [
        (vec![], 400, "the body: the file is empty"),
        (witness[..100].into(), 400, "cut short"),
        (read("bn254.zkey"), 400, "this is a proving key"),
        (read("bls12-381.wtns"), 400, "it is a witness for BLS12-381, and bn254 is"),
        (read("chain62.wtns"), 400, "it is a witness for another circuit"),
        (patched(&witness, 1, 36, secret), 400, "1234567891 values"),
        (patched(&witness, 2, 3 * 32 + 28, u32::MAX), 400, "value 3 is not below the modulus"),
        (patched(&witness, 2, 3 * 32, secret), 422, "does not satisfy the circuit"),
        (vec![0; 20 << 20], 413, "far more than a witness"),
    ];
    let paths = [("/prove/other", 404), ("/prove/", 404), ("/", 404), ("/health", 405)];
    let bodies = bodies.map(|(body, status, cause)| ("/prove/bn254", body, status, cause));
    let paths = paths.map(|(path, status)| (path, vec![0; 5 << 20], status, ""));
    for (path, body, status, cause) in bodies.into_iter().chain(paths) {
        let reply = post(&server.address, path, &body);
        assert!(
            reply.0 == status && reply.1["error"].as_str().unwrap().contains(cause),
            "{reply:?}"
        );
        prove(&server, "bn254");
    }

    let mut endless = server.begin("/prove/bn254", "Transfer-Encoding: chunked");
    write!(endless, "100000\r\n{}\r\n", "x".repeat(1 << 20)).unwrap();
    assert!(head(&mut endless).starts_with("HTTP/1.1 413"));
    let mut promised = server.begin("/prove/bn254", "Content-Length: 99999999999999");
    assert!(head(&mut promised).starts_with("HTTP/1.1 413"));
    let mut cut = server.begin("/prove/bn254", "Content-Length: 460");
    cut.shutdown(Shutdown::Write).unwrap();
    assert!(head(&mut cut).starts_with("HTTP/1.1 400"));
    let mut quoted = server.begin("/prove/\"a\"\u{85}?secret", "Content-Length: 0");
    assert!(head(&mut quoted).starts_with("HTTP/1.1 40"));
    prove(&server, "bn254");
    drop((endless, promised, cut, quoted));

    server.terminate();
    let log = server.finish();
    assert_eq!(log.len(), 2 * 13 + 5, "{log:#?}");
    let log = log.concat();
    assert!(!log.contains("1234567891") && !log.contains("secret") && !log.contains('\u{85}'));
}

#[test]
fn a_witness_may_come_in_chunks_and_with_any_type() {
    let folder = folder();
    let server = Server::start(&folder, KEYS);
    let headers = "Transfer-Encoding: chunked\r\nContent-Type: application/json";
    let mut stream = server.begin("/prove/bn254", headers);
    for chunk in read("bn254.wtns").chunks(100).chain([&[][..]]) {
        let size = format!("{:x}\r\n", chunk.len());
        stream.write_all(&[size.as_bytes(), chunk, b"\r\n"].concat()).unwrap();
    }
    stream.shutdown(Shutdown::Write).unwrap();
    assert!(head(&mut stream).starts_with("HTTP/1.1 200"));
    assert_proves_33("bn254", &(200, serde_json::from_reader(stream).unwrap()));
}

#[test]
fn overload_gets_503_and_takes_no_memory() {
    let folder = folder();
    let [key, witness] = widened(&read("bn254.zkey"), &read("bn254.wtns"), 1 << 17);
    fs::write(folder.path().join("wide.zkey"), key).unwrap();
    let server = Server::start(&folder, "--queue 2 wide=wide.zkey");
    assert_proves_33("bn254", &post(&server.address, "/prove/wide", &witness));
    let before = server.peak_memory();
    let flood = || -> Vec<u16> {
        let request = minreq::post(format!("http://{}/prove/wide", server.address));
        let send = || {
            let response = request.clone().with_body(&*witness).send().unwrap();
            assert_eq!(
                response.header("retry-after"),
                (response.status_code == 503).then_some("1")
            );
            response.status_code
        };
        thread::scope(|scope| {
            [(); 64].map(|()| scope.spawn(send)).map(|client| client.join().unwrap()).into()
        })
    };

    let held = [(); 2].map(|()| server.hold_a_place("/prove/wide", witness.len()));
    assert_eq!(flood(), [503; 64]);
    for mut stream in held {
        stream.write_all(&witness).unwrap();
        assert!(head(&mut stream).starts_with("HTTP/1.1 200"));
    }
    let statuses = flood();
    assert!(statuses.contains(&200) && statuses.iter().all(|status| [200, 503].contains(status)));
    // Each flood has 256 MiB.
    let growth = server.peak_memory() - before;
    assert!(growth < 96 << 20, "the server grew by {growth} bytes");
}

#[test]
fn slow_clients_are_cut_off_and_give_their_places_back() {
    let folder = folder();
    let server = Server::start(&folder, "--queue 1 --timeout 2 bn254=bn254.zkey");
    let mut silent = TcpStream::connect(&server.address).unwrap();
    silent.write_all(b"POST /prove/bn254 HT").unwrap();
    let mut stalled = server.hold_a_place("/prove/bn254", 460);
    assert!(head(&mut stalled).starts_with("HTTP/1.1 408"));
    stalled.read_to_end(&mut Vec::new()).unwrap();
    silent.set_read_timeout(Some(Duration::from_secs(120))).unwrap();
    silent.read_to_end(&mut Vec::new()).unwrap();
    prove(&server, "bn254");
}

#[test]
fn sigterm_finishes_what_was_accepted() {
    let folder = folder();
    let server = Server::start(&folder, KEYS);
    let witness = read("bn254.wtns");
    let _idle = TcpStream::connect(&server.address).unwrap();
    let mut accepted = server.hold_a_place("/prove/bn254", witness.len());
    server.terminate();
    while TcpStream::connect(&server.address).is_ok() {
        thread::sleep(Duration::from_millis(10));
    }
    accepted.write_all(&witness).unwrap();
    assert!(head(&mut accepted).starts_with("HTTP/1.1 200"));
    assert_proves_33("bn254", &(200, serde_json::from_reader(accepted).unwrap()));
    assert_eq!(server.finish().len(), 1);
}

#[test]
fn bad_arguments_are_named() {
    let folder = folder();
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let in_use = format!("--listen {} a=bn254.zkey", taken.local_addr().unwrap());
    for (arguments, code, cause) in [
        ("bn254.zkey", 2, "give a name and a path"),
        ("a/b=bn254.zkey", 2, "a name is made of"),
        ("--listen 8080 a=bn254.zkey", 2, "give a host and a port"),
        ("--queue 0 a=bn254.zkey", 2, "--queue"),
        ("--listen 127.0.0.1:0 a=bn254.zkey a=bls12-381.zkey", 1, "two keys have the name a"),
        ("--listen 127.0.0.1:0 a=bn254.wtns", 1, "bn254.wtns: this is a witness"),
        (&in_use, 1, "cannot listen on 127.0.0.1:"),
    ] {
        let (found, _, errors) = outcome(&mut provium(&folder, &format!("serve {arguments}")));
        assert!(found == Some(code) && errors.contains(cause), "{arguments}: {errors}");
    }
    let (_, help, _) = outcome(&mut provium(&folder, "serve --help"));
    assert!(help.contains("[default: 127.0.0.1:8080]"), "{help}");
}

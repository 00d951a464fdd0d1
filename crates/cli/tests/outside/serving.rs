//! The manual's client for Node, and its configuration of nginx.

use std::fs;
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::Duration;

use libtest_mimic::{Completion, Trial};

use crate::support::server::{Running, Server, assert_proves_33, post};
use crate::support::snarkjs::{assert_accepted, for_each_circuit, is_installed};
use crate::support::{folder, outcome};

pub fn trials() -> Vec<Trial> {
    let mut trials = for_each_circuit("snarkjs_accepts_the_server_from_node", "node", from_node);
    trials.push(Trial::ignorable_test("no_request_is_lost_behind_nginx", || Ok(behind_nginx())));
    trials
}

/// The manual's block in this language.
fn block(language: &str) -> String {
    let page = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/serving.md");
    let page = fs::read_to_string(page).unwrap();
    let (_, rest) = page.split_once(&format!("```{language}\n")).unwrap();
    rest.split_once("```").unwrap().0.into()
}

/// `text` with `address` in place of the manual's `port`.
fn moved(text: &str, port: u16, address: &str) -> String {
    let manuals = format!("127.0.0.1:{port}");
    assert!(text.contains(&manuals), "{text}");
    text.replace(&manuals, address)
}

fn from_node(folder: &Path) {
    let server = Server::start(folder, "transfer=circuit.zkey");
    fs::write(folder.join("client.mjs"), moved(&block("js"), 8080, &server.address)).unwrap();
    let called = outcome(Command::new("node").arg("client.mjs").current_dir(folder));
    assert_eq!(called.0, Some(0), "{called:?}");
    assert_accepted(folder);
}

/// 32 clients send 8 requests each, and one of two servers is stopped after half of them.
fn behind_nginx() -> Completion {
    const CLIENTS: usize = 32;
    const REQUESTS: usize = 8;
    if !is_installed("nginx") {
        return Completion::ignored_with("nginx is not on the PATH; .ci/run installs it");
    }
    let folder = folder();
    let witness = fs::read(folder.path().join("bn254.wtns")).unwrap();
    let [stopped, kept] = [(); 2].map(|()| Server::start(&folder, "transfer=bn254.zkey"));
    let (_nginx, address) = nginx(folder.path(), [&stopped, &kept]);

    let answered = AtomicUsize::new(0);
    let client = || {
        for _ in 0..REQUESTS {
            assert_proves_33("bn254", &post(&address, "/prove/transfer", &witness));
            if answered.fetch_add(1, Ordering::Relaxed) == CLIENTS * REQUESTS / 2 {
                stopped.terminate();
            }
        }
    };
    thread::scope(|scope| (0..CLIENTS).for_each(|_| drop(scope.spawn(client))));
    kept.terminate();
    let [stopped, kept] = [stopped, kept].map(|server| server.finish().len());
    assert!(0 < stopped && stopped < kept, "they took {stopped} and {kept} requests");
    assert!(stopped + kept >= CLIENTS * REQUESTS);
    Completion::Completed
}

/// One process that keeps all its files in `folder`, and its address.
fn nginx(folder: &Path, servers: [&Server; 2]) -> (Running, String) {
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
    let site = moved(&block("nginx"), 8080, &address);
    let site = moved(&moved(&site, 8081, &servers[0].address), 8082, &servers[1].address);
    let paths = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"];
    let paths = paths.map(|kind| format!("{kind}_temp_path {kind};")).concat();
    let configuration = format!(
        "daemon off; master_process off; pid nginx.pid; events {{}}
        http {{ access_log off; {paths}\n{site} }}"
    );
    fs::write(folder.join("nginx.conf"), configuration).unwrap();
    let mut command = Command::new("nginx");
    command.arg("-p").arg(folder).args(["-c", "nginx.conf", "-e", "nginx.log"]);
    let mut nginx = Running(command.spawn().unwrap());
    while TcpStream::connect(&address).is_err() {
        assert!(nginx.0.try_wait().unwrap().is_none(), "nginx has ended");
        thread::sleep(Duration::from_millis(10));
    }
    (nginx, address)
}

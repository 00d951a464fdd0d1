//! `provium serve` on a free port of loopback.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::{Child, Stdio};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use provium_arkworks::__private::{JsonFile, Verdict, verify_json};
use serde_json::{Value, json};

use super::{fixture, provium};

/// A process that is killed if the test fails.
pub struct Running(pub Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

pub struct Server {
    process: Running,
    pub address: String,
    log: JoinHandle<Vec<String>>,
}

impl Server {
    /// Returns once it listens.
    pub fn start(folder: impl AsRef<Path>, arguments: &str) -> Self {
        let mut command = provium(folder, &format!("serve --listen 127.0.0.1:0 {arguments}"));
        let mut process = Running(command.stderr(Stdio::piped()).spawn().unwrap());
        let mut lines = BufReader::new(process.0.stderr.take().unwrap()).lines();
        let first = lines.next().unwrap().unwrap();
        let address = first.split(' ').find_map(|word| word.strip_prefix("http://")).expect(&first);
        let log = thread::spawn(|| lines.map(Result::unwrap).collect());
        Self { process, address: address.into(), log }
    }

    /// A connection that has sent the head of a POST to `path` with these further `headers`.
    pub fn begin(&self, path: &str, headers: &str) -> TcpStream {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(120))).unwrap();
        write!(stream, "POST {path} HTTP/1.1\r\nHost: test\r\n{headers}\r\n\r\n").unwrap();
        stream
    }

    /// A request that has a place in the queue, and has sent none of its `len` bytes.
    pub fn hold_a_place(&self, path: &str, len: usize) -> TcpStream {
        let mut stream =
            self.begin(path, &format!("Content-Length: {len}\r\nExpect: 100-continue"));
        assert!(head(&mut stream).starts_with("HTTP/1.1 100"));
        stream
    }

    pub fn peak_memory(&self) -> usize {
        let status = fs::read_to_string(format!("/proc/{}/status", self.process.0.id())).unwrap();
        let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
        line.trim().trim_end_matches(" kB").parse::<usize>().unwrap() << 10
    }

    pub fn terminate(&self) {
        // SAFETY: the process is this one's child, and has not been waited for.
        assert_eq!(unsafe { libc::kill(self.process.0.id().cast_signed(), libc::SIGTERM) }, 0);
    }

    /// Checks that it exits with 0, and gives its log of requests.
    pub fn finish(mut self) -> Vec<String> {
        let status = self.process.0.wait().unwrap();
        let log = self.log.join().unwrap();
        assert!(status.success(), "{status}: {log:?}");
        log
    }
}

/// The status line and the headers of the next reply.
pub fn head(stream: &mut TcpStream) -> String {
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        let mut byte = [0];
        stream.read_exact(&mut byte).unwrap();
        head.extend(byte);
    }
    String::from_utf8(head).unwrap()
}

/// The status and the JSON of the reply.
pub fn post(address: &str, path: &str, body: &[u8]) -> (u16, Value) {
    let response = minreq::post(format!("http://{address}{path}")).with_body(body).send().unwrap();
    let text = response.as_str().unwrap();
    (response.status_code, serde_json::from_str(text).expect(text))
}

/// Checks that a reply has a valid proof of 33 with the key of `curve`.
pub fn assert_proves_33(curve: &str, (status, reply): &(u16, Value)) {
    assert!(*status == 200 && reply["publicSignals"] == json!(["33"]), "{status} {reply}");
    let key = fs::read_to_string(fixture(&format!("{curve}.json"))).unwrap();
    let texts = [key, reply["publicSignals"].to_string(), reply["proof"].to_string()];
    let [key, public, proof] = texts.each_ref().map(|text| JsonFile { name: "reply", text });
    assert_eq!(verify_json(key, public, proof).unwrap(), Verdict::Valid);
}

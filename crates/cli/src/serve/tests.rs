//! The server on the emulator, whose GPU can be made to fail.

use std::sync::Arc;
use std::time::Duration;

use provium::{BackendChoice, Config, Device};
use provium_emulator::{Emulator, Failure};
use tokio::net::TcpListener;
use tokio::task::spawn_blocking;

use super::service::Service;
use super::{connections, keys};

/// `CUDA_ERROR_ILLEGAL_ADDRESS`, after which a context is of no more use.
const FATAL: u32 = 700;

#[tokio::test]
async fn a_lost_device_fails_the_health_check_and_ends_the_server() {
    // SAFETY: the emulator gives each symbol the driver's signature and behaviour.
    assert!(unsafe { provium::cuda::__private::install_driver(provium_emulator::resolve) });
    let emulator = Emulator::new(Default::default());
    let device = Device::open(BackendChoice::Cuda, &Config::new()).unwrap();
    let key = concat!("k=", env!("CARGO_MANIFEST_DIR"), "/tests/circom/bn254.zkey");
    let keys = keys::load(&device, keys::open(&[key.parse().unwrap()]).unwrap()).unwrap();
    let service = Arc::new(Service::new(device, keys, 1, Duration::from_secs(60)));
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let server =
        tokio::spawn(connections::serve(listener, service.clone(), std::future::pending()));

    let witness = &include_bytes!("../../tests/circom/bn254.wtns")[..];
    for request in [
        minreq::post(format!("{url}/prove/k")).with_body(witness),
        minreq::get(format!("{url}/health")),
    ] {
        assert_eq!(spawn_blocking(|| request.send()).await.unwrap().unwrap().status_code, 200);
    }
    assert!(emulator.faults().is_empty(), "{:?}", emulator.faults());

    emulator.inject(Failure::of_call(0, FATAL).sticky());
    assert_eq!(service.health().await.err().unwrap().status, 503);
    let error = server.await.unwrap().unwrap_err();
    let kind = error.downcast_ref().map(provium::Error::kind);
    assert_eq!(kind, Some(provium::ErrorKind::DeviceLost), "{error:#}");
}

//! The viewer's routes, and who may use them.

use super::stage::Stage;
use crate::error::{Error, Result};
use crate::scene::Scene;
use std::io::Read;
use std::net::TcpListener;
use tiny_http::{Header, Method, Request, Response, Server};

const LARGEST_REQUEST: u64 = 4096;
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; frame-ancestors 'none'";

/// The page's files, each with its route and its type.
const FILES: [(&str, &str, &[u8]); 6] = [
    ("/", "text/html; charset=utf-8", include_bytes!("index.html")),
    ("/play.css", "text/css", include_bytes!("play.css")),
    ("/play.js", "text/javascript", include_bytes!("play.js")),
    ("/camera.js", "text/javascript", include_bytes!("camera.js")),
    ("/controls.js", "text/javascript", include_bytes!("controls.js")),
    ("/painter.js", "text/javascript", include_bytes!("painter.js")),
];

/// Serves a running [`Cloth`](crate::Cloth) to a browser on this machine.
pub struct Player {
    server: Server,
    port: u16,
    stage: Stage,
}

impl std::fmt::Debug for Player {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Player").field("port", &self.port).finish_non_exhaustive()
    }
}

type Reply = (u16, &'static str, Vec<u8>);

fn refusal(status: u16, text: impl ToString) -> Reply {
    (status, "text/plain; charset=utf-8", text.to_string().into())
}

fn listen(port: u16) -> Result<Server, Box<dyn std::error::Error + Send + Sync>> {
    let listener = TcpListener::bind(("127.0.0.1", port))?;
    // Connections inherit this. Without it, each reply's body waits 40 ms for its header to be acknowledged.
    socket2::SockRef::from(&listener).set_tcp_nodelay(true)?;
    Server::from_listener(listener, None)
}

impl Player {
    /// Listens on 127.0.0.1 at `port`, or at any free one if that is 0. A scene for an implicit solver runs as `realtime`.
    ///
    /// # Errors
    /// If the port is taken, or the scene cannot run in real time.
    pub fn new(scene: &Scene, port: u16) -> Result<Self> {
        let stage = Stage::new(scene)?;
        let server =
            listen(port).map_err(|error| Error::input(format!("port {port}"), format!("{error}; choose another")))?;
        let port = server.server_addr().to_ip().map_or(port, |address| address.port());
        Ok(Self { server, port, stage })
    }

    /// The page's address.
    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}/", self.port)
    }

    /// Answers the page until the process ends.
    pub fn serve(mut self) {
        while let Ok(mut request) = self.server.recv() {
            let (status, kind, body) = self.reply(&mut request);
            let headers = [
                ("Content-Type", kind),
                ("Content-Security-Policy", POLICY),
                ("X-Content-Type-Options", "nosniff"),
                ("Cross-Origin-Resource-Policy", "same-origin"),
                ("Cache-Control", "no-store"),
            ];
            let headers = headers.into_iter().filter_map(|(name, value)| Header::from_bytes(name, value).ok());
            let response = headers.fold(Response::from_data(body).with_status_code(status), Response::with_header);
            // A page that has gone away is no reason to stop.
            _ = request.respond(response.with_chunked_threshold(usize::MAX));
        }
    }

    fn reply(&mut self, request: &mut Request) -> Reply {
        let header = |name: &'static str| {
            request.headers().iter().find(|header| header.field.equiv(name)).map(|header| header.value.as_str())
        };
        let is_own = |host: &str| ["127.0.0.1", "localhost"].iter().any(|name| host == format!("{name}:{}", self.port));
        // A foreign name that resolves to this machine gives another host, and a foreign page another origin.
        if !header("Host").is_some_and(is_own)
            || !header("Origin").is_none_or(|origin| origin.strip_prefix("http://").is_some_and(is_own))
        {
            return refusal(403, "only this machine's own page is served");
        }
        match (request.method(), request.url()) {
            (Method::Post, "/frame") if header("Content-Type") != Some("application/json") => {
                refusal(415, "send application/json")
            }
            (Method::Post, "/frame") => match serde_json::from_reader(request.as_reader().take(LARGEST_REQUEST)) {
                Ok(events) => self
                    .stage
                    .frame(&events)
                    .map_or_else(|error| refusal(400, error), |body| (200, "application/octet-stream", body)),
                Err(error) => refusal(400, error),
            },
            (method, url) => match FILES.into_iter().find(|(route, ..)| *method == Method::Get && *route == url) {
                Some((_, kind, bytes)) => (200, kind, bytes.into()),
                None => refusal(404, "there is no such page"),
            },
        }
    }
}

//! The live viewer: a page on loopback that asks for one frame after another.

use super::picture::obstacle_part;
use crate::error::{Error, Result};
use crate::geometry::{Bounds, Point};
use crate::material::PRESET_NAMES;
use crate::realtime::Cloth;
use crate::scene::{Scene, Solver};
use serde::Deserialize;
use serde_json::json;
use std::io::Read;
use std::time::Instant;
use tiny_http::{Header, Method, Request, Response, Server};

const LARGEST_REQUEST: u64 = 4096;
/// A page that was hidden goes on where it was, and does not catch up (s).
const LONGEST_FRAME: f64 = 1.0 / 30.0;
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; frame-ancestors 'none'";

/// What the page has changed since the last frame.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Events {
    seconds: f64,
    wind: Option<[f64; 3]>,
    /// A preset, or `scene` for the scene's own.
    material: Option<String>,
    solver: Option<Solver>,
    /// Where the pointer holds the cloth, for as long as it does.
    grab: Option<[f64; 3]>,
    #[serde(default)]
    restart: bool,
}

/// Serves a running [`Cloth`] to a browser on this machine.
pub struct Player {
    server: Server,
    port: u16,
    original: Scene,
    /// Its name on the page, and the cloth.
    material: String,
    cloth: Cloth,
    grabbed: Option<usize>,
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

impl Player {
    /// Listens on 127.0.0.1 at `port`, or at any free one if that is 0. A scene for an implicit solver runs as `realtime`.
    ///
    /// # Errors
    /// If the port is taken, or the scene cannot run in real time.
    pub fn new(scene: &Scene, port: u16) -> Result<Self> {
        let solver = if scene.spec.method().is_implicit() { Solver::Realtime } else { scene.spec.solver() };
        // The steps that suit an implicit solver would leave this one limp.
        let substeps = scene.spec.time.substeps.filter(|_| solver == scene.spec.solver());
        let original = scene.edited(|spec| (spec.solver, spec.time.substeps) = (Some(solver), substeps))?;
        let cloth = Cloth::new(&original)?;
        let server = Server::http(("127.0.0.1", port))
            .map_err(|error| Error::input(format!("port {port}"), format!("{error}; choose another")))?;
        let port = server.server_addr().to_ip().map_or(port, |address| address.port());
        Ok(Self { server, port, original, material: "scene".to_owned(), cloth, grabbed: None })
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
            (Method::Get, "/") => (200, "text/html; charset=utf-8", include_bytes!("index.html").into()),
            (Method::Get, "/play.js") => (200, "text/javascript", include_bytes!("play.js").into()),
            (Method::Get, "/play.css") => (200, "text/css", include_bytes!("play.css").into()),
            (Method::Post, "/frame") if header("Content-Type") != Some("application/json") => {
                refusal(415, "send application/json")
            }
            (Method::Post, "/frame") => match serde_json::from_reader(request.as_reader().take(LARGEST_REQUEST)) {
                Ok(events) => self
                    .frame(&events)
                    .map_or_else(|error| refusal(400, error), |body| (200, "application/octet-stream", body)),
                Err(error) => refusal(400, error),
            },
            _ => refusal(404, "there is no such page"),
        }
    }

    fn apply(&mut self, events: &Events) -> Result<()> {
        if events.material.is_some() || events.solver.is_some() || events.restart {
            let material = events.material.as_ref().unwrap_or(&self.material);
            let wind = self.cloth.physics.air.wind;
            // Only presets, so that a page can name no file.
            let source = match material.as_str() {
                "scene" => self.original.clone(),
                name if PRESET_NAMES.contains(&name) => Scene::of_material(name, &Default::default())?,
                _ => return Err(Error::input("material", "must be `scene` or a preset")),
            };
            let solver = events.solver.unwrap_or(self.cloth.scene().spec.solver());
            let scene = self.original.edited(|spec| {
                (spec.material, spec.solver, spec.air.wind) = (source.spec.material, Some(solver), wind)
            })?;
            if events.restart {
                self.cloth = Cloth::new(&scene)?
            } else {
                self.cloth.change(&scene)?
            }
            self.material = material.clone();
        }
        events.wind.map_or(Ok(()), |wind| self.cloth.set_wind(wind))?;
        let Some(goal) = events.grab.map(Point::from) else {
            self.grabbed.take().into_iter().for_each(|_| self.cloth.release());
            return Ok(());
        };
        let particles = &self.cloth.physics.particles;
        let distance = |node: &usize| (particles.at(*node) - goal).norm();
        let free = (0..particles.nodes).filter(|&node| particles.is_free(node));
        self.grabbed = self.grabbed.or_else(|| free.min_by(|a, b| distance(a).total_cmp(&distance(b))));
        // No faster than a hand, however the pointer jumps.
        let towards =
            |node| (node, particles.at(node) + (goal - particles.at(node)).cap_magnitude(4.0 * LONGEST_FRAME));
        self.grabbed.map(towards).map_or(Ok(()), |(node, at)| self.cloth.grab(node, at.into()))
    }

    /// The length of a JSON header, the header, and then the vertices and triangles of each part that it lists.
    fn frame(&mut self, events: &Events) -> Result<Vec<u8>> {
        self.apply(events)?;
        let start = Instant::now();
        self.cloth.step(events.seconds.clamp(0.0, LONGEST_FRAME))?;
        let milliseconds = 1e3 * start.elapsed().as_secs_f64();
        let cloth = &self.cloth;
        let (spec, particles, (vertices, triangles)) = (&cloth.scene().spec, &cloth.physics.particles, cloth.shown());
        let bounds = Bounds::around((0..particles.nodes).map(|node| particles.at(node)));
        let mut parts =
            vec![json!({"vertices": vertices.len(), "triangles": triangles.len(), "colour": super::picture::CLOTH})];
        let mut words: Vec<u32> = vertices
            .as_flattened()
            .iter()
            .map(|value| value.to_bits())
            .chain(triangles.as_flattened().iter().copied())
            .collect();
        for (first, body) in spec.bodies() {
            let points: Vec<Point> =
                (first..first + body.core.vertices.len()).map(|point| particles.at(point)).collect();
            let part = obstacle_part(&body, &points, spec.thickness(), bounds.grown(0.5 * spec.extent()));
            parts.push(
                json!({"vertices": part.vertices.len(), "triangles": part.triangles.len(), "colour": part.colour}),
            );
            words.extend(part.vertices.iter().flatten().map(|&value| (value as f32).to_bits()));
            words.extend(part.triangles.as_flattened().iter().map(|&corner| corner as u32));
        }
        let mut header = json!({
            "time": cloth.time(), "milliseconds": milliseconds, "solver": spec.solver(), "material": self.material,
            "presets": PRESET_NAMES, "wind": cloth.physics.air.wind, "warnings": cloth.warnings(), "grabbed": self.grabbed,
            "centre": ((bounds.low + bounds.high) / 2.0).as_slice(), "size": spec.extent(), "parts": parts,
        })
        .to_string()
        .into_bytes();
        header.resize(header.len().next_multiple_of(4), b' ');
        Ok((header.len() as u32)
            .to_le_bytes()
            .into_iter()
            .chain(header)
            .chain(words.into_iter().flat_map(u32::to_le_bytes))
            .collect())
    }
}

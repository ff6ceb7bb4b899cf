//! The live viewer: a page on loopback that asks for one frame after another.

mod server;
mod signs;
mod stage;

pub use server::Player;

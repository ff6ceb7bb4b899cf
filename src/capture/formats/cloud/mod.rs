//! A folder of point clouds, one a frame, with their times and the grips' markers.

mod camera;
mod depth;
mod folder;
mod pcd;
mod ply;
mod times;

pub(super) use folder::{is_one_cloud, read};

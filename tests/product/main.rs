//! The library and the command line, as their users meet them. One binary, since linking is slow.

mod arrays;
mod building;
mod captures;
mod cloud_files;
mod cloud_fits;
mod command_line;
mod contact;
mod control;
mod curves;
mod damage;
mod exports;
mod external_data;
mod fitting;
mod formats;
mod gaps;
mod garments;
mod gradients;
mod hands;
mod hybrid;
#[path = "../../examples/common/hybrid_cases.rs"]
mod hybrid_cases;
mod interlacing;
mod lab;
mod layout;
mod learning;
#[path = "../../examples/common/lifts.rs"]
mod lifts;
mod measurements;
mod openings;
mod own_files;
mod photos;
mod physics;
mod pictures;
mod play;
#[path = "../../examples/common/readers.rs"]
mod readers;
mod real_fabrics;
mod realtime;
mod repairs;
mod scenes;
#[cfg(unix)]
mod shell;
mod statics;
mod stepping;
mod support;
mod tables;
mod textures;
mod verdicts;
mod versions;
mod weaves;

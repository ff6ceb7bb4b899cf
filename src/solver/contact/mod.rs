//! A step with obstacles or self-contact, whose stencils are found anew at each iterate.

mod descent;
mod equations;
mod jacobian;
mod potential;
mod refreshes;

pub(super) use equations::Contact;

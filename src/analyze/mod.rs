//! What a design asks of the hardware, found by reading it and by running it.

pub mod ports;

//! Holds the emulator to the real service: to its recorded traffic, and to two clients that were
//! written for it.

mod azurerm;
mod live;
mod python_sdk;
mod recordings;

//! The vocabulary of the Fleet API: its versions, its ids, and the texts that have a grammar.

pub mod id;
pub mod quantity;
pub mod selector;
pub mod version;

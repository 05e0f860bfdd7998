//! The conditions for a burst that an access can fail.

use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Obstacle {
    NoLoop,
    Stride,
    Irregular,
    UnknownCount,
    Conditional,
    Overlap,
    SharedBundle,
    Volatile,
    Width,
    Dataflow,
    Cache,
}

impl Obstacle {
    /// The cause, and what to do about it.
    fn texts(self) -> [&'static str; 2] {
        match self {
            Self::NoLoop => ["no loop moves it", "move its neighbours with it, in one loop"],
            Self::Stride => [
                "its address does not rise one element at a time",
                "make the innermost loop run along memory, or copy a block to an array first",
            ],
            Self::Irregular => [
                "its address does not move by even steps",
                "copy the range that it may touch to an array, in a loop of its own",
            ],
            Self::UnknownCount => {
                ["its loop's trips are not known beforehand", "give the loop a bound, and no other exit"]
            }
            Self::Conditional => ["it is conditional", "put the condition into the loop's bounds"],
            Self::Overlap => {
                ["its loop both reads and writes this buffer", "read in one loop and write in another"]
            }
            Self::SharedBundle => [
                "another access in its loop uses the same bundle in the same direction",
                "give each pointer a bundle of its own, and read each buffer in one place",
            ],
            Self::Volatile => {
                ["it is volatile or atomic", "use a plain access, if nothing else shares the buffer"]
            }
            Self::Width => ["its element does not fill the port's word", "use a type as wide as the port"],
            Self::Cache => [
                "its port has a cache, which fetches whole lines",
                "drop the cache, if no word is read twice",
            ],
            Self::Dataflow => ["its loop is a dataflow region", "move it into a loop inside that region"],
        }
    }

    pub fn advice(self) -> &'static str {
        self.texts()[1]
    }
}

impl std::fmt::Display for Obstacle {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(self.texts()[0])
    }
}

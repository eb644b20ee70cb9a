//! What an upgrade does to one member, as the line that a plan shows.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use crate::fleet::Version;

const SKIPPED: &str = "skipped: ";
const IMAGES: &str = "node images on ";
const STAGE: &str = ", stage ";
const ARROW: &str = " -> ";

/// By member name. An apply reads these back from the plan, and reaches nobody else.
pub type Changes = BTreeMap<String, Change>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    /// With no hops, it gets new node images. The stage is `None` while that is not known.
    Upgrade {
        from: Version,
        hops: Vec<Version>,
        stage: Option<String>,
    },
    Skipped(String),
}

impl Change {
    /// The stage in which the run of `hop` upgrades the member, if it does.
    pub fn stage_in(&self, hop: Option<Version>) -> Option<&str> {
        match self {
            Self::Upgrade { hops, stage, .. } if hop.is_none_or(|hop| hops.contains(&hop)) => {
                stage.as_deref()
            }
            _ => None,
        }
    }

    /// The hop that it must have made before `hop`.
    pub fn hop_before(&self, hop: Option<Version>) -> Option<Version> {
        let Self::Upgrade { hops, .. } = self else { return None };
        hops.iter().copied().filter(|earlier| Some(*earlier) < hop).max()
    }

    /// Each run that it takes part in.
    pub fn hops(&self) -> Vec<Option<Version>> {
        match self {
            Self::Upgrade { hops, .. } if hops.is_empty() => vec![None],
            Self::Upgrade { hops, .. } => hops.iter().copied().map(Some).collect(),
            Self::Skipped(_) => Vec::new(),
        }
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Skipped(why) => write!(f, "{SKIPPED}{why}"),
            Self::Upgrade { from, hops, stage } => {
                write!(f, "{}{from}", if hops.is_empty() { IMAGES } else { "" })?;
                hops.iter().try_for_each(|hop| write!(f, "{ARROW}{hop}"))?;
                stage.iter().try_for_each(|stage| write!(f, "{STAGE}{stage}"))
            }
        }
    }
}

impl FromStr for Change {
    type Err = crate::fleet::VersionError;

    fn from_str(line: &str) -> Result<Self, Self::Err> {
        if let Some(why) = line.strip_prefix(SKIPPED) {
            return Ok(Self::Skipped(why.to_owned()));
        }
        let (way, stage) = line.split_once(STAGE).map_or((line, None), |(way, it)| (way, Some(it)));
        let mut versions = way.trim_start_matches(IMAGES).split(ARROW);
        Ok(Self::Upgrade {
            from: versions.next().unwrap_or_default().parse()?,
            hops: versions.map(str::parse).collect::<Result<_, _>>()?,
            stage: stage.map(str::to_owned),
        })
    }
}

//! The configuration in the repository.

use jiff::SignedDuration;
use model_test::fleet::engine::{Block, Config, HealthCheck, Task};
use model_test::fleet::rollout::{GateRule, Group, Position, Stage, Strategy, Timing};
use model_test::fleet::run::{GateAddress, Skip, SkipKind};
use model_test::fleet::upgrade::Request;
use model_test::fleet::{Limit, Version};

use crate::history::{Edit, Setting};
use crate::world::{TICK_SECONDS, member_name};

pub const SOAK_SECONDS: i64 = 2 * TICK_SECONDS;

/// The first, and the same reordered, split and renamed.
const LAYOUTS: [&[(&str, &[&str])]; 4] = [
    &[("first", &["a"]), ("second", &["b", "c"])],
    &[("second", &["b", "c"]), ("first", &["a"])],
    &[("first", &["a"]), ("second", &["b"]), ("third", &["c"])],
    &[("early", &["a", "b"]), ("second", &["c"])],
];

const GATES: [(&str, Option<&str>, Timing); 7] = [
    ("second", None, Timing::Before),
    ("first", None, Timing::After),
    ("second", Some("b"), Timing::Before),
    ("third", None, Timing::Before),
    ("first", None, Timing::Before),
    ("second", None, Timing::After),
    ("early", None, Timing::After),
];

const GROUP_GATE: u8 = 1 << 2;

#[derive(Clone)]
pub struct Commit {
    pub config: Config,
    pub version: Option<u8>,
    pub revision: u8,
    roll_back_to: Option<u8>,
    layout: usize,
    gates: u8,
    checks: u8,
    tolerates_failures: bool,
}

pub fn version(minor: u8) -> Version {
    format!("1.{minor}").parse().expect("a version")
}

impl Commit {
    pub fn new(setting: &Setting, is_release: bool) -> Self {
        let config = Config {
            task: if is_release { Task::Release } else { Task::Upgrade },
            name: "main".into(),
            skips_blocked: setting.skips_blocked,
            max_retries: 1,
            catches_up: setting.catches_up && !is_release,
            ..Config::default()
        };
        let Setting { version, gates, checks, tolerates_failures, .. } = *setting;
        // A hub has no groups.
        let gates = if is_release { gates & !GROUP_GATE } else { gates };
        let mut new = Self {
            config,
            version,
            revision: 0,
            roll_back_to: None,
            layout: 0,
            gates,
            checks,
            tolerates_failures,
        };
        new.edit(&Edit::Version(version));
        new
    }

    fn is_release(&self) -> bool {
        self.config.task == Task::Release
    }

    /// In an upgrade each gate has a name of its own, so that it can be told wherever a run has it.
    fn gate(&self, index: usize) -> GateAddress {
        let (stage, group, timing) = GATES[index];
        let position = Position { stage: stage.into(), group: group.map(Into::into), timing };
        GateAddress { display_name: (!self.is_release()).then(|| format!("g{index}")), position }
    }

    pub fn request(&self) -> Request {
        if self.is_release() {
            let revision = format!("r{}", self.roll_back_to.unwrap_or(self.revision));
            return Request::of_release("shop", &revision, self.roll_back_to.is_some());
        }
        let has_revision = self.revision > 0 || self.version.is_none();
        Request {
            version: self.version.map(version),
            revision: has_revision.then(|| format!("r{}", self.revision)),
            ..Request::default()
        }
    }

    pub fn edit(&mut self, edit: &Edit) {
        let target = |hop| self.request().target(self.request().version.map(|_| version(hop)));
        match *edit {
            Edit::ToggleGate(index) if self.is_release() && 1 << index == GROUP_GATE => {}
            Edit::ApproveAll(_) | Edit::SkipMember(..) if self.is_release() => {}
            Edit::RollBack(revision) => self.roll_back_to = revision,
            Edit::Version(version) => self.version = version,
            Edit::Revision(revision) => self.revision = revision,
            Edit::Pause(is_paused) => self.config.is_paused = is_paused,
            Edit::Triggers => self.config.triggers.push('!'),
            Edit::Rename => self.config.name.push('x'),
            Edit::Layout(layout) => self.layout = layout,
            Edit::ToggleGate(index) => self.gates ^= 1 << index,
            Edit::Approve(hop, index) => self.approve(&target(hop), self.gate(index)),
            Edit::ApproveAll(index) => {
                let block = Block::approve(0, &self.request().last_target(), self.gate(index));
                self.config.approvals.retain(|it| it.key != block.key);
                self.config.approvals.push(Block { all_hops: true, ..block });
            }
            Edit::SkipMember(hop, member) => {
                self.skip(&target(hop), Skip::new(SkipKind::Member, &member_name(member)));
            }
            Edit::RemoveBlocks => (self.config.approvals, self.config.skips) = Default::default(),
            Edit::AllowFailedMembers => self.config.allows_failed_members ^= true,
            Edit::ApproveOpenGates | Edit::Freeze(..) => {}
        }
        self.config.request = Some(self.request());
        let stages = self.stages();
        let checked = (0..GATES.len()).filter(|it| self.checks & self.gates & (1 << it) != 0);
        let checks = checked.map(|index| HealthCheck {
            index,
            key: index.to_string(),
            gate: self.gate(index),
            soak: SignedDuration::from_secs(SOAK_SECONDS),
        });
        self.config.health_checks = checks.filter(|it| stages.has(&it.gate.position)).collect();
    }

    pub fn approve(&mut self, target: &str, gate: GateAddress) {
        let block = Block::approve(self.config.approvals.len(), target, gate);
        if self.config.approvals.iter().all(|it| it.key != block.key) {
            self.config.approvals.push(block);
        }
    }

    pub fn skip(&mut self, target: &str, skip: Skip) {
        self.config.skips.push(Block::skip(self.config.skips.len(), target, skip));
    }

    pub fn stages(&self) -> Strategy {
        let limit = self.tolerates_failures.then(|| "100%".parse::<Limit>().expect("a limit"));
        let scope = |name: &str| Group {
            name: name.into(),
            max_allowed_failures: limit,
            ..Group::default()
        };
        let stage = |(name, groups): &(&str, &[&str])| Stage {
            own: scope(name),
            groups: groups.iter().map(|name| scope(name)).collect(),
            ..Stage::default()
        };
        let mut stages = Strategy { stages: LAYOUTS[self.layout].iter().map(stage).collect() };
        for address in
            (0..GATES.len()).filter(|it| self.gates & (1 << it) != 0).map(|it| self.gate(it))
        {
            let mut rule = GateRule::default();
            rule.display_name = address.display_name;
            stages.gates_at_mut(&address.position).into_iter().for_each(|it| it.push(rule.clone()));
        }
        stages
    }
}

//! What can happen, and how often. A number picks a member, a gate or a run, wrapping around.

use proptest::collection::vec;
use proptest::option::weighted;
use proptest::prelude::{Just, Strategy, prop_oneof};
use serde::{Deserialize, Serialize};

pub const MEMBERS: usize = 6;
pub const OLDEST: u8 = 32;
pub const NEWEST: u8 = 35;

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct History {
    pub setting: Setting,
    pub actions: Vec<Action>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Setting {
    /// The minor version of each member's cluster.
    pub minors: Vec<u8>,
    pub gates: u8,
    /// The gates that have a health check.
    pub checks: u8,
    pub catches_up: bool,
    pub version: Option<u8>,
    pub skips_blocked: bool,
    /// Whether the stages let a run go on after a failure.
    pub tolerates_failures: bool,
    pub readings: Readings,
}

/// What the service may or may not do.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
pub struct Readings {
    pub skips_failed_clusters: bool,
    pub refuses_skip_when_halted: bool,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub enum Action {
    Happen(Vec<Event>),
    Edit(Edit),
    Apply(Job),
    /// An apply whose plan lacks something, or is followed by events.
    ApplyLate(Sight, Vec<Event>, Job),
    SavePlan(Sight),
    ApplySaved(Job),
    Destroy,
    LoseState,
}

/// What a plan knows.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
pub enum Sight {
    Whole,
    HiddenMember(usize),
    /// A value that it needs to name any cluster is unknown.
    Blind,
}

/// What happens outside the pipeline. Runs count from the newest.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub enum Event {
    /// The upgrades under way end.
    Tick,
    Stop(usize),
    Start(usize),
    Approve(usize),
    /// Writes a run that has not started again, without its gates.
    RemoveGates(usize),
    /// Writes a run that has not started again, for this version.
    Retarget(usize, u8),
    Skip(usize, usize),
    Delete(usize),
    /// A member joins with a cluster at this version, or its name gets that new cluster.
    Join(usize, u8),
    Leave(usize),
    Move(usize, usize),
    Break(usize),
    Mend(usize),
    SwitchOff(usize),
    DeleteCluster(usize),
    Lock(usize),
    /// An alert on the member's cluster fires, or clears.
    Alert(usize),
    /// The health signals can no longer be read, or can again.
    Outage,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub enum Edit {
    Version(Option<u8>),
    Revision(u8),
    RollBack(Option<u8>),
    Pause(bool),
    Triggers,
    Rename,
    Layout(usize),
    ToggleGate(usize),
    /// Adds a block for each gate that a run waits at.
    ApproveOpenGates,
    /// With the hop.
    Approve(u8, usize),
    /// For all hops.
    ApproveAll(usize),
    /// It begins so many ticks from now, and lasts so many.
    Freeze(i64, i64),
    SkipMember(u8, usize),
    RemoveBlocks,
    AllowFailedMembers,
}

/// How one apply goes. Steps count from its first.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Job {
    /// How many ticks it follows a run for.
    pub patience: i64,
    pub fault: Option<(usize, Fault)>,
    pub meanwhile: Option<(usize, Event)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
pub enum Fault {
    /// No state is written.
    Killed,
    Interrupted,
    /// The next write takes effect, and is answered with an error.
    LostReply,
    LostRequest,
}

impl Job {
    pub const CALM: Self = Self { patience: 50, fault: None, meanwhile: None };
}

pub fn any(is_release: bool) -> impl Strategy<Value = History> {
    let flag = proptest::bool::weighted;
    let minors = vec(prop_oneof![3 => Just(OLDEST), 1 => Just(OLDEST + 1)], 2..MEMBERS);
    let parts = (
        minors,
        0..128_u8,
        version(),
        flag(0.5),
        flag(0.2),
        flag(0.3),
        flag(0.5),
        weighted(0.4, 0..128_u8),
        flag(0.25),
    );
    let setting = parts.prop_map(|it| Setting {
        minors: it.0,
        gates: it.1,
        checks: it.7.unwrap_or_default(),
        catches_up: it.8,
        version: it.2,
        skips_blocked: it.3,
        tolerates_failures: it.4,
        readings: Readings { skips_failed_clusters: it.5, refuses_skip_when_halted: it.6 },
    });
    let late = (sight(), prop_oneof![3 => events(), 2 => Just(Vec::new())], job());
    let action = prop_oneof![
        30 => events().prop_map(Action::Happen),
        28 => edit(is_release).prop_map(Action::Edit),
        22 => job().prop_map(Action::Apply),
        10 => late.prop_map(|(sight, events, job)| Action::ApplyLate(sight, events, job)),
        4 => sight().prop_map(Action::SavePlan),
        5 => job().prop_map(Action::ApplySaved),
        1 => Just(Action::Destroy),
        2 => Just(Action::LoseState),
    ];
    (setting, vec(action, 0..30)).prop_map(|(setting, actions)| History { setting, actions })
}

fn sight() -> impl Strategy<Value = Sight> {
    prop_oneof![
        5 => Just(Sight::Whole),
        4 => (0..MEMBERS).prop_map(Sight::HiddenMember),
        1 => Just(Sight::Blind),
    ]
}

fn version() -> impl Strategy<Value = Option<u8>> {
    weighted(0.9, OLDEST..=NEWEST)
}

fn events() -> impl Strategy<Value = Vec<Event>> {
    let brief_start = vec![Event::Start(0), Event::Stop(0), Event::Tick];
    let brief_alert = vec![Event::Alert(0), Event::Tick, Event::Alert(0)];
    let own_upgrade = |minor| vec![Event::Retarget(0, minor), Event::Start(0), Event::Tick];
    prop_oneof![
        16 => event().prop_map(|it| vec![it]),
        2 => Just(brief_start),
        2 => Just(brief_alert),
        1 => (OLDEST..=NEWEST).prop_map(own_upgrade),
    ]
}

fn event() -> impl Strategy<Value = Event> {
    let run = || prop_oneof![4 => Just(0), 1 => 0..3_usize];
    prop_oneof![
        6 => Just(Event::Tick),
        3 => run().prop_map(Event::Stop),
        2 => run().prop_map(Event::Start),
        3 => run().prop_map(Event::Approve),
        2 => run().prop_map(Event::RemoveGates),
        2 => (run(), OLDEST..=NEWEST).prop_map(|(run, minor)| Event::Retarget(run, minor)),
        1 => (run(), 0..MEMBERS).prop_map(|(run, member)| Event::Skip(run, member)),
        1 => run().prop_map(Event::Delete),
        3 => (0..MEMBERS, OLDEST..NEWEST).prop_map(|(member, minor)| Event::Join(member, minor)),
        1 => (0..MEMBERS).prop_map(Event::Leave),
        2 => (0..MEMBERS, 0..3_usize).prop_map(|(member, group)| Event::Move(member, group)),
        3 => (0..MEMBERS).prop_map(Event::Break),
        1 => (0..MEMBERS).prop_map(Event::Mend),
        2 => (0..MEMBERS).prop_map(Event::SwitchOff),
        1 => (0..MEMBERS).prop_map(Event::DeleteCluster),
        1 => (0..MEMBERS).prop_map(Event::Lock),
        3 => prop_oneof![Just(0), 0..MEMBERS].prop_map(Event::Alert),
        1 => Just(Event::Outage),
    ]
}

fn edit(is_release: bool) -> impl Strategy<Value = Edit> {
    let hop = || OLDEST + 1..=NEWEST;
    let request = match is_release {
        true => prop_oneof![
            (0..5_u8).prop_map(Edit::Revision),
            weighted(0.6, 0..3_u8).prop_map(Edit::RollBack)
        ]
        .boxed(),
        false => version().prop_map(Edit::Version).boxed(),
    };
    prop_oneof![
        6 => request,
        2 => (0..3_u8).prop_map(Edit::Revision),
        5 => proptest::bool::ANY.prop_map(Edit::Pause),
        2 => Just(Edit::Triggers),
        1 => Just(Edit::Rename),
        2 => (0..4_usize).prop_map(Edit::Layout),
        4 => (0..7_usize).prop_map(Edit::ToggleGate),
        6 => Just(Edit::ApproveOpenGates),
        1 => (hop(), 0..7_usize).prop_map(|(hop, gate)| Edit::Approve(hop, gate)),
        2 => (hop(), 0..MEMBERS).prop_map(|(hop, member)| Edit::SkipMember(hop, member)),
        2 => (0..3_usize).prop_map(Edit::ApproveAll),
        2 => (0..6_i64, 1..6_i64).prop_map(|(after, length)| Edit::Freeze(after, length)),
        1 => Just(Edit::RemoveBlocks),
        1 => Just(Edit::AllowFailedMembers),
    ]
}

fn job() -> impl Strategy<Value = Job> {
    let fault = prop_oneof![
        3 => Just(Fault::Killed),
        2 => Just(Fault::Interrupted),
        2 => Just(Fault::LostReply),
        1 => Just(Fault::LostRequest),
    ];
    let step = || 0..14_usize;
    let patience = prop_oneof![0..3_i64, 3..20_i64];
    (patience, weighted(0.4, (step(), fault)), weighted(0.3, (step(), event())))
        .prop_map(|(patience, fault, meanwhile)| Job { patience, fault, meanwhile })
}

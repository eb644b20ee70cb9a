//! Decides which requests go wrong.

mod chaos;
mod effect;

use fastrand::Rng;
use serde::Deserialize;
use serde_json::{Value, json};

pub use self::chaos::Chaos;
pub use self::effect::Effect;
use crate::http::{Kind, Request};
use crate::pattern::Pattern;

/// An effect, and the requests that get it.
#[derive(Deserialize)]
pub struct Fault {
    #[serde(default)]
    method: Pattern,
    #[serde(default)]
    path: Pattern,
    kind: Option<Kind>,
    #[serde(default)]
    skip: u64,
    count: Option<u64>,
    probability: Option<Probability>,
    #[serde(default)]
    seed: u64,
    #[serde(flatten)]
    effect: Effect,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(try_from = "f64")]
struct Probability(f64);

impl TryFrom<f64> for Probability {
    type Error = &'static str;

    fn try_from(value: f64) -> Result<Self, Self::Error> {
        (0.0..=1.0).contains(&value).then_some(Self(value)).ok_or("expected a number from 0 to 1")
    }
}

impl Probability {
    fn strikes(self, rng: &mut Rng) -> bool {
        rng.f64() < self.0
    }
}

struct Armed {
    fault: Fault,
    rng: Rng,
    matched: u64,
    fired: u64,
}

impl Armed {
    fn fire(&mut self, request: &Request, kind: Kind, is_list: bool) -> Option<Effect> {
        let fault = &self.fault;
        let matches = fault.kind.map_or(kind.is_arm(), |wanted| wanted == kind)
            && fault.method.matches(request.method.as_str())
            && fault.path.matches(&request.path)
            && fault.effect.suits(request, is_list);
        self.matched += u64::from(matches);
        let fires = matches
            && self.matched > fault.skip
            && fault.count.is_none_or(|count| self.fired < count)
            && fault.probability.is_none_or(|probability| probability.strikes(&mut self.rng));
        self.fired += u64::from(fires);
        fires.then(|| fault.effect.clone())
    }
}

/// The faults in force.
#[derive(Default)]
pub struct Faults {
    armed: Vec<Armed>,
    chaos: Option<(Chaos, Rng)>,
    chaos_fired: u64,
}

impl Faults {
    pub fn add(&mut self, faults: Vec<Fault>, chaos: Option<Chaos>) {
        let arm =
            |fault: Fault| Armed { rng: Rng::with_seed(fault.seed), fault, matched: 0, fired: 0 };
        self.armed.extend(faults.into_iter().map(arm));
        if let Some(chaos) = chaos {
            let rng = Rng::with_seed(chaos.seed);
            self.chaos = Some((chaos, rng));
        }
    }

    /// The effect of the first fault that fires for this request.
    pub fn draw(&mut self, request: &Request, kind: Kind, is_list: bool) -> Option<Effect> {
        self.armed.iter_mut().find_map(|armed| armed.fire(request, kind, is_list)).or_else(|| {
            let (chaos, rng) = self.chaos.as_mut().filter(|_| kind.is_arm())?;
            let effect = chaos.draw(rng, request)?;
            self.chaos_fired += 1;
            Some(effect)
        })
    }

    pub fn report(&self) -> Value {
        let describe = |Armed { fault, matched, fired, .. }: &Armed| {
            let effect = fault.effect.name();
            json!({ "effect": effect, "path": fault.path, "matched": matched, "fired": fired })
        };
        let faults: Vec<Value> = self.armed.iter().map(describe).collect();
        json!({ "faults": faults, "chaos_fired": self.chaos_fired })
    }
}

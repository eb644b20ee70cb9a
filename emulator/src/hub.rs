//! `--hub`: a real API server whose members follow those of the emulated fleets.

use std::collections::BTreeMap;

use emulated_hub::{Client, Cluster, Controllers, Definition, Result, Script, Trouble, members};
use serde_json::json;

use crate::api::id::Kind;
use crate::json::Json;
use crate::scenario::Scenario;
use crate::server::Shared;

/// Runs until it is dropped.
pub struct Hub {
    _controllers: Controllers,
    _cluster: Cluster,
}

impl Hub {
    pub fn start(shared: Shared) -> Result<Self> {
        if shared.lock().settings().hub.server.is_some() {
            return Err("the scenario names a hub of its own in hub.server".into());
        }
        let mut cluster = Cluster::start("etcd", "kube-apiserver").map_err(|error| {
            format!(
                "{error}\nA hub needs etcd and kube-apiserver on PATH. In conda-forge they are \
                 the packages etcd and kubernetes-server."
            )
        })?;
        cluster
            .define(Definition::all().iter().map(|it| it.manifest().to_string().into_bytes()))?;
        let (server, ca_file) = (cluster.client.url(), cluster.file("ca.pem"));
        let hub = json!({ "server": server, "ca_file": ca_file, "token": Cluster::ADMIN_TOKEN });
        shared.lock().apply(Scenario::from_json(json!({ "hub": hub }))?)?;

        let mut made = Vec::new();
        follow(&shared, &cluster.client, &mut Script::default(), &mut made)?;
        let follow =
            move |hub: &Client, script: &mut Script| follow(&shared, hub, script, &mut made);
        Ok(Self {
            _controllers: Controllers::start(cluster.client.clone(), follow),
            _cluster: cluster,
        })
    }
}

/// Brings the hub up to the fleets and the scenario. `made` are the namespaces made so far.
fn follow(
    shared: &Shared,
    hub: &Client,
    script: &mut Script,
    made: &mut Vec<String>,
) -> Result<()> {
    let emulator = shared.lock();
    let (store, settings) = (&emulator.arm.store, &emulator.settings().hub);
    let fleets = store.under(Kind::Fleet, "", "").filter(|it| it.1.has("/properties/hubProfile"));
    let members = fleets.flat_map(|(id, _)| store.children(id, Kind::Member));
    let members = members.map(|(id, body)| (id.name.clone(), body["properties"]["labels"].clone()));
    let members = BTreeMap::from_iter(members);

    let lagging = settings.lagging.iter().map(|name| (name.clone(), Trouble::Lags));
    let failing =
        settings.failing.clone().into_iter().map(|(name, why)| (name, Trouble::Fails(why)));
    script.trouble =
        lagging.chain(failing).map(|(name, it)| (name.trim().to_lowercase(), it)).collect();
    script.broken_images.clone_from(&settings.broken_images);
    let new = Vec::from_iter(settings.namespaces.iter().filter(|it| !made.contains(it)).cloned());
    drop(emulator);

    for name in new {
        let namespace =
            json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": { "name": name } });
        made.push(name);
        hub.create("/api/v1/namespaces", &namespace)?;
    }
    members::keep_in_step(hub, &members)
}

//! The same fleets, written for each contender.

use std::fs;
use std::path::Path;

use acceptance_tests::*;

/// The names that the first fleet and member have, on the emulator and in a configuration.
pub const FIRST_FLEET: &str = "fleet-0";
const FIRST_MEMBER: &str = "member-0";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Contender {
    Aksfleet,
    /// aksfleet with each fleet's members in one resource.
    Membership,
    Azurerm,
    /// aksfleet's configuration and state, served by `acceptance-tests/idle-provider`.
    Idle,
    /// The same graph with no plugin at all: Terraform's own cost.
    Floor,
}

impl Contender {
    pub fn name(self) -> &'static str {
        match self {
            Self::Aksfleet => "aksfleet",
            Self::Membership => "aksfleet_membership",
            Self::Azurerm => "azurerm",
            Self::Idle => "a plugin that does nothing",
            Self::Floor => "terraform_data",
        }
    }

    /// Its resource type for `fleet`, `member`, `update_strategy` or `update_run`.
    fn type_of(self, kind: &str) -> String {
        match (self, kind) {
            (Self::Aksfleet | Self::Membership | Self::Idle, _) => format!("aksfleet_{kind}"),
            (Self::Azurerm, "fleet") => "azurerm_kubernetes_fleet_manager".to_owned(),
            (Self::Azurerm, _) => format!("azurerm_kubernetes_fleet_{kind}"),
            (Self::Floor, _) => "terraform_data".to_owned(),
        }
    }

    fn address(self, kind: &str, fleet: &str) -> String {
        format!("{}.{fleet}-{kind}", self.type_of(kind))
    }

    /// `terraform_data` takes the arguments as its input, and has no use for the blocks.
    fn resource(
        self,
        kind: &str,
        fleet: &str,
        meta: &str,
        arguments: &str,
        blocks: &str,
    ) -> String {
        let body = match self {
            Self::Floor => format!("input = {{\n{arguments}\n}}"),
            _ => format!("{arguments}\n{blocks}"),
        };
        format!("resource \"{}\" \"{fleet}-{kind}\" {{\n{meta}\n{body}\n}}\n", self.type_of(kind))
    }

    /// A fleet and its members.
    pub fn fleet(self, fleet: &str, members: usize) -> String {
        let arguments = format!(
            r#"name = "{fleet}"
               resource_group_name = local.resource_group_name
               location = local.location"#
        );
        if self == Self::Membership {
            let membership = format!(
                r#"name = "all"
                   kubernetes_fleet_manager_id = {}.id
                   adopt_existing = true
                   members = {{ for n in range({members}) : "member-${{n}}" => {{
                     kubernetes_cluster_id = "${{local.clusters}}/{fleet}-member-${{n}}"
                     group = "all"
                   }} }}"#,
                self.address("fleet", fleet)
            );
            return self.resource("fleet", fleet, "", &arguments, "")
                + &self.resource("membership", fleet, "", &membership, "");
        }
        // Terraform's own cost is far higher with `for_each`, and would hide the providers'.
        let count = format!("count = {members}");
        let member = format!(
            r#"name = "member-${{count.index}}"
               kubernetes_fleet_id = {}.id
               kubernetes_cluster_id = "${{local.clusters}}/{fleet}-member-${{count.index}}"
               group = "all""#,
            self.address("fleet", fleet)
        );
        // azurerm would replace each member, since the cluster's id comes back in another case.
        let lifecycle = match self {
            Self::Azurerm => "lifecycle { ignore_changes = [kubernetes_cluster_id] }",
            _ => "",
        };
        self.resource("fleet", fleet, "", &arguments, "")
            + &self.resource("member", fleet, &count, &member, lifecycle)
    }

    /// A strategy and a run for the first fleet.
    pub fn rollout(self) -> String {
        let [fleet, members, strategy] =
            ["fleet", "member", "update_strategy"].map(|kind| self.address(kind, FIRST_FLEET));
        let arguments = format!("name = \"all\"\nkubernetes_fleet_manager_id = {fleet}.id");
        let after = format!("depends_on = [{members}, {strategy}]");
        self.resource("update_strategy", FIRST_FLEET, "", &arguments, STAGE)
            + &self.resource(
                "update_run",
                FIRST_FLEET,
                &after,
                &arguments,
                &[STAGE, UPDATE].concat(),
            )
    }

    /// A workspace whose provider is installed as a user's is, so that each command pays for the
    /// CLI's checksum of the binary.
    pub fn workspace(self, emulator: &Emulator) -> Workspace {
        let tf = Workspace::on(emulator).expect("the benchmark needs a CLI");
        tf.untuned();
        let mut mirror = tf.home().join("mirror");
        let mut required = json!({});
        match self {
            Self::Aksfleet | Self::Membership => {
                run(tf.program(bin_dir().join(PROVIDER)).arg("install").arg(&mirror))
                    .assert_success();
                required["aksfleet"] = json!({ "source": SOURCE });
            }
            Self::Idle => {
                let schemas = tf.home().join("schemas.json");
                fs::write(&schemas, used_schemas(emulator).to_string()).expect("write a file");
                tf.env("IDLE_PROVIDER_SCHEMAS", schemas);
                let output = run(tf.program(bin_dir().join(PROVIDER)).arg("install").arg(&mirror));
                let (_, path) = output.stdout.trim().split_once(" as ").expect("where it went");
                fs::copy(bin_dir().join("idle-provider"), path).expect("a built idle-provider");
                required["aksfleet"] = json!({ "source": SOURCE });
            }
            Self::Azurerm => {
                // The folder is MIRROR/HOST/NAMESPACE/TYPE/VERSION/PLATFORM.
                let dir = azurerm_dir().expect("the benchmark needs azurerm, or --no-azurerm");
                let above = |levels| dir.ancestors().nth(levels).unwrap_or(Path::new(""));
                mirror = above(5).to_owned();
                required["azurerm"] = json!({ "source": above(2).strip_prefix(&mirror).ok() });
                tf.file("azurerm.tf", "provider \"azurerm\" {\n  features {}\n}\n");
            }
            Self::Floor => fs::create_dir(&mirror).expect("create a folder"),
        }
        tf.install_from(&mirror, required);
        tf
    }

    /// A workspace whose state holds the fleets of [`existing_fleets`]. It imports one fleet and
    /// one member and copies those entries, since applying thousands would take many minutes.
    pub fn adopt(self, emulator: &Emulator, fleets: usize, members: usize) -> Workspace {
        let tf = self.workspace(emulator);
        if self == Self::Idle {
            let ours = Self::Aksfleet.adopt(emulator, fleets, members);
            tf.config(&ours.read_file("main.tf")).set_state(&without_identities(ours.state()));
            return tf;
        }
        if self == Self::Membership {
            let fleet = |name: String| {
                let (to, id) = (self.address("fleet", &name), fleet_id(&name));
                self.fleet(&name, members) + &format!("import {{\nto = {to}\nid = {id:?}\n}}\n")
            };
            tf.config(&String::from_iter((0..fleets).map(|n| fleet(format!("fleet-{n}"))))).apply();
            return tf;
        }
        tf.config(&self.fleet(FIRST_FLEET, 1));
        if self != Self::Floor {
            let (fleet, id) = (self.address("fleet", FIRST_FLEET), fleet_id(FIRST_FLEET));
            let member = format!("{}[0]", self.address("member", FIRST_FLEET));
            tf.append(&format!("import {{\nto = {fleet}\nid = \"{id}\"\n}}"));
            tf.append(&format!(
                "import {{\nto = {member}\nid = \"{id}/members/{FIRST_MEMBER}\"\n}}"
            ));
        }
        tf.apply();

        let mut state = tf.state();
        let mut resources = state["resources"].take();
        for resource in resources.as_array_mut().expect("resources in state") {
            let first = &resource["instances"][0];
            if first["index_key"] == 0 {
                let copy = |n| {
                    let mut copy = renamed(first, FIRST_MEMBER, &format!("member-{n}"));
                    copy["index_key"] = json!(n);
                    copy
                };
                resource["instances"] = (0..members).map(copy).collect();
            }
        }
        let names = || (0..fleets).map(|n| format!("fleet-{n}"));
        let copies = names().map(|name| renamed(&resources, FIRST_FLEET, &name));
        state["resources"] = copies.filter_map(|it| it.as_array().cloned()).flatten().collect();
        tf.set_state(&state);
        tf.config(&names().map(|name| self.fleet(&name, members)).collect::<String>());
        tf
    }
}

pub const STAGE: &str = r#"
stage {
  name = "all"
  group { name = "all" }
}
"#;

pub const UPDATE: &str = r#"
managed_cluster_update {
  upgrade { type = "NodeImageOnly" }
}
"#;

/// The part of a scenario that holds the fleets which [`Contender::fleet`] describes.
pub fn existing_fleets(fleets: usize, members: usize) -> String {
    let fleet = |n| {
        format!(
            r#"[[fleets]]
               name = "fleet-{n}"
               members = {members}
               member_name = "member-{{i}}"
               cluster_name = "{{fleet}}-member-{{i}}"
               groups = ["all"]
            "#
        )
    };
    (0..fleets).map(fleet).collect()
}

/// aksfleet's schemas of the two resource types that [`Contender::fleet`] uses.
fn used_schemas(emulator: &Emulator) -> Value {
    let tf = Contender::Aksfleet.workspace(emulator);
    let all = tf.run(&["providers", "schema", "-json"]).assert_success().json();
    let all = &all["provider_schemas"][SOURCE]["resource_schemas"];
    ["aksfleet_fleet", "aksfleet_member"].into_iter().map(|it| (it, all[it].clone())).collect()
}

/// The plugin that does nothing serves no resource identity.
fn without_identities(mut state: Value) -> Value {
    let resources = state["resources"].as_array_mut().into_iter().flatten();
    for instance in resources.filter_map(|it| it["instances"].as_array_mut()).flatten() {
        instance.as_object_mut().expect("an instance").remove("identity");
    }
    state
}

fn renamed(value: &Value, from: &str, to: &str) -> Value {
    serde_json::from_str(&value.to_string().replace(from, to)).expect("still JSON")
}

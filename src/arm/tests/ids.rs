use std::collections::HashSet;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{SUBSCRIPTION, fleet, member};
use crate::arm::cloud::{Cloud, CloudSource};
use crate::arm::{IdError, ResourceId};

fn public_cloud() -> Cloud {
    match CloudSource::choose(None, None) {
        Ok(CloudSource::Known(cloud)) => cloud,
        other => panic!("{other:?}"),
    }
}

#[test]
fn keywords_are_restored_and_names_are_kept() {
    let text = " /SUBSCRIPTIONS/S/resourcegroups/My-RG/PROVIDERS/microsoft.containerservice/FLEETS/F/updateruns/R/\n";
    let id: ResourceId = text.parse().unwrap();
    assert_eq!(
        id.to_string(),
        "/subscriptions/S/resourceGroups/My-RG/providers/Microsoft.ContainerService/fleets/F/updateRuns/R"
    );
    assert_eq!((id.subscription(), id.resource_group(), id.name()), ("S", "My-RG", "R"));
    assert_eq!(id.resource_type(), "Microsoft.ContainerService/fleets/updateRuns");
    assert!(id.is("microsoft.containerservice/fleets/updateruns"));
    assert!(!id.is("Microsoft.ContainerService/fleets"));
}

#[test]
fn parents_and_children_match() {
    assert_eq!(member(1).parent(), Some(fleet()));
    assert_eq!(member(1).child("taints", "gpu").root(), fleet());
    assert_eq!(fleet().parent(), None);
    assert_ne!(member(1), member(2));
}

#[test]
fn other_shapes_are_refused() {
    let fleet = fleet().to_string();
    let group = format!("/subscriptions/{SUBSCRIPTION}/resourceGroups/rg");
    for text in ["", "prod", &group, &format!("{fleet}/members"), &fleet.replace("providers", "x")]
    {
        assert_eq!(text.parse::<ResourceId>(), Err(IdError::Shape), "{text}");
    }
    for name in ["..", ".", "a?b", "a#b", "%2e%2e", "a\\b", "a b", "a\0"] {
        let parsed = format!("{fleet}/members/{name}").parse::<ResourceId>();
        assert_eq!(parsed, Err(IdError::Segment(name.to_owned())));
    }
}

#[test]
fn an_id_has_a_length_limit_and_its_errors_are_short() {
    let deep = |steps| format!("{}{}", fleet(), "/a/b".repeat(steps)).parse::<ResourceId>();
    assert_eq!(deep(400).unwrap().root(), fleet());
    assert_eq!(deep(3000), Err(IdError::TooLong));
    for name in ["a".repeat(5000), " ".repeat(5000)] {
        let error = public_cloud().url([name.as_str()], "1").unwrap_err();
        assert!(error.to_string().len() < 400, "{error}");
    }
}

#[test]
fn links_must_stay_on_resource_manager() {
    let cloud = public_cloud();
    for link in ["https://MANAGEMENT.azure.com:443/a?s=b%2Bc", "/a?s=b%2Bc"] {
        assert_eq!(cloud.follow(link).unwrap().as_str(), "https://management.azure.com/a?s=b%2Bc");
    }
    for link in [
        "http://management.azure.com/a",
        "https://management.azure.com:8443/a",
        "https://management.azure.com.example/a",
        "https://management.azure.com@other.example/a",
        "https://user@management.azure.com/a",
        "//other.example/a?s=signature",
        "blob:https://management.azure.com/a",
    ] {
        let error = cloud.follow(link).unwrap_err().to_string();
        assert!(error.starts_with("refused to follow") && !error.contains("signature"), "{error}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn an_id_is_the_same_in_any_case(name in "[a-zA-Zé0-9(][a-zA-Zé0-9._()-]{0,20}") {
        let id = fleet().child("members", &name);
        let shouted: ResourceId = id.to_string().to_uppercase().parse().unwrap();
        prop_assert_eq!(shouted.name(), name.to_uppercase());
        prop_assert_eq!(HashSet::from([id, shouted]).len(), 1);
    }

    #[test]
    fn a_name_stays_one_segment_or_is_refused(name in "[./\\\\?#%a é]{0,3}") {
        let id = fleet().child("members", &name);
        let is_plain = !matches!(name.as_str(), "" | "." | "..") && name.chars().all(|c| ".aé".contains(c));
        let url = public_cloud().url(id.segments(), "1").ok().map(String::from);
        let path = id.to_string().replace('é', "%C3%A9");
        let expected = format!("https://management.azure.com{path}?api-version=1");
        prop_assert_eq!(url, is_plain.then_some(expected));
    }
}

use super::*;

const OTHER: &str = "/subscriptions/00000000-0000-0000-0000-00000000000b";

#[test]
fn lists_show_the_readable_clusters_of_one_type_and_scope() {
    let mut world = World::new(
        "page_size = 2
        clusters = [{ name = 'a2', access = 'forbidden' }, { name = 'a4', access = 'missing' }]
        [[existing_clusters]]
        name = 'a{i}'
        count = 7
        subscriptions = ['00000000-0000-0000-0000-00000000000B']
        resource_groups = ['rg', 'rg-2']
        [[existing_clusters]]
        name = 'edge'
        arc = true",
    );
    let aks = "providers/Microsoft.ContainerService/managedClusters";
    assert_eq!(world.names(&format!("{OTHER}/{aks}")), ["a1", "a3", "a5", "a0", "a6"]);
    assert_eq!(world.names(&format!("{OTHER}/resourceGroups/RG/{aks}")), ["a0", "a6"]);
    assert!(world.names(&format!("{GROUP}/managedClusters")).is_empty());
    let arc = GROUP.replace("ContainerService", "Kubernetes/connectedClusters");
    assert_eq!(world.names(&arc), ["edge"]);
    assert_eq!(world.get(&format!("{arc}/edge"))["properties"]["kubernetesVersion"], "1.32.5");

    world.apply("aks_api_versions = ['2024-09-01']");
    world.read(&format!("{OTHER}/{aks}")).refused(400, "NoRegisteredProviderFound");
}

#[test]
fn a_region_lists_its_own_versions_with_their_support() {
    let mut world = World::new(
        "long_term_versions = ['1.31']
        preview_versions = ['1.33']
        regions.eastus.kubernetes_versions = ['1.31.1', '1.32.1', '1.33.1']",
    );
    let path = "providers/Microsoft.ContainerService/locations/eastus/kubernetesVersions";
    let versions = world.get(&format!("{OTHER}/{path}"));
    let [preview, supported, long_term] = versions.items("/values") else { panic!("{versions}") };
    assert_eq!([&preview["isPreview"], &supported["isPreview"]], [&json!(true), &Value::Null]);
    assert_eq!(long_term["capabilities"]["supportPlan"], json!(["AKSLongTermSupport"]));
    assert_eq!(long_term["patchVersions"]["1.31.1"]["upgrades"], json!(["1.32.1", "1.33.1"]));
}

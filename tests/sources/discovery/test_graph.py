from gitops.sources.discovery.graph import DeployGraph


def test_a_file_that_another_deploys_is_no_start():
    build = object()
    graph = DeployGraph({"top": [build], build: ["app"], "app": ["base"]})
    starts = {file: file for file in ("base", "app", "top", "alone")}

    assert graph.outermost(starts) == {"top": {"top", "app", "base"}, "alone": {"alone"}}


def test_of_files_that_deploy_each_other_the_first_stands_for_all():
    graph = DeployGraph({"a": ["b"], "b": ["a"]})

    assert graph.outermost({"b": "b", "a": "a"}) == {"b": {"a", "b"}}

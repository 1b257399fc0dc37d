"""`lint-imports` finds circles among a package's modules. This finds those that pass through its `__init__`."""

import grimp


def test_no_package_is_imported_by_what_it_imports():
    graph = grimp.build_graph("tvmops", cache_dir=None)
    packages = {module.rpartition(".")[0] for module in graph.modules} - {""}
    assert "tvmops.ops" in packages
    for package in packages:
        assert not graph.find_upstream_modules(package) & graph.find_downstream_modules(package), package

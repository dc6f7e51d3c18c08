"""Reads one node of a tree."""


def children_of(tree, node):
    record = tree.nodes[node]
    return range(record["first_child"], record["first_child"] + record["child_count"])


def branch_tests(tree, node):
    record = tree.nodes[node]
    return tree.tests[record["test_start"] : record["test_start"] + record["test_count"]]

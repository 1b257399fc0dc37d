"""From a graph to a plan: simplify, form stages, fuse them, order and lower the groups, schedule, build."""

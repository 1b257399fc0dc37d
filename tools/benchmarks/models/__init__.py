"""The two example models as other engines have them. Weights are dicts of arrays, under the examples' names."""

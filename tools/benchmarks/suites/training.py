"""Forward, backward and an SGD update, with the model under torch.compile."""

from ..case import Suite
from ..networks import catalogue, engines

SUITE = Suite(
    "Training steps",
    [engines.case(network, is_trained=True) for network in catalogue.TRAINED],
    ours=["tvmops.torch"],
    peers=["torch", "torch.compile"],
    mean_target=1.3,
    row_target=1.3,
    in_turns=True,
    seconds=5,
    order=3,
)

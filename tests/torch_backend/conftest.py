import importlib.util

import pytest

collect_ignore_glob = [] if importlib.util.find_spec("torch") else ["*.py"]


@pytest.fixture(autouse=True)
def fresh_torch():
    import torch

    torch.compiler.reset()
    torch.manual_seed(0)
    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # beside other test processes, each of torch's parallel ops would wait for a core
    yield
    torch.set_num_threads(threads)

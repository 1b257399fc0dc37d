"""The primitives: each has a type rule, a tensor expression, a gradient and a batching rule. Ops are made of them."""

from .collectives import *  # noqa: F403
from .complex_parts import *  # noqa: F403
from .composite import *  # noqa: F403
from .contract import *  # noqa: F403
from .control import *  # noqa: F403
from .elementwise import *  # noqa: F403
from .factorisations import *  # noqa: F403
from .fourier import *  # noqa: F403
from .host import *  # noqa: F403
from .indexed import *  # noqa: F403
from .liveness import Liveness as Liveness
from .markers import alias as alias
from .markers import custom_gradient as custom_gradient
from .markers import stop_gradient as stop_gradient
from .nested import *  # noqa: F403
from .ordered import *  # noqa: F403
from .packed import *  # noqa: F403
from .reduce import *  # noqa: F403
from .run_time import *  # noqa: F403
from .solving import *  # noqa: F403
from .sources import *  # noqa: F403
from .tuples import *  # noqa: F403
from .views import *  # noqa: F403
from .windows import *  # noqa: F403

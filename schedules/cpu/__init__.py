"""CPU schedules: vectors along one axis, tasks shared among threads."""

from ..base import Schedule
from .arrange import arranged
from .channel_stencil import ChannelStencil
from .column import ColumnReduction
from .fallback import Fallback
from .flat_rows import FlatRows
from .full import FullReduction
from .inner_products import InnerProducts
from .limited import Limited
from .matmul import Matmul
from .nested import Nested
from .padded import PaddedRows
from .panel_product import PanelProduct
from .pointwise import Pointwise
from .row import RowReduction
from .row_bundle import RowBundles
from .scan import Scan
from .scatter import Scatter
from .short_column import ShortColumns
from .short_row import ShortRows
from .sort import Sort
from .stencil import Stencil
from .te_vectors import TeVectors
from .transpose import Transpose
from .winograd import Winograd

SCHEDULES: tuple[Schedule, ...] = (
    Limited(),
    Nested(),
    Scatter(),
    Scan(),
    Sort(),
    Winograd(),
    PanelProduct(),
    ChannelStencil(),
    Stencil(),
    InnerProducts(),
    Matmul(),
    FlatRows(),
    Transpose(),
    PaddedRows(),
    Pointwise(),
    FullReduction(),
    ShortRows(),
    RowBundles(),
    RowReduction(),
    ShortColumns(),
    ColumnReduction(),
    Fallback(),
)

__all__ = ["SCHEDULES", "TeVectors", "arranged"]

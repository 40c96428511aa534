"""What can be chosen about a progressive search. It imports nothing heavy, since `--help` needs it."""

from typing import Literal

from ..core.answers import Method

Order = Literal["saliency", "response", "scale", "grid", "random"]

USUAL_ORDERS: dict[Method, Order] = {"default": "response", "mvss": "saliency"}
NO_SEN = "sen weighs the regions of a whole photo, so it cannot search progressively; use default or mvss"

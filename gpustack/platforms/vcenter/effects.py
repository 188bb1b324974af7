"""What it does to give a VM other cards."""

from ...core.impacts import Effect, Impact

ATTACH = Effect(
    Impact.RESTARTS,
    "each VM that needs a card is stopped once, and a host that has passthrough off may reboot",
)

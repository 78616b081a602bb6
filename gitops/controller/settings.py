"""How the controller runs. All of it comes from whoever starts it, and none from a PoolSync."""

from dataclasses import dataclass, field

from gitops.model.errors import InputError
from gitops.render.renderer import RenderOptions


@dataclass(frozen=True, slots=True)
class ControllerSettings:
    """The flags of `poolsync controller`, once checked."""

    namespace: str
    listen: tuple[str, int] = ("127.0.0.1", 8080)
    serve_matrix: bool = False
    insecure_git: bool = False
    render: RenderOptions = field(default_factory=RenderOptions)
    lease_duration: int = 15
    """Seconds. The other times of the election follow from it."""
    rollout_timeout: float = 300


def listen_address(text: str) -> tuple[str, int]:
    """`HOST:PORT`, where an empty host is every address."""
    host, colon, port = text.rpartition(":")
    if not (colon and port.isascii() and port.isdigit() and int(port) < 2**16):
        raise InputError(f'--listen "{text}" is not HOST:PORT. Use 127.0.0.1:8080 or :8080.')
    return host.removeprefix("[").removesuffix("]"), int(port)

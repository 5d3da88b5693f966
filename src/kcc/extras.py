"""Whether the optional libraries are installed. Looking for them imports nothing."""

from importlib.util import find_spec

from kcc.errors import MissingExtraError

MODULES = {"torch": ("torch", "torchvision", "transformers"), "ray": ("ray", "pyarrow", "pandas")}


def has_extra(extra: str) -> bool:
    return all(map(find_spec, MODULES[extra]))


def require_extra(extra: str, feature: str) -> None:
    if not has_extra(extra):
        raise MissingExtraError(feature, extra)

"""Whether the build under test takes the portable path, which has no cache of stacks."""
import platform

from harness import BUILD

_CONFIGURATION = BUILD / "obj" / "configuration"
IS_PORTABLE = platform.machine() != "x86_64" or _CONFIGURATION.exists() and "SW_PORTABLE" in _CONFIGURATION.read_text()


def other_warnings(warnings):
    """Without the one that such a build gives each process."""
    return [text for text in warnings if not (IS_PORTABLE and text.startswith("Samples have only"))]

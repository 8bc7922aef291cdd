"""The pytest plugin. It does nothing until an option or the `lanewise_device` fixture is used."""

import contextlib
import ctypes
import importlib.util
import os
import warnings
from collections.abc import Iterator

import pytest

from . import DEVICES, LIBRARY_FOLDER, Device, Error, pytest_tinygrad

_FIXTURE = "lanewise_device"
_NAMES = pytest.StashKey[list[str]]()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("lanewise")
    group.addoption(
        "--lanewise-device",
        action="append",
        choices=[*DEVICES, "all"],
        help="Run the tests' kernels on this emulated GPU. Repeat it to run each test on several.",
    )


def chosen_devices(config: pytest.Config) -> list[str]:
    return config.stash.get(_NAMES, [])


def _default_checks(patch: pytest.MonkeyPatch) -> None:
    if not os.environ.get("LANEWISE_CHECK"):
        patch.setenv("LANEWISE_CHECK", "all")


def _steer(patch: pytest.MonkeyPatch, device: Device) -> None:
    """Makes this the device of Triton, of child processes, and of new `Device` objects."""
    patch.setenv("LANEWISE_DEVICE", device.name)
    if importlib.util.find_spec("triton") is None:
        return
    try:
        from . import triton
    except ImportError as error:
        # torch brings Triton along, so the tests may well not use it.
        warnings.warn(f"Triton kernels will not run: {error}", pytest.PytestWarning, stacklevel=1)
    else:
        triton.install(device)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers", "lanewise_devices(*prefixes): run only on these emulated GPUs, as 'sm', 'gfx950'"
    )
    if names := chosen_devices(config):
        with _as_usage_error():
            pytest_tinygrad.serve(_lasting_patch(config), Device(names[0]), len(names))


@contextlib.contextmanager
def _as_usage_error() -> Iterator[None]:
    try:
        yield
    except Error as error:
        raise pytest.UsageError(f"lanewise: {error}") from None


def _lasting_patch(config: pytest.Config) -> pytest.MonkeyPatch:
    patch = pytest.MonkeyPatch()
    config.add_cleanup(patch.undo)
    return patch


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """Modules ask about the device as they are imported, and a conftest.py may import them."""
    given = early_config.known_args_namespace.lanewise_device or []
    names = list(DEVICES if "all" in given else dict.fromkeys(given))
    if not names:
        return
    early_config.stash[_NAMES] = names
    patch = _lasting_patch(early_config)
    _default_checks(patch)
    with _as_usage_error():
        device = Device(names[0])
        _steer(patch, device)
    # A library that is loaded answers to its name. It picks its device once, so it can serve one.
    if len(names) == 1:
        ctypes.CDLL(str(LIBRARY_FOLDER / ("libamdhip64.so" if device.is_amd else "libcuda.so.1")))


@pytest.hookimpl(tryfirst=True)
def pytest_collection(session: pytest.Session) -> None:
    """By now xdist's workers have started. In them, torch would mistake the drop-in for a GPU."""
    if chosen_devices(session.config):
        patch = _lasting_patch(session.config)
        patch.setenv("LD_LIBRARY_PATH", str(LIBRARY_FOLDER), prepend=os.pathsep)


def pytest_report_header(config: pytest.Config) -> list[str]:
    names = chosen_devices(config)
    return (
        [f"lanewise: {', '.join(names)}; checks: {os.environ['LANEWISE_CHECK']}"] if names else []
    )


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    names = chosen_devices(metafunc.config)
    if len(names) > 1:
        metafunc.parametrize("_lanewise_name", names, indirect=True, scope="session")


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    names = chosen_devices(config)
    once = [item for item in items if len(names) > 1 and not hasattr(item, "callspec")]
    if once:
        once[0].warn(
            pytest.PytestWarning(
                f"pytest cannot repeat unittest cases, so {len(once)} run only on {names[0]}"
            )
        )


@pytest.fixture(scope="session", autouse=True)
def _lanewise_name(request: pytest.FixtureRequest) -> str | None:
    return getattr(request, "param", next(iter(chosen_devices(request.config)), None))


@pytest.fixture(scope="session", autouse=True)
def _lanewise_steered(_lanewise_name: str | None) -> Iterator[Device | None]:
    if _lanewise_name is None:
        yield None
        return
    with pytest.MonkeyPatch.context() as patch:
        device = Device(_lanewise_name)
        _steer(patch, device)
        yield device


@pytest.fixture(scope="session")
def lanewise_device(_lanewise_steered: Device | None) -> Device:
    """The emulated GPU that --lanewise-device chose, or else the one in LANEWISE_DEVICE."""
    with pytest.MonkeyPatch.context() as patch:
        _default_checks(patch)
        return _lanewise_steered or Device()


@pytest.fixture(autouse=True)
def _lanewise_marker(request: pytest.FixtureRequest) -> None:
    if marker := request.node.get_closest_marker("lanewise_devices"):
        name = request.getfixturevalue(_FIXTURE).name
        if not name.startswith(marker.args):
            pytest.skip(f"not for {name}")

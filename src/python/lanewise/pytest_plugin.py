"""The pytest plugin. It does nothing until an option or the `lanewise_device` fixture is used."""

import ctypes
import importlib.util
import os
from collections.abc import Iterator

import pytest

from . import DEVICES, LIBRARY_FOLDER, Device, Error, pytest_tinygrad

_FIXTURE = "lanewise_device"


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("lanewise")
    group.addoption(
        "--lanewise-device",
        action="append",
        choices=[*DEVICES, "all"],
        help="Run the tests' kernels on this emulated GPU. Repeat it to run each test on several.",
    )


def chosen_devices(config: pytest.Config) -> list[str]:
    names = config.getoption("lanewise_device") or []
    return list(DEVICES if "all" in names else dict.fromkeys(names))


def _default_checks(patch: pytest.MonkeyPatch) -> None:
    if not os.environ.get("LANEWISE_CHECK"):
        patch.setenv("LANEWISE_CHECK", "all")


def _steer(patch: pytest.MonkeyPatch, device: Device) -> None:
    """Makes this the device of Triton, of child processes, and of new `Device` objects."""
    patch.setenv("LANEWISE_DEVICE", device.name)
    if importlib.util.find_spec("triton") is not None:
        from . import triton

        triton.install(device)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers", "lanewise_devices(*prefixes): run only on these emulated GPUs, as 'sm', 'gfx950'"
    )
    names = chosen_devices(config)
    if not names:
        return
    patch = pytest.MonkeyPatch()
    config.add_cleanup(patch.undo)
    _default_checks(patch)
    patch.setenv("LD_LIBRARY_PATH", str(LIBRARY_FOLDER), prepend=os.pathsep)
    try:
        device = Device(names[0])
        pytest_tinygrad.serve(patch, device, len(names))
    except Error as error:
        raise pytest.UsageError(f"lanewise: {error}") from None
    # Test modules ask about the device as they are imported.
    _steer(patch, device)
    # A library that is loaded answers to its name. It picks its device once, so it can serve one.
    if len(names) == 1:
        ctypes.CDLL(str(LIBRARY_FOLDER / ("libamdhip64.so" if device.is_amd else "libcuda.so.1")))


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

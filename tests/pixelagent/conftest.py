import warnings

import providers
import pytest
from garbage import collect_garbage_rarely
from pixeltable_home import use_throwaway_home
from releases import installed
from stand_in import StandIn


def pytest_configure():
    collect_garbage_rarely()
    providers.disable_instance_metadata()
    use_throwaway_home()


def pytest_generate_tests(metafunc):
    """Run a test that takes `provider` for each one, unless `known_fault` already does."""
    marks = metafunc.definition.iter_markers("parametrize")
    if "provider" in metafunc.fixturenames and all(mark.args[0] != "provider" for mark in marks):
        metafunc.parametrize("provider", providers.PROVIDERS)


@pytest.fixture(scope="session", autouse=True)
def stand_in_server(request):
    """Point the SDKs at the stand-in or, in a live session, leave them with their real keys."""
    is_live = [item.get_closest_marker("live") is not None for item in request.session.items]
    if all(is_live):
        providers.use_real_providers()
        yield None
    elif any(is_live):
        pytest.exit(
            "Pixeltable keeps each provider's client, so live and keyless tests cannot share a "
            'process: select one kind, with -m live or -m "not live"',
            returncode=pytest.ExitCode.USAGE_ERROR,
        )
    else:
        with StandIn() as server:
            providers.use_stand_in(server.url)
            yield server


@pytest.fixture(autouse=True)
def stand_in(stand_in_server):
    if stand_in_server is not None:
        stand_in_server.reset()
    return stand_in_server


@pytest.fixture(autouse=True)
def _deprecations_are_errors():
    # In 0.1 a deprecation could be raised ahead of the error that its users get, and hide it.
    if installed("pixelagent", "<0.2"):
        return
    from pixeltable import exceptions

    # pytest restores the filters after each test.
    if category := getattr(exceptions, "PixeltableDeprecationWarning", None):
        warnings.simplefilter("error", category)
    # Pixeltable also issues plain ones, attributed to its caller.
    warnings.filterwarnings("error", category=DeprecationWarning, module=r"pixelagent(\.|$)")

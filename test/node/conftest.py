import pytest


@pytest.fixture(scope="session")
def default_node():
    """With no setting. Starting takes seconds, so the tests share it, and remove the publishers that they add."""
    from live import running

    with running() as live:
        live.listen("labeled_points", "obstacles")
        yield live
        live.process.terminate()
        assert live.process.wait(10) == 0

import signal

import pytest
from tiny_runs import tiny_config

import cardzoo
from cardzoo.cli import main
from cardzoo.envs import game as registry


def pytest_configure():
    # Under nohup or in the background these are ignored, and the processes under test would inherit that.
    for number, handler in ((signal.SIGINT, signal.default_int_handler), (signal.SIGHUP, lambda *_: None)):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, handler)


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """A run of standard Schnapsen just long enough to have learnt something. Don't change its files."""
    config = tiny_config(
        options={"rules": "standard"},
        total_steps=120_000,
        checkpoint_every=50_000,
        network={"hidden": [64]},
        ppo={"num_envs": 128, "batch_size": 2048, "minibatch_size": 256, "learning_rate": 4e-3},
        eval={"every": 50_000, "deals": 100, "final_deals": 1000},
    )
    return cardzoo.train(config, tmp_path_factory.mktemp("runs") / "trained")


@pytest.fixture
def command(capsys):
    """Runs `cardzoo ARGUMENTS` in this process, and gives its status, stdout and stderr."""

    def run(*arguments):
        with pytest.raises(SystemExit) as exit:
            main([str(each) for each in arguments])
        return exit.value.code, *capsys.readouterr()

    return run


@pytest.fixture
def own_registry(monkeypatch):
    """The games that a test registers are gone afterwards."""
    for name in ("_games", "_homes", "_originals"):
        monkeypatch.setattr(registry, name, dict(getattr(registry, name)))

"""Run folders that are damaged, edited, or from somebody else."""

import shlex
import shutil
from pathlib import Path

import pytest
import safetensors.torch
from tiny_runs import metrics, tiny_config, write_config

import cardzoo
from cardzoo import CardzooError
from cardzoo.training import run
from cardzoo.training.config_files import load_config, read_values
from cardzoo.training.resume import read_saved, resume_bytes
from cardzoo.training.yaml_text import dump_yaml

CONFIG = tiny_config(opponents={"self": 1, "past": 1}, total_steps=3800)  # 4 updates of 960 to 1,024 steps
MORE = ["total_steps=4700"]


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(run, "draw_curves", lambda rows, title: b"")  # it takes longer than all the rest
        yield cardzoo.train(CONFIG, tmp_path_factory.mktemp("folders") / "original").path


@pytest.fixture
def folder(original, tmp_path):
    return shutil.copytree(original, tmp_path / "run")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("[!.]*") if path.is_file()}


def assert_refused(folder, cause, source=None, **settings):
    before = contents(folder)
    with pytest.raises(CardzooError, match=cause):
        cardzoo.train(source or folder, folder, **{"resume": True, "overrides": MORE} | settings)
    assert contents(folder) == before


def edit_config(folder, **changes):
    config = read_values(folder / "config.yaml") | changes
    (folder / "config.yaml").write_text(dump_yaml(config))
    return config


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda whole: b"", "not a whole safetensors file"),
        (lambda whole: whole[:-100], "not a whole safetensors file"),
        (lambda whole: whole[:-100] + bytes([whole[-100] ^ 1]) + whole[-99:], "checksum"),
        (lambda whole: whole.replace(b"games/states", b"games/stated"), "checksum"),
        (lambda whole: whole.replace(b"cardzoo-resume", b"cardzoo-policy"), "not a cardzoo-resume file"),
    ],
)
def test_a_damaged_resume_file_is_refused_and_nothing_changes(folder, damage, cause):
    file = folder / "resume.safetensors"
    file.write_bytes(damage(file.read_bytes()))
    assert_refused(folder, f"resume.safetensors .*{cause}")


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("counters", lambda tensor: tensor - 1000 * (tensor > 1)),
        ("adam/0/exp_avg", lambda tensor: tensor[:1]),
        ("pool/0/input_range", lambda tensor: tensor[:1]),
        ("policy/input_range", lambda tensor: tensor[:, :5].clone()),
        ("rank/0/experience/latest", lambda tensor: tensor + 10**9),
        ("rank/0/experience/successors", lambda tensor: tensor + 10**9),
        ("rank/0/experience/actions", lambda tensor: tensor + 10**9),
        ("rank/0/learner_seats", lambda tensor: tensor + 5),
        ("rank/0/games/states", lambda tensor: tensor + 100),
    ],
)
def test_a_state_that_does_not_fit_is_refused_even_with_its_checksum(folder, name, change):
    state, notes = read_saved(file := folder / "resume.safetensors")
    file.write_bytes(resume_bytes(state | {name: change(state[name])}, notes.config, 0))
    assert_refused(folder, "resume.safetensors")


def test_a_lost_resume_file_does_not_start_the_run_again(folder):
    (folder / "resume.safetensors").unlink()
    assert_refused(folder, "has lost its resume")


def test_editing_the_runs_config_changes_only_what_may_change(folder):
    edit_config(folder, seed=7)
    assert_refused(folder, "seed was 0 and is now 7")
    edit_config(folder, seed=0, total_steps="5e3")
    assert cardzoo.train(folder, resume=True).steps >= 5000


def test_the_resume_file_alone_is_enough(original, folder, tmp_path, caplog):
    (bare := tmp_path / "bare").mkdir()
    shutil.copy(original / "resume.safetensors", bare)
    for each in (folder, bare):
        cardzoo.train(CONFIG, each, overrides=MORE, resume=True)
    assert (bare / "policy.safetensors").read_bytes() == (folder / "policy.safetensors").read_bytes()
    assert "has lost 4 of its 4 rows" in caplog.text


@pytest.mark.parametrize(
    ("damage", "updates"),
    [
        (lambda lines: b"".join(lines).decode().replace("\n", "\r\n").encode("utf-16"), [1, 2, 3, 4, 5]),
        (lambda lines: b"\n".join(lines * 2).rstrip(), [1, 2, 3, 4, 5]),
        (lambda lines: lines[0] + b"\0\xff" * 50 + b"".join(lines[1:]), [1, 3, 4, 5]),
        (lambda lines: b'[1]\n{"update": "x", "step": 1}\n' + b"[" * 10**5 + b"\n" + lines[3], [4, 5]),
    ],
)
def test_damaged_metrics_cost_only_the_damaged_rows(folder, damage, updates, caplog):
    file = folder / "metrics.jsonl"
    file.write_bytes(damage(file.read_bytes().splitlines(keepends=True)))
    cardzoo.train(folder, overrides=MORE, resume=True)
    assert [row["update"] for row in metrics(folder)] == updates
    assert ("has lost" in caplog.text) == (len(updates) < 5)


@pytest.mark.parametrize("resume", [False, True])
def test_a_users_own_config_is_never_overwritten(original, tmp_path, resume):
    file = write_config(tmp_path, CONFIG).rename(tmp_path / "config.yaml")
    assert_refused(tmp_path, "no run to resume" if resume else "would overwrite", file, resume=resume)


def test_links_in_a_folder_lead_no_write_elsewhere(folder, tmp_path):
    (precious := tmp_path / "precious").write_text("mine")
    for name in (".lock", ".config.yaml.partial", "metrics.jsonl", "policy.safetensors", "curves.png"):
        (folder / name).unlink(missing_ok=True)
        (folder / name).symlink_to(precious)
    assert_refused(folder, "is a link")
    (folder / ".lock").unlink()
    cardzoo.train(folder, overrides=MORE, resume=True)
    assert precious.read_text() == "mine"


@pytest.mark.parametrize(
    "naming",
    [
        lambda code: {"game": code},
        lambda code: {"game": f"  {code}"},
        lambda code: {"network": {"factory": code}},
        lambda code: {"network.factory": code},
        lambda code: {"opponents": {code: 1}},
        lambda code: {"eval": {"opponents": [code]}},
        lambda code: {"eval": {"opponents": [f"run:network={code}"]}},
    ],
)
def test_a_run_folder_runs_no_code_by_itself(folder, tmp_path, monkeypatch, naming):
    monkeypatch.chdir(tmp_path)
    (folder / "trap.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    changes = naming(f"py:{folder / 'trap.py'}:anything")
    config = edit_config(folder, **{"network": None} | changes)
    for source in (folder, "run", "run/config.yaml"):
        for resume in (False, True):
            with pytest.raises(CardzooError, match="names code to run"):
                cardzoo.train(source, resume=resume)

    # Nor when the user's own config is compared with the run's, in either of its places.
    state, file = safetensors.torch.load_file(folder / "resume.safetensors"), folder / "resume.safetensors"
    state = {name: tensor.clone() for name, tensor in state.items()}
    for saved_config in (config, None):
        file.write_bytes(resume_bytes(state, saved_config, 0))
        assert_refused(folder, "not that of the run|Unknown config key", CONFIG)
    assert not (tmp_path / "ran").exists()


def test_naming_the_code_as_the_message_says_resumes_the_run(original, tmp_path):
    (home := tmp_path / "Zoë's code").mkdir()
    (home / "own.py").write_text(
        "from cardzoo.baselines.neural.networks import Mlp\n"
        "def net(inputs, actions): return Mlp(inputs, actions, [8])\n"
        "class First:\n"
        "    def __init__(self, game, seed, **options): pass\n"
        "    def act(self, observations, masks): return masks.argmax(1)\n"
    )
    own = {"network": {"factory": "py:own.py:net"}, "opponents": {"self": 1, "py:own.py:First": 1}}
    folder = cardzoo.train(write_config(home, tiny_config(total_steps=1, **own)), tmp_path / "run").path
    with pytest.raises(CardzooError, match="name it yourself") as refusal:
        load_config(folder)
    arguments = shlex.split(str(refusal.value).partition("by adding: ")[2])
    with pytest.raises(CardzooError, match="name it yourself"):
        load_config(folder, arguments[:1])
    assert cardzoo.train(folder, overrides=[*arguments, "total_steps=1500"], resume=True).steps > 2000

    moved = home.rename(tmp_path / "moved")
    assert (
        cardzoo.train(moved / "tiny.yaml", folder, overrides=["total_steps=3000"], resume=True).steps > 3000
    )


def test_default_folders_follow_the_highest_number(original, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(original, "runs/schnapsen-3")
    assert cardzoo.train(CONFIG, resume=True).path == Path("runs/schnapsen-3")
    assert cardzoo.train(CONFIG, overrides="total_steps=1").path == Path("runs/schnapsen-4")


def test_a_buffer_that_diverges_is_not_saved(original, tmp_path):
    (tmp_path / "drifting.py").write_text(
        "import torch\n"
        "from cardzoo.baselines.neural.networks import Mlp\n"
        "class Drifting(Mlp):\n"
        "    def __init__(self, inputs, actions):\n"
        "        super().__init__(inputs, actions, [8])\n"
        "        self.register_buffer('scale', torch.ones(()))\n"
        "    def forward(self, inputs):\n"
        "        self.scale *= 1000 if self.training else 1\n"
        "        return super().forward(inputs)\n"
    )
    factory = f"py:{tmp_path / 'drifting.py'}:Drifting"
    with pytest.raises(CardzooError, match=r"diverged in update 4: .*scale"):
        cardzoo.train(tiny_config(network={"factory": factory}), tmp_path / "run")
    assert cardzoo.load_agent(f"{tmp_path / 'run'}:network={factory}").info.steps == 2048

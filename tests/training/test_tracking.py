import json

import pytest
from tiny_runs import metrics, tiny_config

import cardzoo


def test_the_callback_gets_every_row_and_the_final_evaluation_is_saved(tmp_path):
    rows = []
    run = cardzoo.train(
        tiny_config(eval={"deals": 20, "final_deals": 20}), tmp_path / "run", on_update=rows.append
    )
    assert len(rows) > 1 and rows == metrics(run.path)
    saved = json.loads((run.path / "evaluation.json").read_text("utf-8"))
    assert saved and saved == {opponent: each.to_dict() for opponent, each in run.evaluations.items()}


def test_a_failing_callback_loses_nothing(tmp_path):
    with pytest.raises(ZeroDivisionError) as failure:
        cardzoo.train(tiny_config(), tmp_path / "run", on_update=lambda row: 1 / (row["update"] - 2))
    assert "--resume" in failure.value.__notes__[0] and not (tmp_path / "run/evaluation.json").exists()
    later = []
    cardzoo.train(tmp_path / "run", resume=True, on_update=later.append)
    assert later[0]["update"] == 3

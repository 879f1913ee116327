import json

from sphere_rpn_core.evaluation import bench

SHORT = "--clouds frame --device cpu --seconds 0"


def test_bench_times_each_engine_and_stage(cli):
    status, out, _ = cli("bench", *SHORT.split(), "--engines", "numba", "torch", "--json")
    rows = json.loads(out)
    assert status == 0
    assert [row["engine"] for row in rows] == ["numba", "torch"]
    for row in rows:
        assert row["points"] == 640 * 480
        assert list(row["stages_ms"]) == ["host", "grid", "network", "decode"]


def test_bench_prints_a_row_before_it_starts_the_next(cli, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(bench, "time_training", interrupt)
    status, out, _ = cli("bench", *SHORT.split(), "--engines", "numba", "--clouds", "frame", "training")
    assert status == 130
    assert out.splitlines()[1].split()[:3] == ["default", "frame", "numba"]


def test_bench_refuses_an_engine_that_cannot_run(cli):
    status, out, err = cli("bench", *SHORT.split(), "--engines", "triton")
    assert (status, out) == (2, "")
    assert "'triton' is not available on cpu" in err

import json


def test_bench_times_each_engine_and_stage(cli):
    status, out, _ = cli(
        "bench",
        "--recipes",
        "default",
        "--clouds",
        "frame",
        "--engines",
        "numba",
        "torch",
        "--device",
        "cpu",
        "--seconds",
        0,
        "--json",
    )
    rows = json.loads(out)
    assert (status, [row["engine"] for row in rows]) == (0, ["numba", "torch"])
    assert all(
        row["points"] == 640 * 480 and list(row["stages_ms"]) == ["level", "voxels", "network", "decode"]
        for row in rows
    )

"""`auto` on a computer that seems to have a GPU. The probes are real processes."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import scenes
import torch

from sphere_rpn_core import Detector, InputError
from sphere_rpn_core.model.weights import SHIPPED
from sphere_rpn_core.selftest.agreement import disagreement
from sphere_rpn_core.sparse import auto, choose, verdicts
from sphere_rpn_core.sparse.auto import ON_CPU, load_engine
from sphere_rpn_core.sparse.engine import DeviceLostError
from sphere_rpn_core.sparse.verdicts import Candidate, Verdict, VerdictCache

TRITON = Candidate("triton", torch.device("cpu"))
TORCH = Candidate("torch", torch.device("cpu"))


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(verdicts, "cache_folder", lambda: tmp_path / "cache")
    monkeypatch.setattr(auto, "cache_folder", verdicts.cache_folder)
    return VerdictCache(SHIPPED)


@pytest.fixture
def no_probes(monkeypatch):
    monkeypatch.setattr(auto, "probe", lambda *_: pytest.fail("it probed"))


def offer(monkeypatch, *candidates):
    monkeypatch.setattr(auto, "candidates_for", lambda device: list(candidates))


def load():
    return Detector.load(image_model="none")


@pytest.mark.parametrize(
    ("fault", "reason", "remembered"),
    [
        ("crash", "crashed (Aborted)", True),
        ("hang", "hung", True),
        ("wrong numbers", "gives wrong results", True),
        ("no compiler", "failed with RuntimeError: Failed to find C compiler", True),
        ("full", "failed with OutOfMemoryError: CUDA out of memory", False),
    ],
)
def test_each_way_to_fail_ends_on_numba_with_its_reason(fault, reason, remembered, cache, monkeypatch):
    pytest.importorskip("triton")
    offer(monkeypatch, TRITON, ON_CPU)
    cache.put(ON_CPU, Verdict(milliseconds=20))
    monkeypatch.syspath_prepend(Path(__file__).parent)
    monkeypatch.setattr(auto, "_PROBE_PROGRAM", "faulty_engine")
    monkeypatch.setenv("FAULT", fault)
    if fault == "hang":
        monkeypatch.setattr(auto, "PROBE_TIMEOUT", 2)
    engine = load().engine
    assert engine.name == "numba"
    assert f"triton on cpu {reason}" in engine.reason
    assert (cache.get(TRITON) is not None) == remembered


@pytest.mark.usefixtures("no_probes")
def test_the_fastest_is_taken_and_after_a_fatal_error_the_next(cache, monkeypatch):
    offer(monkeypatch, TORCH, ON_CPU)
    cache.put(TORCH, Verdict(milliseconds=5))
    cache.put(ON_CPU, Verdict(milliseconds=20))
    detector = load()
    assert detector.engine.name == "torch"
    assert "torch on cpu took 5.0 ms; numba on cpu took 20.0 ms" in detector.engine.reason

    def fail(*_):
        raise RuntimeError("CUDA error: an illegal memory access was encountered\nFor debugging...")

    monkeypatch.setattr(detector.engine, "run", fail)
    with pytest.raises(RuntimeError) as raised:  # the device still answers, so this costs one call
        detector.detect(np.ones((9, 3)), up="z")
    assert not isinstance(raised.value, DeviceLostError)
    assert load().engine.name == "torch"

    monkeypatch.setattr(detector.engine, "synchronize", fail)
    with pytest.raises(DeviceLostError):
        detector.detect(np.ones((9, 3)), up="z")
    engine = load().engine
    assert engine.name == "numba"
    assert "torch on cpu met a fatal error in use: CUDA error: an illegal memory access" in engine.reason


@pytest.mark.usefixtures("no_probes")
def test_without_a_gpu_nothing_is_probed_but_a_known_failure_counts(cache):
    assert load_engine("auto", "cpu", SHIPPED).name == "numba"
    cache.put(ON_CPU, Verdict(failure="gives wrong results"))
    assert load_engine("auto", "cpu", SHIPPED).name == "torch"
    assert load_engine("numba", "cpu", SHIPPED).name == "numba"


@pytest.mark.usefixtures("no_probes")
def test_a_named_device_on_which_nothing_works_is_an_error(cache, monkeypatch):
    offer(monkeypatch, TRITON)
    cache.put(TRITON, Verdict(failure="hung"))
    with pytest.raises(InputError, match="no engine works on that device: triton on cpu hung"):
        load_engine("auto", "cuda", SHIPPED)


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a GPU that does not answer")
def test_a_gpu_that_does_not_answer_ends_on_numba(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    engine = load_engine("auto", "auto", SHIPPED)
    assert engine.name == "numba"
    assert engine.reason.startswith("the GPU does not answer")


def test_a_verdict_holds_only_for_its_weights_device_and_software(cache, tmp_path, monkeypatch):
    cache.put(ON_CPU, Verdict(milliseconds=20))
    copy = Path(shutil.copy(SHIPPED, tmp_path))
    assert VerdictCache(copy).get(ON_CPU) == Verdict(milliseconds=20)
    copy.write_bytes(SHIPPED.read_bytes()[:-1] + b"!")
    assert VerdictCache(copy).get(ON_CPU) is None
    for name, other in [("device_name", lambda device: "Orin"), ("_installation", lambda library: 1)]:
        with monkeypatch.context() as patch:
            patch.setattr(verdicts, name, other)
            assert VerdictCache(SHIPPED).get(ON_CPU) is None
    next(verdicts.cache_folder().iterdir()).write_text('{"millisec')
    assert cache.get(ON_CPU) is None


def test_an_engine_that_cannot_run_on_a_gpu_says_why(monkeypatch):
    gpu = torch.device("cuda", 0)
    spconv = pytest.importorskip("spconv")
    monkeypatch.setattr(pytest.importorskip("spconv.cppconstants"), "CPU_ONLY_BUILD", True)
    assert "spconv" not in choose.engines_for(gpu)
    monkeypatch.setattr(spconv, "__version__", "2.3.6")
    monkeypatch.setattr(np, "__version__", "2.2.6")
    assert "crashes with NumPy 2" in choose.why_unavailable("spconv", gpu)
    monkeypatch.setattr(choose, "choose_device", lambda name: gpu)
    monkeypatch.setattr(choose, "find_spec", lambda name: name != "triton")
    with pytest.raises(InputError, match="'triton' is not available on cuda:0: it is not installed"):
        choose.choose_engine("triton")


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_gpu_comes_with_its_index():
    assert choose.choose_device("auto").index == choose.choose_device("cuda").index == torch.cuda.current_device()


def test_wrong_objects_disagree_even_where_the_classes_agree(detector):
    found = detector.detect(scenes.view().xyz, scenes.view().rgb)
    best, *rest = found.objects
    assert disagreement(found, found) is None
    for wrong in (
        replace(best, center=best.center + 0.5),
        replace(best, center=best.center * np.nan),
        replace(best, score=0.1),
    ):
        assert "misses or misplaces" in disagreement(replace(found, objects=[wrong, *rest]), found)
    assert "misses or misplaces" in disagreement(replace(found, instance=np.full_like(found.instance, -1)), found)
    assert "invents" in disagreement(found, found.keeping(list(range(1, len(found.objects)))))

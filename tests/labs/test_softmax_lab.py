import gzip
import shutil

import numpy as np
import pytest

from grader.judge.labs import Lab, find_lab
from tests.support.judging import check, edited

pytestmark = pytest.mark.slow


def test_the_report_draws_both_loss_curves(slot):
    lab = find_lab("softmax_lab")
    curve = check(slot.grade(lab, edited(lab.solution, ("t += 1", "t = 1")), 1), "full_size").curve
    yours, reference = curve.series["yours"], curve.series["reference"]
    assert len(yours) == len(reference) == 20
    assert yours[0] == reference[0] > reference[-1] != yours[-1]


def test_losses_that_are_not_finite_end_the_curve(slot):
    lab = find_lab("softmax_lab")
    file = edited(lab.solution, ("losses.append(loss)", "losses.append(loss if t < 4 else np.nan)"))
    assert len(check(slot.grade(lab, file, 1), "full_size").curve.series["yours"]) == 3


def test_files_in_mnists_format_replace_the_generated_data(slot, tmp_path):
    folder = shutil.copytree(find_lab("softmax_lab").path, tmp_path / "lab")
    (folder / "mnist").mkdir()
    rng = np.random.default_rng(0)
    for split, count in (("train", 700), ("t10k", 50)):
        labels = rng.integers(10, size=count, dtype=np.uint8)
        images = (np.arange(784) % 10 == labels[:, None]).astype(np.uint8) * 255
        header = np.array([2051, count, 28, 28], ">i4").tobytes()
        (folder / "mnist" / f"{split}-images-idx3-ubyte.gz").write_bytes(gzip.compress(header + images.tobytes()))
        header = np.array([2049, count], ">i4").tobytes()
        (folder / "mnist" / f"{split}-labels-idx1-ubyte").write_bytes(header + labels.tobytes())
    lab = Lab.load(folder)

    report = slot.grade(lab, edited(lab.solution), 1)

    assert report.score == 100
    assert len(check(report, "full_size").curve.series["yours"]) == 6

"""From frames to a model, and on through the commands that use it."""

import json
import shutil
from importlib.util import find_spec

import numpy as np
import pytest

from benchmarks.trials.spoilt import rows_of, write_traverse
from postcard.errors import InputError
from postcard.science.reconstruction import reconstruct
from postcard.tables import read_table
from postcard_drivers.describing import describe
from postcard_ground.estimates import reconstruct_files
from postcard_ground.evaluation import evaluate
from postcard_ground.training import train
from tests.rig import capture


@pytest.fixture(scope="module")
def drives(tmp_path_factory):
    """Two traverses of fine, middling and coarse ground, labelled 0, 0.5 and 1."""
    folders = [tmp_path_factory.mktemp(name) for name in ("first", "second")]
    for folder, numbers in zip(folders, (range(42), range(50, 92)), strict=True):
        lines = ["file,distance_m,label,label_size_mm"]
        for number in numbers:
            (folder / f"{number}.jpg").write_bytes(capture(number).image.data)
            grain = number // 7 % 3
            lines.append(f"{number}.jpg,{2 * number},{grain / 2},{40 + 25 * grain + number % 3}")
        (folder / "index.csv").write_text("\n".join(lines))
    return folders


def relabelled(source, folder, label):
    rows = [
        row | {"label": label(at), "label_size_mm": ""} for at, row in enumerate(rows_of(source))
    ]
    return write_traverse(rows, folder)


def test_train_describe_select_reconstruct(postcard, drives, tmp_path):
    def run(*arguments):
        return json.loads(postcard(*arguments, "--json", cwd=tmp_path).stdout)

    assert run("train", drives[0], "--out", "m")["labels"] == ["label", "label_size_mm"]
    run("describe", drives[1], "--model", "m", "--out", "a.csv")
    frames = run("select", "a.csv", "--model", "m", "--frames", 4)["frames"]
    index = read_table(drives[1] / "index.csv", ["file"])
    share, size_mm = index.numbers("label"), index.numbers("label_size_mm")
    lines = [f"{at},{share[at]},{size_mm[at]},{-size_mm[at]}," for at in frames]
    header = "frame,label,label_size_mm,label_new,label_empty"
    (tmp_path / "l.csv").write_text("\n".join([header, *lines]))
    run("reconstruct", "a.csv", "--labels", "l.csv", "--model", "m", "--out", "e.csv")
    estimate = read_table(tmp_path / "e.csv", ["frame", "label_sd", "label_new_sd"])
    assert estimate.numbers("frame").tolist() == list(range(42))
    assert np.abs(estimate.numbers("label") - share).mean() < 0.1
    assert np.abs(estimate.numbers("label_size_mm") - size_mm).mean() < 5
    assert np.abs(estimate.numbers("label_new") + size_mm).mean() < 0.75 * size_mm.std()
    assert np.isnan(estimate.numbers("label_empty")).all()


def test_training_repeats_exactly(drives):
    assert train(drives).id == train(drives).id


def test_the_papers_recipe(drives):
    model = train(drives[:1], "paper")
    assert model.textons.shape == (32, 8) and model.columns == ("texture_1",) and model.smoothing
    assert [part.inputs for part in model.contents[0].kernel.parts] == [("path", "texture")]
    described, rows = describe(drives[1], model), np.arange(2, 42, 7)
    truth = described.labels["label"]
    estimate = reconstruct(model, described.attributes, "label", rows, truth[rows])
    assert np.abs(estimate.mean - truth).mean() < 0.2


def test_the_choice_of_labels(drives):
    assert train(drives, labels=["size_mm"]).labels == ("label_size_mm",)
    assert "score" not in train(drives, labels=()).columns
    shaped = train(drives, descriptor_only=True)
    assert "score" in shaped.columns and shaped.labels == ()
    with pytest.raises(InputError, match="label_sand; choose from: label, label_size_mm"):
        train(drives, labels=["sand"])


def test_a_few_labels_train_and_a_constant_one_is_skipped(drives, tmp_path, capsys):
    sparse = relabelled(drives[0], tmp_path / "sparse", lambda at: "" if at % 9 else at // 7 % 3)
    assert train([sparse]).labels == ("label",)
    assert train([relabelled(drives[0], tmp_path / "flat", lambda at: 1)]).labels == ()
    assert "not training on label" in capsys.readouterr().err


def test_a_corrupt_frame_is_named_and_skipped(drives, tmp_path, capsys):
    folder = write_traverse(rows_of(drives[0]), tmp_path)
    (folder / "0000.jpg").write_bytes(b"not a picture")
    assert train([folder]).labels and "0000.jpg" in capsys.readouterr().err


def test_one_frame_is_too_few(drives, tmp_path):
    with pytest.raises(InputError, match="fewer than two frames"):
        train([write_traverse(rows_of(drives[0])[:1], tmp_path)])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("frame,rock\n1,1", "no label column"),
        ("frame,label\n99,1", "line 2.*no such frame"),
        ("frame,label\n1,1\n1,0", "line 3.*another value"),
        ("frame,label\n1,much", "line 2"),
        ("frame,label\n1,", "labels no frame"),
        ("frame,label,label_sd\n1,1,1", "rename"),
    ],
)
def test_bad_labels_are_refused_and_nothing_is_written(tmp_path, text, cause):
    (tmp_path / "a.csv").write_text("frame\n0\n1\n2")
    (tmp_path / "labels.csv").write_text(text)
    with pytest.raises(InputError, match=rf"labels\.csv.*{cause}"):
        reconstruct_files(tmp_path / "a.csv", tmp_path / "labels.csv", tmp_path / "e.csv")
    assert not (tmp_path / "e.csv").exists()


def test_evaluate_gives_every_baseline_and_the_plots(postcard, drives, tmp_path):
    arguments = "evaluate", *drives, "--frames", "2,4", "--label", "label", "--subtraverses", 1
    result = json.loads(postcard(*arguments, "--out", tmp_path, "--json").stdout)
    scores = result["labels"]["label"]
    assert scores["trained"] and not result["labels"]["label_size_mm"]["trained"]
    assert scores["methods"].keys() >= {
        *("mutual information", "periodic", "periodic, interpolated", "no frames", "random"),
        *("maximum entropy", "k-means", "diversity per byte", "facility location"),
        *("constant zero", "median of our labels"),
    }
    assert len(scores["methods"]["periodic"]["traverses"]) == 2
    assert len(result["plots"]) == len(list(tmp_path.glob("*.png"))) == 8
    assert json.loads((tmp_path / "evaluation.json").read_text())["labels"] == result["labels"]


@pytest.mark.skipif(not find_spec("apricot"), reason="apricot is not installed")
def test_apricot_agrees_with_our_facility_location_and_spares_forked_workers(
    postcard, drives, tmp_path
):
    sources = *drives, write_traverse(rows_of(drives[0]), tmp_path / "copy")
    options = "--model", "built-in", "--frames", 3, "--out", tmp_path / "out", "--json"
    result = json.loads(postcard("evaluate", *sources, *options).stdout)
    methods = result["labels"]["label"]["methods"]
    assert methods["facility location (apricot)"] == methods["facility location"]


def test_evaluation_refuses_what_it_cannot_score(drives, tmp_path):
    with pytest.raises(InputError, match="named twice"):
        evaluate([drives[0], drives[0]])
    with pytest.raises(InputError, match="has no labels"):
        evaluate([relabelled(drives[0], tmp_path, lambda at: "")])
    with pytest.raises(InputError, match="too few frames"):
        evaluate(drives[:1], counts=[42])


def test_out_replaces_an_earlier_result_but_never_an_input(postcard, drives, tmp_path):
    source = shutil.copytree(drives[0], tmp_path / "drive")
    for command, given, name in (
        ("describe", source, "index.csv"),
        ("describe", source / "index.csv", "0.jpg"),
        ("describe", source / "1.jpg", "1.jpg"),
        ("train", source, "index.csv"),
    ):
        assert "is an input" in postcard(command, given, "--out", source / name, ok=False).stderr
        assert (source / name).read_bytes() == (drives[0] / name).read_bytes()
    for _ in range(2):
        postcard("describe", source, "--out", source / "attributes.csv", "--workers", 1)


def test_the_estimate_spells_a_label_as_it_was_given(postcard, drives, tmp_path):
    attributes, labels, out = (tmp_path / name for name in ("a.csv", "l.csv", "e.csv"))
    postcard("describe", drives[0], "--out", attributes, "--workers", 1)
    labels.write_text("Frame,label_CaCO3,LABEL\n0,3,0\n9,5,1\n")
    reconstruct_files(attributes, labels, out)
    header = out.read_text().splitlines()[0].split(",")
    assert {"label_CaCO3", "label_CaCO3_sd", "label", "label_sd"} <= set(header)

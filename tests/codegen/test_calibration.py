"""The observations that an integer actor is calibrated on, and the files that hold them."""

import json

import numpy as np
import pytest
from compiler_models import make_model, mlp
from numpy.lib.recfunctions import structured_to_unstructured
from onnx.helper import make_node, set_model_props

from teeter.codegen.compiler import compile_model
from teeter.codegen.quantise.files import read_observations
from teeter.common.errors import InputError

OBSERVATIONS = np.random.default_rng(0).normal(size=(200, 13))
ROWS = np.float32(OBSERVATIONS[:, :4])


def calibrated(model, observations):
    return compile_model(model, precision="int16", calibration=observations)


@pytest.mark.parametrize(
    "glitches",
    [
        {(7, 3): 32767},
        {(0, 0): -1e30},
        {(199, ...): 4095},
        {(3, 1): 60, (4, 1): -32768, (90, 1): 32767, (91, 5): 1e30},
        {(50, 7): 32767},
    ],
)
def test_a_glitch_row_changes_nothing(glitches):
    model, clean = mlp([8, 16, 2], "Relu"), OBSERVATIONS[:, :8] * ([1] * 7 + [0])
    damaged, rows = clean.copy(), sorted(row for row, _ in glitches)
    for place, value in glitches.items():
        damaged[place] = value
    compiled = calibrated(model, damaged)
    assert compiled.glitch_rows == tuple(row + 1 for row in rows)
    assert compiled.header == calibrated(model, np.delete(clean, rows, axis=0)).header


def test_a_rare_flag_and_a_hard_moment_are_no_glitches():
    rows = ROWS * [1, 1, 1, 0]
    rows[5, 3], rows[100:120, 0] = 1, np.geomspace(3, 300, 20)
    assert calibrated(mlp([4, 2]), rows).glitch_rows == ()


def with_names(metadata):
    model = mlp([4, 2])
    set_model_props(model, metadata)
    return model


def with_inputs(first, second):
    nodes = [make_node("Concat", [first, second], ["obs"], axis=1), make_node("MatMul", ["obs", "w"], ["y"])]
    return make_model(nodes, {first: [1, 1], second: [1, 3]}, ["y"], {"w": ROWS[:4]})


TEETER = with_names(
    {"teeter.interface": json.dumps({"observations": ["pitch", "pitch_rate", "drive", "steer"]})}
)
MJLAB = with_names({"observation_names": "joint_pos,command", "joint_names": "hip,knee,ankle"})
SEVERAL = with_inputs("angle", "gyro")


def from_csv(model, heading, order, folder):
    """Column 4 is a time."""
    table = np.column_stack([ROWS, np.arange(len(ROWS))])[:, order]
    np.savetxt(folder / "seen.csv", table, delimiter=",", header=heading, comments="")
    return structured_to_unstructured(calibrated(model, read_observations(folder / "seen.csv")).calibration)


@pytest.mark.parametrize(
    ("model", "heading", "order"),
    [
        (TEETER, "steer,pitch_rate,pitch,drive", [3, 1, 0, 2]),
        (TEETER, "# steer,pitch_rate,pitch,drive", [3, 1, 0, 2]),
        (TEETER, "Run 3\nSteer,pitchRate,time,Pitch (rad),drive\nduty,rad/s,s,rad,duty", [3, 1, 4, 0, 2]),
        (TEETER, ",steer,pitch_rate,pitch,drive", [4, 3, 1, 0, 2]),
        (TEETER, "a,b,c,d", [0, 1, 2, 3]),
        (MJLAB, "command,joint_pos_2,joint_pos_0,joint_pos_1", [3, 2, 0, 1]),
        (MJLAB, "joint_pos.knee,command,joint_pos.ankle,joint_pos.hip", [1, 3, 2, 0]),
        (SEVERAL, "gyro[1],gyro[0],angle,gyro[2]", [2, 1, 0, 3]),
        (SEVERAL, "gyro_z,gyro_y,gyro_x,angle", [3, 2, 1, 0]),
        (SEVERAL, "gyro,gyro,gyro,angle", [1, 2, 3, 0]),
        (with_inputs("angle.1", "gyro.1"), "gyro0,gyro1,gyro2,angle", [1, 2, 3, 0]),
        (mlp([4, 2]), "obs_10,obs_9,obs_8,obs_11", [2, 1, 0, 3]),
        (mlp([4, 2]), "obs,obs_rate,angle,angle_rate", [0, 1, 2, 3]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_columns_are_matched_by_name(model, heading, order, tmp_path):
    np.testing.assert_array_equal(from_csv(model, heading, order, tmp_path), ROWS)


def test_a_column_of_words_is_refused_only_if_the_model_needs_it(tmp_path):
    rows = "".join(f"{a},{b},calm,{c},{d}\n" for a, b, c, d in ROWS)
    (tmp_path / "a.csv").write_text(f"pitch,pitch_rate,note,drive,steer\n{rows}")
    (tmp_path / "b.csv").write_text(f"pitch,pitch_rate,drive,note,steer\n{rows}")
    compiled = calibrated(TEETER, read_observations(tmp_path / "a.csv"))
    np.testing.assert_array_equal(compiled.calibration["in_obs"], ROWS)
    with pytest.raises(InputError, match="column 3 holds no plain numbers"):
        calibrated(TEETER, read_observations(tmp_path / "b.csv"))


@pytest.mark.parametrize(
    ("model", "heading", "message"),
    [
        (TEETER, "steer,pitch_rate,pitch_error,drive", "not 'pitch'; the model has no 'pitch_error'"),
        (TEETER, "pitch,pitch,drive,steer", r"'pitch' \(2 of 1 columns\), 'pitch_rate'"),
        (TEETER, "time,pitch,pitch_rate,drive,steer", "5 headings, over rows of 4"),
        (MJLAB, "joint_pos_0,joint_pos_1,joint_pos_2,speed", "not 'command'"),
        (MJLAB, "joint_pos_0,joint_pos_1,command,time", "3 columns are named.*takes 4"),
        (SEVERAL, "gyro_x,gyro_y,yaw,angle", r"'gyro' \(2 of 3 columns\).*'yaw'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_headings_that_partly_match_are_refused(model, heading, message, tmp_path):
    with pytest.raises(InputError, match=message):
        from_csv(model, heading, [0, 1, 2, 3], tmp_path)


@pytest.mark.parametrize(
    ("observations", "message"),
    [
        (None, "calibration observations are needed"),
        (OBSERVATIONS[:, :12], r"\[200, 12\].*rows of 13"),
        (OBSERVATIONS[:5], "5 rows"),
        (np.vstack([OBSERVATIONS, [np.nan] * 13]), "observation 201 .* not finite"),
        ({"other": OBSERVATIONS}, "no array for input 'obs'"),
    ],
)
def test_unusable_observations_are_refused(observations, message):
    with pytest.raises(InputError, match=message):
        calibrated(mlp([13, 4]), observations)


def test_observations_are_read_from_each_kind_of_file(tmp_path):
    np.save(tmp_path / "a.npy", OBSERVATIONS)
    np.savez(tmp_path / "a.npz", anything=OBSERVATIONS)
    np.savetxt(tmp_path / "a.csv", OBSERVATIONS, delimiter=",")
    heading = {"header": "Run 3\npitch,rate", "comments": "", "encoding": "utf-8-sig"}
    np.savetxt(tmp_path / "b.CSV", OBSERVATIONS, delimiter=", ", newline="\r\n", **heading)
    np.savetxt(tmp_path / "tabs.csv", OBSERVATIONS, delimiter=",\t", newline="\t\n")
    names = [str(column) for column in range(OBSERVATIONS.shape[1] + 1)]
    ends = {"header": ", ".join(["Run,3\n1", *names[2:]]), "footer": "# by logger v2; done", "comments": ""}
    np.savetxt(tmp_path / "numbered.csv", OBSERVATIONS, delimiter=",", **ends)
    indexed = np.column_stack([np.arange(len(OBSERVATIONS)), OBSERVATIONS])
    np.savetxt(
        tmp_path / "pandas.csv", indexed, delimiter=",", header=",".join(["", *names[:-1]]), comments=""
    )
    european = (tmp_path / "a.csv").read_text().replace(",", ";").replace(".", ",")
    (tmp_path / "c.csv").write_text(f"Essai n° 3\n{european}", encoding="utf-16")
    for path in tmp_path.iterdir():
        np.testing.assert_array_equal(read_observations(path), OBSERVATIONS)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "1,5\n3,x\n", "line 2: column 2 is 'x', not a plain number"),
        ("a.csv", "1,5\n3\n", "line 2: 1 values"),
        ("a.csv", "1 2\n", "commas"),
        ("a.csv", "1.5,x\n3,4\n", "line 1: column 2 is 'x'"),
        ("a.csv", "a,b\n1.5,2.5.1\n3,4\n", "line 2: column 2"),
        ("a.csv", ",2.5\n3,4\n", "line 1: a value is missing"),
        ("a.csv", "nan,nan\n3,4\n", "line 1: a value is missing"),
        ("a.csv", "#DIV/0!,#DIV/0!\n3,4\n", "line 1: column 1"),
        ("a.csv", "5,2.5\n3,4,5\n3,4,6\n", "line 1: 2 values, among rows of 3"),
        ("a.csv", "1.5;2\n1,500;2\n", "one decimal mark"),
        ("a.csv", "1,5\n#DIV/0!,2\n", "line 2"),
        ("a.csv", "1,5\nnan,2\n", "line 2: a value is missing"),
        ("a.npy", "text", "not a NumPy file"),
        ("a.pkl", "", "must be a .npy"),
    ],
)
def test_a_bad_file_is_refused(name, text, message, tmp_path):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=message):
        read_observations(tmp_path / name)

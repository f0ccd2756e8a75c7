import numpy as np
import pytest

from mammo.config import load_config
from mammo.errors import InputError
from mammo.evaluation.feature_table import read_feature_table
from mammo.evaluation.samples import sample_table


def read(tmp_path, text, **options):
    path = tmp_path / "table.csv"
    path.write_text(text)
    return read_feature_table(path, **options)


@pytest.mark.parametrize(
    "text",
    [
        "size,label\n0.5,1\n2,0\n3,\n",
        "size,label\n0.5,1\n2,0\n3,-1\n",
        "size,label\n0.5,+1\n2,-1\n3,\n",
        "Size;Class\n0,5;1,0\n2;0,0\n3;NA\n",
        "id,Label,size\nA,TRUE,0.5\nB,false,2\nC,unlabelled,3\n",
        ",size,label\n0,0.5,1.0\n1,2,0.0\n2,3,\n",
        "Features of 2 May\n\nsize\tlabel\n0.5\tyes\n2\tno\n3\n",
    ],
)
def test_the_ways_that_people_write_one_table(tmp_path, text):
    table = read(tmp_path, text)
    assert table.feature_names == ("size",)
    assert table.features.tolist() == [[0.5], [2], [3]]
    assert table.labels.tolist() == [1, 0, -1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,label\n1,2\n", "line 2: label '2' must be 1"),
        ("a,label\n1,malignant\n", "line 2: label 'malignant'"),
        ("a,label\n1,1\nlarge,0\n", "line 3: a 'large' is not a number. Every column"),
        ("a,b,label\n1,2,1\n1,,0\n", "line 3: b has no value"),
        ("a,label\n1e200,1\n", "too large"),
        ("a,A,label\n1,2,1\n", "column 2 needs a name of its own"),
        ("a,lable\n1,1\n", "no column named label"),
        ("patient,label\np,1\n", "no column of numbers"),
        ("a,label\n", "no row"),
        ("patient,a,label\np,1,1\n,2,0\n", "line 3: patient has no value"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


def test_a_column_of_words_is_left_out_and_named(tmp_path):
    table = read(tmp_path, "a,remarks,label\n1,checked,1\n2,,0\n")
    assert (table.feature_names, table.left_out) == (("a",), ("remarks",))


def test_patients_are_one_whatever_the_case_and_blanks_may_be_declared_independent(tmp_path):
    table = read(tmp_path, "patient_id,a,label\nAb,1,1\nab,2,0\n,3,0\n,4,0\n", independent=True)
    assert table.patients[0] == table.patients[1]
    assert len(set(table.patients)) == 3


@pytest.mark.parametrize("header", ["image,patient", "file,status,label"])
def test_a_list_of_images_is_no_table_of_features(tmp_path, header):
    assert read(tmp_path, f"{header}\na.png,normal\n") is None


def test_the_paper_preset_draws_the_papers_numbers_of_rows(tmp_path):
    table = read(tmp_path, "a,label\n" + "".join(f"{i},{int(i < 50)}\n" for i in range(1000)))
    for sample in sample_table(table, load_config("paper")):
        assert [(sample.labels == label).sum() for label in (1, 0, -1)] == [28, 92, 750]
        assert len(np.unique(sample.features)) == 870
        assert all(sample.labels[sample.tested(fold)].sum() in (5, 6) for fold in range(5))

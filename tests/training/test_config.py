import pytest

from mammo.config import load_config
from mammo.errors import InputError


@pytest.fixture
def load(tmp_path):
    def go(text, encoding="utf-8", **options):
        (tmp_path / "my.toml").write_text(text, encoding=encoding)
        return load_config(tmp_path / "my.toml", **options)

    return go


def test_the_paper_preset_is_the_papers_protocol():
    config = load_config("paper")
    blocks, grid = config.blocks, config.model.grid
    assert (blocks.max_positive, blocks.max_negative, blocks.max_unlabelled) == (28, 92, 750)
    assert len(grid.C1) * len(grid.C2) * len(grid.lambda1) * len(grid.lambda2) == 625
    assert config.interval == load_config().interval == (10, 25)
    assert not config.model.calibrate


def test_a_file_changes_only_its_keys_and_the_command_line_wins(load):
    config = load("interval = [2, 3]\r\n[blocks]\r\noverlap = false", "utf-8-sig", prevalence=0.01)
    assert (config.interval, config.prevalence, config.blocks.overlap) == ((2, 3), 0.01, False)
    assert config.model == load_config().model
    assert load('preset = "paper"\nseed = 4').blocks == load_config("paper").blocks


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("intervall = [1, 2]", r"unknown key intervall \(did you mean interval\?\)"),
        ("[model]\nmax_negative = 50", "did you mean .*max_negative"),
        ("[blocks]\nseed = 1", r"unknown key blocks.seed \(did you mean seed\?\)"),
        ("interval = [25, 10]", r"interval \[25, 10\] is reversed"),
        ("interval = [10]", "interval"),
        ("prevalence = true", "prevalence True must be a number"),
        ("prevalence = 0,05", "not valid TOML.*line 1"),
        ('[blocks]\nfeatures = "dots"', "blocks.features 'dots'.*'spots' or 'paper'"),
        ('interval = [1, 2]\nexperts = "x.csv"', "both interval and experts"),
        ('preset = "mine"', "preset must be"),
    ],
)
def test_a_mistake_is_named(load, text, cause):
    with pytest.raises(InputError, match=cause):
        load(text)


def test_a_reversed_option_and_a_missing_file_are_named():
    with pytest.raises(InputError, match=r"--interval .* is reversed"):
        load_config(interval=(25, 10))
    with pytest.raises(InputError, match=r"neither a file nor a preset \(default, paper\)"):
        load_config("papr")


@pytest.mark.parametrize(
    "table",
    [
        "expert,cost\nA,12\nB,7.5-20\nC,30",
        "Our panel\n\nExpert;Min;Max\nA;7,5;20\nB;12;30\n;;",
        "Name,Estimate\nA,7.5\nB,10 to 30\nC,",
    ],
)
def test_the_interval_spans_the_experts_estimates(load, tmp_path, table):
    (tmp_path / "experts.csv").write_text(table)
    assert load('experts = "experts.csv"').interval == (7.5, 30)


@pytest.mark.parametrize(
    ("table", "cause"),
    [("a,b\n1,2", "column named cost"), ("who,cost\nA,10-Dec", "line 2"), ("cost\n-3", "above 0")],
)
def test_a_bad_estimate_is_named(load, tmp_path, table, cause):
    (tmp_path / "experts.csv").write_text(table)
    with pytest.raises(InputError, match=cause):
        load('experts = "experts.csv"')

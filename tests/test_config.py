import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.analysis import Policy, Rule
from bot.cli.options import PERCENT
from bot.config import Config, Override, load_config, may_set_pages, parse_config
from bot.model import InputError


def parse(text):
    content = text.encode() if isinstance(text, str) else text
    return parse_config(content, len(content))


@pytest.mark.parametrize("text", ["", "# nothing yet\n", "min-change:\n"])
def test_an_empty_config_is_the_default(text):
    config, mistakes = parse(text)
    assert (config.policy, mistakes) == (Policy(), [])


@pytest.mark.parametrize(
    "text",
    [
        "min-change: 2.5%\ncomment: on-change",
        "min_change: 0.025\r\ncomment: On Change\r\n",
        "\ufeffMin Change: '2,5 %'\nCOMMENT: on_change",
        "min-change: 2.5%\ncomment: on-change".encode("utf-16"),
    ],
)
def test_it_reads_the_same_however_it_is_typed(text):
    config, mistakes = parse(text)
    assert (config.min_change, config.comment, mistakes) == (0.025, "on-change", [])


def test_every_setting_reaches_the_policy():
    config, _ = parse(
        """
        false-alarms: 1 in 100
        min-time: 50 ns
        alpha: 0.01
        streak: 4
        benchmarks:
          - {match: "*io*", report-only: yes, min-change: 10%, min-difference: 2 ms, better: Higher, unit: ms}
        """
    )
    rule = Rule("*io*", None, False, 0.1, 0.002, "higher", "ms")
    assert config.policy == Policy(0.01, 0.03, pytest.approx(5e-8), 0.01, 4, (rule,))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("min-change: 0.5", "`min-change`: 0.5 could mean 0.5% or 50%"),
        ("min-change: much", "`min-change` must be a percentage such as `5%`"),
        ("fail-on: always", "`fail-on` must be"),
        ("min-change: nan%", "`min-change` must be"),
        ("min-time: 50", "`min-time` must be a time"),
        ("streak: true", "`streak` must be a whole number from 1 to 20"),
        ("streek: 3", "Did you mean `streak`?"),
        ("zzz: 3", "Allowed: `workflows`"),
        ("benchmarks: [{ignore: true}]", "`match` in rule 1"),
        ("benchmarks: [parse]", "`benchmarks` must be a list of rules"),
        ("streak: 2\nstreak: 4", "duplicate key"),
        ("min-change: 5%\nmin_change: 9%", "`min-change` is given twice"),
        ("artifacts: [*bench]", "needs quotes"),
        ("- a list", "`key: value`"),
        ("a: !!python/object/apply:os.getcwd []", "isn't valid YAML"),
        ("a: !!bool maybe", "isn't valid YAML"),
        ("%YAML 1.3\n---\na: 1", "isn't valid YAML"),
        ("a: " + "[" * 5000, "more than 10 levels deep"),
        ("a: &a [*a, *a, *a]", "too many values"),
        ("#" * 200_000, "larger than 100 kB"),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistake_is_named_and_the_default_applies(text, words):
    config, mistakes = parse(text)
    assert words in " ".join(mistakes)
    assert config == Config()


@pytest.mark.parametrize("written", ["5%", "5 %", "5", "0.05", "0,05", "1 in 20"])
def test_a_share_means_the_same_wherever_it_is_written(written):
    assert parse(f"min-change: {written}")[0].min_change == PERCENT.convert(written, None, None) == 0.05


def test_a_mistake_in_a_rule_leaves_its_limit_and_the_other_rules_standing():
    config, mistakes = parse("benchmarks: [{match: a, ignore: true}, {match: b, better: up, max: 5}, {max: 1}, x]")
    assert "`better` in rule 2 of `benchmarks` must be" in mistakes[0]
    assert config == parse("benchmarks: [{match: a, ignore: true}, {match: b, max: 5}]")[0]


def test_the_other_settings_stand():
    assert parse("streak: many\npages: false")[0] == Config(pages=False)
    assert parse("x: [[[[[[1]]]]]]\npages: false")[0] == Config(pages=False)


@pytest.mark.filterwarnings("ignore::ruamel.yaml.error.ReusedAnchorWarning")
@given(st.dictionaries(st.sampled_from([*Config.model_fields, "x"]), st.text("[]{}:,*&!%-.' 0159aehms", max_size=12)))
def test_no_text_raises(settings):
    config, mistakes = parse("\n".join(f"{key}: {value}" for key, value in settings.items()))
    assert isinstance(config.policy, Policy)
    assert all(each.endswith((".", "?")) for each in mistakes)


def test_on_the_command_line_a_mistake_is_an_error(tmp_path):
    (tmp_path / "config.yml").write_text("streak: 0")
    with pytest.raises(InputError, match=r"config\.yml: `streak` must be"):
        load_config(tmp_path / "config.yml")


def test_the_reference_has_every_key_and_its_examples_are_valid():
    page = (Path(__file__).parents[1] / "docs" / "config.md").read_text()
    for field in *Config.model_fields.values(), *Override.model_fields.values():
        assert f"| `{field.alias}` |" in page
    assert parse(re.search(r"```yaml\n(.*?)```", page, re.DOTALL)[1])[1] == []


@pytest.mark.parametrize(
    "text",
    [
        'workflows: "\\ud800"',
        '"\\ud800": 1',
        'benchmarks: [{match: a, max: "a\\udfffb"}]',
        "benchmarks: [{match: 0x" + "f" * 5000 + "}]",
        "min-time: " + "9" * 5000 + " n s",
    ],
    ids=lambda text: text[:30],
)
def test_odd_text_is_a_mistake_and_no_crash(text):
    config, (mistake,) = parse_config(text.encode(), len(text))
    assert (config, mistake.isascii()) == (Config(), True)


@pytest.mark.parametrize("names", [["a"] * 101, ["*a" * 200]])
def test_patterns_that_would_be_slow_to_try_are_a_mistake(names):
    content = f"artifacts: {names}".encode()
    config, mistakes = parse_config(content, len(content))
    assert (config.artifacts, mistakes) == (("*bench*",), ["`artifacts` must be a list of up to 100 artifact names."])


def test_merge_keys_work_but_not_to_multiply_a_file():
    config, mistakes = parse("benchmarks:\n- &slow {match: a, min-change: 9%}\n- {<<: *slow, match: b}")
    assert ([(each.match, each.min_change) for each in config.benchmarks], mistakes) == ([("a", 0.09), ("b", 0.09)], [])
    levels = [f"k{n}: &k{n} {{<<: [{', '.join([f'*k{n - 1}'] * 5)}]}}" for n in range(1, 30)]
    long_text = ["a: &a " + "x" * 50_000, f"min-change: [{', '.join(['*a'] * 5000)}]"]
    for lines in ["k0: &k0 {a: 1}", *levels], long_text, ["a: &a {<<: *a}"]:
        assert "too many values" in parse("\n".join(lines))[1][0]


@pytest.mark.parametrize(
    ("key", "expected"),
    [("page", True), ("pgaes", True), ("public-pages", True), ("packages", False), ("images", False)],
)
def test_only_a_slip_of_the_fingers_may_be_the_pages_line(key, expected):
    assert may_set_pages(f"{key}: false".encode(), 20) == expected

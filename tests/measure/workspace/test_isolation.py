import pytest

from bot.measure.workspace.proof import check_setup
from bot.measure.workspace.relocation import Relocation
from bot.model import InputError


@pytest.fixture
def relocation(tmp_path):
    for folder in ("repo/src", "repo/.venv", "repo/added", "base/src", "head/src", "head/added"):
        (tmp_path / folder).mkdir(parents=True)
    return Relocation(tmp_path / "repo", tmp_path / "base", [tmp_path / "base", tmp_path / "head"])


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("@/repo", "@/base"),
        ("--path=@/repo/src:/usr/lib:@/repo", "--path=@/base/src:/usr/lib:@/base"),
        ("cd '@/repo/src' && make", "cd '@/base/src' && make"),
        ("-I@/repo/src", "-I@/base/src"),
        ("(cd @/repo)&&make", "(cd @/base)&&make"),
        ("file://@/repo/src", "file://@/base/src"),
        ("@/repo/added", "@/base/added"),  # base must miss it, not borrow it
        ("@/repo/output.txt", "@/base/output.txt"),
        ("@/repo/.venv", "@/repo/.venv"),
        ("@/repo-data/src", "@/repo-data/src"),
        ("/mirror@/repo/src", "/mirror@/repo/src"),
    ],
)
def test_paths_into_the_working_tree_lead_into_the_copy(relocation, tmp_path, before, after):
    assert relocation.text(before.replace("@", str(tmp_path))) == after.replace("@", str(tmp_path))


def test_the_working_tree_is_known_by_the_name_that_the_shell_shows(relocation, tmp_path, monkeypatch):
    (tmp_path / "link").symlink_to("repo")
    monkeypatch.setenv("PWD", str(tmp_path / "link/src"))
    assert relocation.text(f"{tmp_path}/link/src") == f"{tmp_path}/base/src"


def test_the_sides_share_no_build_folder_or_git_folder(relocation):
    assert relocation.environment({"CARGO_TARGET_DIR": "/cache", "GIT_DIR": ".git", "LANG": "C"}) == {"LANG": "C"}


@pytest.mark.parametrize(
    "setup",
    ["pip install -e .", "pip3 install .", "make && python -m pip install -q '.[bench]' pytest", "pip install ./"],
)
def test_installing_both_sides_into_one_environment_is_refused(setup):
    with pytest.raises(InputError, match="python -m venv"):
        check_setup(setup)


@pytest.mark.parametrize(
    "setup",
    [
        "python -m venv .venv && .venv/bin/pip install -e .",
        "uv venv && uv pip install .",
        "pip install --target lib .",
        "pip install -r ./requirements.txt",
        "pip install pytest && cmake .",
    ],
)
def test_other_installs_are_allowed(setup):
    check_setup(setup)

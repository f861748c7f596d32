import os
import re
import stat
from pathlib import Path

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ed25519

from bot.demo.github.site import App
from bot.model import InputError
from bot.server.settings import VARIABLES, Credentials, load_settings, misspelled_variables

PEM = App().pem
OTHER_KIND = ed25519.Ed25519PrivateKey.generate().private_bytes(
    serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
)
GIVEN = {"app_id": "7", "private_key": PEM, "webhook_secret": "swordfish"}


@pytest.fixture
def load(monkeypatch, tmp_path):
    for name in list(os.environ):
        if name.startswith("BENCHWARDEN_") or name in VARIABLES.values():
            monkeypatch.delenv(name)

    def with_variables(**values):
        for name, value in {"data_dir": tmp_path / "data", **values}.items():
            monkeypatch.setenv(VARIABLES[name], str(value))
        return load_settings()

    return with_variables


def test_by_default_it_listens_on_loopback_and_has_no_app(load):
    settings = load(public_url="", port="")
    assert (settings.host, settings.port, settings.public_url, settings.credentials()) == (
        "127.0.0.1",
        8080,
        None,
        None,
    )


@pytest.mark.parametrize(
    "spelling", [PEM, PEM.replace("\n", "\\n"), PEM.replace("\n", "\r\n"), f'"{PEM}"'], ids=range(4)
)
def test_a_key_is_read_as_people_paste_it(load, spelling):
    key = load(**GIVEN | {"private_key": spelling}).credentials().private_key.get_secret_value()
    assert serialization.load_pem_private_key(key.encode(), None).private_numbers() == App().key.private_numbers()


def test_secrets_may_come_from_files(load, tmp_path):
    (tmp_path / "key.pem").write_text(PEM, "utf-8-sig")
    settings = load(app_id=7, private_key_file=tmp_path / "key.pem", webhook_secret="swordfish\n")
    assert settings.credentials() == Credentials(**GIVEN)
    assert "swordfish" not in repr(settings)


@pytest.mark.parametrize("url", ["/data/results", "file://data/results", "s3://", "gs://b", "s3://key:swordfish@b/x"])
def test_a_results_url_that_cannot_work_is_refused_without_being_quoted(load, url):
    with pytest.raises(InputError, match="BENCHWARDEN_RESULTS_URL: It must") as refusal:
        load(results_url=url)
    assert "swordfish" not in str(refusal.value)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"port": "eighty"}, "^PORT: .*integer"),
        ({"port": "70000"}, "^PORT: .*65535"),
        ({"app_id": "Iv23abc"}, "^BENCHWARDEN_APP_ID: .*not the client ID"),
        ({"public_url": "bench.example.com"}, "^BENCHWARDEN_PUBLIC_URL: .*starting with https://"),
        ({"github_api_url": "https://me:swordfish@127.0.0.1"}, "^BENCHWARDEN_GITHUB_API_URL: .*no password"),
        ({"lease_seconds": "inf"}, "^BENCHWARDEN_LEASE_SECONDS: .*finite"),
        ({"log_level": "loud", "concurrency": "0"}, "LOG_LEVEL: .*'debug'.*\nBENCHWARDEN_CONCURRENCY: "),
        ({"webhook_secret": ""}, "Set BENCHWARDEN_WEBHOOK_SECRET too"),
        ({"webhook_secret": "\n"}, "Set BENCHWARDEN_WEBHOOK_SECRET too"),
        ({"app_id": "", "private_key": ""}, "Set BENCHWARDEN_APP_ID and BENCHWARDEN_PRIVATE_KEY too"),
        ({"private_key": "key.pem"}, "PRIVATE_KEY_FILE to its path"),
        ({"private_key": PEM[:500]}, "whole text"),
        ({"private_key": OTHER_KIND.decode()}, "isn't an RSA key"),
        ({"private_key": "", "private_key_file": PEM}, "must name the App's .pem file"),
        ({"data_dir": "~no-such-user/data"}, "^BENCHWARDEN_DATA_DIR: "),
        ({"private_key": "", "private_key_file": "~no-such-user/key.pem"}, "^BENCHWARDEN_PRIVATE_KEY_FILE: "),
    ],
    ids=lambda value: "-".join(value) if isinstance(value, dict) else "",
)
def test_a_bad_setting_is_named_and_no_secret_is_quoted(load, values, message):
    with pytest.raises(InputError, match=message) as refusal:
        load(**GIVEN | values).credentials()
    assert "swordfish" not in str(refusal.value)
    assert PEM[40:80] not in str(refusal.value)


def test_saved_credentials_are_private_and_the_environment_comes_first(load):
    settings = load()
    settings.data_dir.mkdir()
    settings.credentials_file.with_suffix(".new").touch(0o644)
    saved = Credentials(**GIVEN, public_url="https://saved.example.com")
    settings.save_credentials(saved)
    assert stat.S_IMODE(settings.credentials_file.stat().st_mode) == 0o600
    assert load().credentials() == saved
    assert load().completed_by(saved).public_url == "https://saved.example.com"
    assert load(public_url="https://given.example.com/").completed_by(saved).public_url == "https://given.example.com"
    assert load(**GIVEN | {"app_id": 8}).credentials().app_id == 8


@pytest.mark.parametrize("damage", [('"app_id"', "app_id"), ("swordfish", ""), ("BEGIN", "")])
def test_damaged_credentials_are_not_taken_for_none(load, damage):
    settings = load()
    settings.save_credentials(Credentials(**GIVEN))
    settings.credentials_file.write_text(settings.credentials_file.read_text().replace(*damage))
    with pytest.raises(InputError, match="is damaged"):
        settings.credentials()


def test_a_variable_that_is_nearly_a_setting_is_pointed_out(load, monkeypatch):
    load(**GIVEN)
    for name in "REDIS_URL", "PUBLIC_URI", "SERVICE_HOST":  # Kubernetes sets the last
        monkeypatch.setenv(f"BENCHWARDEN_{name}", "x")
    assert misspelled_variables() == [
        "BENCHWARDEN_PUBLIC_URI is not a setting, and is ignored. Did you mean BENCHWARDEN_PUBLIC_URL?",
        "BENCHWARDEN_REDIS_URL is not a setting, and is ignored. Did you mean REDIS_URL?",
    ]


def test_the_manual_lists_every_setting_with_its_default(load):
    manual = (Path(__file__).parents[2] / "docs/operating.md").read_text()
    listed = dict(re.findall(r"^\| `([A-Z_]+)` \| `?(.*?)`? ?\|", manual, re.M))
    fields = type(load()).model_fields
    assert listed == {VARIABLES[name]: str(field.default or "") for name, field in fields.items()}

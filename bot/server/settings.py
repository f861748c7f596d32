"""The server's settings. This is the only place that reads its environment."""

import difflib
import json
import os
import re
import tempfile
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, HttpUrl, SecretStr, ValidationError
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from bot.model import InputError

PREFIX = "BENCHWARDEN_"


def address(text: str) -> str:
    """An http or https address to which a path can be added."""
    try:
        url = HttpUrl(text)
    except ValidationError:
        raise ValueError("It must be a whole address, starting with https:// or http://") from None
    if url.username or url.password or url.query is not None or url.fragment is not None:
        raise ValueError("It must be an address with no password, ? or # in it")
    return str(url).rstrip("/")


def is_local(url: str) -> bool:
    """Whether the address means "this machine", and so is of no use to GitHub."""
    host = (HttpUrl(url).host or "").strip("[].")
    try:
        return ip_address(host).is_loopback or ip_address(host).is_unspecified
    except ValueError:
        return host.rpartition(".")[2] == "localhost"


def tunnel_hint(port: int | None) -> str:
    return f"On a laptop, open a tunnel with `cloudflared tunnel --url http://localhost:{port}`."


def _absolute(path: Path) -> Path:
    try:
        return path.expanduser().absolute()
    except RuntimeError:
        raise ValueError("The home folder isn't known. Give a path without ~") from None


def _results_url(text: str) -> str:
    url = urlsplit(text.strip())
    if url.username or url.password or url.query or url.fragment:
        raise ValueError("It must have no password, ? or # in it. Keys and the endpoint go in the AWS_ variables")
    if not ((url.scheme == "s3" and url.hostname) or (url.scheme == "file" and not url.netloc and url.path[:1] == "/")):
        raise ValueError("It must be like s3://BUCKET/FOLDER, or file:///FOLDER with three slashes")
    return f"{url.scheme}://{url.netloc}{url.path}"


def account(typed: str) -> str:
    """Takes `name`, `@name` or the address of the account's page."""
    match = re.fullmatch(r"(?:@|(?:https?://)?[\w-]+\.[\w.:-]+/(?:orgs/)?)?([\w-]{1,100})/?", typed.strip(), re.ASCII)
    if not match:
        raise ValueError("It must list accounts as they are in their addresses on GitHub, such as my-team,other-team")
    return match[1]


def _accounts(text: str) -> list[str]:
    return [account(each).lower() for each in re.split(r"[,\s]+", text.strip(", \n"))]


Address = Annotated[str, AfterValidator(address)]
AbsolutePath = Annotated[Path, AfterValidator(_absolute)]
# A secret that was kept in a file often ends in a line break, which GitHub's form can't hold.
OneLineSecret = Annotated[SecretStr, AfterValidator(lambda secret: SecretStr(secret.get_secret_value().rstrip("\r\n")))]
Level = Annotated[Literal["debug", "info", "warning", "error"], BeforeValidator(str.lower)]


class Credentials(BaseModel):
    app_id: int
    private_key: SecretStr
    webhook_secret: SecretStr = Field(min_length=1)
    public_url: Address | None = None  # as it was given on the set-up page
    client_id: str | None = None
    client_secret: SecretStr | None = None


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix=PREFIX, env_ignore_empty=True, allow_inf_nan=False)

    app_id: int | None = Field(None, ge=1)
    private_key: SecretStr | None = None
    private_key_file: AbsolutePath | None = None
    webhook_secret: OneLineSecret | None = None
    client_id: Annotated[str, AfterValidator(str.strip)] | None = None
    client_secret: OneLineSecret | None = None
    github_api_url: Address = "https://api.github.com"
    public_url: Address | None = None
    public_dashboard: bool | None = None
    accounts: Annotated[Annotated[frozenset[str], BeforeValidator(_accounts)] | None, NoDecode] = None
    data_dir: AbsolutePath = Path("~/.local/share/benchwarden")
    host: str = "127.0.0.1"
    port: int = Field(8080, ge=0, le=65535, validation_alias="PORT")
    redis_url: SecretStr | None = Field(None, validation_alias="REDIS_URL")
    results_url: Annotated[str, AfterValidator(_results_url)] | None = None
    notify_urls: SecretStr | None = None
    log_level: Level = "info"

    concurrency: int = Field(16, ge=1)  # jobs at once in one worker
    processes: int = Field(2, ge=1)  # a worker's children, which read and analyse
    memory_mb: int = Field(2048, ge=512)  # for each child
    attempts: int = Field(12, ge=1)  # starts before a job is set aside
    lease_seconds: float = Field(30, ge=1)  # until a dead worker's job goes to another
    drain_seconds: float = Field(25, ge=0)  # after SIGTERM; a job unfinished by then is run again
    write_interval_seconds: float = Field(1, ge=0)  # GitHub asks for a second between writes
    catch_up_seconds: float = Field(300, gt=0)
    access_seconds: float = Field(120, gt=0, le=3600)  # for which a visitor's permissions are cached

    @property
    def shows_public(self) -> bool:
        """On Enterprise Server, "public" may mean visible only inside the company."""
        if self.public_dashboard is None:
            return urlsplit(self.github_api_url).hostname == "api.github.com"
        return self.public_dashboard

    def serves(self, name: str) -> bool:
        """`name` is an account's, or a repository's full name."""
        return self.accounts is None or name.partition("/")[0].lower() in self.accounts

    @property
    def has_sign_in(self) -> bool:
        return bool(self.client_id and self.client_secret and self.public_url)

    @property
    def credentials_file(self) -> Path:
        return self.data_dir / "credentials.json"

    def credentials(self) -> Credentials | None:
        """From the environment, else as the set-up page saved them. None if there is no App yet."""
        if bool(self.client_id) != bool(self.client_secret):
            missing = "CLIENT_SECRET" if self.client_id else "CLIENT_ID"
            raise InputError(f"Set {PREFIX}{missing} too: sign-in needs the App's client ID and a client secret.")
        key = self.private_key or self._key_from_file()
        given = {"APP_ID": self.app_id, "PRIVATE_KEY": key, "WEBHOOK_SECRET": self.webhook_secret}
        if self.app_id and key and self.webhook_secret:
            return Credentials(app_id=self.app_id, private_key=_checked(key), webhook_secret=self.webhook_secret)
        if any(given.values()):
            missing = " and ".join(PREFIX + name for name, value in given.items() if not value)
            raise InputError(f"Set {missing} too: the server needs the App's id, private key and webhook secret.")
        return self._saved_credentials()

    def completed_by(self, credentials: Credentials) -> Self:
        """With what the set-up page remembered, unless the environment gives it."""
        names = "public_url", "client_id", "client_secret"
        return self.model_copy(update={name: getattr(self, name) or getattr(credentials, name) for name in names})

    def check_can_save(self) -> None:
        try:
            self.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=self.data_dir).close()
        except OSError as error:
            raise InputError(
                f"Can't write to {self.data_dir}: {error.strerror}. Set {PREFIX}DATA_DIR to a folder of yours."
            ) from None

    def save_credentials(self, credentials: Credentials) -> None:
        text = json.dumps(credentials.model_dump(), default=SecretStr.get_secret_value)
        self.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        draft = self.credentials_file.with_suffix(".new")
        draft.unlink(missing_ok=True)  # an old one would keep its mode
        with open(draft, "x", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())  # GitHub hands out the key only once
        draft.replace(self.credentials_file)

    def _saved_credentials(self) -> Credentials | None:
        try:
            saved = Credentials.model_validate_json(self.credentials_file.read_bytes())
            return saved.model_copy(update={"private_key": _checked(saved.private_key)})
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            raise InputError(
                f"Can't read {self.credentials_file}: {error.strerror}. It must belong to the user who runs the server."
            ) from None
        except (ValidationError, InputError):
            raise InputError(
                f"{self.credentials_file} is damaged. Restore it, or delete it to register a new App."
            ) from None

    def _key_from_file(self) -> SecretStr | None:
        if not self.private_key_file:
            return None
        try:
            return SecretStr(self.private_key_file.read_text("utf-8-sig", errors="replace"))
        except OSError as error:
            # Without the path: a key pasted into the wrong variable would end up in the log.
            raise InputError(f"{PREFIX}PRIVATE_KEY_FILE must name the App's .pem file: {error.strerror}.") from None


VARIABLES = {
    name: str(field.validation_alias or PREFIX + name.upper()) for name, field in Settings.model_fields.items()
}


def _checked(key: SecretStr) -> SecretStr:
    pem = key.get_secret_value().replace("\\n", "\n")  # as it is written in one-line .env files
    try:
        loaded = load_pem_private_key(pem.encode(), password=None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        loaded = None
    if not isinstance(loaded, RSAPrivateKey):
        raise InputError(
            f"The private key isn't an RSA key in PEM form. Set {PREFIX}PRIVATE_KEY to the whole text of the App's "
            f".pem file, or {PREFIX}PRIVATE_KEY_FILE to its path."
        )
    return SecretStr(pem)


def load_settings() -> Settings:
    # aiohttp reads .netrc along with the proxy variables, and a login for GitHub there would clash with our tokens.
    os.environ["NETRC"] = os.devnull
    try:
        return Settings()
    except ValidationError as error:
        lines = []
        for each in error.errors():
            name, reason = str(each["loc"][0]), each["msg"].removeprefix("Value error, ")
            if name == "app_id":
                reason = "It must be the number shown as App ID in the App's settings, not the client ID"
            lines.append(f"{VARIABLES.get(name, name)}: {reason}.")
        raise InputError("\n".join(lines)) from None


def misspelled_variables() -> list[str]:
    """A sentence for each variable that looks like a misspelled setting, and is therefore ignored."""
    known = {name.removeprefix(PREFIX): name for name in VARIABLES.values()}
    sentences = []
    for name in sorted(map(str.upper, os.environ)):
        if name.startswith(PREFIX) and name not in VARIABLES.values():
            for meant in difflib.get_close_matches(name.removeprefix(PREFIX), known, n=1, cutoff=0.75):
                sentences.append(f"{name} is not a setting, and is ignored. Did you mean {known[meant]}?")
    return sentences

"""The server's settings. This is the only place that reads its environment."""

import json
import os
from pathlib import Path
from typing import Annotated, Literal

from cryptography.hazmat.primitives.serialization import load_pem_private_key
from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, HttpUrl, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from bot.model import InputError

PREFIX = "BENCHWARDEN_"
Address = Annotated[str, AfterValidator(lambda text: str(HttpUrl(text)).rstrip("/"))]
Level = Annotated[Literal["debug", "info", "warning", "error"], BeforeValidator(str.lower)]


class Credentials(BaseModel):
    app_id: int
    private_key: SecretStr
    webhook_secret: SecretStr = Field(min_length=1)


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix=PREFIX, env_ignore_empty=True)

    app_id: int | None = None
    private_key: SecretStr | None = None
    private_key_file: Path | None = None
    webhook_secret: SecretStr | None = None
    github_api_url: Address = "https://api.github.com"
    public_url: Address | None = None
    data_dir: Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())] = Path(
        "~/.local/share/benchwarden"
    )
    host: str = "127.0.0.1"
    port: int = Field(8080, ge=0, le=65535, validation_alias="PORT")
    redis_url: SecretStr | None = Field(None, validation_alias="REDIS_URL")
    log_level: Level = "info"

    concurrency: int = Field(16, ge=1)  # jobs at once in one worker
    processes: int = Field(2, ge=1)  # a worker's children, which read and analyse
    memory_mb: int = Field(2048, ge=512)  # for each child
    attempts: int = Field(12, ge=1)  # starts before a job is set aside
    lease_seconds: float = Field(30, ge=1)  # until a dead worker's job goes to another
    write_interval_seconds: float = Field(1, ge=0)  # GitHub asks for a second between writes
    catch_up_seconds: float = Field(300, gt=0)

    @property
    def credentials_file(self) -> Path:
        return self.data_dir / "credentials.json"

    def credentials(self) -> Credentials | None:
        """From the environment, else as the set-up page saved them. None if there is no App yet."""
        key = self.private_key or self._key_from_file()
        given = {"APP_ID": self.app_id, "PRIVATE_KEY": key, "WEBHOOK_SECRET": self.webhook_secret}
        if self.app_id and key and self.webhook_secret:
            return Credentials(app_id=self.app_id, private_key=_checked(key), webhook_secret=self.webhook_secret)
        if any(given.values()):
            missing = " and ".join(PREFIX + name for name, value in given.items() if not value)
            raise InputError(f"Set {missing} too: the server needs the App's id, private key and webhook secret.")
        return self._saved_credentials()

    def save_credentials(self, credentials: Credentials) -> None:
        text = json.dumps(credentials.model_dump(), default=SecretStr.get_secret_value)
        self.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        draft = self.credentials_file.with_suffix(".new")
        with open(draft, "w", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())  # GitHub hands out the key only once
        draft.replace(self.credentials_file)

    def _saved_credentials(self) -> Credentials | None:
        try:
            return Credentials.model_validate_json(self.credentials_file.read_bytes())
        except FileNotFoundError:
            return None
        except (OSError, ValidationError):
            raise InputError(
                f"{self.credentials_file} can't be read. Restore it, or delete it to register a new App."
            ) from None

    def _key_from_file(self) -> SecretStr | None:
        if not self.private_key_file:
            return None
        try:
            return SecretStr(self.private_key_file.expanduser().read_text("utf-8-sig", errors="replace"))
        except OSError as error:
            # Without the path: a key pasted into the wrong variable would end up in the log.
            raise InputError(f"{PREFIX}PRIVATE_KEY_FILE must name the App's .pem file: {error.strerror}.") from None


def _checked(key: SecretStr) -> SecretStr:
    pem = key.get_secret_value().replace("\\n", "\n")  # as it is written in one-line .env files
    try:
        load_pem_private_key(pem.encode(), password=None)
    except (ValueError, TypeError):
        raise InputError(
            f"The private key isn't a PEM key. Set {PREFIX}PRIVATE_KEY to the whole text of the App's .pem file, "
            f"or {PREFIX}PRIVATE_KEY_FILE to its path."
        ) from None
    return SecretStr(pem)


def load_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        lines = []
        for each in error.errors():
            name = str(each["loc"][0])
            lines.append(f"{name if name.isupper() else PREFIX + name.upper()}: {each['msg']}.")
        raise InputError("\n".join(lines)) from None

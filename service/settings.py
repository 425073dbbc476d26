"""The service's settings, read from COPYHUNT_* variables."""

from pydantic import Field, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from copyhunt.support.errors import InputError


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="COPYHUNT_", env_ignore_empty=True)

    database_url: str | None = None  # SQLite under COPYHUNT_HOME
    lease_seconds: float = Field(default=120, gt=0, le=86_400)
    public_reads: bool = False
    allowed_hosts: str = ""
    notify: str = Field(default="", repr=False)
    public_url: str = ""

    @property
    def addresses(self) -> list[str]:
        return list(dict.fromkeys(self.notify.split()))


def read_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(problem["msg"], f"COPYHUNT_{problem['loc'][0]}".upper()) from None

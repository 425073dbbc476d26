"""A table of copyhunt.toml whose mistakes are named by their keys, each with an example."""

from typing import Any

from copyhunt.support.errors import InputError
from copyhunt.support.plain import from_plain, suggestion


class KeyedTable:
    def __init__(self, data: object, path: str, examples: dict[str, str]) -> None:
        self.path, self._examples = path, examples
        if not isinstance(data, dict):
            raise InputError("must be a table, under a line [[operators]]", path)
        self.data: dict[str, Any] = data
        for key in data.keys() - examples.keys():
            raise InputError(f"unknown key; {suggestion(key, examples)}", f"{path}.{key}")

    def mistake(self, key: str, problem: str, path: str | None = None) -> InputError:
        example = f"for example, {key} = {self._examples[key]}"
        return InputError(f"{problem}; {example}", path or f"{self.path}.{key}")

    def get(self, key: str, kind: Any, default: Any = None) -> Any:
        """The key is required if it has no default."""
        if key in self.data:
            return self.convert(key, kind, self.data[key])
        if default is None:
            raise self.mistake(key, "is required")
        return default

    def convert(self, key: str, kind: Any, value: object) -> Any:
        try:
            return from_plain(kind, value, f"{self.path}.{key}")
        except InputError as error:
            raise self.mistake(key, error.message, error.field) from None

    def check_known(self, key: str, names: Any, known: Any, what: str) -> None:
        for name in names:
            if name not in known:
                hint = f"; {suggestion(name, known)}" if known else ""
                raise self.mistake(key, f"{name!r} is not {what}{hint}")

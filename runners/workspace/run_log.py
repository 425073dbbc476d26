"""What a run's builds, commands and subject printed."""

MAX_CHARACTERS = 64_000  # the end is kept


class RunLog:
    def __init__(self) -> None:
        self._text, self._source, self._is_cut = "", "", False

    def add(self, source: str, output: str) -> None:
        if not output.strip():
            return
        if source != self._source:
            self._text, self._source = f"{self._text}--- {source}\n", source
        self._text += output.removesuffix("\n") + "\n"
        self._is_cut |= len(self._text) > MAX_CHARACTERS
        self._text = self._text[-MAX_CHARACTERS:]

    @property
    def text(self) -> str:
        # The line that was cut goes too: half of a URL would not be masked.
        kept = self._text.partition("\n")[2] if self._is_cut else self._text
        return "[earlier output was dropped]\n" * self._is_cut + kept

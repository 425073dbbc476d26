"""What the title of a column says of its content."""

import re
from enum import Enum, auto
from functools import lru_cache

from copyhunt.importers.measurements import is_duration, is_percentage, is_rate, is_size
from copyhunt.importers.metric_names import (
    TIME_WORDS,
    direction_of,
    names_a_rate,
    unit_in,
    words_in,
)


class Role(Enum):
    NAME = auto()
    METRIC = auto()  # in a long table, the name of what the row measures
    PARAMETER = auto()
    TIME = auto()
    RATE = auto()
    MEASURE = auto()  # any other measured value
    PERCENTAGE = auto()
    SPREAD = auto()  # a minimum, a deviation or the like
    UNIT = auto()
    DIRECTION = auto()
    STATUS = auto()
    CORRECT = auto()
    SKIPPED = auto()
    MESSAGE = auto()
    REPEAT = auto()  # numbers the runs of one result
    NOTE = auto()
    CONTEXT = auto()  # usually says where or how it ran, but is sometimes a parameter
    UNKNOWN = auto()


# Both are in order of preference.
NAME_TITLES = (
    *("name", "case", "benchmark", "benchmark name", "test", "kernel", "kernel name"),
    *("test name", "case name", "function", "operation", "operator", "op", "op name", "model"),
    *("algorithm", "algo", "method", "implementation", "impl", "variant"),
)
VALUE_TITLES = (
    *("value", "median", "real time", "gpu time", "time", "duration", "latency", "elapsed"),
    *("seconds", "mean", "throughput", "bandwidth", "result", "metric value", "med", "p50"),
    *("avg", "average"),
)

_WHOLE_TITLES = {
    Role.NAME: "|".join(NAME_TITLES),
    Role.METRIC: "metric( name)?|measure(ment)?|counter",
    Role.UNIT: "((time|metric|value) )?units?",
    Role.DIRECTION: "(higher|bigger) is better",
    Role.STATUS: "status|error occurred|failed|outcome|disposition|verdict",
    Role.CORRECT: "(is )?(correct|valid|ok)|correctness|pass(ed)?|success|verified|verif(y|ication)"
    "|validation|check|match(es)?|allclose",
    Role.SKIPPED: "skip(ped)?",
    Role.MESSAGE: "error|(error |skip )?(message|msg|reason)",
    Role.REPEAT: "(run|iter(ation)?|rep(eat|etition|licate)?|trial|round|sample|attempt)"
    "( (id|idx|index|no|num(ber)?))?|seed",
    Role.NOTE: "|unnamed.*|id|idx|index|row|no|pid|notes?|comments?|remarks?|description|url"
    "|(.* )?(date|timestamp|datetime)( .*)?|time stamp|(start|end)( time)?|test time|.* at|ts"
    "|((n|num) ?)?(iterations|iters|runs|reps|repeats|repetitions|trials|rounds|calls|instances)"
    "|samples",
    Role.CONTEXT: "(build|source) (commit|number|id|hash|sha|type)|(cpu|gpu|system) info"
    "|backends|count|host( ?name)?|machine|(git )?(commit|sha|branch)( .*)?|revision|.+ version"
    "|gpu|(gpu|device) name|driver|os|user|author|extra|warmups?|stat(istic)?|run type"
    "|aggregate( name)?",
}
_SPREAD = re.compile(
    r"min(imum)?|max(imum)?|std(dev|ev|err)?|sd|deviation|var(iance)?|cv|noise|iqr|mad|ci(95)?"
    r"|range|best|worst|q[13]|p(?!50)\d{1,3}"
)
_PARAMETER = re.compile(
    r"[a-z]|.*size|sizes|shape|dims?|len(gth)?|seq(len)?|ctx|batch|bs|rows|cols|columns|width"
    r"|height|depth|elements|elems|numel|threads?|blocks?|grid|tile|warps|stages|stride"
    r"|unroll|heads|layers|channels|tensors|streams|workers|ranks|gpus|nodes|cores|d?type"
    r"|precision|layout|mode|variant|impl(ementation)?|algo(rithm)?|method|backend|provider"
    r"|library|config(uration)?|params?|parameter|sparsity|density|causal|align(ment)?|offset"
    r"|input|dataset|workload|direction|concurrency"
)
_QUOTIENT = re.compile(r"([a-z]+)(?:[_ ]per[_ ]|_(?=s$|sec$))([a-z]+)$", re.I)  # ms_per_op, gb_s
_MEMORY = re.compile(r"mem(ory)?|rss|vram|alloc(s|ated|ations)?|regs|registers|checksum|diff")


@lru_cache(maxsize=4096)
def role_of(title: str) -> Role:
    plain, unit = plain_title(title), known_unit(title)
    for role, pattern in _WHOLE_TITLES.items():
        if re.fullmatch(pattern, plain) and not (unit and role in (Role.REPEAT, Role.CORRECT)):
            return role
    words = words_in(plain)
    if words and _is_parameter(words) and not (is_duration(unit) or is_rate(unit)):
        return Role.PARAMETER
    if is_percentage(unit) or "%" in title:
        return Role.PERCENTAGE
    # In `tokens_per_min`, the last word is a unit.
    is_unit_at_end = names_a_rate(title) and not names_a_rate(re.sub(r"[\W_]*[^\W_]+$", "", title))
    if any(map(_SPREAD.fullmatch, words[:-1] if is_unit_at_end else words)):
        return Role.SPREAD
    if is_rate(unit) or names_a_rate(title):
        return Role.RATE
    direction = direction_of("", title)
    if is_duration(unit) or (direction == "lower" and any(map(TIME_WORDS.fullmatch, words))):
        return Role.TIME
    if direction or plain in VALUE_TITLES or any(map(_MEMORY.fullmatch, words)):
        return Role.MEASURE
    return Role.UNKNOWN


@lru_cache(maxsize=4096)
def plain_title(title: str) -> str:
    """In lower case and without a unit: `GPU_Time (ms)` gives `gpu time`."""
    bare = re.sub(r"\s*[(\[].*|(?<=.)[_ ]([mnuµμ]?s|secs?|seconds)$", "", title.lower())
    return re.sub(r"[\s_-]+", " ", bare).strip()


@lru_cache(maxsize=4096)
def known_unit(title: str) -> str:
    """The unit in a title. `Triton (fp16)` has none."""
    unit = unit_in(title)
    if is_duration(unit) or is_rate(unit) or is_size(unit) or is_percentage(unit):
        return unit
    if quotient := _QUOTIENT.search(title):
        unit = f"{quotient[1]}/{quotient[2]}"
        if is_duration(unit) or (is_rate(unit) and names_a_rate(title)):
            return unit
    last_word = re.split(r"[\s_]|(?<=\w\w)-(?=[a-zA-Z])", title)[-1]
    if len(last_word) < 2 or last_word.lower() == "min":  # a parameter such as S, or a minimum
        return ""
    is_time = is_duration(last_word) and not names_a_rate(title)
    if is_time or is_rate(last_word) or is_size(last_word) or is_percentage(last_word):
        return last_word
    return ""


def _is_parameter(words: list[str]) -> bool:
    if any(map(_MEMORY.fullmatch, words)) and "size" not in words:
        return False
    if len(words) > 1 and is_size(words[-1]) and words[-1] != "b":
        words = words[:-1]
    return words[0] in ("num", "n") or bool(_PARAMETER.fullmatch(words[-1]))

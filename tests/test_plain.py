from dataclasses import dataclass

import pytest

from copyhunt.support.errors import InputError
from copyhunt.support.plain import from_plain, to_plain


@dataclass(frozen=True)
class Argument:
    value: bool | int | float | str | None = None
    scale: float | str = "none"


@dataclass(frozen=True)
class Call:
    arguments: tuple[Argument, ...] = ()


@pytest.mark.parametrize("value", [True, False, 0, 1, 1.0, "1", None])
def test_a_scalar_in_a_union_keeps_its_type(value):
    plain = to_plain(Call((Argument(value, 2),)), omit_defaults=True)
    [argument] = from_plain(Call, plain).arguments
    assert (argument, type(argument.value)) == (Argument(value, 2), type(value))


@pytest.mark.parametrize("scale", [[1], True, None])
def test_a_value_that_fits_no_member_of_a_union_is_named(scale):
    with pytest.raises(InputError) as caught:
        from_plain(Call, {"arguments": [{"scale": scale}]})
    expected = f"arguments[0].scale: must be a number, or text in quotes, not {scale!r}"
    assert str(caught.value) == expected

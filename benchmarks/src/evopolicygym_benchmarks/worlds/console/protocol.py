"""The form of a line and the ciphers of the locks. The Environment and the expert share this."""

from collections.abc import Mapping
from itertools import accumulate
from typing import Any, TypedDict

DIGITS = 6

type Operation = tuple[str, Any]  # a kind, and what it needs


class Frame(TypedDict):
    form: str  # a line, with {verb}, {code} and maybe {check}
    checksum: list[int]  # a start, a factor, a modulus, and the weight of the count of lines


def line(frame: Frame, verb: str, code: str, count: int) -> str:
    return frame["form"].format(verb=verb, code=code, check=checksum(frame, verb, code, count))


def checksum(frame: Frame, verb: str, code: str, count: int) -> str:
    """`count` is how many lines have passed this check in the Episode."""
    total, factor, modulus, weight = frame["checksum"]
    for character in verb + code:
        total = (total * factor + ord(character)) % modulus
    return f"{(total + weight * count) % modulus:02}"


def answer(cipher: list[Operation], challenge: str, memory: Mapping[str, str]) -> str:
    """`memory` has the Episode's `serial`, and the `challenge` and the `code` of the line before."""
    digits = [int(digit) for digit in challenge]
    for kind, given in cipher:
        digits = [digit % 10 for digit in _apply(digits, kind, given, memory)]
    return "".join(map(str, digits))


def _apply(digits: list[int], kind: str, given: Any, memory: Mapping[str, str]) -> list[int]:
    match kind:
        case "reorder":
            return [digits[place] for place in given]
        case "add":
            return [digit + key for digit, key in zip(digits, given, strict=True)]
        case "recall":
            return _apply(digits, "add", map(int, memory[given]), memory)
        case "scale":
            return [digit * given for digit in digits]
        case "accumulate":
            return list(accumulate(digits))
        case "neighbour":
            return _apply(digits, "add", _rotated(digits, given), memory)
        case "substitute":
            return [given[digit] for digit in digits]
        case "multiply":
            product = int("".join(map(str, digits))) * given % 10**DIGITS
            return [int(digit) for digit in f"{product:0{DIGITS}}"]
        case "spin":
            return _rotated(digits, digits[given] % DIGITS)
        case "sort":
            return [*digits[:given], *sorted(digits[given : given + 3]), *digits[given + 3 :]]
        case "branch":
            place, chosen, operation = given
            return _apply(digits, operation[0], operation[1], memory) if digits[place] in chosen else digits
    raise ValueError(kind)


def _rotated(digits: list[int], places: int) -> list[int]:
    return digits[places:] + digits[:places]

"""RSpec's examples, as its JSON report and its `--bisect` name them."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from bot.failures import Failure

Example = Mapping[str, Any]

# rspec './spec/cart_spec.rb[1:1,1:3]' ./spec/till_spec.rb[2:1] --seed 7
_IDS_IN_A_FILE = re.compile(r"(\./[^\s\[]+)\[([\d:,]+)\]")


def as_failure(example: Example) -> Failure:
    family, file = example["full_description"], example["id"].partition("[")[0].removeprefix("./")
    return Failure(f"{example['id']} # {family}", example["description"], family, "rspec", file=file, scope=file)


def spelled_as_listed(name: str, examples: Sequence[Example]) -> str:
    """The id of the example that `file:line`, `file[1:2]` or a printed id names. A description outranks a line."""
    place, _, description = name.removeprefix("./").partition(" # ")
    described = [example for example in examples if example["full_description"] == description]
    placed = [
        example
        for example in described or examples
        if f"./{place}" in (example["id"], f"{example['file_path']}:{example['line_number']}")
    ]
    return as_failure(placed[0]).test if placed else description or name


def ids_after_bisection(printed: str) -> set[str]:
    command = printed.partition("The minimal reproduction command is:")[2]
    return {f"{file}[{place}]" for file, places in _IDS_IN_A_FILE.findall(command) for place in places.split(",")}

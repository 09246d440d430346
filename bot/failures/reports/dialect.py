"""The base class of XML report formats."""

from collections.abc import Sequence
from typing import ClassVar
from xml.etree.ElementTree import Element

from bot.failures.reports.reported_failures import ReportedFailures


class Dialect:
    """The reader of one XML report format. It is handed each element that it asks for, whole, as that element ends."""

    name: ClassVar[str]
    roots: ClassVar[tuple[str, ...]]
    wanted: ClassVar[tuple[str, ...]]

    def __init__(self) -> None:
        self.reported = ReportedFailures(self.name)

    def take(self, element: Element, ancestors: Sequence[Element]) -> None:
        """Read one wanted element. The ancestors, outermost first, have their attributes and no children."""
        raise NotImplementedError

    def close(self, root: Element) -> None:
        """Finish reading, after the report's last element."""


def count(element: Element, *attributes: str) -> int:
    values = (element.get(attribute, "")[:9] for attribute in attributes)
    return sum(int(value) for value in values if value.isdecimal())

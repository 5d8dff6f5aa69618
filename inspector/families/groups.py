"""Things that have been found to belong together."""

from collections.abc import Hashable
from typing import Generic, TypeVar

Element = TypeVar("Element", bound=Hashable)


class Groups(Generic[Element]):
    def __init__(self) -> None:
        self._leaders: dict[Element, Element] = {}

    def leader(self, member: Element) -> Element:
        """The member that stands for this member's whole group."""
        leaders = self._leaders
        if (leader := leaders.get(member, member)) not in leaders:
            return leader
        while leader in leaders:
            leader = leaders[leader]
        while member != leader:
            leaders[member], member = leader, leaders[member]
        return leader

    def join(self, one: Element, other: Element) -> None:
        if (first := self.leader(one)) != (second := self.leader(other)):
            self._leaders[second] = first
